"""The commands. Each imports what does the work only once it is chosen."""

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

from crsom.cli.options import Column, File, Output, Reading, Roles, Testing, Training
from crsom.cli.terminal import Terminal, printable
from crsom.wording import counted
from crsom.workflow.paths import check_paths, writing

app = App(
    name="crsom",
    help="Turn a table into one model that both predicts and is a map. Start with: crsom demo",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
)

Given = Annotated[Terminal, Parameter(parse=False)]


@contextmanager
def _loading() -> Iterator[None]:
    """Spare the garbage collector from searching the libraries, now and at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


@app.command(sort_key=1)
def demo(
    data: Literal["churn", "digits", "wine", "cancer", "diabetes"] = "churn",
    /,
    *,
    out: File = None,
    save: File = None,
    json: bool = False,
    terminal: Given,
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
    with _loading():
        from crsom.workflow.demo import demo_table

    frame, options, origin = demo_table(data)
    size = f"{len(frame):,} rows, {frame.shape[1]} columns, {origin}"
    terminal.heading(options["title"], size)
    _map(frame, options | {"out": out or _default_report(data), "save": save}, json, terminal)
    terminal.fact("Next", "Open the report, then try: crsom map YOUR-TABLE.csv --target COLUMN")


@app.command(name="map", sort_key=2)
def map_command(
    table: str,
    /,
    *,
    roles: Roles | None = None,
    testing: Testing | None = None,
    training: Training | None = None,
    output: Output | None = None,
    reading: Reading | None = None,
    terminal: Given,
) -> None:
    """Train a map on a table, score it on held-out rows, and write its report.

    Parameters
    ----------
    table
        A text, Excel, Parquet, Stata, SPSS, SAS or ARFF file, or - for standard input.
    """
    options: dict[str, Any] = {}
    for group in roles, testing, training, output, reading:
        options |= asdict(group) if group else {}
    options["out"] = options.get("out") or _default_report(table)
    _map(table, options, options.pop("json", False), terminal)


def _default_report(table: str) -> str:
    """penguins.map.html for data/penguins.csv.gz."""
    stem = Path(Path(table).name.removesuffix(".gz")).stem
    return f"{'table' if stem in ('-', '') else stem}.map.html"


def _map(table: Any, options: dict[str, Any], json: bool, terminal: Terminal) -> None:
    with _loading():
        from crsom.workflow.mapping import map_table

    report = map_table(table, progress=terminal, **options)
    if json:
        summary, model = report.summary, report.model
        trained, pooled = summary["role"] == "training", summary.pop("cross_validated", None)
        scored = summary if "interval" in summary else None
        # A small table's rows are each held out in turn, unless the user asked for none to be.
        in_turn = scored if options.get("holdout") != 0 else None
        results = report.table | {
            "model": type(model).__name__,
            "grid": model.grid_,
            "held_out": in_turn if trained else summary,
            "cross_validated": scored if trained else pooled,
            "clusters": jsonlib.loads(
                report.clusters.reset_index().to_json(
                    orient="records", date_format="iso", default_handler=str
                )
            ),
            "notes": report.notes,
            "report": options["out"],
            "saved": options.get("save"),
        }
        print(jsonlib.dumps(results, indent=2, allow_nan=False))


@app.command(sort_key=3)
def predict(
    model: str,
    table: str,
    /,
    *,
    out: File = None,
    probabilities: bool = False,
    reasons: Annotated[int, Parameter(validator=Number(gte=0, lte=100), metavar="N")] = 0,
    report: File = None,
    target: Column = None,
    id: Column = None,
    no_rows: bool = False,
    reading: Reading | None = None,
    terminal: Given,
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
        Add each row's N largest contributions, in words.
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
    with _loading():
        from crsom.loading import load
        from crsom.report import check_suffix
        from crsom.tables import write_table
        from crsom.workflow.predicting import Predictions
        from crsom.workflow.reporting import deliver

    if report:
        check_suffix(report)
    reported = bool(report or target)
    predictions = Predictions(
        load(model),
        terminal,
        target=target,
        id=id,
        probabilities=probabilities,
        reasons=reasons,
        reported=reported,
        no_rows=no_rows,
    )
    with predictions.open(table, asdict(reading or Reading())) as file:
        chunks = predictions.chunks(file)
        if out == "-" and sys.stdout.isatty():
            chunks = (chunk.rename(columns=printable).map(_shown) for chunk in chunks)
        with writing(out), nullcontext() if out == "-" else terminal.busy("Predicting"):
            write_table(chunks, out)
        predictions.tell(file)
        if reported:
            deliver(predictions.report(file), report, no_rows, terminal)
    where = "standard output" if out == "-" else out
    terminal.fact("Wrote", f"{counted(predictions.rows, 'row')} to {where}")


@app.command(sort_key=4)
def export(model: str, out: str, /, *, terminal: Given) -> None:
    """Write a saved model as an ONNX graph, to serve it without Python.

    Parameters
    ----------
    model
        A file written by crsom map --save.
    out
        The .onnx file to write.
    """
    check_paths([model], {"OUT": out})
    with _loading():
        from crsom.loading import load

    estimator = load(model)
    with writing(out):
        estimator.to_onnx(out)
    terminal.fact("Wrote", out)


def _shown(cell: object) -> object:
    return printable(cell) if isinstance(cell, str) else cell
