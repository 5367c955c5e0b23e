"""One way to read blocks of rows from an array, a memory map, a sparse matrix or a DataFrame."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from crsom.data.interchange import as_pandas, with_gaps
from crsom.errors import InputError, listing, within_limit
from crsom.schema import Notes, Schema
from crsom.schema.frame import FrameReader, RowReader
from crsom.schema.magnitude import MAGNITUDE_ROWS
from crsom.schema.table import INSPECTED_ROWS

Index = slice | np.ndarray
#: Rows in memory: an array of numbers, or a DataFrame of anything.
Block: TypeAlias = np.ndarray | pd.DataFrame

# A block has about this many cells (2 MB of float32), so that work on it stays in the cache.
_BLOCK_CELLS = 1 << 19
# The fewest and the most rows in a block, whatever the table's width.
_BLOCK_ROWS = (32, 16_384)
# The same limits for a sample, from which statistics such as means and scales are estimated.
_SAMPLE_CELLS = 1 << 21
_SAMPLE_ROWS = (256, 20_000)


def is_distributed(table: Any) -> bool:
    """Whether `table` is a Dask collection. An xarray object has Dask's protocol, but is not."""
    return hasattr(type(table), "__dask_graph__") and not hasattr(type(table), "to_pandas")


def sample_positions(count: int, most: int) -> np.ndarray:
    """Choose at most `most` sorted positions among `count` rows, the same ones every time."""
    if count <= most:
        return np.arange(count)
    # Draw one from each of `most` equal stretches. A fixed stride would alias with periodic rows.
    edges = np.arange(most + 1) * count // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def block_size(width: int) -> int:
    """How many rows of `width` numbers to hold at once."""
    return min(max(_BLOCK_CELLS // width, _BLOCK_ROWS[0]), _BLOCK_ROWS[1])


def sample_size(width: int) -> int:
    """How many rows of `width` numbers stand in for a table when its statistics are taken."""
    return min(max(_SAMPLE_CELLS // width, _SAMPLE_ROWS[0]), _SAMPLE_ROWS[1])


def by_column(what: str, setting: Any, names: Iterable[Any], named: bool) -> dict[str, Any]:
    """Check a `setting` for some columns, and key it by name. An array's may go by position."""
    if not isinstance(setting, Mapping | None):
        raise InputError(f"{what} must be a dict with columns as its keys, not {setting!r}.")
    prefix = "" if named else "x"
    keyed = {prefix + str(key).removeprefix(prefix): x for key, x in (setting or {}).items()}
    if absent := keyed.keys() - set(map(str, names)):
        raise InputError(f"{what} names columns that the table lacks: {listing(absent)}.")
    return keyed


def _as_frame(table: Any) -> pd.DataFrame:
    table = table.toarray() if sparse.issparse(table) else table
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table, copy=False)


@dataclass(frozen=True)
class Rows:
    """Some or all of a table's rows, read on demand and never copied whole."""

    table: Any
    #: The columns' names, if the user gave any.
    names: pd.Index | None = None
    #: Which of the table's rows these are; None for all.
    index: np.ndarray | None = None
    #: Once the table is parsed, the columns that a model may use. The table may have others.
    schema: Schema | None = None
    #: The same table as the user gave it, if parsing has replaced it.
    source: pd.DataFrame | None = None
    #: If these rows are a `detached` sample, the number that they were drawn from.
    drawn_from: int | None = None
    #: A reader of the table. If that is a single row, it may have cells that are not parsed, since
    #: a `RowReader` takes them as they stand.
    reader: FrameReader | None = None

    @classmethod
    def of(cls, table: Any) -> "Rows":
        """Check what a user passed as X, and wrap it without copying where that is possible."""
        if isinstance(table, Rows):
            return table
        if isinstance(table, pd.DataFrame):
            if table.empty:
                raise InputError("The table is empty: {} rows, {} columns.".format(*table.shape))
            rows = cls(table, table.columns)
        elif is_distributed(table):
            raise InputError(
                "Only a fresh fit of MapClassifier, MapRegressor or the batch SOM trains on a Dask "
                "table. For anything else, pass a part of it that is in memory."
            )
        elif (frame := as_pandas(table)) is not None:
            return cls.of(frame)
        else:
            table = with_gaps(table)
            plain = isinstance(table, np.ndarray) and table.ndim == 2 and table.size > 0
            if not (plain and table.dtype.kind in "biuf"):
                table = check_array(table, accept_sparse="csr", dtype=None, ensure_all_finite=False)
            rows = cls(table if table.dtype.kind in "biuf" else pd.DataFrame(table))
        within_limit("columns", rows.width, "The table", "Are its rows and columns swapped?")
        return rows

    def parsed(self, kinds: Any = None) -> "Rows":
        """Learn a schema from these rows and parse them by it, unless they are parsed already.

        `kinds` declares some columns' kinds, by their names or, if they have none, their positions.
        """
        if self.schema:
            return self
        if not isinstance(self.table, pd.DataFrame) and (kinds is None or kinds == {}):
            return replace(self, schema=Schema.of_numbers(self.width))
        frame, named = _as_frame(self.table), self.names is not None
        frame = frame if named else frame.set_axis(Schema.of_numbers(self.width).names, axis=1)
        kinds = by_column("kinds", kinds, frame.columns, named)
        inspected, measured = (
            self.subset(sample_positions(len(self), n)).index
            for n in (INSPECTED_ROWS, MAGNITUDE_ROWS)
        )
        schema = replace(Schema.learn(frame, notes := Notes(), None, kinds, inspected), named=named)
        table = schema.parse(frame, range(self.width), notes)
        notes.warn()
        schema = schema.with_magnitudes(table, measured)
        return replace(self, table=table, schema=schema, source=frame)

    def parsed_as(self, schema: Schema, spare: Collection[str] = ()) -> "Rows":
        """Parse these rows by a model's `schema`. The `spare` columns may be absent."""
        places, table, source = schema.find(self.names, spare), self.table, None
        if self.schema:
            return self
        reader = None
        if isinstance(table, pd.DataFrame) or not schema.is_plain:
            source, notes = _as_frame(table), Notes()
            needed = [-1 if n in spare else at for n, at in zip(schema.names, places, strict=True)]
            table = (reader := schema.read(source, needed, notes)).frame
            notes.warn()
        if -1 in places:
            schema = schema.only(n for n, at in zip(schema.names, places, strict=True) if at >= 0)
        return Rows(table, self.names, self.index, schema, source, self.drawn_from, reader)

    def __len__(self) -> int:
        return self.table.shape[0] if self.index is None else len(self.index)

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @property
    def labels(self) -> pd.Index:
        """The labels of these rows in the user's index, or their positions if there is none."""
        labels = getattr(self.table, "index", pd.RangeIndex(self.table.shape[0]))
        return labels if self.index is None else labels[self.index]

    def subset(self, index: np.ndarray) -> "Rows":
        """Select the rows at these positions, without reading them."""
        return replace(self, index=index if self.index is None else self.index[index])

    def detached(self) -> "Rows":
        """Copy a sample of these rows, so that no later change to the user's table can reach it."""
        index = sample_positions(len(self), sample_size(self.width))
        source = None if self.source is None else self.source.iloc[self.subset(index).index].copy()
        return Rows(self.take(index).copy(), self.names, None, self.schema, source, len(self))

    def take(self, index: Index) -> Block:
        """Read the rows at these positions."""
        if self.index is not None:
            index = self.index[index]
        if isinstance(self.reader, RowReader) and self.schema:
            return self.schema.parse(self.table, self.schema.find(self.names), Notes()).iloc[index]
        if isinstance(self.table, pd.DataFrame):
            return self.table.iloc[index]
        block = self.table[index]
        return block.toarray() if sparse.issparse(block) else np.asarray(block)

    def read(self, index: Index) -> "np.ndarray | FrameReader":
        """Do as `take` does, but wrap a DataFrame in a reader."""
        if self.reader and self.index is None and isinstance(index, slice):
            return self.reader.part(index)
        return FrameReader(block) if isinstance(block := self.take(index), pd.DataFrame) else block

    def column(self, place: int, index: np.ndarray) -> pd.Series:
        """Read one column of the rows at these positions."""
        index = index if self.index is None else self.index[index]
        if isinstance(self.table, pd.DataFrame):
            cells = self.table.iloc[:, place].iloc[index]
            if isinstance(self.reader, RowReader) and self.schema:
                column = self.schema.columns[self.schema.find(self.names).index(place)]
                # A category is read by its cells' spellings, whether or not they are parsed.
                return cells if column.kind == "category" else column.parse(cells, Notes())
            return cells
        if sparse.issparse(self.table):
            return pd.Series(self.table[:, [place]].toarray()[index, 0])
        return pd.Series(self.table[index, place])

    def sample(self, most: int) -> Block:
        """Read at most `most` rows from all over the table."""
        return self.take(sample_positions(len(self), most))

    def spans(self, width: int = 0) -> list[slice]:
        """Cut the rows into consecutive blocks, sized for work of `width` numbers for each row."""
        count, step = len(self), block_size(max(width, self.width))
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]
