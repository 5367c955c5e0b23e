"""The linear baseline that a map's score is compared with. It gets every column that the map does.

It is the best, on validation folds, of a few of scikit-learn's linear models.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV

from crsom.data.encoding import Encoding, inspected_rows, supervision_of
from crsom.data.folds import assign_folds
from crsom.data.rows import Rows, sample_positions
from crsom.data.scaling import Scaling
from crsom.data.weighting import Weighting, effective
from crsom.predictors.ensemble.trend import steady_slopes, uncapped
from crsom.tasks import Classes, Rates, Target

# The baseline is fitted to at most this many rows and cells, which bounds its time and memory.
_MOST_ROWS, _MOST_CELLS = 50_000, 1 << 24
# A penalty is a prior, which does not change with the number of rows. So it is tuned on at most
# this many rows and cells. There are three folds, of which one is enough from this many rows.
_TUNING_ROWS, _TUNING_CELLS, _ROWS_FOR_ONE_FOLD = 6_000, 1 << 21, 1_000
# Target encodings are learned from at most this many outputs: those that vary most.
_ENCODED_OUTPUTS = 24
# These suit features of unit variance. A faint signal needs the strongest, and spectra the weakest.
_RIDGE_PENALTIES = np.logspace(-5, 5, 13)
_LOGISTIC_PENALTIES = 3_000.0, 300.0, 30.0, 3.0, 0.3, 0.03
# A Poisson regression's penalty is on the mean loss, so it is divided by a usual number of events.
_POISSON_EVENTS = 500
# A few columns may hold all of the signal, so the best 3, 12 and 48 are also tried alone.
_SCREENED = 3, 12, 48

# The positions of the training rows and of the validation rows, for each fold.
_Splits = list[tuple[np.ndarray, np.ndarray]]


def baseline_rows(encoding: Encoding) -> int:
    """Return the most training rows that the baseline is fitted to."""
    return min(max(_MOST_CELLS // encoding.width, 500), _MOST_ROWS)


def fit_linear(
    rows: Rows, target: Target, truth: np.ndarray, weighting: Weighting, groups: Any, seed: int
) -> Callable[[Rows], np.ndarray]:
    """Fit to the parsed `rows` that have a target, and return a function from rows to outputs."""
    weights = weighting.weights
    if isinstance(target, Rates):
        truth, weights = target.to_train(truth, weighting)
    known = np.flatnonzero(target.known(truth) & (weights > 0))
    rows, truth, groups = rows.subset(known), truth[known], groups[known]
    weights = effective(weights[known])
    rng, y = np.random.default_rng(seed), target.encoded(truth)
    # Values are divided by the largest, so that their squares cannot overflow.
    scale = 1.0 if isinstance(target, Classes) else np.abs(y).max(axis=0, initial=1e-300)
    if isinstance(target, Rates):  # A Poisson regression's penalties suit a mean of 1.
        scale = np.average(y, 0, weights) + 1e-300
    y, index = y / scale, inspected_rows(len(y))
    varied = y[index][:, np.argsort(-y[index].std(axis=0))[:_ENCODED_OUTPUTS]]
    supervision = supervision_of(varied / (varied.std() or 1), weights[index], groups[index], rng)
    encoding, crossed = Encoding.learn_with(rows, supervision, "auto")
    chosen = sample_positions(len(rows), baseline_rows(encoding))
    features = np.empty((len(chosen), encoding.width), np.float32)
    for span in rows.subset(chosen).spans(encoding.width):
        features[span] = encoding.encode(rows, chosen[span], crossed)
    # Plain numbers are clipped at twice the largest in training, unless they have a steady trend.
    limit = 2 * np.abs(plain := _unsquashed(encoding, features)).max(axis=0)
    if not isinstance(target, Classes | Rates):
        slopes = steady_slopes(encoding, plain, y[chosen], weights[chosen])
        encoding, limit[slopes.any(axis=1)] = uncapped(encoding, slopes), np.inf

    def version(features: np.ndarray, squashed: bool) -> np.ndarray:
        """Return features with squashed numbers, which resist outliers, or with plain ones."""
        if squashed:
            return features / encoding.scaling.gain
        return np.clip(_unsquashed(encoding, features), -limit, limit)

    versions = {squashed: version(features, squashed) for squashed in (True, False)}
    splits = _tuning_splits(groups[chosen], target.strata(truth[chosen]), encoding.width, rng)
    best = _best_candidate(versions, y[chosen], weights[chosen], splits, target)
    fitted = best.fit(versions[best.squashed], y[chosen], weights[chosen])

    def predict(new: Rows) -> np.ndarray:
        blocks = (encoding.encode(new, span) for span in new.spans(encoding.width))
        return scale * np.concatenate([fitted(version(block, best.squashed)) for block in blocks])

    return predict


class _Candidate(NamedTuple):
    """A linear model, with a choice of the features that it reads."""

    estimator: Any
    squashed: bool
    #: How many features it keeps, of those that correlate most with the target.
    n_features: int

    def fit(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Fit to the encoded target `y`, and return a function from features to outputs."""
        centred = weights[:, None] * (y - np.average(y, 0, weights))
        standard = (centred / (centred.std(axis=0) + 1e-12)).astype(X.dtype)
        correlation = np.square(X.T @ standard).sum(axis=1) / (X.var(axis=0) + 1e-6)
        kept = np.argsort(-correlation, kind="stable")[: self.n_features]
        model = clone(self.estimator)
        weighted = {"sample_weight": weights} if np.ptp(weights) else {}
        if hasattr(model, "predict_proba"):
            if np.count_nonzero(y.any(axis=0)) < 2:  # A classifier cannot fit one class.
                return lambda new: np.tile(y[0], (len(new), 1))
            model.fit(X[:, kept], y.argmax(axis=1), **weighted)
            return lambda new: model.predict_proba(new[:, kept]) @ np.eye(len(y.T))[model.classes_]
        model.fit(X[:, kept].astype(np.float64), y if y.shape[1] > 1 else y[:, 0], **weighted)
        if not isinstance(model, TransformedTargetRegressor):
            return lambda new: model.predict(new[:, kept]).reshape(len(new), -1)

        def geometric_means(new: np.ndarray) -> np.ndarray:
            return np.minimum(model.predict(new[:, kept]).reshape(len(new), -1), y.max(axis=0))

        # A fit to logarithms predicts geometric means. A smearing factor turns them into means.
        smearing = weights @ y / (weights @ geometric_means(X))
        return lambda new: smearing * geometric_means(new)


def _best_candidate(
    versions: dict[bool, np.ndarray],
    y: np.ndarray,
    weights: np.ndarray,
    splits: _Splits,
    target: Target,
) -> _Candidate:
    """Choose the features with ridge regression, which is quick, and then the model for them."""

    def error(candidate: _Candidate) -> float:
        """Return the squared error on the validation rows, which for classes is the Brier score."""
        X, total = versions[candidate.squashed], 0.0
        for training, validation in splits:
            outputs = candidate.fit(X[training], y[training], weights[training])(X[validation])
            total += np.sum(weights[validation] @ np.square(outputs - y[validation]))
        return total if np.isfinite(total) else np.inf

    ridge, width = RidgeCV(_RIDGE_PENALTIES), versions[True].shape[1]
    counts = [width, *(count for count in _SCREENED if 4 * count <= width)]
    best = min((_Candidate(ridge, *choice) for choice in product(versions, counts)), key=error)
    if not isinstance(target, Classes | Rates):
        if y.min() < 0:
            return best
        floor = y.min(where=y > 0, initial=1.0) / 2  # Zero has no logarithm.
        transform = {"func": lambda y: np.log(np.maximum(y, floor)), "inverse_func": np.exp}
        on_logarithms = TransformedTargetRegressor(ridge, **transform, check_inverse=False)
        others = (_Candidate(on_logarithms, squashed, best.n_features) for squashed in versions)
        return min(best, *others, key=error)
    least = np.inf
    for penalty in _LOGISTIC_PENALTIES:
        poisson = PoissonRegressor(alpha=penalty / _POISSON_EVENTS)
        model = poisson if isinstance(target, Rates) else LogisticRegression(C=1 / penalty)
        candidate = best._replace(estimator=model)
        if (loss := error(candidate)) > least:  # Weaker penalties take ever longer to fit.
            break
        least, best = loss, candidate
    if isinstance(target, Rates) or np.ptp(weights):  # A discriminant takes no weights.
        return best
    with suppress(ValueError, IndexError):  # A discriminant needs some spread within the classes.
        discriminant = best._replace(estimator=LinearDiscriminantAnalysis())
        return discriminant if error(discriminant) < least else best
    return best


def _unsquashed(encoding: Encoding, features: np.ndarray) -> np.ndarray:
    """Return features with their numbers in standard deviations, as before squashing."""
    scaling, count = encoding.scaling, encoding.n_scaled
    standard = Scaling(np.array([[0.0], [1.0], [0.0]]), scaling.limit, scaling.gain)
    plain = features / scaling.gain
    plain[:, :count] = standard.undo(features[:, :count])
    return plain


def _tuning_splits(
    groups: np.ndarray, strata: np.ndarray | None, width: int, rng: np.random.Generator
) -> _Splits:
    """Split a sample of the rows into the folds that the candidates are compared on."""
    index = sample_positions(len(groups), min(_TUNING_ROWS, max(_TUNING_CELLS // width, 500)))
    fold = assign_folds(groups[index], None if strata is None else strata[index], [1 / 3] * 3, rng)
    numbers = np.unique(fold[fold >= 0])[: 1 if len(index) >= _ROWS_FOR_ONE_FOLD else None]
    splits = [(index[fold != number], index[fold == number]) for number in numbers]
    return [(training, validation) for training, validation in splits if len(training) > 1]
