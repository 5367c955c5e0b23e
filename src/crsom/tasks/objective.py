"""A head: how a task's outputs follow from logits, and the loss that training lowers."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from crsom.runtime.records import record
from crsom.tasks.links import write_gradients

SUMMARY_WIDTH = 32


@record()
class Objective(ABC):
    """All that training needs to know of a task. Logits have shape (n, `width`).

    The **ideal** is the truth as the means that perfect logits would give, with NaN for a gap.
    """

    #: The name in model files.
    kind: ClassVar[str]

    @property
    @abstractmethod
    def link(self) -> int: ...

    @property
    @abstractmethod
    def prior(self) -> np.ndarray:
        """(width,): the logits of a model that knows nothing."""

    @property
    def width(self) -> int:
        return len(self.prior)

    @abstractmethod
    def known(self, truth: np.ndarray) -> np.ndarray:
        """(n,): which rows have anything to teach."""

    def strata(self, truth: np.ndarray) -> np.ndarray:
        """(n,): codes that a split should keep in proportion."""
        return self.known(truth).astype(np.int8)

    @abstractmethod
    def encoded(self, truth: np.ndarray) -> np.ndarray:
        """(n, width), in float32."""

    @abstractmethod
    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """(n,): each row's loss, which is 0 for perfect logits."""

    def gradients(self, logits: np.ndarray, encoded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss's negative gradient at the logits, and its second derivative."""
        residual, hessian = np.empty((2, *logits.shape), np.float32)
        write_gradients(
            self.link, np.ascontiguousarray(logits, np.float32), encoded, residual, hessian
        )
        return residual, hessian

    def dispersion(self, loss: float) -> float:
        """What a loss is divided by to be a log likelihood, given a good model's mean `loss`."""
        return 1.0

    def linearised(self, encoded: np.ndarray) -> np.ndarray:
        """What least squares should fit."""
        return encoded

    def summary(self, truth: np.ndarray) -> np.ndarray:
        """(n, at most a few dozen): the targets from which a column's derived numbers learn."""
        return self.linearised(self.encoded(truth)[:, :SUMMARY_WIDTH])

    @abstractmethod
    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset that make logits, less the prior, of held-out linear `scores`."""

    @abstractmethod
    def outputs(self, logits: np.ndarray) -> np.ndarray:
        """(n, outputs): probabilities, or values in the user's units."""

    @abstractmethod
    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        """(n, outputs): the outputs, on a scale on which equal distances matter equally."""

    def balance(self, truth: np.ndarray) -> np.ndarray:
        """(n,): how much of a map, or of a sample, each row should get beside the others."""
        return np.ones(len(truth), np.float32)

    @property
    @abstractmethod
    def reading(self) -> tuple[np.ndarray, np.ndarray]:
        """For `read_off`: what is first added to logits, and the float32 bounds of the means."""

    def unit(self, towards: np.ndarray) -> np.ndarray:
        """(n, 1): what brings each row's output from the head's scale to the user's."""
        return np.ones((len(towards), 1))
