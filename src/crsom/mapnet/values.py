"""The context of quantities: one output or many."""

from dataclasses import dataclass

import numpy as np

from crsom.mapnet.context import UNIT_SHARE, Context, Pull

#: Makes the squared error of a standardised target pull about as hard as a log loss does.
VALUE_WEIGHT = 2.5


@dataclass(frozen=True)
class Values(Context):
    """loss = weight × the mean over outputs of (1 − β) (Σ a_j v_j − y)² + β Σ a_j (v_j − y)².

    The targets y are standardised, and NaN where they are missing.
    """

    n_outputs: int
    weight: float = VALUE_WEIGHT
    rate = 0.05

    def start_values(self) -> np.ndarray:
        return np.zeros(self.n_outputs)

    def table(self, values: np.ndarray) -> np.ndarray:
        return values

    def pull(self, activation: np.ndarray, values: np.ndarray, targets: np.ndarray) -> Pull:
        # The loss is also (mean − y)² + β (mean square − mean²): two mixtures of one table.
        count = self.n_outputs
        table = np.concatenate([values, values * values], axis=1)
        mixed = activation @ table
        known, mean = targets == targets, mixed[:, :count]
        miss = np.where(known, mean - targets, 0)
        weights = known * values.dtype.type(self.weight / count)
        loss = np.vdot(weights, miss * miss + UNIT_SHARE * (mixed[:, count:] - mean * mean))
        error = np.concatenate([2 * weights * (miss - UNIT_SHARE * mean), UNIT_SHARE * weights], 1)
        at_table = activation.T @ error
        at_values = at_table[:, :count] + 2 * values * at_table[:, count:]
        return Pull(float(loss), error @ table.T, at_values)

    def known(self, targets: np.ndarray) -> np.ndarray:
        return ~np.isnan(targets).all(axis=1)

    def calibrate(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        return min(temperature, 1.0) * mixed

    def misfit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.nanmean((outputs - targets) ** 2, axis=1)
