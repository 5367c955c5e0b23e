"""Counting rows by what they are and by what the map takes them for."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_BANDS = 10


@dataclass(frozen=True)
class Confusion:
    """A table of counts: one row for each of `actual`, one column for each of `predicted`."""

    actual: list[str]
    predicted: list[str]
    #: (n,): each row's cell, counted row by row; -1 for rows that are not counted.
    cell: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        shape = len(self.actual), len(self.predicted)
        return np.bincount(self.cell[self.cell >= 0], minlength=np.prod(shape)).reshape(shape)


def compact(value: float, digits: int = 3) -> str:
    """A number for a label: 250k for 250,000."""
    value = float(f"{value:z.{digits}g}")
    size, mark = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k")
    return f"{value / size:.12g}{mark}" if 1e4 <= abs(value) < 1e12 else f"{value:.12g}"


def bands(values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Round edges that cut the bulk of `values` into about ten bands, and the bands' names."""
    low, high = np.percentile(values, [2, 98])
    rough = (high - low) / _BANDS or 1.0
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[np.abs(np.log(steps / rough)).argmin()]
    first = np.floor(low / step) + 1
    edges = np.arange(first, max(np.ceil(high / step), first + 1)) * step
    spelled = [compact(edge, 10) for edge in edges]
    inner = [f"{start} to {end}" for start, end in pairwise(spelled)]
    return edges, [f"under {spelled[0]}", *inner, f"{spelled[-1]} or more"]
