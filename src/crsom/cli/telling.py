"""What both commands say about a file and about a report."""

from typing import Any

from crsom.analysis.verdict import percent
from crsom.cli.options import Output
from crsom.cli.paths import writing
from crsom.cli.terminal import Terminal
from crsom.report import Report
from crsom.tables import TableFile


def tell_reading(table: TableFile, terminal: Terminal) -> None:
    terminal.fact("Read as", table.description)


def tell_repairs(table: TableFile, output: Output, terminal: Terminal) -> None:
    for note in table.notes.sentences():  # they quote cells, which a report without rows must not
        terminal.note(note, for_report=not output.no_rows)


def write_report(report: Report, output: Output, terminal: Terminal) -> None:
    """Print the verdict, and write the report if there is a name for it."""
    with terminal.busy("Scoring"):
        summary = report.summary
    terminal.result(*report.verdict_parts, _bars(summary))
    if output.out:
        with terminal.busy("Drawing the map"), writing(output.out):
            report.save(output.out, rows=not output.no_rows)
        terminal.fact("Report", output.out, "green")


def _bars(summary: dict[str, Any]) -> dict[str, tuple[float, str]]:
    measure = "accuracy" if "accuracy" in summary else "r2"
    if summary.get(measure) is None:
        return {}
    scores = {"Map": summary[measure], "Linear": summary["linear"], "Chance": summary["chance"]}
    how = "cross-validated" if summary["role"] == "training" else "held-out"
    bars = {}
    for name, score in scores.items():
        if score is not None:
            text = f"{score:z.2f}" if measure == "r2" else percent(score, summary["rows"])
            what = f" {how} {measure.replace('r2', 'R²')}" * (name == "Map")
            bars[name] = score, text + what
    return bars
