"""Contexts: what the units' values mean, and the loss that they bring to the map.

A prediction is the mean of the units' values, weighted by the activation. Each loss spends a share
β on the loss of the single units, which makes the winner's own value a good prediction too. Rows
without a target cost nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from crsom.core.compiled import kernel
from crsom.core.grid import Grid
from crsom.core.targets import UNLABELLED

#: β
UNIT_SHARE = 0.25
_LOWEST_LOGIT = -16.0
_CONFIDENT = 0.9
_STRONGEST_ISLAND_PULL = 12.0


class Pull(NamedTuple):
    """A batch's summed loss, and its gradients."""

    loss: float
    #: (n, units)
    at_activation: np.ndarray
    #: (units, outputs)
    at_values: np.ndarray


class Context(Protocol):
    """One kind of target."""

    @property
    def rate(self) -> float:
        """The learning rate of the units' values."""

    def table(self, values: np.ndarray) -> np.ndarray:
        """(units, outputs): what each unit predicts, given its smoothed values."""

    def pull(self, activation: np.ndarray, values: np.ndarray, targets: np.ndarray) -> Pull:
        """The loss of a batch."""

    def known(self, targets: np.ndarray) -> np.ndarray:
        """(n,): which rows have a target."""

    def guess(self, mixed: np.ndarray) -> np.ndarray:
        """Targets to train on for rows that have none, given the network's own outputs."""

    def calibrate(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        """Outputs drawn towards those of a model that knows nothing, which they reach at 0."""

    def misfit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(n,): each row's held-out loss."""


@kernel
def _class_pull(
    activation: np.ndarray,
    table: np.ndarray,
    costs: np.ndarray,
    targets: np.ndarray,
    error: np.ndarray,
    credit: np.ndarray,
) -> float:
    """Reads only the true class's line of `table` and `costs`, which are (classes, units)."""
    loss = 0.0
    for row in range(len(targets)):
        if targets[row] == UNLABELLED:
            continue
        shares, errors = activation[row], error[row]
        chances, cost, credits = table[targets[row]], costs[targets[row]], credit[targets[row]]
        mixed = spent = activation.dtype.type(0)
        for unit in range(len(shares)):
            mixed += shares[unit] * chances[unit]
            spent += shares[unit] * cost[unit]
        weight = np.float32(1 - UNIT_SHARE) / mixed
        for unit in range(len(shares)):
            errors[unit] = cost[unit] - weight * chances[unit]
            credits[unit] += shares[unit] * (weight * chances[unit] + np.float32(UNIT_SHARE))
        loss += spent - (1 - UNIT_SHARE) * np.log(mixed)
    return loss


@dataclass(frozen=True)
class Classes:
    """Q_j = softmax(values_j); loss = −(1 − β) log Σ a_j Q_jy − β Σ a_j log Q_jy.

    Compactness adds Σ a_j g²(j, the centre of y's territory), which draws a class to an island.
    """

    #: (2, classes): each class's share of the rows drawn in training, and of the rows to expect.
    shares: np.ndarray
    compactness: float = 0.0
    grid: Grid | None = None
    rate = 0.2

    def table(self, values: np.ndarray) -> np.ndarray:
        return np.exp(self._log_table(values).T, order="C")

    def pull(self, activation: np.ndarray, values: np.ndarray, targets: np.ndarray) -> Pull:
        logs = self._log_table(values)
        table, costs = np.exp(logs), -UNIT_SHARE * logs
        if self.compactness and self.grid:
            costs += _STRONGEST_ISLAND_PULL * self.compactness**2 * _remoteness(self.grid, table)
        error, credit = np.zeros_like(activation), np.zeros_like(table)
        loss = _class_pull(activation, table, costs, targets, error, credit)
        return Pull(loss, error, (table * credit.sum(axis=0) - credit).T)

    def known(self, targets: np.ndarray) -> np.ndarray:
        return targets != UNLABELLED

    def guess(self, mixed: np.ndarray) -> np.ndarray:
        return np.where(mixed.max(axis=1) > _CONFIDENT, mixed.argmax(axis=1), UNLABELLED)

    def calibrate(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        drawn, expected = self.shares.astype(mixed.dtype)
        odds = expected * (mixed / drawn) ** temperature
        return odds / odds.sum(axis=1, keepdims=True)

    def misfit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return -np.log(outputs[np.arange(len(targets)), targets] + 1e-6)

    @staticmethod
    def _log_table(values: np.ndarray) -> np.ndarray:
        """(classes, units): NumPy reduces much faster across long lines than along short ones."""
        logits = values.T.copy()
        logits -= logits.max(axis=0)
        np.maximum(logits, _LOWEST_LOGIT, out=logits)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits


def _remoteness(grid: Grid, table: np.ndarray) -> np.ndarray:
    """(classes, units): squared distances from each territory's centre, in half map sides."""
    claim = (table / table.max(axis=1, keepdims=True)) ** 2
    # Steps from each class's best unit, so that a territory may straddle a wrapped edge.
    steps = grid.offset(grid.coordinates[table.argmax(axis=1), None], grid.coordinates)
    centres = np.einsum("ku,kud->kd", claim / claim.sum(axis=1, keepdims=True), steps)
    return ((steps - centres[:, None]) ** 2).sum(axis=2) / (max(grid.shape) / 2) ** 2


@dataclass(frozen=True)
class Values:
    """loss = weight × mean over outputs of (1 − β) (Σ a_j v_j − y)² + β Σ a_j (v_j − y)².

    The targets y are standardised, and NaN where they are missing.
    """

    weight: float = 2.5
    rate = 0.05

    def table(self, values: np.ndarray) -> np.ndarray:
        return values

    def pull(self, activation: np.ndarray, values: np.ndarray, targets: np.ndarray) -> Pull:
        # The loss is also (mean − y)² + β (mean square − mean²): two mixtures of one table.
        count = values.shape[1]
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

    def guess(self, mixed: np.ndarray) -> np.ndarray:
        return np.full_like(mixed, np.nan)  # a value carries no confidence to go by

    def calibrate(self, mixed: np.ndarray, temperature: float) -> np.ndarray:
        return min(temperature, 1.0) * mixed

    def misfit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.nanmean((outputs - targets) ** 2, axis=1)
