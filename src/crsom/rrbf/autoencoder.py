"""The 2015 network with each row as its own teacher (the paper's section IV-C)."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from crsom.data.privacy import extremes
from crsom.fitting.summaries import summarised
from crsom.lattice.online_training import STREAM_ROWS, OnlineTraining
from crsom.model.state import Model
from crsom.rrbf.defaults import AUTOENCODER
from crsom.rrbf.restricted import RestrictedNetwork
from crsom.runtime.settings import generator
from crsom.streams.resizing import grown_for
from crsom.streams.summaries import with_latest


class RRBFAutoencoder(RestrictedNetwork):
    """A CRSOM whose context is the row itself: the network learns to reconstruct its input.

    The outputs are sigmoids, so their targets are the features, each scaled from its range to
    [0, 1]. The "loss" in `history_` is the paper's E, for each row.

    Attributes
    ----------
    ranges_ : ndarray of shape (2, features)
        The values that outputs of 0 and 1 stand for. They are set by the first fit.
    """

    _link = "reconstruction"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows of X, an array or a DataFrame. y is ignored."""
        return self._fit(X, stream=False)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call lays the map out. Later ones make one pass (or `epochs`) at the last
        bandwidth.
        """
        return self._fit(X, stream=True)

    def reconstruct(self, X: Any) -> pd.DataFrame:
        """Return the network's reconstruction of each row, in the user's own columns and units."""
        outputs = self.model_.outputs(self._checked(X), self.n_jobs)
        low, high = self.ranges_
        table = self.encoding_.decode(low + outputs * (high - low))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @property
    def ranges_(self) -> np.ndarray:
        assert self._network.ranges is not None
        return self._network.ranges

    def _fit(self, X: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        rows = self._training_rows(X, resume=resume)
        with self._training(resume=resume) as log:
            earlier = grown_for(self.model_, rows) if resume else None
            features = self._features(rows, AUTOENCODER, earlier)
            ranges, start = extremes(features.sample()), cast(Any, earlier and earlier.network)
            if start:  # A feature keeps its range, unless that is empty, as a new feature's is.
                ranges = np.where(np.equal(*start.ranges), ranges, start.ranges)
            low, high = ranges

            def teacher(index: np.ndarray, points: np.ndarray) -> np.ndarray:
                return np.clip((points - low) / np.where(high > low, high - low, 1), 0, 1)

            training = OnlineTraining(features, teacher, generator(self.random_state), log)
            if start:
                network = self._learn(start, training)
            else:
                grids = self._grids(max(len(rows), STREAM_ROWS * stream))
                network = self._grow(grids, features.width, AUTOENCODER, training)
            log.snapshots = [(at, replace(each, ranges=ranges)) for at, each in log.snapshots]
            network = replace(network, ranges=ranges)
            if earlier:
                self._store(with_latest(replace(earlier, network=network), rows), log)
            else:
                self._store(summarised(Model(features.encoding, network), rows), log)
        return self
