"""The linear member: partial least squares for dense signals, forward stagewise for sparse ones.

All copies are fitted together, as the columns of one matrix product.
"""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from crsom.data.encoding import Encoding
from crsom.predictors.examples import Sample
from crsom.runtime.records import record
from crsom.tasks.links import LOGIT

_MOST_COMPONENTS = 60
# Each stagewise step goes this share of the way to its least squares fit, which shrinks as the
# lasso does. The held-out rows are asked after ever more steps, this many times at most.
_STRIDE, _STAGES = 0.25, 30
_PATIENCE = 10
# Numbers are straightened up to this many spreads, or for a quantity as far as training went.
_STRAIGHT_SPREADS = 8.0
# Up to this many held-out rows, each is calibrated by the other folds of them.
_FEW_JUDGES, _CALIBRATION_FOLDS = 500, 10


@record("bends coefficients intercept")
class Linear:
    """logits = straightened features @ coefficients + intercept.

    The encoding bends far-out numbers, which would blunt a linear law, so this undoes the bend.
    """

    #: (2, features): each one's bend, and the least that it is divided by.
    bends: np.ndarray
    #: (features, width)
    coefficients: np.ndarray
    intercept: np.ndarray

    def straightened(self, features: np.ndarray) -> np.ndarray:
        return _straightened(features, self.bends)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self.straightened(features) @ self.coefficients + self.intercept

    def fits(self, n_features: int, width: int) -> bool:
        shapes = self.bends.shape, self.coefficients.shape, self.intercept.shape
        return shapes == ((2, n_features), (n_features, width), (width,))

    @classmethod
    def mixed(cls, members: list[Self], shares: np.ndarray) -> Self:
        """One model that is the weighted sum of some that were fitted together."""
        return cls(
            members[0].bends,
            np.tensordot(shares, [member.coefficients for member in members], 1).astype("f4"),
            np.tensordot(shares, [member.intercept for member in members], 1).astype("f4"),
        )


def _straightened(features: np.ndarray, bends: np.ndarray) -> np.ndarray:
    divisor = features * features
    divisor *= -bends[0]
    divisor += 1
    np.sqrt(np.maximum(divisor, bends[1] ** 2, out=divisor), out=divisor)
    return np.divide(features, divisor, out=divisor)


def fit_linear(sample: Sample, encoding: Encoding) -> list[tuple[Linear, np.ndarray]]:
    """The dense model and, where it may pay, the sparse one; each with its held-out logits."""
    problem = _Problem(sample, bends := _bends(sample, encoding))
    paths = [_partial_least_squares]
    if problem.features.shape[1] > 1 and sample.objective.width <= 16:
        paths.append(_forward_stagewise)
    found = []
    for path in paths:
        coefficients, scores = problem.best(path)
        validation, objective = sample.validation, sample.objective
        matrix, offset = objective.calibration(
            scores, sample.encoded[validation], sample.weights[validation]
        )
        coefficients = coefficients @ matrix
        intercept = offset - (problem.centre + problem.means[:, -1]) @ coefficients
        member = Linear(bends, coefficients.astype(np.float32), intercept.astype(np.float32))
        logits = (
            _cross_calibrated(sample, scores)
            if len(scores) <= _FEW_JUDGES
            else scores @ matrix + offset
        )
        found.append((member, logits.astype(np.float32)))
    return found


def _cross_calibrated(sample: Sample, scores: np.ndarray) -> np.ndarray:
    """A calibration has a term for each pair of classes, so it can learn a few rows by heart."""
    encoded, weights = sample.encoded[sample.validation], sample.weights[sample.validation]
    logits, parts = np.empty_like(scores), np.arange(len(scores)) % _CALIBRATION_FOLDS
    for part in np.unique(parts):
        own = parts == part
        matrix, offset = sample.objective.calibration(scores[~own], encoded[~own], weights[~own])
        logits[own] = scores[own] @ matrix + offset
    return logits


def _bends(sample: Sample, encoding: Encoding) -> np.ndarray:
    bends, scaling = np.zeros((2, encoding.width), np.float32), encoding.scaling
    if scaling.limit:
        bends[0, : encoding.n_scaled] = (scaling.limit * scaling.gain) ** -2
        bends[1] = 1 / np.hypot(1, _STRAIGHT_SPREADS / scaling.limit)
        if sample.objective.link != LOGIT:
            far = np.maximum(sample.features.max(axis=0), -sample.features.min(axis=0))
            seen = np.sqrt(np.maximum(1 - bends[0] * far**2, 1e-3))
            bends[1] = np.minimum(bends[1], 2 ** np.floor(np.log2(seen / 1.5)))
    return bends


class _Problem:
    """Weighted least squares for every copy. Coefficients have shape (features, copies, width)."""

    def __init__(self, sample: Sample, bends: np.ndarray) -> None:
        self._sample, copies = sample, range(sample.folds.copies)
        self.features = _straightened(sample.features, bends)
        self.centre = self.features.mean(axis=0)
        self.features -= self.centre
        self._size = np.float32(np.ptp(self.features) or 1)  # squares must fit in float32
        self.features /= self._size
        #: (n, copies), each summing to 1.
        self.shares = np.column_stack([sample.training_weights(copy) for copy in copies])
        self.shares /= self.shares.sum(axis=0)
        self.means = self.features.T @ self.shares * self._size
        wanted = sample.objective.linearised(sample.encoded)
        wanted = np.nan_to_num(wanted - np.nanmean(wanted, axis=0))
        self._wanted = wanted[sample.validation]
        self.targets = self.centred(np.repeat(wanted[:, None], len(copies), axis=1))
        self._held = [self.features[sample.held(c)] - self.means[:, c] / self._size for c in copies]

    def centred(self, scores: np.ndarray) -> np.ndarray:
        return scores - np.einsum("nck,nc->ck", scores, self.shares)

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        flat = self.features @ coefficients.reshape(len(coefficients), -1)
        return self.centred(flat.reshape(len(flat), *coefficients.shape[1:]))

    def covariances(self, centred: np.ndarray) -> np.ndarray:
        flat = self.features.T @ (centred * self.shares[..., None]).reshape(len(centred), -1)
        return flat.reshape(len(flat), *centred.shape[1:])

    def best(self, path: Callable[[Self], Iterator[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """The kept copy's coefficients where the `path` does best, and the held-out scores."""
        weights, least, idle = self._sample.weights[self._sample.validation], np.inf, 0
        for step, coefficients in enumerate(path(self)):
            scores = np.concatenate([x @ coefficients[:, c] for c, x in enumerate(self._held)])
            loss = weights @ np.square(scores - self._wanted).sum(axis=1)
            idle = 0 if loss < 0.999 * least else idle + 1
            if loss < least or not step:
                least, best = loss, (coefficients[:, -1] / self._size, scores)
            if idle >= _PATIENCE:
                break
        return best


def _partial_least_squares(problem: _Problem) -> Iterator[np.ndarray]:
    """Conjugate gradients on the normal equations, whose steps are the components of PLS."""
    residual = problem.targets.copy()
    direction = gradient = problem.covariances(residual)
    coefficients, first = np.zeros_like(gradient), np.square(gradient).sum(axis=0)
    size, past = first, []
    for _ in range(max(min(_MOST_COMPONENTS, *problem.features.shape), 1)):
        past.append(gradient / np.sqrt(size + 1e-35))
        scores = problem.scores(direction)
        variance = np.einsum("nck,nck,nc->ck", scores, scores, problem.shares)
        stride = size / (variance + 1e-35) * (size > 1e-12 * first)
        coefficients = coefficients + stride * direction
        yield coefficients
        residual -= stride * scores
        gradient = problem.covariances(residual)
        # Rounding would bring old directions back, and spectra need the faint ones.
        basis = np.array(past)
        gradient -= np.einsum("tfck,tck->fck", basis, np.einsum("tfck,fck->tck", basis, gradient))
        earlier, size = size, np.square(gradient).sum(axis=0)
        direction = gradient + size / (earlier + 1e-35) * direction


def _forward_stagewise(problem: _Problem) -> Iterator[np.ndarray]:
    """Small steps on whichever feature fits the residual best (Efron and others, 2004)."""
    features, pull = problem.features, problem.covariances(problem.targets)
    coefficients, copies = np.zeros_like(pull), range(pull.shape[1])
    variances = np.einsum("nf,nf->f", features, features) / len(features)
    # A rare level would otherwise be picked for the luck of its few rows.
    variances = np.maximum(variances, np.median(variances) / 4) + 1e-30
    gram: dict[int, np.ndarray] = {}
    for stage in range(_STAGES):
        for _ in range(stage + 2):
            chosen = (np.einsum("fck,fck->fc", pull, pull) / variances[:, None]).argmax(axis=0)
            for copy, feature in zip(copies, chosen.tolist(), strict=True):
                if feature not in gram:
                    own = np.repeat(features[:, feature, None, None], len(copies), axis=1)
                    gram[feature] = problem.covariances(problem.centred(own))
                step = _STRIDE * pull[feature, copy] / variances[feature]
                coefficients[feature, copy] += step
                pull[:, copy] -= gram[feature][:, copy] * step
        yield coefficients.copy()
