"""Kohonen's self-organizing map."""

import math
from functools import partial
from typing import Any, Self

import numpy as np

from crsom.core.axes import flat_sheet
from crsom.core.base import MapEstimator
from crsom.core.encoding import Encoding, Features
from crsom.core.grid import Grid
from crsom.core.monitor import Monitor
from crsom.core.rows import Rows, spread_over
from crsom.core.settings import check_choice, check_number, generator
from crsom.rrbf.batch import batch_rounds, gather, widest_size
from crsom.rrbf.defaults import STREAM_ROWS
from crsom.rrbf.network import Learner, MapLayer
from crsom.rrbf.online import Lesson, Schedule, Span, read_sizes
from crsom.rrbf.starts import START_ROWS

_SIDES = (4, 30)
_LAST_SIZE = 0.7
# The online rate falls to this share of `map_rate`, and stays there for `partial_fit`.
_LAST_RATE_SHARE = 0.1
# "auto" presents about this many rows for each unit, within these numbers of epochs.
_ROWS_PER_UNIT = {"batch": 25, "online": 200}
_EPOCHS = {"batch": (2, 10), "online": (1, 200)}


class SOM(MapEstimator):
    """Kohonen's map: similar rows land together, and labels play no part.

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

    The other settings and the attributes are those of `crsom.core.base.MapEstimator`. The "loss"
    in `history_` is the mean distance from a row to its winner.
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
        """Learn a map of the rows of X, an array or a DataFrame. y is ignored."""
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
        rng = generator(self.random_state)
        rows = self._rows(X) if resume else Rows.of(X)
        with self._training(resume=resume) as monitor:
            if resume:
                self.encoding_ = self.encoding_.woken(rows)
            else:
                units = 5 * math.sqrt(max(len(rows), STREAM_ROWS * stream))
                side = int(np.clip(round(math.sqrt(units)), *_SIDES))
                self.geometry_ = Grid.of(self.grid, self.topology, self.wrap, side)
                self.encoding_ = Encoding.learn(rows, self.scale)
                self.encoding_.announce(len(rows))
            features = Features(rows, self.encoding_)
            widest = max(widest_size(self.geometry_), _LAST_SIZE)
            sizes = read_sizes(self.neighbourhood, (widest, _LAST_SIZE))
            rates = self.map_rate, self.map_rate * _LAST_RATE_SHARE
            epochs = self._epochs(len(rows), resume)
            steps = math.ceil(epochs * len(rows))
            if resume:
                schedule = Schedule(steps, [(sizes[1], sizes[1])], (rates[1], rates[1]))
                self._learn_online(features, schedule, rng, monitor)
            elif self.mode == "online":
                self._lay_out(features.sample(START_ROWS))
                self._learn_online(features, Schedule(steps, [sizes], rates), rng, monitor)
            else:
                self._learn_batch(features, sizes, math.ceil(epochs), rng, monitor)
            self._settle(rows, resume=resume)
        return self

    def _epochs(self, n_rows: int, resume: bool) -> float:
        if self.epochs != "auto":
            return self.epochs
        wanted = _ROWS_PER_UNIT[self.mode] * self.geometry_.n_units / n_rows
        return 1 if resume else float(np.clip(wanted, *_EPOCHS[self.mode]))

    def _lay_out(self, sample: np.ndarray) -> None:
        points = sample[spread_over(len(sample), START_ROWS)]
        self.weights_ = {"prototypes": flat_sheet(self.geometry_, points)}

    def _learn_online(
        self, features: Features, schedule: Schedule, rng: np.random.Generator, monitor: Monitor
    ) -> None:
        layer = MapLayer(self.geometry_, self.prototypes_, schedule.sizes[0][0], squared=True)
        learner = Learner([layer], np.empty((self.geometry_.n_units, 0)), np.empty(0))

        def publish() -> None:
            self.weights_ = {"prototypes": learner.layers[0].prototypes}

        lesson = Lesson(features, lambda index, points: points[:, :0], rng, monitor)
        lesson.run(learner, schedule, publish)

    def _learn_batch(
        self,
        features: Features,
        sizes: Span,
        epochs: int,
        rng: np.random.Generator,
        monitor: Monitor,
    ) -> None:
        sample = features.sample()
        self._lay_out(sample)
        monitor.reach(0.0)
        statistics = partial(gather, features, n_jobs=self.n_jobs)
        seen = 0
        for progress, prototypes, found in batch_rounds(
            self.geometry_, self.prototypes_, sample, statistics, sizes, epochs, rng
        ):
            self.weights_ = {"prototypes": prototypes}
            seen += found.counts.sum()
            monitor.record(seen / len(features), loss=found.distance / found.counts.sum())
            monitor.reach(progress)
