"""The objective for classification: the log loss, or cross-entropy."""

from functools import cached_property

import numpy as np

from crsom.runtime.records import record
from crsom.tasks.classes.labels import UNLABELLED
from crsom.tasks.links import LOGIT
from crsom.tasks.objective import SUMMARY_WIDTH, Objective

# `coordinates` adds a smooth step of this height and steepness where the likeliest class changes.
# The map's units then divide along that border, so a row's unit has the colour of its prediction.
_BORDER_STEP, _BORDER_SHARPNESS = 0.3, 20.0


@record("counts shares")
class LogLoss(Objective):
    """The log loss, with one logit for two classes and one for each class when there are more.

    Training never reweights the classes. Class weights are applied afterwards, as a `shift` of the
    logits, which is the usual correction for a change of prior.
    """

    kind, link = "classification", LOGIT
    #: The summed sample weight of each class.
    counts: np.ndarray
    #: The classes' shares after class weights. The outputs are calibrated for these shares.
    shares: np.ndarray

    @cached_property
    def natural(self) -> np.ndarray:
        """(classes,): the classes' shares in the training rows.

        A class that a stream has not yet shown is counted as half the rarest class, or as a
        thousandth of the rows if that is less, so that its logit is finite.
        """
        floor = min(self.counts[self.counts > 0].min() / 2, self.counts.sum() / 1_000)
        return np.maximum(self.counts, floor) / np.maximum(self.counts, floor).sum()

    @cached_property
    def prior(self) -> np.ndarray:
        return self.narrow(np.log(self.natural)).astype(np.float32)

    @cached_property
    def shift(self) -> np.ndarray:
        """(classes,): what the class weights add to the log probabilities."""
        return np.log(np.maximum(self.shares, 1e-9) / self.natural) * (self.counts > 0)

    def narrow(self, per_class: np.ndarray) -> np.ndarray:
        """Convert a last axis with one number for each class to logits.

        For two classes the logit is the second number less the first. Otherwise nothing changes.
        """
        return per_class[..., 1:] - per_class[..., :1] if len(self.counts) == 2 else per_class

    def _widen(self, logits: np.ndarray) -> np.ndarray:
        """Convert logits to one number for each class, which reverses `narrow`."""
        return np.concatenate([0 * logits, logits], -1) if len(self.counts) == 2 else logits

    def known(self, truth: np.ndarray) -> np.ndarray:
        return truth != UNLABELLED

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def encoded(self, truth: np.ndarray) -> np.ndarray:
        return _one_hot(truth, np.arange(len(self.counts))[-self.width :])

    def summary(self, truth: np.ndarray) -> np.ndarray:
        """Give indicators of the commonest classes or, for two classes, of the rarer."""
        return _one_hot(truth, np.argsort(-self.counts)[-self.width :][:SUMMARY_WIDTH])

    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        if self.width == 1:
            return np.logaddexp(0, logits[:, 0] * (1 - 2 * encoded[:, 0]))
        logits = logits - logits.max(axis=1, keepdims=True)
        return np.log(np.exp(logits).sum(axis=1)) - np.vecdot(logits, encoded)

    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Use linear discriminant analysis, which can find a class that lies between others."""
        one_hot = np.hstack([1 - encoded, encoded]) if self.width == 1 else encoded
        weighted = one_hot * weights[:, None]
        means = weighted.T @ scores / np.maximum(weighted.sum(axis=0), 1e-9)[:, None]
        within = scores - one_hot @ means
        covariance = (within.T * weights) @ within / weights.sum()
        # The covariance is shrunk towards a multiple of the identity: always a little, because
        # scores that sum to zero make it singular, and more when there are few rows per class.
        shrinkage = 1e-3 + 0.2 * self.width / len(scores)
        covariance += np.eye(self.width) * (shrinkage * covariance.trace() / self.width + 1e-4)
        directions = np.linalg.solve(covariance, means.T)
        # On pure noise, out-of-fold scores correlate negatively with the target, because leaving
        # rows out moves the training mean away from them. Reversing such scores would look like
        # skill, so they are dropped.
        if np.trace(self.narrow(directions)) < 0:
            directions *= 0
        return self.narrow(directions), self.narrow(-0.5 * np.vecdot(directions.T, means))

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return _softmax(self._widen(logits) + self.shift.astype(logits.dtype))

    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        """Take the probabilities' square roots, so that distances are Hellinger distances.

        A change in a small probability then counts for more than the same change in a large one.
        """
        shifted = self._widen(logits) + self.shift.astype(logits.dtype)
        return np.sqrt(_softmax(shifted)) + _BORDER_STEP * _softmax(_BORDER_SHARPNESS * shifted)

    def balance(self, truth: np.ndarray) -> np.ndarray:
        """Weight rows inversely to their class's share, as "balanced" class weights do.

        The weight is at most 25, so that a handful of rows do not get a whole class's share.
        """
        weights = 1 / np.maximum(self.natural * len(self.counts), 0.04)
        return np.append(weights, 1).astype(np.float32)[truth]

    @property
    def shift_and_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.narrow(self.shift), np.empty((2, 0), np.float32)


def _one_hot(truth: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n, classes): 1 where a row is of that class and 0 where not; NaN if it is unlabelled."""
    encoded = (truth[:, None] == classes).astype(np.float32)
    encoded[truth == UNLABELLED] = np.nan
    return encoded


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Compute the softmax, with a floor on the powers because denormal numbers are very slow."""
    odds = logits - logits.max(axis=-1, keepdims=True)
    np.exp(np.maximum(odds, -30, out=odds), out=odds)
    return odds / odds.sum(axis=-1, keepdims=True)
