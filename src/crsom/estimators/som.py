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
from crsom.data.metric import metric_encoding
from crsom.data.rows import Rows, is_distributed
from crsom.estimators.base import MapEstimator
from crsom.fitting.summaries import summarised
from crsom.lattice import batch_rule as batch
from crsom.lattice.batch_rule import Statistics
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.lattice.online_rule import Learner, RadialLayer
from crsom.lattice.online_training import (
    STREAM_ROWS,
    OnlineTraining,
    Schedule,
    Span,
    read_bandwidths,
)
from crsom.lattice.prototypes import clear_of_rows, pca_prototypes
from crsom.lattice.regions import topographic_errors
from crsom.model.imputing import imputed
from crsom.model.state import Model
from crsom.networks.kohonen import Network
from crsom.runtime.deferred import deferred
from crsom.runtime.settings import check_choice, check_number, generator
from crsom.runtime.training_log import TrainingLog
from crsom.streams.resizing import grown_for
from crsom.streams.summaries import with_latest, with_latest_sample

# The least and the greatest side of an "auto" grid.
_SIDES = (4, 30)
# At this bandwidth, the units beside the winner get about a quarter of its weight.
_LAST_BANDWIDTH = 0.7
# In batch mode, the bandwidth shrinks over this many rounds on a sample.
_ORDERING_ROUNDS = 16
# Clusters are found in a sample of this many rows. So that no prototype reveals a row, prototypes
# are also moved clear of it. In a larger table, hardly any unit wins just one row.
_SAMPLED_ROWS = 10_000
# The online rate falls to this share of `map_rate`, and stays there for `partial_fit`.
_LAST_RATE_SHARE = 0.1
# "auto" presents about this many rows for each unit, within these numbers of epochs.
_ROWS_PER_UNIT = {"batch": 25, "online": 200}
_EPOCHS = {"batch": (2, 10), "online": (1, 200)}
# Online, the topographic error is measured on one row for this many steps, within these limits.
_STEPS_PER_PROBE, _PROBES = 400, (100, 500)

# A function from a grid and its prototypes to the whole table's statistics for them.
_Gather = Callable[[Grid, np.ndarray], Statistics]


@dataclass(eq=False, repr=False, kw_only=True)
class SOM(MapEstimator):
    """Kohonen's map: similar rows land together, and labels play no part.

    In `history_`, "loss" is the mean distance from a row to its winner, and "topographic_error" is
    the share of rows whose two nearest units do not touch.

    Free text is mapped by its topics if at least half of the usable columns are texts, or if
    `kinds` or `column_weights` names it.

    Parameters
    ----------
    grid : "auto" or (rows, columns)
        "auto" is a square of about 5 √rows units, from 4 × 4 to 30 × 30.
    mode : {"batch", "online"}
        "batch" orders the map on a sample, then makes `epochs` passes that each move every
        prototype to the mean of its neighbourhood's rows. "online" learns one row at a time.
    neighbourhood : "auto" or (start, end)
        The bandwidth s of the neighbourhood exp(−g² / s), where g is the distance on the grid. A
        larger end gives a smoother map, and a smaller one prototypes closer to the rows.
    map_rate : float
        The online rule's first learning rate, from 0 to 1. It falls to a tenth of that.
    metric : {"euclidean", "cosine"}
        "cosine" compares the angles between rows, so that their lengths do not matter. With
        `scale="auto"` the rows are then taken as given, with no centring or scaling.
    column_weights : dict, optional
        How many times some columns count, such as ``{"income": 2}``; the others count once. A
        weight multiplies a column's part of the squared distance. A column of weight 0 moves no
        row, but is still in the `codebook`. An array's columns are named by their positions.
    """

    mode: str = "batch"
    neighbourhood: Any = "auto"
    map_rate: float = 0.3
    metric: str = "euclidean"
    column_weights: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a map of the rows of X, an array or a DataFrame. y is ignored.

        In batch mode, a Dask array or DataFrame is trained on where it is.
        """
        return self._fit(X, stream=False)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call lays the map out. Later ones, in either mode, make one online pass (or
        `epochs`) at the last bandwidth and rate.
        """
        return self._fit(X, stream=True)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's cluster, as `cluster` gives it."""
        return self.cluster(self._screened(X))

    def impute(self, X: Any) -> Any:
        """A copy of X with its gaps filled from the prototypes that are nearest to each row.

        Columns keep their types, except that one of numbers or dates written as text is converted
        if it has gaps. Gaps stay in free text, and in columns that the model ignores.
        """
        table = imputed(self.model_, rows := self.read(Rows.of(X)))
        return table.to_numpy() if rows.names is None else table

    def _fit(self, X: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        check_choice("mode", self.mode, "batch", "online")
        check_choice("metric", self.metric, "euclidean", "cosine")
        check_number("map_rate", self.map_rate, 0, 1)
        summaries = {}
        with self._training(resume=resume) as log:
            if is_distributed(X) and self.mode == "batch" and not stream:
                model = self._train_distributed(distributed.Partitions.of(X), log)
            elif resume:
                model = self._train_further(self.read(X), log)
            else:
                model = self._train(rows := Rows.of(X).parsed(self.kinds), stream, log)
                summarise = partial(summarised, model, rows.detached())
                summaries = deferred(summarise, "unit_counts", "profile")
        self._store(model, log, **summaries)
        return self

    def _train(self, rows: Rows, stream: bool, log: TrainingLog) -> Model:
        features, network = self._start(rows, max(len(rows), STREAM_ROWS * stream))
        features.encoding.announce()
        if self.mode == "online":
            network = self._learn_online(network, features, log, resume=False)
        else:
            network = self._order(network, features, len(rows), log)
            gather = partial(batch.gather, features, n_jobs=self.n_jobs)
            network = self._refine(network, features.encoding, gather, len(rows), log)
        return _finished(Model(features.encoding, network), features)

    def _train_further(self, rows: Rows, log: TrainingLog) -> Model:
        model = grown_for(self.model_, rows)
        features = Features(rows, model.encoding)
        network = self._learn_online(model.network, features, log, resume=True)
        model = with_latest_sample(model, features.sample(_SAMPLED_ROWS), len(rows))
        return with_latest(replace(model, network=network), rows)

    def _train_distributed(self, table: distributed.Partitions, log: TrainingLog) -> Model:
        """Train on a Dask table. Steps that need only a sample run on the worker that holds it."""
        n_rows, (sample,) = len(table), distributed.persist([table.sample(self.kinds)])

        def order(rows: Rows) -> tuple[Encoding, Network]:
            features, network = self._start(rows, n_rows)
            return features.encoding, self._order(network, features, n_rows, TrainingLog.silent())

        encoding, network = distributed.call(order, sample)
        encoding.announce()
        gather = partial(batch.gather_remotely, table, encoding)
        network = self._refine(network, encoding, gather, n_rows, log)
        model = Model(encoding, network, n_clusters=self._n_clusters)
        return distributed.call(
            lambda rows: summarised(_finished(model, Features(rows, encoding)), rows), sample
        )

    def _start(self, rows: Rows, n_rows: int) -> tuple[Features, Network]:
        """Learn the encoding and a flat first map, from some `rows` of a table of `n_rows`."""
        side = int(np.clip(round(math.sqrt(5 * math.sqrt(n_rows))), *_SIDES))
        grid = Grid.of(self.grid, self.topology, self.wrap, side)
        cosine = self.metric == "cosine"
        encoding = metric_encoding(rows, self.scale, cosine, self.column_weights, self.kinds)
        features = Features(rows, encoding)
        prototypes = pca_prototypes(grid, features.sample(batch.START_ROWS))
        return features, _network(grid, encoding, prototypes)

    def _bandwidths(self, grid: Grid) -> Span:
        widest = max(batch.widest_bandwidth(grid), _LAST_BANDWIDTH)
        return read_bandwidths(self.neighbourhood, (widest, _LAST_BANDWIDTH))

    def _epochs(self, grid: Grid, n_rows: int, resume: bool = False) -> float:
        if self.epochs != "auto":
            return self.epochs
        epochs = _ROWS_PER_UNIT[self.mode] * grid.n_units / n_rows
        return 1 if resume else float(np.clip(epochs, *_EPOCHS[self.mode]))

    def _learn_online(
        self, network: Network, features: Features, log: TrainingLog, *, resume: bool
    ) -> Network:
        grid, bandwidths = network.grid, self._bandwidths(network.grid)
        rates = self.map_rate, self.map_rate * _LAST_RATE_SHARE
        if resume:
            bandwidths, rates = (bandwidths[1], bandwidths[1]), (rates[1], rates[1])
        steps = math.ceil(self._epochs(grid, len(features), resume) * len(features))
        # Kohonen's rule is the restricted network's rule, without outputs or targets.
        layer = RadialLayer(grid, network.prototypes, bandwidths[0], squared=True)
        learner = Learner([layer], np.empty((grid.n_units, 0)), np.empty(0))

        def learned() -> Network:
            return _network(grid, features.encoding, learner.layers[0].prototypes)

        def measures() -> dict[str, float]:
            errors = topographic_errors(grid, *learned().place(probes)[:2])
            return {"topographic_error": errors.mean()}

        probes = features.sample(int(np.clip(steps // _STEPS_PER_PROBE, *_PROBES)))
        rng = generator(self.random_state)
        training = OnlineTraining(
            features, lambda _, rows: rows[:, :0], rng, log, measures=measures
        )
        training.run(learner, Schedule(steps, [bandwidths], rates), learned)
        return learned()

    def _order(
        self, network: Network, features: Features, n_rows: int, log: TrainingLog
    ) -> Network:
        """Run the ordering phase: batch rounds on a sample, while the bandwidth shrinks."""
        log.report_progress(0.0, lambda: network)
        grid, sample, rng = network.grid, features.sample(), generator(self.random_state)
        rounds = batch.ordering_rounds(
            grid, network.prototypes, sample, self._bandwidths(grid), _ORDERING_ROUNDS, rng
        )
        for done, (prototypes, statistics) in enumerate(rounds, 1):
            network = _network(grid, features.encoding, prototypes)
            self._log_round(done, network, statistics, n_rows, log)
        return network

    def _refine(
        self, network: Network, encoding: Encoding, gather: _Gather, n_rows: int, log: TrainingLog
    ) -> Network:
        """Run the fine-tuning phase: batch rounds on the whole table, at the last bandwidth."""
        grid = network.grid
        neighbourhood = Neighbourhood(grid, self._bandwidths(grid)[1])
        for done in range(1, math.ceil(self._epochs(grid, n_rows)) + 1):
            statistics = gather(grid, network.prototypes)
            network = _network(grid, encoding, statistics.moved(network.prototypes, neighbourhood))
            self._log_round(_ORDERING_ROUNDS + done, network, statistics, n_rows, log)
        return network

    def _log_round(
        self, done: int, network: Network, statistics: Statistics, n_rows: int, log: TrainingLog
    ) -> None:
        rows_seen = statistics.counts.sum()
        loss, errors = statistics.distance / rows_seen, statistics.errors / rows_seen
        log.record(log.passes + rows_seen / n_rows, loss=loss, topographic_error=errors)
        rounds = _ORDERING_ROUNDS + math.ceil(self._epochs(network.grid, n_rows))
        log.report_progress(done / rounds, lambda: network)


def _network(grid: Grid, encoding: Encoding, prototypes: np.ndarray) -> Network:
    return Network(grid, {"prototypes": encoding.projected(prototypes)})


def _finished(model: Model, features: Features) -> Model:
    """Return the trained `model` with a sample of the rows, and its prototypes clear of them."""
    network, sample = model.network, features.sample(_SAMPLED_ROWS)
    network = _network(network.grid, model.encoding, clear_of_rows(network.prototypes, sample))
    return replace(model, network=network, sample=sample)
