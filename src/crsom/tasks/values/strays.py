"""Finding strays in a regression target: gross outliers, and sentinels such as -999."""

import re

import numpy as np
import pandas as pd

from crsom.schema import Notes
from crsom.schema.guesses import Guess

#: What a stray is taken for. A `WILD` value occurs once, and a `CODE` is a far run of nines that
#: recurs. Both count as unknown. An `AMBIGUOUS` value is as likely a code as a real one, and a
#: `DOUBTFUL` one is probably real, as a jackpot is. Both are kept.
WILD, CODE, AMBIGUOUS, DOUBTFUL = "wild", "code", "ambiguous", "doubtful"
# With fewer different values than this, a far one may just be the last of a few levels.
_FEWEST_VALUES = 10
# At most this many different values at each end can be strays.
_MOST_STRAYS = 3
# A stray's distance from the other values is more than this many times their range. Chance seldom
# repeats an outlier, so the second factor is enough for one that recurs.
_FAR, _FAR_IF_RECURRING = 5.0, 2.0
# The usual code for a missing value, and the others: a negative number, or a survey's 97 or 998.
_NINES, _MAY_BE_CODE = re.compile(r"-?9+"), re.compile(r"-.*|9+[78]")


def strays(values: np.ndarray) -> dict[float, str]:
    """Find the values that may not be real, and say what each is taken for. Zero is always real."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < _FEWEST_VALUES + _MOST_STRAYS:
        return {}
    width = distinct[-1 - _MOST_STRAYS] - distinct[_MOST_STRAYS]
    far = _far_end(distinct, 1, width) + _far_end(distinct, -1, width)
    rest = np.delete(np.arange(len(distinct)), far)
    for end, nearest, furthest in rest[[0, 1, -1]], rest[[-1, -2, 0]]:
        gap, others = np.abs(np.diff(distinct[[end, nearest, furthest]]))
        far += [end] * bool(counts[end] > 1 and gap > _FAR_IF_RECURRING * others)
    verdicts = {}
    # Nines are suspect even if they are near, when no other value is negative.
    if _NINES.fullmatch(f"{distinct[0]:.12g}") and distinct[0] < 0 <= distinct[1] and counts[0] > 1:
        verdicts[float(distinct[0])] = DOUBTFUL
    for value, count in zip(distinct[far].tolist(), counts[far].tolist(), strict=True):
        kept = AMBIGUOUS if _MAY_BE_CODE.fullmatch(written := f"{value:.12g}") else DOUBTFUL
        verdicts[value] = WILD if count == 1 else CODE if _NINES.fullmatch(written) else kept
    return {value: verdict for value, verdict in verdicts.items() if value}


def screen_strays(y: pd.Series) -> tuple[np.ndarray, list[Guess]]:
    """Mark the values of one output that count as unknown, and record what was guessed."""
    notes, guesses, unknown = Notes(), [], np.zeros(len(y), bool)
    keep = "To keep every value, give --keep {} (unlabelled=None in Python)."
    for value, verdict in strays(y.to_numpy()).items():
        rows, remedy = (y == value).to_numpy(), keep
        far = f"{value:.12g} lies far from every other value"
        decision = f"In {{}}, {far}, and counts as unknown in {rows.sum():,} rows."
        if verdict == WILD:  # The record must not quote one row's cell.
            notes.add(f"In {y.name!r}, {far}, and counts as unknown", y.index[rows].tolist())
            decision = "Taken for unknown: a lone wild value of {}."
        elif verdict != CODE:
            decision = f"In {{}}, {value:.12g} stands apart in {rows.sum():,} rows, and is kept."
            remedy = f"If it means “not known”, give --unlabelled {value:.12g} (also in Python)."
        unknown |= rows & (verdict in (WILD, CODE))
        guesses.append(Guess(str(y.name), decision, remedy, warns=verdict != WILD))
    notes.warn()
    return unknown, guesses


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
