"""What each part of the default network earns: `python -m benchmarks.accuracy.ablation`."""

import argparse
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from benchmarks.accuracy.measure import measure
from benchmarks.datasets import CATALOGUE, TUNING, load_each
from benchmarks.markdown import print_table
from crsom.mapnet import fitting, network
from crsom.mapnet.recipe import Recipe

MOST_ROWS = 7_000
FLEXIBLE = Recipe.flexible


def recipe_with(**changes):
    return patch.object(Recipe, "flexible", lambda *sizes: replace(FLEXIBLE(*sizes), **changes))


WITHOUT = {
    "nothing": recipe_with,
    "quantile ramps": lambda: recipe_with(ramps=0),
    "whitened scores": lambda: recipe_with(whitening=1e-3),
    "learned noise": lambda: recipe_with(noise=1e-4, noise_price=1e-12),
    "learned relevance": lambda: recipe_with(relevance_rate=1e-12),
    "the trials and calibration": lambda: patch.object(fitting, "_HELD_OUT_ROWS", (10**9, 1)),
    "the sketch": lambda: patch.object(network, "SKETCH_WEIGHT", 0.0),
    "the encoder": lambda: recipe_with(widths=None),
}


def means_without(part: str, data: Path) -> pd.Series:
    names = [name for name in TUNING if CATALOGUE[name].task == "classification"]
    tables = (table for table in load_each(names, data) if len(table.y) <= MOST_ROWS)
    with WITHOUT[part]():
        return pd.DataFrame(pd.DataFrame(measure("crsom", t)).mean() for t in tables).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    means = Parallel(options.jobs)(delayed(means_without)(part, options.data) for part in WITHOUT)
    table = pd.DataFrame(means, pd.Index(WITHOUT, name="without"))
    shown = ["score", "log_loss", "fidelity", "topographic_error", "trustworthiness"]
    print_table(f"Tuning tables of classes, up to {MOST_ROWS:,} rows", table[shown])
