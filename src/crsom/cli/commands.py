"""The commands. Their docstrings are their help.

Each imports the modules that do its work only when it runs, so that `--help` is quick.
"""

import atexit
import gc
import json as jsonlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter
from cyclopts.validators import Number

from crsom.cli.options import (
    Column,
    Columns,
    File,
    Output,
    Reading,
    Roles,
    Testing,
    Training,
    Weights,
)
from crsom.cli.terminal import Terminal, printable
from crsom.wording import counted
from crsom.workflow.outputs import check_paths, deliver, writing

app = App(
    name="crsom",
    help="Turn a table into one model that both predicts and is a map. Start with: crsom demo",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
)

#: A parameter that `main` supplies, and that is not an option.
Injected = Annotated[Terminal, Parameter(parse=False)]


@contextmanager
def _importing() -> Iterator[None]:
    """Pause garbage collection while large libraries are imported.

    Their objects are then frozen, so that no later collection scans them, even the one at exit.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def _precompile(terminal: Terminal) -> None:
    with _importing():
        from crsom.workflow.precompile import precompile

        precompile(terminal.busy("Compiling, for the first run only"))


@app.command(sort_key=1)
def demo(
    data: Literal["churn", "digits", "wine", "cancer", "diabetes"] = "churn",
    /,
    *,
    out: File = None,
    save: File = None,
    json: bool = False,
    terminal: Injected,
) -> None:
    """Map a table that needs no download, and write its report.

    Parameters
    ----------
    data
        Simulated subscribers with three causes of churn, or else one of scikit-learn's tables.
    out
        The report: an .html page, or a .png, .svg or .pdf figure. By default DATA.map.html.
    save
        Write the model to this file.
    json
        Print the results to standard output as JSON.
    """
    _precompile(terminal)
    with _importing():
        from crsom.workflow.demo import demo_table

    frame, options, origin = demo_table(data)
    terminal.heading(options["title"], f"{len(frame):,} rows, {frame.shape[1]} columns, {origin}")
    _map(frame, options | {"out": out or _default_report(data), "save": save}, json, terminal)
    terminal.fact("Next", "Open the report, then try: crsom map YOUR-TABLE.csv --target COLUMN")


@app.command(name="map", sort_key=2)
def map_command(
    table: str,
    /,
    *,
    roles: Roles | None = None,
    weights: Weights | None = None,
    testing: Testing | None = None,
    training: Training | None = None,
    output: Output | None = None,
    reading: Reading | None = None,
    terminal: Injected,
) -> None:
    """Train a map on a table, score it on held-out rows, and write its report.

    Parameters
    ----------
    table
        A text, Excel, Parquet, JSON, JSON Lines, SQLite, Stata, SPSS, SAS or ARFF file, or - for
        standard input.
    """
    groups = [
        asdict(group) for group in (roles, weights, testing, training, output, reading) if group
    ]
    options = {name: value for group in groups for name, value in group.items()}
    options["out"] = options.get("out") or _default_report(table)
    is_default = options.get("target") and options.get("model", "default") == "default"
    if is_default and (table == "-" or Path(table).exists()):  # A wrong name is refused at once.
        _precompile(terminal)
    _map(table, options, options.pop("json", False), terminal)


def _default_report(table: str) -> str:
    """Name the report after its table: penguins.map.html for data/penguins.csv.gz."""
    stem = Path(Path(table).name.removesuffix(".gz")).stem
    return f"{'table' if stem in ('-', '') else stem}.map.html"


def _map(table: Any, options: dict[str, Any], json: bool, terminal: Terminal) -> None:
    with _importing():
        from crsom.workflow.mapping import map_table

    report = map_table(table, progress=terminal, **options)
    if json:
        print(jsonlib.dumps(_json_results(report, options), indent=2, allow_nan=False))


def _json_results(report: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Gather what `--json` prints."""
    held_out = summary = report.summary
    cross_validated = summary.pop("cross_validated", None)
    if summary["role"] == "training":
        cross_validated = summary if "interval" in summary else None
        # A small table's rows are each held out in turn, unless the user asked for none to be.
        held_out = None if options.get("holdout") == 0 else cross_validated
    clusters = report.clusters.reset_index()
    as_json = clusters.to_json(orient="records", date_format="iso", default_handler=str)
    return report.table | {
        "model": type(report.model).__name__,
        "grid": report.model.grid_,
        "held_out": held_out,
        "cross_validated": cross_validated,
        "clusters": jsonlib.loads(as_json),
        "notes": report.notes,
        "report": options["out"],
        "saved": options.get("save"),
    }


@app.command(sort_key=3)
def predict(
    model: str,
    table: str,
    /,
    *,
    out: File = None,
    probabilities: bool = False,
    reasons: Annotated[int, Parameter(validator=Number(gte=0, lte=100), metavar="N")] = 0,
    interval: Annotated[float | None, Parameter(metavar="SHARE")] = None,
    vary: Columns | None = None,
    report: File = None,
    target: Column = None,
    id: Column = None,
    no_rows: bool = False,
    weights: Weights | None = None,
    reading: Reading | None = None,
    terminal: Injected,
) -> None:
    """Add a saved model's predictions, clusters, map positions and novelty to a table's rows.

    Parameters
    ----------
    model
        A file written by crsom map --save.
    table
        Any file that crsom map reads, of any size, or - for standard input.
    out
        A .csv, .tsv, .csv.gz or .parquet file, or by default CSV on standard output.
    probabilities
        Add a column for each class's probability.
    reasons
        Add up to N contributions that speak most for each row's prediction, in words.
    interval
        Add the low and the high end of a range that holds this share of true values, such as 0.9.
    vary
        Columns that may change. Adds the smallest change to them that would turn the prediction.
    report
        Draw the rows on the map, with their drift: an .html page, or a .png, .svg or .pdf figure.
    target
        A column of true values, to score the predictions against.
    id
        The column that names each row in the report.
    no_rows
        Put only aggregates in the report, and none of the table's rows.
    """
    out = out or "-"
    check_paths([model, table], {"--out": out, "--report": report}, piped="--out")
    with _importing():
        from crsom.loading import load
        from crsom.report import check_suffix
        from crsom.tables import write_table
        from crsom.workflow.predicting import Predictions

    if report:
        check_suffix(report)
    reported = bool(report or target)
    extras = (probabilities, reasons, interval, vary or [])
    columns = {option: name for option, name in asdict(weights or Weights()).items() if name}
    job = Predictions(load(model), terminal, target, id, columns, *extras, reported, no_rows)
    with job.open(table, asdict(reading or Reading())) as file:
        chunks = job.chunks(file)
        if out == "-" and sys.stdout.isatty():
            chunks = (chunk.rename(columns=printable).map(_printable_cell) for chunk in chunks)
        with writing(out), nullcontext() if out == "-" else terminal.busy("Predicting"):
            write_table(chunks, out)
        job.finish(file)
        if reported:
            deliver(job.report(file), report, no_rows, terminal)
    destination = "standard output" if out == "-" else out
    terminal.fact("Wrote", f"{counted(job.n_rows, 'row')} to {destination}")


@app.command(sort_key=4)
def export(model: str, out: str, /, *, terminal: Injected) -> None:
    """Write a saved model as an ONNX graph, to serve it without Python.

    Parameters
    ----------
    model
        A file written by crsom map --save.
    out
        The .onnx file to write.
    """
    check_paths([model], {"OUT": out})
    with _importing():
        from crsom.loading import load

    estimator = load(model)
    with writing(out):
        estimator.to_onnx(out)
    terminal.fact("Wrote", out)


def _printable_cell(cell: object) -> object:
    return printable(cell) if isinstance(cell, str) else cell
