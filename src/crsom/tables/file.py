"""A user's table file, read whole or in chunks."""

import copy
import csv
import shutil
import sys
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import dropwhile, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import LIMITS, InputError
from crsom.runtime.files import PathLike
from crsom.schema import Notes, Schema, Style
from crsom.schema.guesses import warn
from crsom.schema.spelling import BLANK, fold
from crsom.schema.table import CHECKED, INSPECTED_ROWS
from crsom.tables import workbook
from crsom.tables.delimited import DelimitedFile, write_rows
from crsom.tables.names import ROW_NAMES, Names
from crsom.tables.sampling import Reservoir
from crsom.tables.sources import Blocks, ReadOptions, Source, find_encoding, open_bytes
from crsom.tables.totals import without_totals
from crsom.tables.typed import open_typed

#: The kinds of some columns, by name.
Kinds = Mapping[str, str]


def read_table(
    path: PathLike, *, target: str | None = None, kinds: Kinds | None = None, **options: Any
) -> pd.DataFrame:
    """Read a table as people save it: text, a workbook, Parquet, JSON, SQLite or another format.

    The other formats are JSON Lines, Stata, SPSS, SAS and ARFF.

    Whatever is not given is worked out from the file. Anything blanked gives a `DataWarning`, and
    anything ambiguous an `InputError` that names the option to settle it. Row names are the index.

    Parameters
    ----------
    path : path or "-"
        The file, a folder of Parquet parts, or "-" for standard input.
    target : str, optional
        The column of labels, in which "NA" is a class.
    kinds : mapping of str to str, optional
        The kinds of some columns: "number", "date", "time", "duration", "checklist", "text",
        "category", "label" or "id". A form may follow: "date:day-first", "date:month-first",
        "date:utc", "date:2030" (the last year that two digits can mean), "duration:hours" or
        "duration:minutes" (the first part of 3:45), or "category:exact" (to merge no spellings).
    **options
        `sep`, `decimal`, `header_row`, `sheet`, `encoding`, `day_first` and `transpose`, which
        the manual describes under "Your data".
    """
    with TableFile(path, target=target, **options) as table:
        labels: Kinds = {} if target is None else {target: "label"}
        frame = table.read({**(kinds or {}), **labels}, guess_labels=target is None)
    table.notes.warn(table.name)
    warn(table.schema.guesses)
    frame = frame.set_index(table.row_names) if table.row_names else frame
    return frame.rename_axis(None) if table.row_names == ROW_NAMES else frame


class TableFile(ExitStack):
    """A table file whose layout has been worked out. The options are those of `read_table`.

    Use it in a `with` block, which removes any working copy. If a model's columns are `expected`,
    only these are read (with any in a method's `kinds`, and without the `spare` ones), under the
    model's names. `names` are the file's columns, `description` says how it is read, `schema` has
    the columns that were last read, and `notes` whatever was skipped or blanked.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        target: str | None = None,
        expected: Schema | None = None,
        spare: Collection[str] = (),
        **options: Any,
    ) -> None:
        super().__init__()
        self.name = "standard input" if str(path) == "-" else str(path)
        self.notes, reading, schema = Notes("line"), ReadOptions(**options), expected or Schema(())
        self._expected = schema.only(needed := [name for name in schema.names if name not in spare])
        with self._naming_errors():
            source = self._open(Path(path).expanduser(), reading)
            if reading.transpose or _is_transposed(source, needed or ([target] if target else [])):
                source = self._transpose(source)
        if needed and not source.has_header:
            # The file may have all of the model's columns, or only those that are needed.
            fits = [names for names in (schema.names, needed) if len(names) == len(source.columns)]
            how = "taken to be the model's, in order" if fits else "numbered as in training"
            source.columns = list(fits[0]) if fits else source.columns
            self.notes.add(f"There is no header, so the columns are {how}")
        self._style = Style(reading.decimal, reading.day_first, source.decimal)
        self._source, self.size, self.description = source, source.size, source.description
        self.names = Names(source.columns)
        self.row_names = source.row_names or (ROW_NAMES if ROW_NAMES in self.names else None)

    def _open(self, path: Path, options: ReadOptions) -> Source:
        """Choose the format by the file's first bytes, and not by its name."""
        start, expected = b"PAR1", self._expected.names  # A folder is taken for Parquet's parts.
        # Standard input or a pipe can be read only once, so it is copied to a file.
        if str(path) == "-" or not (path.is_file() or path.is_dir()):
            stream = sys.stdin.buffer if str(path) == "-" else self.enter_context(path.open("rb"))
            with (path := self._scratch()).open("wb") as saved:
                shutil.copyfileobj(stream, saved)
        if not path.is_dir():
            with open_bytes(path) as file:
                start = file.read(1 << 16)
        if start.startswith(workbook.MAGIC):
            return workbook.Sheet(path, self._scratch(), options, expected)
        if typed := open_typed(path, start, options, self.notes, self._expected):
            return typed
        encoding = options.encoding or find_encoding(path, self.notes)
        return DelimitedFile(path, replace(options, encoding=encoding), expected)

    def _transpose(self, source: Source) -> Source:
        """Copy the table to a text file with its columns as rows, and open that."""
        filled = (row for row in source.rows() if row.count("") < len(row))
        # The rows at the top that are less than half full are titles.
        rows = list(dropwhile(lambda x: 2 * (len(x) - x.count("")) < len(source.columns), filled))
        # R leaves out the corner cell, above the row names.
        if rows and len(rows[0]) + 1 == len(rows[-1]) == len(source.columns):
            rows[0] = ["", *rows[0]]
        write_rows(path := self._scratch(), zip_longest(*rows))
        transposed = DelimitedFile(path, ReadOptions("\t", source.decimal, 1, encoding="UTF-8"))
        transposed.description = source.description.split(", header")[0] + ", transposed"
        self.notes.place = "column"
        self.notes.add("Read turned round, with a row for each column of the file", warn=False)
        return transposed

    def read(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), guess_labels: bool = False
    ) -> pd.DataFrame:
        """Read the whole table, with the `kinds` of some columns fixed, and without any in `drop`.

        With `guess_labels`, "NA" may be a class in any text column, unless it is a gap in numbers.
        """
        if guess_labels and not self._source.marks_missing_as_na:
            self._style = replace(self._style, missing=BLANK)
        with self._naming_errors():
            whole = self._parse(cells := self._learn(kinds, drop, whole=True)), cells
            return next(without_totals(iter([whole]), self.notes))[0].reset_index(drop=True)

    def chunks(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), written: bool = False
    ) -> Blocks:
        """Yield the table in chunks of bounded size and equal dtypes, indexed by line number.

        If `written`, each is paired with all the cells of its rows as the user wrote them.
        """
        with self._naming_errors():
            self._learn(kinds, drop, whole=False)
            parsed = ((self._parse(x), cells) for x, cells in self._blocks(self.notes, written))
            for values, cells in without_totals(parsed, self.notes):
                # Integers become floats, since they would in any chunk that has a gap.
                if len(integers := values.select_dtypes("integer", exclude="timedelta").columns):
                    values = values.astype(dict.fromkeys(integers, float))
                values.attrs = {CHECKED: True} if self._expected.columns else {}
                yield values, cells

    def written(self, positions: np.ndarray) -> pd.DataFrame:
        """Fetch some rows of the columns that were last read, with cells as the user wrote them."""
        parts, start, (rows, order) = [], 0, np.unique(positions, return_inverse=True)
        with self._naming_errors():
            for _, cells in self._source.blocks(self._as_text, Notes(), written=True):
                first, last = np.searchsorted(rows, [start, start + len(cells)])
                parts.append(cells[list(self._in_file.values())].take(rows[first:last] - start))
                start += len(cells)
        return pd.concat(parts).set_axis(list(self._in_file), axis=1).take(order)

    def _learn(self, kinds: Kinds | None, drop: Collection[str], whole: bool) -> pd.DataFrame:
        """Learn the schema from the `whole` table or from a sample, and return those cells."""
        fixed, notes = self._select(dict(kinds or {}), drop), copy.deepcopy(self.notes)
        self._source.needs_rereading = False
        blocks = (block for block, _ in self._blocks(notes))
        cells = self._with_categories(pd.concat(blocks) if whole else self._sample(blocks))
        if self._source.needs_rereading:
            return self._learn(kinds, drop, whole)
        # The notes of a pass that only samples are dropped, since the real pass will repeat them.
        self.notes = notes if whole else self.notes
        self.schema = self._expected.extended(cells, self.notes, self._style, fixed)
        return cells

    def _select(self, kinds: dict[str, str], drop: Collection[str]) -> Kinds:
        """Choose the columns to read, and return `kinds` under the names that they will have.

        This sets `_in_file`, which maps those names to the file's, and `_as_text`, the file's
        columns that must not be parsed as numbers.
        """
        if (expected := self._expected).columns:
            self._in_file = {name: self.names.find(name) for name in [*expected.names, *kinds]}
            if len(set(self._in_file.values())) < len(self._in_file):
                raise InputError("One of its columns matches two of the names that are asked for.")
        else:
            kinds = {self.names.find(name): kind for name, kind in kinds.items()}
            kinds = kinds if self._source.row_names else {ROW_NAMES: "id"} | kinds
            dropped = set(map(self.names.find, drop))
            self._in_file = {name: name for name in self.names if name not in dropped}
        known = kinds | {column.name: column.kind for column in expected.columns}
        numeric = (name for name in self._in_file if known.get(name, "number") == "number")
        self._as_text = set(self.names) - {self._in_file[name] for name in numeric}
        return kinds

    def _sample(self, blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
        """Sample the file, or stop at a block that settles how a model's columns are written."""
        reservoir, expected = Reservoir(INSPECTED_ROWS), self._expected
        for block in blocks:
            if expected.columns and not expected.is_ambiguous(block[expected.names], self._style):
                return block
            reservoir.add(block)
        return reservoir.rows

    def _blocks(self, notes: Notes, written: bool = False) -> Blocks:
        """Yield the source's blocks with only the chosen columns, under their new names."""
        block, columns = None, list(self._in_file.values())
        for block, cells in self._source.blocks(self._as_text, notes, written):
            block = block if columns == self.names else block[columns]
            yield self._with_categories(block.set_axis(list(self._in_file), axis=1)), cells
        if block is None:
            raise InputError("It has a header but no rows.")

    def _with_categories(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Restore the dtype of stored categories, which joining blocks of unequal levels loses."""
        stored = [name for name in self._in_file if self._in_file[name] in self._source.categorical]
        return cells.astype(dict.fromkeys(stored, "category")) if stored else cells

    def _parse(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Parse cells into values. Only stored categories and ordered levels are categorical."""
        values = self.schema.parse(cells, range(cells.shape[1]), self.notes)
        for at in np.flatnonzero((values.dtypes == "category") & (cells.dtypes != "category")):
            if not (column := values.iloc[:, at].array).ordered:
                levels = column.categories.astype(str).array
                values.isetitem(at, levels.take(column.codes, allow_fill=True))
        return values

    def _scratch(self) -> Path:
        """Return a temporary path, which lasts until this file is closed."""
        return Path(self.enter_context(TemporaryDirectory(prefix="crsom-")), "table")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Turn whatever a bad file makes a library raise into one message that names the file."""
        try:
            yield
        except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
            self.close()
            cause = getattr(error, "strerror", None) or f"It seems damaged ({str(error).strip()})"
            if isinstance(error, UnicodeError):
                cause = f"It is not all in one encoding ({error}). Give --encoding, or use UTF-8"
            message = error if isinstance(error, InputError) else f"{cause}."
            raise InputError(f"Cannot read {self.name}. {message}") from error


def _is_transposed(source: Source, expected: Collection[Any]) -> bool:
    """Tell whether most `expected` names are not in the header, but run down the first column."""
    names = set(map(fold, expected))
    if not names or 2 * len(names & set(map(fold, source.columns))) >= len(names):
        return False
    first = Counter(fold(row[0]) for row in islice(source.rows(), LIMITS["columns"]) if row)
    return 2 * sum(first[name] == 1 for name in names) > len(names)
