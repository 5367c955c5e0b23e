"""A context: what the units' values mean, and the loss that they bring to the map.

A prediction is the mean of the units' predictions, weighted by the activation. Each loss spends a
share β on the loss of the single units, which makes the winner's own value a good prediction too.
Rows without a target cost nothing.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

#: β
UNIT_SHARE = 0.25


class Pull(NamedTuple):
    """A batch's summed loss, and its gradients."""

    loss: float
    #: (n, units)
    at_activation: np.ndarray
    #: (units, outputs)
    at_values: np.ndarray


class Context(ABC):
    """One kind of target. The trainer, the encoder and the map layer are the same for all."""

    #: The learning rate of the units' values.
    rate: ClassVar[float]

    @abstractmethod
    def start_values(self) -> np.ndarray:
        """(outputs,): the values of a unit that knows nothing."""

    @abstractmethod
    def table(self, values: np.ndarray) -> np.ndarray:
        """(units, outputs): what each unit predicts, given its smoothed values."""

    @abstractmethod
    def pull(self, activation: np.ndarray, values: np.ndarray, targets: np.ndarray) -> Pull:
        """The loss of a batch."""

    @abstractmethod
    def known(self, targets: np.ndarray) -> np.ndarray:
        """(n,): which rows have a target."""

    @abstractmethod
    def calibrate(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        """Outputs drawn towards those of a model that knows nothing, which they reach at 0."""

    @abstractmethod
    def misfit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(n,): each row's held-out loss."""

    @property
    def sketch_share(self) -> float:
        """How much of the usual weight the sketch gets beside this context."""
        return 1.0

    def make_room(self, values: np.ndarray, targets: np.ndarray) -> bool:
        """Change `values` if training has ruled some of `targets` out, and say whether it had."""
        return False

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """(n,): codes that a split should keep in proportion."""
        return self.known(targets).astype(np.int8)

    def worth(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n,): how much each row counts when a model is judged, given its sample weight."""
        return weights

    def draw_weights(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n,): how often each row is drawn. Rows without a target fill at most half a batch."""
        known = self.known(targets)
        labelled, unlabelled = weights[known].sum(), weights[~known].sum()
        if unlabelled > labelled > 0:
            return np.where(known, weights, weights * (labelled / unlabelled))
        return weights
