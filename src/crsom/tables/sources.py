"""What every format gives the reader, and how to get at a file's content."""

import gzip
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

BLOCK_ROWS = 100_000
#: The encoding is judged on this much of a file, and then holds strictly for all of it.
JUDGED_BYTES = 1 << 23
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_GZIP = b"\x1f\x8b"

#: Each block of a table, with its cells as they were written if those are asked for.
Blocks = Iterator[tuple[pd.DataFrame, pd.DataFrame]]


@dataclass(frozen=True)
class Reading:
    """What the user has said about a file. `read_table` describes each option."""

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
            b"\0\0\0\0".decode(self.encoding or "ascii")
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r} (--encoding).") from None


class Source:
    """A table in one format. Its `size` is roughly in bytes, or 0 if it is loaded whole."""

    columns: list[str]
    description: str
    categorical: Sequence[str] = ()
    row_names: str | None = None
    decimal: str | None = None
    size, has_header, marks_missing_as_na = 0, True, False
    #: Set when a block shows that earlier ones should have had another column left as text.
    revised = False

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        """The `text` columns are not made numbers."""
        raise NotImplementedError

    def rows(self) -> Iterator[Sequence[Any]]:
        """Every row as it stands, the header among them."""
        yield (names := sorted(self.columns, key=lambda name: name != self.row_names))
        for block, _ in self.blocks((), Notes()):
            yield from block[names].astype(object).where(block.notna(), "").to_numpy().tolist()


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """A file's content, unzipped if it is gzipped, whatever its name."""
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file


def content_size(path: Path) -> int:
    """The bytes of a file's content, judged by how far its start unzips."""
    with path.open("rb") as file:
        if not (start := file.read(1 << 16)).startswith(_GZIP):
            return path.stat().st_size
    unzipped = (unzip := zlib.decompressobj(wbits=31)).decompress(start, JUDGED_BYTES)
    used = len(start) - len(unzip.unused_data or unzip.unconsumed_tail)
    return len(unzipped) * path.stat().st_size // used


def find_encoding(path: Path, notes: Notes) -> str:
    """No library can tell the legacy code pages apart, so Windows-1252 is always announced."""
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:
        start = file.read(JUDGED_BYTES)
        while not start[-1:].isascii() and (more := file.read(2)):  # not half a character
            start += more
    matches = from_bytes(start, steps=1, cp_isolation=list(_ENCODINGS), threshold=10)
    fitting = {name: match for match in matches for name in match.could_be_from_charset}
    if not (name := next((name for name in _ENCODINGS if name in fitting), None)):
        raise InputError("It is not a table in UTF-8, UTF-16 or Windows-1252. Give --encoding.")
    if name == "cp1252" and (
        word := re.search(r"[A-Za-z]{,20}+[^\0-\x7f]+\w*", str(fitting[name]))
    ):
        notes.add(f"Read as Windows-1252. If {word[0][:40]!r} is garbled, give --encoding")
    return _ENCODINGS[name]
