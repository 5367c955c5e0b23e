"""Describing each unit by the rows that are placed on and near it."""

import numpy as np

from crsom.data.privacy import FEWEST_POOLED
from crsom.data.sample import Sample
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, sum_by_unit

# A unit's mean is shrunk towards its neighbours' mean, which counts for this many rows.
_PRIOR_ROWS = 3.0
# If the neighbourhood's weights add up to fewer rows than this, a unit gets no mean.
_MIN_SUPPORT = 0.02
# Only this many of a category's commonest levels are summarized, which bounds the memory.
_MAX_LEVELS = 64


def group_sums(group: np.ndarray, count: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's sum of `values` and its number of values that are present, each (count, k)."""
    present = np.isfinite(values)
    sums = sum_by_unit(group, count, np.where(present, values, 0.0))
    return sums, sum_by_unit(group, count, present * 1.0)


def unit_means(
    grid: Grid, winner: np.ndarray, values: np.ndarray, *, pooled: bool = False
) -> np.ndarray:
    """(units, k): the mean of `values` (n, k) on each unit, shrunk towards its neighbours' mean.

    It is NaN where no row is near. With `pooled`, the result depends only on the means of disjoint
    sets of at least `FEWEST_POOLED` rows, so that no row's values can be worked back from it.
    """
    totals, counts = group_sums(winner, grid.n_units, values)
    if pooled:
        pool = _pools(grid, np.bincount(winner, minlength=grid.n_units))
        pool_totals = group_sums(pool, grid.n_units, totals)[0][pool]
        pool_counts = group_sums(pool, grid.n_units, counts)[0][pool]
        counts = counts * (pool_counts >= FEWEST_POOLED)
        totals = counts * pool_totals / np.maximum(pool_counts, 1)
    # The fewer rows there are for each unit, the wider the neighbourhood is.
    blur = Neighbourhood(grid, float(np.clip(2 * grid.n_units / len(winner), 1, 4)))
    support = blur.spread(counts)
    nearby = blur.spread(totals) / np.where(support > _MIN_SUPPORT, support, np.nan)
    return (totals + _PRIOR_ROWS * nearby) / (counts + _PRIOR_ROWS)


def typical_values(
    grid: Grid, winner: np.ndarray, cells: Sample, *, pooled: bool = False
) -> np.ndarray:
    """(units, columns): each unit's mean of a number, or its commonest level of a category."""
    typical = unit_means(grid, winner, cells.values, pooled=pooled)
    for at in cells.levels:
        typical[:, at] = np.nan
        if cells.kinds[at] != "category":
            continue
        levels, indicators = common_levels(cells.values[:, at], FEWEST_POOLED if pooled else 1)
        if len(levels):
            shares = unit_means(grid, winner, indicators, pooled=pooled)
            typical[:, at] = np.where(np.isnan(shares[:, 0]), np.nan, levels[shares.argmax(axis=1)])
    return typical


def most_varied_level(
    grid: Grid, winner: np.ndarray, codes: np.ndarray, *, pooled: bool = False
) -> tuple[int, np.ndarray] | None:
    """The level of a category whose share varies most across the map, and (units,) that share."""
    levels, indicators = common_levels(codes, FEWEST_POOLED if pooled else 1)
    if not len(levels):
        return None
    shares, overall = unit_means(grid, winner, indicators, pooled=pooled), np.nanmean(indicators, 0)
    variance = np.bincount(winner, minlength=grid.n_units) @ np.nan_to_num(shares - overall) ** 2
    # The two levels of a binary category vary equally. Break the tie for the rarer one.
    best = int((variance * (1 - 1e-4 * overall)).argmax())
    return int(levels[best]), shares[:, best]


def common_levels(codes: np.ndarray, min_rows: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """A category's commonest levels, and (n, levels) indicators that are NaN if it is missing."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    levels = np.sort(np.argsort(-counts, kind="stable")[:_MAX_LEVELS])
    levels = levels[counts[levels] >= min_rows]
    return levels, np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == levels)


def _pools(grid: Grid, hits: np.ndarray) -> np.ndarray:
    """(units,): partition the map into pools of at least `FEWEST_POOLED` rows, as a k-d tree does.

    A pool is halved along its longer side for as long as both halves have enough rows.
    """
    pool, pending = np.zeros(grid.n_units, int), [np.arange(grid.n_units)]
    while pending:
        units = pending.pop()
        pool[units] = units.min()
        axis = np.ptp(grid.coordinates[units], axis=0).argmax()
        units = units[np.argsort(grid.coordinates[units, axis], kind="stable")]
        before = np.cumsum(hits[units])
        smaller_half = np.minimum(before, before[-1] - before)
        if smaller_half.max() >= FEWEST_POOLED:
            pending += np.split(units, [smaller_half.argmax() + 1])
    return pool
