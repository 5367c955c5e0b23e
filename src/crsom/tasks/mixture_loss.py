"""What a mixture's units predict, and the loss that trains them.

Each loss spends a share β on the loss of the single units, which makes the winner's own value a
good prediction too. Rows without a target cost nothing.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from crsom.lattice.grid import Grid
from crsom.runtime.records import record
from crsom.tasks.objective import Objective

#: β
UNIT_SHARE = 0.25


class Gradients(NamedTuple):
    """Of a batch's summed loss."""

    loss: float
    #: (n, units)
    at_activation: np.ndarray
    #: (units, outputs)
    at_values: np.ndarray


@record("objective")
class MixtureLoss(ABC):
    """One task's version of that loss."""

    objective: Objective

    #: The name in model files, and the learning rate of the values.
    kind: ClassVar[str]
    rate: ClassVar[float]

    @abstractmethod
    def start_values(self) -> np.ndarray:
        """(outputs,): the values of a unit that knows nothing."""

    def table(self, values: np.ndarray) -> np.ndarray:
        """(units, outputs): what each unit predicts, given its smoothed values."""
        return values

    def draw_weights(self, truth: np.ndarray) -> np.ndarray:
        return np.ones(len(truth), np.float32)

    @abstractmethod
    def loss_and_gradients(
        self, activation: np.ndarray, values: np.ndarray, truth: np.ndarray, grid: Grid
    ) -> Gradients: ...

    @abstractmethod
    def logits(self, mixed: np.ndarray) -> np.ndarray:
        """Mixed predictions as the head's logits, less its prior."""

    @abstractmethod
    def outputs(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        """Mixed predictions as users get them. At a temperature of 0 they say nothing."""
