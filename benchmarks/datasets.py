"""The public tables that the benchmarks read, and the splits that every model shares.

>>> table = load("wine", "data")
>>> for X_train, y_train, X_test, y_test in splits(table): ...
"""

import gzip
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


@dataclass(frozen=True)
class Entry:
    """How to read one table. A column named ``split`` holds the table's own split."""

    target: str
    task: str = "classification"
    not_features: tuple[str, ...] = ()


# Roughly in order of cost, so that a run that is cut short has finished the most tables.
CATALOGUE = {
    "iris": Entry("species"),
    "wine": Entry("cultivar"),
    "sonar": Entry("object"),
    "glass": Entry("glass_type"),
    "thyroid": Entry("diagnosis"),
    "heart": Entry("disease"),
    "ecoli": Entry("site"),
    "penguins": Entry("species"),
    "bupa": Entry("selector"),
    "ionosphere": Entry("radar_return"),
    "balance": Entry("tips"),
    "crx": Entry("decision"),
    "pima": Entry("diabetes"),
    "vehicle": Entry("vehicle"),
    "titanic": Entry("outcome"),
    "vowel": Entry("word", not_features=("split", "speaker")),
    "german": Entry("credit_risk"),
    "concrete": Entry("compressive_strength", "regression"),
    "mayonnaise_nir": Entry("oil", not_features=("split", "sample")),
    "golub_leukemia": Entry("class"),
    "segment": Entry("surface"),
    "splice": Entry("junction"),
    "abalone": Entry("rings", "regression"),
    "bank": Entry("subscribed"),
    "spambase": Entry("email_type"),
    "phoneme": Entry("vowel_type"),
    "wall_following": Entry("action"),
    "optdigits": Entry("digit"),
    "satimage": Entry("land_cover"),
    "letter": Entry("letter"),
    "california_housing": Entry("median_house_value", "regression"),
    "shuttle": Entry("state"),
    "bank_full": Entry("subscribed"),
    "elec2": Entry("price_move"),
    "har_recomputed": Entry("activity", not_features=("split", "subject")),
    "fashion_mnist": Entry("garment", not_features=("split",)),
}

# Chosen blind, as every third name in alphabetical order. MapClassifier is not tuned on these.
SET_ASIDE = tuple(sorted(CATALOGUE)[2::3])
TUNING = tuple(name for name in CATALOGUE if name not in SET_ASIDE)


@dataclass(frozen=True)
class Table:
    """A table's raw columns, its target and, if it has its own split, which rows are held out."""

    name: str
    task: str
    X: pd.DataFrame
    y: np.ndarray
    held_out: np.ndarray | None = None


def load(name: str, data: str | Path) -> Table:
    """Read ``NAME.csv`` or ``NAME.csv.gz`` from the folder `data`, or Debian's Fashion-MNIST."""
    entry = CATALOGUE[name]
    if name == "fashion_mnist":
        frame = _read_fashion()
    else:
        plain = Path(data) / f"{name}.csv"
        frame = pd.read_csv(plain if plain.exists() else plain.with_suffix(".csv.gz"))
    held_out = (frame["split"] == "test").to_numpy() if "split" in entry.not_features else None
    X = frame.drop(columns=[entry.target, *entry.not_features])
    return Table(name, entry.task, X, frame[entry.target].to_numpy(), held_out)


def load_each(names: Iterable[str], data: str | Path) -> Iterator[Table]:
    """Yield the named tables one at a time, and name on stderr each one that is missing."""
    for name in names:
        try:
            yield load(name, data)
        except FileNotFoundError as error:
            print(f"Skipped {name}: there is no {error.filename}", file=sys.stderr)


def splits(table: Table) -> Iterator[tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]]:
    """Yield ``X_train, y_train, X_test, y_test`` for each of the table's folds.

    A table with its own split has that one fold. Any other is cut into five, stratified by class:
    all five are used up to 2,000 rows, three up to 7,000 rows, and one above that.
    """
    X, y = table.X, table.y
    if table.held_out is not None:
        folds = [(~table.held_out, table.held_out)]
    else:
        splitter = StratifiedKFold if table.task == "classification" else KFold
        count = 5 if len(y) <= 2000 else 3 if len(y) <= 7000 else 1
        folds = list(splitter(5, shuffle=True, random_state=0).split(X, y))[:count]
    for train, test in folds:
        yield X.iloc[train], y[train], X.iloc[test], y[test]


def _read_fashion() -> pd.DataFrame:
    def read(stem: str, header_bytes: int) -> np.ndarray:
        content = gzip.decompress((FASHION_FOLDER / f"{stem}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    parts = []
    for prefix, split in [("train", "train"), ("t10k", "test")]:
        pixels = read(f"{prefix}-images-idx3", 16).reshape(-1, 784).astype(np.float32)
        frame = pd.DataFrame(pixels).add_prefix("pixel")
        parts.append(frame.assign(garment=read(f"{prefix}-labels-idx1", 8), split=split))
    return pd.concat(parts, ignore_index=True)
