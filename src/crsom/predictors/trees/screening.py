"""Screening for features, and pairs of them, that greedy trees would be slow to find.

A tree looks at a few features at a time and one question ahead. In a wide table it may give up
before it meets the right one, and it cannot see two that matter only together, as in XOR.
"""

import numpy as np
from scipy.special import chdtri

# A feature is screened if its middle cut leaves at least this share of the rows on each side.
_LEAST_SIDE = 0.15
# Pairs cost rows × features² multiplications. Fewer rows are taken to stay within this many.
_PRODUCTS, _MOST_ROWS, _FEWEST_ROWS = 1e10, 8_000, 50
_MOST_FEATURES, _MOST_PAIRS, _MOST_DIRECTIONS = 3_000, 8, 2
# The chance that a table of noise gives any pair.
_FALSE_ALARM = 0.005


class Screen:
    """Which side of each feature's middle cut some rows are on, given their bins (features, n)."""

    def __init__(self, bins: np.ndarray) -> None:
        self._rows = slice(None, None, bins.shape[1] // _MOST_ROWS + 1)
        some = bins[:, self._rows]
        middle = np.partition(some, some.shape[1] // 2, axis=1)[:, some.shape[1] // 2, None]
        # The median's own bin goes to the side that is then the more even.
        lower = (some >= middle).mean(axis=1) - 0.5 < 0.5 - (some > middle).mean(axis=1)
        self.cuts = middle[:, 0].astype(np.int32) - lower
        self._above = some > self.cuts[:, None]
        self._shares = self._above.mean(axis=1)

    def gains(self, residual: np.ndarray) -> np.ndarray:
        """(features,): how far each one's χ² for the weighted `residual` is beyond luck's best."""
        directions = _whitened(residual[self._rows])
        sums = np.array([directions[above].sum(axis=0) for above in self._above])
        scores = np.square(sums).sum(axis=1) / (self._shares * (1 - self._shares) + 1e-9)
        return np.maximum(scores - chdtri(max(directions.shape[1], 1), 1 / len(scores)), 0)

    def pairs(self, residual: np.ndarray) -> np.ndarray:
        """(pairs, 2): features whose sides, multiplied, follow the `residual` beyond chance."""
        even = np.flatnonzero(np.abs(self._shares - 0.5) <= 0.5 - _LEAST_SIDE)
        if not 2 <= len(even) <= _MOST_FEATURES or self._above.shape[1] < _FEWEST_ROWS:
            return np.empty((0, 2), int)
        rows = slice(None, None, int(self._above.shape[1] * len(even) ** 2 // _PRODUCTS) + 1)
        signs = np.where(self._above[even, rows], np.float32(1), np.float32(-1))
        directions = _whitened(residual[self._rows][rows])
        scores = np.zeros((len(even), len(even)), np.float32)
        for direction in directions.T:
            scores += np.square((signs * direction) @ signs.T)
        needed = chdtri(max(directions.shape[1], 1), 2 * _FALSE_ALARM / len(even) ** 2)
        found = np.argwhere(np.triu(scores > needed, 1))
        return even[found[np.argsort(-scores[*found.T], kind="stable")[:_MOST_PAIRS]]]


def _whitened(residual: np.ndarray) -> np.ndarray:
    """(n, directions): its leading principal scores, each centred and of length 1."""
    centred = residual - residual.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-4 * variances[-1] + 1e-20)[-_MOST_DIRECTIONS:]
    return centred @ (axes[:, kept] / np.sqrt(variances[kept]))
