"""The default regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from crsom.core.errors import InputError
from crsom.core.targets import read_values
from crsom.mapnet.estimator import MapNetwork
from crsom.mapnet.values import Values


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and deviation of each output; NaN for one that has no values."""
    known = ~np.isnan(values)
    # In units of the largest value, since the square of 1e300 is not a float.
    size = np.abs(values).max(axis=0, where=known, initial=1e-300)
    scaled, total = np.where(known, values / size, 0), weights @ known.astype(float)
    with np.errstate(invalid="ignore"):
        mean = weights @ scaled / total
        return size * mean, size * np.sqrt(weights @ (known * (scaled - mean) ** 2) / total)


class MapRegressor(RegressorMixin, MapNetwork):
    """A regressor that is a map: each unit has a value, and a prediction mixes the nearest units.

    It takes one output or many. The settings that all estimators share are described in
    `crsom.core.base.MapEstimator`, and `encoder` and `warm_start` in
    `crsom.mapnet.estimator.MapNetwork`.

    Attributes
    ----------
    unit_values_ : ndarray of shape (units,) or (units, outputs), like y
        What each unit predicts, in the target's own units: the colours of the map.
    """

    #: The mean and the deviation of the target, each shaped like one row of it.
    target_scale_: np.ndarray

    def __init__(
        self,
        grid: Any = "auto",
        *,
        topology: str = "rectangular",
        wrap: bool = False,
        epochs: Any = "auto",
        scale: Any = "auto",
        encoder: Any = "auto",
        warm_start: bool = False,
        snapshots: int = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.grid = grid
        self.topology = topology
        self.wrap = wrap
        self.epochs = epochs
        self.scale = scale
        self.encoder = encoder
        self.warm_start = warm_start
        self.snapshots = snapshots
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the next chunk of a stream. The first chunk sets the layout and the scales."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's predicted value or values, shaped like the y that was fitted."""
        return self._blocks(X, lambda features: self._like_target(self.outputs(features)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a value for every output."""
        return super().score(*self._scored(X, y, sample_weight))

    @property
    def unit_values_(self) -> np.ndarray:
        return self._like_target(self._finish(self.weights_["table"].astype(np.float64)))

    def _like_target(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.reshape(-1, *self.target_scale_.shape[1:])

    def _learn_target(self, y: Any, weights: np.ndarray, resume: bool, classes: Any = None) -> int:
        if not resume or not self.target_scale_[1].all():  # a stream's target may start constant
            mean, spread = _moments(read_values(y, len(weights)), weights)
            if np.isnan(mean).any():
                raise InputError("The target has no values: input y contains NaN alone.")
            found = np.array([mean, spread * (spread > 1e-14 * abs(mean))])
            if resume:
                earlier = self.target_scale_
                found = np.where(earlier[1] > 0, earlier, found.reshape(earlier.shape))
            self.target_scale_ = found
        return self.target_scale_[0].size

    def _encode_target(self, y: Any, n_rows: int) -> np.ndarray:
        mean, spread = self.target_scale_.reshape(2, -1)
        values = read_values(y, n_rows).reshape(n_rows, -1)
        if values.shape[1] != len(mean):
            raise InputError(f"y has {values.shape[1]} outputs, but the model has {len(mean)}.")
        return ((values - mean) / np.where(spread > 0, spread, np.inf)).astype(np.float32)

    @staticmethod
    def _digest(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, spread = _moments(read_values(y, len(weights)), weights)
        return np.array([mean - spread, mean + spread]), np.full(2, weights.sum() / 2)

    def _context(self) -> Values:
        return Values(self.target_scale_[0].size)

    def _finish(self, mixed: np.ndarray) -> np.ndarray:
        mean, spread = self.target_scale_.reshape(2, -1)
        return super()._finish(mixed) * spread + mean

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
