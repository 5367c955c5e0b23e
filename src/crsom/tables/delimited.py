"""Text tables, block by block. pandas reads them, once any odd lines are mended."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
from crsom.tables.layout import SEPARATORS, Layout, Row, is_value, pad, split, squeeze
from crsom.tables.names import unique_names
from crsom.tables.sources import Blocks, Reading, Source

SAMPLE_CHARACTERS = 1 << 15
_SAMPLE_LINES, _CELL_LINES = 25, 100
_MOST_CHARACTERS = 1 << 24  # in a block, and in one line
# In a wider table, whole numbers are counts, and are not watched for late leading zeros.
_NARROW = 200
_END = "\uffff"  # follows the last line, and is no character
_TOTALS = {"total", "totals", "grand total", "subtotal", "subtotals", "sum", "summe", "gesamt"}
# An older pandas counts leading zeros among a number's 17 digits, unless it is asked to be slow.
_DROPS_DIGITS = pd.read_csv(io.StringIO(f"x\n{1e-20:.20f}")).x[0] == 0


class DelimitedFile(Source):
    """A text table in a known encoding. Its blocks are indexed by line number."""

    def __init__(self, path: Path, given: Reading, expected: Collection[str] = ()) -> None:
        self._path, self.size, self._encoding = path, sources.content_size(path), given.encoding
        lines = self._first_lines(_SAMPLE_LINES + (given.header_row or 0))
        self.layout = layout = Layout(lines, given, expected)
        self._step = min(_MOST_CHARACTERS, sources.BLOCK_ROWS * len("".join(lines)) // len(lines))
        self.decimal, self.has_header = layout.decimal, bool(layout.header_lines)
        names = [layout.names[at] if self.has_header else str(at + 1) for at in layout.used]
        self.columns, self._plain = unique_names(names), _plain_numbers(layout)
        self._markers = NO_VALUE & set(chain(*compress(layout.sample, layout.valued))) - {""}
        self.marks_missing_as_na = bool(self._markers & NOT_AVAILABLE - {"?"})
        first = layout.sample[layout.used.start]
        self._most_words = max(len(cell.split()) for cell in first[:-3] or first)
        self._totals = _TOTALS if sum(cell.lower() in _TOTALS for cell in first) < 2 else set()
        self._headings = {*self._totals, "", layout.header[layout.used.start].lower()}
        self.header = f"header on line {layout.header_lines[0]}" if self.has_header else "no header"
        marks = SEPARATORS.get(layout.sep, layout.sep)
        if self.decimal == ",":
            marks += ", decimal commas"
        self.description = f"{given.encoding}, {marks}, {self.header}"

    @contextmanager
    def _open(self) -> Iterator[io.TextIOWrapper]:
        with sources.open_bytes(self._path) as file, io.TextIOWrapper(file, self._encoding) as text:
            if text.read(1) != "\ufeff":  # a byte-order mark is not part of the first cell
                text.seek(0)
            yield text

    def _first_lines(self, count: int) -> list[str]:
        with self._open() as file:
            lines = list(islice(iter(lambda: file.readline(_MOST_CHARACTERS), ""), count))
            if max(map(len, lines), default=0) == _MOST_CHARACTERS:
                raise InputError(f"It has a line of over {_MOST_CHARACTERS:,} characters.")
            lines += file.readlines(max(SAMPLE_CHARACTERS - sum(map(len, lines)), 1))
        start = "".join(lines)[:4096]
        if len(re.findall(r"[\0-\x08\x0e-\x19]", start)) > 0.05 * len(start):
            raise InputError("It is not a table. If it is text, give --encoding.")
        if re.match(r'\s*(?:<[?!]|<html|%PDF|\[?\s*\{\s*")', start):
            raise InputError("It is JSON, markup or PDF, not a table. Save it as CSV.")
        return lines

    def rows(self) -> Iterator[Row]:
        with self._open() as file:
            yield from split(file, self.layout.sep, self.layout.padded)

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        layout, at, used = self.layout, self.layout.first_line, self.layout.used
        asked = {place for name, place in zip(self.columns, used, strict=True) if name in text}
        with self._open() as file:
            for line, above in enumerate(islice(file, at - 1), 1):
                if line not in layout.header_lines and above.strip(f'{layout.sep}" \n'):
                    units = line > max(layout.header_lines, default=at)
                    what = "units or descriptions" if units else "text above the table"
                    notes.add(f"Skipped {what}", [line], warn=False)
            while piece := file.read(self._step) + file.readline():
                # A cell with line breaks is read to its end. A stray quote (5") has none.
                for _ in range(_CELL_LINES * (piece.count('"') % 2)):
                    piece += (more := file.readline())
                    if more.count('"') % 2:
                        break
                piece = "".join(map(squeeze, io.StringIO(piece))) if layout.sep == " " else piece
                data = (piece if piece.endswith("\n") else piece + "\n").encode()
                block = self._parse(data, words := asked | (set(used) - self._plain.keys()))
                if (lines := self._lines_if_regular(data, block, at)) is None:
                    data, lines = self._mend(data, file, at, notes)
                    block = self._parse(data, words)
                if len(block) != len(lines) - 1:
                    raise InputError(f"Quotes do not pair up between lines {at} and {lines[-1]}.")
                at, block.index = lines[-1], lines[:-1]
                if data:
                    self._revise(block, words)
                    if outside := block.drop(columns=used).dropna(how="all").index.tolist():
                        notes.add("Ignored cells outside the table's columns", outside)
                    cells = self._read(data, dtype=str, na_filter=False) if written else block
                    yield self._named(block, block.index), self._named(cells, block.index)

    def _named(self, block: pd.DataFrame, lines: pd.Index) -> pd.DataFrame:
        block = block.iloc[:, self.layout.used.start : self.layout.used.stop]
        block.index, block.columns = lines, self.columns
        return block

    def _parse(self, data: bytes, words: set[int]) -> pd.DataFrame:
        """The rows, with the columns at `words` as text; or none if pandas cannot part them."""
        # Naming the missing cells column by column is slow, so it is done only if some were seen.
        every = range(len(self.layout.header) if self._markers else 0)
        missing = {at: [""] if at in words else NO_VALUE for at in every}
        options: dict[str, Any] = {"na_values": missing or [""]}
        if _DROPS_DIGITS and f"{self.decimal or '.'}000000".encode() in data:
            options["float_precision"] = "round_trip"
        # Words are read several times faster if pandas is left to find that they are words.
        parsed = re.compile(r"(?i)[+-]?[\d.]*(?:,\d+)?(?:e[+-]?\d+)?|true|false").fullmatch
        told = {at for at in words if all(map(parsed, self.layout.sample[at]))}
        with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
            block = self._read(data, dtype=dict.fromkeys(told, str) or None, **options)
            held = (pd.api.types.infer_dtype(block[at]) for at in words - told if at in block)
            again = any(kind != "string" for kind in held)
            return self._read(data, dtype=dict.fromkeys(words, str), **options) if again else block
        return pd.DataFrame()

    def _read(self, data: bytes, **options: Any) -> pd.DataFrame:
        sep, decimal = self.layout.sep, "," if self.decimal == "," != self.layout.sep else "."
        options |= {"header": None, "skip_blank_lines": False, "keep_default_na": False}
        options |= {"skipinitialspace": self.layout.padded, "low_memory": False}
        # The copy joins the columns' arrays, so that later steps need not visit each of them.
        return pd.read_csv(io.BytesIO(data), sep=sep, decimal=decimal, **options).copy()

    def _revise(self, block: pd.DataFrame, words: set[int]) -> None:
        """From here on, leave as text any column that turns out to hold dirt or codes."""
        dtypes = block.dtypes.tolist()
        for at in self._plain.keys() - words:
            if dtypes[at].kind not in "if" or 0 < self._plain[at] > block[at].min():
                del self._plain[at]
                self.revised = True

    def _lines_if_regular(self, data: bytes, block: pd.DataFrame, at: int) -> np.ndarray | None:
        """Where each row starts, and the next would, unless `block` shows a line to be mended."""
        layout, characters = self.layout, np.frombuffer(data, "u1")
        if not layout.used.stop <= block.shape[1] <= len(layout.header):
            return None
        first, gaps = block[layout.used.start], block[layout.used[-1]].isna()
        words = first.astype(str).str.strip(" \t:") if first.dtype.kind == "O" else None
        if words is not None and words.str.lower().isin(self._headings).any():
            return None
        if gaps.any():
            parts = b"".join(data.split(b'"')[::2]).count(layout.sep.encode()) + len(block)
            if parts != block.size or block[gaps].count(axis=1).min() < 2:
                return None
        lines = at + np.arange(np.count_nonzero(ends := characters == ord("\n")) + 1)
        if len(lines) > len(block) + 1:  # some cells hold line breaks
            quotes = np.searchsorted(np.flatnonzero(characters == ord('"')), np.flatnonzero(ends))
            lines = lines[np.r_[True, quotes % 2 == 0]]
        return lines if len(lines) == len(block) + 1 else None

    def _mend(self, data: bytes, file: Any, at: int, notes: Notes) -> tuple[bytes, np.ndarray]:
        """Only the rows that are data, each with all its cells; and their lines, as above."""
        sep, width, kept, lines = self.layout.sep, len(self.layout.header), io.StringIO(), []
        writer = csv.writer(kept, delimiter=sep, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for line in (rest := io.StringIO(data.decode())):
            start, at = at, at + 1
            whole = line.count(sep) == width - 1 and '"' not in line and line[-2:] != sep + "\n"
            if whole and line.partition(sep)[0].strip(" \t:\n").lower() not in self._headings:
                kept.write(line)
            else:
                reader = split(chain([line], rest, file, [_END]), sep, self.layout.padded)
                row, at = next(reader), start + reader.line_num
                if not self._is_data(row, start, notes):
                    continue
                writer.writerow(pad(row[:width], width))
            lines.append(start)
        return kept.getvalue().encode(), np.array([*lines, at])

    def _is_data(self, row: Row, line: int, notes: Notes) -> bool:
        if _END in "".join(row[-1:]):
            raise InputError(f"Line {line} opens a quote that is never closed.")
        if skipped := self._other_than_data(row):
            notes.add(f"Skipped {skipped}", [line], warn=skipped == "totals")
        elif any(map(str.strip, row[(width := len(self.layout.header)) :])):
            raise InputError(
                f"Line {line} has {len(row)} cells, but the table has {width}. Put quotes round "
                "a cell that holds the separator, or give --sep or --header-row."
            )
        elif len(row) < self.layout.used.stop:
            notes.add("Too few cells, so the last ones are read as missing", [line])
        return not skipped

    def _other_than_data(self, row: Row) -> str | None:
        first, *rest = [cell for cell in map(str.strip, row) if cell] or [""]
        if not first:
            return "empty rows"
        header, start = filter(None, self.layout.header), self.layout.used.start
        if first.lower() in self._headings and [*map(fold, [first, *rest])] == [*map(fold, header)]:
            return "a repeated header"
        if len(self.columns) == 1 or first in NO_VALUE:
            return None
        if first.rstrip(":").lower() in self._totals:
            return "totals" if all(is_number(cell) or cell in NO_VALUE for cell in rest) else None
        if rest or is_value(first) or first not in "".join(row[: start + 1]):
            return None
        unlike_column = self.layout.valued[start] or len(first.split()) > self._most_words
        return "text among the rows" if len(row) == 1 or unlike_column else None


def _plain_numbers(layout: Layout) -> dict[int, int]:
    """The columns that pandas may parse by itself: numbers, but not codes such as 007.

    Whole numbers of one length may yet be codes. These have the least value that is so long.
    """
    digits = rf"(?!0\d+\n|\d{{16}})[+-]?\d*+(?:\{layout.decimal or '.'}\d*+)?(?:[eE][+-]?\d+)?"
    plain = re.compile(rf"(?:(?:{digits}|{'|'.join(map(re.escape, NO_VALUE))})\n)*+", re.ASCII)
    floors = {}
    for at in compress(range(len(layout.valued)), layout.valued):
        if layout.sep != layout.decimal and plain.fullmatch("\n".join([*layout.sample[at], ""])):
            cells = set(layout.sample[at]) - NO_VALUE if len(layout.used) <= _NARROW else ()
            length, *others = {len(cell) * cell.isdigit() for cell in cells} or [0]
            floors[at] = 10 ** (length - 1) if length > 2 and not others else 0
    return floors


def write_rows(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    """Save cells as UTF-8 with tabs between them, each row on one line."""
    with path.open("w", encoding="utf-8", newline="") as file:
        flat = ([" ".join(x.splitlines()) if type(x) is str else x for x in row] for row in rows)
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(flat)
