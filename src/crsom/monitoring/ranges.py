"""Each column's usual range, the fences beyond it, and the edges of its histogram.

Ends are rounded, and edges lie between the means of several rows, so none is a row's own cell.
"""

import numpy as np

from crsom.data.privacy import FEWEST_POOLED

#: With this room, an unknown level has a novelty of 2.
LEVEL_ROOM = 1 / 3
#: Fences move out until about this share of new rows would pass one on each side.
PAST_FENCES = 0.004
_WIDEST_MARGIN = 1_000.0
# As in Student's t with three degrees of freedom.
_TAIL_INDEX = 1 / 3
# A distribution is compared at this many edges.
_EDGES = 20
# Shares that are far from any simple fraction, so that no end or edge lands on a round cell.
_ODD_STEP, _ODD_PART = 1 / (10 * np.pi), 1 - 2 / (1 + np.sqrt(5))
# A constant has no range to go by, so only a hundred times its own size is far from it.
_CONSTANT_ROOM = 100.0


def room_beyond(low: np.ndarray, span: np.ndarray) -> np.ndarray:
    """(2, columns): a whole `span` on each side of ranges that start at `low`.

    But for an amount that is never negative, a tenth of the least is far out, or else below 0.
    """
    return np.array([np.where(low >= 0, np.clip(0.9 * low, span / 50, span), span), span])


class Ranges:
    """Of some training rows' gauges."""

    def __init__(self, gauges: np.ndarray) -> None:
        self._gauges, self._sorted = gauges, np.sort(gauges.T.copy())
        self._present = np.count_nonzero(~np.isnan(self._sorted), axis=1)

    def _at(self, ranks: np.ndarray) -> np.ndarray:
        """The cells of these ranks, of shape (..., columns)."""
        ranks = np.clip(ranks, 0, np.maximum(self._present - 1, 0))
        return np.nan_to_num(self._sorted[np.arange(len(self._sorted)), ranks])

    def _range(self, left_out: int) -> tuple[np.ndarray, np.ndarray]:
        """The ends and the room beyond them, without the `left_out` farthest cells on each side."""

        def ends_without(count: np.ndarray | int) -> np.ndarray:
            count = np.minimum(count, (self._present - 1) // 2)
            return self._at(np.array([count, self._present - 1 - count]))

        # The very farthest cells may be slips, which would stretch the range over all others.
        ends = ends_without(left_out + 1 + self._present // 2_000)
        ends = np.where(ends[1] > ends[0], ends, ends_without(left_out))
        varies = ends[1] - ends[0] > 1e-290
        span = np.where(varies, ends[1] - ends[0], np.maximum(np.abs(ends[0]), 1))
        step = _ODD_STEP * 2 ** np.floor(np.log2(span))
        ends = np.array([np.floor(ends[0] / step), np.ceil(ends[1] / step)]) * step
        span = np.where(varies, 1, _CONSTANT_ROOM) * (ends[1] - ends[0] + step)
        return ends, room_beyond(ends[0], span)

    def fences(self, levelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends, and the room: a whole range's, and more in a table with many long tails.

        Each row is set against the range of the others, as a new row will be against that of all.
        """
        (ends, room), (inner, inner_room) = self._range(0), self._range(1)
        rank = min(1 + round(PAST_FENCES * len(self._gauges)), len(self._gauges) - 1)
        # Too few rows cannot show so rare an excess, so it is extrapolated along a long tail.
        rarer = max((rank + 1) / (len(self._gauges) + 1) / PAST_FENCES, 1) ** _TAIL_INDEX
        for side, outwards in enumerate([-1, 1]):
            with np.errstate(over="ignore"):
                excess = (self._gauges - inner[side]) * (outwards / inner_room[side])
            worst = np.fmax.reduce(excess, axis=1, where=~levelled, initial=0)
            room[side] *= np.clip(rarer * np.sort(worst)[-1 - rank], 1, _WIDEST_MARGIN)
        return np.where(levelled, 0, ends), np.where(levelled, LEVEL_ROOM, room)

    def edges(self, top: np.ndarray) -> np.ndarray:
        """(edges, columns): quantiles, each moved part of the way to the next larger one.

        So none lies on a value that many rows share, where rounding would decide their side.
        """
        groups = np.clip(self._present // FEWEST_POOLED, 1, _EDGES)
        group = np.arange(_EDGES)[:, None] * groups // _EDGES
        first = (2 * group + 1) * self._present // (2 * groups) - FEWEST_POOLED // 2
        means = sum(self._at(first + member) / FEWEST_POOLED for member in range(FEWEST_POOLED))
        means = np.where(self._present < FEWEST_POOLED, top, np.minimum(means, top))
        larger = np.where(means[None] > means[:, None], means[None], top).min(axis=1)
        return means + _ODD_PART * (larger - means)
