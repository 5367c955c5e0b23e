"""The ROC, precision-recall, gains and calibration curves of a class, and scores read from them."""

from typing import NamedTuple, Self

import numpy as np

from crsom.evaluate.uncertainty import wilson

# A curve is thinned to at most this many points, which is more than a figure can show.
_MOST_POINTS = 2_000
# A calibration curve has a bin for this many rows, within these numbers of bins.
_BINS, _ROWS_PER_BIN = (2, 10), 25


def auc(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the area under the ROC curve, with each row's influence on it by DeLong's method."""
    rank, share = np.unique(risk, return_inverse=True)[1], np.average(positive, 0, weights)

    def share_below(among: np.ndarray) -> np.ndarray:
        tied = np.bincount(rank, weights * among)
        return (np.cumsum(tied) - tied / 2)[rank] / tied.sum()

    # This is the share of each row's pairs with the other class that are in the right order.
    won = np.where(positive, share_below(~positive), 1 - share_below(positive))
    value = float(np.clip(np.average(won, 0, weights * positive), 0, 1))
    return value, (won - value) / np.where(positive, share, 1 - share)


def gains(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each distinct risk, highest first, and the weights of rows and positives so far."""
    negated, rank = np.unique(-risk, return_inverse=True)
    return -negated, *(np.cumsum(np.bincount(rank, x)) for x in (weights, weights * positive))


def average_precision(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean, over the positives, of the precision at each one's own risk."""
    _, rows, caught = gains(risk, positive, weights)
    precisions = caught / np.maximum(rows, np.finfo(float).tiny)
    return float(min(np.diff(caught, prepend=0) @ precisions / caught[-1], 1))


def top_tenth(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """Return the share of the positives in the riskiest tenth of the rows, interpolating ties."""
    _, rows, caught = gains(risk, positive, weights)
    return float(np.interp(rows[-1] / 10, np.append(0, rows), np.append(0, caught)) / caught[-1])


class Curves(NamedTuple):
    """Each field has an entry for each threshold, from the highest down."""

    threshold: np.ndarray
    #: The shares of all rows, of the positives and of the negatives that are flagged.
    flagged: np.ndarray
    recall: np.ndarray
    false_alarms: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Self:
        """Trace the curves. There must be rows of both kinds. The first entry flags no row."""
        thresholds, rows, caught = gains(risk, positive, weights)
        # The points are denser at first, where precision changes most from row to row.
        positions = np.linspace(0, 1, _MOST_POINTS) ** 2 * (len(rows) - 1)
        kept = np.unique(np.rint(positions)).astype(int)
        rows, caught = rows[kept], caught[kept]
        return cls(
            threshold=np.append(np.inf, thresholds[kept]),
            flagged=np.append(0, rows / rows[-1]),
            recall=np.append(0, caught / caught[-1]),
            false_alarms=np.append(0, (rows - caught) / (rows[-1] - caught[-1])),
            precision=np.append(caught[0] / rows[0], caught / rows),
        )

    def at(self, threshold: float) -> int:
        """Return the entry that flags the rows at or above a threshold."""
        return int(np.count_nonzero(self.threshold >= threshold)) - 1


class Calibration(NamedTuple):
    """A reliability diagram: the mean predicted and the observed share, in bins of probability."""

    predicted: np.ndarray
    observed: np.ndarray
    #: The 95% interval of `observed`.
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, probability: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> Self:
        n_bins = int(np.clip(len(probability) // _ROWS_PER_BIN, *_BINS))
        # Equal bins would leave nearly the whole range of a rare event's risk to the last one. So
        # rows are weighted by their standard deviation, and bins of uncertain rows hold fewer.
        spreads = np.sqrt(probability * (1 - probability), dtype=np.float64) + 0.01
        shares = np.arange(1, n_bins) / n_bins
        edges = np.quantile(probability, shares, weights=spreads, method="inverted_cdf")
        bins = np.unique(np.digitize(probability, edges), return_inverse=True)[1]
        totals = np.bincount(bins, weights)
        predicted, observed, mean_weight = (
            np.bincount(bins, weights * x) / totals for x in (probability, happened, weights)
        )
        return cls(predicted, observed, *wilson(observed, totals / mean_weight))
