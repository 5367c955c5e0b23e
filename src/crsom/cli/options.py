"""The commands' options, in the groups that their help shows.

Cyclopts makes each field an option, and takes its help text from the class's docstring.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from cyclopts import Group, Parameter
from cyclopts.validators import Number

Column = Annotated[str | None, Parameter(metavar="COLUMN")]
Columns = Annotated[list[str], Parameter(metavar="COLUMNS")]
File = Annotated[str | None, Parameter(metavar="FILE")]
Share = Annotated[float | None, Parameter(validator=Number(gte=0, lte=1))]


def _group(title: str, position: int) -> Parameter:
    """Show a dataclass's fields as top-level options, under one title in the help."""
    return Parameter(name="*", group=Group(title, sort_key=position))


@_group("Columns", 1)
@dataclass(kw_only=True)
class Roles:
    """What each column is for.

    Parameters
    ----------
    target
        The column to predict. Without it, the map is a plain SOM.
    task
        By default, a target of many different numbers means regression.
    unlabelled
        A value of the target that means "not known", such as -1. An empty cell always does.
    id
        The column that names each row in the report. The model does not see it.
    drop
        Columns to leave out of the model and the report, separated by commas.
    keep
        Columns to use although they look like traps, or are the id, group or order. For the
        target, keep every value, however far out.
    kinds
        Overrule a guess about a column: number, date, time, duration, checklist, text, category
        or id. A guess's note gives any further form, such as date:utc. It may be repeated.
    audit
        Columns that the model must not see, and by which the report breaks its scores down.
    vary
        Columns that may change. The report then shows what would turn a flagged row's prediction.
    """

    target: Column = None
    task: Literal["classification", "regression"] | None = None
    unlabelled: str | None = None
    id: Column = None
    drop: Columns = field(default_factory=list)
    keep: Columns = field(default_factory=list)
    kinds: Annotated[list[str] | None, Parameter(name="--kind", metavar="COLUMN=KIND")] = None
    audit: Columns = field(default_factory=list)
    vary: Columns = field(default_factory=list)


@_group("Weights and time at risk", 2)
@dataclass(kw_only=True)
class Weights:
    """How much each row counts. The model does not see these columns.

    Parameters
    ----------
    weight
        How much each row matters, as in a survey.
    count
        How many cases each row stands for.
    exposure
        Each row's time at risk. The target is then a count or an amount, whose rate is predicted.
    duration
        How long each row was followed. The target then says whether the event ended that.
    """

    weight: Column = None
    count: Column = None
    exposure: Column = None
    duration: Column = None


@_group("Held-out rows", 3)
@dataclass(kw_only=True)
class Testing:
    """How rows are held out.

    Parameters
    ----------
    holdout
        The share of rows to hold out: 0.2, or none of a small table. With 0, the score is
        cross-validated.
    test
        A second table, to score on instead.
    group
        Rows that share a value in this column, such as a patient, stay on one side. Ids that
        never repeat, such as 701_3, are grouped by all but their last part.
    order
        Hold out the latest rows by this column of dates or numbers. The model reads dates too,
        unless they are dropped.
    """

    holdout: Annotated[float | None, Parameter(validator=Number(gte=0, lt=1))] = None
    test: File = None
    group: Column = None
    order: Column = None


@_group("Model", 4)
@dataclass(kw_only=True)
class Training:
    """The model and its settings.

    Parameters
    ----------
    model
        rrbf, srrbf and autoencoder are the papers' networks, and som is Kohonen's map.
    grid
        The map's rows and columns, such as 12x16.
    topology
        The shape of the units.
    wrap
        Join the map's opposite edges.
    epochs
        Passes over the training rows.
    class_weight
        Count each class equally, however rare.
    positive
        Of two classes, the one whose risk is in question. By default it is the rarer. With
        --duration, the value that means the event.
    threshold
        The probability from which the positive class is predicted: 0.5 unless given.
    rising
        Columns with which the prediction, or the positive class's risk, may only rise.
    falling
        Columns with which it may only fall.
    compactness
        From 0, where territories fill the map, to 1, where each class is a tight island.
    clusters
        How many clusters to cut the map into. By default the map decides.
    seed
        The same seed (0 unless given) gives the same split and the same map.
    """

    model: Literal["default", "rrbf", "srrbf", "som", "autoencoder"] = "default"
    grid: str | None = None
    topology: Literal["rectangular", "hexagonal"] | None = None
    wrap: bool = False
    epochs: Annotated[float | None, Parameter(validator=Number(gt=0))] = None
    class_weight: Literal["balanced"] | None = None
    positive: Annotated[str | None, Parameter(metavar="CLASS")] = None
    threshold: Annotated[Share, Parameter(metavar="P")] = None
    rising: Columns = field(default_factory=list)
    falling: Columns = field(default_factory=list)
    compactness: Share = None
    clusters: Annotated[int | None, Parameter(validator=Number(gte=1), metavar="N")] = None
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0


@_group("Output", 5)
@dataclass(kw_only=True)
class Output:
    """What is written.

    Parameters
    ----------
    out
        The report: an .html page, or a .png, .svg or .pdf figure. By default TABLE.map.html.
    save
        Write the model that was scored to this file, for crsom predict.
    json
        Print the results to standard output as JSON.
    no_rows
        Put only aggregates in the report, and none of the table's rows.
    image_shape
        Show units and rows as pictures of this height and width, such as 28x28 or 32x32x3.
    """

    out: File = None
    save: File = None
    json: bool = False
    no_rows: bool = False
    image_shape: str | None = None


@_group("Reading the table (worked out from the file unless given)", 6)
@dataclass(kw_only=True)
class Reading:
    """How a file is read.

    Parameters
    ----------
    sep
        The separator: one character, tab or space.
    decimal
        The decimal mark: a point or a comma.
    header_row
        The header's line, counting from 1, or 0 if there is none.
    sheet
        A workbook's sheet, a database's table or a JSON object's array, by name or counting from 1.
    encoding
        For text that is not UTF-8, UTF-16 or Windows-1252.
    day_first
        Whether 01/02/2024 is in February or January.
    transpose
        Read each column as a row, as when the samples run across the page.
    """

    sep: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    day_first: Annotated[bool | None, Parameter(negative="--month-first")] = None
    transpose: bool = False
