"""Files that store their columns' types: Parquet, Stata, SPSS, SAS and ARFF."""

import html
import io
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crsom.errors import InputError, import_extra
from crsom.schema import Notes
from crsom.schema.cells import FEW_VALUES
from crsom.schema.spelling import spellings_of
from crsom.tables import sources
from crsom.tables.names import ROW_NAMES, Names, unique_names
from crsom.tables.sources import Blocks, Source, find_encoding, open_bytes

# A block of a wide Parquet table has about this many cells (16 MB of numbers).
_BLOCK_CELLS = 1 << 21


def open_typed(
    path: Path, start: bytes, encoding: str | None, notes: Notes, numbers: Names
) -> Source | None:
    """Open a file whose `start` has the signature of one of these formats, or else return None.

    The columns in `numbers` keep their numeric codes, even if the file has labels for them.
    """
    try:
        if start.startswith(b"PAR1"):
            return _Parquet(path)
        if re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", start):
            return _Loaded("Stata", _with_labels(partial(pd.read_stata, path), numbers))
        if start.startswith((b"$FL2", b"$FL3")) and import_extra("pyreadstat", "spss"):
            return _Loaded("SPSS", _with_labels(partial(pd.read_spss, path), numbers))
        # In SAS's transport format, pandas would read each 0 as 5e-79.
        if start.startswith(b"HEADER RECORD*******LIB"):
            return _Loaded("SAS", import_extra("pyreadstat", "spss").read_xport(path)[0])
        if start.startswith(bytes(12) + b"\xc2\xea\x81\x60"):
            frame = pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer")
            return _Loaded("SAS", frame)
        if re.match(rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%.*+)*+@relation\s", start):
            return _Loaded("ARFF", _read_arff(path, encoding or find_encoding(path, notes)))
    except (InputError, ImportError, MemoryError):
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
        yield from [(self._frame, self._frame)] if len(self._frame) else []


def _with_labels(read: Callable[..., pd.DataFrame], numbers: Names) -> pd.DataFrame:
    """Read a Stata or SPSS file, with its value labels in place of their codes.

    A measurement that has a label or two, such as "refused" for 99, stays a column of numbers.
    """
    frame = read(convert_categoricals=False)
    try:
        labelled = read()
    except ValueError:  # pandas refuses a Stata column in which two codes share a label.
        labelled = frame.copy()
        for name in frame:
            with suppress(ValueError):
                labelled[name] = read(columns=[name])[name]
    for name, labels in labelled.select_dtypes("category").items():
        unlabelled = sum(not isinstance(label, str) for label in labels.cat.categories)
        if unlabelled <= FEW_VALUES and not numbers.match(name):
            frame[name] = labels.cat.rename_categories(spellings_of(labels.cat.categories.tolist()))
    return frame


def _read_arff(path: Path, encoding: str) -> pd.DataFrame:
    from scipy.io import arff

    with open_bytes(path) as file:
        text = file.read().decode(encoding).removeprefix("\ufeff")
    if re.search(r"(?im)^\s*(?:\{|@attribute\s.*\s(?:string|relational)\s*$)", text):
        raise InputError("It is ARFF that is sparse or has string attributes. Save it as CSV.")
    # SciPy takes only ASCII, so the rest goes as HTML's character references.
    rows, header = arff.loadarff(io.StringIO(text.encode("ascii", "xmlcharrefreplace").decode()))
    frame = pd.DataFrame(rows)
    for name in (name for name in frame if header[name][0] == "nominal"):
        cells = frame[name].str.decode("ascii").map(html.unescape)
        frame[name] = cells.mask(cells == "?").astype("category")
    return frame.rename(columns=html.unescape)


class _Parquet(Source):
    """A file, or a folder of parts whose names may hold cells (Hive partitions, as year=2024)."""

    def __init__(self, path: Path) -> None:
        arrow, self.description = import_extra("pyarrow.dataset", "parquet"), "Parquet"
        dataset = arrow.dataset(path, partitioning="hive")
        if not (parts := list(dataset.get_fragments())):
            raise InputError("It is a folder, with no Parquet files in it.")
        self._parts = {x.path: arrow.get_partition_keys(x.partition_expression) for x in parts}
        schema, self._stored_names = dataset.schema, dataset.schema.names
        names = [name.replace("__index_level_0__", ROW_NAMES) for name in schema.names]
        self.columns, self.size = unique_names(names), 8 * len(names) * dataset.count_rows()
        # Each column's stored name is paired with its name in the table.
        pairs = dict(zip(schema.names, self.columns, strict=True)).items()
        # pandas records its index and its categoricals. Other writers use Arrow's dictionary type.
        pandas = schema.pandas_metadata or {"index_columns": [], "columns": []}
        self.row_names = next((new for old, new in pairs if old in pandas["index_columns"]), None)
        coded = {c["name"] for c in pandas["columns"] if c["pandas_type"] == "categorical"}
        coded |= {field.name for field in schema if hasattr(field.type, "index_type")}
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
        frame = batch.to_pandas(ignore_metadata=True, **how).assign(**keys).set_axis(rows)
        return frame.reindex(columns=self._stored_names).set_axis(self.columns, axis=1)


def _stored_dtype(arrow_type: object) -> pd.ArrowDtype | None:
    """Keep a column's Arrow type, unless it is a view type, which pandas cannot write."""
    return None if "_view" in str(arrow_type) else pd.ArrowDtype(arrow_type)
