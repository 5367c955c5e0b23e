"""Whether the share of rows with some property has changed since training, for many at once."""

import numpy as np
from scipy.stats import betabinom

from crsom.wording import percent

# Cohen's h for a small effect: a share that goes from 50% to 60%, or from nothing to 1%.
_LEAST_EFFECT = 0.2
# A batch counts for at most this many times the training rows. More would add little, since the
# training rows' own luck is then what limits a comparison.
_LARGEST_BATCH = 4
# Between those two limits, the terms of a tail have faded within this many.
_TAIL_TERMS = 64
#: A column is broken if a fault has spread to this share of the rows that were free of it.
BROKEN_SHARE = 0.5


def chance_of_as_many(
    count: np.ndarray, rows: np.ndarray, before: np.ndarray, without: np.ndarray
) -> np.ndarray:
    """The beta-binomial chance of `count` or more among `rows`, given rows with and without.

    With one added to `before`, this is Fisher's exact test.
    """
    counts = np.rint(count)[:, None] + np.arange(_TAIL_TERMS)
    return betabinom.pmf(counts, np.rint(rows)[:, None], before[:, None], without[:, None]).sum(
        axis=1
    )


class Proportions:
    """The share of rows with some property, now and in training. The four arrays broadcast."""

    def __init__(self, count: object, rows: object, before: object, trained: object) -> None:
        given = (np.asarray(part, float) for part in (count, rows, before, trained))
        self._count, self._rows, self._before, self._trained = np.broadcast_arrays(*given)
        self.now = self._count / np.maximum(self._rows, 1)
        self.then = np.minimum(self._before / np.maximum(self._trained, 1), 1)

    def opposite(self) -> "Proportions":
        rows, trained = self._rows, self._trained
        return Proportions(rows - self._count, rows, trained - self._before, trained)

    def risen(self, chance: float, unseen: float = 1.0, least: float = _LEAST_EFFECT) -> np.ndarray:
        """Where it has risen beyond `chance`. What training never had counts as `unseen` rows."""
        effect = 2 * (np.arcsin(np.sqrt(self.now)) - np.arcsin(np.sqrt(self.then)))
        risen = (effect > least) & (self._trained > 0)
        before, trained = self._before[risen], self._trained[risen]
        rows = np.minimum(self._rows[risen], _LARGEST_BATCH * trained)
        earlier = np.where(before > 0, before + 1, unseen), trained - before
        risen[risen] = chance_of_as_many(self.now[risen] * rows, rows, *earlier) < chance
        return risen

    def has_spread(self, at: int, share: float = BROKEN_SHARE) -> bool:
        """Whether a `share` have it of the rows that would have been free of it, as most were."""
        now, then = self.now[at], self.then[at]
        return bool(now - then >= share * (1 - then) and then < BROKEN_SHARE)

    def spelled(self, at: int | tuple[int, int], of: str) -> str:
        return (
            f"{spell_share(self.now[at])} of {of}, against {spell_share(self.then[at])} in training"
        )


def spell_share(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else percent(float(share))
