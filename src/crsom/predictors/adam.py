"""Adam with decoupled decay and a running average, in one pass over all the weights."""

from typing import Any, NamedTuple

import numpy as np

from crsom.predictors.predictor import Weights
from crsom.runtime.compiled import kernel

_MEAN_KEPT, _SQUARE_KEPT = 0.9, 0.99
# Adam needs a few steps to find the gradients' scale.
_WARMING_STEPS = 10


@kernel
def update(state: np.ndarray, terms: np.ndarray) -> None:
    """One step, with a row of `Adam.schedule`."""
    pace, step, recency = terms[0], terms[1], terms[2]
    weights, gradient, average = state[0], state[1], state[2]
    mean, square, rate, decay = state[3], state[4], state[5], state[6]
    for i in range(len(weights)):
        # The offsets keep an idle weight and its moments from decaying into slow denormals.
        slope = gradient[i] + np.float32(1e-15)
        mean[i] += np.float32(1 - _MEAN_KEPT) * (slope - mean[i])
        square[i] += np.float32(1 - _SQUARE_KEPT) * (slope * slope - square[i])
        move = step * rate[i] * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
        weights[i] -= move + pace * decay[i] * weights[i]
        average[i] += recency * (weights[i] - average[i])


class Rule(NamedTuple):
    """How one array learns: its rate, and its decay towards zero in each step."""

    rate: float
    decay: float = 0.0


class Adam:
    """Holds a copy of the arrays that have a rule. Write to `gradients`, then `step`."""

    def __init__(self, weights: Weights, rules: dict[str, Rule]) -> None:
        self._shapes = {name: weights[name].shape for name in rules}
        sizes = [weights[name].size for name in rules]
        #: Rows: the weights, their gradients and average, two moments, the rates and the decays.
        self.state = np.zeros((7, sum(sizes)), np.float32)
        self.state[[0, 2]] = np.concatenate([weights[name].ravel() for name in rules])
        self.state[5:] = np.repeat(list(rules.values()), sizes, axis=0).T
        self.steps = 0

    def _views(self, flat: np.ndarray) -> Weights:
        views, start = {}, 0
        for name, shape in self._shapes.items():
            views[name] = flat[start : (start := start + int(np.prod(shape)))].reshape(shape)
        return views

    @property
    def weights(self) -> Weights:
        return self._views(self.state[0])

    @property
    def gradients(self) -> Weights:
        return self._views(self.state[1])

    @property
    def learned(self) -> np.ndarray:
        """The part of the state that steps change."""
        return self.state[:5]

    def average(self) -> Weights:
        """A copy of the weights' running average, which is steadier than they are."""
        return self._views(self.state[2].copy())

    def schedule(self, paces: np.ndarray, memory: float) -> np.ndarray:
        """(steps, 3): what `update` needs for the next steps, which then count as taken.

        They move at these `paces` times each rule. The average remembers about `memory` steps.
        """
        counts = self.steps + 1 + np.arange(len(paces))
        self.steps += len(paces)
        paces = paces * np.minimum(counts / _WARMING_STEPS, 1)
        unbiased = paces * np.sqrt(1 - _SQUARE_KEPT**counts) / (1 - _MEAN_KEPT**counts)
        recency = 1 / np.minimum(max(memory, 1), counts)
        return np.column_stack([paces, unbiased, recency]).astype(np.float32)

    def step(self, pace: float, memory: float = 1.0) -> None:
        update(self.state, self.schedule(np.array([pace]), memory)[0])


def rate_decay(progress: Any) -> Any:
    """The pace at a share of training done: full for a third of it, then falling to zero."""
    return np.minimum(1.0, 1.5 * (1 - progress))
