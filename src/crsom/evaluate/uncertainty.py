"""Standard errors and confidence intervals of scores, allowing for groups and cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crsom.data.groups import Grouping

#: The normal quantile of a 95% interval.
Z = 1.96
#: A variance below this is taken to be zero, and due to rounding.
NO_VARIANCE = 1e-18


class Round(NamedTuple):
    """One round of cross-validation."""

    #: (n,): each row's fold. The rows of one fold were predicted by one model.
    fold: np.ndarray
    outputs: np.ndarray


class Estimate(NamedTuple):
    """A score, with whatever is known of its uncertainty."""

    value: float
    #: (n,): each row's influence on the score, whose standard error is that of their mean.
    influence: Any = None
    #: The ends of its 95% interval.
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Sampling(Grouping):
    """How some scored rows depend on each other, which makes their scores less certain."""

    #: The rounds of cross-validation. There are none if one model predicted all the rows.
    rounds: tuple[Round, ...] = ()
    #: (n,): how much each row matters, if they do not all matter equally.
    sample_weight: np.ndarray | None = None

    @cached_property
    def weights(self) -> np.ndarray:
        """(n,): the sample weights, scaled to a mean of 1."""
        weights = np.ones(len(self.groups)) if self.sample_weight is None else self.sample_weight
        return weights / weights.mean(dtype=np.float64)

    @cached_property
    def evenness(self) -> float:
        """Kish's effective sample size for these weights, as a share of the rows."""
        return float(1 / np.mean(self.weights**2)) if np.ptp(self.weights) else 1.0

    def mean(self, values: np.ndarray) -> Any:
        """Return the weighted mean over the rows."""
        return self.weights @ values / len(values)

    def terms(self, values: np.ndarray) -> np.ndarray:
        """Return what each row adds to the error of the weighted mean of `values`, times n."""
        return (self.weights * (values - self.mean(values)).T).T

    @property
    def reuse_factor(self) -> float:
        """The factor on a score's variance for rows that also served in training.

        In cross-validation each pair of rows meets twice, as each helps to predict the other.
        Where there is little to learn, that doubles the variance.
        """
        return 2.0 if self.rounds else 1.0

    def inflation(self, influence: np.ndarray) -> float:
        """Return the variance of an estimate, divided by what independent rows would give."""
        return self.reuse_factor * self.design_effect(self.terms(influence)[:, None])

    def standard_error(self, influence: np.ndarray) -> float:
        """Return the standard error of an estimate, from the rows' `influence` on it."""
        variance = self.terms(influence).var() / max(len(influence) - 1, 1)
        return float(np.sqrt(variance * self.inflation(influence)))

    def normal(self, value: float, influence: np.ndarray) -> Estimate:
        """Give a score the interval of the normal approximation."""
        radius = Z * self.standard_error(influence)
        return Estimate(value, influence, value - radius, value + radius)

    def share(self, value: float, influence: np.ndarray, most_rows: float) -> Estimate:
        """Give a score from 0 to 1 Wilson's interval, at its effective sample size.

        That is the number of rows with which a binomial share would have the score's variance. A
        score near 0 or 1 shows too little variance, so the number is capped at `most_rows`.
        """
        variance, rows = self.terms(influence).var() / len(influence), most_rows * self.evenness
        if variance > NO_VARIANCE:
            rows = min(value * (1 - value) / variance, rows)
        return Estimate(value, influence, *wilson(value, rows / self.inflation(influence)))


def wilson(share: Any, rows: Any) -> tuple[Any, Any]:
    """Return Wilson's 95% interval for a binomial `share` of some `rows`, or for arrays of them."""
    shrinkage = Z**2 / rows
    centre = share + shrinkage / 2
    radius = Z * np.sqrt((share * (1 - share) + shrinkage / 4) / rows)
    low, high = (centre - radius) / (1 + shrinkage), (centre + radius) / (1 + shrinkage)
    # Rounding can leave the interval just short of a share of 0 or 1.
    return np.clip(low, 0, share), np.clip(high, share, 1)
