"""The objective for regression, with one output or many: squared error, or Tweedie deviance."""

from functools import cached_property
from typing import Self

import numpy as np

from crsom.data.privacy import extremes
from crsom.runtime.records import record
from crsom.tasks.links import IDENTITY, LOG_LIMIT, TWEEDIE
from crsom.tasks.objective import Objective

# A target that is never negative gets the log link if its skewness is above this. Such a target,
# a price for example, is more often a product of effects than a sum.
_LONG_TAIL_SKEWNESS = 1.25


@record("scale bounds logarithmic")
class Deviance(Objective):
    """The squared error of the standardised target or, if it has a long tail, a Tweedie deviance.

    In the first case a logit is the standardised mean. In the second, which is `logarithmic`, the
    target is divided by its mean and a logit is the logarithm of the predicted ratio. Either way,
    predictions are clipped to the range of the training targets.
    """

    kind = "regression"
    #: (2, outputs): what is subtracted from the target, and what it is then divided by.
    scale: np.ndarray
    #: (2, outputs): the least and the greatest prediction.
    bounds: np.ndarray
    logarithmic: bool = False

    @classmethod
    def learn(cls, truth: np.ndarray, weights: np.ndarray, *, allow_log_link: bool) -> Self:
        """Fit the scale and the bounds. Every output must have at least one value in `truth`.

        The log link is chosen only if `allow_log_link` allows it, and every output has a long tail.
        """
        known = ~np.isnan(truth)
        # Moments are taken in units of the largest value, because squaring 1e300 would overflow.
        peak = np.abs(truth).max(axis=0, where=known, initial=1e-300)
        scaled, weights = np.where(known, truth / peak, 0), known * weights[:, None].astype(float)
        mean = np.average(scaled, 0, weights)
        std = np.sqrt(np.average((scaled - mean) ** 2, 0, weights))
        std *= std > 1e-14 * abs(mean)  # Anything less is the rounding error of a constant.
        skewed = np.average((scaled - mean) ** 3, 0, weights) > _LONG_TAIL_SKEWNESS * std**3
        logarithmic = allow_log_link and bool(skewed.all() and std.all() and scaled.min() >= 0)
        scale = [0 * mean, mean] if logarithmic else [mean, std]
        return cls(peak * np.array(scale), extremes(truth), logarithmic)

    def output_scale(self, towards: np.ndarray) -> np.ndarray:
        return self.scale[1, towards, None]

    @property
    def link(self) -> int:
        return TWEEDIE if self.logarithmic else IDENTITY

    @cached_property
    def prior(self) -> np.ndarray:
        return np.zeros(self.scale.shape[1], np.float32)

    def known(self, truth: np.ndarray) -> np.ndarray:
        return ~np.isnan(truth).all(axis=1)

    def encoded(self, truth: np.ndarray) -> np.ndarray:
        centre, unit = self.scale
        return np.ascontiguousarray((truth - centre) / np.where(unit > 0, unit, np.inf), np.float32)

    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        if self.logarithmic:
            root = np.exp(np.clip(logits, -LOG_LIMIT, LOG_LIMIT) / 2)  # The mean's square root.
            return np.nansum(2 * (np.sqrt(encoded) - root) ** 2 / root, axis=1)
        return np.nansum((logits - encoded) ** 2, axis=1) / 2

    def dispersion(self, loss: float) -> float:
        return max(2 * loss / self.width, 1e-6)

    def linearised(self, encoded: np.ndarray) -> np.ndarray:
        if not self.logarithmic:
            return encoded
        # Zero has no logarithm, so values are raised to half the positive ones' first percentile.
        return np.log(np.maximum(encoded, np.percentile(encoded[encoded > 0], 1) / 2))

    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Leave the scores as they are, except for an offset under the log link.

        Least squares on logarithms predicts geometric means, which are lower than means. The
        offset that minimises the deviance corrects this, and has a closed form.
        """
        if not self.logarithmic:
            return np.eye(self.width), np.zeros(self.width)
        root = np.exp(np.clip(scores, -LOG_LIMIT, LOG_LIMIT) / 2)
        observed = weights @ np.nan_to_num(encoded / root)
        expected = weights @ (root * ~np.isnan(encoded))
        return np.eye(self.width), np.log((observed + 1e-9) / (expected + 1e-9))

    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        """Give the predicted means on the encoded target's scale."""
        means = np.exp(np.clip(logits, -LOG_LIMIT, LOG_LIMIT)) if self.logarithmic else logits
        return np.clip(means, *self._scaled_bounds.astype(logits.dtype))

    @cached_property
    def _scaled_bounds(self) -> np.ndarray:
        """(2, outputs): `bounds` on the encoded target's scale, and within the range of float32."""
        centre, unit = self.scale
        return np.clip((self.bounds - centre) / np.where(unit > 0, unit, 1), -1e30, 1e30)

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return np.clip(self.coordinates(logits) * self.scale[1] + self.scale[0], *self.bounds)

    @property
    def shift_and_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.prior, np.ascontiguousarray(self._scaled_bounds, np.float32)
