"""The command's messages. They go to standard error, and users' text is never read as markup."""

import sys
import textwrap
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from rich.console import Console
from rich.text import Text

from crsom.workflow.progress import Progress

# The widths, in characters, of the column of labels and of a score's full bar.
_LABEL_WIDTH, _BAR_WIDTH = 10, 30
# Text is wrapped to the terminal, but to at least this many characters and at most this many.
_NARROWEST, _WIDEST = 20, 100
# Any further clusters are left to the report.
_CLUSTERS_SHOWN = 8
_STYLES = {"Note": "yellow"} | dict.fromkeys(["Report", "Saved", "Wrote"], "green")


def printable(text: str) -> str:
    """Spell out escape codes and other control characters, so that a terminal cannot obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Terminal(Progress):
    """Prints a job's progress as a column of labelled lines."""

    def __init__(self) -> None:
        super().__init__()
        self.live = sys.stderr.isatty()
        self._console = Console(stderr=True, soft_wrap=True)

    def heading(self, title: str, detail: str = "") -> None:
        self._console.print(Text.assemble((printable(title), "bold"), detail and f"  {detail}"))

    def fact(self, label: str, text: str, prefix: str = "") -> None:
        """Print a labelled line. If `text` is wrapped, its other lines start after the `prefix`."""
        text, indent = printable(text), 2 + _LABEL_WIDTH + len(prefix)
        if self.live:  # In a log each message stays on one line, where a search can find it.
            width = max(min(self._console.width, _WIDEST) - indent, _NARROWEST)
            lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
            text = ("\n" + " " * indent).join(lines)
        margin = f"  {label:<{_LABEL_WIDTH}}", _STYLES.get(label, "dim")
        self._console.print(Text.assemble(margin, prefix, text))

    def busy(self, message: str) -> AbstractContextManager[Any]:
        """Show a spinner, if this is a terminal."""
        return self._console.status(Text(printable(message))) if self.live else nullcontext()

    def result(self, report: Any) -> None:
        """Print the verdict, a bar from 0 to 1 for each score, and the main clusters."""
        with self.busy("Scoring"):
            (headline, detail), bars = report.verdict_parts, report.score_bars
            clusters = report.main_clusters if report.table else []
        self._console.print()
        self.heading(headline)
        mark = "=" if self._console.options.ascii_only else "━"
        # The first bar is the map's, and is highlighted.
        for position, (label, (score, text)) in enumerate(bars.items()):
            bar = f"{mark * round(_BAR_WIDTH * max(score, 0)):<{_BAR_WIDTH}}  "
            parts = (f"  {label:<{_LABEL_WIDTH}}", "dim"), (bar, "dim" if position else "cyan")
            self._console.print(Text.assemble(*parts, (text, "" if position else "bold")))
        self.fact("", detail)
        self._console.print()
        if clusters:
            self._print_clusters(clusters, report.cluster_key)

    def _print_clusters(self, clusters: list[Any], key: str) -> None:
        sizes = [printable(cluster.size) for cluster in clusters[:_CLUSTERS_SHOWN]]
        width = max(map(len, sizes))
        # The sizes get a column of their own, unless it would take half of the line.
        aligned = 2 * width < min(self._console.width, _WIDEST) - _LABEL_WIDTH
        for position, (size, cluster) in enumerate(zip(sizes, clusters, strict=False)):
            name = f"{cluster.name} ({cluster.quality})" if cluster.quality else cluster.name
            text, prefix = (name, f"{size:>{width}}  ") if aligned else (f"{size}: {name}", "")
            self.fact("" if position else "Clusters", text, prefix)
        if len(clusters) > _CLUSTERS_SHOWN:
            self.fact("", f"and {len(clusters) - _CLUSTERS_SHOWN} more in the report")
        self.fact("", key)
        self._console.print()

    def error(self, message: str) -> None:
        line = printable(" ".join(message.splitlines()))
        self._console.print(Text.assemble(("Error: ", "bold red"), line))
