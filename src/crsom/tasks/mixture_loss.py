"""The loss of a mixture of units, which is the network that `encoder=None` trains.

Each unit j holds values, from which it predicts. The network's prediction is the mean of the units'
predictions, weighted by their activations a_j. The loss is (1 − β) times the loss of that mixture,
plus β times the activation-weighted loss of the single units. The second term makes the winner's
prediction a good one on its own. Rows without a target add nothing.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from crsom.lattice.grid import Grid
from crsom.runtime.records import record
from crsom.tasks.objective import Objective

#: β, the weight of the single units' loss.
UNIT_SHARE = 0.25


class Gradients(NamedTuple):
    """A batch's summed loss, and its gradients."""

    loss: float
    #: (n, units): with respect to the activations.
    at_activation: np.ndarray
    #: (units, outputs): with respect to the units' values.
    at_values: np.ndarray


@record("objective")
class MixtureLoss(ABC):
    """One task's mixture loss. `choosing.mixture_loss` picks the subclass for an objective."""

    objective: Objective

    #: The name in model files.
    kind: ClassVar[str]
    #: The learning rate of the units' values.
    rate: ClassVar[float]

    @abstractmethod
    def start_values(self) -> np.ndarray:
        """(outputs,): the values that every unit has before training."""

    def table(self, values: np.ndarray) -> np.ndarray:
        """(units, outputs): what each unit predicts, given its smoothed values."""
        return values

    def draw_weights(self, truth: np.ndarray) -> np.ndarray:
        """(n,): each row's relative chance of being drawn into a training batch."""
        return np.ones(len(truth), np.float32)

    @abstractmethod
    def loss_and_gradients(
        self, activation: np.ndarray, values: np.ndarray, truth: np.ndarray, grid: Grid
    ) -> Gradients:
        """Evaluate a batch, given its `activation` (n, units) and the units' smoothed `values`."""

    @abstractmethod
    def logits(self, mixed: np.ndarray) -> np.ndarray:
        """Convert the mixture's predictions to the objective's logits, less its prior."""

    @abstractmethod
    def outputs(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        """Convert the mixture's predictions to probabilities, or to values in the user's units.

        `temperature` multiplies their departure from the prior, so at 0 every row gets the prior.
        """
