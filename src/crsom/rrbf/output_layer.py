"""Fitting the output layer to convergence, on a map that is held fixed.

This is logistic regression on the activations h, with a ridge penalty. Neighbouring units have
nearly the same activations, so plain L-BFGS would converge slowly. It is run on their principal
components instead, each scaled by the loss's curvature along it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize

from crsom.runtime.compiled import EXP_FLOOR

# L-BFGS stops after this many steps, or once a step lowers the mean loss by less than this.
_STOPPING = {"maxiter": 60, "ftol": 1e-4, "gtol": 0}
# The principal axes only speed the search up, so this many rows for each unit are enough for them.
_ROWS_PER_UNIT = 8


def ridge_path(
    activations: np.ndarray, targets: np.ndarray, weights: np.ndarray, softmax: bool, penalties: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the output weights v and the thresholds θ for each penalty in turn.

    They minimise the weighted cross-entropy of a `softmax`, or else of each output's own sigmoid,
    against one-hot `targets`. A penalty is in units of the activations' total variance for each
    row.
    """
    shares, targets = (weights / weights.sum()).astype(np.float32), targets.T.copy()
    centred = activations - (mean := shares @ activations)
    some = centred[:: len(centred) // (_ROWS_PER_UNIT * len(mean)) + 1]
    variances, axes = np.linalg.eigh(some.T @ some / len(some))
    # The last input is a constant, whose weights are not penalised.
    inputs = np.vstack([axes.T @ centred.T, np.ones_like(shares)])
    unit_ridge = np.append(np.full(len(mean), (variances.sum() + 1e-12) / len(shares)), 0)
    outputs = (targets @ shares).clip(1e-6, 1 - 1e-6)[:, None]
    coefficients = np.zeros((len(targets), len(inputs)))
    coefficients[:, -1:] = np.log(outputs if softmax else outputs / (1 - outputs))

    def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal outputs
        trial = scaled.reshape(scales.shape) * scales
        logits = trial.astype(np.float32) @ inputs
        # A sigmoid is a softmax of its logit and zero. The largest logit is taken out of each.
        peak = logits.max(axis=0, keepdims=True) if softmax else np.maximum(logits, 0)
        odds = np.exp((logits - peak).clip(EXP_FLOOR))
        totals = odds.sum(axis=0) if softmax else odds + np.exp((-peak).clip(EXP_FLOOR))
        outputs = odds / totals
        losses = (np.log(totals) + peak).sum(axis=0) - (logits * targets).sum(axis=0, dtype=float)
        gradient = ((outputs - targets) * shares) @ inputs.T + ridge * trial
        return losses @ shares + np.sum(ridge * trial**2) / 2, (gradient * scales).ravel()

    for ridge in np.outer(penalties, unit_ridge):
        curvatures = np.mean(outputs * (1 - outputs), axis=1, keepdims=True) + 1e-5
        scales = (curvatures * np.append(variances.clip(0), 1) + ridge) ** -0.5
        start = (coefficients / scales).ravel()
        result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_STOPPING)
        coefficients = result.x.reshape(scales.shape) * scales
        output = axes @ coefficients[:, :-1].T.astype(np.float32)
        yield output, (mean @ output - coefficients[:, -1]).astype(np.float32)
