"""Kohonen's self-organizing map."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from crsom.core import cluster
from crsom.core.axes import flat_sheet
from crsom.core.base import MapEstimator
from crsom.core.encoding import Encoding, Features
from crsom.core.grid import Grid
from crsom.core.monitor import Monitor
from crsom.core.neighbourhood import Neighbourhood
from crsom.core.rows import Rows, is_distributed
from crsom.core.settings import check_choice, check_number, generator
from crsom.rrbf.batch import Statistics, gather, gather_remotely, ordering_rounds, widest_size
from crsom.rrbf.defaults import STREAM_ROWS
from crsom.rrbf.network import Learner, MapLayer
from crsom.rrbf.online import Lesson, Schedule, Span, read_sizes
from crsom.rrbf.starts import START_ROWS

_SIDES = (4, 30)
_LAST_SIZE = 0.7
_ORDERING_ROUNDS = 16
# The online rate falls to this share of `map_rate`, and stays there for `partial_fit`.
_LAST_RATE_SHARE = 0.1
# "auto" presents about this many rows for each unit, within these numbers of epochs.
_ROWS_PER_UNIT = {"batch": 25, "online": 200}
_EPOCHS = {"batch": (2, 10), "online": (1, 200)}


class SOM(MapEstimator):
    """Kohonen's map: similar rows land together, and labels play no part.

    Its other settings and the attributes are those of `crsom.core.base.MapEstimator`. The "loss"
    in `history_` is the mean distance from a row to its winner.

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

    def __init__(
        self,
        grid: Any = "auto",
        *,
        mode: str = "batch",
        neighbourhood: Any = "auto",
        map_rate: float = 0.3,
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
        self.mode = mode
        self.neighbourhood = neighbourhood
        self.map_rate = map_rate
        self.topology = topology
        self.wrap = wrap
        self.epochs = epochs
        self.scale = scale
        self.snapshots = snapshots
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"prototypes": (self.geometry_.n_units, self.encoding_.width)}

    def _fit(self, X: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        check_choice("mode", self.mode, "batch", "online")
        check_number("map_rate", self.map_rate, 0, 1)
        with self._training(resume=resume) as monitor:
            if is_distributed(X) and self.mode == "batch" and not stream:
                self._fit_on_cluster(cluster.Partitions.of(X), monitor)
                return self
            rows = self._rows(X) if resume else Rows.of(X)
            if resume:
                self.encoding_ = self.encoding_.woken(rows)
                features = Features(rows, self.encoding_)
            else:
                features = self._lay_out(rows, max(len(rows), STREAM_ROWS * stream))
                self.encoding_.announce(len(rows))
            if resume or self.mode == "online":
                self._learn_online(features, monitor, resume)
            else:
                self._order(features, len(rows), monitor)
                self._refine(partial(gather, features, n_jobs=self.n_jobs), len(rows), monitor)
            self._settle(rows, resume=resume)
        return self

    def _fit_on_cluster(self, table: cluster.Partitions, monitor: Monitor) -> None:
        """The same steps, with those that need only a sample done by the worker that holds it."""
        n_rows, (sample,) = len(table), cluster.persist([table.sample()])

        def order(model: "SOM", rows: Rows) -> None:
            model._order(model._lay_out(rows, n_rows), n_rows, Monitor.deaf())

        self._on_worker(order, sample)
        self.encoding_.announce(n_rows)
        self._refine(partial(gather_remotely, table, self.encoding_), n_rows, monitor)
        self._on_worker(partial(SOM._settle, resume=False), sample)

    def _lay_out(self, rows: Rows, n_rows: int) -> Features:
        """Start a map for a table of `n_rows`, of which `rows` are all or some."""
        side = int(np.clip(round(math.sqrt(5 * math.sqrt(n_rows))), *_SIDES))
        self.geometry_ = Grid.of(self.grid, self.topology, self.wrap, side)
        self.encoding_ = Encoding.learn(rows, self.scale)
        features = Features(rows, self.encoding_)
        self.weights_ = {"prototypes": flat_sheet(self.geometry_, features.sample(START_ROWS))}
        return features

    def _sizes(self) -> Span:
        widest = max(widest_size(self.geometry_), _LAST_SIZE)
        return read_sizes(self.neighbourhood, (widest, _LAST_SIZE))

    def _epochs(self, n_rows: int, resume: bool = False) -> float:
        if self.epochs != "auto":
            return self.epochs
        wanted = _ROWS_PER_UNIT[self.mode] * self.geometry_.n_units / n_rows
        return 1 if resume else float(np.clip(wanted, *_EPOCHS[self.mode]))

    def _learn_online(self, features: Features, monitor: Monitor, resume: bool) -> None:
        sizes, rates = self._sizes(), (self.map_rate, self.map_rate * _LAST_RATE_SHARE)
        if resume:
            sizes, rates = (sizes[1], sizes[1]), (rates[1], rates[1])
        steps = math.ceil(self._epochs(len(features), resume) * len(features))
        layer = MapLayer(self.geometry_, self.prototypes_, sizes[0], squared=True)
        learner = Learner([layer], np.empty((self.geometry_.n_units, 0)), np.empty(0))

        def publish() -> None:
            self.weights_ = {"prototypes": learner.layers[0].prototypes}

        rng = generator(self.random_state)
        lesson = Lesson(features, lambda index, points: points[:, :0], rng, monitor)
        lesson.run(learner, Schedule(steps, [sizes], rates), publish)

    def _order(self, features: Features, n_rows: int, monitor: Monitor) -> None:
        """Shrink the neighbourhood, over rounds on a sample."""
        monitor.reach(0.0)
        given = self.geometry_, self.prototypes_, features.sample(), self._sizes()
        rounds = ordering_rounds(*given, _ORDERING_ROUNDS, generator(self.random_state))
        for done, (prototypes, found) in enumerate(rounds, 1):
            self._end_round(done, prototypes, found, n_rows, monitor)

    def _refine(
        self, statistics: Callable[[np.ndarray], Statistics], n_rows: int, monitor: Monitor
    ) -> None:
        """Rounds at the last size, each on the whole table's `statistics` for some prototypes."""
        neighbourhood = Neighbourhood(self.geometry_, self._sizes()[1])
        for done in range(math.ceil(self._epochs(n_rows))):
            found = statistics(self.prototypes_)
            prototypes = found.moved(self.prototypes_, neighbourhood)
            self._end_round(_ORDERING_ROUNDS + done + 1, prototypes, found, n_rows, monitor)

    def _end_round(
        self, done: int, prototypes: np.ndarray, found: Statistics, n_rows: int, monitor: Monitor
    ) -> None:
        self.weights_, seen = {"prototypes": prototypes}, found.counts.sum()
        monitor.record(monitor.passes + seen / n_rows, loss=found.distance / seen)
        monitor.reach(done / (_ORDERING_ROUNDS + math.ceil(self._epochs(n_rows))))
