"""Loading a job's tables, from files or DataFrames, as parsed values with a schema."""

import os
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, sample_positions
from crsom.errors import InputError
from crsom.schema import Notes, Schema, Style
from crsom.schema.kinds.category import Category
from crsom.schema.magnitude import MAGNITUDE_ROWS
from crsom.schema.table import INSPECTED_ROWS
from crsom.tables import TableFile, spill_table
from crsom.tables.names import Names
from crsom.wording import counted
from crsom.workflow.options import Options
from crsom.workflow.outputs import writing
from crsom.workflow.progress import Progress

#: A file with more bytes of content than this (256 MB) is kept on disk.
MOST_IN_MEMORY = 1 << 28
# Labels of these types, as pandas infers them, are used as they are and not parsed as text.
_TYPED_LABELS = ("boolean", "categorical", "interval", "period")


@dataclass(frozen=True)
class Table:
    """A loaded table. Its `frame` holds parsed values."""

    frame: pd.DataFrame
    schema: Schema
    #: The names of all the columns, including those that were dropped.
    names: list[str]
    #: The table before it was parsed.
    source: pd.DataFrame | TableFile
    #: The column that holds a file's row names.
    row_names: str | None = None
    #: Whether `frame` is memory-mapped.
    spilled: bool = False

    def written(self, rows: Rows, positions: np.ndarray) -> pd.DataFrame:
        """Fetch the cells as the user wrote them, at these `positions` in a subset of the rows."""
        if self.spilled:  # The rows are a copied sample, and their labels are their positions.
            positions = rows.labels[positions].to_numpy()
        elif rows.index is not None:
            positions = rows.index[positions]
        source = self.source
        return (source.written if isinstance(source, TableFile) else source.take)(positions)


def is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


class Loader(ExitStack):
    """Loads a job's tables. Their temporary files last until the end of its `with` block."""

    def __init__(self, options: Options, reading: dict[str, Any], progress: Progress) -> None:
        super().__init__()
        self.options, self.reading, self.progress = options, reading, progress

    def load(self, table: Any) -> Table:
        """Load the training table, and respell the columns in `options` to match it."""
        if not is_path(table):
            frame = self._as_frame(table)
            self.options.resolve(Names(frame.columns), None)
            return self._parse(frame.drop(columns=self.options.unread), list(frame), Schema(()))
        file = self.enter_context(TableFile(table, **self.reading, target=self.options.target))
        self.options.resolve(file.names, file.row_names)
        self.options.title = self.options.title or Path(file.name).name
        return self._read(file, self.options.unread)

    def load_test(self, expected: Schema) -> Table:
        """Load the test table, and read its `expected` columns as the training table's were."""
        table, spare = self.options.test, [c.name for c in expected.columns if c.left_out]
        if not is_path(table):
            frame, needed = self._as_frame(table), (n for n in expected.names if n not in spare)
            return self._parse(frame, list(frame), expected.only(needed))
        file = self.enter_context(TableFile(table, **self.reading, expected=expected, spare=spare))
        return self._read(file, drop=())

    def _parse(self, frame: pd.DataFrame, names: list[str], expected: Schema) -> Table:
        """Load a DataFrame."""
        target, notes = self.options.target, Notes()
        sample = sample_positions(len(frame), INSPECTED_ROWS)
        style = Style(self.reading.get("decimal"), self.reading.get("day_first"))
        schema = expected.extended(frame, notes, style, self.options.all_kinds, sample)
        values = schema.parse(frame, schema.find(frame.columns), notes)
        # Labels that are not text keep their type and order, which the model's predictions follow.
        if target and pd.api.types.infer_dtype(frame[target]) in _TYPED_LABELS:
            values[target] = frame[target]
        return Table(values, self._finish(values, schema, notes), names, frame)

    def _read(self, file: TableFile, drop: Collection[str]) -> Table:
        """Load a file, into memory or, if it is large, into a memory map."""
        spilled, progress = file.size > MOST_IN_MEMORY, self.progress
        kinds = {name: x for name, x in self.options.all_kinds.items() if file.names.match(name)}
        with progress.busy(f"Reading {file.name}"):
            if spilled:
                with writing(f"a working copy of the table in {tempfile.gettempdir()} (TMPDIR)"):
                    frame = spill_table(file, None, kinds, drop=drop, group=self.options.group)
            else:
                frame = file.read(kinds, drop=drop)
        if file.row_names in frame and not spilled:  # The index is the one that `read_table` gives.
            frame.index = pd.Index(frame[file.row_names].array)
        size = f"{counted(len(frame), 'row')}, {counted(len(file.names), 'column')}"
        progress.heading(file.name, f"{size}, kept on disk" if spilled else size)
        progress.fact("Read as", file.description)
        schema = self._finish(frame, file.schema.only(frame.columns), file.notes)
        # A job reads each category many times, which is much quicker from codes than from text.
        for column in schema.columns:
            if isinstance(column, Category) and column.name not in kinds:
                frame[column.name] = frame[column.name].astype("category")
        return Table(frame, schema, file.names, file, file.row_names, spilled)

    def _finish(self, values: pd.DataFrame, schema: Schema, notes: Notes) -> Schema:
        """Pass the notes on, and return the schema that a model of these values should keep."""
        # The notes quote cells, so they stay out of a report that must hold no rows.
        self.progress.note(*notes.sentences(), for_report=not self.options.no_rows)
        # Rows are ordered by numbers or dates, so durations become seconds.
        if (order := self.options.order) in values and values[order].dtype.kind == "m":
            values[order] = values[order].dt.total_seconds()
        return schema.with_magnitudes(values, sample_positions(len(values), MAGNITUDE_ROWS))

    def _as_frame(self, table: Any) -> pd.DataFrame:
        """Convert any table with named columns to a DataFrame whose names are text."""
        if (rows := Rows.of(table)).names is None:
            raise InputError("map_table needs a DataFrame, or the path of a file.")
        frame = rows.table
        if self.reading.get("transpose"):
            # The new columns' names are the index, unless only the first column holds text.
            in_index = frame.index.dtype.kind == "O" or frame.dtypes.iloc[0].kind != "O"
            frame = (frame if in_index else frame.set_index(frame.columns[0])).T.infer_objects()
        Schema(()).find(frame.columns)  # This raises if a name is used twice.
        return frame.rename(columns=str)
