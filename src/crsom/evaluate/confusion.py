"""A confusion matrix that remembers which cell each row falls in."""

from dataclasses import dataclass

import numpy as np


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
