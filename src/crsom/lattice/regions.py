"""The shape of a map: its U-matrix, its connected regions and its topographic errors."""

import numpy as np
from scipy.sparse import coo_array, csgraph

from crsom.data.rows import Rows
from crsom.lattice.grid import Grid


def mean_side_gaps(grid: Grid, prototypes: np.ndarray) -> np.ndarray:
    """(units,): the U-matrix, which is each prototype's mean distance to its neighbours'."""
    blocks = (grid.sides[span].T for span in Rows(grid.sides).spans(prototypes.shape[1]))
    distances = [np.linalg.norm(prototypes[a] - prototypes[b], axis=1) for a, b in blocks]
    units = grid.sides.ravel()
    return np.bincount(units, np.concatenate(distances).repeat(2)) / np.bincount(units)


def connected_regions(grid: Grid, owner: np.ndarray) -> np.ndarray:
    """(units,): number the connected components of units that share a side and an `owner`."""
    joined = grid.sides[owner[grid.sides[:, 0]] == owner[grid.sides[:, 1]]]
    links = coo_array((np.ones(len(joined), bool), joined.T), (grid.n_units, grid.n_units))
    return csgraph.connected_components(links, directed=False)[1]


def topographic_errors(grid: Grid, winner: np.ndarray, runner_up: np.ndarray) -> np.ndarray:
    """(n,): whether each row's winner and runner-up fail to touch on the grid."""
    return (grid.around.T.take(winner, axis=1) != runner_up).all(axis=0)
