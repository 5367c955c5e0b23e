"""Delimited text files, read block by block.

pandas parses each block. If the result shows an irregular line, such as a total, a repeated header
or a ragged row, the block is repaired with the csv module and parsed again.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.schema import Notes
from crsom.schema.numerals import is_number
from crsom.schema.spelling import NO_VALUE, NOT_AVAILABLE, fold
from crsom.tables import sources
from crsom.tables.header import Row, is_value
from crsom.tables.layout import SEPARATORS, Layout, pad, split, squeeze
from crsom.tables.names import unique_names
from crsom.tables.sources import Blocks, ReadOptions, Source

#: The layout is detected from this many characters, and from at least `_SAMPLE_LINES` lines.
SAMPLE_CHARACTERS, _SAMPLE_LINES = 1 << 15, 25
# A block is extended by at most this many lines, to reach the end of a quoted cell.
_MOST_CELL_LINES = 100
# This bounds both a block and a single line.
_MOST_CHARACTERS = 1 << 24
# In a table of more columns than this, whole numbers are taken for counts, and are not watched for
# leading zeros that appear after the sample.
_MOST_WATCHED_COLUMNS = 200
# This noncharacter is fed in after the last line. A cell that swallows it has an unclosed quote.
_END_OF_FILE = "\uffff"
# A row of numbers whose first cell is one of these is a total, and not data.
_TOTALS = {"total", "totals", "grand total", "subtotal", "subtotals", "sum", "summe", "gesamt"}
# pandas would parse a cell that matches this as a number or a boolean.
_PARSABLE = re.compile(r"(?i)[+-]?[\d.]*(?:,\d+)?(?:e[+-]?\d+)?|true|false")
# An older pandas counts leading zeros among a number's 17 digits, unless it uses its slow parser.
_DROPS_DIGITS = pd.read_csv(io.StringIO(f"x\n{1e-20:.20f}")).x[0] == 0


class DelimitedFile(Source):
    """A text table in a known encoding. Its blocks are indexed by line number.

    Inside this class, a column is known by its position in the line, with any margins counted.
    """

    def __init__(self, path: Path, options: ReadOptions, expected: Collection[str] = ()) -> None:
        self._path, self.size, self._encoding = path, sources.content_size(path), options.encoding
        lines = self._first_lines(_SAMPLE_LINES + (options.header_row or 0))
        self.layout = layout = Layout(lines, options, expected)
        # A block has about this many characters.
        self._step = min(_MOST_CHARACTERS, sources.BLOCK_ROWS * len("".join(lines)) // len(lines))
        self.decimal, self.has_header = layout.decimal, bool(layout.header_lines)
        names = [layout.names[at] if self.has_header else str(at + 1) for at in layout.used]
        self.columns, self._numeric = unique_names(names), _numeric_columns(layout)
        # These are the words for a missing value that the sample has among its numbers and dates.
        self._markers = NO_VALUE & set(chain(*compress(layout.sample, layout.valued))) - {""}
        self.marks_missing_as_na = bool(self._markers & NOT_AVAILABLE - {"?"})
        # The first column shows which rows are not data. Its last three cells may be footnotes, and
        # a word such as "total" that recurs in it is an ordinary value.
        first = layout.sample[layout.used.start]
        self._most_words = max(len(cell.split()) for cell in first[:-3] or first)
        self._totals = _TOTALS if sum(cell.lower() in _TOTALS for cell in first) < 2 else set()
        # A row whose first cell is one of these gets a closer look.
        self._suspects = {*self._totals, "", layout.header[layout.used.start].lower()}
        self.header = f"header on line {layout.header_lines[0]}" if self.has_header else "no header"
        separator = SEPARATORS.get(layout.sep, layout.sep)
        decimal = ", decimal commas" if self.decimal == "," else ""
        self.description = f"{options.encoding}, {separator}{decimal}, {self.header}"

    def _first_lines(self, count: int) -> list[str]:
        """Read the sample, of at least `count` lines, and refuse a file that is not a table."""
        with sources.open_text(self._path, self._encoding) as file:
            lines = list(islice(iter(lambda: file.readline(_MOST_CHARACTERS), ""), count))
            if max(map(len, lines), default=0) == _MOST_CHARACTERS:
                raise InputError(f"It has a line of over {_MOST_CHARACTERS:,} characters.")
            lines += file.readlines(max(SAMPLE_CHARACTERS - sum(map(len, lines)), 1))
        start = "".join(lines)[:4096]
        # A file is binary if over 5% of its start is control characters.
        if len(re.findall(r"[\0-\x08\x0e-\x19]", start)) > 0.05 * len(start):
            raise InputError("It is not a table. If it is text, give --encoding.")
        if re.match(r"\s*(?:<[?!]|<html|%PDF|\[\s*[][]|(?:```|//).*\s+[{[])", start):
            raise InputError("It is markup, PDF or JSON that is not just records. Save as CSV.")
        return lines

    def rows(self) -> Iterator[Row]:
        with sources.open_text(self._path, self._encoding) as file:
            yield from split(file, self.layout.sep, self.layout.padded)

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        line, used = self.layout.first_line, self.layout.used
        requested = {at for name, at in zip(self.columns, used, strict=True) if name in text}
        with sources.open_text(self._path, self._encoding) as file:
            self._skip_to_data(file, notes)
            while data := self._next_block(file):
                as_text = requested | (set(used) - self._numeric.keys())
                block = self._parse(data, as_text)
                if (lines := self._lines_if_regular(data, block, line)) is None:
                    data, lines = self._repair(data, file, line, notes)
                    block = self._parse(data, as_text)
                if len(block) != len(lines) - 1:
                    raise InputError(f"Quotes do not pair up between lines {line} and {lines[-1]}.")
                line, block.index = lines[-1], lines[:-1]
                if data:
                    self._check_numeric(block, as_text)
                    if outside := block.drop(columns=used).dropna(how="all").index.tolist():
                        notes.add("Ignored cells outside the table's columns", outside)
                    cells = self._read_csv(data, dtype=str, na_filter=False) if written else block
                    yield self._labelled(block, block.index), self._labelled(cells, block.index)

    def _skip_to_data(self, file: io.TextIOWrapper, notes: Notes) -> None:
        """Read past the lines above the first row, and note any text in them but the header."""
        first, header_lines = self.layout.first_line, self.layout.header_lines
        for line, text in enumerate(islice(file, first - 1), 1):
            if line not in header_lines and text.strip(f'{self.layout.sep}" \n'):
                below_header = line > max(header_lines, default=first)
                what = "units or descriptions" if below_header else "text above the table"
                notes.add(f"Skipped {what}", [line], warn=False)

    def _next_block(self, file: io.TextIOWrapper) -> bytes:
        """Read a block of whole lines as UTF-8. It is empty at the end of the file."""
        text = file.read(self._step) + file.readline()
        # An odd number of quotes may mean that the block ends inside a cell, so read on to the
        # closing quote. The search is bounded, since a stray quote, as in 5", is never closed.
        for _ in range(_MOST_CELL_LINES * (text.count('"') % 2)):
            text += (more := file.readline())
            if more.count('"') % 2:
                break
        text = "".join(map(squeeze, io.StringIO(text))) if self.layout.sep == " " else text
        return (text if not text or text.endswith("\n") else text + "\n").encode()

    def _labelled(self, block: pd.DataFrame, lines: pd.Index) -> pd.DataFrame:
        """Cut off a block's margins, and label it with the columns' names and the line numbers."""
        block = block.iloc[:, self.layout.used.start : self.layout.used.stop]
        block.index, block.columns = lines, self.columns
        return block

    def _parse(self, data: bytes, as_text: set[int]) -> pd.DataFrame:
        """Parse a block, but for the columns `as_text`. The result is empty if pandas fails."""
        # Listing the missing values for each column is slow, so it is done only if some were seen.
        columns = range(len(self.layout.header) if self._markers else 0)
        missing = {at: [""] if at in as_text else NO_VALUE for at in columns}
        options: dict[str, Any] = {"na_values": missing or [""]}
        if _DROPS_DIGITS and f"{self.decimal or '.'}000000".encode() in data:
            options["float_precision"] = "round_trip"
        # Text is read several times faster if pandas infers its dtype, so the dtype is forced only
        # where the sample could pass for numbers. If another column does so, it is read again.
        forced = {at for at in as_text if all(map(_PARSABLE.fullmatch, self.layout.sample[at]))}
        with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
            block = self._read_csv(data, dtype=dict.fromkeys(forced, str) or None, **options)
            inferred = (block[at] for at in as_text - forced if at in block)
            if all(pd.api.types.infer_dtype(column) == "string" for column in inferred):
                return block
            return self._read_csv(data, dtype=dict.fromkeys(as_text, str), **options)
        return pd.DataFrame()

    def _read_csv(self, data: bytes, **options: Any) -> pd.DataFrame:
        sep, decimal = self.layout.sep, "," if self.decimal == "," != self.layout.sep else "."
        options |= {"header": None, "skip_blank_lines": False, "keep_default_na": False}
        options |= {"skipinitialspace": self.layout.padded, "low_memory": False}
        # The copy joins the columns' arrays, so that later steps need not visit each of them.
        return pd.read_csv(io.BytesIO(data), sep=sep, decimal=decimal, **options).copy()

    def _check_numeric(self, block: pd.DataFrame, as_text: set[int]) -> None:
        """Stop parsing as numbers any column that turns out to hold text, or leading zeros."""
        dtypes = block.dtypes.tolist()
        for at in self._numeric.keys() - as_text:
            if dtypes[at].kind not in "if" or 0 < self._numeric[at] > block[at].min():
                del self._numeric[at]
                self.needs_rereading = True

    def _lines_if_regular(self, data: bytes, block: pd.DataFrame, line: int) -> np.ndarray | None:
        """Return the line on which each row starts, followed by the next block's first line.

        The block starts on `line`. The result is None if any of its lines may need repair.
        """
        layout, characters = self.layout, np.frombuffer(data, "u1")
        if not layout.used.stop <= block.shape[1] <= len(layout.header):
            return None
        first, ends_empty = block[layout.used.start], block[layout.used[-1]].isna()
        labels = first.astype(str).str.strip(" \t:") if first.dtype.kind == "O" else None
        if labels is not None and labels.str.lower().isin(self._suspects).any():
            return None
        if ends_empty.any():
            # pandas pads short rows silently, so count the separators that are outside quotes. A
            # row with a single filled cell may be a remark.
            n_cells = b"".join(data.split(b'"')[::2]).count(layout.sep.encode()) + len(block)
            if n_cells != block.size or block[ends_empty].count(axis=1).min() < 2:
                return None
        lines = line + np.arange(np.count_nonzero(ends := characters == ord("\n")) + 1)
        if len(lines) > len(block) + 1:
            # Some cells hold line breaks. Only a break after an even number of quotes ends a row.
            quotes = np.searchsorted(np.flatnonzero(characters == ord('"')), np.flatnonzero(ends))
            lines = lines[np.r_[True, quotes % 2 == 0]]
        return lines if len(lines) == len(block) + 1 else None

    def _repair(self, data: bytes, file: Any, line: int, notes: Notes) -> tuple[bytes, np.ndarray]:
        """Rewrite a block with only its rows of data, each padded to the full width.

        Their lines are returned too, as by `_lines_if_regular`. If the last cell goes on beyond the
        block, the rest of it is read from `file`.
        """
        sep, width, kept, lines = self.layout.sep, len(self.layout.header), io.StringIO(), []
        writer = csv.writer(kept, delimiter=sep, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for text in (rest := io.StringIO(data.decode())):
            start, line = line, line + 1
            regular = text.count(sep) == width - 1 and '"' not in text and text[-2:] != sep + "\n"
            if regular and text.partition(sep)[0].strip(" \t:\n").lower() not in self._suspects:
                kept.write(text)
            else:
                reader = split(chain([text], rest, file, [_END_OF_FILE]), sep, self.layout.padded)
                row, line = next(reader), start + reader.line_num
                if not self._check_row(row, start, notes):
                    continue
                writer.writerow(pad(row[:width], width))
            lines.append(start)
        return kept.getvalue().encode(), np.array([*lines, line])

    def _check_row(self, row: Row, line: int, notes: Notes) -> bool:
        """Tell whether a row is data. A skipped or short row gets a note, and a long one raises."""
        if _END_OF_FILE in "".join(row[-1:]):
            raise InputError(f"Line {line} opens a quote that is never closed.")
        if skipped := self._reason_to_skip(row):
            notes.add(f"Skipped {skipped}", [line], warn=skipped == "totals")
        elif any(map(str.strip, row[(width := len(self.layout.header)) :])):
            raise InputError(
                f"Line {line} has {len(row)} cells, but the table has {width}. Put quotes round "
                "a cell that holds the separator, or give --sep or --header-row."
            )
        elif len(row) < self.layout.used.stop:
            notes.add("Too few cells, so the last ones are read as missing", [line])
        return not skipped

    def _reason_to_skip(self, row: Row) -> str | None:
        """Say what a row is, in words for a note, unless it is data."""
        first, *rest = [cell for cell in map(str.strip, row) if cell] or [""]
        if not first:
            return "empty rows"
        header, start = filter(None, self.layout.header), self.layout.used.start
        if first.lower() in self._suspects and [*map(fold, [first, *rest])] == [*map(fold, header)]:
            return "a repeated header"
        if len(self.columns) == 1 or first in NO_VALUE:
            return None
        if first.rstrip(":").lower() in self._totals:
            return "totals" if all(is_number(cell) or cell in NO_VALUE for cell in rest) else None
        # A remark is a lone cell of text at the start of its line. If separators follow it, it must
        # also be unlike the first column's cells.
        if rest or is_value(first) or first not in "".join(row[: start + 1]):
            return None
        unlike_column = self.layout.valued[start] or len(first.split()) > self._most_words
        return "text among the rows" if len(row) == 1 or unlike_column else None


def _numeric_columns(layout: Layout) -> dict[int, int]:
    """Find the columns that pandas may parse as numbers, and give each a floor.

    Codes such as 007, and whole numbers of 16 digits or more, must stay text. Whole numbers that
    all have one length, of three digits or more, may yet be codes. Their floor is the least number
    of that length, since any value below it must have had a leading zero. Other floors are 0.
    """
    digits = rf"(?!0\d+\n|\d{{16}})[+-]?\d*+(?:\{layout.decimal or '.'}\d*+)?(?:[eE][+-]?\d+)?"
    plain = re.compile(rf"(?:(?:{digits}|{'|'.join(map(re.escape, NO_VALUE))})\n)*+", re.ASCII)
    floors, watched = {}, len(layout.used) <= _MOST_WATCHED_COLUMNS
    for at in compress(range(len(layout.valued)), layout.valued):
        if layout.sep != layout.decimal and plain.fullmatch("\n".join([*layout.sample[at], ""])):
            cells = set(layout.sample[at]) - NO_VALUE if watched else ()
            length, *others = {len(cell) * cell.isdigit() for cell in cells} or [0]
            floors[at] = 10 ** (length - 1) if length > 2 and not others else 0
    return floors


def write_rows(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Save cells as UTF-8 with tabs between them, each row on one line."""
    with path.open("w", encoding="utf-8", newline="") as file:
        flat = ([" ".join(x.splitlines()) if type(x) is str else x for x in row] for row in rows)
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(flat)
