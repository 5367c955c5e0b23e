"""What derived numbers are, and how they learn from a target without leaking it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect


@record("column")
class Derived(ABC):
    """Its fields are saved with a model."""

    #: The column's name.
    column: str
    #: The name in model files.
    kind: ClassVar[str]

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def numbers(self, values: pd.Series) -> np.ndarray:
        """(n, width) floats for the column's values, with NaN where they are not known."""

    def aspects(self, values: pd.Series, subject: str) -> list[Aspect]:
        """What else a rule may ask of the column, which is `subject` in a query."""
        return []

    def reasons(self, values: pd.Series, pushes: np.ndarray) -> list[str] | None:
        """What in each value pushed the target up (1) or down (-1), if that can be told."""
        return None


class Derivation(NamedTuple):
    derived: Derived
    #: The training rows' own numbers, if `derived` has seen their targets and would give them away.
    cross_fitted: np.ndarray | None = None


@dataclass(frozen=True)
class Supervision:
    """The training rows' targets."""

    #: (n, k), centred, and zero for a row that has none.
    targets: np.ndarray
    known: np.ndarray
    #: (n,): a row's numbers are learned from the other folds. Its group and copies share its fold.
    fold: np.ndarray

    def cross_fit(self, learn: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """(n, k): what `learn(taught, asked)` gives for each fold, given masks of the rows."""
        found = np.zeros(self.targets.shape)
        for fold in np.unique(self.fold):
            if (training := self.known & ~(held_out := self.fold == fold)).any():
                found[held_out] = learn(training, held_out)
        return found
