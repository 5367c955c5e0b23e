"""How much each row counts: its sample weight, its number of cases, and its time at risk."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from crsom.data.rows import Rows
from crsom.errors import DataWarning, InputError, listing
from crsom.wording import counted

#: The keywords of `fit` and `explore` that weight the rows. The last two give the time at risk.
KEYWORDS = "sample_weight", "counts", "exposure", "duration"
#: Counts are written out as up to this many more rows. Beyond that, a row stands for several cases.
MOST_CASES = 200_000
# Whole weights look like counts if there are fewer rows than this, and their mean is above this.
_FEW_ROWS, _MANY_CASES = 1_000, 5


@dataclass(frozen=True)
class Weighting:
    """The arrays that a user gave beside X and y, checked, under their `KEYWORDS`."""

    n_rows: int
    arrays: dict[str, np.ndarray]

    @classmethod
    def read(cls, n_rows: int, **arguments: Any) -> Self:
        if unknown := arguments.keys() - set(KEYWORDS):
            raise InputError(f"Rows are weighted by {listing(KEYWORDS)}, not {listing(unknown)}.")
        given = {key: values for key, values in arguments.items() if values is not None}
        if {"exposure", "duration"} <= given.keys():
            raise InputError("Give either an exposure or a duration, not both.")
        arrays = {key: read_weights(values, n_rows, key) for key, values in given.items()}
        for key in arrays:
            if not arrays[key].any():
                raise InputError(f"Every {key.replace('_', ' ').removesuffix('s')} is zero.")
        return cls(n_rows, arrays)

    @classmethod
    def joined(cls, parts: Sequence["Weighting"]) -> Self:
        """Concatenate some tables' arrays. A table that lacks one has ones."""
        arrays = {
            key: np.concatenate([part.arrays.get(key, np.ones(part.n_rows)) for part in parts])
            for key in KEYWORDS
            if any(key in part.arrays for part in parts)
        }
        return cls(sum(part.n_rows for part in parts), arrays)

    def take(self, index: np.ndarray) -> "Weighting":
        return Weighting(len(index), {key: values[index] for key, values in self.arrays.items()})

    @property
    def weights(self) -> np.ndarray:
        """(n,): the sample weights, which are 1 if none were given."""
        return self.arrays.get("sample_weight", np.ones(self.n_rows, np.float32))

    @property
    def time(self) -> np.ndarray | None:
        """(n,): each row's exposure or duration, if it has one."""
        return self.arrays.get("exposure", self.arrays.get("duration"))

    @property
    def keywords(self) -> list[str]:
        """The keywords that make a difference. Equal sample weights make none."""
        return [key for key in self.arrays if key != "sample_weight" or np.ptp(self.weights)]

    def cases(self) -> tuple[np.ndarray, "Weighting"]:
        """Repeat each row as often as its count says. Returns the positions and their weights."""
        arrays = dict(self.arrays)
        counts = arrays.pop("counts")
        repeats = np.ceil(counts * min(MOST_CASES / counts.sum(), 1)).astype(np.intp)
        if (repeats != counts).any():
            arrays["sample_weight"] = self.weights * counts / np.maximum(repeats, 1)
        index = np.repeat(np.arange(self.n_rows), repeats)
        return index, Weighting(self.n_rows, arrays).take(index)

    def warn(self) -> None:
        """Warn of rows with no time at risk, and of sample weights that look like counts."""
        if self.time is not None and (count := int(np.sum(self.time == 0))):
            warnings.warn(
                f"The time at risk is zero in {counted(count, 'row')}. Such a row counts only if "
                "something happened in it, and then with half of the shortest other time.",
                DataWarning,
                stacklevel=4,
            )
        weights = self.weights
        are_whole = "sample_weight" in self.keywords and not (weights % 1).any()
        if are_whole and self.n_rows < _FEW_ROWS and weights.mean() > _MANY_CASES:
            warnings.warn(
                f"The weights look like counts, but a weight only says how much a row matters, so "
                f"this is a table of {self.n_rows:,} rows. If each row stands for that many cases, "
                "give them as counts= (--count).",
                DataWarning,
                stacklevel=4,
            )


def read_weights(values: Any, n_rows: int, keyword: str = "sample_weight") -> np.ndarray:
    """Return the `values` as floats, or ones for None. An error names the first unusable row."""
    if values is None:
        return np.ones(n_rows, np.float32)
    cells = values if isinstance(values, pd.Series) else np.asarray(values)
    if cells.shape != (n_rows,):
        raise InputError(f"{keyword} has shape {cells.shape}; expected ({n_rows},).")
    if fault := first_fault(numbers := as_numbers(cells := pd.Series(cells)), keyword):
        name = "" if cells.name is None else f" (column {cells.name!r})"
        raise InputError(f"{keyword}{name} {fault[1]} in row {cells.index[fault[0]]}.")
    return numbers


def as_numbers(cells: pd.Series) -> np.ndarray:
    """Convert cells to floats, with NaN for any that is no number. Durations become days."""
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)


def first_fault(numbers: np.ndarray, keyword: str) -> tuple[int, str] | None:
    """Return the position of the first number that cannot weight a row, and what is wrong."""
    faults = {
        "is missing, or not a finite number,": ~np.isfinite(numbers),
        "is negative": numbers < 0,
    }
    if keyword == "counts":
        faults["is not a whole number"] = numbers > np.floor(numbers)
    return min(
        ((int(rows.argmax()), why) for why, rows in faults.items() if rows.any()), default=None
    )


def effective(weights: np.ndarray) -> np.ndarray:
    """Scale weights to sum to Kish's effective sample size, which is at most the number of rows.

    Uneven weights are less evidence than even ones, and rows of negligible weight are none.
    """
    weights = weights / np.float64(weights.max() or 1)
    return weights * (weights.sum() / (weights @ weights or 1))


def take_rows(values: Any, index: np.ndarray) -> Any:
    """Take some rows of a table or a column of any type. None stays None."""
    if isinstance(values, Rows):
        return values.subset(index)
    return None if values is None else _safe_indexing(values, index)
