"""The base class of objectives: the loss that training minimises, and how logits become outputs."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from crsom.runtime.records import record
from crsom.tasks.links import write_gradients

#: Target encoding and text scores learn from at most this many outputs, as each adds a feature.
SUMMARY_WIDTH = 32


@record()
class Objective(ABC):
    """All that training needs to know about a task. A subclass's fields are saved with the model.

    The **truth** is the array that `Target.encode` makes of y. The **encoded** target is the truth
    as the means that perfect logits would give, such as one-hot classes or standardised values,
    with NaN where it is missing. **Logits** are a predictor's raw scores, in regression too. The
    encoded target and the logits both have shape (n, `width`).

    A subclass implements the abstract methods. The others have defaults, of which `gradients` must
    not be overridden, because the kernels go by `link` and never call it. The package's docstring
    lists the other places where a new objective needs an entry.
    """

    #: The name in model files, which must differ from that of every other objective.
    kind: ClassVar[str]

    @property
    @abstractmethod
    def link(self) -> int:
        """The number in `links.py` that selects this objective's branch in the kernels."""

    @property
    @abstractmethod
    def prior(self) -> np.ndarray:
        """(width,): the constant logits from which training starts (LightGBM's initial score)."""

    @property
    def width(self) -> int:
        """The number of logits for each row."""
        return len(self.prior)

    @abstractmethod
    def known(self, truth: np.ndarray) -> np.ndarray:
        """(n,): whether each row has at least one output to train on."""

    def strata(self, truth: np.ndarray) -> np.ndarray:
        """(n,): the codes by which the validation split is stratified."""
        return self.known(truth).astype(np.int8)

    @abstractmethod
    def encoded(self, truth: np.ndarray) -> np.ndarray:
        """(n, width): the encoded target, in contiguous float32."""

    @abstractmethod
    def loss(self, logits: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """(n,): each row's loss, which is 0 for perfect logits."""

    def gradients(self, logits: np.ndarray, encoded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss's negative gradient at the logits, and its Hessian's diagonal."""
        logits = np.ascontiguousarray(logits, np.float32)
        residual, hessian = np.empty((2, *logits.shape), np.float32)
        write_gradients(self.link, logits, encoded, residual, hessian)
        return residual, hessian

    def dispersion(self, loss: float) -> float:
        """Estimate the dispersion, as in a generalised linear model, from a good fit's mean `loss`.

        A loss divided by the dispersion is a negative log likelihood.
        """
        return 1.0

    def linearised(self, encoded: np.ndarray) -> np.ndarray:
        """Transform the encoded target into what the linear model fits by least squares."""
        return encoded

    def summary(self, truth: np.ndarray) -> np.ndarray:
        """(n, at most `SUMMARY_WIDTH`): the targets from which derived numbers are learned."""
        return self.linearised(self.encoded(truth)[:, :SUMMARY_WIDTH])

    @abstractmethod
    def calibration(
        self, scores: np.ndarray, encoded: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit an affine map from the linear model's out-of-fold `scores` to logits.

        Returns the matrix and the offset, such that logits = prior + scores @ matrix + offset.
        """

    @abstractmethod
    def outputs(self, logits: np.ndarray) -> np.ndarray:
        """(n, outputs): probabilities, or values in the user's units."""

    @abstractmethod
    def coordinates(self, logits: np.ndarray) -> np.ndarray:
        """(n, outputs): the outputs on the scale that the map is laid out by.

        Equal distances on this scale should matter equally to a user.
        """

    def balance(self, truth: np.ndarray) -> np.ndarray:
        """(n,): weights that give rows with a rare target more of a sample, and of the map."""
        return np.ones(len(truth), np.float32)

    @property
    @abstractmethod
    def shift_and_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """For `inverse_link`: a shift to add to the logits, and the means' float32 bounds."""

    def output_scale(self, towards: np.ndarray) -> np.ndarray:
        """(n, 1): the factors that take `inverse_link`'s outputs to the user's units.

        `towards` is the number of the output that was read for each row.
        """
        return np.ones((len(towards), 1))
