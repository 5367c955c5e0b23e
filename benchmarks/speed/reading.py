"""`read_table` beside `pandas.read_csv`, in processor time, on generated files."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import print_table
from crsom import read_table

ROWS = 100_000
LAPS = 5
_VOCABULARY = "the a parcel came late, early but was fine broken and I want refund thanks never"


def _sentences(rng: np.random.Generator, between: str = " ") -> list[str]:
    halves = rng.choice(_VOCABULARY.split(), (ROWS, 2, 7)).tolist()
    return [between.join(map(" ".join, pair)).capitalize() + "." for pair in halves]


def _levels(rng: np.random.Generator, stem: str, count: int) -> list[str]:
    return [f"{stem} {level}" for level in rng.integers(count, size=ROWS)]


def _text(rng: np.random.Generator, between: str = " ") -> dict:
    return {
        "id": [f"C-{at:07}" for at in rng.permutation(ROWS)],
        "email": [f"user{at}@example.org" for at in rng.permutation(ROWS)],
        "city": _levels(rng, "Town", 2_000),
        "plan": _levels(rng, "FoldPlan", 5),
        "joined": np.datetime64("2015-01-01") + rng.integers(3_000, size=ROWS),
        "review": _sentences(rng, between),
        "age": rng.integers(18, 90, ROWS),
    }


def _money(rng: np.random.Generator, spell: Callable[[float], str]) -> dict:
    return {f"sum {at}": list(map(spell, rng.lognormal(7, 1.5, ROWS))) for at in range(5)}


def _euros(amount: float) -> str:
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


FILES: dict[str, Callable[[np.random.Generator], dict | np.ndarray]] = {
    "ids, categories, dates and sentences": _text,
    "the same, with line breaks in cells": lambda rng: _text(rng, "\n"),
    "10 columns of categories": lambda rng: {f"q{n}": _levels(rng, "Item", 9) for n in range(10)},
    "5 columns like $1,234.50": lambda rng: _money(rng, "${:,.2f}".format),
    "5 columns like 1.234,50 €": lambda rng: _money(rng, _euros),
    "20 columns of numbers": lambda rng: rng.normal(size=(ROWS, 20)).round(4),
    "100 rows of 20,000 numbers": lambda rng: rng.normal(size=(100, 20_000)).round(4),
}


def _processor_time(read: Callable, path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def reading(data: Path) -> None:
    """The best of `LAPS` turns each. It makes its own files, and needs nothing in `data`."""
    rivals, results = {"read_csv, s": pd.read_csv, "read_table, s": read_table}, {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, make in FILES.items():
            pd.DataFrame(make(np.random.default_rng(0))).add_prefix("c").to_csv(path, index=False)
            laps = [[_processor_time(read, path) for read in rivals.values()] for _ in range(LAPS)]
            results[name] = np.min(laps, axis=0)
    table = pd.DataFrame(results, list(rivals)).T
    table["ratio"] = table["read_table, s"] / table["read_csv, s"]
    print_table(f"Reading a file, of {ROWS:,} rows unless it says otherwise", table, ".2f")
