"""How prototypes are initialized, and how they are kept from copying single rows."""

import numpy as np

from crsom.data.pca import principal_axes
from crsom.lattice.grid import Grid
from crsom.lattice.search import Search

# A prototype lies at least this share of the way from its nearest row to the next nearest. The
# share is under a half, so that the nearest row stays the same.
_CLEARANCE = 0.25


def pca_prototypes(grid: Grid, points: np.ndarray) -> np.ndarray:
    """(units, dimensions): PCA initialization, with the grid's longer side on the first axis."""
    axes, spreads = principal_axes(points, 2)
    plane = grid.coordinates - grid.coordinates.mean(axis=0)
    plane /= np.maximum(plane.std(axis=0), 1e-9)
    if grid.rows > grid.columns:
        plane = plane[:, ::-1]
    return (points.mean(axis=0) + (plane * spreads) @ axes.T).astype(np.float32)


def clear_of_rows(prototypes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move each prototype that has settled on one of the `points` towards the next nearest.

    On a small table, or around an outlier, a unit may have only one row to average, and would then
    put that row's cells in the model file. A point that several rows share reveals no single row,
    so a prototype may stay on it.
    """
    if len(points) < 2:
        return prototypes
    points = points.astype(prototypes.dtype, copy=False)
    nearest, next_nearest = points[Search(points, points.dtype).nearest(prototypes, 2)]
    offset, step = prototypes - nearest, next_nearest - nearest
    squared = np.vecdot(step, step)
    too_close = np.vecdot(offset, offset) < _CLEARANCE**2 * squared
    along = np.vecdot(offset[too_close], step[too_close]) / squared[too_close]
    moved = prototypes.copy()
    moved[too_close] += (_CLEARANCE - along)[:, None] * step[too_close]
    return moved
