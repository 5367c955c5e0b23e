"""What a job tells as it goes. The command line prints it; in Python only the notes are kept."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from crsom.errors import DataWarning


class Progress:
    #: Whether somebody is watching, and wants progress bars.
    live = False

    def __init__(self) -> None:
        #: What the report should say about the data.
        self.notes: list[str] = []
        self._said: set[str] = set()

    def heading(self, title: str, detail: str = "") -> None:
        """A table is taken up."""

    def fact(self, label: str, text: str) -> None:
        """Something has been settled or done."""

    def result(self, report: Any) -> None:
        """A report has its verdict."""

    def busy(self, doing: str) -> AbstractContextManager[Any]:
        """A long step."""
        return nullcontext()

    def note(self, text: str, *, for_report: bool = True) -> None:
        """Say something about the data, once."""
        if text not in self._said:
            self._said.add(text)
            self.fact("Note", text)
            if for_report:
                self.notes.append(text)

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """Make each `DataWarning` a note. They wait for the end, so as not to break a bar."""
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("default", DataWarning)
                yield
        finally:
            for found in caught:
                if issubclass(found.category, DataWarning):
                    self.note(str(found.message))
                else:
                    warnings.warn_explicit(
                        found.message, found.category, found.filename, found.lineno
                    )
