"""The experiments of the 2019 paper: error rates and robustness."""

from collections import Counter

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

import crsom
from benchmarks.datasets import load_each
from benchmarks.markdown import print_table
from benchmarks.papers import representations
from benchmarks.papers.protocol import RIVALS, Outcome, Problem, candidates, cross_validate
from benchmarks.papers.run import Run

TABLES = ("iris", "heart", "bank", "har_recomputed", "fashion_mnist")
#: The paper's four models, and the part that each is kept under.
PAPERS_MODELS = {"S-rRBF": "srrbf", "DBN": "dbn", "SAE": "sae", "MLP": "mlp"}

#: For each table, each model's outcome.
Results = dict[str, dict[str, Outcome]]


def repeat(run: Run) -> None:
    results: Results = {}
    for table in load_each(TABLES, run.data):
        problem = Problem.of(table, run.full)
        outcomes = results[f"{table.name} ({problem.X.shape[1]} columns)"] = _measure(run, problem)
        representations.draw(run, problem, {name: each.model for name, each in outcomes.items()})
        if table.name == "bank":
            _rare_class(problem, outcomes)
    if results:
        _errors(results)
        _shortfalls(results)
        _choices(results)


def _measure(run: Run, problem: Problem) -> dict[str, Outcome]:
    outcomes = {}
    for name, part in PAPERS_MODELS.items():
        choices = candidates(name, problem.epochs)
        key = f"chosen for {problem.name}"
        outcomes[name] = run.kept(part, key, cross_validate, problem, *choices)
    default, key = crsom.SRRBFClassifier(random_state=0), f"default on {problem.name}"
    outcomes["SRRBFClassifier()"] = run.kept("srrbf", key, cross_validate, problem, default)
    outcomes["commonest class"] = cross_validate(problem, DummyClassifier())
    return outcomes


def _errors(results: Results) -> None:
    def cell(outcome: Outcome) -> str:
        errors = outcome.errors
        return f"{errors.mean():.1f}" + (f" ({errors.std():.1f})" if len(errors) > 1 else "")

    title = "2019: error, % (standard deviation over folds)"
    print_table(title, pd.DataFrame(results).T.map(cell))


def _excess(outcome: Outcome, other: Outcome) -> tuple[float, float]:
    """How many points more `outcome` errs on the same rows, and half of that gap's 95% interval."""
    gaps = 100.0 * np.concatenate(outcome.wrong) - 100.0 * np.concatenate(other.wrong)
    return gaps.mean(), 1.96 * gaps.std(ddof=1) / np.sqrt(len(gaps))


def _shortfalls(results: Results) -> None:
    lines, gaps = {}, []
    for table, outcomes in results.items():
        best = min((outcomes[name] for name in RIVALS), key=lambda each: each.errors.mean())
        behind = {name: _excess(outcome, best) for name, outcome in outcomes.items()}
        lines[table] = {name: f"{gap:.1f} ± {half:.1f}" for name, (gap, half) in behind.items()}
        gaps.append({name: gap for name, (gap, _) in behind.items()})
    lines["mean"], lines["worst"] = dict(pd.DataFrame(gaps).mean()), dict(pd.DataFrame(gaps).max())
    title = "2019: points behind the best deep model, with 95% intervals"
    print_table(title, pd.DataFrame(lines).T, ".1f")


def _choices(results: Results) -> None:
    def commonest(outcome: Outcome) -> str:
        named = (", ".join(map(str, choice.values())) for choice in outcome.chosen)
        [(choice, count)] = Counter(named).most_common(1)
        return f"{choice}: {count} of {len(outcome.chosen)}"

    frame = pd.DataFrame(results).T[list(PAPERS_MODELS)]
    print_table("2019: the settings that most folds chose", frame.map(commonest))


def _rare_class(problem: Problem, outcomes: dict[str, Outcome]) -> None:
    """With one class this common, an error rate says little until it is set against guessing."""
    labels = np.concatenate([problem.y[test] for _, test in problem.folds])
    rare = labels == pd.Series(labels).value_counts().idxmin()
    lines = {}
    for name, outcome in outcomes.items():
        gap, half = _excess(outcomes["commonest class"], outcome)
        lines[name] = {
            "points better than the commonest class": f"{gap:.1f} ± {half:.1f}",
            "rare rows found": 1 - np.concatenate(outcome.wrong)[rare].mean(),
        }
    print_table(f"2019: the rare class of {problem.name}", pd.DataFrame(lines), ".0%")
