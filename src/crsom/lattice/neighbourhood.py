"""The neighbourhood that ties units together, and how it shrinks."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from crsom.lattice.grid import Grid
from crsom.runtime.compiled import EXP_FLOOR


def shrink(start: float, end: float, progress: Any) -> Any:
    """The bandwidth s(t) of equation 3, at `progress` = t / t_end (a number or an array)."""
    return start * (end / start) ** np.minimum(progress, 1.0)


@lru_cache(maxsize=8)
def _squared_distances(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances between the grid's distinct x, and between its distinct y."""
    xs = np.arange(0, grid.columns, 0.5 if grid.hexagonal else 1.0)
    ys = grid.coordinates[:: grid.columns, 1]
    squared = []
    for axis, along in enumerate((xs, ys)):
        points = np.outer(along, np.eye(2)[axis])
        squared.append((grid.offset(points[:, None], points)[..., axis] ** 2).astype(np.float32))
    return squared[0], squared[1]


def sum_by_unit(units: np.ndarray, n_units: int, values: np.ndarray) -> np.ndarray:
    """(n_units, k): the sum of the `values` (n, k) of the rows on each unit."""
    ones, rows = np.ones(len(units), values.dtype), np.arange(len(units))
    return csr_array((ones, (units, rows)), (n_units, len(units))) @ values


def unit_averages(
    grid: Grid, winner: np.ndarray, values: np.ndarray, weights: np.ndarray, bandwidth: float = 0.25
) -> np.ndarray:
    """(units, k): the weighted mean of `values` on each unit, smoothed by the neighbourhood.

    Three wider neighbourhoods and the overall mean are added with ever smaller weights. They
    matter only for a unit that has no rows near it.
    """
    sums = sum_by_unit(winner, grid.n_units, np.column_stack([values * weights[:, None], weights]))
    blurred = 1e-30 * sums.sum(axis=0, dtype=np.float64)
    for wider in range(4):
        blurred = blurred + 1e-4**wider * Neighbourhood(grid, bandwidth * 6**wider).spread(sums)
    return (blurred[:, :-1] / blurred[:, -1:]).astype(np.float32)


class Neighbourhood:
    """The Gaussian weights exp(−g² / bandwidth) between all units, at grid distance g.

    The matrix is never formed. The Gaussian is separable into x and y, so applying it costs
    units × (rows + columns) rather than units².
    """

    def __init__(self, grid: Grid, bandwidth: float) -> None:
        self._grid = grid
        # Each factor is cut off at half of `EXP_FLOOR`, so that their product is never denormal.
        powers = [squared * np.float32(-1 / bandwidth) for squared in _squared_distances(grid)]
        self._across, self._down = (np.exp(p) * (p > EXP_FLOOR / 2) for p in powers)

    @cached_property
    def totals(self) -> np.ndarray:
        """(units, 1): the sum of each unit's weights."""
        return self.spread(np.ones((self._grid.n_units, 1), np.float32))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """For each unit, the weighted sum of all units' `values`, of shape (units, k)."""
        rows, columns = self._grid.shape
        table = values.reshape(rows, columns, -1)
        if not self._grid.hexagonal:
            across = self._across @ table
            return (self._down @ across.reshape(rows, -1)).reshape(values.shape)
        # Even and odd rows take alternate places on a lattice of half steps.
        across = np.empty((rows, 2 * columns, table.shape[2]), values.dtype)
        spread = np.empty_like(table)
        for odd in (0, 1):
            across[odd::2] = np.ascontiguousarray(self._across[:, odd::2]) @ table[odd::2]
        down = (self._down @ across.reshape(rows, -1)).reshape(across.shape)
        for odd in (0, 1):
            spread[odd::2] = down[odd::2, odd::2]
        return spread.reshape(values.shape)

    def average(self, values: np.ndarray) -> np.ndarray:
        """For each unit, the weighted mean of all units' `values`."""
        return self.spread(values) / self.totals
