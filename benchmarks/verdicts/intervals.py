"""How often the 95% interval of R² holds the truth, on targets with light and long tails."""

from pathlib import Path

import numpy as np
import pandas as pd

import crsom
from benchmarks.markdown import print_table
from benchmarks.results import Record
from crsom.evaluate.uncertainty import Sampling
from crsom.evaluate.value_scores import ValueScores
from crsom.tasks import Values

NOISE = 0.7
#: Each target as a function of x + 0.7e, and its mean and mean square for a given x.
TARGETS = {
    "normal": (lambda z: z, lambda x: (x, x**2 + NOISE**2)),
    "lognormal": (np.exp, lambda x: np.exp([x + NOISE**2 / 2, 2 * x + 2 * NOISE**2])),
}
TABLES = tuple(TARGETS)
MODELS = ("crsom", "crsom_true_mean")
SEEDS = range(10)
SIZES, SAMPLES = (100, 300, 1_000, 3_000), 100
# The true R² is integrated over these values of x, with the normal density as weights.
GRID = np.linspace(-7, 7, 2_801)
DENSITY = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()
NOTES = f"""
Each seed scores {SAMPLES} samples of each size. "crsom" is a `MapRegressor` that was fitted to four
times as many rows. "crsom_true_mean" predicts the target's true mean."""


def measure(name: str, model: str, seed: int, data: Path) -> Record:
    random, (target, moments), record = np.random.default_rng(seed), TARGETS[name], {}
    mean, mean_square = moments(GRID)

    def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
        x = random.normal(size=(count, 1))
        return x, target(x + NOISE * random.normal(size=x.shape))

    for size in SIZES:
        curve = mean
        if model == "crsom":
            X, y = draw(4 * size)
            curve = crsom.MapRegressor(random_state=seed).fit(X, y[:, 0]).predict(GRID[:, None])
        error = DENSITY @ (mean_square - 2 * mean * curve + curve**2)
        truth, covered = 1 - error / (DENSITY @ mean_square - (DENSITY @ mean) ** 2), []
        for x, y in (draw(size) for _ in range(SAMPLES)):
            outputs, sampling = np.interp(x, GRID, curve), Sampling(np.arange(size))
            r2 = ValueScores(Values.learn(y), y, outputs, None, sampling).main
            covered.append(r2["low"] <= truth <= r2["high"])
        record[f"{size:,} rows"] = float(np.mean(covered))
    return record


def print_report(results: pd.DataFrame) -> None:
    shares = results.groupby(["table", "model"]).mean()
    print_table(
        "Intervals that hold the true R²", shares.set_axis(shares.index.map(", ".join)), ".1%"
    )
    print(NOTES)
