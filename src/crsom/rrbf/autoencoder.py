"""The 2015 network with each row as its own teacher (the paper's section IV-C)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from crsom.core.encoding import Features
from crsom.core.rows import Rows
from crsom.core.settings import generator
from crsom.rrbf.base import RestrictedNetwork
from crsom.rrbf.defaults import AUTOENCODER, STREAM_ROWS
from crsom.rrbf.online import Lesson


class RRBFAutoencoder(RestrictedNetwork):
    """A CRSOM whose context is the row itself: the network learns to reconstruct its input.

    The outputs are sigmoids, so their targets are the features, each scaled from its range to
    [0, 1]. The settings and attributes are those of `crsom.rrbf.base.RestrictedNetwork` and
    `crsom.core.base.MapEstimator`. The "loss" in `history_` is the paper's E, for each row.

    Attributes
    ----------
    ranges_ : ndarray of shape (2, features)
        The values that outputs of 0 and 1 stand for. They are set by the first fit.
    """

    ranges_: np.ndarray

    def __init__(
        self,
        grid: Any = "auto",
        *,
        output_rate: Any = "auto",
        map_rate: Any = "auto",
        neighbourhood: Any = "auto",
        start: str = "auto",
        topology: str = "rectangular",
        wrap: bool = False,
        epochs: Any = "auto",
        scale: Any = "auto",
        snapshots: int = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.grid = grid
        self.output_rate = output_rate
        self.map_rate = map_rate
        self.neighbourhood = neighbourhood
        self.start = start
        self.topology = topology
        self.wrap = wrap
        self.epochs = epochs
        self.scale = scale
        self.snapshots = snapshots
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows of X, an array or a DataFrame. y is ignored."""
        return self._fit(X, stream=False)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call lays the map out. Later ones make one pass (or `epochs`) at the last
        neighbourhood size.
        """
        return self._fit(X, stream=True)

    def reconstruct(self, X: Any) -> pd.DataFrame:
        """What the network makes of each row, in the user's own columns and units."""
        outputs = self._blocks(X, self.outputs)
        low, high = self.ranges_
        table = self.encoding_.decode(low + outputs * (high - low))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @property
    def _n_outputs(self) -> int:
        return self.encoding_.width

    def _output(self, points: np.ndarray) -> np.ndarray:
        return expit(self._sums(points, self.layers_))

    def _teacher(self, index: np.ndarray, points: np.ndarray) -> np.ndarray:
        low, high = self.ranges_
        return np.clip((points - low) / np.where(high > low, high - low, 1), 0, 1)

    def _fit(self, X: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        rng = generator(self.random_state)
        rows = self._rows(X) if resume else Rows.of(X)
        with self._training(resume=resume) as monitor:
            features = self._features(rows, None if resume else AUTOENCODER)
            lesson = Lesson(features, self._teacher, rng, monitor)
            if resume:  # a column that was constant so far has no range yet
                self.ranges_ = np.where(np.equal(*self.ranges_), _ranges(features), self.ranges_)
                self._learn(lesson)
            else:
                self.ranges_ = _ranges(features)
                self._grow(self._grids(max(len(rows), STREAM_ROWS * stream)), AUTOENCODER, lesson)
            self._settle(rows, resume=resume)
        return self


def _ranges(features: Features) -> np.ndarray:
    sample = features.sample()
    return np.array([sample.min(axis=0), sample.max(axis=0)])
