"""Statistics that reveal no single row's cell, so that a model file or a page holds none."""

import numpy as np

#: An aggregate hides its rows if it is taken over at least this many.
FEWEST_POOLED = 5
# `pooled_range` trims this share of the values from each end.
_TAIL = 0.03


def pooled_range(values: np.ndarray) -> np.ndarray | None:
    """(2,): a trimmed range of `values`, each end being a mean of several; None for too few."""
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) < 2 * FEWEST_POOLED:
        return None
    tail = int(_TAIL * len(ordered))
    return np.array([side[tail:][:FEWEST_POOLED].mean() for side in (ordered, ordered[::-1])])


def extremes(values: np.ndarray) -> np.ndarray:
    """(2, columns): each column's minimum and maximum, disguised if only one row has them.

    An extreme that recurs, as a cap does, is exact. Otherwise it is moved a tenth of the way
    towards the next value.
    """
    return np.array([-_greatest(-values), _greatest(values)])


def _greatest(values: np.ndarray) -> np.ndarray:
    top = np.fmax.reduce(values)
    below = np.fmax.reduce(np.where(values < top, values, np.nan))
    is_lone = (np.count_nonzero(values == top, axis=0) == 1) & ~np.isnan(below)
    return np.where(is_lone, 0.9 * top + 0.1 * below, top)
