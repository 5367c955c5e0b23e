"""The head for classes: one logit for two of them, and one each for more."""

from functools import cached_property

import numpy as np

from crsom.runtime.records import record
from crsom.tasks.classes.labels import UNLABELLED
from crsom.tasks.links import LOGIT
from crsom.tasks.objective import SUMMARY_WIDTH, Objective

#: Coordinates take a step of this height, and this steep, where the likeliest class changes. The
#: units then part along that border, so a row's unit has the colour of its prediction.
BORDER_STEP, BORDER_SHARPNESS = 0.3, 20.0


@record("counts shares")
class LogLoss(Objective):
    """Training takes the classes as they come. Class weights only shift the final logits."""

    kind = "classification"
    #: The summed sample weight of each class.
    counts: np.ndarray
    #: The classes' shares in the table whose probabilities the user wants.
    shares: np.ndarray

    @property
    def link(self) -> int:
        return LOGIT

    @cached_property
    def natural(self) -> np.ndarray:
        """The classes' shares in training. One that has not come yet is merely very rare."""
        floor = min(self.counts[self.counts > 0].min() / 2, self.counts.sum() / 1_000)
        return np.maximum(self.counts, floor) / np.maximum(self.counts, floor).sum()

    @cached_property
    def prior(self) -> np.ndarray:
        return self.narrow(np.log(self.natural)).astype(np.float32)

    @cached_property
    def shift(self) -> np.ndarray:
        """(classes,): what the class weights add to the log probabilities."""
        return np.log(np.maximum(self.shares, 1e-9) / self.natural) * (self.counts > 0)

    def narrow(self, each: np.ndarray) -> np.ndarray:
        """A number for each class, as logits."""
        return each[..., 1:] - each[..., :1] if len(self.counts) == 2 else each

    def _widen(self, logits: np.ndarray) -> np.ndarray:
        return np.concatenate([0 * logits, logits], -1) if len(self.counts) == 2 else logits

    def known(self, truth: np.ndarray) -> np.ndarray:
        return truth != UNLABELLED

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def encoded(self, truth: np.ndarray) -> np.ndarray:
        return self._indicators(truth, np.arange(len(self.counts))[-self.width :])

    def summary(self, truth: np.ndarray) -> np.ndarray:
        return self._indicators(truth, np.argsort(-self.counts)[-self.width :][:SUMMARY_WIDTH])

    @staticmethod
    def _indicators(truth: np.ndarray, classes: np.ndarray) -> np.ndarray:
        encoded = (truth[:, None] == classes).astype(np.float32)
        encoded[truth == UNLABELLED] = np.nan
        return encoded

    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        if self.width == 1:
            return np.logaddexp(0, logits[:, 0] * (1 - 2 * encoded[:, 0]))
        logits = logits - logits.max(axis=1, keepdims=True)
        return np.log(np.exp(logits).sum(axis=1)) - np.vecdot(logits, encoded)

    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Linear discriminant analysis, which also finds a class that lies between two others."""
        members = np.hstack([1 - encoded, encoded]) if self.width == 1 else encoded
        weighted = members * weights[:, None]
        means = weighted.T @ scores / np.maximum(weighted.sum(axis=0), 1e-9)[:, None]
        within = scores - members @ means
        spread = (within.T * weights) @ within / weights.sum()
        # The scores sum to zero, and few rows estimate their covariance badly.
        shrinkage = 1e-3 + 0.2 * self.width / len(scores)
        spread += np.eye(self.width) * (shrinkage * spread.trace() / self.width + 1e-4)
        directions = np.linalg.solve(spread, means.T)
        # A few held-out rows are unlike the rows that were left to train on, so scores on noise
        # tend to point the wrong way. Turning them round would pass for skill.
        if np.trace(self.narrow(directions)) < 0:
            directions *= 0
        return self.narrow(directions), self.narrow(-0.5 * np.vecdot(directions.T, means))

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return _softmax(self._widen(logits) + self.shift.astype(logits.dtype))

    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        """Square roots, for Hellinger's distance: 1% to 5% is as far as 40% to 50%."""
        odds = self._widen(logits) + self.shift.astype(logits.dtype)
        return np.sqrt(_softmax(odds)) + BORDER_STEP * _softmax(BORDER_SHARPNESS * odds)

    def balance(self, truth: np.ndarray) -> np.ndarray:
        """Classes are evened out, though a handful of rows do not get a whole class's share."""
        evened = 1 / np.maximum(self.natural * len(self.counts), 0.04)
        return np.append(evened, 1).astype(np.float32)[truth]

    @property
    def reading(self) -> tuple[np.ndarray, np.ndarray]:
        return self.narrow(self.shift), np.empty((2, 0), np.float32)


def _softmax(logits: np.ndarray) -> np.ndarray:
    """With a floor, since the denormal numbers below it stall a CPU."""
    odds = logits - logits.max(axis=-1, keepdims=True)
    np.exp(np.maximum(odds, -30, out=odds), out=odds)
    return odds / odds.sum(axis=-1, keepdims=True)
