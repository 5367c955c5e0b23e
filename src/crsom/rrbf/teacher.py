"""The generalised SOM: the teacher under which the rRBF's rule is Kohonen's (equations 17–20)."""

from typing import Any

import numpy as np
from scipy.special import expit

from crsom.errors import InputError
from crsom.rrbf.classifier import RRBFClassifier


def floating_teacher(model: RRBFClassifier, row: Any) -> tuple[np.ndarray, np.ndarray]:
    """The target that makes δ = 1 for the winner of `row` and its nearest units on the grid.

    The paper's equation 17 has h where equation 12 has exp(−I), which would give δ = 1 / σ. So
    exp(I) stands here in place of its 1 / h.

    Parameters
    ----------
    model : RRBFClassifier
        A fitted one, with K classes.
    row : array or DataFrame of shape (1, columns)

    Returns
    -------
    target : ndarray of shape (K,)
        T of equation 20. It need not lie between 0 and 1.
    units : ndarray of shape (K,)
        N_K: the units that move as in Kohonen's rule under that target, the winner first.
    """
    winner = model.winner(row)
    grid, weights = model.geometry_, model.weights_["output"]
    if len(winner) != 1:
        raise InputError(f"The teacher floats from row to row. Give one row, not {len(winner)}.")
    point = model.model_.over_points(row, lambda points, _: points.astype(np.float64), None)
    logits = model.layers_[0].activate(point)[0] @ weights - model.weights_["thresholds"]
    outputs = expit(logits)
    grid_distances = grid.distance(winner, np.arange(grid.n_units))
    units = np.argsort(grid_distances, kind="stable")[: len(outputs)]
    coupling = weights[units] * outputs * (1 - outputs)  # equation 18
    if np.linalg.matrix_rank(coupling) < len(outputs):
        raise InputError("No teacher exists: these units' output weights cannot be inverted.")
    distances = np.sum((point - model.prototypes_[units]) ** 2, axis=1)
    return outputs + np.linalg.solve(coupling, np.exp(distances)), units
