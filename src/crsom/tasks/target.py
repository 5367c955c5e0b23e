"""What every kind of target can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.runtime.records import record
from crsom.schema import Column
from crsom.wording import compact


@record("names")
class Target(ABC):
    """What a model predicts. A subclass's fields are saved with the model.

    The user gives **y**, and `encode` makes it the **truth**: an array with one entry a row. A
    model's **outputs** have one column for each class or value.
    """

    #: The names of y's columns, if it had any.
    names: list[str]
    #: The task's name, for users and in model files.
    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def learn(cls, y: Any) -> Self:
        """The target that `y` holds."""

    @classmethod
    @abstractmethod
    def of_column(cls, column: pd.Series) -> pd.Series:
        """A table's column as y for this task. Raises if nothing could be learned from it."""

    @abstractmethod
    def describe(self, y: pd.Series, guessed: bool) -> str:
        """The task in a sentence, with a way out if it was `guessed` and may be wrong."""

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @property
    def output_names(self) -> list[str]:
        """What to call the classes' column, or each value."""
        return self.names or ["target"]

    @abstractmethod
    def column(self, name: str) -> Column:
        """How to read a file's column of this target."""

    def extended(self, y: Any) -> Self:
        """This target, able to encode a `y` that the model was not trained on."""
        return self

    @abstractmethod
    def encode(self, y: Any, n_rows: int) -> np.ndarray:
        """The truth in `y`."""

    def to_learn_from(self, y: Any, n_rows: int) -> np.ndarray:
        """The truth in `y`, less anything that would mislead a new model, which is warned of."""
        return self.encode(y, n_rows)

    @abstractmethod
    def blank(self, n_rows: int) -> np.ndarray:
        """The truth of rows that have no target."""

    @abstractmethod
    def decode(self, truth: np.ndarray) -> np.ndarray:
        """The truth as the user would give it."""

    @abstractmethod
    def known(self, truth: np.ndarray) -> np.ndarray:
        """(n,): which rows have a whole target."""

    def strata(self, truth: np.ndarray) -> np.ndarray | None:
        """(n,): codes that a split should keep in proportion, if there are any."""
        return None

    @abstractmethod
    def encoded(self, truth: np.ndarray) -> np.ndarray:
        """(n, outputs): the perfect outputs for known rows."""

    @abstractmethod
    def guesses(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs as the truth that they stand for; unknown where they are NaN."""

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs as `predict` gives them."""

    @abstractmethod
    def columns(self, stem: str, truth: np.ndarray) -> dict[str, np.ndarray]:
        """Some truth, or guesses, as columns for a table."""

    @abstractmethod
    def place(self, output: Any) -> int:
        """The number of the output that a user names."""

    def leading(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): the output that stands for each row's prediction."""
        return np.zeros(len(outputs), np.intp)

    def outcome(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): the output whose reasons describe each row, when rows are compared."""
        return self.leading(outputs)

    @abstractmethod
    def evened(self, outputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows' weights with rare outcomes evened out, and outputs on the first one's scale."""

    def orientation(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): 1 where a rise in a row's `leading` output is a rise in the target, else -1."""
        return np.ones(len(outputs))

    def spell_change(self, change: float) -> str:
        """A contribution, in words."""
        return f"+{compact(change)}" if change > 0 else compact(change)

    @abstractmethod
    def outcomes(self, truth: np.ndarray, group: np.ndarray, count: int) -> dict[str, np.ndarray]:
        """What became of each of `count` groups of known rows, as columns for a table."""

    @abstractmethod
    def spell_outcome(self, outcome: pd.Series) -> str:
        """One group's `outcomes`, in words."""

    def like_a_row(self, outputs: np.ndarray) -> Any:
        """One row's outputs, as `predict_proba` or `predict` would shape them."""
        return outputs

    def predicted(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """Outputs as columns for a table."""
        return self.columns("predicted", self.guesses(outputs))

    @abstractmethod
    def bands(self, truth: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        """Names for a few groups of known rows, and the function from truth to its group."""

    @abstractmethod
    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        """What an estimator's `score` gives."""

    def suggestions(self, unseen: np.ndarray) -> np.ndarray:
        """The truth that rows look as if they had."""
        return self.guesses(unseen)


def names_of(y: Any) -> list[str]:
    """The names of y's columns, if they are all text."""
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    name = getattr(y, "name", None) if hasattr(y, "index") else None  # a Dask array's is a key
    names = list(getattr(y, "columns", [name]))
    return names if all(isinstance(name, str) for name in names) else []


def check_length(length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {n_rows} and {length}.")
