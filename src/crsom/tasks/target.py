"""The base class of targets, which translate between the user's y and a model's arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from crsom.data.weighting import Weighting
from crsom.errors import InputError
from crsom.runtime.records import record
from crsom.schema import Column
from crsom.schema.guesses import Guess
from crsom.wording import compact


@record("names")
class Target(ABC):
    """What a model predicts, as the user sees it. A subclass's fields are saved with the model.

    The user gives **y**, and `encode` turns it into the **truth**: an array with one entry for each
    row, such as class codes or floats. A model's **outputs** have shape (n, `n_outputs`), and are
    class probabilities or values in the user's units. A target converts among these three, and puts
    them into words for reports. The loss belongs to the `Objective`.
    """

    #: The names of y's columns, if it had any.
    names: list[str]
    #: The task's name, for users and in model files.
    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def learn(cls, y: Any) -> Self:
        """Learn the classes, or the shape, of `y`."""

    @classmethod
    @abstractmethod
    def of_column(cls, column: pd.Series) -> pd.Series:
        """Convert a table's column to y, or raise if nothing could be learned from it."""

    @abstractmethod
    def describe(self, y: pd.Series) -> str:
        """Describe the task in a phrase."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The number of classes, or of values in each row."""

    @property
    def output_names(self) -> list[str]:
        """The name of the column of labels, or of each column of values."""
        return self.names or ["target"]

    @abstractmethod
    def column(self, name: str) -> Column:
        """Return the kind of column as which a file's target should be parsed."""

    def extended(self, y: Any) -> Self:
        """Return a target that can also encode whatever is new in `y`, for scoring."""
        return self

    @abstractmethod
    def encode(self, y: Any, n_rows: int) -> np.ndarray:
        """Check `y`, and convert it to the truth."""

    def screened(self, y: Any, n_rows: int) -> tuple[np.ndarray, list[Guess]]:
        """Encode `y` for a first fit, blanking what would mislead it, and record those guesses."""
        return self.encode(y, n_rows), []

    @property
    def as_written(self) -> Self:
        """This target, without the sentinels that it takes for missing values."""
        return self

    @abstractmethod
    def blank(self, n_rows: int) -> np.ndarray:
        """Return the truth for rows that have no target."""

    @abstractmethod
    def decode(self, truth: np.ndarray) -> np.ndarray:
        """Convert the truth back to the user's labels or values."""

    @abstractmethod
    def known(self, truth: np.ndarray) -> np.ndarray:
        """(n,): whether each row has the whole of its target, and so can be scored."""

    def strata(self, truth: np.ndarray) -> np.ndarray | None:
        """(n,): the codes by which cross-validation is stratified, or None if it is not."""
        return None

    @abstractmethod
    def encoded(self, truth: np.ndarray) -> np.ndarray:
        """(n, outputs): the outputs that a perfect model would give for these known rows.

        Unlike `Objective.encoded`, these are in the user's units, with a column for every class.
        """

    @abstractmethod
    def decisions(self, outputs: np.ndarray) -> np.ndarray:
        """Convert outputs to predictions in the form of the truth. NaN outputs give no target."""

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """Convert outputs to what `predict` returns."""

    @abstractmethod
    def columns(self, stem: str, truth: np.ndarray) -> dict[str, np.ndarray]:
        """Convert the truth, or `decisions`, to table columns whose names start with `stem`."""

    @abstractmethod
    def place(self, output: Any) -> int:
        """Return the position of the output that a user names by a class label or a column."""

    def predicted_output(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): the position of the output that explains each row's prediction by default."""
        return np.zeros(len(outputs), np.intp)

    def compared_output(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): the position of the output to explain when rows' contributions are compared.

        For two classes it is the same in every row, so that the contributions' signs agree.
        """
        return self.predicted_output(outputs)

    @abstractmethod
    def balanced(self, outputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return row weights that balance the classes, and outputs that are on one common scale."""

    def orientation(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): 1 where a rise in the `predicted_output` is a rise in the target, or -1."""
        return np.ones(len(outputs))

    def spell_change(self, change: float) -> str:
        """Format a contribution, with its sign."""
        return f"+{compact(change)}" if change > 0 else compact(change)

    @abstractmethod
    def outcomes(
        self, truth: np.ndarray, weights: np.ndarray, group: np.ndarray, count: int
    ) -> dict[str, np.ndarray]:
        """Summarise the truth in each of `count` groups of known rows, as table columns."""

    @abstractmethod
    def spell_outcomes(self, outcomes: pd.DataFrame) -> list[str]:
        """Put each row of a table of `outcomes` in words, with digits that tell them apart."""

    def like_a_row(self, outputs: np.ndarray) -> Any:
        """Shape one row's outputs like a row of `predict_proba`, or of a regressor's `predict`."""
        return outputs

    def predicted(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """Convert outputs to the table columns that report the predictions."""
        return self.columns("predicted", self.decisions(outputs))

    @abstractmethod
    def bands(self, truth: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        """Divide known rows into a few bands of similar targets.

        Returns the bands' names, and a function that gives the band of each row of any truth.
        """

    @abstractmethod
    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weighting: Weighting) -> float:
        """Compute what an estimator's `score` returns: the accuracy, or R²."""

    def suggestions(self, outputs: np.ndarray) -> np.ndarray:
        """Suggest a truth for each row, from the outputs of a model that was not trained on it."""
        return self.decisions(outputs)


def names_of(y: Any) -> list[str]:
    """Return the names of y's columns if they are all text, and otherwise an empty list."""
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    # Only a Series has a meaningful name. A Dask array's name is its key in the task graph.
    name = getattr(y, "name", None) if hasattr(y, "index") else None
    names = list(getattr(y, "columns", [name]))
    return names if all(isinstance(name, str) for name in names) else []


def check_length(length: int, n_rows: int) -> None:
    """Raise unless y's `length` is the number of rows in X."""
    if length != n_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {n_rows} and {length}.")
