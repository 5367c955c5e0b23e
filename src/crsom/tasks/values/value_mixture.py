"""The loss of a mixture of units that each hold standardised values."""

import numpy as np

from crsom.lattice.grid import Grid
from crsom.runtime.records import record
from crsom.tasks.mixture_loss import UNIT_SHARE, Gradients, MixtureLoss
from crsom.tasks.values.deviance import Deviance

#: This weight makes the gradient of a standardised squared error about as large as a log loss's.
VALUE_WEIGHT = 2.5


@record("objective")
class ValueMixture(MixtureLoss):
    """The mixture loss for regression.

    Unit j predicts v_j. The loss is `VALUE_WEIGHT` times the mean over the outputs of (1 − β) (Σ
    a_j v_j − y)² + β Σ a_j (v_j − y)².
    """

    kind, rate = "regression", 0.05
    objective: Deviance

    def start_values(self) -> np.ndarray:
        return self.objective.prior

    def loss_and_gradients(
        self, activation: np.ndarray, values: np.ndarray, truth: np.ndarray, grid: Grid
    ) -> Gradients:
        # The loss equals (mean − y)² + β (mean square − mean²), where both means are weighted by
        # the activations. One product with a table of the values and their squares gives both.
        width, encoded = values.shape[1], self.objective.encoded(truth)
        table = np.concatenate([values, values * values], axis=1)
        mixed = activation @ table
        known, mean = encoded == encoded, mixed[:, :width]
        error = np.where(known, mean - encoded, 0)
        weights = known * values.dtype.type(VALUE_WEIGHT / width)
        loss = np.vdot(weights, error * error + UNIT_SHARE * (mixed[:, width:] - mean * mean))
        at_mixed = np.hstack([2 * weights * (error - UNIT_SHARE * mean), UNIT_SHARE * weights])
        at_table = activation.T @ at_mixed
        at_values = at_table[:, :width] + 2 * values * at_table[:, width:]
        return Gradients(float(loss), at_mixed @ table.T, at_values)

    def logits(self, mixed: np.ndarray) -> np.ndarray:
        return mixed

    def outputs(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        means = min(temperature, 1.0) * mixed * self.objective.scale[1] + self.objective.scale[0]
        return np.clip(means, *self.objective.bounds)
