"""Finding strays in a regression target: gross outliers, and sentinels such as -999."""

import re

import numpy as np

# With fewer different values than this, a far one may just be the last of a few levels.
_FEWEST_VALUES = 10
# At most this many different values at each end can be strays.
_MOST_STRAYS = 3
# A stray's distance from the other values is more than this many times their range.
_FAR = 5.0
# The usual codes for a missing value: -1, a run of nines, and a survey's 97, 98, 997 or 998.
_SENTINEL = re.compile(r"-1|-?9+|9+[78]")


def strays(values: np.ndarray) -> dict[float, int]:
    """Find the values that can hardly be real, and count the rows that have each.

    Zero is always real. So is a far positive value that recurs, such as a cap or a jackpot, unless
    it looks like a sentinel.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < _FEWEST_VALUES + _MOST_STRAYS:
        return {}
    width = distinct[-1 - _MOST_STRAYS] - distinct[_MOST_STRAYS]
    far = _far_end(distinct, 1, width) + _far_end(distinct, -1, width)
    # The only negative value is suspect if it recurs, and if there is a wide gap above it.
    if distinct[0] < 0 <= distinct[1] and counts[0] > 2:
        is_sentinel = _SENTINEL.fullmatch(f"{distinct[0]:g}")
        if distinct[1] - distinct[0] > (2 * np.median(np.diff(distinct)) if is_sentinel else width):
            far.append(0)
    return {
        value: count
        for value, count in zip(distinct[far].tolist(), counts[far].tolist(), strict=True)
        if value and (count == 1 or value < 0 or _SENTINEL.fullmatch(f"{value:.0f}"))
    }


def _far_end(distinct: np.ndarray, sign: int, width: float) -> list[int]:
    """Return the positions of the far values at the top (`sign` 1) or the bottom (-1).

    `distinct` is sorted, and `width` is its range without the values that could be strays.
    """
    ordered, median = sign * distinct[::sign], sign * distinct[len(distinct) // 2]
    interquartile = np.subtract(*np.percentile(distinct, [75, 25]))
    for count in range(_MOST_STRAYS, 0, -1):
        candidate, last = ordered[-count], ordered[-count - 1]
        tail = last - median
        # A tail that is already many interquartile ranges long may well go on as many times as far.
        beyond_tail = candidate - median > max(tail / interquartile, 1) * _FAR * tail
        if beyond_tail and candidate - last > _FAR * max(width, tail):
            return list(range(len(distinct))[::sign][-count:])
    return []
