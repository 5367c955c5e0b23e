"""Everything that is said to the user. It goes to standard error, and users' text stays text."""

import sys
import textwrap
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from rich.console import Console
from rich.text import Text

from crsom.core.errors import DataWarning

_LABEL = 10
_BAR = 30
_WIDEST = 100


def printable(text: str) -> str:
    """Text with escape codes and other control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Terminal:
    """A column of labelled lines. It keeps the notes, which the report repeats."""

    def __init__(self) -> None:
        self.live = sys.stderr.isatty()
        self.notes: list[str] = []
        self._waiting: list[str] = []
        self._said: set[str] = set()
        self._console = Console(stderr=True, soft_wrap=True)

    def heading(self, title: str, detail: str = "") -> None:
        self._console.print(Text.assemble((printable(title), "bold"), detail and f"  {detail}"))

    def fact(self, label: str, text: str, style: str = "dim") -> None:
        waiting, self._waiting = self._waiting, []
        for warning in waiting:
            self.note(warning)
        text = printable(text)
        if self.live:  # a log keeps each message on one line, where a search can find it
            width = max(min(self._console.width, _WIDEST) - _LABEL - 2, 20)
            lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
            text = ("\n" + " " * (_LABEL + 2)).join(lines)
        self._console.print(Text.assemble((f"  {label:<{_LABEL}}", style), text))

    def note(self, text: str, *, for_report: bool = True) -> None:
        """Say something about the data, once."""
        if text not in self._said:
            self._said.add(text)
            self.fact("Note", text, "yellow")
            self.notes += [text] * for_report

    def take_warnings(self) -> None:
        """From now on a `DataWarning` is a note. It waits, so as not to break a progress bar."""
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", DataWarning)
        warnings.showwarning = lambda message, *_, **__: self._waiting.append(str(message))

    def busy(self, doing: str, *, shown: bool = True) -> AbstractContextManager[Any]:
        """A spinner, on a terminal."""
        spinner = self._console.status
        return spinner(Text(printable(doing))) if self.live and shown else nullcontext()

    def result(self, headline: str, detail: str, bars: Mapping[str, tuple[float, str]]) -> None:
        """The verdict, over a bar for each score from 0 to 1 with the text that follows it."""
        self._console.print()
        self.heading(headline)
        mark = "=" if self._console.options.ascii_only else "━"
        for place, (label, (share, text)) in enumerate(bars.items()):
            bar = f"{mark * round(_BAR * max(share, 0)):<{_BAR}}  "
            parts = (f"  {label:<{_LABEL}}", "dim"), (bar, "dim" if place else "cyan")
            self._console.print(Text.assemble(*parts, (text, "" if place else "bold")))
        self.fact("", detail)
        self._console.print()

    def error(self, message: str) -> None:
        line = printable(" ".join(message.splitlines()))
        self._console.print(Text.assemble(("Error: ", "bold red"), line))
