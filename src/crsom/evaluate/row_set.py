"""A study's rows, and the ways to read them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows, sample_positions
from crsom.data.sample import Sample, as_frame
from crsom.tasks import Target

# Rows are described from a sample of at most this many, and this many cells.
_SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class Part:
    """One table of a study."""

    rows: Rows
    truth: np.ndarray
    #: (n,): the user's groups, if there are any.
    groups: np.ndarray | None

    @cached_property
    def together(self) -> np.ndarray:
        """(n,): a number from 0 that is shared by duplicates, and by the rows of a group."""
        return linked_groups(row_keys(self.rows), self.groups)


class RowSet:
    """The rows in question, followed by any training rows; all arrays run over both.

    With `held_out=False` the rows in question are themselves the training rows.
    """

    def __init__(
        self,
        encoding: Encoding,
        parts: list[Part],
        target: Target,
        *,
        held_out: bool,
        raw_tables: Sequence[pd.DataFrame] = (),
    ) -> None:
        self._encoding, self.parts, self.target, self.held_out = encoding, parts, target, held_out
        #: The user's DataFrames, if a pipeline changed them on their way to the model.
        self.raw_tables = raw_tables
        self.tables = [part.rows for part in parts]
        self.truth = np.concatenate([part.truth for part in parts])
        #: (n,): which rows have a target.
        self.known = target.known(self.truth)
        #: How many rows are in question, and how many there are in all.
        self.count, self.total = len(self.tables[0]), len(self.truth)
        #: (n,): which rows the model was trained on.
        self.trained = np.arange(self.total) >= self.count * held_out

    @cached_property
    def index(self) -> pd.Index:
        """The user's own names for the rows."""
        return self.tables[0].labels.append([rows.labels for rows in self.tables[1:]])

    @cached_property
    def sample(self) -> np.ndarray:
        """The rows that stand for a large table; the rows in question get at least half of it."""
        most = int(np.clip(_SAMPLE_CELLS // self.tables[0].width, 200, _SAMPLE_ROWS))
        rest = self.total - self.count
        first = sample_positions(self.count, max(most // 2, most - rest))
        return np.concatenate(
            [first, self.count + sample_positions(rest, max(most - len(first), 1))]
        )

    def together(self, index: np.ndarray) -> np.ndarray:
        """For the rows at these sorted positions, their split groups, numbered from 0."""
        own = self.parts[0].together
        if index[-1] >= self.count:
            own = np.concatenate([own, self.count + self.parts[1].together])
        return np.unique(own[index], return_inverse=True)[1]

    def frame(self, index: np.ndarray) -> pd.DataFrame:
        """The rows at these sorted positions, under the model's names for their columns."""
        frames = [as_frame(rows, at, self._encoding) for rows, at in self.split(index)]
        return pd.concat(frames, ignore_index=True)

    def cells(self, index: np.ndarray, without: Collection[str] = ()) -> Sample:
        """The user's cells in the rows at these sorted positions, `without` some columns."""
        frame = self.frame(index).drop(columns=list(without), errors="ignore")
        return Sample.of(frame, self._encoding)

    def features(self, index: np.ndarray) -> np.ndarray:
        """(n, features), for the rows at these sorted positions."""
        parts = [self._encoding.encode(rows, at) for rows, at in self.split(index)]
        return np.concatenate(parts, dtype=np.float32)

    def split(self, index: np.ndarray) -> list[tuple[Rows, np.ndarray]]:
        """Sorted positions among all the rows, as each table with positions in it."""
        parts = index[index < self.count], index[index >= self.count] - self.count
        return [(rows, at) for rows, at in zip(self.tables, parts, strict=False) if len(at)]
