"""Watching a fit: its history, its snapshots and its progress bar."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

History = dict[str, list[float]]


def _ignore(share: float) -> None:
    pass


@contextmanager
def progress_bar(shown: bool, title: str = "Training") -> Iterator[Callable[[float], None]]:
    """Yield a function that moves a bar on standard error to a share from 0 to 1."""
    if not shown:
        yield _ignore
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda share: bar.update(task, completed=share)
        bar.update(task, completed=1.0)


class TrainingLog:
    """What a trainer reports to. It only listens, so watching a fit never changes the result."""

    def __init__(self, history: History, wanted: int, show: Callable[[float], None]) -> None:
        self.history = copy.deepcopy(history)
        #: The share of training done, and a copy of the network at that moment.
        self.snapshots: list[tuple[float, Any]] = []
        #: Moves the progress bar to a share from 0 to 1.
        self.show, self._wanted = show, wanted
        self._epochs_before = history["epoch"][-1] if history.get("epoch") else 0.0

    @classmethod
    def silent(cls) -> "TrainingLog":
        """For training that nobody watches."""
        return cls({}, 0, _ignore)

    def remote(self) -> "TrainingLog":
        """One to send to a worker, and to `take_in` when it comes back."""
        return TrainingLog({}, self._wanted, _ignore)

    def take_in(self, remote: "TrainingLog") -> None:
        self.snapshots = remote.snapshots
        for point in zip(*remote.history.values(), strict=True):
            self.record(**dict(zip(remote.history, point, strict=True)))

    @property
    def passes(self) -> float:
        """The epochs recorded in this round of training."""
        return self.history["epoch"][-1] - self._epochs_before if self.history else 0.0

    def reach(self, progress: float, network: Callable[[], Any]) -> None:
        """Say what share of training is done: often, starting with 0 and ending with 1.

        `network` gives the network as it stands, and is called only if a snapshot is due.
        """
        self.show(progress)
        taken = len(self.snapshots)
        # Crowded towards the start, where the map changes most.
        moment = (taken / (self._wanted - 1)) ** 2 if self._wanted > 1 else 1.0
        if taken < self._wanted and progress >= moment:
            self.snapshots.append((progress, copy.deepcopy(network())))

    def record(self, epoch: float, **measures: float) -> None:
        """Add a point to the learning curves, `epoch` passes into this round of training."""
        point = {"epoch": self._epochs_before + epoch, **measures}
        if self.history:  # curves must stay of one length, so keep those that every point has
            self.history = {name: curve for name, curve in self.history.items() if name in point}
        for name in self.history or point:
            self.history.setdefault(name, []).append(float(point[name]))
