"""Finding a quantity's wild cells, and its codes for "not known"."""

import re

import numpy as np

# With fewer different values than this, a far one may just be the last of a few levels.
_FEWEST_VALUES = 10
_MOST_STRAYS = 3
# A stray is this many times further from the rest than they are wide.
_FAR = 5.0
_CODE = re.compile(r"-1|-?9+|9+[78]")


def strays(values: np.ndarray) -> dict[float, int]:
    """Each value that can hardly be real, and how often it occurs.

    A recurring zero is real. So is a cap or a jackpot, unless it is all nines, and so is the end
    of a long tail, which is far only until logarithms are taken.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < _FEWEST_VALUES + _MOST_STRAYS:
        return {}
    found, ends = list[int](), range(_MOST_STRAYS, 0, -1)
    low, middle, high = distinct[[_MOST_STRAYS, len(distinct) // 2, -1 - _MOST_STRAYS]]
    for sign, ordered in (1, distinct), (-1, -distinct[::-1]):
        places = np.arange(len(distinct))[::sign]
        for count in ends:
            nearest, last = ordered[-count], ordered[-count - 1]
            far = nearest - last > _FAR * max(high - low, last - sign * middle)
            # A tail that already reaches many times its middle's spread may go on as far again.
            reach = (last - sign * middle) / np.subtract(*np.percentile(distinct, [75, 25]))
            if far and nearest - sign * middle > max(reach, 1) * _FAR * (last - sign * middle):
                found += places[-count:].tolist()
                break
    if distinct[0] < 0 <= distinct[1] and counts[0] > 2:  # the only negative value, and it recurs
        is_code = _CODE.fullmatch(f"{distinct[0]:g}")
        usual_gap = 2 * np.median(np.diff(distinct)) if is_code else high - low
        if distinct[1] - distinct[0] > usual_gap:
            found.append(0)
    return {
        float(distinct[at]): int(counts[at])
        for at in found
        if distinct[at]
        and (counts[at] == 1 or distinct[at] < 0 or _CODE.fullmatch(f"{distinct[at]:.0f}"))
    }
