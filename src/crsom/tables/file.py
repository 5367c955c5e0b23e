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
from crsom.schema.spelling import BLANK, fold
from crsom.schema.table import CHECKED, INSPECTED_ROWS
from crsom.tables import workbook
from crsom.tables.delimited import DelimitedFile, write_rows
from crsom.tables.names import ROW_NAMES, Names
from crsom.tables.sampling import Reservoir
from crsom.tables.sources import Blocks, Reading, Source, find_encoding, open_bytes
from crsom.tables.typed import open_typed

Kinds = Mapping[str, str]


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
        self.notes, given, every = Notes("line"), Reading(**options), expected or Schema(())
        self._expected = every.only(needed := [name for name in every.names if name not in spare])
        with self._explaining():
            source = self._open(Path(path).expanduser(), given)
            sought = needed or ([target] if target else [])
            if given.transpose or _lies_sideways(source, sought):
                source = self._turned(source)
        if needed and not source.has_header:
            fitting = [own for own in (every.names, needed) if len(own) == len(source.columns)]
            how = "taken to be the model's, in order" if fitting else "numbered as in training"
            source.columns = list(fitting[0]) if fitting else source.columns
            self.notes.add(f"There is no header, so the columns are {how}")
        self._style = Style(given.decimal, given.day_first, source.decimal)
        self._source, self.size, self.description = source, source.size, source.description
        self.names = Names(source.columns)
        self.row_names = source.row_names or (ROW_NAMES if ROW_NAMES in self.names else None)

    def _open(self, path: Path, given: Reading) -> Source:
        start, expected = b"PAR1", self._expected.names  # a folder holds Parquet's parts
        if str(path) == "-" or not (path.is_file() or path.is_dir()):  # it can be read only once
            stream = sys.stdin.buffer if str(path) == "-" else self.enter_context(path.open("rb"))
            with (path := self._scratch()).open("wb") as saved:
                shutil.copyfileobj(stream, saved)
        if not path.is_dir():
            with open_bytes(path) as file:
                start = file.read(1 << 16)
        if start.startswith(workbook.MAGIC):
            return workbook.Sheet(path, self._scratch(), given, expected)
        numbers = Names([own.name for own in self._expected.columns if own.kind == "number"])
        if typed := open_typed(path, start, given.encoding, self.notes, numbers):
            return typed
        encoding = given.encoding or find_encoding(path, self.notes)
        return DelimitedFile(path, replace(given, encoding=encoding), expected)

    def _turned(self, source: Source) -> Source:
        """The table with its columns as rows, but for any titles above it."""
        filled = (row for row in source.rows() if row.count("") < len(row))
        rows = list(dropwhile(lambda x: 2 * (len(x) - x.count("")) < len(source.columns), filled))
        if rows and len(rows[0]) + 1 == len(rows[-1]) == len(source.columns):  # R's missing corner
            rows[0] = ["", *rows[0]]
        write_rows(path := self._scratch(), zip_longest(*rows))
        turned = DelimitedFile(path, Reading("\t", source.decimal, 1, encoding="UTF-8"))
        turned.description = source.description.split(", header")[0] + ", transposed"
        self.notes.place = "column"
        self.notes.add("Read turned round, with a row for each column of the file", warn=False)
        return turned

    def read(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), guess_labels: bool = False
    ) -> pd.DataFrame:
        """The whole table, with the `kinds` of some columns fixed, and without those in `drop`.

        With `guess_labels`, "NA" may be a class in any text column, unless it is a gap in numbers.
        """
        if guess_labels and not self._source.marks_missing_as_na:
            self._style = replace(self._style, missing=BLANK)
        with self._explaining():
            return self._parse(self._learn(kinds, drop, whole=True)).reset_index(drop=True)

    def chunks(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), written: bool = False
    ) -> Blocks:
        """The table in chunks of bounded size and equal dtypes, indexed by line number.

        If `written`, each is paired with all the cells of its rows as the user wrote them.
        """
        with self._explaining():
            self._learn(kinds, drop, whole=False)
            for block, cells in self._blocks(self.notes, written):
                whole = (values := self._parse(block)).select_dtypes("integer", "timedelta").columns
                values = values.astype(dict.fromkeys(whole, float)) if len(whole) else values
                values.attrs = {CHECKED: True} if self._expected.columns else {}
                yield values, cells

    def written(self, positions: np.ndarray) -> pd.DataFrame:
        """Of the columns that were last read, the cells as the user wrote them in some rows."""
        parts, start, (wanted, order) = [], 0, np.unique(positions, return_inverse=True)
        with self._explaining():
            for _, cells in self._source.blocks(self._text, Notes(), True):
                first, last = np.searchsorted(wanted, [start, start + len(cells)])
                parts.append(cells[list(self._wanted.values())].take(wanted[first:last] - start))
                start += len(cells)
        return pd.concat(parts).set_axis(list(self._wanted), axis=1).take(order)

    def _learn(self, kinds: Kinds | None, drop: Collection[str], whole: bool) -> pd.DataFrame:
        """Learn the schema from all the cells or from a sample, and return those."""
        said, expected, source = dict(kinds or {}), self._expected, self._source
        if expected.columns:
            self._wanted = {name: self.names.find(name) for name in [*expected.names, *said]}
            if len(set(self._wanted.values())) < len(self._wanted):
                raise InputError("One of its columns matches two of the names that are asked for.")
        else:
            said = {self.names.find(name): kind for name, kind in said.items()}
            said = said if source.row_names else {ROW_NAMES: "id"} | said
            dropped = set(map(self.names.find, drop))
            self._wanted = {name: name for name in self.names if name not in dropped}
        asked = said | {column.name: column.kind for column in expected.columns}
        plain = {own for name, own in self._wanted.items() if asked.get(name, "number") == "number"}
        self._text, source.revised = set(self.names) - plain, False
        notes = copy.deepcopy(self.notes)
        blocks = (block for block, _ in self._blocks(notes))
        cells = self._typed(pd.concat(blocks) if whole else self._sample(blocks))
        if source.revised:
            return self._learn(kinds, drop, whole)
        self.notes = notes if whole else self.notes
        self.schema = expected.extended(cells, self.notes, self._style, said)
        return cells

    def _sample(self, blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
        """Rows from all over the file, or its first ones if they show a model all that it needs."""
        reservoir, expected = Reservoir(INSPECTED_ROWS), self._expected
        for block in blocks:
            if expected.columns and not expected.doubts(block[expected.names], self._style):
                return block
            reservoir.add(block)
        return reservoir.rows

    def _blocks(self, notes: Notes, written: bool = False) -> Blocks:
        block, own = None, list(self._wanted.values())
        for block, cells in self._source.blocks(self._text, notes, written):
            block = block if own == self.names else block[own]
            yield self._typed(block.set_axis(list(self._wanted), axis=1)), cells
        if block is None:
            raise InputError("It has a header but no rows.")

    def _typed(self, cells: pd.DataFrame) -> pd.DataFrame:
        """With stored categories as such, even if their blocks had different levels."""
        stored = [name for name, own in self._wanted.items() if own in self._source.categorical]
        return cells.astype(dict.fromkeys(stored, "category")) if stored else cells

    def _parse(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Only stored categories come back as such. Other words stay text."""
        values = self.schema.parse(cells, range(cells.shape[1]), self.notes)
        for at in np.flatnonzero((values.dtypes == "category") & (cells.dtypes != "category")):
            words = values.iloc[:, at].array
            text = words.categories.astype(str).array
            values.isetitem(at, text.take(words.codes, allow_fill=True))
        return values

    def _scratch(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="crsom-")), "table")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turn whatever a bad file makes a library raise into one message that names the file."""
        try:
            yield
        except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
            self.close()
            cause = getattr(error, "strerror", None) or f"It seems damaged ({str(error).strip()})"
            if isinstance(error, UnicodeError):
                cause = f"It is not all in one encoding ({error}). Give --encoding, or use UTF-8"
            told = error if isinstance(error, InputError) else f"{cause}."
            raise InputError(f"Cannot read {self.name}. {told}") from error


def _lies_sideways(source: Source, wanted: Collection[Any]) -> bool:
    """Whether names that the header lacks run down the first column instead."""
    names = set(map(fold, wanted))
    if not names or 2 * len(names & set(map(fold, source.columns))) >= len(names):
        return False
    first = Counter(fold(row[0]) for row in islice(source.rows(), LIMITS["columns"]) if row)
    return 2 * sum(first[name] == 1 for name in names) > len(names)
