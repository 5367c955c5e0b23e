"""Watching a fit: its history, its snapshots and its progress bar."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

#: The learning curves by name. Each has one value for each entry of the "epoch" curve.
History = dict[str, list[float]]


def _ignore(share: float) -> None:
    """Show no progress."""


@contextmanager
def progress_bar(
    shown: bool, title: str = "Training", *, transient: bool = False
) -> Iterator[Callable[[float], None]]:
    """Yield a function that moves a bar on standard error to a share from 0 to 1."""
    if not shown:
        yield _ignore
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False, transient=transient) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda share: bar.update(task, completed=share)
        bar.update(task, completed=1.0)


class TrainingLog:
    """Collects the learning curves, snapshots and progress that a trainer reports.

    Nothing flows back to the trainer, so watching a fit never changes its result.
    """

    def __init__(self, history: History, n_snapshots: int, show: Callable[[float], None]) -> None:
        self.history = copy.deepcopy(history)
        #: The share of training done, and a copy of the network at that moment.
        self.snapshots: list[tuple[float, Any]] = []
        #: Moves the progress bar to a share from 0 to 1.
        self.show, self._n_snapshots = show, n_snapshots
        self._epochs_before = history["epoch"][-1] if history.get("epoch") else 0.0

    @classmethod
    def silent(cls) -> "TrainingLog":
        """Make a log for training that nobody watches."""
        return cls({}, 0, _ignore)

    def remote(self) -> "TrainingLog":
        """Make an empty log to send to a Dask worker. Pass it to `take_in` when it comes back."""
        return TrainingLog({}, self._n_snapshots, _ignore)

    def take_in(self, remote: "TrainingLog") -> None:
        """Adopt a `remote` log's snapshots, and append its learning curves to these."""
        self.snapshots = remote.snapshots
        for point in zip(*remote.history.values(), strict=True):
            self.record(**dict(zip(remote.history, point, strict=True)))

    @property
    def passes(self) -> float:
        """The epochs recorded in this round of training."""
        return self.history["epoch"][-1] - self._epochs_before if self.history else 0.0

    def report_progress(self, progress: float, network: Callable[[], Any]) -> None:
        """Report the share of training that is done. Call it often, from 0 up to 1.

        `network` returns the network as it stands, and is called only if a snapshot is due.
        """
        self.show(progress)
        taken = len(self.snapshots)
        # Snapshots are spaced quadratically, because the map changes most at the start.
        moment = (taken / (self._n_snapshots - 1)) ** 2 if self._n_snapshots > 1 else 1.0
        if taken < self._n_snapshots and progress >= moment:
            self.snapshots.append((progress, copy.deepcopy(network())))

    def record(self, epoch: float, **measures: float) -> None:
        """Add a point to the learning curves, `epoch` passes into this round of training."""
        point = {"epoch": self._epochs_before + epoch, **measures}
        if self.history:  # The curves must be of one length, so keep those that every point has.
            self.history = {name: curve for name, curve in self.history.items() if name in point}
        for name in self.history or point:
            self.history.setdefault(name, []).append(float(point[name]))
