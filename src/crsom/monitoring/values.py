"""Monitored values: one number for each cell, which is all that the drift tests see of it.

Each kind of column chooses that number, in `Column.monitored_values`. For a number it is the number
itself. For a category it is 1 if the level is unknown and otherwise 0, and levels are counted too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crsom.data.rows import Rows
from crsom.schema import Schema
from crsom.schema.derived.words import Words
from crsom.schema.frame import FrameReader
from crsom.schema.kinds.number import Number

#: Values are clipped to this magnitude, infinity included, so that their differences are finite.
LARGEST = 1e300


class MonitoredValues:
    """Reads blocks of parsed `rows`, for the schema's columns at the positions `monitored`."""

    def __init__(self, schema: Schema, monitored: Sequence[int], rows: Rows) -> None:
        self.columns = [schema.columns[at] for at in monitored]
        positions = schema.find(rows.names, schema.names) if rows.names is not None else None
        #: Where each column is in the rows, or -1 if it is absent.
        self._positions = [positions[at] for at in monitored] if positions else list(monitored)

    def of(self, block: np.ndarray | FrameReader) -> np.ndarray:
        """Return floats (n, monitored), with NaN for a missing value or an absent column."""
        if isinstance(block, np.ndarray):
            values = block.take(self._positions, axis=1).astype(np.float64, copy=False)
        else:
            values = self._of_frame(block)
        values = np.minimum(values, LARGEST, order="C")
        return np.maximum(values, -LARGEST, out=values)

    def _of_frame(self, frame: FrameReader) -> np.ndarray:
        # Plain number columns are read all at once, since there may be thousands.
        pairs = list(zip(self.columns, self._positions, strict=True))
        values = frame.floats([place if type(c) is Number else -1 for c, place in pairs])
        for at, (column, place) in enumerate(pairs):
            if place >= 0 and type(column) is not Number:
                values[:, at] = column.monitored_values(frame.values(column, place))
        return values

    def uninformative(self, block: Any, values: np.ndarray, derived: Sequence[Any]) -> np.ndarray:
        """(monitored,): count the `values` of a block that tell no row from another.

        In a text those are the ones with no known word, and among dates those that are the
        commonest. In any other column they are all the values, if they are all the same.
        """
        present = ~np.isnan(values)
        counts = present.sum(axis=0) * (np.fmin.reduce(values) == np.fmax.reduce(values))
        vocabularies = {words.column: words for words in derived if isinstance(words, Words)}
        for at, column in enumerate(self.columns):
            if words := vocabularies.get(column.name):
                terms = words.present(block.values(column, self._positions[at]))
                counts[at] = np.count_nonzero(present[:, at] & (terms.getnnz(axis=1) == 0))
            elif column.advances:
                counts[at] = np.unique_counts(values[present[:, at], at]).counts.max(initial=0)
        return counts

    def level_counts(self, block: Any) -> np.ndarray:
        """Count the rows with each level, for one column that has levels after another."""
        counts = [np.zeros(0, np.int64)]
        for column, position in zip(self.columns, self._positions, strict=True):
            if column.monitored_levels:
                counts.append(column.level_counts(block.values(column, position)))
        return np.concatenate(counts)
