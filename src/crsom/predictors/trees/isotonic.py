"""Making a tree's leaf values monotone in the features that are constrained."""

import numpy as np

from crsom.runtime.compiled import kernel

# Pooling along one level can undo the order along another, so it is repeated this many times.
_POOLING_PASSES = 4


@kernel
def make_monotone(values: np.ndarray, weights: np.ndarray, signs: np.ndarray) -> None:
    """Change one tree's `values` (leaves,) to rise or fall across each level that has a sign.

    A pair of leaves that is out of order is pooled to its mean by `weights`, as in isotonic
    regression. A last pass gives such a pair its larger value, which undoes no other level's order.
    """
    for done in range(_POOLING_PASSES + 1):
        for level in range(len(signs)):
            for left in range(len(values) if signs[level] else 0):
                right = left | 1 << level
                if signs[level] * (values[right] - values[left]) < 0:
                    share = (weights[right] + 1e-9) / (weights[left] + weights[right] + 2e-9)
                    pooled = values[left] + share * (values[right] - values[left])
                    if done == _POOLING_PASSES:
                        pooled = max(values[left], values[right])
                    values[left] = values[right] = pooled
