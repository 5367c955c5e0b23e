"""A user's table file, read whole or in chunks."""

import csv
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import pandas as pd

from crsom.core.errors import InputError
from crsom.core.files import PathLike
from crsom.tables import sources
from crsom.tables.cells import BLANK
from crsom.tables.columns import Column, Kind, missing_cells
from crsom.tables.delimited import DelimitedFile
from crsom.tables.layout import SEPARATORS
from crsom.tables.names import (
    ROW_NAMES,
    find_column,
    fold,
    index_by_fold,
    match_column,
    misspellings,
)
from crsom.tables.notes import Note, Notes
from crsom.tables.parquet import ParquetFile

# In a column with more values than this, such as names or codes, case may tell two apart.
MOST_CATEGORIES_MERGED = 100
SEPARATOR_WORDS = {"\\t": "\t", "whitespace": " "} | {
    word[:length]: sep for sep, word in SEPARATORS.items() for length in (-1, None)
}

Kinds = Mapping[str, Kind]


class TableFile:
    """A table file whose layout has been worked out, ready to be read any number of times.

    The options are those of `read_table`. Use it in a `with` block, which removes the
    temporary copy that standard input and workbooks need. It never warns: see `notes`.

    Parameters
    ----------
    trained : mapping of str to {"number", "date", "category"}, optional
        A model's columns. Only these are then read (with any in a method's `kinds`), as these
        kinds and under these spellings. A file with no header is taken to hold them in order.
    known : mapping of str to collection of str, optional
        The values that a model knows in each text column. A cell that differs from one only
        in letter case or spacing is read as that one.

    Attributes
    ----------
    name : str
        The file, for messages.
    columns : list of str
        The file's column names, unique and stripped.
    row_names : str or None
        The column that had no name and comes first. It is read as an id.
    description : dict of str to str
        How the file is read, such as ``{"separator": "semicolons", "header": "line 2"}``.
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
        trained: Kinds | None = None,
        known: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self.name = "standard input" if str(path) == "-" else str(path)
        self._decimal, self._day_first, self._trained = decimal, day_first, trained
        self._categories = known or {}
        self._removals: list[Callable[[], object]] = []
        self._notes = Notes()
        with self._explaining():
            sep = SEPARATOR_WORDS.get(sep, sep) if sep else None
            if sep and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n'):
                raise InputError(f"--sep takes one character, tab or space, not {sep!r}.")
            if decimal not in (None, ".", ","):
                raise InputError(f"--decimal takes a point or a comma, not {decimal!r}.")
            if header_row is not None and header_row < 0:
                raise InputError("--header-row counts from 1, and 0 means no header.")
            self._open(Path(path).expanduser(), sep, header_row, sheet, encoding)
        self._by_position = bool(
            trained and not self._source.has_header and len(trained) == len(self._source.columns)
        ) and set(trained or ()) != set(self._source.columns)
        if self._by_position:
            self._source.columns = list(trained or ())
        self.columns = self._source.columns
        self.size = self._source.size
        self._folded = index_by_fold(self.columns)
        self.row_names = ROW_NAMES if ROW_NAMES in self.columns else None

    def _open(
        self,
        path: Path,
        sep: str | None,
        header_row: int | None,
        sheet: str | int | None,
        encoding: str | None,
    ) -> None:
        if str(path) == "-" or not path.is_file():
            if path.is_dir():
                raise InputError("It is a folder, not a file.")
            sources.copy_stream(path, path := self._scratch("input"))
        with sources.open_bytes(path) as file:
            magic = file.read(4)
        self._source: DelimitedFile | ParquetFile
        expected = self._trained or ()
        if magic in sources.WORKBOOK_MAGIC:
            text = self._scratch("sheet")
            name, names, mark = sources.sheet_to_text(path, text, sheet, self._decimal)
            self._source = DelimitedFile(text, "\t", mark, header_row, "UTF-8", expected)
            which = f"{name!r} of {len(names)}" if len(names) > 1 else repr(name)
            self.description = {
                "sheet": f"sheet {which}",
                "header": self._source.describe()["header"],
            }
            return
        if magic == sources.PARQUET_MAGIC:
            self._source = ParquetFile(path)
        else:
            self._source = DelimitedFile(path, sep, self._decimal, header_row, encoding, expected)
        self.description = self._source.describe()

    def _scratch(self, name: str) -> Path:
        """A temporary file, removed when the table is closed or collected."""
        folder = tempfile.mkdtemp(prefix="crsom-")
        self._removals.append(weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True))
        return Path(folder, name)

    def __enter__(self) -> "TableFile":
        return self

    def __exit__(self, *_: object) -> None:
        for remove in self._removals:
            remove()

    @property
    def notes(self) -> list[Note]:
        """What the latest reading has skipped, blanked or repaired so far."""
        return list(self._notes.values())

    def find(self, name: str) -> str:
        """The column that a user means by `name`; an `InputError` suggests the nearest."""
        return find_column(name, self.columns)

    def match(self, name: str) -> str | None:
        """As `find`, but None if there is no such column."""
        return match_column(name, self.columns)

    def find_all(self, names: Iterable[str]) -> list[str]:
        """As `find`, for names that may also be lists with commas between."""
        parts = ([name] if self.match(name) else name.split(",") for name in names)
        return [self.find(name) for part in parts for name in part]

    def free_name(self, name: str) -> str:
        """`name`, or name_2 and so on if the table has such a column."""
        tries = chain([name], (f"{name}_{number}" for number in count(2)))
        return next(free for free in tries if fold(free) not in self._folded)

    def read(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = (), guess_labels: bool = False
    ) -> pd.DataFrame:
        """The whole table, without the columns in `drop`.

        `kinds` fixes the kind of some columns. A "label" is a number if the labels are numbers
        and text otherwise; an "id" or "group" is text as written. With `guess_labels`, any text
        column may be the labels, so "NA" is missing only if number columns use it so.
        """
        with self._explaining():
            names, columns = self._plan(kinds, drop)
            guessed = [name for name, column in columns.items() if guess_labels and not column.kind]
            blocks = [block for block, _ in self._source.blocks(list(columns), self._notes)]
            # pandas has parsed these in some blocks only, so their text must be read again.
            if dirty := {name for block in blocks for name in _unparsed(block, names, columns)}:
                columns |= {name: self._column(name, self._known.get(name)) for name in dirty}
                self._start_notes()
                blocks = [block for block, _ in self._source.blocks(list(columns), self._notes)]
            if not blocks:
                raise InputError("It has a header but no rows.")
            cells = pd.concat(blocks) if len(blocks) > 1 else blocks[0]
            del blocks
            for name, column in columns.items():
                column.learn(cells[name], self._notes)
                if name in guessed and not self._source.marks_missing_as_na:
                    column.missing = BLANK
            self._settle(columns)
            frame = self._convert(cells, names, columns)
        for name, column in columns.items():
            if column.kind in ("label", "category") and not self._trained:
                counts = frame[names[name]].value_counts()
                if merged := self.merge_spellings(name, counts, column.kind):
                    frame[names[name]] = frame[names[name]].replace(merged)
        frame.index = pd.RangeIndex(len(frame))
        return frame

    def chunks(
        self, kinds: Kinds | None = None, *, drop: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """The table in chunks of bounded size and equal dtypes, indexed by line number.

        A column's kind is settled by the first chunk that has values in it. Labels keep their
        spellings, since the commonest is not known until the end.
        """
        return (values for values, _ in self._chunks(kinds, drop, written=False))

    def chunks_with_cells(
        self, kinds: Kinds | None = None
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """As `chunks`, each paired with all the cells of its rows as the user wrote them."""
        return self._chunks(kinds, (), written=True)

    def merge_spellings(self, name: str, counts: Mapping[str, int], kind: Kind) -> dict[str, str]:
        """Map a column's misspelt values to the commonest spelling, and note it."""
        few = kind == "category" and len(counts) <= MOST_CATEGORIES_MERGED
        merged = misspellings(dict(counts.items())) if few or kind == "label" else {}
        if merged:
            pairs = ", ".join(f"{old!r} as {new!r}" for old, new in list(merged.items())[:5])
            self._notes.add(f"Column {name!r}: read {pairs}{', …' * (len(merged) > 5)}")
        return merged

    def note(self, text: str) -> None:
        """Add a warning to `notes`."""
        self._notes.add(text)

    def _chunks(
        self, kinds: Kinds | None, drop: Collection[str], written: bool
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        with self._explaining():
            names, columns = self._plan(kinds, drop)
            text = list(columns)
            for block, _ in self._source.blocks(text, Notes()) if columns else ():
                for name, column in columns.items():
                    if not column.settled:
                        column.learn(block[name], self._notes)
                if all(column.settled for column in columns.values()):
                    break
            self._settle(columns)
            block = None
            for block, cells in self._source.blocks(text, self._notes, written):
                dirty = {
                    name: self._column(name, "number") for name in _unparsed(block, names, columns)
                }
                for name, column in dirty.items():
                    column.learn(block[name], self._notes)
                self._settle(dirty)
                values = self._convert(block, names, columns | dirty)
                whole = [name for name, held in values.dtypes.items() if held.kind in "iu"]
                yield values.astype(dict.fromkeys(whole, float)) if whole else values, cells
            if block is None:
                raise InputError("It has a header but no rows.")

    def _plan(
        self, kinds: Kinds | None, drop: Collection[str]
    ) -> tuple[dict[str, str], dict[str, Column]]:
        """The name that each wanted column will have, and readers for all but plain numbers."""
        self._start_notes()
        # Looked up through an index, since a model may have tens of thousands of columns.
        asked = {**(self._trained or {}), **(kinds or {})}
        alike = index_by_fold(self.columns if asked else ())
        found = {name: find_column(name, alike.get(fold(name), self.columns)) for name in asked}
        known: dict[str, Kind] = {self.row_names: "id"} if self.row_names else {}
        known |= {found[name]: kind for name, kind in asked.items()}
        self._known = known
        if self._trained is None:
            names = {name: name for name in self.columns}
        else:
            names = {column: name for name, column in found.items()}
            if len(names) < len(found):
                lost = next(name for name in found if name not in names.values())
                raise InputError(f"Column {found[lost]!r} matches two of the model's columns.")
        for name in drop:
            names.pop(self.find(name), None)
        plain = self._source.plain_numbers()
        return names, {
            name: self._column(name, known.get(name), self._categories.get(names[name], ()))
            for name in names
            if name not in plain or known.get(name, "number") != "number"
        }

    def _start_notes(self) -> None:
        self._notes = Notes()
        if self._by_position:
            self.note("There is no header, so the columns are taken to be the model's, in order")

    def _column(self, name: str, kind: Kind | None, categories: Collection[str] = ()) -> Column:
        return Column(name, kind, self._decimal, self._day_first, missing_cells(kind), categories)

    def _settle(self, columns: dict[str, Column]) -> None:
        """Decide what a column's own cells left open from the rest of the file."""
        orders = {column.day_first for column in columns.values()} - {None}
        for column in columns.values():
            column.mark = column.mark or self._source.decimal
            if column.doubtful_date and len(orders) != 1:
                line, cell = column.doubtful_date
                raise InputError(
                    f"In column {column.name!r}, line {line}, {cell!r} could have the day or the "
                    "month first, and no other date settles it. Give --day-first or --month-first."
                )
            if column.doubtful_date:
                (column.day_first,) = orders

    def _convert(
        self, cells: pd.DataFrame, names: dict[str, str], columns: dict[str, Column]
    ) -> pd.DataFrame:
        for name, column in columns.items():
            cells[name] = column.convert(cells[name], self._notes)
        if list(names) != self.columns:
            cells = cells[list(names)]
        cells.columns = pd.Index(names.values())
        return cells

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turn whatever a bad file makes a library raise into one message that names the file."""
        try:
            yield
        except UnicodeError as error:
            cause = (
                f"It is not all in one encoding ({error}). Save it as UTF-8, or give --encoding."
            )
            raise InputError(f"Cannot read {self.name}. {cause}") from error
        except InputError as error:
            raise InputError(f"Cannot read {self.name}. {error}") from error
        except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
            cause = getattr(error, "strerror", None) or f"It seems damaged ({str(error).strip()})"
            raise InputError(f"Cannot read {self.name}. {cause}.") from error


def _unparsed(block: pd.DataFrame, names: Collection[str], text: Collection[str]) -> list[str]:
    """The columns that began as plain numbers but hold something else in this block."""
    return [
        name
        for name, held in block.dtypes.items()
        if held.kind not in "if" and name in names and name not in text
    ]
