"""Finding each point's nearest prototype, by matrix products on blocks that stay in cache."""

import numpy as np

from crsom.core.compiled import finite_kernel

_TILE_CELLS = 1 << 16
_FEWEST_TILE_ROWS = 256


@finite_kernel
def _lowest(scores: np.ndarray, bias: np.ndarray, found: np.ndarray) -> None:
    """Write each row's argmin of scores + bias, then strike it out for a following call.

    Two plain reductions vectorise; one loop that tracks the value and its index does not.
    """
    units = scores.shape[1]
    for row in range(scores.shape[0]):
        score = scores[row]
        least = score[0] + bias[0]
        for unit in range(units):
            score[unit] += bias[unit]
            least = score[unit] if score[unit] < least else least
        first = np.int32(units - 1)
        for unit in range(units):
            first = min(first, np.int32(unit) if score[unit] <= least else np.int32(units))
        found[row] = first
        score[first] = 3e38


class Search:
    """Nearest-unit search in the precision of `dtype`."""

    def __init__(self, prototypes: np.ndarray, dtype: np.dtype) -> None:
        self._prototypes = prototypes.astype(dtype, copy=False)
        # About the prototypes' mean, so that columns far from zero lose no more digits than
        # storing them did. ‖x − w‖² = x · (−2 centred) + bias + a term that ignores the unit.
        mean = self._prototypes.mean(axis=0)
        centred = self._prototypes - mean
        self._bias = np.einsum("ud,ud->u", centred, centred + 2 * mean)
        self._directions = np.multiply(centred.T, -2, order="C")

    def nearest(self, points: np.ndarray, count: int = 1) -> np.ndarray:
        """(count, n): the nearest unit to each point, then the next nearest, and so on."""
        found = np.empty((count, len(points)), np.intp)
        step = max(_TILE_CELLS // len(self._bias), _FEWEST_TILE_ROWS)
        tile = np.empty((min(step, len(points)), len(self._bias)), self._bias.dtype)
        for start in range(0, len(points), step):
            block = points[start : start + step]
            scores = np.matmul(block, self._directions, out=tile[: len(block)])
            for rank in range(count):
                bias = np.zeros_like(self._bias) if rank else self._bias
                _lowest(scores, bias, found[rank, start : start + step])
        return found

    def distance(self, points: np.ndarray, units: np.ndarray) -> np.ndarray:
        """(n,): the distance from each point to its unit's prototype."""
        gap = self._prototypes[units]
        gap -= points
        return np.sqrt(np.einsum("nd,nd->n", gap, gap))
