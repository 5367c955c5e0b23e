"""The experiments of the 2015 paper: its Table I and Figures 2 to 14."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import quantile_test

import crsom
from benchmarks.datasets import Table, load_each
from benchmarks.markdown import print_table
from benchmarks.papers import published
from benchmarks.papers.run import Run, caption, draw_map, panels
from benchmarks.papers.trials import Trials, cost_ratio, try_seeds
from examples import robot

as_published = crsom.RRBFClassifier.as_published
PAPERS_MODELS = ("CRSOM", "SOM", "random")
#: Each model's part, and the model.
MODELS = {
    "CRSOM": ("rrbf", as_published()),
    "SOM": ("rrbf", as_published(hidden="som")),
    "random": ("rrbf", as_published(hidden="random", start="spread")),
    "RRBFClassifier(tune=False)": ("rrbf", crsom.RRBFClassifier(tune=False)),
    "RRBFClassifier()": ("rrbf", crsom.RRBFClassifier()),
    "SRRBFClassifier()": ("srrbf", crsom.SRRBFClassifier()),
    "SOM()": ("som", crsom.SOM()),
}
PAPERS_RUNS = 10
STEADY_RUNS = 31
# One stray row changes a CRSOM's SRI severalfold, so its median needs far more runs than the rest.
# `as_published` was chosen on seeds from 1,000 up, which these do not reach.
CRSOM_RUNS = 201

Results = dict[str, dict[str, Trials]]


def repeat(run: Run) -> None:
    tables = list(load_each(published.SRI, run.data))
    runs = STEADY_RUNS if run.full else 2
    if tables:
        results: Results = {table.name: {} for table in tables}
        for table in tables:
            for name, (part, model) in MODELS.items():
                count = CRSOM_RUNS if run.full and name == "CRSOM" else runs
                key = f"{name} on {table.name}"
                results[table.name][name] = run.kept(part, key, try_seeds, model, table, count)
        _table_one(results)
        _maps(run, tables, results, runs)
        _learning(run, results)
        _costs(run, tables)
    for table in tables:
        if table.name in published.SWEEP_SRI:
            _sweep(run, table, runs)
    run.save("robot", robot.compare())
    for table in load_each(["wall_following"], run.data):
        _wall_following(run, table)


def _tabulate(title: str, results: Results, names: Any, cell: Callable[[Trials], str]) -> None:
    cells = {table: {name: cell(row[name]) for name in names} for table, row in results.items()}
    print_table(title, pd.DataFrame(cells).T)


def _summary(trials: Trials) -> str:
    median, accuracy = trials.scores.median(), trials.scores.accuracy.mean()
    parts = [f"{median.sri:.3g}", f"{median.units:.0f} units"]
    if trials.held_out:
        parts.append(f"{accuracy:.0%} / {np.mean(trials.held_out):.0%}")
    return "; ".join(parts)


def _interval(values: pd.Series) -> str:
    """The median's 95% interval, from the values' order alone, since some may be infinite."""
    low, high = quantile_test(values).confidence_interval()
    return "–" if np.isnan(low) else f"{low:.3g} to {high:.3g}"


def _table_one(results: Results) -> None:
    for name in PAPERS_MODELS:
        lines = {}
        for table, row in results.items():
            scores = row[name].scores
            finite = scores.sri[np.isfinite(scores.sri)]
            printed = published.SRI[table][name]
            lines[table] = {
                "published": f"{printed:.3g}",
                "SRI": f"{scores.sri.median():.3g}",
                "95% interval": _interval(scores.sri),
                "runs within 2×": scores.sri.between(printed / 2, printed * 2).mean(),
                "squared SRI": f"{scores.squared.median():.3g}",
                "mean SRI ± sd": f"{finite.mean():.3g} ± {finite.std():.2g}",
                "infinite": len(scores) - len(finite),
                "units in use": f"{scores.units.median():.0f} of {len(row[name].model.unit_hits_)}",
                "training accuracy": scores.accuracy.mean(),
                "held-out": np.mean(row[name].held_out),
            }
        title = f"Table I, {name}: medians of {len(scores)} runs; the mean is of the finite ones"
        print_table(title, pd.DataFrame(lines).T, ".1%")
    others = [name for name in MODELS if name not in PAPERS_MODELS]
    _tabulate("Our defaults: SRI; units; training / held-out accuracy", results, others, _summary)


def _maps(run: Run, tables: list[Table], results: Results, runs: int) -> None:
    # The default start is already a map; from a huddle, any order is the autoencoder's own work.
    autoencoder = crsom.RRBFAutoencoder("sqrt", neighbourhood=(200, 0.01), start="huddled")
    for table in tables:
        trials = run.kept(
            "rrbf", f"autoencoder on {table.name}", try_seeds, autoencoder, table, runs
        )
        results[table.name]["autoencoder"] = trials
    _tabulate("Figure 14: SRI; units", results, ["autoencoder"], _summary)
    figures = {
        "maps": ["CRSOM", "SOM", "RRBFClassifier()"],  # Figures 2–7
        "other-maps": ["random", "autoencoder"],  # Figures 9 and 14
    }
    for file, names in figures.items():
        figure, axes = panels(len(names), len(tables))
        for name, row in zip(names, axes, strict=True):
            for table, ax in zip(tables, row, strict=True):
                trials = results[table.name][name]
                text = f"{table.name}, {name}: SRI {trials.scores.sri[0]:.3g}"
                draw_map(ax, trials.model, table.X.to_numpy(float), table.y, text)
        run.save(file, figure)


def _learning(run: Run, results: Results) -> None:
    """Figures 8 and 10."""

    def errors(trials: Trials) -> np.ndarray:
        return 100 * (1 - trials.scores.accuracy[:PAPERS_RUNS].to_numpy())

    def cell(trials: Trials) -> str:
        return f"{errors(trials).mean():.1f} ± {errors(trials).std():.1f}"

    _tabulate("Figure 10: training error, %", results, PAPERS_MODELS, cell)
    figure, axes = panels(2, len(results))
    for (table, row), (above, below) in zip(results.items(), axes.T, strict=True):
        for name in PAPERS_MODELS:
            curves, history = np.array(row[name].curves[:PAPERS_RUNS]), row[name].model.history_
            mean, spread = curves.mean(axis=0), curves.std(axis=0)
            (line,) = above.plot(history["epoch"], mean, label=name, linewidth=1)
            above.fill_between(history["epoch"], mean - spread, mean + spread, alpha=0.2)
            error = errors(row[name])
            below.bar(name, error.mean(), yerr=error.std(), color=line.get_color())
        above.set(xlabel="epoch", ylim=(0, None))
        caption(above, f"{table}: E")
        caption(below, f"{table}: training error, %")
    axes[0, 0].legend(frameon=False)
    run.save("learning", figure)


def _costs(run: Run, tables: list[Table]) -> None:
    lines = {
        table.name: {
            "equation 24": 1 + len(set(table.y)) / table.X.shape[1],
            "measured": run.kept("cost", table.name, cost_ratio, table),
        }
        for table in tables
    }
    print_table("The rRBF's training time over the SOM's", pd.DataFrame(lines), ".2f")


def _sweep(run: Run, table: Table, runs: int) -> None:
    """Figures 11 and 12."""
    figure, axes = panels(2, 4)
    lines = {}
    steps = zip(published.SWEEP_RATES, published.SWEEP_SRI[table.name], axes.flat, strict=True)
    for rate, printed, ax in steps:
        key, model = f"rate {rate} on {table.name}", as_published(map_rate=rate)
        trials = run.kept("rrbf", key, try_seeds, model, table, runs, False)
        median = trials.scores.median()
        lines[f"η2 = {rate}"] = {
            "published": f"{printed:.3g}",
            "SRI": f"{median.sri:.3g}",
            "units in use": f"{median.units:.0f}",
            "training accuracy": f"{trials.scores.accuracy.mean():.0%}",
        }
        text = f"η2 = {rate}: SRI {trials.scores.sri[0]:.3g}"
        draw_map(ax, trials.model, table.X.to_numpy(float), table.y, text)
    print_table(f"Figures 11 and 12: {table.name}, medians of {runs} runs", pd.DataFrame(lines))
    run.save(f"rates-{table.name}", figure)


def _wall_following(run: Run, table: Table) -> None:
    """Figure 13 on a real robot. Rows are in time order, so the last quarter is held out."""
    cut = len(table.y) * 3 // 4
    X, y = table.X[cut:], table.y[cut:]
    models = {
        "CRSOM": crsom.RRBFClassifier(tune=False, random_state=0),
        "SOM": crsom.RRBFClassifier(hidden="som", tune=False, random_state=0),
        "tuned CRSOM": crsom.RRBFClassifier(random_state=0),
    }
    figure, axes = panels(1, len(models), 4.4)
    accuracy = {"commonest class": np.mean(y == pd.Series(table.y[:cut]).mode()[0])}
    for (name, model), ax in zip(models.items(), axes.flat, strict=True):
        key = f"{name} on {table.name}"
        fitted = run.kept("rrbf", key, model.fit, table.X[:cut], table.y[:cut])
        accuracy[name] = fitted.score(X, y)
        draw_map(ax, fitted, X, y, f"{name}: held-out accuracy {accuracy[name]:.1%}", legend=True)
    print_table("A wall-following robot", pd.DataFrame([accuracy], ["held-out accuracy"]), ".1%")
    run.save("wall-following", figure)
