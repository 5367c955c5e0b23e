"""The loop that feeds shuffled rows to a learner while its neighbourhood shrinks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crsom.data.features import Features
from crsom.errors import InputError
from crsom.lattice.neighbourhood import shrink
from crsom.lattice.online_rule import Learner
from crsom.runtime.settings import check_number
from crsom.runtime.training_log import TrainingLog

#: A function from some rows' positions and features to their (n, outputs) encoded targets.
Teacher = Callable[[np.ndarray, np.ndarray], np.ndarray]
#: A value at the start of training, and at its end.
Span = tuple[float, float]

#: A stream's length is unknown, so its map is sized as if for at least this many rows.
STREAM_ROWS = 2000
# The learning curve has about this many points, with at least this many rows between them.
_CURVE_POINTS, _MIN_ROWS_PER_POINT = 100, 100
# Python sees Ctrl-C only between kernel calls. This many weight updates take under a second.
_UPDATES_PER_CALL = 1 << 30


def read_bandwidths(neighbourhood: Any, auto: Span) -> Span:
    """Check a `neighbourhood` setting, and return its first and last bandwidth."""
    if isinstance(neighbourhood, str) and neighbourhood == "auto":
        return auto
    if not isinstance(neighbourhood, tuple | list) or len(neighbourhood) != 2:
        raise InputError(f'neighbourhood must be "auto" or (start, end), not {neighbourhood!r}.')
    for bandwidth in neighbourhood:
        check_number("Each neighbourhood size", bandwidth, 1e-6, 1e9)
    return float(neighbourhood[0]), float(neighbourhood[1])


@dataclass(frozen=True)
class Schedule:
    """How many rows to present, and how the bandwidths and the learning rate decay meanwhile."""

    steps: int
    #: The bandwidth s of each layer.
    bandwidths: list[Span]
    #: The prototypes' learning rate, η2.
    rate: Span

    def at(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return s (layers, n) and η2 (n,) at these steps, from 0. Both decay geometrically."""
        progress = steps.astype(np.float32) / max(self.steps - 1, 1)
        *bandwidths, rates = (
            np.full_like(progress, end) if start == end else shrink(start, end, progress)
            for start, end in (*self.bandwidths, self.rate)
        )
        return np.array(bandwidths), rates


@dataclass(frozen=True)
class OnlineTraining:
    """The training rows, their targets, the generator that shuffles them, and the log."""

    features: Features
    teacher: Teacher
    rng: np.random.Generator
    log: TrainingLog
    #: (rows,): rows are drawn in proportion to these. With None, each is drawn once in a pass.
    weights: np.ndarray | None = None
    #: (features,): a factor on each one, or None to take the features as they are.
    relevance: np.ndarray | None = None
    #: Returns the measures that the learning curve has beside the loss.
    measures: Callable[[], dict[str, float]] = dict

    def without_log(self) -> "OnlineTraining":
        """The same training, without a log."""
        return replace(self, log=TrainingLog.silent())

    def scaled(self, features: np.ndarray) -> np.ndarray:
        """Return `features` as the first map reads them."""
        return features if self.relevance is None else features * self.relevance

    def _shuffled(self, steps: int) -> Iterator[np.ndarray]:
        """Yield blocks of row positions. Weighted rows are drawn by stratified sampling."""
        blocks = self.features.shuffled(self.rng, steps)
        if self.weights is None:
            return blocks
        edges = np.cumsum(self.weights, dtype=np.float64)
        edges *= len(edges) / edges[-1]
        return (np.searchsorted(edges[:-1], at + self.rng.random(len(at))) for at in blocks)

    def run(self, learner: Learner, schedule: Schedule, network: Callable[[], Any]) -> None:
        """Train `learner`. `network` returns its current state as a network, for snapshots."""
        features, log = self.features, self.log
        rows_per_point = max(schedule.steps // _CURVE_POINTS, _MIN_ROWS_PER_POINT)
        rows_per_call = max(min(rows_per_point, _UPDATES_PER_CALL // learner.n_weights), 1)
        done, recorded, loss = 0, 0, 0.0
        log.report_progress(0.0, network)
        for block in self._shuffled(schedule.steps):
            points = self.scaled(features.take(block))
            bandwidths, rates = schedule.at(np.arange(done, done + len(block)))
            for start in range(0, len(block), rows_per_call):
                part = slice(start, start + rows_per_call)
                targets = self.teacher(block[part], points[part])
                loss += learner.learn(points[part], targets, bandwidths[:, part], rates[part])
                done += len(targets)
                if done - recorded >= rows_per_point or done == schedule.steps:
                    log.record(
                        done / len(features), loss=loss / (done - recorded), **self.measures()
                    )
                    recorded, loss = done, 0.0
                log.report_progress(done / schedule.steps, network)
