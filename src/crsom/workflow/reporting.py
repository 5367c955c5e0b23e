"""The last step of a job: its verdict, and its report's file."""

from crsom.report import Report
from crsom.runtime.files import PathLike
from crsom.workflow.paths import writing
from crsom.workflow.progress import Progress


def deliver(report: Report, out: PathLike | None, no_rows: bool, progress: Progress) -> None:
    progress.result(report)
    if out:
        with progress.busy("Drawing the map"), writing(out):
            report.save(out, rows=not no_rows)
        progress.fact("Report", str(out))
