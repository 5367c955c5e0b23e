"""The linear model that a map's score is set beside: logistic or ridge regression."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from crsom.analysis.target import Target
from crsom.core.encoding import Encoding
from crsom.core.rows import Rows, spread_over

_MOST_CELLS = 1 << 24
_MOST_ROWS = 50_000

Outputs = Callable[[np.ndarray], np.ndarray]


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
    rows, values = rows.subset(chosen), target.values[index[chosen]]
    scaler = StandardScaler(copy=False, with_std=not encoding.scaling.soft)
    features = np.empty((len(rows), encoding.width), np.float32)
    for span in rows.spans(encoding.width):
        features[span] = encoding.encode(rows, span) / encoding.scaling.gain
    features = scaler.fit_transform(features)
    outputs = (
        _logistic(features, values, len(target.classes))
        if target.classes
        else _ridge(features, values)
    )

    def predict(rows: Rows) -> np.ndarray:
        blocks = (encoding.encode(rows, span) for span in rows.spans(encoding.width))
        return np.concatenate(
            [outputs(scaler.transform(b / encoding.scaling.gain)) for b in blocks]
        )

    return predict


def _logistic(features: np.ndarray, codes: np.ndarray, n_classes: int) -> Outputs:
    seen = np.eye(n_classes)[np.unique(codes)]  # these rows may lack some of the classes
    if len(seen) == 1:
        return lambda new: seen.repeat(len(new), axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression().fit(features, codes)
    return lambda new: model.predict_proba(new) @ seen


def _ridge(features: np.ndarray, values: np.ndarray) -> Outputs:
    size = np.nanmax(np.abs(values), axis=0, initial=1e-300)  # the square of 1e300 is not a float
    middle = np.nanmean(values / size, axis=0)
    model = Ridge().fit(features, np.nan_to_num(values / size - middle))
    return lambda new: (model.predict(new).reshape(len(new), -1) + middle) * size
