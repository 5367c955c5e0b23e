"""Watching a fit: its history, its snapshots and its progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@contextmanager
def progress_bar(shown: bool, title: str = "Training") -> Iterator[Callable[[float], None]]:
    """Yield a function that moves a bar on standard error to a share from 0 to 1."""
    if not shown:
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda share: bar.update(task, completed=share)
        bar.update(task, completed=1.0)


@dataclass(frozen=True)
class Snapshot:
    """The model as it stood during training."""

    #: The share of training done, from 0 to 1.
    progress: float
    #: A fitted estimator that places and predicts rows like any other.
    model: Any


class Monitor:
    """What a trainer reports to. It only listens, so watching a fit never changes the result."""

    def __init__(
        self,
        history: dict[str, list[float]],
        wanted: int,
        freeze: Callable[[], Any],
        show: Callable[[float], None],
    ) -> None:
        self._history, self._wanted, self._freeze, self._show = history, wanted, freeze, show
        self._epochs_before = history["epoch"][-1] if history.get("epoch") else 0.0
        self.snapshots: list[Snapshot] = []

    @classmethod
    def deaf(cls) -> "Monitor":
        """For training that nobody watches."""
        return cls({}, 0, lambda: None, lambda share: None)

    @property
    def passes(self) -> float:
        """The epochs recorded in this round of training."""
        return self._history["epoch"][-1] - self._epochs_before if self._history else 0.0

    def restart(self) -> None:
        """Forget a training run that has been given up for a fresh one."""
        self._history.clear()
        self.snapshots.clear()

    def due(self, progress: float) -> bool:
        """Whether `reach(progress)` will take a snapshot, and so needs the weights up to date."""
        taken = len(self.snapshots)
        # Crowded towards the start, where the map changes most.
        moment = (taken / (self._wanted - 1)) ** 2 if self._wanted > 1 else 1.0
        return taken < self._wanted and progress >= moment

    def reach(self, progress: float) -> None:
        """Say what share of training is done: often, starting with 0 and ending with 1."""
        self._show(progress)
        if self.due(progress):
            self.snapshots.append(Snapshot(progress, self._freeze()))

    def record(self, epoch: float, **measures: float) -> None:
        """Add a point to the learning curves, `epoch` passes into this round of training."""
        for name, value in {"epoch": self._epochs_before + epoch, **measures}.items():
            self._history.setdefault(name, []).append(float(value))
