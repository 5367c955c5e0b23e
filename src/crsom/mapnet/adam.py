"""Adam with decoupled decay, in one pass over each array."""

from typing import NamedTuple

import numpy as np

from crsom.core.compiled import kernel

_MEAN_KEPT, _SQUARE_KEPT = 0.9, 0.99


@kernel
def _update(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    anchor: np.ndarray,
    rate: float,
    decay: float,
    count: int,
) -> None:
    mean, square = moments[0], moments[1]
    step = np.float32(rate * np.sqrt(1 - _SQUARE_KEPT**count) / (1 - _MEAN_KEPT**count))
    pull = np.float32(decay)
    for i in range(len(weights)):
        # The offset keeps the moments of an idle weight from decaying into slow denormals.
        slope = gradient[i] + np.float32(1e-15)
        mean[i] += np.float32(1 - _MEAN_KEPT) * (slope - mean[i])
        square[i] += np.float32(1 - _SQUARE_KEPT) * (slope * slope - square[i])
        weights[i] -= step * mean[i] / (np.sqrt(square[i]) + np.float32(1e-6)) + pull * weights[i]
    for i in range(len(anchor)):
        weights[i] += pull * anchor[i]


class Rule(NamedTuple):
    """How one array learns: its rate, and its decay towards zero or towards `anchor`."""

    rate: float
    decay: float = 0.0
    anchor: np.ndarray = np.empty(0, np.float32)


class Adam:
    """Updates the arrays that have a rule, in place."""

    def __init__(self, rules: dict[str, Rule]) -> None:
        self._rules = rules
        self._moments: dict[str, np.ndarray] = {}
        self.counts = dict.fromkeys(rules, 0)

    def step(
        self, weights: dict[str, np.ndarray], gradients: dict[str, np.ndarray], pace: float
    ) -> None:
        """Move down `gradients`, at `pace` times each rule's rate and decay."""
        for name, gradient in gradients.items():
            rate, decay, anchor = self._rules[name]
            if not self.counts[name]:
                self._moments[name] = np.zeros((2, gradient.size), np.float32)
            self.counts[name] += 1
            flat, moments = weights[name].reshape(-1), self._moments[name]
            _update(
                flat,
                gradient.ravel(),
                moments,
                anchor,
                pace * rate,
                pace * decay,
                self.counts[name],
            )
