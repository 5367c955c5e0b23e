"""The loop that feeds shuffled rows to a learner while its neighbourhood shrinks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crsom.data.features import Features
from crsom.errors import InputError
from crsom.lattice.neighbourhood import shrink
from crsom.lattice.online_rule import Learner
from crsom.runtime.settings import check_number
from crsom.runtime.training_log import TrainingLog

#: The (n, outputs) targets for the rows at some positions, given those rows' features too.
Teacher = Callable[[np.ndarray, np.ndarray], np.ndarray]
#: A value at the start of training, and at its end.
Span = tuple[float, float]

#: A stream's size is unknown, so its map is sized as if for at least this many rows.
STREAM_ROWS = 2000
_CURVE_POINTS = 100
_FEWEST_SLICE_ROWS = 100
# Python sees Ctrl-C only between kernel calls; this many weight updates take under a second.
_SLICE_WORK = 1 << 30


def read_sizes(neighbourhood: Any, auto: Span) -> Span:
    """The first and last size that a `neighbourhood` setting asks for."""
    if isinstance(neighbourhood, str) and neighbourhood == "auto":
        return auto
    if not isinstance(neighbourhood, tuple | list) or len(neighbourhood) != 2:
        raise InputError(f'neighbourhood must be "auto" or (start, end), not {neighbourhood!r}.')
    for size in neighbourhood:
        check_number("Each neighbourhood size", size, 1e-6, 1e9)
    return float(neighbourhood[0]), float(neighbourhood[1])


@dataclass(frozen=True)
class Schedule:
    """How many rows to present, and what changes geometrically meanwhile."""

    steps: int
    #: s for each layer.
    sizes: list[Span]
    #: η2
    rate: Span

    def at(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """s, of shape (layers, n), and η2, of shape (n,), at these steps, counted from 0."""
        progress = steps.astype(np.float32) / max(self.steps - 1, 1)
        *sizes, rates = (
            np.full_like(progress, end) if start == end else shrink(start, end, progress)
            for start, end in (*self.sizes, self.rate)
        )
        return np.array(sizes), rates


@dataclass(frozen=True)
class OnlineTraining:
    """Rows to learn from, their targets, the source of their order, and who is watching."""

    features: Features
    teacher: Teacher
    rng: np.random.Generator
    log: TrainingLog

    def unwatched(self) -> "OnlineTraining":
        return replace(self, log=TrainingLog.silent())

    def run(self, learner: Learner, schedule: Schedule, network: Callable[[], Any]) -> None:
        """Teach `learner`. `network` gives it as a network, for a snapshot."""
        features, log = self.features, self.log
        between_points = max(schedule.steps // _CURVE_POINTS, _FEWEST_SLICE_ROWS)
        length = max(min(between_points, _SLICE_WORK // learner.n_weights), 1)
        done, recorded, loss = 0, 0, 0.0
        log.reach(0.0, network)
        for block in features.shuffled(self.rng, schedule.steps):
            points = features.take(block)
            sizes, rates = schedule.at(np.arange(done, done + len(block)))
            for start in range(0, len(block), length):
                part = slice(start, start + length)
                targets = self.teacher(block[part], points[part])
                loss += learner.learn(points[part], targets, sizes[:, part], rates[part])
                done += len(targets)
                if done - recorded >= between_points or done == schedule.steps:
                    log.record(done / len(features), loss=loss / (done - recorded))
                    recorded, loss = done, 0.0
                log.reach(done / schedule.steps, network)
