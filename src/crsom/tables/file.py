"""A user's table file, read whole or in chunks."""

import csv
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from crsom.core.errors import InputError
from crsom.core.files import PathLike
from crsom.tables import sources
from crsom.tables.cells import BLANK
from crsom.tables.columns import Column, Kind, settle
from crsom.tables.delimited import DelimitedFile
from crsom.tables.names import ROW_NAMES, Names, misspellings
from crsom.tables.notes import Notes
from crsom.tables.parquet import ParquetFile

# In a column with more values than this, such as names or codes, case may tell two apart.
MOST_CATEGORIES_MERGED = 100

Kinds = Mapping[str, Kind]


class TableFile(ExitStack):
    """A table file whose layout has been worked out. The options are those of `read_table`.

    Use it in a `with` block, which removes the copy that standard input and workbooks need.

    Parameters
    ----------
    trained : mapping of str to {"number", "date", "category", "ignored"}, optional
        A model's columns. Only these are then read (with any in a method's `kinds`), as these
        kinds and under these spellings. A file with no header is taken to hold them in order.
    known : mapping of str to collection of str, optional
        The values that a model knows in each text column. A cell that differs from one only
        in letter case or spacing is read as that one.

    Attributes
    ----------
    names : Names
        The file's columns.
    row_names : str or None
        The column that had no name and comes first. It is read as an id.
    description : str
        How the file is read.
    size : int
        Roughly, the bytes of its content.
    notes : Notes
        What has been skipped, blanked or repaired so far.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        sep: str | None = None,
        decimal: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        trained: Mapping[str, Any] | None = None,
        known: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        super().__init__()
        self.name, self.notes = "standard input" if str(path) == "-" else str(path), Notes()
        self._decimal, self._day_first = decimal, day_first
        self._trained = {name: kind for name, kind in (trained or {}).items() if kind != "ignored"}
        self._known = known or {}
        self._source: DelimitedFile | ParquetFile
        with self._explaining():
            path, which = Path(path).expanduser(), ""
            if str(path) == "-" or not path.is_file():
                sources.copy_stream(path, path := self._scratch())
            with sources.open_bytes(path) as file:
                magic = file.read(4)
            if magic in sources.WORKBOOK_MAGIC:
                which, decimal = sources.sheet_to_text(
                    path, path := self._scratch(), sheet, decimal
                )
                sep, encoding = "\t", "UTF-8"
            if magic == sources.PARQUET_MAGIC:
                self._source = ParquetFile(path)
            else:
                self._source = DelimitedFile(
                    path, sep, decimal, header_row, encoding, self._trained
                )
        source = self._source
        if self._trained and not source.has_header:
            fitting = [
                own for own in (trained or {}, self._trained) if len(own) == len(source.columns)
            ]
            how = "taken to be the model's, in order" if fitting else "numbered as in training"
            source.columns = list(fitting[0]) if fitting else source.columns
            self.notes.add(f"There is no header, so the columns are {how}")
        self.names, self.size = Names(source.columns), source.size
        self.row_names = ROW_NAMES if ROW_NAMES in source.columns else None
        self.description = ", ".join([which, source.traits[-1]] if which else source.traits)

    def read(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), guess_labels: bool = False
    ) -> pd.DataFrame:
        """The whole table, without the columns in `drop`.

        `kinds` fixes the kind of some columns. A "label" is a number if the labels are numbers
        and text otherwise; an "id" or "group" is text as written. With `guess_labels`, any text
        column may be the labels, so "NA" is missing only if number columns use it so.
        """
        with self._explaining():
            columns = self._plan(kinds, drop)
            blocks = [block for block, _ in self._blocks(columns, self.notes)]
            # pandas has parsed these in some blocks only, so their text must be read again.
            if dirty := [column for block in blocks for column in _unparsed(block, columns)]:
                for column in dirty:
                    column.parsed = False
                blocks = [block for block, _ in self._blocks(columns, Notes())]
            cells, text = pd.concat(blocks), [c for c in columns.values() if not c.parsed]
            del blocks
            for column in text:
                guessed = guess_labels and not column.kind
                column.learn(cells[column.name], self.notes)
                if guessed and not self._source.marks_missing_as_na:
                    column.missing = BLANK
            settle(text, self._source.decimal)
            frame = self._convert(cells, columns, text).reset_index(drop=True)
        for column in () if self._trained else text:
            if column.kind in ("label", "category"):
                counts = frame[column.name].value_counts(sort=False)
                if merged := self.merge_spellings(column.name, counts, column.kind):
                    frame[column.name] = frame[column.name].replace(merged)
        return frame

    def chunks(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), written: bool = False
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The table in chunks of bounded size and equal dtypes, indexed by line number.

        If `written`, each is paired with all the cells of its rows as the user wrote them.
        A column's kind is settled by the first chunk that has values in it. Labels keep their
        spellings, since the commonest is not known until the end.
        """
        with self._explaining():
            columns = self._plan(kinds, drop)
            text = [column for column in columns.values() if not column.parsed]
            for block, _ in self._blocks(columns, Notes()) if text else ():
                for column in text:
                    column.learn(block[column.name], self.notes)
                if all(column.seen and not column.doubtful_date for column in text):
                    break
            settle(text, self._source.decimal)
            for block, cells in self._blocks(columns, self.notes, written):
                for column in (dirty := _unparsed(block, columns)):
                    column.kind = "number"
                    column.learn(block[column.name], self.notes)
                settle(dirty, self._source.decimal)
                values = self._convert(block, columns, text + dirty)
                whole = values.select_dtypes("integer").columns
                yield values.astype(dict.fromkeys(whole, float)) if len(whole) else values, cells

    def merge_spellings(self, name: str, counts: pd.Series, kind: Kind) -> dict[str, str]:
        """Map a column's misspelt values to the commonest spelling, and note it."""
        few = kind == "category" and len(counts) <= MOST_CATEGORIES_MERGED
        merged = misspellings(counts.to_dict()) if few or kind == "label" else {}
        if merged:
            pairs = ", ".join(f"{old!r} as {new!r}" for old, new in list(merged.items())[:5])
            self.notes.add(f"Column {name!r}: read {pairs}{', …' * (len(merged) > 5)}")
        return merged

    def _scratch(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="crsom-")), "table")

    def _plan(self, kinds: Kinds | None, drop: Collection[str]) -> dict[str, Column]:
        """A reader for each wanted column, under the name that the column will have."""
        asked = {**self._trained, **(kinds or {})}
        found = {name: self.names.find(name) for name in asked}
        kind: dict[Any, Any] = {self.row_names: "id"} | {found[n]: asked[n] for n in asked}
        if not self._trained:
            dropped = set(map(self.names.find, drop))
            found = {name: name for name in self.names if name not in dropped}
        elif len(set(found.values())) < len(found):
            raise InputError("One of its columns matches two of the names that are asked for.")
        plain, columns = self._source.plain_numbers(), {}
        for name, own in found.items():
            column = Column(own, kind.get(own), self._decimal, self._day_first)
            column.parsed = own in plain and column.kind in (None, "number")
            columns[name], column.known = column, self._known.get(name, ())
        return columns

    def _blocks(
        self, columns: dict[str, Column], notes: Notes, written: bool = False
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        parsed = {column.name for column in columns.values() if column.parsed}
        blocks = self._source.blocks(set(self.names) - parsed, notes, written)
        if (first := next(blocks, None)) is None:
            raise InputError("It has a header but no rows.")
        yield first
        yield from blocks

    def _convert(
        self, cells: pd.DataFrame, columns: dict[str, Column], text: Iterable[Column]
    ) -> pd.DataFrame:
        for column in text:
            cells[column.name] = column.convert(cells[column.name], self.notes)
        return cells[[column.name for column in columns.values()]].set_axis(list(columns), axis=1)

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


def _unparsed(block: pd.DataFrame, columns: dict[str, Column]) -> list[Column]:
    """The columns that began as plain numbers but hold something else in this block."""
    odd = {name for name, held in block.dtypes.items() if held.kind not in "if"}
    return [column for column in columns.values() if column.parsed and column.name in odd]
