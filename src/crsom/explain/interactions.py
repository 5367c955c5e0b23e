"""Pairs of columns whose effects depend on each other.

The measure is Friedman's H², estimated without partial dependence. Each row takes another row's
value in one column, in the other, and in both. If the two effects simply add up, the change from
both is the sum of the changes from each, and whatever is left over is their interaction.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

# Weaker interactions than this are not reported.
_WEAKEST = 0.01


def interaction_strengths(
    outputs_with: Callable[[list[int]], np.ndarray], sets: list[list[int]]
) -> dict[tuple[int, int], float]:
    """For pairs of positions among `sets`, the share of the outputs' variance that they add.

    `outputs_with(columns)` gives some rows' outputs (n, outputs) once they have taken other rows'
    values in those columns. Effects that add up on the scale of the outputs, or on that of their
    logarithms, are no interaction. Otherwise every model of log odds or of factors would be full of
    them.
    """
    plain = _on_each_scale(outputs_with([]))
    alone = [_on_each_scale(outputs_with(columns)) for columns in sets]
    strengths = {}
    for first, second in combinations(range(len(sets)), 2):
        both = _on_each_scale(outputs_with(sets[first] + sets[second]))
        shares = map(_share, plain, alone[first], alone[second], both)
        if (strength := min(*shares, 1.0)) >= _WEAKEST:
            strengths[first, second] = float(strength)
    return strengths


def _share(plain: np.ndarray, first: np.ndarray, second: np.ndarray, both: np.ndarray) -> float:
    excess = np.square(both - first - second + plain).mean(axis=0).sum()
    return excess / (4 * plain.var(axis=0).sum() + 1e-300)


def _on_each_scale(outputs: np.ndarray) -> list[np.ndarray]:
    if outputs.min() < 0:
        return [outputs]
    logarithms = np.log(outputs + 1e-12 * outputs.max() + 1e-300)
    # Several probabilities give log odds, and one quantity its own logarithm.
    return [outputs, logarithms - logarithms.mean(axis=1, keepdims=True) * (outputs.shape[1] > 1)]
