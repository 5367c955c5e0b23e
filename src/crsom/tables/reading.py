"""A user's table as a DataFrame, in one call."""

from typing import Any

import pandas as pd

from crsom.runtime.files import PathLike
from crsom.tables.file import Kinds, TableFile
from crsom.tables.names import ROW_NAMES


def read_table(
    path: PathLike, *, target: str | None = None, kinds: Kinds | None = None, **options: Any
) -> pd.DataFrame:
    """Read a table as people save it: text, a workbook, Parquet, Stata, SPSS, SAS or ARFF.

    Whatever is not given is worked out from the file. Anything blanked gives a `DataWarning`, and
    anything ambiguous an `InputError` that names the option to settle it. Row names are the index.

    Parameters
    ----------
    path : path or "-"
        The file, a folder of Parquet parts, or "-" for standard input.
    target : str, optional
        The column of labels, in which "NA" is a class.
    kinds : mapping of str to str, optional
        The kinds of some columns, such as "number", "date", "category" or "id".
    **options
        `sep`, `decimal`, `header_row`, `sheet`, `encoding`, `day_first` and `transpose`, which
        the manual describes under "Your data".
    """
    with TableFile(path, target=target, **options) as table:
        labels: Kinds = {} if target is None else {target: "label"}
        frame = table.read({**(kinds or {}), **labels}, guess_labels=target is None)
    table.notes.warn(table.name)
    frame = frame.set_index(table.row_names) if table.row_names else frame
    return frame.rename_axis(None) if table.row_names == ROW_NAMES else frame
