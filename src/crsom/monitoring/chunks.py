"""Running the column tests on a file that is read a chunk at a time."""

from crsom.data.rows import Rows
from crsom.monitoring.column_tests import Change
from crsom.monitoring.detector import REFIT_ADVICE, DriftDetector
from crsom.monitoring.profile import ColumnCounts
from crsom.wording import counted

# More changes than this would scroll the ones that matter most off the screen.
_MOST_NAMED = 10


class ColumnMonitor:
    """Adds up the counts of a file's chunks, and reports its changed columns in sentences.

    A broken column is reported as soon as one chunk shows it. Shifts are tested only on the whole
    file, because each chunk of a sorted file has a distribution of its own.
    """

    def __init__(self, detector: DriftDetector) -> None:
        self.detector = detector
        self._total: ColumnCounts | None = None
        self._named: set[str] = set()

    def add(self, rows: Rows) -> list[str]:
        """Count a chunk, and return a sentence for each column that it is the first to break."""
        counts = self.detector.profile.count(self.detector.encoding, rows)
        total = self._total = self._total + counts if self._total else counts
        broken = self.detector.changes(counts, shifts=False)
        new = [change for change in broken if change.column not in self._named]
        new = new[: _MOST_NAMED - len(self._named)]
        self._named.update(change.column for change in new)
        return [_sentence(change, total.rows - len(rows) + 1, total.rows) for change in new]

    def finish(self) -> list[str]:
        """Return a sentence for each change in the file as a whole."""
        if not self._total:
            return []
        changes = self.detector.changes(self._total)
        sentences = [_sentence(change, 1, self._total.rows) for change in changes[:_MOST_NAMED]]
        if unnamed := changes[_MOST_NAMED:]:
            sentences.append(f"There are changes in {counted(len(unnamed), 'more column')}.")
        self._named.update(change.column for change in changes)
        return sentences if self.detector.profile.is_detailed else [*sentences, REFIT_ADVICE]

    @property
    def is_clear(self) -> bool:
        """Whether some rows were given every test, and no column had changed."""
        return bool(self._total) and self.detector.profile.is_detailed and not self._named


def _sentence(change: Change, first: float, last: float) -> str:
    where = f"row {last:,}" if first == last else f"rows {first:,} to {last:,}"
    return f"Column {change.column!r} {change.reason} ({where})."
