"""Penalised linear models, and the choice among them by cross-validation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.special import log_softmax, softmax

#: From features to values, or to logits less the classes' prior.
Fitted = Callable[[np.ndarray], np.ndarray]
#: Fits features to ideal outputs, under each of some penalties in turn.
Path = Callable[[np.ndarray, np.ndarray, Iterable[float]], Iterator[Fitted]]

# For features of unit variance. A faint signal needs the first, and spectra the last.
_PENALTIES = np.logspace(5, -5, 13).tolist()
_LOGISTIC_PENALTIES = 300.0, 30.0, 3.0, 0.3, 0.03
# A discriminant is far too sure of itself on a wide table, so held-out rows cool its logits.
_TEMPERATURES = np.logspace(0, -3, 10).tolist()
# A few columns may hold all of the signal, which no one penalty on them all can bring out.
_SCREENED = 3, 12, 48
# From this skewness, a target that is never negative may grow by factors.
_LONG_TAIL = 1.0


class _Choice(NamedTuple):
    loss: float
    #: Which version of the features, and how many of its most telling columns.
    version: int
    columns: int
    path: Path
    penalty: float
    temperature: float = 1.0


@dataclass(frozen=True)
class Problem:
    #: Versions of the same rows' features, each (n, features).
    versions: Sequence[np.ndarray]
    #: (n, outputs): values, or class indicators.
    encoded: np.ndarray
    classifies: bool

    def fit(self, folds: list[tuple[np.ndarray, np.ndarray]]) -> Callable[..., np.ndarray]:
        """The model that does best on `folds`, each the rows to learn from and to judge by.

        It takes the versions of new rows' features, and gives probabilities or values.
        """
        best = self._choose(folds)
        features = self.versions[best.version]
        kept = _most_telling(features, self.encoded, best.columns)
        (predictor,) = best.path(features[:, kept], self.encoded, [best.penalty])
        prior = _prior(self.encoded) if self.classifies else None

        def predict(*versions: np.ndarray) -> np.ndarray:
            found = predictor(versions[best.version][:, kept])
            return found if prior is None else softmax(best.temperature * found + prior, axis=1)

        return predict

    def _choose(self, folds: list[tuple[np.ndarray, np.ndarray]]) -> _Choice:
        count, width = self.versions[0].shape
        paths: list[Path] = [_discriminant if self.classifies else _ridge]
        if not folds:
            return _Choice(np.nan, 0, width, paths[0], 1.0)
        if not self.classifies and _has_long_tail(self.encoded):
            paths.append(_ridge_on_logarithms)
        sizes = [width, *(size for size in _SCREENED if 4 * size <= width)]
        tried: list[_Choice] = []
        for version, columns, path in product(range(len(self.versions)), sizes, paths):
            tried += self._judged(folds, version, columns, path, _PENALTIES)
        best = min(tried, key=lambda choice: choice.loss)
        if not self.classifies or best.columns >= count:
            return best
        last = np.inf
        for choice in self._judged(folds, *best[1:3], _logistic, _LOGISTIC_PENALTIES):
            if choice.loss >= last:  # and weaker penalties take ever longer to fit
                break
            last, best = choice.loss, min(best, choice, key=lambda choice: choice.loss)
        return best

    def _judged(
        self,
        folds: list[tuple[np.ndarray, np.ndarray]],
        version: int,
        columns: int,
        path: Path,
        penalties: Sequence[float],
    ) -> Iterator[_Choice]:
        def held_out(training: np.ndarray, held: np.ndarray) -> Iterator[np.ndarray]:
            features, encoded = self.versions[version][training], self.encoded[training]
            kept = _most_telling(features, encoded, columns)
            test = self.versions[version][held][:, kept]
            return (predictor(test) for predictor in path(features[:, kept], encoded, penalties))

        wanted = np.concatenate([self.encoded[held] for _, held in folds])
        for penalty, *parts in zip(penalties, *(held_out(*fold) for fold in folds), strict=True):
            loss, temperature = self._loss(np.concatenate(parts), wanted)
            yield _Choice(loss, version, columns, path, penalty, temperature)

    def _loss(self, found: np.ndarray, wanted: np.ndarray) -> tuple[float, float]:
        """The least loss, and the cooling that gives it."""
        if not self.classifies:
            return float(np.mean((found - wanted) ** 2)), 1.0
        best, prior = (np.inf, 1.0), _prior(self.encoded)
        for temperature in _TEMPERATURES:
            loss = -float(np.vdot(log_softmax(temperature * found + prior, axis=1), wanted))
            if loss >= best[0]:
                break
            best = loss, temperature
        return best


def _prior(encoded: np.ndarray) -> np.ndarray:
    return np.log(encoded.mean(axis=0) + 1e-9)


def _has_long_tail(values: np.ndarray) -> bool:
    centred = values - values.mean(axis=0)
    skewed = np.mean(centred**3, axis=0) > _LONG_TAIL * values.std(axis=0) ** 3
    return bool(skewed.all() and values.min() >= 0)


def _most_telling(features: np.ndarray, encoded: np.ndarray, count: int) -> np.ndarray | slice:
    """The `count` features that go most closely with the ideal outputs."""
    if count >= features.shape[1]:
        return slice(None)
    wanted = (encoded - encoded.mean(axis=0)) / (encoded.std(axis=0) + 1e-12)
    covariances = features.T @ wanted.astype(features.dtype)
    closeness = np.square(covariances).sum(axis=1) / (features.var(axis=0) + 1e-6)
    return np.argsort(-closeness, kind="stable")[:count]


def _solutions(
    centred: np.ndarray, wanted: np.ndarray, penalties: Iterable[float]
) -> Iterator[np.ndarray]:
    """(XᵀX + penalty I)⁻¹ wanted. A wide X goes by Woodbury's identity, through X Xᵀ."""
    wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if wide else centred.T @ centred
    given = centred @ wanted if wide else wanted
    for penalty in penalties:
        found = solve(gram + penalty * np.eye(len(gram)), given, assume_a="pos")
        yield (wanted - centred.T @ found) / penalty if wide else found


def _affine(coefficients: np.ndarray, intercept: np.ndarray, features: np.ndarray) -> np.ndarray:
    return features @ coefficients + intercept


def _ridge(
    features: np.ndarray, encoded: np.ndarray, penalties: Iterable[float]
) -> Iterator[Fitted]:
    centre = features.mean(axis=0, dtype=np.float64)
    centred = features - centre
    for coefficients in _solutions(centred, centred.T @ encoded, penalties):
        yield partial(_affine, coefficients, encoded.mean(axis=0) - centre @ coefficients)


def _ridge_on_logarithms(
    features: np.ndarray, encoded: np.ndarray, penalties: Iterable[float]
) -> Iterator[Fitted]:
    """Scaled to the right mean, which the exponential of a mean logarithm falls short of."""
    floor = encoded.min(where=encoded > 0, initial=1.0) / 2
    logarithms = np.log(np.maximum(encoded, floor))

    def raised(predictor: Fitted, factor: np.ndarray | float, new: np.ndarray) -> np.ndarray:
        return factor * np.exp(np.minimum(predictor(new), logarithms.max(axis=0)))

    for predictor in _ridge(features, logarithms, penalties):
        factor = encoded.mean(axis=0) / raised(predictor, 1.0, features).mean(axis=0)
        yield partial(raised, predictor, factor)


def _discriminant(
    features: np.ndarray, encoded: np.ndarray, penalties: Iterable[float]
) -> Iterator[Fitted]:
    """Linear discriminant analysis, with the classes' one covariance shrunk towards a sphere."""
    centre = features.mean(axis=0, dtype=np.float64)
    within = features - centre
    means = encoded.T @ within / np.maximum(encoded.sum(axis=0), 1)[:, None]
    within -= encoded @ means
    for directions in _solutions(within, len(features) * means.T, penalties):
        yield partial(_affine, directions, -np.vecdot(centre + means / 2, directions.T))


def _logistic(
    features: np.ndarray, encoded: np.ndarray, penalties: Iterable[float]
) -> Iterator[Fitted]:
    from sklearn.linear_model import LogisticRegression

    model, seen = LogisticRegression(warm_start=True), np.flatnonzero(encoded.any(axis=0))
    for penalty in penalties:
        coefficients, intercept = (
            np.zeros((features.shape[1], encoded.shape[1])),
            0 * _prior(encoded),
        )
        if len(seen) > 1:
            model.set_params(C=1 / penalty).fit(features, encoded.argmax(axis=1))
            own = seen[-len(model.coef_) :]  # two classes have one logit
            coefficients[:, own], intercept[own] = model.coef_.T, model.intercept_
            intercept[seen] -= _prior(encoded)[seen]
        yield partial(_affine, coefficients, intercept)
