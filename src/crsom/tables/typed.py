"""Files that store their columns' types: Parquet, Stata, SPSS, SAS, SQLite, JSON and ARFF."""

import io
import re
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from crsom.errors import InputError, import_extra
from crsom.schema import Notes, Schema
from crsom.schema.spelling import fold, spellings_of
from crsom.tables import sources
from crsom.tables.names import ROW_NAMES, Names, unique_names
from crsom.tables.sources import Blocks, ReadOptions, Source, find_encoding, open_text

# A block of a wide Parquet table has about this many cells (16 MB of numbers).
_BLOCK_CELLS = 1 << 21
# ARFF starts with its relation, after any comments, and JSON with an object or an array of them.
_TEXT = re.compile(rb'(?i)(?:\xef\xbb\xbf)?(?:(?:\s|%.*+)*+(@relation)\s|[\s[]*\{\s*["}])')
# A cell in ARFF is in either kind of quotes, or else runs to the next comma or tab. An attribute
# has a name, a type and, if it is a date, perhaps a format, whose first letter shows the order.
_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_CELL = re.compile(rf"{_QUOTED}(?=\s*(?:,|\t|$))|[^\s,](?:[^,\t]*[^\s,])?")
_ATTRIBUTE = re.compile(rf"(?im)^\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)[ \t'\"]*(.?)")


def open_typed(
    path: Path, start: bytes, options: ReadOptions, notes: Notes, expected: Schema
) -> Source | None:
    """Open a file whose `start` has the signature of one of these formats, or else return None."""
    readstat, encoding = partial(import_extra, "pyreadstat", "spss"), options.encoding
    try:
        if start.startswith(b"PAR1"):
            return _Parquet(path)
        if re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", start):
            return _Loaded("Stata", _with_labels(partial(pd.read_stata, path), expected))
        if start.startswith((b"$FL2", b"$FL3")) and readstat():
            return _Loaded("SPSS", _with_labels(partial(pd.read_spss, path), expected))
        # In SAS's transport format, pandas would read each 0 as 5e-79.
        if start.startswith(b"HEADER RECORD*******LIB"):
            return _Loaded("SAS", readstat().read_xport(path, encoding=encoding)[0])
        if start.startswith(bytes(12) + b"\xc2\xea\x81\x60"):
            frame = pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer")
            return _Loaded("SAS", frame)
        if start.startswith(b"SQLite format 3\0"):
            return _read_sqlite(path, options.sheet)
        # Without its zero bytes and its byte-order mark, the start of UTF-16 is plain ASCII.
        if match := _TEXT.match(start.replace(b"\0", b"").lstrip(b"\xff\xfe")):
            with open_text(path, encoding or find_encoding(path, notes)) as file:
                text = file.read()
            return _read_arff(text) if match[1] else _read_json(text, options.sheet)
    except (InputError, ImportError, MemoryError, UnicodeError):
        raise
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        raise ValueError(str(error) or "it ends too soon") from error
    return None


class _Loaded(Source):
    """A table that its library can only load whole. It is one block."""

    def __init__(self, description: str, frame: pd.DataFrame) -> None:
        self.description, self.columns = description, unique_names(list(frame))
        self._frame = frame.set_axis(self.columns, axis=1).set_axis(range(1, len(frame) + 1))
        self.categorical = list(self._frame.select_dtypes("category"))

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        frame = self._frame
        # A column of JSON or SQLite may mix types, which Parquet could not hold, so it is spelled.
        cells = frame.apply(lambda x: x.map(str, na_action="ignore") if x.dtype == "O" else x)
        yield from [(frame, cells)] if len(frame) else []


def _with_labels(read: Callable[..., pd.DataFrame], expected: Schema) -> pd.DataFrame:
    """Read a Stata or SPSS file, with its value labels in place of their codes.

    If over a third of a column's codes have no label, it stays numbers: it is a scale with its ends
    labelled, or a measurement with "refused" for 99. A model's column is read as in training.
    """
    frame = read(convert_categoricals=False)
    try:
        labelled = read()
    except ValueError:  # pandas refuses a Stata column in which two codes share a label.
        labelled = frame.copy()
        for name in frame:
            with suppress(ValueError):
                labelled[name] = read(columns=[name])[name]
    trained = {fold(column.name): column.monitored_levels for column in expected.columns}
    for name, labels in labelled.select_dtypes("category").items():
        levels = labels[frame[name].sort_values().index].dropna().unique().tolist()
        words, known = {x.strip() for x in levels if isinstance(x, str)}, trained.get(fold(name))
        is_mostly_labelled = 3 * len(words) >= 2 * len(levels) > 0
        if is_mostly_labelled if known is None else words.intersection(known):
            # SPSS says which variables are ordinal. Stata does not, and pandas orders them all.
            is_ordinal = frame.attrs.get("variable_measure", {}).get(name, "ordinal") == "ordinal"
            labels = labels.cat.set_categories(levels, ordered=is_ordinal)
            frame[name] = labels.cat.rename_categories(spellings_of(levels))
    return frame


def _read_sqlite(path: Path, sheet: str | int | None) -> Source:
    """Read a table, or a view if it is asked for. The database is opened read-only."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        query = "SELECT name FROM sqlite_master WHERE type IN (?, ?) AND name NOT GLOB 'sqlite_*'"
        listed = db.execute(query, ("table", "table" if sheet is None else "view"))
        name = Names(name for (name,) in listed).choose(sheet, "table")
        # As in JSON, long whole numbers become text.
        db.row_factory = lambda _, xs: [str(x) if type(x) is int and x > 1e15 else x for x in xs]
        # SQL takes no parameter for a table's name, so the name is quoted as an identifier.
        query = 'SELECT * FROM "{}"'.format(name.replace('"', '""'))
        return _Loaded(f"SQLite, table {name!r}", pd.read_sql_query(query, db))


def _read_json(text: str, sheet: str | int | None) -> Source:
    """Read records, with a column such as "account.plan" for each field of a nested object.

    They are an array, or one to a line, or an array under an object's key, which `sheet` may name.
    Any other object holds a table's columns, as pandas writes them, or else is a single record.
    """
    # Whole numbers of 16 digits or more become text, since one gap would round them to floats.
    text = re.sub(r'(?<=[^\\]":)\s*(-?\d{16,})(?=\s*[,}])', r'"\1"', text)
    # Only in JSON Lines can one object follow another without a comma.
    how = {"lines": bool(re.search(r"\}\s*\n\s*\{", text)), "dtype": False, "precise_float": True}
    items = pd.read_json(io.StringIO(text), typ="series", convert_axes=False, **how).to_dict()
    keys = Names(key for key, x in items.items() if type(x) is list and {*map(type, x)} == {dict})
    if keys or 0 in items:  # An array's items are numbered from 0, and an object's keys are text.
        records = items[keys.choose(sheet, "table")] if keys else list(items.values())
    elif not all(isinstance(x, list | dict) for x in items.values()):
        records = [items]
    elif (columns := pd.DataFrame(items)).index.astype(str).str.isdigit().all():
        records = columns.to_dict("records")
    else:
        raise InputError("Its JSON objects could be rows or columns. Save an array of records.")
    frame = pd.json_normalize(records)
    # A null in place of a nested object would leave an empty column beside the object's fields.
    objects = {name.rpartition(".")[0] for name in frame}
    return _Loaded("JSON", frame.loc[:, ~frame.columns.isin(objects) | frame.notna().any()])


def _read_arff(text: str) -> Source:
    """Read Weka's format. SciPy's reader is not used, since it fails on much that Weka writes."""
    header, data = re.split(r"(?im)^\s*@data\b.*|\Z", text)[:2]
    attributes = _ATTRIBUTE.findall(header)
    rows = [_CELL.findall(line) for line in re.findall(r"(?m)^[ \t]*([^%\s].*)", data)]
    if re.search(r"(?m)^\s*\{", data) or any(len(row) != len(attributes) for row in rows):
        raise InputError("It is ARFF that is sparse, or has a row with too few or too many cells.")
    frame = pd.DataFrame(rows, columns=range(len(attributes))).map(_unquoted)
    for at, (_, kind, first) in enumerate(attributes):
        if kind.lower() == "date":
            frame[at] = pd.to_datetime(frame[at], dayfirst=first == "d", yearfirst=first == "y")
        elif kind.lower() != "string":
            frame[at] = frame[at].astype("category" if kind == "{" else float)
    return _Loaded("ARFF", frame.set_axis([_unquoted(name) for name, *_ in attributes], axis=1))


def _unquoted(cell: str) -> str | None:
    """Return a cell of ARFF without its quotes and backslashes, or None if it is missing."""
    if cell[0] == cell[-1] in "'\"":
        return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], cell[1:-1])
    return None if cell == "?" else cell


class _Parquet(Source):
    """A file, or a folder of parts whose names may hold cells (Hive partitions, as year=2024)."""

    def __init__(self, path: Path) -> None:
        self._arrow, self.description = import_extra("pyarrow", "parquet"), "Parquet"
        dataset = import_extra("pyarrow.dataset", "parquet").dataset(path.absolute())
        if not (parts := list(dataset.get_fragments())):
            raise InputError("It is a folder, with no Parquet files in it.")
        self._parts = {x.path: _partition_keys(Path(x.path), path.absolute()) for x in parts}
        # A later part may have columns that the first lacks.
        self._fields = {field.name: field for part in parts for field in part.physical_schema}
        self._stored_names = [*self._fields | dict.fromkeys(chain(*self._parts.values()))]
        names = [name.replace("__index_level_0__", ROW_NAMES) for name in self._stored_names]
        self.columns, self.size = unique_names(names), 8 * len(names) * dataset.count_rows()
        # Each column's stored name is paired with its name in the table.
        pairs = dict(zip(self._stored_names, self.columns, strict=True)).items()
        # pandas records its index and its categoricals. Other writers use Arrow's dictionary type.
        pandas = dataset.schema.pandas_metadata or {"index_columns": [], "columns": []}
        self.row_names = next((new for old, new in pairs if old in pandas["index_columns"]), None)
        coded = {c["name"] for c in pandas["columns"] if c["pandas_type"] == "categorical"}
        coded |= {name for name, field in self._fields.items() if hasattr(field.type, "index_type")}
        self.categorical = [new for old, new in pairs if old in coded]

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        size, row = min(sources.BLOCK_ROWS, _BLOCK_CELLS // len(self.columns) + 1), 1
        read = import_extra("pyarrow.parquet", "parquet").ParquetFile
        for path, keys in self._parts.items():
            # Without a buffer size, a whole row group is held in memory at once.
            for batch in read(path, buffer_size=1 << 16, pre_buffer=False).iter_batches(size):
                convert = partial(self._convert, batch, keys, range(row, row := row + len(batch)))
                block = convert(date_as_object=False)
                # Integers with gaps become floats, which would round off long identifiers.
                if long := [n for n in text if block[n].dtype == float and block[n].max() > 2**53]:
                    block[long] = convert(integer_object_nulls=True)[long]
                yield block, convert(types_mapper=_stored_dtype) if written else block

    def _convert(self, batch: Any, keys: dict[str, Any], rows: range, **how: Any) -> pd.DataFrame:
        """Convert an Arrow batch to a DataFrame, and add its partition `keys` as columns."""
        for name in self._fields.keys() - batch.schema.names:
            batch = batch.append_column(name, self._arrow.nulls(len(rows), self._fields[name].type))
        frame = batch.to_pandas(ignore_metadata=True, **how).assign(**keys).set_axis(rows)
        return frame.reindex(columns=self._stored_names).set_axis(self.columns, axis=1)


def _partition_keys(part: Path, folder: Path) -> dict[str, str | None]:
    """Return the cells in a part's path. They stay text, as Arrow would read zip=007 as 7."""
    pairs = (unquote(x).split("=", 1) for x in part.relative_to(folder).parent.parts if "=" in x)
    return {name: None if cell == "__HIVE_DEFAULT_PARTITION__" else cell for name, cell in pairs}


def _stored_dtype(arrow_type: object) -> pd.ArrowDtype | None:
    """Keep a column's Arrow type, unless it is a view type, which pandas cannot write."""
    return None if "_view" in str(arrow_type) else pd.ArrowDtype(arrow_type)
