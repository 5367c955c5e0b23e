"""The objective for rates: the Poisson deviance, with each row weighted by its time at risk."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import xlogy

from crsom.data.weighting import effective
from crsom.runtime.records import record
from crsom.tasks.links import LOG_LIMIT, POISSON
from crsom.tasks.values.deviance import Deviance


@record("events")
class Poisson(Deviance):
    """Half the Poisson deviance. A logit is the logarithm of the encoded rate.

    Rates are encoded as the number of events in a row of unit weight, so that the Hessian measures
    evidence as the log loss's does. Where the target is an amount, an event is one of typical size.
    """

    kind, link = "poisson", POISSON
    #: The mean of the encoded target, which is at most 1.
    events: float = 1.0

    @classmethod
    def of(cls, rates: np.ndarray, weights: np.ndarray) -> Self:
        """Fit the scale to `rates` (n, 1), of which at least one is above zero."""
        known = ~np.isnan(rates[:, 0])
        amounts = (weights := effective(weights[known])) * rates[known, 0]
        unit = np.average(amounts, weights=amounts)
        scale, bounds = np.array([[0], [unit]]), np.array([[0], [unit * np.exp(LOG_LIMIT)]])
        return cls(scale, bounds, True, float(amounts.sum() / unit / weights.sum()))

    @cached_property
    def prior(self) -> np.ndarray:
        return np.log([self.events], dtype=np.float32)

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.sign(truth[:, 0]), nan=-1).astype(np.int8)

    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return np.nansum(deviance(encoded, np.exp(np.clip(logits, -LOG_LIMIT, LOG_LIMIT))), 1) / 2

    def dispersion(self, loss: float) -> float:
        """Compare `loss` with the −m log m that Poisson counts with a small mean m would have."""
        mean = min(self.events, 1 / np.e)
        return max(loss / (-mean * np.log(mean)), 1e-6)

    def linearised(self, encoded: np.ndarray) -> np.ndarray:
        """Give the working response of a Newton step from the prior."""
        return encoded / np.float32(self.events)

    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit a Poisson regression on the scores. A negative slope would be luck, so it is 0."""
        design = np.column_stack([scores.astype(float), np.ones(len(scores))])
        weights = weights / (weights.sum() * self.events)

        def cost(terms: np.ndarray) -> tuple[float, np.ndarray]:
            logits = design @ terms + self.prior
            means = np.exp(np.minimum(logits, LOG_LIMIT))
            gradient = (weights * (means - encoded[:, 0])) @ design
            return weights @ (means - encoded[:, 0] * logits), gradient

        slope, offset = minimize(cost, [0, 0], jac=True, bounds=[(0, None), (-3, 3)]).x
        return np.array([[slope]]), np.array([offset])

    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        """Give the rates' square roots, on which Poisson noise is even."""
        return np.exp(np.clip(logits, -LOG_LIMIT, LOG_LIMIT) / 2)

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return self.coordinates(logits) ** 2 * self.scale[1]

    @property
    def shift_and_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(1, np.float32), super().shift_and_bounds[1]


def deviance(observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the Poisson deviance of each predicted rate, for one unit of time at risk."""
    return 2 * (xlogy(observed, observed / predicted) - observed + predicted)
