"""The messages of a running job. The command line prints them, and Python keeps only the notes."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from crsom.errors import DataWarning


class Progress:
    """Collects a job's notes, and shows nothing. The command line overrides the empty methods."""

    #: Whether somebody is watching, and wants progress bars.
    live = False

    def __init__(self) -> None:
        #: What the report should say about the data.
        self.notes: list[str] = []
        self._shown: set[str] = set()

    def heading(self, title: str, detail: str = "") -> None:
        """Announce that work on a table begins."""

    def fact(self, label: str, text: str) -> None:
        """Show something that has been decided or done."""

    def result(self, report: Any) -> None:
        """Show a report's verdict."""

    def busy(self, message: str) -> AbstractContextManager[Any]:
        """Return a context manager to put round a long step."""
        return nullcontext()

    def note(self, *texts: str, for_report: bool = True) -> None:
        """Show remarks about the data, but for any that have been shown already."""
        for text in texts:
            if text not in self._shown:
                self._shown.add(text)
                self.fact("Note", text)
                if for_report:
                    self.notes.append(text)

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """Turn each `DataWarning` into a note, and pass other warnings on.

        All of them wait for the end of the block, so that they do not break up a progress bar.
        """
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("default", DataWarning)
                yield
        finally:
            for each in caught:
                if issubclass(each.category, DataWarning):
                    self.note(str(each.message))
                else:
                    warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
