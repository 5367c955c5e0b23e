"""The statistical test behind every column test: whether a share of rows has risen since training.

It is a one-sided Fisher's exact test with a least effect size, run on many shares at once.
"""

import numpy as np
from scipy.stats import betabinom

from crsom.wording import percent

# Cohen's h for a small effect: a share that goes from 50% to 60%, or from nothing to 1%.
_LEAST_EFFECT = 0.2
# A batch counts for at most this many times the training rows. More would add little, since the
# sampling error of the training rows is then what limits a comparison.
_LARGEST_BATCH = 4
# A p-value sums this many terms of a tail. Given the two limits above, the rest are negligible.
_TAIL_TERMS = 64
#: A column is broken if a fault has spread to this share of the rows that were free of it.
BROKEN_SHARE = 0.5


def upper_tail(count: np.ndarray, rows: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the beta-binomial probability of `count` or more among `rows`, with shapes a and b.

    This is the p-value of Fisher's exact test if `a` is one more than the training rows that have
    the property, and `b` is the number that lack it.
    """
    counts = np.rint(count)[:, None] + np.arange(_TAIL_TERMS)
    return betabinom.pmf(counts, np.rint(rows)[:, None], a[:, None], b[:, None]).sum(axis=1)


class Proportions:
    """The share of rows that have some property, in a batch and in training.

    The arguments are how many rows of each have it, and then how many rows each has in all. They
    broadcast against each other, so that one object holds a share for each column, edge or level.
    """

    def __init__(
        self, count: object, training_count: object, rows: object, training_rows: object
    ) -> None:
        arrays = (np.asarray(part, float) for part in (count, training_count, rows, training_rows))
        self._counts = count, training_count, rows, training_rows = np.broadcast_arrays(*arrays)
        self.batch = count / np.maximum(rows, 1)
        self.training = np.minimum(training_count / np.maximum(training_rows, 1), 1)

    def complement(self) -> "Proportions":
        """Return the shares of the rows that lack the property. They rise where these fall."""
        count, training_count, rows, training_rows = self._counts
        return Proportions(rows - count, training_rows - training_count, rows, training_rows)

    def risen(
        self, alpha: float, pseudocount: float = 1.0, least_effect: float = _LEAST_EFFECT
    ) -> np.ndarray:
        """Return a mask of the shares that have risen, at the significance level `alpha`.

        A property that no training row had is taken to have been seen in `pseudocount` rows.
        """
        effect = 2 * (np.arcsin(np.sqrt(self.batch)) - np.arcsin(np.sqrt(self.training)))
        risen = (effect > least_effect) & (self._counts[-1] > 0)
        # P-values are slow, so they are computed only where the effect is large enough.
        _, training_count, rows, training_rows = (counts[risen] for counts in self._counts)
        rows = np.minimum(rows, _LARGEST_BATCH * training_rows)
        a = np.where(training_count > 0, training_count + 1, pseudocount)
        p_values = upper_tail(self.batch[risen] * rows, rows, a, training_rows - training_count)
        risen[risen] = p_values < alpha
        return risen

    def has_spread(self, at: int, share: float = BROKEN_SHARE) -> bool:
        """Tell whether the property has spread to a `share` of the rows that were free of it.

        It cannot have, if most training rows already had it.
        """
        batch, training = self.batch[at], self.training[at]
        return bool(batch - training >= share * (1 - training) and training < BROKEN_SHARE)

    def spelled(self, at: int | tuple[int, int], of: str) -> str:
        """Write one pair of shares in words, as shares `of` something such as "the rows"."""
        batch, training = spell_share(self.batch[at]), spell_share(self.training[at])
        return f"{batch} of {of}, against {training} in training"


def spell_share(share: float) -> str:
    """Write a share as a percentage that is never rounded down to 0%."""
    return "under 1%" if 0 < share < 0.005 else percent(float(share))
