"""Writing a table chunk by chunk, with formulas escaped so that a spreadsheet cannot run them."""

import gzip
import re
import sys
from collections.abc import Iterable
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from crsom.errors import InputError, import_extra
from crsom.runtime.files import PathLike, replacing

# This matches a cell that a spreadsheet would run as a formula (CSV injection), unless it is only a
# signed number such as -1,5 or +3e-2. A NUL is put before each cell, so that one search can check a
# whole column.
FORMULA = re.compile(r"\0\s*+(?![+-][\d.,'%$€£\s]*+(?:(?<=\d)[eE][+-]?\d+)?(?:\0|\Z))[=+\-@]")


def write_table(chunks: pd.DataFrame | Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write a table, or its chunks in turn, without the index.

    The name gives the format: .parquet, .tsv or CSV for any other, gzipped if it ends in .gz.
    "-" is CSV on standard output. A file is replaced only once it is whole. In text formats,
    a cell or name that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    chunks = [chunks] if isinstance(chunks, pd.DataFrame) else chunks
    if str(path) == "-":
        sys.stdout.flush()
        _write_text(chunks, sys.stdout.buffer, ",")
        return
    name = Path(path).name.lower()
    if name.endswith((".xlsx", ".xls", ".ods")):
        raise InputError(f"Cannot write {path} as a workbook. Name a .csv, .tsv or .parquet file.")
    with replacing(path) as scratch:
        if name.endswith(".parquet"):
            _write_parquet(chunks, scratch)
            return
        # Level 6 is the gzip command's default. Python's own, 9, is much slower.
        with gzip.open(scratch, "wb", 6) if name.endswith(".gz") else scratch.open("wb") as file:
            _write_text(chunks, file, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",")


def _escape_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and FORMULA.match("\0" + cell.replace("\0", ""))
    return f"'{cell}" if is_formula else cell


def _write_text(chunks: Iterable[pd.DataFrame], file: BinaryIO | BufferedIOBase, sep: str) -> None:
    for number, chunk in enumerate(chunks):
        safe = chunk.copy(deep=False)
        for position, dtype in enumerate(chunk.dtypes):
            if dtype.kind in "OU":
                cells = chunk.iloc[:, position].astype(object)
                if FORMULA.search("\0".join(["", *map(str, cells.tolist())])):
                    safe.isetitem(position, cells.map(_escape_formula))
        header = [_escape_formula(str(name)) for name in chunk.columns] if number == 0 else False
        # Lines end as in RFC 4180, which also makes the writer quote any cell that has a CR or LF.
        file.write(safe.to_csv(sep=sep, header=header, index=False, lineterminator="\r\n").encode())
    file.flush()


def _write_parquet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    arrow = import_extra("pyarrow", "parquet")
    tables = (arrow.Table.from_pandas(chunk, preserve_index=False) for chunk in chunks)
    first = next(tables, arrow.table({}))
    # A text column that is empty in the first chunk has no type yet.
    fields = (f.with_type(arrow.string()) if f.type == arrow.null() else f for f in first.schema)
    schema = arrow.schema(fields)
    with import_extra("pyarrow.parquet", "parquet").ParquetWriter(path, schema) as writer:
        writer.write_table(first.cast(schema))
        for table in tables:
            writer.write_table(table.cast(schema))
