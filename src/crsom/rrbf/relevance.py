"""How much each feature should count in the distance between a row and a prototype.

A small Gaussian RBF network is fitted by ridge regression, and a feature's relevance is the root
mean square of the outputs' slopes along it. This is one round of a recursive feature machine
(Radhakrishnan and others, 2024), which finds curves and interactions as well as trends. More rounds
are less accurate, because they switch the weak columns off.
"""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

# The network has this many centres, and learns from this many rows. Its slopes cost more, so they
# are measured on this many of those.
_CENTRES, _ROWS, _SLOPE_ROWS = 100, 2000, 500
# The ridge penalty, in units of the activations' total variance for each row.
_PENALTY = 0.1
# No relevance is below this share of the largest, so that a prototype can always be scaled back.
_FLOOR = 1e-3


def feature_relevance(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(features,): a factor for each one. Together they give the rows a total variance of 1."""
    some = rng.permutation(np.flatnonzero(weights))[:_ROWS]
    features, weights = features[some], weights[some]
    centres, variances = features[:_CENTRES], features.var(axis=0, dtype=np.float64)
    activations = rbf_kernel(features, centres, gamma=0.5 / float(variances.sum() or 1))
    centred = activations - np.average(activations, 0, weights)
    gram = (centred.T * weights) @ centred
    ridge = (_PENALTY * gram.trace() / len(some) + 1e-12) * np.eye(len(gram))
    squares = np.full(len(variances), 1e-30)
    for coefficients in np.linalg.solve(gram + ridge, (centred.T * weights) @ targets[some]).T:
        terms = activations[:_SLOPE_ROWS] * coefficients.astype(np.float32)
        slopes = terms @ centres - terms.sum(axis=1, keepdims=True) * features[:_SLOPE_ROWS]
        squares += np.square(slopes).mean(axis=0)
    # A constant feature has no slope. It gets a typical one, as a stream may yet show it to vary.
    squares = np.where(variances > 0, squares.clip(_FLOOR**2 * squares.max()), squares.mean())
    return np.sqrt(squares / (squares @ variances or squares.max())).astype(np.float32)
