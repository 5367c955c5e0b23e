"""What each column was like in training: its gaps, its range, its levels and its distribution.

A profile holds counts and rounded numbers, and no row's own cell.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.rows import Block, Rows, sample_positions, sample_size
from crsom.monitoring.ranges import PAST_FENCES, Ranges
from crsom.monitoring.values import MonitoredValues
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record
from crsom.schema import Schema
from crsom.schema.kinds.number import Number
from crsom.schema.size import FEWEST_CELLS

#: The rows of `ColumnCounts.beyond`. A wild cell is this many times as far out as the fence.
BELOW, ABOVE, WILD = range(3)
_WILD_FENCES = 10.0
# Each column is sorted, which for more cells would take longer than a quick fit does.
_PROFILED_CELLS, _FEWEST_PROFILED = 1 << 19, 1_000


@record("rows gaps beyond above levels")
class ColumnCounts:
    """How many rows have each thing that is watched for. Those of separate rows add up."""

    rows: float
    #: (columns,)
    gaps: np.ndarray
    #: (3, columns): cells below the lower fence, above the upper one, and wild. An unknown level
    #: is above.
    beyond: np.ndarray
    #: (edges, columns)
    above: np.ndarray
    #: (levels,): for each column that has levels, one after another.
    levels: np.ndarray

    def __add__(self, other: "ColumnCounts") -> "ColumnCounts":
        mine, theirs = vars(self), vars(other)
        return ColumnCounts(**{name: mine[name] + theirs[name] for name in mine})

    def __mul__(self, weight: float) -> "ColumnCounts":
        return ColumnCounts(**{name: weight * counts for name, counts in vars(self).items()})


@kernel
def _count(gauges: np.ndarray, limits: np.ndarray, gaps: np.ndarray, above: np.ndarray) -> None:
    for row in range(len(gauges)):
        own = gauges[row]
        for column in range(len(own)):
            gaps[column] += own[column] != own[column]
        for at in range(len(limits)):
            limit, count = limits[at], above[at]
            for column in range(len(own)):
                count[column] += own[column] > limit[column]


@record("monitored read ends room strict edges training emptiest")
class Profile:
    """Every array has an entry for each watched column along its last axis."""

    #: The columns' positions in the schema, and whether the model reads each. The rest were
    #: constant, and may be absent.
    monitored: list[int]
    read: np.ndarray
    #: (2, columns): the usual range, and the room between it and the fence on each side.
    ends: np.ndarray
    room: np.ndarray
    #: Whether a cell beyond a fence is impossible. Where rare levels keep coming, it is not.
    strict: np.ndarray
    #: (edges, columns)
    edges: np.ndarray
    #: The training rows, or a sample of them.
    training: ColumnCounts
    #: The share of their cells that the emptiest of those rows lack.
    emptiest: float

    @classmethod
    def learn(cls, encoding: Encoding, rows: Rows, also: Collection[int] = ()) -> Self:
        """From parsed `rows`. The columns at `also` are watched even if these rows lack them."""
        schema, ignored = encoding.schema, encoding.ignored
        most = min(sample_size(rows.width), max(_PROFILED_CELLS // rows.width, _FEWEST_PROFILED))
        block = rows.take(sample_positions(len(rows), most))
        columns = dict(enumerate(schema.columns))
        monitored = [at for at, c in columns.items() if c.name not in ignored or type(c) is Number]
        gauges = MonitoredValues(schema, monitored, rows).of(block)
        read = np.array([columns[at].name not in ignored for at in monitored])
        filled = np.count_nonzero(~np.isnan(gauges), axis=0) >= FEWEST_CELLS
        if not (kept := read | filled | np.isin(monitored, list(also))).all():
            gauges, read = gauges.compress(kept, axis=1), read[kept]
            monitored = np.compress(kept, monitored).tolist()
        levelled = np.array([bool(columns[at].monitored_levels) for at in monitored])
        ranges = Ranges(gauges)
        ends, room = ranges.fences(levelled)
        room[1] = np.maximum(room[1], [columns[at].advances for at in monitored])
        gaps = np.count_nonzero(np.isnan(gauges) & read, axis=1)
        emptiest = float(np.quantile(gaps, 0.99, method="higher") / read.sum())
        edges = np.where(levelled, 0, ranges.edges(ends[1]))
        levels = MonitoredValues(schema, monitored, rows).level_counts(block)
        training = _tally(gauges, levels, ends, room, edges)
        # A level that one row alone has shows that more will come. If such rows are common, as
        # among hundreds of columns, even the columns without one will get theirs.
        unknown = training.beyond[ABOVE]
        is_closed = np.count_nonzero(levelled & (unknown == 1)) <= 1 + 2 * PAST_FENCES * len(block)
        strict = ~levelled | ((unknown == 0) & is_closed)
        return cls(monitored, read, ends, room, strict, edges, training, emptiest)

    @property
    def is_detailed(self) -> bool:
        """Whether it has the columns' distributions. If not, only a broken column can be noticed."""
        return bool(len(self.edges))

    def fits(self, schema: Schema) -> bool:
        count, own = len(self.monitored), self.training
        return (
            set(self.monitored) <= set(range(len(schema.columns)))
            and self.read.shape == self.strict.shape == own.gaps.shape == (count,)
            and self.ends.shape == self.room.shape == (2, count)
            and self.edges.shape == own.above.shape == (len(self.edges), count)
            and own.beyond.shape == (3, count)
            and len(own.levels)
            == self.is_detailed
            * sum(len(schema.columns[at].monitored_levels) for at in self.monitored)
            and self.read.dtype == self.strict.dtype == bool
            and bool((self.room > 0).all())
        )

    def only(self, kept: np.ndarray) -> Self:
        """Of the columns at these places among the watched ones, without their levels' counts."""
        own, monitored = self.training, [self.monitored[at] for at in kept]
        gaps, beyond, above = (
            part.take(kept, axis=-1) for part in (own.gaps, own.beyond, own.above)
        )
        arrays = ("read", "ends", "room", "strict", "edges")
        taken = {name: getattr(self, name).take(kept, axis=-1) for name in arrays}
        return replace(
            self,
            monitored=monitored,
            training=ColumnCounts(own.rows, gaps, beyond, above, own.levels[:0]),
            **taken,
        )

    def tally(self, schema: Schema, rows: Rows) -> ColumnCounts:
        """Count what is watched for in parsed `rows`, a block at a time."""
        gauges = MonitoredValues(schema, self.monitored, rows)

        def of_block(block: Block) -> ColumnCounts:
            levels = gauges.level_counts(block) if len(self.training.levels) else np.zeros(0, int)
            return _tally(gauges.of(block), levels, self.ends, self.room, self.edges)

        return reduce(add, (of_block(rows.take(span)) for span in rows.spans()))


def _tally(
    gauges: np.ndarray, levels: np.ndarray, ends: np.ndarray, room: np.ndarray, edges: np.ndarray
) -> ColumnCounts:
    outwards = room * [[-1], [1]]
    limits = np.concatenate([ends + outwards, ends + _WILD_FENCES * outwards, edges])
    gaps, above = np.zeros(gauges.shape[1], np.int64), np.zeros(limits.shape, np.int64)
    _count(gauges, limits, gaps, above)
    present = len(gauges) - gaps
    beyond = np.array([present - above[0], above[1], present - above[2] + above[3]])
    return ColumnCounts(len(gauges), gaps, beyond, above[4:], levels)
