"""The summary of each column in training, which drift tests and novelty compare new rows with.

Each monitored column has these limits on its monitored values, which `ranges.py` sets:

    ends    the lowest and the highest of its usual values
    fences  the ends, each moved outwards by a margin; a value beyond a fence is out of range
    edges   quantiles between the ends, which serve as the edges of a histogram, and then a few
            that bound all the values

Training rows and new rows are counted against the same limits, by the same code. A profile holds
only counts and rounded numbers, and no row's own cell.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.monitoring.ranges import PAST_FENCES, Ranges
from crsom.monitoring.values import MonitoredValues
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record
from crsom.schema import Schema
from crsom.schema.kinds.number import Number
from crsom.schema.magnitude import FEWEST_CELLS

#: The rows of `ColumnCounts.beyond`.
BELOW, ABOVE, EXTREME, UNINFORMATIVE = range(4)
# A value is extreme if it lies this many margins beyond an end. A fence lies one margin beyond.
_EXTREME_MARGINS = 10.0
# A profile is learned from about this many cells, and no fewer than this many rows. Each column is
# sorted, which for more cells would take longer than a quick fit does.
_PROFILED_CELLS, _FEWEST_PROFILED = 1 << 19, 1_000


@record("rows gaps=missing beyond above levels")
class ColumnCounts:
    """All that the drift tests know of some rows. The counts of separate rows add up.

    They are not whole numbers in a stream, where earlier rows are weighted down.
    """

    rows: float
    #: (columns,): the missing values.
    missing: np.ndarray
    #: (4, columns): the values below the lower fence, those above the upper one, the extreme ones
    #: on either side, and the uninformative ones. An unknown level counts as above.
    beyond: np.ndarray
    #: (edges, columns): the values above each edge.
    above: np.ndarray
    #: (levels,): the rows with each level, for one column that has levels after another.
    levels: np.ndarray

    @property
    def present(self) -> np.ndarray:
        """(columns,): the values that are not missing."""
        return self.rows - self.missing

    @property
    def out_of_range(self) -> np.ndarray:
        """(columns,): the values beyond either fence."""
        return self.beyond[BELOW] + self.beyond[ABOVE]

    @property
    def bins(self) -> np.ndarray:
        """(edges + 1, columns): the histogram, from the highest values to the lowest."""
        return np.diff(np.sort(self.above, axis=0), axis=0, prepend=0, append=self.present[None])

    def __add__(self, other: "ColumnCounts") -> "ColumnCounts":
        return ColumnCounts(*map(add, vars(self).values(), vars(other).values()))

    def __mul__(self, weight: float) -> "ColumnCounts":
        return ColumnCounts(*(weight * counts for counts in vars(self).values()))


@record("monitored read=used ends room=margins strict edges training emptiest")
class Profile:
    """The limits and the training counts. Each array's last axis is the monitored columns."""

    #: The columns' positions in the schema.
    monitored: list[int]
    #: Whether the model uses each. The others were constant in training, and may be absent.
    used: np.ndarray
    #: (2, columns): the usual range, and the distance from each of its ends to the fence.
    ends: np.ndarray
    margins: np.ndarray
    #: Whether one value beyond a fence makes a row novel. It does not in a column where rare
    #: levels keep appearing.
    strict: np.ndarray
    #: (edges, columns)
    edges: np.ndarray
    #: The counts of the training rows, or of a sample of them.
    training: ColumnCounts
    #: The 99th percentile, over those rows, of the share of the used columns that are missing.
    emptiest: float

    @classmethod
    def learn(cls, encoding: Encoding, rows: Rows, also: Collection[int] = ()) -> Self:
        """Summarise the parsed training `rows`.

        Every column that the model uses is monitored. So is a number column that it ignores, if
        it has enough values or its position is in `also`.
        """
        schema, ignored = encoding.schema, encoding.ignored
        most = min(sample_size(rows.width), max(_PROFILED_CELLS // rows.width, _FEWEST_PROFILED))
        block = rows.read(sample_positions(len(rows), most))
        columns = dict(enumerate(schema.columns))
        monitored = [at for at, c in columns.items() if c.name not in ignored or type(c) is Number]
        values = MonitoredValues(schema, monitored, rows).of(block)
        used = np.array([columns[at].name not in ignored for at in monitored])
        filled = np.count_nonzero(~np.isnan(values), axis=0) >= FEWEST_CELLS
        if not (kept := used | filled | np.isin(monitored, list(also))).all():
            values, used = values.compress(kept, axis=1), used[kept]
            monitored = np.compress(kept, monitored).tolist()
        has_levels = np.array([bool(columns[at].monitored_levels) for at in monitored])

        ranges = Ranges(values)
        ends, margins = ranges.fences(has_levels)
        # Dates rise as time passes, so their upper fence leaves space for that.
        advances = np.array([columns[at].advances for at in monitored])
        margins[1] = np.maximum(margins[1], advances)
        edges = np.where(has_levels, 0, ranges.edges(ends, margins))

        missing = np.count_nonzero(np.isnan(values) & used, axis=1)
        emptiest = float(np.quantile(missing, 0.99, method="higher") / used.sum())
        reader = MonitoredValues(schema, monitored, rows)
        uninformative = reader.uninformative(block, values, encoding.derived)
        # Rows that share a date in a sample stand for many more that share it in the table.
        unsampled = (rows.drawn_from or len(rows)) // len(block) - 1
        uninformative += (uninformative - 1).clip(0) * (advances > 0) * unsampled
        levels = reader.level_counts(block)
        training = _count_block(values, uninformative, levels, ends, margins, edges)
        # A level that only one row has is not kept, so it counts as unknown, and it shows that
        # more new levels will come. If many columns have one, so will the others in time.
        unknown = training.beyond[ABOVE]
        singletons = np.count_nonzero(has_levels & (unknown == 1))
        strict = ~has_levels | ((unknown == 0) & (singletons <= 1 + 2 * PAST_FENCES * len(block)))
        return cls(monitored, used, ends, margins, strict, edges, training, emptiest)

    @property
    def is_detailed(self) -> bool:
        """Whether it holds distributions. Without them, only broken columns can be noticed."""
        return bool(len(self.edges))

    def fits(self, schema: Schema) -> bool:
        """Tell whether the arrays have the right shapes and types for the columns of `schema`."""
        count, training = len(self.monitored), self.training
        if not set(self.monitored) <= set(range(len(schema.columns))):
            return False
        n_levels = sum(len(schema.columns[at].monitored_levels) for at in self.monitored)
        return (
            self.used.shape == self.strict.shape == training.missing.shape == (count,)
            and self.ends.shape == self.margins.shape == (2, count)
            and self.edges.shape == training.above.shape == (len(self.edges), count)
            and training.beyond.shape == (4, count)
            and len(training.levels) == self.is_detailed * n_levels
            and self.used.dtype == self.strict.dtype == bool
            and bool((self.margins > 0).all())
        )

    def only(self, kept: np.ndarray) -> Self:
        """Return the profile of the monitored columns at positions `kept`, without level counts."""

        def taken(owner: object, *names: str) -> dict[str, Any]:
            return {name: getattr(owner, name).take(kept, axis=-1) for name in names}

        counts = taken(self.training, "missing", "beyond", "above")
        training = replace(self.training, levels=self.training.levels[:0], **counts)
        arrays = taken(self, "used", "ends", "margins", "strict", "edges")
        monitored = [self.monitored[at] for at in kept]
        return replace(self, monitored=monitored, training=training, **arrays)

    def count(self, encoding: Encoding, rows: Rows) -> ColumnCounts:
        """Count parsed `rows` against this profile's limits, a block at a time."""
        reader = MonitoredValues(encoding.schema, self.monitored, rows)

        def of_block(block: Any) -> ColumnCounts:
            levels = reader.level_counts(block) if len(self.training.levels) else np.zeros(0, int)
            values = reader.of(block)
            uninformative = reader.uninformative(block, values, encoding.derived)
            return self.count_values(values, uninformative, levels)

        return reduce(add, (of_block(rows.read(span)) for span in rows.spans()))

    def count_values(self, values: np.ndarray, uninformative: Any, levels: Any) -> ColumnCounts:
        """Count monitored `values`. The `uninformative` and `levels` are counted already."""
        return _count_block(values, uninformative, levels, self.ends, self.margins, self.edges)


def _count_block(
    values: Any, uninformative: Any, levels: Any, ends: Any, margins: Any, edges: Any
) -> ColumnCounts:
    """Count a block's `values`. The `uninformative` and `levels` are counted already."""
    outwards = margins * [[-1], [1]]
    # The limits are the two fences, the two limits of extreme values, and then the edges.
    limits = np.concatenate([ends + outwards, ends + _EXTREME_MARGINS * outwards, edges])
    missing, above = np.zeros(values.shape[1], np.int64), np.zeros(limits.shape, np.int64)
    _count(values, limits, missing, above)
    present = len(values) - missing
    beyond = np.array([present - above[0], above[1], present - above[2] + above[3], uninformative])
    return ColumnCounts(len(values), missing, beyond, above[4:], levels)


@kernel
def _count(values: np.ndarray, limits: np.ndarray, missing: np.ndarray, above: np.ndarray) -> None:
    """Add each column's NaNs to `missing`, and its values above each of `limits` to `above`."""
    for row in range(len(values)):
        cells = values[row]
        for column in range(len(cells)):
            missing[column] += cells[column] != cells[column]
        for at in range(len(limits)):
            limit, count = limits[at], above[at]
            for column in range(len(cells)):
                count[column] += cells[column] > limit[column]
