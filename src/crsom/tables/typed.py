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
from crsom.tables.sources import Blocks, Source

_BLOCK_CELLS = 1 << 21


def open_typed(
    path: Path, start: bytes, encoding: str | None, notes: Notes, numbers: Names
) -> Source | None:
    """The file's source, if it starts as one of these formats. `numbers` keep their codes."""
    try:
        if start.startswith(b"PAR1"):
            return _Parquet(path)
        if re.match(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", start):
            return _Whole("Stata", _labelled(partial(pd.read_stata, path), numbers))
        if start.startswith((b"$FL2", b"$FL3")) and import_extra("pyreadstat", "spss"):
            return _Whole("SPSS", _labelled(partial(pd.read_spss, path), numbers))
        if start.startswith(b"HEADER RECORD*******LIB"):  # pandas would read each 0 as 5e-79
            return _Whole("SAS", import_extra("pyreadstat", "spss").read_xport(path)[0])
        if start.startswith(bytes(12) + b"\xc2\xea\x81\x60"):
            return _Whole("SAS", pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer"))
        if re.match(rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%.*+)*+@relation\s", start):
            return _Whole("ARFF", _arff(path, encoding or sources.find_encoding(path, notes)))
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has its own ways to fail
        raise ValueError(str(error) or "it ends too soon") from error
    return None


class _Whole(Source):
    def __init__(self, description: str, frame: pd.DataFrame) -> None:
        self.description, self.columns = description, unique_names(list(frame))
        self._frame = frame.set_axis(self.columns, axis=1).set_axis(range(1, len(frame) + 1))
        self.categorical = list(self._frame.select_dtypes("category"))

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        yield from [(self._frame, self._frame)] if len(self._frame) else []


def _labelled(read: Callable[..., pd.DataFrame], numbers: Names) -> pd.DataFrame:
    """With labels for codes. A measurement with a label or two (99, "refused") stays one."""
    frame = read(convert_categoricals=False)
    try:
        labelled = read()
    except ValueError:  # pandas refuses a Stata column in which two codes share a label
        labelled = frame.copy()
        for name in frame:
            with suppress(ValueError):
                labelled[name] = read(columns=[name])[name]
    for name, labels in labelled.select_dtypes("category").items():
        bare = sum(not isinstance(label, str) for label in labels.cat.categories)
        if bare <= FEW_VALUES and not numbers.match(name):
            frame[name] = labels.cat.rename_categories(spellings_of(labels.cat.categories.tolist()))
    return frame


def _arff(path: Path, encoding: str) -> pd.DataFrame:
    from scipy.io import arff

    with sources.open_bytes(path) as file:
        text = file.read().decode(encoding).removeprefix("\ufeff")
    if re.search(r"(?im)^\s*(?:\{|@attribute\s.*\s(?:string|relational)\s*$)", text):
        raise InputError("It is ARFF that is sparse or has string attributes. Save it as CSV.")
    # SciPy takes only ASCII, so the rest goes as HTML's character references.
    rows, header = arff.loadarff(io.StringIO(text.encode("ascii", "xmlcharrefreplace").decode()))
    frame = pd.DataFrame(rows)
    for name in (name for name in frame if header[name][0] == "nominal"):
        words = frame[name].str.decode("ascii").map(html.unescape)
        frame[name] = words.mask(words == "?").astype("category")
    return frame.rename(columns=html.unescape)


class _Parquet(Source):
    """A file, or a folder of parts whose names may hold cells, as in year=2024."""

    def __init__(self, path: Path) -> None:
        arrow, self.description = import_extra("pyarrow.dataset", "parquet"), "Parquet"
        if not (parts := list((whole := arrow.dataset(path, partitioning="hive")).get_fragments())):
            raise InputError("It is a folder, with no Parquet files in it.")
        self._parts = {x.path: arrow.get_partition_keys(x.partition_expression) for x in parts}
        names = [name.replace("__index_level_0__", ROW_NAMES) for name in whole.schema.names]
        self.columns, self.size = unique_names(names), 8 * len(names) * whole.count_rows()
        self._names = own = dict(zip(whole.schema.names, self.columns, strict=True))
        pandas = whole.schema.pandas_metadata or {"index_columns": [], "columns": []}
        self.row_names = next((own[name] for name in own if name in pandas["index_columns"]), None)
        coded = {c["name"] for c in pandas["columns"] if c["pandas_type"] == "categorical"}
        coded |= {field.name for field in whole.schema if hasattr(field.type, "index_type")}
        self.categorical = [own[name] for name in own if name in coded]

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        size, at = min(sources.BLOCK_ROWS, _BLOCK_CELLS // len(self.columns) + 1), 1
        read = import_extra("pyarrow.parquet", "parquet").ParquetFile
        for path, keys in self._parts.items():
            # Without a buffer size, a whole row group is held in memory at once.
            for batch in read(path, buffer_size=1 << 16, pre_buffer=False).iter_batches(size):
                frame = partial(self._frame, batch, keys, range(at, at := at + len(batch)))
                block = frame(date_as_object=False)
                if long := [n for n in text if block[n].dtype == float and block[n].max() > 2**53]:
                    block[long] = frame(integer_object_nulls=True)[long]  # ids, among gaps
                yield block, frame(types_mapper=_as_stored) if written else block

    def _frame(self, batch: Any, keys: dict[str, Any], rows: range, **how: Any) -> pd.DataFrame:
        frame = batch.to_pandas(ignore_metadata=True, **how).assign(**keys).set_axis(rows)
        return frame.reindex(columns=list(self._names)).set_axis(self.columns, axis=1)


def _as_stored(held: object) -> pd.ArrowDtype | None:
    return None if "_view" in str(held) else pd.ArrowDtype(held)  # pandas cannot write a view
