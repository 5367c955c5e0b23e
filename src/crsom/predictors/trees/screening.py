"""Screening for features, and pairs of them, that greedy trees would be slow to find.

A tree looks at a few features at a time and one split ahead. In a wide table boosting may stop
before it meets the right one, and it cannot see two that matter only together, as in XOR.
"""

import numpy as np
from scipy.special import chdtri

from crsom.data.groups import Grouping

# A feature is screened if its median split leaves at least this share of the rows on each side.
_LEAST_SIDE = 0.15
# Pairs cost rows × features² multiplications. Fewer rows are taken to stay within this many.
_PRODUCTS, _MAX_ROWS, _FEWEST_ROWS = 1e10, 8_000, 50
# The most features that are paired, pairs that are kept, and logits' principal axes tested.
_MAX_FEATURES, _MAX_PAIRS, _MAX_DIRECTIONS = 3_000, 8, 2
# The chance that a table of noise gives any pair.
_FALSE_ALARM = 0.005


class Screen:
    """Score tests of each feature's median split, given the rows' bins (features, n)."""

    def __init__(self, bins: np.ndarray) -> None:
        self._rows = slice(None, None, bins.shape[1] // _MAX_ROWS + 1)
        sampled = bins[:, self._rows]
        median = np.partition(sampled, sampled.shape[1] // 2, axis=1)[
            :, sampled.shape[1] // 2, None
        ]
        # The median's own bin goes to the side that is then the more even.
        lower = (sampled >= median).mean(axis=1) - 0.5 < 0.5 - (sampled > median).mean(axis=1)
        self.cuts = median[:, 0].astype(np.int32) - lower
        self._above = sampled > self.cuts[:, None]
        self._shares = self._above.mean(axis=1)

    def gains(self, residual: np.ndarray) -> np.ndarray:
        """(features,): by how much each one's χ² for the `residual` exceeds chance's largest."""
        directions = _whitened(residual[self._rows])
        sums = np.array([directions[above].sum(axis=0) for above in self._above])
        scores = np.square(sums).sum(axis=1) / (self._shares * (1 - self._shares) + 1e-9)
        return np.maximum(scores - chdtri(max(directions.shape[1], 1), 1 / len(scores)), 0)

    def pairs(self, residual: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """(pairs, 2): features whose splits' XOR is significantly related to the `residual`.

        The test sees the validation rows too, so a false pair would pass for skill. It therefore
        allows for the correlation between rows of one of the `groups`.
        """
        even = np.flatnonzero(np.abs(self._shares - 0.5) <= 0.5 - _LEAST_SIDE)
        if not 2 <= len(even) <= _MAX_FEATURES or self._above.shape[1] < _FEWEST_ROWS:
            return np.empty((0, 2), int)
        rows = slice(None, None, int(self._above.shape[1] * len(even) ** 2 // _PRODUCTS) + 1)
        signs = np.where(self._above[even, rows], np.float32(1), np.float32(-1))
        directions = _whitened(residual[self._rows][rows])
        scores = np.zeros((len(even), len(even)), np.float32)
        for direction in directions.T:
            scores += np.square((signs * direction) @ signs.T)
        critical = chdtri(max(directions.shape[1], 1), 2 * _FALSE_ALARM / len(even) ** 2)
        critical *= Grouping(groups[self._rows][rows]).design_effect(directions)
        passed = np.argwhere(np.triu(scores > critical, 1))
        return even[passed[np.argsort(-scores[*passed.T], kind="stable")[:_MAX_PAIRS]]]


def _whitened(residual: np.ndarray) -> np.ndarray:
    """(n, directions): its leading principal scores, each centred and of length 1."""
    centred = residual - residual.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-4 * variances[-1] + 1e-20)[-_MAX_DIRECTIONS:]
    return centred @ (axes[:, kept] / np.sqrt(variances[kept]))
