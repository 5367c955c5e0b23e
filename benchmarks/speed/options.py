"""The command line's options, on a table and on one of ten times the rows.

The commands run inside this process, since the time to start one would flatter every ratio.
"""

import contextlib
import io
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.growth import mixed_table, print_growth
from benchmarks.speed.timing import timed
from crsom.cli import main

SIZES = (5_000, 50_000)
# Each command, with the columns that its table has beside the features. A model is saved before
# the command that predicts with it.
COMMANDS = {
    "map --target y --weight weight": ["y", "weight"],
    "map --target y --count count": ["y", "count"],
    "map --target claims --exposure years": ["claims", "years"],
    "map --target event --duration time": ["event", "time"],
    "map --target y --audit region": ["y", "region"],
    "map --target y --vary x2,x3": ["y"],
    "predict --vary x2,x3": [],
    "map --target price --rising x2": ["price"],
    "predict --interval 0.9": [],
}


def tables(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Twenty mixed features, and every target and column of weights that the commands name."""
    (X, y), rng = mixed_table(count, 2), np.random.default_rng(0)
    risk, years = np.exp((X["x2"] + X["x3"] * (X["x0"] == "c")) / 4), rng.uniform(0.1, 2, count)
    lifetime = rng.exponential(1 / risk)
    return X, pd.DataFrame(
        {
            "y": y,
            "price": 100 * risk * rng.lognormal(0, 0.1, count),
            "weight": rng.lognormal(0, 0.5, count),
            "count": rng.integers(1, 3, count),
            "years": years,
            "claims": rng.poisson(0.2 * risk * years),
            "time": np.minimum(lifetime, years),
            "event": lifetime < years,
            "region": rng.choice(list("abcdefghijkl"), count),
        }
    )


def measure(count: int, folder: Path) -> dict[str, float]:
    (X, others), table, model, seconds = tables(count), folder / "t.csv", folder / "m.crsom", {}
    for command, columns in COMMANDS.items():
        X.join(others[columns]).to_csv(table, index=False)
        name, *flags = command.split()
        files = [table, "--out", folder / "page.html", "--save", model]
        if name == "predict":
            files = [model, table, "--out", folder / "out.csv"]
        with contextlib.redirect_stderr(io.StringIO()) as messages:
            run = timed(partial(main, [name, *map(str, files), *flags]))
        if run.result:
            raise RuntimeError(messages.getvalue())
        seconds[command] = run.seconds
    return seconds


def options(_: Path) -> None:
    print_growth("Seconds of each command on 20 mixed columns", measure, 600, SIZES)
