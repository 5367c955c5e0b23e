"""The loss of a mixture of units that each hold class probabilities."""

from typing import Self

import numpy as np

from crsom.lattice.grid import Grid
from crsom.runtime.records import record
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.mixture_loss import UNIT_SHARE, Gradients, MixtureLoss

# A unit's logits are kept within this of its highest, so that every log probability is finite.
_LOWEST_LOGIT = -16.0
# The weight of the compactness penalty when `compactness` is 1.
_COMPACTNESS_WEIGHT = 12.0
# A rarer class is oversampled to about this share of the batches, or it would get no units of its
# own. `outputs` corrects the probabilities for the oversampling.
_LEAST_DRAWN_SHARE = 0.02


@record("objective drawn compactness")
class ClassMixture(MixtureLoss):
    """The mixture loss for classification.

    Unit j predicts Q_j = softmax(values_j). For a row of class y, the loss is −(1 − β) log Σ a_j
    Q_jy − β Σ a_j log Q_jy. Compactness adds a penalty Σ a_j g², where g is the grid distance from
    unit j to the centre of y's territory. This gathers each class in one region.
    """

    kind, rate = "classification", 0.2
    objective: LogLoss
    #: Each class's share of the rows that training draws.
    drawn: np.ndarray
    compactness: float

    @classmethod
    def of(cls, objective: LogLoss, compactness: float) -> Self:
        shares = objective.shares
        drawn = np.where(objective.counts > 0, np.maximum(shares, _LEAST_DRAWN_SHARE), shares)
        return cls(objective, drawn / drawn.sum(), compactness)

    def start_values(self) -> np.ndarray:
        return np.log(np.maximum(self.drawn, _LEAST_DRAWN_SHARE / 2))

    def table(self, values: np.ndarray) -> np.ndarray:
        logits = np.maximum(values - values.max(axis=1, keepdims=True), _LOWEST_LOGIT)
        return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

    def draw_weights(self, truth: np.ndarray) -> np.ndarray:
        # An unlabelled row's truth is -1, which indexes the appended 1.
        return np.append(self.drawn / self.objective.natural, 1).astype(np.float32)[truth]

    def loss_and_gradients(
        self, activation: np.ndarray, values: np.ndarray, truth: np.ndarray, grid: Grid
    ) -> Gradients:
        table, known = self.table(values), self.objective.known(truth)[:, None]
        # The terms that are linear in the activations: first by class and unit, then by row.
        costs = -UNIT_SHARE * np.log(table.T)
        if self.compactness:
            costs += _COMPACTNESS_WEIGHT * self.compactness**2 * _squared_distances(grid, table.T)
        likelihoods, costs = table.T[truth], costs[truth] * known
        mixed = np.vecdot(activation, likelihoods)[:, None]
        # The negative gradient of the mixture's log loss with respect to the activations.
        ratios = (1 - UNIT_SHARE) * known * likelihoods / mixed
        one_hot = truth[:, None] == np.arange(table.shape[1])
        # (units, classes): how much of each class's rows each unit is responsible for.
        responsibility = (activation * (ratios + UNIT_SHARE)).T @ one_hot
        loss = np.vdot(activation, costs) - (1 - UNIT_SHARE) * np.sum(known * np.log(mixed))
        at_values = table * responsibility.sum(axis=1, keepdims=True) - responsibility
        return Gradients(float(loss), (costs - ratios).astype(values.dtype), at_values)

    def logits(self, mixed: np.ndarray) -> np.ndarray:
        return self.objective.narrow(np.log(mixed / self.drawn))

    def outputs(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        drawn, shares = self.drawn.astype(mixed.dtype), self.objective.shares.astype(mixed.dtype)
        odds = shares * (mixed / drawn) ** temperature
        return odds / odds.sum(axis=1, keepdims=True)


def _squared_distances(grid: Grid, table: np.ndarray) -> np.ndarray:
    """(classes, units): each unit's squared grid distance from the centre of each class.

    The unit of length is half the map's longer side. `table` is (classes, units).
    """
    weights = (table / table.max(axis=1, keepdims=True)) ** 2
    # Offsets are taken from each class's best unit, so that a territory may cross a wrapped edge.
    steps = grid.offset(grid.coordinates[table.argmax(axis=1), None], grid.coordinates)
    centres = np.einsum("ku,kud->kd", weights / weights.sum(axis=1, keepdims=True), steps)
    return ((steps - centres[:, None]) ** 2).sum(axis=2) / (max(grid.shape) / 2) ** 2
