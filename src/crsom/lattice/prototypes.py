"""Where prototypes start, and how they are kept from copying single rows."""

import numpy as np

from crsom.data.pca import principal_axes
from crsom.lattice.grid import Grid
from crsom.lattice.search import Search

# A prototype lies at least this far from a row towards the next. Under half, it keeps its row.
_CLEARANCE = 0.25


def flat_sheet(grid: Grid, points: np.ndarray) -> np.ndarray:
    """(units, dimensions): the grid laid over the first two axes, its longer side on the first."""
    axes, spreads = principal_axes(points, 2)
    plane = grid.coordinates - grid.coordinates.mean(axis=0)
    plane /= np.maximum(plane.std(axis=0), 1e-9)
    if grid.rows > grid.columns:
        plane = plane[:, ::-1]
    return (points.mean(axis=0) + (plane * spreads) @ axes.T).astype(np.float32)


def clear_of_rows(prototypes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`prototypes`, with any that has settled on one of the `points` moved towards the next.

    On a small table, or around an outlier, a unit may have no other rows to average. A point that
    several rows share is no row's own, and stays.
    """
    if len(points) < 2:
        return prototypes
    points = points.astype(prototypes.dtype, copy=False)
    nearest, next_nearest = points[Search(points, points.dtype).nearest(prototypes, 2)]
    offset, step = prototypes - nearest, next_nearest - nearest
    squared = np.vecdot(step, step)
    lone = np.vecdot(offset, offset) < _CLEARANCE**2 * squared
    along = np.vecdot(offset[lone], step[lone]) / squared[lone]
    moved = prototypes.copy()
    moved[lone] += (_CLEARANCE - along)[:, None] * step[lone]
    return moved
