"""The three commands. Each checks its paths first, and only then imports what does the work."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from cyclopts import App, Parameter

from crsom.cli.options import Column, File, Output, Reading, Roles, Testing, Training
from crsom.cli.paths import check_paths, default_report
from crsom.cli.terminal import Terminal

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
    data: Literal["digits", "wine", "cancer", "diabetes"] = "digits",
    /,
    *,
    out: File = None,
    save: File = None,
    json: bool = False,
    terminal: Given,
) -> None:
    """Map a table that comes with scikit-learn, and write its report.

    Parameters
    ----------
    data
        The table to map: digits unless given.
    out
        The report: an .html page, or a .png, .svg or .pdf figure. By default DATA.map.html.
    save
        Write the model to this file.
    json
        Print the results to standard output as JSON.
    """
    output = Output(out=out or default_report(data), save=save, json=json)
    check_paths([], {"--out": output.out, "--save": save})
    with _loading():
        from crsom.cli.demo import run_demo

    run_demo(data, output, terminal)


@app.command(name="map", sort_key=2)
def map_table(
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
        A text, Excel or Parquet file, or - for standard input.
    """
    testing, output = testing or Testing(), output or Output()
    output.out = output.out or default_report(table)
    check_paths([table, testing.test], {"--out": output.out, "--save": output.save})
    with _loading():
        from crsom.cli.mapping import MapJob

    job = MapJob(roles or Roles(), testing, training or Training(), output, terminal)
    job.run_file(table, reading or Reading())


@app.command(sort_key=3)
def predict(
    model: str,
    table: str,
    /,
    *,
    out: File = None,
    probabilities: bool = False,
    report: File = None,
    target: Column = None,
    id: Column = None,
    no_rows: bool = False,
    reading: Reading | None = None,
    terminal: Given,
) -> None:
    """Add a saved model's predictions, map positions and novelty to a table's rows.

    Parameters
    ----------
    model
        A file written by crsom map --save.
    table
        A text, Excel or Parquet file of any size, or - for standard input.
    out
        A .csv, .tsv, .csv.gz or .parquet file, or by default CSV on standard output.
    probabilities
        Add a column for each class's probability.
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
        from crsom.cli.predicting import PredictJob

    job = PredictJob(model, Roles(target=target, id=id), probabilities, terminal)
    job.run(table, reading or Reading(), out, Output(out=report, no_rows=no_rows))
