"""Choosing the restraint and the temperature on rows that were held out of training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crsom.mapnet.contexts import Context

_TEMPERATURES = np.linspace(0, 1.25, 26)
_SHARES = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class Judge:
    """Scores outputs against held-out rows' targets."""

    context: Context
    targets: np.ndarray
    weights: np.ndarray

    def loss(self, outputs: np.ndarray) -> float:
        return float(np.average(self.context.misfit(outputs, self.targets), weights=self.weights))

    def temperature(self, mixed: np.ndarray) -> float:
        """The best temperature for a network's outputs, near 1 unless the rows say otherwise."""
        losses = [self.loss(self.context.calibrate(mixed, t)) for t in _TEMPERATURES.tolist()]
        doubt = (_TEMPERATURES - 1) ** 2 / len(self.targets)
        return float(_TEMPERATURES[np.argmin(losses + doubt)])

    def blend(self, trials: Sequence[np.ndarray]) -> tuple[float, Sequence[float]]:
        """The restraint that the flexible and the restrained trial call for; their temperatures.

        It is the restrained trial's share in the best mixture of the two. A few rows seldom tell
        two models apart, and then this is a middle way rather than the toss of a coin. The share
        is squared because the final model has more rows than the trials, and can bear more freedom.
        """
        temperatures = [self.temperature(mixed) for mixed in trials]
        flexible, restrained = map(self.context.calibrate, trials, temperatures)
        losses = [self.loss(flexible + share * (restrained - flexible)) for share in _SHARES]
        return float(_SHARES[np.argmin(losses)] ** 2), temperatures
