"""The base class of the kinds of column."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.cells import Cells
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.notes import Notes
from crsom.schema.spelling import NO_VALUE, distinct


@record("name")
class Column(ABC):
    """One of a user's columns. Each subclass is a kind, and its fields are saved with a model.

    **Cells** are what the user gave, and `parse` turns them into **values** of one pandas type. A
    model reads each value as **numbers**, which it scales, and **indicators**, which are 0 or 1.
    Drift detection compares each row's **monitored value** with those of the training rows.
    """

    name: str
    #: The kind's name, for users and in model files.
    kind: ClassVar[str]
    #: What the record of guesses calls text that is taken for this kind, if that is a guess.
    read_as: ClassVar[str] = ""
    #: A pattern for the forms that may be declared after the kind, as in "date:utc".
    forms: ClassVar[str] = ""
    #: The reason that users are given if a column of this kind yields no feature that varies.
    if_unused: ClassVar[str] = "constant"
    #: The words for a smaller and a larger monitored value.
    sides: ClassVar[tuple[str, str]] = "below", "above"
    #: How far the monitored value may rise merely because time passes, without counting as drift.
    advances: ClassVar[float] = 0

    @classmethod
    @abstractmethod
    def fits(cls, cells: Cells) -> bool:
        """Whether these cells are of this kind."""

    def adapted(self, cells: Cells) -> Self:
        """Return this column with the format, such as the decimal mark, that these cells have."""
        return self

    def is_ambiguous(self, cells: Cells) -> bool:
        """Whether more cells are needed to tell how these are written."""
        return False

    @abstractmethod
    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        """Convert cells to values. Cells that are values already are left as they are."""

    def lone_values(self, cell: Any) -> Any:
        """Return one cell as a model reads its values, or None if it must go through `parse`.

        This is optional. It spares a single row the overhead of pandas.
        """
        return None

    def learn(self, values: pd.Series) -> Self:
        """Return this column fitted to its training values, as a category learns its levels."""
        return self

    def extended(self, values: pd.Series) -> Self:
        """Return this column with what is new in a stream. Old features keep their order."""
        return self

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        """Learn further numbers from the training values and their targets, if there are any."""
        return None

    def after_deriving(self, values: pd.Series) -> Self:
        """Return this column without the features that its derived numbers replace."""
        return self

    @property
    def left_out(self) -> str | None:
        """Why a model cannot use this column, if it cannot."""
        return None

    @property
    def n_numbers(self) -> int:
        return 1

    @property
    def n_indicators(self) -> int:
        return 0

    @property
    def is_binary(self) -> bool:
        """Whether it is a category of at most two levels, which is read as one number: 0 or 1."""
        return False

    def numbers(self, values: pd.Series) -> np.ndarray:
        """(n, n_numbers) floats, with NaN where they are not known."""
        return values.to_numpy(np.float64, na_value=np.nan)[:, None]

    def indicators(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the position of each indicator that is 1, as `np.nonzero` would."""
        raise NotImplementedError

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        """Return the values that come closest to these numbers and indicators."""
        return numbers[:, 0]

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        """(n,): the floats that are watched for drift, with NaN for a gap.

        A kind that has `monitored_levels` gives 1 for an unknown level, and 0 for a known one.
        """
        return self.numbers(values)[:, 0]

    def spell_monitored(self, value: float) -> str:
        """Format a monitored value for a message."""
        return f"{value:z.12g}"

    @property
    def monitored_levels(self) -> tuple[str, ...]:
        """The levels whose shares of the rows are watched, if the values have no order."""
        return ()

    def level_counts(self, values: pd.Series) -> np.ndarray:
        """How many of the values have each of the `monitored_levels`."""
        raise NotImplementedError

    def spell(self, values: pd.Series) -> list[str]:
        """Format the values for people to read."""
        return [str(value) for value in values.tolist()]

    def _read_rest(
        self, cells: pd.Series, values: np.ndarray, read: Callable[[str], Any], notes: Notes
    ) -> pd.Series:
        """Fill the gaps in `values` by calling `read` once on each distinct spelling there.

        A cell for which `read` gives None stays missing, and is noted.
        """
        if (unread := pd.isna(values)).any():
            places, words = distinct(rest := cells[unread])
            parsed = [None if word in NO_VALUE else read(word) for word in words]
            values = values.copy()
            values[unread] = np.array([*parsed, None], values.dtype)[places]
            if bad := [i for i, x in enumerate(parsed) if x is None and words[i] not in NO_VALUE]:
                topic = f"Column {self.name!r}: blanked cells that are not {self.kind}s"
                notes.add(topic, rest.index[np.isin(places, bad)].tolist(), words[bad[0]])
        return pd.Series(values, cells.index, copy=False)
