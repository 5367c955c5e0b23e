"""The default network's targets, each worked out from the results.

`results` has one row for each (table, model), averaged over folds. A comparison uses the tables
that all its models have finished; with none, its figure is NaN and it prints as not measured.
"""

import operator
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from benchmarks.accuracy.baselines import BASELINES
from benchmarks.accuracy.peers import SOM_PEERS
from benchmarks.datasets import CATALOGUE

Target = tuple[str, float, str, float]  # what, the measured figure, a relation, its bound
RELATIONS = {">": operator.gt, "≥": operator.ge, "<": operator.lt, "≤": operator.le}


def by_model(results: pd.DataFrame, figure: str, task: str | None = None) -> pd.DataFrame:
    """Lay one figure out as tables × models, leaving out those that do not have it."""
    tables = [name for name, entry in CATALOGUE.items() if task in (None, entry.task)]
    frame = results[figure].unstack(sort=False).reindex(tables)
    return frame.dropna(how="all").dropna(how="all", axis="columns")


def verdicts(targets: Iterable[Target]) -> pd.DataFrame:
    """Put each measured figure beside its bound, and say whether it is met."""
    rows = {}
    for what, figure, relation, bound in targets:
        verdict = "met" if RELATIONS[relation](figure, bound) else "MISSED"
        goal = f"{relation} {bound:.4g}"
        rows[what] = (None, None, "not measured") if pd.isna(figure) else (figure, goal, verdict)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["measured", "target", "verdict"])


def table_targets(results: pd.DataFrame) -> Iterator[Target]:
    """Yield each target that the tables' results decide."""

    def beside(rivals, figure, task=None):
        frame = by_model(results, figure, task).reindex(columns=["crsom", *rivals]).dropna()
        return frame.pop("crsom"), frame

    ours, theirs = beside(BASELINES, "score", "classification")
    for name in BASELINES:
        yield f"mean accuracy, against {name}", ours.mean(), ">", theirs[name].mean()
    best = theirs.max(axis="columns")
    bound = (best.mean() - theirs.mean().max()) / 2
    yield "mean shortfall from each table's best baseline", (best - ours).mean(), "≤", bound
    yield "the same, with wins counted as zero", (best - ours).clip(lower=0).mean(), "≤", bound
    yield "fashion_mnist: accuracy", ours.get("fashion_mnist", np.nan), "≥", 0.9
    har = "har_recomputed"
    yield f"{har}: accuracy above mlp's", (ours - theirs["mlp"]).get(har, np.nan), "≥", 0.0

    ours, theirs = beside(SOM_PEERS, "score", "classification")
    ratio = (1 - ours.mean()) / (1 - theirs.mean().max())
    yield "mean error, as a share of the best SOM peer's", ratio, "≤", 2 / 3

    ours, theirs = beside(BASELINES, "log_loss")
    yield "mean log loss, against the best baseline", ours.mean(), "≤", theirs.mean().min()

    maps = results.query("model == 'crsom'")
    yield "map fidelity", maps["fidelity"].mean(), "≥", 0.97
    yield "territories a class", maps["territories"].mean(), "≤", 1.2
    yield "topographic error", maps["topographic_error"].mean(), "≤", 0.1
    yield "trustworthiness", maps["trustworthiness"].mean(), "≥", 0.8

    ours, theirs = beside(BASELINES, "score", "regression")
    yield "mean R², against the best baseline", ours.mean(), "≥", theirs.mean().max() - 0.02
    yield "R² lost by the winner's value", (maps["score"] - maps["winner_r2"]).mean(), "≤", 0.03

    ours, theirs = beside(["mlp"], "cpu")
    yield "fit time over mlp's: total", ours.mean() / theirs["mlp"].mean(), "≤", 1.0
    ratio = np.exp(np.log(ours / theirs["mlp"]).mean())
    yield "fit time over mlp's: geometric mean", ratio, "≤", 1.0
