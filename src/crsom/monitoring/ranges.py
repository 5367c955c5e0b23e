"""Choosing each column's usual range, the fences beyond it, and the edges of its histogram.

Ends are rounded, and edges lie between the means of several rows, so none is a row's own cell.
"""

import numpy as np

from crsom.data.privacy import FEWEST_POOLED

#: The margin of a column with levels. An unknown level has the monitored value 1, which is three
#: margins out and so has a novelty of 2.
LEVEL_MARGIN = 1 / 3
#: Fences move out until about this share of new rows would pass one on each side.
PAST_FENCES = 0.004
# They move out by at most this factor.
_MOST_WIDENING = 1_000.0
# Tails are extrapolated as those of Student's t with three degrees of freedom.
_TAIL_INDEX = 1 / 3
#: A distribution is compared at this many edges.
EDGES = 20
# Ends are rounded to a power of 2 times the first of these. An edge lies the second of these of
# the way between two quantiles. Both are irrational, so that no end or edge is a round value.
_END_STEP, _EDGE_OFFSET = 1 / (10 * np.pi), 1 - 2 / (1 + np.sqrt(5))
# The outermost edges lie at least this many margins beyond the least and the greatest value.
_SLACK = 0.02
# A constant column has no range to set its margins by. So its rounded range, which is a few percent
# of its value, is multiplied by this.
_CONSTANT_MARGIN = 100.0


def default_margins(low: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Return the margins (2, columns) of ranges that start at `low`: a whole `width` on each side.

    A column that is never negative has a nearer lower fence, to catch a change to a larger unit.
    It lies at a tenth of `low`, but at least a fiftieth of the width below it.
    """
    return np.array([np.where(low >= 0, np.clip(0.9 * low, width / 50, width), width), width])


class Ranges:
    """Order statistics of the training rows' monitored values (n, columns)."""

    def __init__(self, values: np.ndarray) -> None:
        self._values, self._sorted = values, np.sort(values.T.copy())
        self._present = np.count_nonzero(~np.isnan(self._sorted), axis=1)

    def fences(self, has_levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends and the margins, each of shape (2, columns).

        In a table with many long tails, too many new rows would pass one default fence or another.
        So all margins are widened by a factor that is found by leave-one-out: each row is compared
        with the range of the others, as a new row will be with the range of all.
        """
        (ends, margins), (inner_ends, inner_margins) = self._range(0), self._range(1)
        rank = min(1 + round(PAST_FENCES * len(self._values)), len(self._values) - 1)
        # A small table cannot show so rare an excess, so it is extrapolated along a long tail.
        extrapolation = max((rank + 1) / (len(self._values) + 1) / PAST_FENCES, 1) ** _TAIL_INDEX
        for side, outwards in enumerate([-1, 1]):
            with np.errstate(over="ignore"):
                excess = (self._values - inner_ends[side]) * (outwards / inner_margins[side])
            worst = np.fmax.reduce(excess, axis=1, where=~has_levels, initial=0)
            margins[side] *= np.clip(extrapolation * np.sort(worst)[-1 - rank], 1, _MOST_WIDENING)
        return np.where(has_levels, 0, ends), np.where(has_levels, LEVEL_MARGIN, margins)

    def edges(self, ends: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Return `EDGES` edges at quantiles, and then four bounds, for each column.

        Each quantile is taken as the mean of a few rows and then moved part of the way to the
        next larger one. So none lies on a value that many rows share, where rounding would decide
        their side. A column with few values has fewer quantiles, and repeats them.
        """
        n_bins, high = np.clip(self._present // FEWEST_POOLED, 1, EDGES), ends[1]
        bins = np.arange(EDGES)[:, None] * n_bins // EDGES
        first = (2 * bins + 1) * self._present // (2 * n_bins) - FEWEST_POOLED // 2
        means = sum(self._at(first + member) / FEWEST_POOLED for member in range(FEWEST_POOLED))
        means = np.where(self._present < FEWEST_POOLED, high, np.minimum(means, high))
        next_larger = np.where(means[None] > means[:, None], means[None], high).min(axis=1)
        quantiles = means + _EDGE_OFFSET * (next_larger - means)
        return np.vstack([quantiles, *self._bounds(ends, margins)])

    def _bounds(self, ends: np.ndarray, margins: np.ndarray) -> list[np.ndarray]:
        """Return edges that mark off the ranges where there are no values at all.

        Two lie outside the least and the greatest value. The other two span the gap between zero
        and the least positive value, into which a change to a larger unit puts a column. Each
        distance is rounded to a power of 2, which says little of the row that set it.
        """
        distance = abs(self._at(np.outer([0, 1], self._present - 1)) - ends) + _SLACK * margins
        outer = ends + np.ldexp([[-1.0], [1.0]], np.frexp(distance)[1])
        least = self._at(np.count_nonzero(self._sorted <= 0, axis=1))
        return [outer, 0 * least, np.ldexp(_EDGE_OFFSET, np.frexp(least)[1])]

    def _range(self, left_out: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends and default margins, without the `left_out` farthest values a side."""

        def trimmed(count: np.ndarray | int) -> np.ndarray:
            count = np.minimum(count, (self._present - 1) // 2)
            return self._at(np.array([count, self._present - 1 - count]))

        # The farthest values may be errors, which would stretch the range far beyond the others.
        # So one more is trimmed, and one in 2,000 besides, unless that leaves no range.
        ends = trimmed(left_out + 1 + self._present // 2_000)
        low, high = np.where(ends[1] > ends[0], ends, trimmed(left_out))
        varies = high - low > 1e-290  # A narrower range would underflow when it is rounded.
        width = np.where(varies, high - low, np.maximum(np.abs(low), 1))
        step = _END_STEP * 2 ** np.floor(np.log2(width))
        ends = np.array([np.floor(low / step), np.ceil(high / step)]) * step
        width = np.where(varies, 1, _CONSTANT_MARGIN) * (ends[1] - ends[0] + step)
        return ends, default_margins(ends[0], width)

    def _at(self, ranks: np.ndarray) -> np.ndarray:
        """Return each column's values at these `ranks` (..., columns), or 0 if it has none."""
        ranks = np.clip(ranks, 0, np.maximum(self._present - 1, 0))
        return np.nan_to_num(self._sorted[np.arange(len(self._sorted)), ranks])
