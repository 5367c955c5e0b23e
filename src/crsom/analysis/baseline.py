"""The linear model that a map's score is set beside: logistic or ridge regression.

It is written out because importing scikit-learn's takes longer than a small report does.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from crsom.analysis.target import Target
from crsom.core.encoding import Encoding
from crsom.core.rows import Rows, spread_over

_MOST_CELLS = 1 << 24
_MOST_ROWS = 50_000
_STEPS = 100


def baseline_rows(encoding: Encoding) -> int:
    """The most training rows that the linear model learns from."""
    return min(max(_MOST_CELLS // encoding.width, 500), _MOST_ROWS)


def fit_linear(
    encoding: Encoding, rows: Rows, target: Target, index: np.ndarray
) -> Callable[[Rows], np.ndarray]:
    """Fit to `rows`, whose targets are at `index`. Returns a function from rows to outputs.

    Number columns are standardised, and the penalty is scikit-learn's default (C = 1, alpha = 1).
    """
    chosen = spread_over(len(rows), baseline_rows(encoding))
    rows, wanted = rows.subset(chosen), target.wanted(index[chosen])
    features = np.empty((len(rows), encoding.width), np.float32)
    for span in rows.spans(encoding.width):
        features[span] = encoding.encode(rows, span)
    centre, spread = features.mean(axis=0), np.full(encoding.width, encoding.scaling.gain)
    features -= centre
    if not encoding.scaling.soft:
        spread = np.sqrt(np.einsum("nf,nf->f", features, features) / len(rows)) + 1e-12
    features /= spread.astype(np.float32)
    link = _softmax if target.classes else np.asarray
    largest = np.abs(wanted).max(axis=0) + 1e-300  # the square of 1e300 is not a float
    deviation = largest * ((wanted / largest).std(axis=0) + 1e-15)
    middle, size = (0, 1) if target.classes else (wanted.mean(axis=0), deviation)
    wanted = ((wanted - middle) / size).astype(np.float32)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, wanted.shape[1]).astype(np.float32)
        outputs = link(features @ weights[1:] + weights[0])
        error = outputs - wanted
        misfit = -np.log(np.einsum("nk,nk->n", outputs, wanted)) if target.classes else error**2 / 2
        total = misfit.sum(dtype=np.float64) + np.sum(weights[1:] ** 2, dtype=np.float64) / 2
        slope = np.vstack([error.sum(axis=0), (error.T @ features).T + weights[1:]])
        return total / len(rows), slope.ravel().astype(np.float64) / len(rows)

    start = np.zeros((encoding.width + 1) * wanted.shape[1])
    options = {"maxiter": _STEPS, "gtol": 1e-4}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    bias, weights = np.split(best.reshape(-1, wanted.shape[1]), [1])

    def predict(rows: Rows) -> np.ndarray:
        blocks = ((encoding.encode(rows, s) - centre) / spread for s in rows.spans(encoding.width))
        return np.concatenate([link(block @ weights + bias) for block in blocks]) * size + middle

    return predict


def _softmax(logits: np.ndarray) -> np.ndarray:
    # Classes first, since NumPy is slow to reduce along a short last axis.
    powers = np.ascontiguousarray(logits.T)
    powers = np.exp(np.maximum(powers - powers.max(axis=0), -40))
    return (powers / powers.sum(axis=0)).T
