"""How often the test of chance passes made-up tables: of pure noise, and with a signal."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import crsom
from benchmarks.markdown import print_table
from benchmarks.results import Record
from crsom.data.folds import assign_folds
from crsom.evaluate.chance import beats_chance, normal_scores
from crsom.evaluate.cross_validation import SMALL_TABLE, FoldPlan
from crsom.evaluate.uncertainty import Round, Sampling


@dataclass(frozen=True)
class Design:
    rows: int
    #: The classes' shares. With none, the target is a value.
    shares: tuple[float, ...]
    #: How many standard deviations a class, or a standard deviation of the value, moves a column.
    signal: float
    columns: int = 10
    #: Rows come in groups of this size, which share their target and most of their noise.
    group: int = 1
    options: dict = field(default_factory=dict)

    def draw(self, signal: float, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The columns, the target, and each row's group."""
        count = self.rows // self.group
        X, y = random.normal(size=(count, self.columns)), random.normal(size=count)
        if self.shares:
            y = np.searchsorted(np.cumsum(self.shares), (random.permutation(count) + 0.5) / count)
            X[np.arange(count), y] += signal * (y > 0)
        else:
            X[:, 0] += signal * y
        group = np.arange(self.rows) // self.group
        return X[group] + 0.2 * random.normal(size=(self.rows, self.columns)), y[group], group


RARE = 0.95, 0.05
DESIGNS = {
    "even": Design(500, (0.5, 0.5), 1.0),
    "rare": Design(2_500, RARE, 1.0),
    "rare_weighted": Design(2_500, RARE, 1.0, options={"class_weight": "balanced"}),
    "rare_threshold": Design(2_500, RARE, 1.0, options={"threshold": 0.1}),
    "four_uneven": Design(1_000, (0.7, 0.15, 0.1, 0.05), 1.0),
    "values": Design(500, (), 0.5),
    "small": Design(60, (0.5, 0.5), 2.0),
    "wide": Design(40, (0.7, 0.3), 4.0, columns=200),
    "grouped": Design(240, (0.5, 0.5), 2.5, group=6),
}
TABLES = tuple(DESIGNS)
MODELS = ("crsom", "crsom_ridge")
SEEDS = range(10)
RIDGE_TABLES = 100
NOTES = f"""
`noise` and `signal` are the shares of the tables that pass. "crsom" is `map_table` on one table of
each kind for each seed. "crsom_ridge" gives the same test the outputs of a ridge regression, which
is quick enough for {RIDGE_TABLES} noise tables a seed."""


def applies(name: str, model: str) -> bool:
    """The ridge regression has no options."""
    return model == "crsom" or not DESIGNS[name].options


def measure(name: str, model: str, seed: int, data: Path) -> Record:
    design, random = DESIGNS[name], np.random.default_rng([seed, TABLES.index(name)])
    if model == "crsom_ridge":
        passed = [_ridge_passes(design, random) for _ in range(RIDGE_TABLES)]
        return {"tables": RIDGE_TABLES, "noise": np.mean(passed)}
    noise, signal = (_map_passes(design, size, random) for size in (0, design.signal))
    return {"tables": 1, "noise": float(noise), "signal": float(signal)}


def _map_passes(design: Design, signal: float, random: np.random.Generator) -> bool:
    X, y, group = design.draw(signal, random)
    table, options = pd.DataFrame(X).add_prefix("x").assign(y=y), design.options
    if design.group > 1:
        table, options = table.assign(subject=group), options | {"group": "subject"}
    summary = crsom.map_table(table, "y", **options).summary
    return summary.get("cross_validated", summary)["beats_chance"]


def _ridge_passes(design: Design, random: np.random.Generator) -> bool:
    X, y, group = design.draw(0, random)
    wanted = np.eye(len(design.shares))[y] if design.shares else normal_scores(y[:, None])
    strata = y if design.shares else None

    def predict(held: np.ndarray) -> np.ndarray:
        mean, centre = wanted[~held].mean(axis=0), X[~held].mean(axis=0)
        taught = X[~held] - centre
        gram = taught.T @ taught + np.eye(design.columns)
        return mean + (X[held] - centre) @ np.linalg.solve(gram, taught.T @ wanted[~held])

    if design.rows >= SMALL_TABLE:
        held = assign_folds(group, strata, [0.2], random) == 0
        return beats_chance(wanted[held], predict(held), Sampling(np.arange(held.sum())))
    plan, rounds = FoldPlan.of(design.rows, scores=True), []
    for _ in range(plan.rounds):
        fold, outputs = (
            assign_folds(group, strata, [1 / plan.folds] * plan.folds, random),
            np.empty(wanted.shape),
        )
        for number in range(plan.folds):
            outputs[fold == number] = predict(fold == number)
        rounds.append(Round(fold, outputs))
    mean = np.mean([own.outputs for own in rounds], axis=0)
    return beats_chance(wanted, mean, Sampling(group, tuple(rounds)))


def print_report(results: pd.DataFrame) -> None:
    for model, own in results.groupby("model"):
        shares = own.drop(columns="tables").dropna(axis="columns")
        table = shares.groupby("table").mean().assign(tables=own["tables"].groupby("table").sum())
        table.loc["all"] = [*shares.mean(), own["tables"].sum()]
        print_table(f"Tables that pass: {model}", table, ".4g")
    print(NOTES)
