"""Finding each point's nearest prototype, by matrix products on blocks that stay in cache."""

from typing import NamedTuple

import numpy as np

from crsom.runtime.compiled import kernel

_TILE_CELLS = 1 << 16
_FEWEST_TILE_ROWS = 256
# Enough low bits to number the most units that a grid may have.
_UNIT_BITS = (1 << 14) - 1


@kernel
def lowest(scores: np.ndarray, bias: np.ndarray, found: np.ndarray) -> None:
    """Write each row's argmin of scores + bias to `found`; the first one in a tie.

    LLVM vectorises a minimum of integers but not of floats. So each score becomes an integer that
    sorts the same way, with the unit's number in place of its last few bits.
    """
    for row in range(scores.shape[0]):
        score, least = scores[row], np.int64(np.iinfo(np.int64).max)
        for unit in range(len(bias)):
            bits = np.float64(score[unit] + bias[unit]).view(np.int64)
            bits ^= (bits >> 63) & np.iinfo(np.int64).max
            least = min(least, bits & ~_UNIT_BITS | unit)
        found[row] = least & _UNIT_BITS


class Placement(NamedTuple):
    """Where rows land on a map. Each field has one entry for each row."""

    winner: np.ndarray
    runner_up: np.ndarray
    #: The distance from the row to its winner's prototype.
    distance: np.ndarray
    #: (n, 2)
    position: np.ndarray


class Search:
    """Nearest-unit search in the precision of `dtype`."""

    def __init__(self, prototypes: np.ndarray, dtype: np.dtype) -> None:
        self._prototypes = prototypes.astype(dtype, copy=False)
        # About the prototypes' mean, so that columns far from zero lose no more digits than
        # storing them did. ‖x − w‖² = x · (−2 centred) + bias + a term that ignores the unit.
        mean = self._prototypes.mean(axis=0)
        centred = self._prototypes - mean
        self._bias = np.vecdot(centred, centred + 2 * mean)
        self._directions = np.multiply(centred.T, -2, order="C")

    def nearest(self, points: np.ndarray, count: int = 1) -> np.ndarray:
        """(count, n): the nearest unit to each point, then the next nearest, and so on."""
        found = np.empty((count, len(points)), np.intp)
        step = max(_TILE_CELLS // len(self._bias), _FEWEST_TILE_ROWS)
        tile = np.empty((min(step, len(points)), len(self._bias)), self._bias.dtype)
        for start in range(0, len(points), step):
            block = points[start : start + step]
            scores = np.matmul(block, self._directions, out=tile[: len(block)])
            for rank, units in enumerate(found[:, start : start + step], 1):
                lowest(scores, self._bias, units)
                if rank < count:
                    scores[np.arange(len(block)), units] = np.inf
        return found

    def distance(self, points: np.ndarray, units: np.ndarray) -> np.ndarray:
        """(n,): the distance from each point to its unit's prototype."""
        gap = self._prototypes[units]
        gap -= points
        return np.sqrt(np.einsum("nd,nd->n", gap, gap))
