"""Describing each unit by the rows that land on and near it."""

import numpy as np

from crsom.data.privacy import FEWEST_POOLED
from crsom.data.sample import Sample
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, tally

# A unit's neighbours count for this many rows of its own.
_BORROWED_ROWS = 3.0
# Neighbours that weigh less than this, in rows, are too far off to speak for a unit.
_LEAST_SUPPORT = 0.02


def sums(group: np.ndarray, count: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(count, k) twice: each group's totals of `values`, and how many were not missing."""
    present = np.isfinite(values)
    return tally(group, count, np.where(present, values, 0.0)), tally(group, count, present * 1.0)


def unit_means(
    grid: Grid, winner: np.ndarray, values: np.ndarray, *, pooled: bool = False
) -> np.ndarray:
    """(units, k): the mean of `values` (n, k) on each unit, drawn to its neighbours' if it has few.

    NaN where no row is near. With `pooled`, the result depends only on the means of disjoint sets
    of at least `FEWEST_POOLED` rows, so that no row's values can be worked back from it.
    """
    totals, counts = sums(winner, grid.n_units, values)
    if pooled:
        pool = _pools(grid, np.bincount(winner, minlength=grid.n_units))
        pool_totals, pool_counts = (
            sums(pool, pool.max() + 1, v)[0][pool] for v in (totals, counts)
        )
        counts = counts * (pool_counts >= FEWEST_POOLED)
        totals = counts * pool_totals / np.maximum(pool_counts, 1)
    blur = Neighbourhood(grid, float(np.clip(2 * grid.n_units / len(winner), 1, 4)))
    support = blur.spread(counts)
    nearby = blur.spread(totals) / np.where(support > _LEAST_SUPPORT, support, np.nan)
    return (totals + _BORROWED_ROWS * nearby) / (counts + _BORROWED_ROWS)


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


def telling_level(
    grid: Grid, winner: np.ndarray, codes: np.ndarray, *, pooled: bool = False
) -> tuple[int, np.ndarray] | None:
    """The level of a category whose share varies most across the map, and (units,) that share."""
    levels, indicators = common_levels(codes, FEWEST_POOLED if pooled else 1)
    if not len(levels):
        return None
    shares, usual = unit_means(grid, winner, indicators, pooled=pooled), np.nanmean(indicators, 0)
    varied = np.bincount(winner, minlength=grid.n_units) @ np.nan_to_num(shares - usual) ** 2
    # Two levels vary alike, and the rarer one is the news.
    best = int((varied * (1 - 1e-4 * usual)).argmax())
    return int(levels[best]), shares[:, best]


def common_levels(codes: np.ndarray, fewest: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """A category's commonest levels, and (n, levels) indicators that are NaN if it is missing."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    levels = np.sort(np.argsort(-counts, kind="stable")[:64])
    levels = levels[counts[levels] >= fewest]
    return levels, np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == levels)


def _pools(grid: Grid, hits: np.ndarray) -> np.ndarray:
    """(units,): the map cut in halves, again and again, while both halves have enough rows."""
    pool, waiting = np.zeros(grid.n_units, int), [np.arange(grid.n_units)]
    while waiting:
        units = waiting.pop()
        pool[units] = units.min()
        spots = grid.coordinates[units]
        units = units[np.argsort(spots[:, np.ptp(spots, axis=0).argmax()], kind="stable")]
        before = np.cumsum(hits[units])
        lesser = np.minimum(before, before[-1] - before)
        if lesser.max() >= FEWEST_POOLED:
            waiting += np.split(units, [lesser.argmax() + 1])
    return pool
