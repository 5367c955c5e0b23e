"""A job's table, from a file or a DataFrame, as values under one schema."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, sample_positions
from crsom.errors import InputError
from crsom.schema import Notes, Schema, Style
from crsom.schema.size import SIZED_ROWS
from crsom.schema.table import INSPECTED_ROWS
from crsom.tables import TableFile, spill_table
from crsom.tables.names import Names
from crsom.wording import counted
from crsom.workflow.options import Options
from crsom.workflow.paths import writing
from crsom.workflow.progress import Progress

#: A file of more bytes than this is kept on disk.
MOST_IN_MEMORY = 1 << 28


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    schema: Schema
    #: Every column that was given, the dropped ones too.
    names: list[str]
    #: The table before it was parsed.
    source: pd.DataFrame | TableFile
    title: str | None = None
    row_names: str | None = None
    spilled: bool = False

    def written(self, rows: Rows, positions: np.ndarray) -> pd.DataFrame:
        """The cells as the user gave them, at these positions among some of the table's `rows`."""
        if isinstance(self.source, TableFile):
            return self.source.written(rows.labels[positions].to_numpy() - 1)
        return self.source.take(positions if rows.index is None else rows.index[positions])


def is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


@dataclass
class Loader:
    """Loads a job's tables. Their working copies last as long as `stack` does."""

    options: Options
    reading: dict[str, Any]
    progress: Progress
    stack: ExitStack

    def load(self, table: Any) -> Table:
        """The training table. From here on `options` spell its columns as it does."""
        if not is_path(table):
            frame = self._as_frame(table)
            options = self.options = self.options.resolved(Names(frame.columns), None)
            return self._parse(frame.drop(columns=options.drop), list(frame), Schema(()))
        file = self.stack.enter_context(
            TableFile(table, **self.reading, target=self.options.target)
        )
        options = self.options = self.options.resolved(file.names, file.row_names)
        return self._read(file, options.kinds, list(options.drop))

    def load_test(self, expected: Schema) -> Table:
        """The test table, with the `expected` columns read as the training table's were."""
        table, spare = self.options.test, [c.name for c in expected.columns if c.left_out]
        if not is_path(table):
            frame, needed = self._as_frame(table), (n for n in expected.names if n not in spare)
            return self._parse(frame, list(frame), expected.only(needed))
        file = TableFile(table, **self.reading, expected=expected, spare=spare)
        self.stack.enter_context(file)
        roles = self.options.kinds.items()
        return self._read(file, {n: kind for n, kind in roles if file.names.match(n)}, [])

    def _parse(self, frame: pd.DataFrame, names: list[str], expected: Schema) -> Table:
        options, notes = self.options, Notes()
        style = Style(self.reading.get("decimal"), self.reading.get("day_first"))
        sample = sample_positions(len(frame), INSPECTED_ROWS)
        schema = expected.extended(frame, notes, style, options.kinds, sample)
        values = schema.parse(frame, schema.find(frame.columns), notes)
        # Labels that are not text keep their type and order, which the model's predictions follow.
        if options.target and pd.api.types.infer_dtype(frame[options.target]) in _TYPED_LABELS:
            values[options.target] = frame[options.target]
        return Table(values, self._finish(values, schema, notes), names, frame)

    def _read(self, file: TableFile, kinds: dict[str, str], drop: list[str]) -> Table:
        spilled, progress = file.size > MOST_IN_MEMORY, self.progress
        with progress.busy(f"Reading {file.name}"):
            if spilled:
                with writing(f"a working copy of the table in {tempfile.gettempdir()} (TMPDIR)"):
                    frame = spill_table(file, None, kinds, drop=drop, group=self.options.group)
            else:
                frame = file.read(kinds, drop=drop)
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
        size = f"{counted(len(frame), 'row')}, {counted(len(file.names), 'column')}"
        progress.heading(file.name, f"{size}, kept on disk" if spilled else size)
        progress.fact("Read as", file.description)
        schema = self._finish(frame, file.schema.only(frame.columns), file.notes)
        return Table(frame, schema, file.names, file, Path(file.name).name, file.row_names, spilled)

    def _finish(self, values: pd.DataFrame, schema: Schema, notes: Notes) -> Schema:
        """Pass the notes on, and return the schema that a model of these values should keep."""
        for note in notes.sentences():  # they quote cells, which a report without rows must not
            self.progress.note(note, for_report=not self.options.no_rows)
        if (order := self.options.order) in values and values[order].dtype.kind == "m":
            values[order] = values[order].dt.total_seconds()  # rows are ordered by numbers or dates
        return schema.sized(values, sample_positions(len(values), SIZED_ROWS))

    def _as_frame(self, table: Any) -> pd.DataFrame:
        rows = Rows.of(table)
        if rows.names is None:
            raise InputError("map_table needs a DataFrame, or the path of a file.")
        frame = rows.table
        if self.reading.get("transpose"):
            named = frame.index.dtype.kind == "O" or frame.dtypes.iloc[0].kind != "O"
            frame = (frame if named else frame.set_index(frame.columns[0])).T.infer_objects()
        Schema(()).find(frame.columns)  # refuses a name that is used twice
        return frame.rename(columns=str)


_TYPED_LABELS = ("boolean", "categorical", "interval", "period")
