"""Kohonen's self-organizing map."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from crsom.data import distributed
from crsom.data.encoding import Encoding
from crsom.data.features import Features
from crsom.data.rows import Rows, is_distributed
from crsom.estimators.base import MapEstimator
from crsom.fitting.summaries import summarised
from crsom.lattice import batch_rule as batch
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.lattice.online_rule import Learner, RadialLayer
from crsom.lattice.online_training import STREAM_ROWS, OnlineTraining, Schedule, Span, read_sizes
from crsom.lattice.prototypes import clear_of_rows, flat_sheet
from crsom.model.state import Model
from crsom.networks.kohonen import Network
from crsom.runtime.settings import check_choice, check_number, generator
from crsom.runtime.training_log import TrainingLog
from crsom.streams.resizing import ready_for
from crsom.streams.summaries import with_latest

_SIDES = (4, 30)
_LAST_SIZE = 0.7
_ORDERING_ROUNDS = 16
# Prototypes are kept clear of this many rows. Among more, hardly any unit has just one.
_CLEARED_ROWS = 10_000
# The online rate falls to this share of `map_rate`, and stays there for `partial_fit`.
_LAST_RATE_SHARE = 0.1
# "auto" presents about this many rows for each unit, within these numbers of epochs.
_ROWS_PER_UNIT = {"batch": 25, "online": 200}
_EPOCHS = {"batch": (2, 10), "online": (1, 200)}


@dataclass(eq=False, repr=False, kw_only=True)
class SOM(MapEstimator):
    """Kohonen's map: similar rows land together, and labels play no part.

    The "loss" in `history_` is the mean distance from a row to its winner.

    Parameters
    ----------
    grid : "auto" or (rows, columns)
        "auto" is a square of about 5 √rows units, from 4 × 4 to 30 × 30.
    mode : {"batch", "online"}
        "batch" orders the map on a sample, then makes `epochs` passes that each move every
        prototype to the mean of its neighbourhood's rows. "online" learns one row at a time.
    neighbourhood : "auto" or (start, end)
        The size s of the neighbourhood exp(−g² / s), where g is the distance on the grid. A larger
        end gives a smoother map, and a smaller one prototypes closer to the rows.
    map_rate : float
        The online rule's first learning rate, from 0 to 1. It falls to a tenth of that.
    """

    mode: str = "batch"
    neighbourhood: Any = "auto"
    map_rate: float = 0.3

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a map of the rows of X, an array or a DataFrame. y is ignored.

        In batch mode, a Dask array or DataFrame is trained on where it is.
        """
        return self._fit(X, stream=False)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call lays the map out. Later ones, in either mode, make one online pass (or
        `epochs`) at the last neighbourhood size and rate.
        """
        return self._fit(X, stream=True)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's cluster, as `cluster` gives it."""
        return self.cluster(self._watched(X))

    def _fit(self, X: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        check_choice("mode", self.mode, "batch", "online")
        check_number("map_rate", self.map_rate, 0, 1)
        with self._training(resume=resume) as log:
            if is_distributed(X) and self.mode == "batch" and not stream:
                model = self._train_distributed(distributed.Partitions.of(X), log)
            elif resume:
                model = self._train_on(self._training_rows(X, resume=True), log)
            else:
                model = self._train(self._training_rows(X, resume=False), stream, log)
        self._store(model, log)
        return self

    def _train(self, rows: Rows, stream: bool, log: TrainingLog) -> Model:
        features, network = self._start(rows, max(len(rows), STREAM_ROWS * stream))
        features.encoding.announce()
        if self.mode == "online":
            network = self._learn_online(network, features, log, resume=False)
        else:
            network = self._order(network, features, len(rows), log)
            statistics = partial(batch.gather, features, n_jobs=self.n_jobs)
            network = self._refine(network, statistics, len(rows), log)
        prototypes = clear_of_rows(network.prototypes, features.sample(_CLEARED_ROWS))
        network = Network(network.grid, {"prototypes": prototypes})
        return summarised(Model(features.encoding, network), rows)

    def _train_on(self, rows: Rows, log: TrainingLog) -> Model:
        model = ready_for(self.model_, rows)
        network = self._learn_online(
            model.network, Features(rows, model.encoding), log, resume=True
        )
        return with_latest(replace(model, network=network), rows)

    def _train_distributed(self, table: distributed.Partitions, log: TrainingLog) -> Model:
        """The same steps, with those that need only a sample done by the worker that holds it."""
        n_rows, (sample,) = len(table), distributed.persist([table.sample()])

        def order(rows: Rows) -> tuple[Encoding, Network]:
            features, network = self._start(rows, n_rows)
            return features.encoding, self._order(network, features, n_rows, TrainingLog.silent())

        encoding, network = distributed.call(order, sample)
        encoding.announce()
        statistics = partial(batch.gather_remotely, table, encoding)
        model = Model(encoding, self._refine(network, statistics, n_rows, log))
        return distributed.call(partial(summarised, model), sample)

    def _start(self, rows: Rows, n_rows: int) -> tuple[Features, Network]:
        """A flat map for a table of `n_rows`, of which `rows` are all or some."""
        side = int(np.clip(round(math.sqrt(5 * math.sqrt(n_rows))), *_SIDES))
        grid = Grid.of(self.grid, self.topology, self.wrap, side)
        features = Features(rows, Encoding.learn(rows, self.scale))
        prototypes = flat_sheet(grid, features.sample(batch.START_ROWS))
        return features, Network(grid, {"prototypes": prototypes})

    def _sizes(self, grid: Grid) -> Span:
        widest = max(batch.widest_size(grid), _LAST_SIZE)
        return read_sizes(self.neighbourhood, (widest, _LAST_SIZE))

    def _epochs(self, grid: Grid, n_rows: int, resume: bool = False) -> float:
        if self.epochs != "auto":
            return self.epochs
        wanted = _ROWS_PER_UNIT[self.mode] * grid.n_units / n_rows
        return 1 if resume else float(np.clip(wanted, *_EPOCHS[self.mode]))

    def _learn_online(
        self, network: Network, features: Features, log: TrainingLog, *, resume: bool
    ) -> Network:
        grid = network.grid
        sizes, rates = self._sizes(grid), (self.map_rate, self.map_rate * _LAST_RATE_SHARE)
        if resume:
            sizes, rates = (sizes[1], sizes[1]), (rates[1], rates[1])
        steps = math.ceil(self._epochs(grid, len(features), resume) * len(features))
        layer = RadialLayer(grid, network.prototypes, sizes[0], squared=True)
        learner = Learner([layer], np.empty((grid.n_units, 0)), np.empty(0))

        def learned() -> Network:
            return Network(grid, {"prototypes": learner.layers[0].prototypes})

        rng = generator(self.random_state)
        lesson = OnlineTraining(features, lambda index, points: points[:, :0], rng, log)
        lesson.run(learner, Schedule(steps, [sizes], rates), learned)
        return learned()

    def _order(
        self, network: Network, features: Features, n_rows: int, log: TrainingLog
    ) -> Network:
        """Shrink the neighbourhood, over rounds on a sample."""
        log.reach(0.0, lambda: network)
        given = network.grid, network.prototypes, features.sample(), self._sizes(network.grid)
        rounds = batch.ordering_rounds(*given, _ORDERING_ROUNDS, generator(self.random_state))
        for done, (prototypes, found) in enumerate(rounds, 1):
            network = self._end_round(done, network.grid, prototypes, found, n_rows, log)
        return network

    def _refine(
        self,
        network: Network,
        statistics: Callable[[np.ndarray], batch.Statistics],
        n_rows: int,
        log: TrainingLog,
    ) -> Network:
        """Rounds at the last size, each on the whole table's `statistics` for some prototypes."""
        grid = network.grid
        neighbourhood = Neighbourhood(grid, self._sizes(grid)[1])
        for done in range(1, math.ceil(self._epochs(grid, n_rows)) + 1):
            found = statistics(network.prototypes)
            moved = found.moved(network.prototypes, neighbourhood)
            network = self._end_round(_ORDERING_ROUNDS + done, grid, moved, found, n_rows, log)
        return network

    def _end_round(
        self,
        done: int,
        grid: Grid,
        prototypes: np.ndarray,
        found: batch.Statistics,
        n_rows: int,
        log: TrainingLog,
    ) -> Network:
        network, seen = Network(grid, {"prototypes": prototypes}), found.counts.sum()
        log.record(log.passes + seen / n_rows, loss=found.distance / seen)
        rounds = _ORDERING_ROUNDS + math.ceil(self._epochs(grid, n_rows))
        log.reach(done / rounds, lambda: network)
        return network
