"""The curves of one class's risk against the rest, as points to draw."""

from typing import NamedTuple

import numpy as np

from crsom.evaluate.class_measures import gains
from crsom.evaluate.uncertainty import wilson

_MOST_POINTS = 2_000
_BINS, _ROWS_PER_BIN = (2, 10), 25


class Curves(NamedTuple):
    """Each field has an entry for each threshold, from the highest down."""

    threshold: np.ndarray
    #: The shares of all rows, of the positives and of the negatives that are flagged.
    flagged: np.ndarray
    recall: np.ndarray
    false_alarms: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, risk: np.ndarray, positive: np.ndarray) -> "Curves":
        """For rows of both kinds. The first entry flags none."""
        thresholds, rows, found = gains(risk, positive)
        # Closer together at first, where precision changes most from row to row.
        places = np.linspace(0, 1, _MOST_POINTS) ** 2 * (len(rows) - 1)
        kept = np.unique(np.rint(places)).astype(int)
        rows, found = rows[kept], found[kept]
        return cls(
            threshold=np.append(np.inf, thresholds[kept]),
            flagged=np.append(0, rows / rows[-1]),
            recall=np.append(0, found / found[-1]),
            false_alarms=np.append(0, (rows - found) / (rows[-1] - found[-1])),
            precision=np.append(found[0] / rows[0], found / rows),
        )

    def at(self, threshold: float) -> int:
        """The entry that flags the rows at or above a threshold."""
        return int(np.count_nonzero(self.threshold >= threshold)) - 1


class Calibration(NamedTuple):
    """Rows in bins of like probability, of which the less certain are the smaller."""

    predicted: np.ndarray
    observed: np.ndarray
    #: The 95% interval of `observed`.
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, probability: np.ndarray, happened: np.ndarray) -> "Calibration":
        count = int(np.clip(len(probability) // _ROWS_PER_BIN, *_BINS))
        # Bins of one size would leave the whole range of a rare event's risk to the last of them.
        room = np.sqrt(probability * (1 - probability), dtype=np.float64) + 0.01
        shares = np.arange(1, count) / count
        edges = np.quantile(probability, shares, weights=room, method="inverted_cdf")
        bins = np.unique(np.digitize(probability, edges), return_inverse=True)[1]
        sizes = np.bincount(bins)
        observed = np.bincount(bins, happened) / sizes
        low, high = np.transpose([wilson(*pair) for pair in zip(observed, sizes, strict=True)])
        return cls(np.bincount(bins, probability) / sizes, observed, low, high)
