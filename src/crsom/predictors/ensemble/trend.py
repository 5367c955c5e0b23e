"""Steady trends in dates, which are carried on past the training rows' dates.

Trees stay level beyond those dates, and a perceptron goes anywhere. So a line in the date is fitted
first, and the members learn only what it leaves. Without a steady trend, later dates are read as
the last one.
"""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import Ridge

from crsom.data.encoding import Encoding
from crsom.data.rows import sample_positions
from crsom.predictors.ensemble.linear import Linear, squash_terms
from crsom.predictors.examples import Examples, Sample
from crsom.schema.kinds.date import Date
from crsom.tasks.values.deviance import Deviance

# A trend is steady if, from each of these quantiles of its date, carrying it on forecasts the later
# rows better than stopping it does, by this many standard errors.
_CUTS, _STANDARD_ERRORS = (0.5, 0.75), 2.0
# The test needs this many rows, and uses no more than this many cells.
_FEWEST_ROWS, _MOST_CELLS = 20, 1 << 19


def steady_slopes(
    encoding: Encoding, features: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(features, outputs): each date's slope where it is steady, and otherwise zeros.

    The `features` are unsquashed. All of them are fitted together, so that a date does not take the
    credit for another column that grows with time.
    """
    slopes, known = np.zeros((encoding.width, targets.shape[1])), ~np.isnan(targets).any(axis=1)
    dates = encoding.slots.starts[0, [isinstance(c, Date) for c in encoding.schema.columns]]
    if not len(dates) or known.sum() < _FEWEST_ROWS:
        return slopes
    rows = np.flatnonzero(known)[sample_positions(known.sum(), _MOST_CELLS // len(slopes) + 500)]
    spreads = features[rows].std(axis=0, dtype=float) + 1e-12
    X, y, weights = features[rows] / spreads, targets[rows].astype(float), weights[rows]

    def fitted(rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        ridge = Ridge().fit(X[rows], y[rows], weights[rows] / weights[rows].mean())
        return ridge.coef_.reshape(slopes.T.shape).T, ridge.intercept_

    def carries_on(at: int, cut: float) -> np.ndarray:
        coefficients, intercept = fitted(~(later := X[:, at] > cut))
        errors = y[later] - X[later] @ coefficients - intercept
        stopped = errors + np.outer(X[later, at] - cut, coefficients[at])
        gains = weights[later, None] * (stopped**2 - errors**2)
        return gains.sum(axis=0) > _STANDARD_ERRORS * np.linalg.norm(gains, axis=0)

    for at in dates:
        if (steady := np.all([carries_on(at, c) for c in np.quantile(X[:, at], _CUTS)], 0)).any():
            slopes[at] = steady * fitted(slice(None))[0][at] / spreads[at]
    return slopes


def uncapped(encoding: Encoding, slopes: np.ndarray) -> Encoding:
    """Return the encoding that reads later dates as they are, in the columns that have `slopes`."""
    columns = list(encoding.schema.columns)
    for at in encoding.owners[slopes.any(axis=1)]:
        columns[at] = replace(columns[at], latest=None)  # type: ignore[call-arg]
    return replace(encoding, schema=replace(encoding.schema, columns=tuple(columns)))


def learn_trend(sample: Sample, encoding: Encoding) -> Linear | None:
    """Return a regression's steady trends as a linear model, if it has any."""
    objective, weights = sample.objective, sample.weights
    if type(objective) is not Deviance or "date" not in encoding.kinds.values():
        return None
    line = Linear(squash_terms(sample, encoding), np.empty(0), np.empty(0))
    features = line.unsquashed(sample.features)
    slopes = steady_slopes(encoding, features, objective.linearised(sample.encoded), weights)
    if not slopes.any():
        return None
    # The intercept leaves the members a target whose mean is still their prior.
    logits, known = features @ slopes, weights[:, None] * ~np.isnan(sample.encoded)
    ratios = np.nan_to_num(sample.encoded / np.exp(logits)) if objective.logarithmic else None
    intercept = (
        -np.average(logits, 0, known) if ratios is None else np.log(np.average(ratios, 0, known))
    )
    return Linear(line.squash, slopes.astype(np.float32), intercept.astype(np.float32))


def detrended(examples: Examples, objective: Deviance, trend: Linear) -> Examples:
    """Return the examples with the targets that the trend leaves."""
    features = examples.features
    logits = np.concatenate([trend.logits(features.take(span)) for span in features.spans()])
    if objective.logarithmic:
        return replace(examples, truth=examples.truth / np.exp(logits))
    return replace(examples, truth=examples.truth - logits * objective.scale[1])
