"""`Source`, the interface of every file format, and access to a file's bytes and encoding."""

import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crsom.errors import InputError
from crsom.schema import Notes

#: A file is read in blocks of about this many rows, or fewer if the rows are wide.
BLOCK_ROWS = 100_000
#: The encoding is detected from this much of a file (8 MB), and then holds strictly for all of it.
SNIFFED_BYTES = 1 << 23
# The encodings that are detected, in order of preference, with the names that users see.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_GZIP_MAGIC = b"\x1f\x8b"

#: Each block of a table, paired with its cells as they were written if those are asked for.
Blocks = Iterator[tuple[pd.DataFrame, pd.DataFrame]]


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`. Whichever is None is detected from the file."""

    sep: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    day_first: bool | None = None
    transpose: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes a point or a comma, not {self.decimal!r}.")
        try:
            # Four zero bytes are valid in any text encoding. Empty bytes would skip the look-up.
            b"\0\0\0\0".decode(self.encoding or "ascii")
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r} (--encoding).") from None


class Source:
    """A table in one file format."""

    columns: list[str]
    #: How the file is read, in words for the user.
    description: str
    #: The columns that the file stores as categories.
    categorical: Sequence[str] = ()
    #: The column that the file stores as its index.
    row_names: str | None = None
    decimal: str | None = None
    #: `size` is roughly in bytes, or 0 if the table is loaded whole. `marks_missing_as_na` says
    #: that a column of numbers or dates has "NA" or the like for its missing values.
    size, has_header, marks_missing_as_na = 0, True, False
    #: Set when a block shows that a column which was parsed as numbers must be left as text.
    needs_rereading = False

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        """Yield the table in blocks, without parsing the `text` columns as numbers.

        The second of each pair holds the cells as they were written, but only if `written` is true.
        """
        raise NotImplementedError

    def rows(self) -> Iterator[Sequence[Any]]:
        """Yield every row as it stands, the header included. Any row names come first."""
        yield (names := sorted(self.columns, key=lambda name: name != self.row_names))
        for block, _ in self.blocks((), Notes()):
            yield from block[names].astype(object).where(block.notna(), "").to_numpy().tolist()


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file for its bytes, and unzip them if it is gzipped, whatever its name."""
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """Open a file for its text, without any byte-order mark, and with one kind of line end."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text


def content_size(path: Path) -> int:
    """Estimate a file's unzipped size in bytes, from the compression ratio of its first 64 kB."""
    with path.open("rb") as file:
        if not (start := file.read(1 << 16)).startswith(_GZIP_MAGIC):
            return path.stat().st_size
    # With wbits=31, zlib expects gzip's header.
    unzipped = (unzip := zlib.decompressobj(wbits=31)).decompress(start, SNIFFED_BYTES)
    consumed = len(start) - len(unzip.unused_data or unzip.unconsumed_tail)
    return len(unzipped) * path.stat().st_size // consumed


def find_encoding(path: Path, notes: Notes) -> str:
    """Detect whether a text file is in UTF-8, UTF-16 or Windows-1252.

    No library can tell the legacy code pages apart, so Windows-1252 always gets a note, which
    quotes a word for the user to check.
    """
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:
        start = file.read(SNIFFED_BYTES)
        # Read on, so that the sample does not end in the middle of a character.
        while not start[-1:].isascii() and (more := file.read(2)):
            start += more
    # The high threshold turns off the library's test for garbled text, so any decoding passes.
    matches = from_bytes(start, steps=1, cp_isolation=list(_ENCODINGS), threshold=10)
    decodings = {name: match for match in matches for name in match.could_be_from_charset}
    if not (name := next((name for name in _ENCODINGS if name in decodings), None)):
        raise InputError("It is not a table in UTF-8, UTF-16 or Windows-1252. Give --encoding.")
    text = str(decodings[name]) if name == "cp1252" else ""
    if word := re.search(r"[A-Za-z]{,20}+[^\0-\x7f]+\w*", text):
        notes.add(f"Read as Windows-1252. If {word[0][:40]!r} is garbled, give --encoding")
    return _ENCODINGS[name]
