"""AdamW with a moving average of the weights, in one pass over all of them."""

from typing import Any, NamedTuple

import numpy as np

from crsom.predictors.predictor import Weights
from crsom.runtime.compiled import kernel

# The decay rates of the gradient's first and second moments.
_BETA_1, _BETA_2 = 0.9, 0.99
# The learning rates rise linearly over this many steps, while Adam finds the gradients' scale.
_WARM_UP_STEPS = 10


@kernel
def update(state: np.ndarray, terms: np.ndarray) -> None:
    """Take one step on `Adam.state`, given a row of `Adam.schedule`."""
    rate_factor, step, averaging = terms[0], terms[1], terms[2]
    weights, gradient, average = state[0], state[1], state[2]
    mean, square, rate, decay = state[3], state[4], state[5], state[6]
    sign = state[7]
    for i in range(len(weights)):
        # The offsets keep an unused weight and its moments from decaying into slow denormals.
        nudged = gradient[i] + np.float32(1e-15)
        mean[i] += np.float32(1 - _BETA_1) * (nudged - mean[i])
        square[i] += np.float32(1 - _BETA_2) * (nudged * nudged - square[i])
        move = step * rate[i] * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
        moved = weights[i] - (move + rate_factor * decay[i] * weights[i])
        weights[i] = moved if moved * sign[i] >= 0 else np.float32(0)
        average[i] += averaging * (weights[i] - average[i])


class Rule(NamedTuple):
    """How one array learns. Its weight decay is the share by which it shrinks in each step."""

    learning_rate: float
    weight_decay: float = 0.0
    #: The sign that each weight must have after a step: 1, -1, 0 for either, or NaN for zero.
    signs: Any = 0


class Adam:
    """Optimises a copy of the arrays that have a rule. Write to `gradients`, and then `step`."""

    def __init__(self, weights: Weights, rules: dict[str, Rule]) -> None:
        self._shapes = {name: weights[name].shape for name in rules}
        sizes = [weights[name].size for name in rules]
        #: Its rows are the weights, their gradients, their moving average, the two moments, the
        #: learning rates, the weight decays and the signs.
        self.state = np.zeros((8, sum(sizes)), np.float32)
        self.state[[0, 2]] = np.concatenate([weights[name].ravel() for name in rules])
        for row, settings in zip(self.state[5:], zip(*rules.values(), strict=True), strict=True):
            for view, setting in zip(self._views(row).values(), settings, strict=True):
                view[...] = setting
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
        """Return a copy of the weights' moving average, which is less noisy than they are."""
        return self._views(self.state[2].copy())

    def schedule(self, rate_factors: np.ndarray, window: float) -> np.ndarray:
        """(steps, 3): what `update` needs for the next steps, which then count as taken.

        Each step multiplies the learning rates and the weight decays by its entry in
        `rate_factors`. The moving average covers about `window` steps.
        """
        counts = self.steps + 1 + np.arange(len(rate_factors))
        self.steps += len(rate_factors)
        rate_factors = rate_factors * np.minimum(counts / _WARM_UP_STEPS, 1)
        unbiased = rate_factors * np.sqrt(1 - _BETA_2**counts) / (1 - _BETA_1**counts)
        averaging = 1 / np.minimum(max(window, 1), counts)
        return np.column_stack([rate_factors, unbiased, averaging]).astype(np.float32)

    def step(self, rate_factor: float, window: float = 1.0) -> None:
        update(self.state, self.schedule(np.array([rate_factor]), window)[0])


def rate_decay(progress: Any) -> Any:
    """Return the learning rates' factor: 1 for a third of training, then falling linearly to 0."""
    return np.minimum(1.0, 1.5 * (1 - progress))
