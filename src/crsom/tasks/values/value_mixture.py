"""The loss of a mixture of units that each hold standardised values."""

import numpy as np

from crsom.lattice.grid import Grid
from crsom.runtime.records import record
from crsom.tasks.mixture_loss import UNIT_SHARE, Gradients, MixtureLoss
from crsom.tasks.values.deviance import Deviance

#: Makes the squared error of a standardised target pull about as hard as a log loss does.
VALUE_WEIGHT = 2.5


@record("objective")
class ValueMixture(MixtureLoss):
    """loss = weight × the mean over outputs of (1 − β) (Σ a_j v_j − y)² + β Σ a_j (v_j − y)²."""

    kind, rate = "regression", 0.05
    objective: Deviance

    def start_values(self) -> np.ndarray:
        return self.objective.prior

    def loss_and_gradients(
        self, activation: np.ndarray, values: np.ndarray, truth: np.ndarray, grid: Grid
    ) -> Gradients:
        # The loss is also (mean − y)² + β (mean square − mean²): two mixtures of one table.
        count, encoded = values.shape[1], self.objective.encoded(truth)
        table = np.concatenate([values, values * values], axis=1)
        mixed = activation @ table
        known, mean = encoded == encoded, mixed[:, :count]
        miss = np.where(known, mean - encoded, 0)
        weights = known * values.dtype.type(VALUE_WEIGHT / count)
        loss = np.vdot(weights, miss * miss + UNIT_SHARE * (mixed[:, count:] - mean * mean))
        error = np.concatenate([2 * weights * (miss - UNIT_SHARE * mean), UNIT_SHARE * weights], 1)
        at_table = activation.T @ error
        at_values = at_table[:, :count] + 2 * values * at_table[:, count:]
        return Gradients(float(loss), error @ table.T, at_values)

    def logits(self, mixed: np.ndarray) -> np.ndarray:
        return mixed

    def outputs(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        means = min(temperature, 1.0) * mixed * self.objective.scale[1] + self.objective.scale[0]
        return np.clip(means, *self.objective.bounds)
