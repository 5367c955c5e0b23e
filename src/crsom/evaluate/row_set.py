"""The rows that a model is evaluated on: the explored rows, and any training rows.

The *explored rows* are those that the user gave to `explore` as X. They are test rows, unless the
user says that they are the training rows.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows, sample_positions
from crsom.data.sample import Sample, as_frame
from crsom.data.weighting import Weighting
from crsom.tasks import Rates, Target

# A large table is described from a sample of about this many cells, within these numbers of rows.
_SAMPLE_CELLS, _SAMPLE_ROWS = 4_000_000, (200, 100_000)


@dataclass(frozen=True)
class Part:
    """One table with its targets: the explored rows, or the training rows."""

    rows: Rows
    #: The encoded y. It is the truth, unless it has to be divided by a time at risk.
    labels: np.ndarray
    weighting: Weighting
    #: (n,): the user's groups, if there are any.
    user_groups: np.ndarray | None

    @cached_property
    def keys(self) -> np.ndarray:
        """(n,): a hash that is shared by duplicates."""
        return row_keys(self.rows)

    @cached_property
    def groups(self) -> np.ndarray:
        """(n,): a number from 0 that is shared by duplicates, and by the rows of a group."""
        return linked_groups(self.keys, self.user_groups)


class RowSet:
    """The explored rows, followed by any training rows. Every array runs over both.

    With `held_out=False` the explored rows are themselves the training rows.
    """

    def __init__(
        self,
        encoding: Encoding,
        parts: list[Part],
        target: Target,
        *,
        held_out: bool,
        raw_tables: Sequence[pd.DataFrame] = (),
        made_the_map: bool = False,
    ) -> None:
        self._encoding, self.parts, self.target, self.held_out = encoding, parts, target, held_out
        #: The user's DataFrames, if a pipeline changed them on their way to the model.
        self.raw_tables = raw_tables
        #: Whether the map of a foreign model was laid out on the explored rows.
        self.made_the_map = made_the_map
        self.tables = [part.rows for part in parts]
        self.truth = self.labels = np.concatenate([part.labels for part in parts])
        self.weighting = Weighting.joined([part.weighting for part in parts])
        #: (n,): each row's weight in a mean of the truth. For a rate, it includes the time at risk.
        self.weights = self.weighting.weights
        if isinstance(target, Rates) and (time := self.weighting.time) is not None:
            self.truth, time = target.rates(self.labels, time)
            self.weights = self.weights * time
        #: (n,): which rows have a target, and count.
        self.known = target.known(self.truth) & (self.weights > 0)
        #: How many explored rows there are, and how many there are in all.
        self.count, self.total = len(self.tables[0]), len(self.truth)
        #: (n,): which rows the model was trained on.
        self.trained = np.arange(self.total) >= self.count * held_out

    @cached_property
    def index(self) -> pd.Index:
        """The user's own names for the rows."""
        return self.tables[0].labels.append([rows.labels for rows in self.tables[1:]])

    @cached_property
    def sample(self) -> np.ndarray:
        """The positions of a sample that is large enough to describe the rows."""
        most = int(np.clip(_SAMPLE_CELLS // self.tables[0].width, *_SAMPLE_ROWS))
        return self.subsample(np.arange(self.total), most)

    def subsample(self, index: np.ndarray, most: int) -> np.ndarray:
        """Keep `most` of these sorted positions. The explored rows get at least half the places."""
        explored, rest = np.split(index, [np.searchsorted(index, self.count)])
        explored = explored[sample_positions(len(explored), max(most // 2, most - len(rest)))]
        return np.append(explored, rest[sample_positions(len(rest), max(most - len(explored), 1))])

    def groups(self, index: np.ndarray) -> np.ndarray:
        """Return the groups of the rows at these sorted positions, numbered from 0."""
        groups = self.parts[0].groups
        if index[-1] >= self.count:
            groups = np.concatenate([groups, self.count + self.parts[1].groups])
        return np.unique(groups[index], return_inverse=True)[1]

    def frame(self, index: np.ndarray) -> pd.DataFrame:
        """Return the rows at these sorted positions, under the model's names for their columns."""
        frames = [as_frame(rows, at, self._encoding) for rows, at in self.split(index)]
        return pd.concat(frames, ignore_index=True)

    def cells(self, index: np.ndarray, without: Collection[str] = ()) -> Sample:
        """Return the user's cells in the rows at these sorted positions, `without` some columns."""
        frame = self.frame(index).drop(columns=list(without), errors="ignore")
        return Sample.of(frame, self._encoding)

    def features(self, index: np.ndarray) -> np.ndarray:
        """Return the features of the rows at these sorted positions."""
        parts = [self._encoding.encode(rows, at) for rows, at in self.split(index)]
        return np.concatenate(parts, dtype=np.float32)

    def split(self, index: np.ndarray) -> list[tuple[Rows, np.ndarray]]:
        """Split sorted positions among all rows into each table, with the positions within it."""
        parts = index[index < self.count], index[index >= self.count] - self.count
        return [(rows, at) for rows, at in zip(self.tables, parts, strict=False) if len(at)]
