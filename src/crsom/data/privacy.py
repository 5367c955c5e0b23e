"""Keeping single rows' own cells out of what a model learns, and so out of its file."""

import numpy as np

#: An aggregate that is to hide its rows is taken over at least this many.
FEWEST_POOLED = 5
# The share of the values that lie beyond each end of their bulk.
_TAIL = 0.03


def pooled_range(values: np.ndarray) -> np.ndarray | None:
    """(2,): the ends of the bulk of `values`, each a mean of several; None if they are too few."""
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) < 2 * FEWEST_POOLED:
        return None
    tail = int(_TAIL * len(ordered))
    return np.array([own[tail:][:FEWEST_POOLED].mean() for own in (ordered, ordered[::-1])])


def extremes(values: np.ndarray) -> np.ndarray:
    """(2, columns): the least and the greatest value if it recurs, as a cap does.

    One row's own value is drawn a little towards the next.
    """
    return np.array([-_greatest(-values), _greatest(values)])


def _greatest(values: np.ndarray) -> np.ndarray:
    top = np.fmax.reduce(values)
    below = np.fmax.reduce(np.where(values < top, values, np.nan))
    is_lone = (np.count_nonzero(values == top, axis=0) == 1) & ~np.isnan(below)
    return np.where(is_lone, 0.9 * top + 0.1 * below, top)
