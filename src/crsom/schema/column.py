"""What every kind of column can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect, reference
from crsom.schema.cells import Cells
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.notes import Notes
from crsom.schema.spelling import NO_VALUE, distinct


@record("name")
class Column(ABC):
    """One of a user's columns. A subclass is a kind, and its fields are saved with a model.

    **Cells** are what the user gave, and `parse` makes them **values** of one pandas type. A model
    reads each value as **numbers**, which it scales, and **indicators**, which are 0 or 1. It
    watches each by a **gauge**, to notice when new rows differ from the training rows.
    """

    name: str
    #: The kind's name, for users and in model files.
    kind: ClassVar[str]
    #: What is said of a column of this kind from which a model gets nothing.
    idle: ClassVar[str] = "constant"
    #: The words for a smaller and a larger gauge.
    sides: ClassVar[tuple[str, str]] = "below", "above"
    #: How far its gauge may rise merely because time passes. Such a rise is no drift.
    advances: ClassVar[float] = 0

    @classmethod
    @abstractmethod
    def fits(cls, cells: Cells) -> bool:
        """Whether these cells are of this kind."""

    def adapted(self, cells: Cells) -> Self:
        """This column, ready for the way in which these cells are written."""
        return self

    def doubts(self, cells: Cells) -> bool:
        """Whether more cells are needed to tell how these are written."""
        return False

    @abstractmethod
    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        """The cells' values. Values are left as they are."""

    def learn(self, values: pd.Series) -> Self:
        """This column as a model of these training values will read it."""
        return self

    def extended(self, values: pd.Series) -> Self:
        """This column, ready for what is new in a stream. Old features keep their order."""
        return self

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        """Further numbers for a model that has a target, if these training values give any."""
        return None

    def beside_derived(self, values: pd.Series) -> Self:
        """This column, less whatever its derived numbers stand in for."""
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
        """Whether its numbers only tell two levels apart."""
        return False

    def numbers(self, values: pd.Series) -> np.ndarray:
        """(n, n_numbers) floats, with NaN where they are not known."""
        return values.to_numpy(np.float64, na_value=np.nan)[:, None]

    def indicators(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """The row and the place of each indicator that is 1."""
        raise NotImplementedError

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        """The values that come closest to these numbers and indicators."""
        return numbers[:, 0]

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        """(n,) floats, with NaN for a gap. Among `monitored_levels`, 1 if unknown and otherwise 0."""
        return self.numbers(values)[:, 0]

    def spell_monitored(self, gauge: float) -> str:
        return f"{gauge:z.12g}"

    @property
    def monitored_levels(self) -> tuple[str, ...]:
        """The levels whose shares of the rows are watched, if the values have no order."""
        return ()

    def level_counts(self, values: pd.Series) -> np.ndarray:
        """How many of the values have each of the `monitored_levels`."""
        raise NotImplementedError

    def spell(self, values: pd.Series) -> list[str]:
        """The values as people would say them."""
        return [str(value) for value in values.tolist()]

    @property
    def subject(self) -> str:
        """The column's values in a `DataFrame.query` expression."""
        return reference(self.name)

    def aspects(self, values: pd.Series) -> list[Aspect]:
        """What a rule may ask of these values."""
        return []

    def _read_rest(
        self, cells: pd.Series, values: np.ndarray, read: Callable[[str], Any], notes: Notes
    ) -> pd.Series:
        """`values`, with each gap read from its cell. Where `read` gives None, that is noted."""
        if (unread := pd.isna(values)).any():
            places, spellings = distinct(rest := cells[unread])
            found = [None if cell in NO_VALUE else read(cell) for cell in spellings]
            values = values.copy()
            values[unread] = np.array([*found, None], values.dtype)[places]
            odd = [at for at, x in enumerate(found) if x is None and spellings[at] not in NO_VALUE]
            if odd:
                topic = f"Column {self.name!r}: blanked cells that are not {self.kind}s"
                notes.add(topic, rest.index[np.isin(places, odd)].tolist(), spellings[odd[0]])
        return pd.Series(values, cells.index, copy=False)
