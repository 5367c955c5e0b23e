"""The linear member: partial least squares for dense signals, forward stagewise for sparse ones.

Each method gives a regularisation path, on which the validation rows choose a point. All copies are
fitted together, as the columns of one matrix product.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.predictors.examples import Sample
from crsom.runtime.records import record
from crsom.tasks.links import LOGIT

_MAX_COMPONENTS = 60
# Forward stagewise takes this share of each least squares step, which shrinks much as the lasso
# does. Its path has this many points, with ever more steps between them.
_LEARNING_RATE, _STAGES = 0.25, 30
# With more logits than this, no few features can serve them all, so it is not tried.
_MAX_SPARSE_LOGITS = 16
# A path is left after this many points that do not improve the validation loss.
_PATIENCE = 10
# Squashing is undone up to this many standard deviations. In regression it is undone further, if
# the training rows went further.
_UNSQUASHED_RANGE = 8.0
# Up to this many validation rows or groups, calibration is itself cross-fitted, in this many folds.
_FEW_GROUPS, _CALIBRATION_FOLDS = 500, 10


@record("bends=squash coefficients intercept")
class Linear:
    """logits = unsquashed features @ coefficients + intercept.

    The encoding squashes extreme numbers, which would distort a linear law, so this undoes it.
    """

    #: (2, features): s and m, such that a feature x is unsquashed as x / max(√(1 − s x²), m).
    squash: np.ndarray
    #: (features, width)
    coefficients: np.ndarray
    intercept: np.ndarray

    def unsquashed(self, features: np.ndarray) -> np.ndarray:
        return _unsquashed(features, self.squash)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self.unsquashed(features) @ self.coefficients + self.intercept

    def without(self, dropped: np.ndarray, features: np.ndarray) -> "Linear":
        """Return a copy that reads the `dropped` features as their means in these `features`."""
        removed = self.coefficients * dropped[:, None]
        intercept = self.intercept + self.unsquashed(features).mean(axis=0) @ removed
        return Linear(self.squash, self.coefficients - removed, intercept)

    def fits(self, n_features: int, width: int) -> bool:
        shapes = self.squash.shape, self.coefficients.shape, self.intercept.shape
        return shapes == ((2, n_features), (n_features, width), (width,))


class LinearFit(NamedTuple):
    """What one method found for every copy."""

    squash: np.ndarray
    #: (copies, features, width) and (copies, width)
    coefficients: np.ndarray
    intercepts: np.ndarray
    validation_logits: np.ndarray


def mixed(fits: list[LinearFit], shares: np.ndarray, copy: int) -> Linear:
    """Return one copy's weighted sum of the methods' models."""
    coefficients = np.tensordot(shares, [fit.coefficients[copy] for fit in fits], 1)
    intercept = shares @ [fit.intercepts[copy] for fit in fits]
    return Linear(fits[0].squash, coefficients.astype(np.float32), intercept.astype(np.float32))


def _unsquashed(features: np.ndarray, squash: np.ndarray) -> np.ndarray:
    divisor = features * features
    divisor *= -squash[0]
    divisor += 1
    np.sqrt(np.maximum(divisor, squash[1] ** 2, out=divisor), out=divisor)
    return np.divide(features, divisor, out=divisor)


def fit_linear(sample: Sample, encoding: Encoding) -> list[LinearFit]:
    """Fit the dense model and, where it may pay, the sparse one."""
    problem = _LeastSquares(sample, squash := squash_terms(sample, encoding))
    paths, fits = [_partial_least_squares], []
    if problem.features.shape[1] > 1 and sample.objective.width <= _MAX_SPARSE_LOGITS:
        paths.append(_forward_stagewise)
    groups = pd.factorize(sample.folds.groups[sample.validation])[0]
    for path in paths:
        coefficients, scores = problem.best(path)
        matrix, offset = sample.objective.calibration(scores, *sample.validation_targets)
        coefficients = coefficients.swapaxes(0, 1) @ matrix
        intercepts = offset - np.einsum(
            "cf,cfk->ck", problem.centre + problem.means.T, coefficients
        )
        are_few = 0 < groups.max() < _FEW_GROUPS
        logits = _cross_calibrated(sample, scores, groups) if are_few else scores @ matrix + offset
        fits.append(LinearFit(squash, coefficients, intercepts, logits.astype(np.float32)))
    return fits


def _cross_calibrated(sample: Sample, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Calibrate out of fold. With a term for each pair of classes, it would overfit a few rows."""
    encoded, weights = sample.validation_targets
    logits, fold = np.empty_like(scores), groups % _CALIBRATION_FOLDS
    for number in np.unique(fold):
        rest = fold != number
        matrix, offset = sample.objective.calibration(scores[rest], encoded[rest], weights[rest])
        logits[~rest] = scores[~rest] @ matrix + offset
    return logits


def squash_terms(sample: Sample, encoding: Encoding) -> np.ndarray:
    """Compute `Linear.squash`."""
    squash, scaling = np.zeros((2, encoding.width), np.float32), encoding.scaling
    if scaling.limit:
        squash[0, : encoding.n_scaled] = (scaling.limit * scaling.gain) ** -2
        squash[1] = 1 / np.hypot(1, _UNSQUASHED_RANGE / scaling.limit)
        if sample.objective.link != LOGIT:
            largest = np.maximum(sample.features.max(axis=0), -sample.features.min(axis=0))
            divisor = np.sqrt(np.maximum(1 - squash[0] * largest**2, 1e-3))
            # It gets a margin, and is rounded to a power of two so that it reveals no row's cell.
            squash[1] = np.minimum(squash[1], 2 ** np.floor(np.log2(divisor / 1.5)))
    return squash


class _LeastSquares:
    """Weighted least squares for every copy. Coefficients have shape (features, copies, width)."""

    def __init__(self, sample: Sample, squash: np.ndarray) -> None:
        self._sample, copies = sample, range(sample.folds.copies)
        self.features = _unsquashed(sample.features, squash)
        self.centre = self.features.mean(axis=0)
        self.features -= self.centre
        self._scale = np.float32(np.ptp(self.features) or 1)  # Squares must fit in float32.
        self.features /= self._scale
        #: (n, copies): the rows' training weights, which sum to 1 for each copy.
        self.weights = np.column_stack([sample.training_weights(copy) for copy in copies])
        self.weights /= self.weights.sum(axis=0)
        self.means = self.features.T @ self.weights * self._scale
        targets = sample.objective.linearised(sample.encoded)
        targets = np.nan_to_num(targets - np.nanmean(targets, axis=0))
        self.targets = self.centred(np.repeat(targets[:, None], len(copies), axis=1))
        self._y_valid, means = targets[sample.validation], self.means / self._scale
        self._X_valid = [self.features[sample.validation_of(c)] - means[:, c] for c in copies]

    def centred(self, scores: np.ndarray) -> np.ndarray:
        return scores - np.einsum("nck,nc->ck", scores, self.weights)

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        flat = self.features @ coefficients.reshape(len(coefficients), -1)
        return self.centred(flat.reshape(len(flat), *coefficients.shape[1:]))

    def covariances(self, centred: np.ndarray) -> np.ndarray:
        flat = self.features.T @ (centred * self.weights[..., None]).reshape(len(centred), -1)
        return flat.reshape(len(flat), *centred.shape[1:])

    def best(self, path: Callable[[Self], Iterator[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """Stop early on a `path`. Returns the coefficients, and the validation rows' scores.

        A coefficient whose sign breaks a monotone constraint is set to zero.
        """
        (_, weights), least, stalled = self._sample.validation_targets, np.inf, 0
        for step, free in enumerate(path(self)):
            coefficients = free * (free * self._sample.signs[:, None, None] >= 0)
            scores = np.concatenate([X @ coefficients[:, c] for c, X in enumerate(self._X_valid)])
            loss = weights @ np.square(scores - self._y_valid).sum(axis=1)
            stalled = 0 if loss < 0.999 * least else stalled + 1
            if loss < least or not step:
                least, best = loss, (coefficients / self._scale, scores)
            if stalled >= _PATIENCE:
                break
        return best


def _partial_least_squares(problem: _LeastSquares) -> Iterator[np.ndarray]:
    """Run conjugate gradients on the normal equations, whose steps are the components of PLS."""
    residual = problem.targets.copy()
    direction = gradient = problem.covariances(residual)
    coefficients, first_norm = np.zeros_like(gradient), np.square(gradient).sum(axis=0)
    norm, past = first_norm, []  # The gradient's squared norm, and the past unit gradients.
    for _ in range(max(min(_MAX_COMPONENTS, *problem.features.shape), 1)):
        past.append(gradient / np.sqrt(norm + 1e-35))
        scores = problem.scores(direction)
        variance = np.einsum("nck,nck,nc->ck", scores, scores, problem.weights)
        step = norm / (variance + 1e-35) * (norm > 1e-12 * first_norm)
        coefficients = coefficients + step * direction
        yield coefficients
        residual -= step * scores
        gradient = problem.covariances(residual)
        # Reorthogonalise. Rounding would bring old directions back, and hide spectra's faint ones.
        basis = np.array(past)
        gradient -= np.einsum("tfck,tck->fck", basis, np.einsum("tfck,fck->tck", basis, gradient))
        last_norm, norm = norm, np.square(gradient).sum(axis=0)
        direction = gradient + norm / (last_norm + 1e-35) * direction


def _forward_stagewise(problem: _LeastSquares) -> Iterator[np.ndarray]:
    """Take small steps on whichever feature fits the residual best (Efron and others, 2004)."""
    features, gradient = problem.features, problem.covariances(problem.targets)
    coefficients, copies = np.zeros_like(gradient), range(gradient.shape[1])
    variances = np.einsum("nf,nf->f", features, features) / len(features)
    # Without a floor, a rare level would be chosen for the noise in its few rows.
    variances = np.maximum(variances, np.median(variances) / 4) + 1e-30
    gram: dict[int, np.ndarray] = {}  # The Gram matrix's columns, each computed when first needed.
    for stage in range(_STAGES):
        for _ in range(stage + 2):
            gains = np.einsum("fck,fck->fc", gradient, gradient) / variances[:, None]
            for copy, feature in zip(copies, gains.argmax(axis=0).tolist(), strict=True):
                if feature not in gram:
                    column = np.repeat(features[:, feature, None, None], len(copies), axis=1)
                    gram[feature] = problem.covariances(problem.centred(column))
                step = _LEARNING_RATE * gradient[feature, copy] / variances[feature]
                coefficients[feature, copy] += step
                gradient[:, copy] -= gram[feature][:, copy] * step
        yield coefficients.copy()
