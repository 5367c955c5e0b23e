"""Detecting a text table's separator, columns and decimal mark from its first lines."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import compress, takewhile
from statistics import mode
from typing import Any

from crsom.errors import InputError
from crsom.schema.numerals import by_form, decimal_mark, number
from crsom.schema.spelling import ERRORS, NO_VALUE, fold
from crsom.tables.header import Row, find_header, is_units, is_value, joined_names
from crsom.tables.sources import ReadOptions

#: The separators that are tried, with the names that users see. The first wins a tie.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


class Layout:
    """The layout of a text table. Whatever `options` leave open is detected. Lines count from 1.

    `expected` holds column names that the header is likely to have, if there is one.
    """

    def __init__(self, lines: list[str], options: ReadOptions, expected: Collection[str]) -> None:
        sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.sep or "", options.sep)
        # Excel lets a first line such as sep=; declare the separator.
        if declared := re.fullmatch(r'"?sep=(.)"?\W*', "".join(lines[:1])):
            sep, lines = sep or declared[1], ["\n", *lines[1:]]
        # Leading comments are blanked, but for the last, where NumPy and others put the names.
        comments = len(list(takewhile(lambda line: line.startswith(("# ", "##", "#\n")), lines)))
        if comments > 1 and options.header_row is None:
            lines = ["\n"] * (comments - 1) + lines[comments - 1 :]
        self.sep = sep = sep or _separator(lines)
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
            raise InputError(f"--sep takes one character, tab or space, not {sep!r}.")
        #: Whether spaces follow the separator, and may come before a quote.
        self.padded = f'{sep} "' in "".join(lines)
        if not (rows := _rows(lines, sep, self.padded)) or not "".join(lines).strip(", \n"):
            raise InputError("It is empty.")
        if (named := rows.get(comments)) and named[0].startswith("#"):
            rows[comments] = named[1:] if sep == " " else [named[0].lstrip("# "), *named[1:]]
        # The later rows are the likeliest to be data. About 2,000 of their cells are looked at.
        later = list(rows.values())[len(rows) // 2 :]
        sampled = _columns(later[-max(5, 2_000 // (width := _usual_width(later))) :], width)
        #: Whether each column holds numbers or dates.
        self.valued = list(map(_holds_values, sampled))
        header, names, *body = self._locate_header(rows, options.header_row, {*map(fold, expected)})
        # R leaves out the corner cell, above the row names.
        one_short = 2 <= len(header) == width - 1 and any(sampled[-1])
        corner = [""] if one_short and len({row[0] for row in body} - {""}) == len(body) else []
        width = max(width, len(header))
        #: The header's first line as it is written, and the names, which may join two lines.
        self.header, self.names = pad(corner + header, width), pad(corner + names, width)
        self.valued += [False] * (width - len(self.valued))
        #: Each column's first cells.
        self.sample = _columns(body, width)
        filled = [at for at, name in enumerate(self.names) if name or any(self.sample[at])]
        filled += [at for at in range(width) if expected and not header and str(at + 1) in expected]
        #: The positions of the columns that are not empty margins.
        self.used = range(min(filled) if header else 0, max(filled) + 1)
        self.decimal = options.decimal or self._decimal()

    def _locate_header(self, rows: dict[int, Row], fixed: int | None, known: set[str]) -> list[Row]:
        """Set `header_lines` and `first_line`. Return the header, the names, then the data rows.

        The header's line is detected, with the help of any `known` names, unless it is `fixed`.
        """
        line, first = find_header(rows, self.valued, known) if fixed is None else (fixed, fixed + 1)
        if line and line not in rows:
            raise InputError(f"Line {line} holds nothing to be the header (--header-row).")
        self.header_lines, names = [line] if line else [], rows.get(line, [])
        # The line that was detected may be either half of a header of two lines.
        for top in (line - 1, line) if line and not fixed else ():
            if joined := joined_names(rows, top, self.valued):
                self.header_lines, names, line, first = [top, top + 1], joined, top, top + 2
                break
        body = {at: row for at, row in rows.items() if at >= first and row != rows.get(line)}
        while line and body and is_units(list(body.values()), self.valued):
            del body[(first := min(body) + 1) - 1]
        if not body:
            raise InputError("It has a header but no rows. If it has none, give --header-row 0.")
        self.first_line = first
        return [rows.get(line, []), names, *body.values()]

    def _decimal(self) -> str | None:
        """Detect the decimal mark, or return None if no number in the sample shows it."""
        rows = zip(*compress(self.sample, self.valued), strict=True)
        marked = [cell for row in rows for cell in row if "." in cell or "," in cell]
        mark = decimal_mark(marked[:200]) or decimal_mark(by_form(marked))
        # A cell such as 1,234 has two readings, and is refused if no other cell settles the mark.
        for cell in () if mark or self.sep == "," else marked:
            if (self.sep == ";" or "," in cell) and number(cell, ".") != number(cell, ","):
                at = next(at for at, cells in enumerate(self.sample) if cell in cells)
                raise InputError(
                    f"In column {self.names[at] or at + 1!r}, {cell!r} could have a decimal mark "
                    "or a thousands separator, and no other number settles it. Give --decimal."
                )
        return mark


def squeeze(line: str) -> str:
    """Rewrite a whitespace-separated line with one space between its cells."""
    return " ".join(line.split()) + "\n"


def split(lines: Iterable[str], sep: str, padded: bool) -> Any:
    """Return a csv reader of these lines. A `sep` of one space stands for any whitespace."""
    text = map(squeeze, lines) if sep == " " else lines
    return csv.reader(text, delimiter=sep, skipinitialspace=padded)


def pad(row: Row, width: int) -> Row:
    return row + [""] * (width - len(row))


def _rows(lines: list[str], sep: str, padded: bool) -> dict[int, Row]:
    """Return the rows that are not empty, by the line on which each starts."""
    reader, rows, line = split(lines, sep, padded), {}, 1
    for row in reader:
        if any(cells := list(map(str.strip, row))):
            rows[line] = cells
        line = reader.line_num + 1
    return rows


def _columns(rows: list[Row], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(pad(row, width) for row in rows), strict=False))[:width]


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells in a row, or at a tie the larger."""
    return mode(sorted(map(len, rows), reverse=True))


def _holds_values(column: Sequence[str]) -> bool:
    """Tell whether most of a column's last 15 filled cells are numbers or dates."""
    cells = [cell for cell in column if cell not in NO_VALUE and cell not in ERRORS][-15:]
    return 2 * sum(is_value(cell.lstrip("<>")) for cell in cells) > len(cells)


def _separator(lines: list[str]) -> str:
    """Detect the separator: the one that gives the most rows the same number of cells.

    At a tie, it is the one that leaves the largest share of cells that read as values.
    """
    lines, scores, fewest = [x for x in lines if x.strip()], dict[str, Any](), float("inf")
    for sep in SEPARATORS:
        # A separator must occur in a third of the lines.
        n_lines = sum(sep in line or (sep == " " and "\t" in line) for line in lines)
        if 3 * n_lines < len(lines) or not (rows := list(_rows(lines, sep, True).values())):
            continue
        width = _usual_width(rows[len(rows) // 2 :])
        cells = [cell for row in rows[-20:] for cell in row[:20] if cell not in NO_VALUE]
        words = [cell for cell in cells if not is_value(cell)]
        # Spaces also occur inside cells, so they must leave fewer words, and no other separator.
        loses = scores and (len(words) >= fewest or re.search("[,;|]", "".join(words)))
        if width > 1 and not (sep == " " and loses):
            share = sum(len(row) == width for row in rows) / len(rows)
            scores[sep], fewest = (share, -len(words) / max(len(cells), 1)), min(fewest, len(words))
    if lines and not scores and all(re.fullmatch(r'".*[,;\t].*"\s*', line) for line in lines):
        raise InputError("Each whole line is in quotes. Split it (Text to Columns) and save it.")
    best = max(scores, key=scores.__getitem__, default="\t")
    # A lone name above numbers such as 1,5, or above sentences, is a table of one column. It is
    # read with tabs, which it does not have.
    prose = best == " " and scores[best][1] < -0.5
    one_column = prose or all(is_value(line.strip()) for line in lines[1:])
    return "\t" if one_column and best not in "".join(lines[:1]) else best
