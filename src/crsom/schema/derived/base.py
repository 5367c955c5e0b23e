"""The base class of derived numbers, and the cross-fitting that keeps them from leaking."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from crsom.runtime.records import record


@record("column")
class Derived(ABC):
    """A fitted way to compute more numbers from one column. Its fields are saved with a model."""

    #: The column's name.
    column: str
    #: The name in model files.
    kind: ClassVar[str]

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers are derived from each value."""

    @abstractmethod
    def numbers(self, values: pd.Series) -> np.ndarray:
        """(n, width) floats for the column's values, with NaN where they are not known."""

    def reasons(self, values: pd.Series, directions: np.ndarray) -> list[str] | None:
        """Name what in each value moved the prediction, or return None if that cannot be said.

        `directions` (n,) is 1 where the column raised the prediction, and -1 where it lowered it.
        """
        return None


class Derivation(NamedTuple):
    """What a column's `derive` returns."""

    derived: Derived
    #: The training rows' out-of-fold numbers, if `derived` has seen their targets and would leak
    #: them.
    cross_fitted: np.ndarray | None = None


@dataclass(frozen=True)
class Supervision:
    """The training rows' targets and cross-fitting folds."""

    #: (n, k), centred, and zero for a row that has none.
    targets: np.ndarray
    #: (n,): how many rows' evidence each one is. It is zero for a row that has no target.
    weights: np.ndarray
    #: (n,): each row's fold. Duplicates, and the rows of one group, share a fold.
    fold: np.ndarray

    @property
    def known(self) -> np.ndarray:
        """(n,): whether each row has a target."""
        return self.weights > 0

    def cross_fit(self, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """(n, k): out-of-fold predictions, by calling `predict(training, held_out)` for each fold.

        Both arguments are masks of the rows, and the result is for the held-out rows.
        """
        predictions = np.zeros(self.targets.shape)
        for fold in np.unique(self.fold):
            if (training := self.known & ~(held_out := self.fold == fold)).any():
                predictions[held_out] = predict(training, held_out)
        return predictions
