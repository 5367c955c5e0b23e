"""What reading a table skipped, blanked or repaired, and where."""

import warnings
from collections.abc import Sequence
from typing import Any

from crsom.errors import DataWarning

# A note names at most this many rows or lines, and counts the rest.
_PLACES_NAMED = 5


class Notes:
    """Collects notes by topic, so that a fault on a million lines makes just one note."""

    def __init__(self, place: str = "row") -> None:
        #: What the table's index counts: a DataFrame's rows, or a file's lines.
        self.place = place
        # For each topic: its text, whether it is a warning, its count, and its first places.
        self._topics: dict[str, tuple[str, bool, int, list[Any]]] = {}

    def add(self, topic: str, at: Sequence[Any] = (), cell: str = "", warn: bool = True) -> None:
        """Note that `topic` applies to the rows or lines `at`.

        `cell` is an example. `warn` means that values were changed or lost.
        """
        text = f"{topic}, such as {cell[:40]!r}" if cell else topic
        text, warn, count, named = self._topics.get(topic, (text, warn, 0, []))
        self._topics[topic] = text, warn, count + len(at), [*named, *at][:_PLACES_NAMED]

    def sentences(self, only_warnings: bool = False) -> list[str]:
        """Write each topic as a sentence that says where it applies."""
        return [
            f"{text}{self._where(count, named)}."
            for text, warn, count, named in self._topics.values()
            if warn or not only_warnings
        ]

    def _where(self, count: int, named: list[Any]) -> str:
        if not named:
            return ""
        where = f": {self.place}{'s' if count > 1 else ''} {', '.join(map(str, named))}"
        return f"{where} and {count - len(named):,} more" if count > len(named) else where

    def warn(self, source: str = "") -> None:
        """Give a `DataWarning` for whatever was changed or lost."""
        for note in self.sentences(only_warnings=True):
            warnings.warn(f"{source}: {note}" if source else note, DataWarning, stacklevel=3)
