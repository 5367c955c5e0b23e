"""The head for quantities: one output or many, each with a mean that stays within its range."""

from functools import cached_property
from typing import Self

import numpy as np

from crsom.data.privacy import extremes
from crsom.runtime.records import record
from crsom.tasks.links import IDENTITY, LOG, LOG_REACH
from crsom.tasks.objective import Objective

# From this skewness, a target that is never negative is taken to grow by factors.
_LONG_TAIL = 2.0


@record("scale bounds logarithmic")
class Deviance(Objective):
    """A logit is the standardised mean or, for a long tail, the logarithm of the mean."""

    kind = "regression"
    #: (2, outputs): what is subtracted from the target, and what it is then divided by.
    scale: np.ndarray
    #: (2, outputs): the least and the greatest prediction.
    bounds: np.ndarray
    logarithmic: bool = False

    @classmethod
    def learn(cls, truth: np.ndarray, weights: np.ndarray, *, may_bend: bool) -> Self:
        """For `truth` with a value for every output. Only a head that `may_bend` is logarithmic."""
        known = ~np.isnan(truth)
        # In units of the largest value, since the square of 1e300 is not a float.
        size = np.abs(truth).max(axis=0, where=known, initial=1e-300)
        scaled, shares = np.where(known, truth / size, 0), known * weights[:, None].astype(float)
        mean = np.average(scaled, 0, shares)
        spread = np.sqrt(np.average((scaled - mean) ** 2, 0, shares))
        spread *= spread > 1e-14 * abs(mean)
        skewed = np.average((scaled - mean) ** 3, 0, shares) > _LONG_TAIL * spread**3
        logarithmic = may_bend and bool(skewed.all() and spread.all() and scaled.min() >= 0)
        scale = [0 * mean, mean] if logarithmic else [mean, spread]
        return cls(size * np.array(scale), extremes(truth), logarithmic)

    def unit(self, towards: np.ndarray) -> np.ndarray:
        return self.scale[1, towards, None]

    @property
    def link(self) -> int:
        return LOG if self.logarithmic else IDENTITY

    @cached_property
    def prior(self) -> np.ndarray:
        return np.zeros(self.scale.shape[1], np.float32)

    def known(self, truth: np.ndarray) -> np.ndarray:
        return ~np.isnan(truth).all(axis=1)

    def encoded(self, truth: np.ndarray) -> np.ndarray:
        centre, size = self.scale
        return np.ascontiguousarray((truth - centre) / np.where(size > 0, size, np.inf), np.float32)

    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        if self.logarithmic:
            root = np.exp(np.clip(logits, -LOG_REACH, LOG_REACH) / 2)
            return np.nansum(2 * (np.sqrt(encoded) - root) ** 2 / root, axis=1)
        return np.nansum((logits - encoded) ** 2, axis=1) / 2

    def dispersion(self, loss: float) -> float:
        return max(2 * loss / self.width, 1e-6)

    def linearised(self, encoded: np.ndarray) -> np.ndarray:
        if not self.logarithmic:
            return encoded
        # Zeros are put a little below the other values.
        return np.log(np.maximum(encoded, np.percentile(encoded[encoded > 0], 1) / 2))

    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A fit to logarithms gives geometric means, which fall short of means by a factor."""
        offset = np.zeros(self.width)
        if self.logarithmic:
            root = np.exp(np.clip(scores, -LOG_REACH, LOG_REACH) / 2)
            above, below = (
                weights @ np.nan_to_num(encoded / root),
                weights @ (root * (encoded == encoded)),
            )
            offset = np.log((above + 1e-9) / (below + 1e-9))
        return np.eye(self.width), offset

    def _means(self, logits: np.ndarray) -> np.ndarray:
        means = np.exp(np.clip(logits, -LOG_REACH, LOG_REACH)) if self.logarithmic else logits
        return np.clip(means, *self._scaled_bounds.astype(logits.dtype))

    @cached_property
    def _scaled_bounds(self) -> np.ndarray:
        return np.clip(
            (self.bounds - self.scale[0]) / np.where(self.scale[1] > 0, self.scale[1], 1),
            -1e30,
            1e30,
        )

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return np.clip(self._means(logits) * self.scale[1] + self.scale[0], *self.bounds)

    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        return self._means(logits)

    @property
    def reading(self) -> tuple[np.ndarray, np.ndarray]:
        return self.prior, np.ascontiguousarray(self._scaled_bounds, np.float32)
