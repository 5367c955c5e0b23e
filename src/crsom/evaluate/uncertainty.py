"""How some scored rows came to be scored, and how much they can therefore prove."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

#: The normal quantile of a 95% interval.
Z = 1.96
# In cross-validation each pair of rows meets twice, as each helps to predict the other. Where
# there is little to learn, that doubles a score's variance.
_CROSS_VALIDATED = 2.0


class Round(NamedTuple):
    """One round of cross-validation."""

    #: (n,): rows of one fold were predicted by one model.
    fold: np.ndarray
    outputs: np.ndarray


class Estimate(NamedTuple):
    """A score, and each row's part in it: its error is that of the mean of `terms`."""

    value: float
    terms: np.ndarray


@dataclass(frozen=True)
class Sampling:
    #: (n,): a number from 0 that is shared by duplicates, and by the rows of a group.
    groups: np.ndarray
    #: Empty if the rows were held out from one model.
    rounds: tuple[Round, ...] = ()

    @property
    def cross_validated(self) -> bool:
        return bool(self.rounds)

    @property
    def reuse(self) -> float:
        """The factor on a score's variance for rows that also served in training."""
        return _CROSS_VALIDATED if self.rounds else 1.0

    @cached_property
    def companions(self) -> float:
        """How many other rows a row's group has, on average."""
        return float(np.bincount(self.groups)[self.groups].mean() - 1)

    def likeness(self, values: np.ndarray) -> float:
        """From 0 to 1, the intraclass correlation of `values` (n, k). A constant has 1."""
        centred = values - values.mean(axis=0)
        if not self.companions or (total := np.square(centred).sum()) < 1e-18:
            return 1.0
        of_groups = sum(np.square(np.bincount(self.groups, own)).sum() for own in centred.T)
        return float(np.clip((of_groups / total - 1) / self.companions, 0, 1))

    def inflation(self, terms: np.ndarray) -> float:
        """The variance of the mean of `terms`, over what independent rows would give."""
        return self.reuse * (1 + self.companions * self.likeness(terms[:, None]))

    def error(self, terms: np.ndarray) -> float:
        """The standard error of the mean of `terms`."""
        return float(np.sqrt(terms.var() * self.inflation(terms) / max(len(terms) - 1, 1)))

    def share_interval(self, share: Estimate, most_rows: float) -> tuple[float, float]:
        """Wilson's interval, for as many rows as would give a share this variance.

        A score near 0 or 1 shows too little variance, so they are at most `most_rows`.
        """
        variance, rows = share.terms.var() / len(share.terms), most_rows
        if variance > 1e-18:
            rows = min(share.value * (1 - share.value) / variance, most_rows)
        return wilson(share.value, rows / self.inflation(share.terms))


def wilson(share: float, rows: float) -> tuple[float, float]:
    """The 95% interval of a share of some rows."""
    pull = Z**2 / rows
    centre, reach = share + pull / 2, Z * np.sqrt((share * (1 - share) + pull / 4) / rows)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    # Rounding can leave the interval just short of a share of 0 or 1.
    return np.clip(low, 0, share), np.clip(high, share, 1)
