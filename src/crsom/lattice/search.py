"""Finding each point's nearest prototype, by matrix products on blocks that stay in cache."""

from typing import NamedTuple

import numpy as np

from crsom.runtime.compiled import kernel

# A tile of scores has about this many cells, so that it stays in cache, but at least this many
# rows, so that the matrix product stays efficient.
_TILE_CELLS, _MIN_TILE_ROWS = 1 << 16, 256
# A mask of enough low bits to number the units of the largest grid that is allowed.
_UNIT_BITS = (1 << 14) - 1
_LARGEST = np.iinfo(np.int64).max

#: What is added to the squared distance from a barred unit. Points lie about 1 from their mean.
BARRED_DISTANCE = np.float32(1e4)


@kernel
def lowest(scores: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """Write each row's argmin of scores + bias to `out`. A tie goes to the first unit.

    LLVM vectorises a minimum of integers but not of floats. So each score becomes an integer that
    sorts the same way, with the unit's number in place of its last few bits.
    """
    for row in range(scores.shape[0]):
        score, least = scores[row], np.int64(_LARGEST)
        for unit in range(len(bias)):
            bits = np.float64(score[unit] + bias[unit]).view(np.int64)
            bits ^= (bits >> 63) & _LARGEST
            least = min(least, bits & ~_UNIT_BITS | unit)
        out[row] = least & _UNIT_BITS


class Placement(NamedTuple):
    """Where rows are placed on a map. Each field has one entry for each row."""

    winner: np.ndarray
    runner_up: np.ndarray
    #: The distance from the row to its winner's prototype.
    distance: np.ndarray
    #: (n, 2): the row's x and y, within its winner's cell.
    position: np.ndarray


class Search:
    """Nearest-unit search in the precision of `dtype`."""

    def __init__(self, prototypes: np.ndarray, dtype: np.dtype) -> None:
        self._prototypes = prototypes.astype(dtype, copy=False)
        # ‖x − w‖² = x · (−2 centred) + bias + a term that is the same for every unit. Centring the
        # prototypes means that columns far from zero lose no more digits than storing them did.
        mean = self._prototypes.mean(axis=0)
        centred = np.subtract(self._prototypes.T, mean[:, None], order="C")
        self._bias = np.einsum("du,du->u", centred, centred) + 2 * mean @ centred
        self._directions = np.multiply(centred, -2, out=centred)

    def nearest(
        self, points: np.ndarray, count: int = 1, barred: np.ndarray | None = None
    ) -> np.ndarray:
        """(count, n): the nearest unit to each point, then the next nearest, and so on.

        `barred` (n, units) marks units that a point takes only if it has no other.
        """
        nearest = np.empty((count, len(points)), np.intp)
        step = max(_TILE_CELLS // len(self._bias), _MIN_TILE_ROWS)
        tile = np.empty((min(step, len(points)), len(self._bias)), self._bias.dtype)
        for start in range(0, len(points), step):
            block = points[start : start + step]
            scores = np.matmul(block, self._directions, out=tile[: len(block)])
            if barred is not None:
                scores += barred[start : start + step] * BARRED_DISTANCE
            for rank, units in enumerate(nearest[:, start : start + step], 1):
                lowest(scores, self._bias, units)
                if rank < count:
                    scores[np.arange(len(block)), units] = np.inf
        return nearest

    def distance(self, points: np.ndarray, units: np.ndarray) -> np.ndarray:
        """(n,): the distance from each point to its unit's prototype."""
        offset = self._prototypes[units]
        offset -= points
        return np.sqrt(np.einsum("nd,nd->n", offset, offset))
