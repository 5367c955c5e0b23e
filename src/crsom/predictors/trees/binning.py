"""Cutting features into bins, among which trees choose their thresholds."""

import numpy as np

from crsom.predictors.examples import Sample
from crsom.predictors.trees.screening import Screen
from crsom.runtime.compiled import kernel

# Bins must fit in a byte. A small table has fewer, so that each has about this many rows.
MAX_BINS, _ROWS_PER_BIN = 255, 8
# The thresholds are quantiles of at most this many rows.
_BINNED_ROWS = 20_000


class Binned:
    """A sample's features as bins, of shape (features, n)."""

    def __init__(self, sample: Sample) -> None:
        features = sample.features
        fewest = min(40, len(features) // 4 + 2)
        most = int(np.clip(len(features) // _ROWS_PER_BIN, fewest, MAX_BINS))
        self.bins = np.empty(features.shape[::-1], np.uint8)
        self.thresholds = np.zeros((features.shape[1], most - 1), np.float32)
        self.n_bins = np.empty(features.shape[1], np.int64)
        for start in range(0, features.shape[1], 64):
            part, columns = slice(start, start + 64), features[:, start : start + 64].T.copy()
            ordered = np.sort(columns[:, :: len(features) // _BINNED_ROWS + 1])
            _bin(columns, ordered, self.thresholds[part], self.n_bins[part], self.bins[part])
        self.screen, low, high = Screen(self.bins), features.min(axis=0), features.max(axis=0)
        self._gaps = (high - low) * ((features == low) | (features == high)).all(axis=0)

    def split_thresholds(self, features: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """(trees, depth): the thresholds of some trees' splits.

        For a feature of two values they are spread evenly between those, by the golden ratio. That
        changes no training row's leaf, and makes the trees' sum interpolate between the values.
        """
        offsets = 0.9 * (np.arange(len(features))[:, None] * 0.618034 % 1 - 0.5)
        return (self.thresholds[features, cuts] + offsets * self._gaps[features]).astype(np.float32)


@kernel
def _bin(
    columns: np.ndarray,
    ordered: np.ndarray,
    thresholds: np.ndarray,
    n_bins: np.ndarray,
    bins: np.ndarray,
) -> None:
    """Cut halfway between neighbouring values: between all if they are few, else at quantiles."""
    size, most = ordered.shape[1], thresholds.shape[1]
    for feature in range(len(columns)):
        values, cuts, count, steps, last = ordered[feature], thresholds[feature], 0, 0, 0
        for at in range(1, size):
            steps += values[at] > values[at - 1]
        for at in range(1, size):
            due = steps <= most or (at - last) * (most + 1 - count) >= size - last
            if due and count < most and values[at] > values[at - 1]:
                cuts[count] = values[at - 1] / 2 + values[at] / 2
                count, last = count + 1, at
        n_bins[feature], column, binned = max(count, 1) + 1, columns[feature], bins[feature]
        binned[:] = 0
        for cut in cuts[: max(count, 1)]:
            for row in range(len(column)):
                binned[row] += column[row] > cut
