"""The shape of a map: the gaps between its prototypes, its folds and its connected regions."""

import numpy as np
from scipy.sparse import coo_array, csgraph

from crsom.data.rows import Rows
from crsom.lattice.grid import Grid
from crsom.lattice.search import Placement


def side_gaps(grid: Grid, prototypes: np.ndarray) -> np.ndarray:
    """(pairs,): the distance between the prototypes of each of `grid.sides`."""
    steps = (grid.sides[span].T for span in Rows(grid.sides).spans(prototypes.shape[1]))
    return np.concatenate([np.linalg.norm(prototypes[a] - prototypes[b], axis=1) for a, b in steps])


def mean_side_gaps(grid: Grid, prototypes: np.ndarray) -> np.ndarray:
    """(units,): the U-matrix, which is each prototype's mean distance to its neighbours'."""
    ends = grid.sides.ravel()
    return np.bincount(ends, np.repeat(side_gaps(grid, prototypes), 2)) / np.bincount(ends)


def pieces(grid: Grid, owner: np.ndarray) -> np.ndarray:
    """(units,): a number from 0 for each side-connected region of units with one `owner`."""
    joined = grid.sides[owner[grid.sides[:, 0]] == owner[grid.sides[:, 1]]]
    links = coo_array((np.ones(len(joined), bool), joined.T), (grid.n_units, grid.n_units))
    return csgraph.connected_components(links, directed=False)[1]


def topographic_errors(grid: Grid, placement: Placement) -> np.ndarray:
    """(n,): the rows that count towards the topographic error."""
    touching = np.zeros(len(placement.winner), bool)
    for neighbour in grid.around.T:
        touching |= neighbour[placement.winner] == placement.runner_up
    return ~touching
