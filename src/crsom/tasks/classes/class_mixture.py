"""The loss of a mixture of units that each hold class probabilities."""

from typing import Self

import numpy as np

from crsom.lattice.grid import Grid
from crsom.runtime.records import record
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.mixture_loss import UNIT_SHARE, Gradients, MixtureLoss

_LOWEST_LOGIT = -16.0
_STRONGEST_ISLAND_PULL = 12.0
# A rarer class is drawn this often in training, or it would get no territory. The probabilities
# are then corrected back.
_RAREST_DRAWN = 0.02


@record("objective drawn compactness")
class ClassMixture(MixtureLoss):
    """Q_j = softmax(values_j); loss = −(1 − β) log Σ a_j Q_jy − β Σ a_j log Q_jy.

    Compactness adds Σ a_j g²(j, the centre of y's territory), which draws a class to an island.
    """

    kind, rate = "classification", 0.2
    objective: LogLoss
    #: Each class's share of the rows that training draws.
    drawn: np.ndarray
    compactness: float

    @classmethod
    def of(cls, objective: LogLoss, compactness: float) -> Self:
        shares = objective.shares
        drawn = np.where(objective.counts > 0, np.maximum(shares, _RAREST_DRAWN), shares)
        return cls(objective, drawn / drawn.sum(), compactness)

    def start_values(self) -> np.ndarray:
        return np.log(np.maximum(self.drawn, _RAREST_DRAWN / 2))

    def table(self, values: np.ndarray) -> np.ndarray:
        logits = np.maximum(values - values.max(axis=1, keepdims=True), _LOWEST_LOGIT)
        return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

    def draw_weights(self, truth: np.ndarray) -> np.ndarray:
        return np.append(self.drawn / self.objective.natural, 1).astype(np.float32)[truth]

    def loss_and_gradients(
        self, activation: np.ndarray, values: np.ndarray, truth: np.ndarray, grid: Grid
    ) -> Gradients:
        table, known = self.table(values), self.objective.known(truth)[:, None]
        costs = -UNIT_SHARE * np.log(table.T)
        if self.compactness:
            costs += _STRONGEST_ISLAND_PULL * self.compactness**2 * _remoteness(grid, table.T)
        chances, costs = table.T[truth], costs[truth] * known
        mixed = np.vecdot(activation, chances)[:, None]
        pulls = (1 - UNIT_SHARE) * known * chances / mixed
        members = truth[:, None] == np.arange(table.shape[1])
        credit = (activation * (pulls + UNIT_SHARE)).T @ members
        loss = np.vdot(activation, costs) - (1 - UNIT_SHARE) * np.sum(known * np.log(mixed))
        at_values = table * credit.sum(axis=1, keepdims=True) - credit
        return Gradients(float(loss), (costs - pulls).astype(values.dtype), at_values)

    def logits(self, mixed: np.ndarray) -> np.ndarray:
        return self.objective.narrow(np.log(mixed / self.drawn))

    def outputs(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        drawn, shares = self.drawn.astype(mixed.dtype), self.objective.shares.astype(mixed.dtype)
        odds = shares * (mixed / drawn) ** temperature
        return odds / odds.sum(axis=1, keepdims=True)


def _remoteness(grid: Grid, table: np.ndarray) -> np.ndarray:
    """(classes, units): squared distances from each territory's centre, in half map sides."""
    claim = (table / table.max(axis=1, keepdims=True)) ** 2
    # Steps from each class's best unit, so that a territory may straddle a wrapped edge.
    steps = grid.offset(grid.coordinates[table.argmax(axis=1), None], grid.coordinates)
    centres = np.einsum("ku,kud->kd", claim / claim.sum(axis=1, keepdims=True), steps)
    return ((steps - centres[:, None]) ** 2).sum(axis=2) / (max(grid.shape) / 2) ** 2
