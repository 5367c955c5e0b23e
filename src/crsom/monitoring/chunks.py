"""Telling which columns of a file have changed since training, as its chunks go by."""

from crsom.data.rows import Rows
from crsom.monitoring.column_tests import Change
from crsom.monitoring.detector import REFIT, DriftDetector
from crsom.monitoring.profile import ColumnCounts
from crsom.wording import counted

# More changes than this would scroll the ones that matter most off the screen.
_NAMED = 10


class ColumnMonitor:
    """A broken column is named as soon as it shows. Shifts wait for the whole file."""

    def __init__(self, detector: DriftDetector) -> None:
        self.detector = detector
        self._total: ColumnCounts | None = None
        self._named: set[str] = set()

    def add(self, rows: Rows) -> list[str]:
        """Count a chunk, and return a sentence for each column that it is the first to break."""
        counts = self.detector.tally(rows)
        total = self._total = self._total + counts if self._total else counts
        faults = [
            fault for fault in self.detector.faults(counts) if fault.column not in self._named
        ]
        faults = faults[: _NAMED - len(self._named)]
        self._named.update(fault.column for fault in faults)
        return [_sentence(fault, total.rows - len(rows) + 1, total.rows) for fault in faults]

    def finish(self) -> list[str]:
        """Return a sentence for each change in the file as a whole."""
        if not self._total:
            return []
        changes = self.detector.changes(self._total)
        sentences = [_sentence(change, 1, self._total.rows) for change in changes[:_NAMED]]
        if len(changes) > _NAMED:
            sentences.append(
                f"There are changes in {counted(len(changes) - _NAMED, 'more column')}."
            )
        self._named.update(change.column for change in changes)
        return sentences if self.detector.profile.is_detailed else [*sentences, REFIT]

    @property
    def is_clear(self) -> bool:
        """Whether rows were checked in full, and no column was named."""
        return bool(self._total) and self.detector.profile.is_detailed and not self._named


def _sentence(change: Change, first: float, last: float) -> str:
    where = f"row {last:,}" if first == last else f"rows {first:,} to {last:,}"
    return f"Column {change.column!r} {change.reason} ({where})."
