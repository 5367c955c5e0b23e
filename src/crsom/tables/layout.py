"""Detecting a text table's separator, header and decimal mark from its first lines.

Here a "value" is a cell that reads as a number or a date, and a "valued" column is one that mostly
holds values. A header is told from data mainly by having words above the valued columns.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, compress, pairwise, takewhile
from statistics import median_high, mode
from typing import Any

from crsom.errors import InputError
from crsom.schema.kinds.date import is_date
from crsom.schema.numerals import by_form, decimal_mark, is_number, number
from crsom.schema.spelling import NO_VALUE, NOT_AVAILABLE, fold
from crsom.tables.sources import ReadOptions

#: The separators that are tried, with the names that users see. The first wins a tie.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# This matches the name of a text type, as some tools write in a row under the header.
_TYPE = re.compile(r"(?i)<?(?:str|ch[a]?r|text|fa?ct|categor|nominal|discrete|class|unit)\w*>?")
Row = list[str]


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
        header, names, body = self._locate_header(rows, options.header_row, expected)
        # R leaves out the corner cell, above the row names.
        one_short = 2 <= len(header) == width - 1 and any(sampled[-1])
        if one_short and _distinct([row[0] for row in body]):
            header, names = ["", *header], ["", *names]
        width = max(width, len(header))
        #: The header's first line as it is written, and the names, which may join two lines.
        self.header, self.names = pad(header, width), pad(names, width)
        self.valued += [False] * (width - len(self.valued))
        #: Each column's first cells.
        self.sample = _columns(body, width)
        filled = [at for at, name in enumerate(self.names) if name or any(self.sample[at])]
        filled += [at for at in range(width) if expected and not header and str(at + 1) in expected]
        #: The positions of the columns that are not empty margins.
        self.used = range(min(filled) if header else 0, max(filled) + 1)
        self.decimal = options.decimal or self._decimal()

    def _locate_header(
        self, rows: dict[int, Row], header_row: int | None, expected: Collection[str]
    ) -> tuple[Row, Row, list[Row]]:
        """Set `header_lines` and `first_line`. Return the header, the names and the data rows."""
        line, detect = header_row or 0, header_row is None
        if line and line not in rows:
            raise InputError(f"Line {line} holds nothing to be the header (--header-row).")
        line, first = _header(rows, self.valued, expected) if detect else (line, line + 1)
        self.header_lines, names = [line] if line else [], rows.get(line, [])
        # The line that was detected may be either half of a header of two lines.
        for top in (line - 1, line) if line and detect else ():
            if joined := _two_line_names(rows, top, self.valued):
                self.header_lines, names, line, first = [top, top + 1], joined, top, top + 2
                break
        header = rows.get(line, [])
        body = {at: row for at, row in rows.items() if at >= first and row != header}
        while header and body and _is_units(list(body.values()), self.valued):
            del body[(first := min(body) + 1) - 1]
        if not body:
            raise InputError("It has a header but no rows. If it has none, give --header-row 0.")
        self.first_line = first
        return header, names, list(body.values())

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


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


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


def _n_filled(row: Row) -> int:
    return len(row) - row.count("")


def _distinct(cells: Sequence[str]) -> bool:
    """Tell whether all the cells are filled and no two are equal."""
    return len(set(cells) - {""}) == len(cells)


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells in a row, or at a tie the larger."""
    return mode(sorted(map(len, rows), reverse=True))


def _holds_values(column: Sequence[str]) -> bool:
    """Tell whether most of a column's last 15 filled cells are numbers or dates."""
    cells = [cell for cell in column if cell not in NO_VALUE][-15:]
    return 2 * sum(map(is_value, cells)) > len(cells)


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


def _header(rows: dict[int, Row], valued: list[bool], expected: Collection[str]) -> tuple[int, int]:
    """Return the header's line, or 0 if there is none, and the line on which the data starts.

    A row that has most of the `expected` names is the header. Otherwise the rows are scanned down
    to the first that looks like data, and the header is chosen among the rows of words above it.
    """
    names, ranks = {fold(name) for name in expected}, {}
    # A model that was trained on a file with no header knows its columns by number.
    positional = names and all(name.isdigit() and int(name) <= len(valued) + 1 for name in names)
    usual = median_high(map(_n_filled, list(rows.values())[len(rows) // 2 :]))
    for line, row in rows.items():
        if names and not positional and 2 * len(names & set(map(fold, row))) > len(names):
            return line, line + 1
        fits = len(row) >= len(valued) - 1
        cells = [cell for cell in compress(row, valued) if cell not in NO_VALUE][:50]
        if 2 * sum(map(is_value, cells)) < len(cells):
            if 2 * _n_filled(row) >= usual and _n_filled(row) >= min(usual, 2) and fits:
                # A header has many distinct cells, whereas group names above it and units below it
                # repeat or leave gaps. At a tie, a row after an empty line beats a title before it.
                n_names = len(set(row) - {""})
                ranks[line] = n_names <= len(valued), n_names, line > 1 and line - 1 not in rows
        elif fits and (_n_filled(row) >= 0.75 * usual or (not row[0] and all(row[1:]))):
            break
    below = [other for at, other in rows.items() if at > line and other != row]
    if ranks:
        # Take the first row that is nearly as varied as the best, which may be descriptions.
        fits, most, spaced = max(ranks.values())
        line = next(at for at, x in ranks.items() if x >= (fits, 0.8 * most) and x[2] >= spaced)
    elif (positional and not below) or not _is_header(row, below, valued):
        full = (at for at, other in rows.items() if len(other) == len(valued))
        return 0, min(line, next((at for at in full if _has_value(rows[at], valued)), line))
    return line, line + 1


def _has_value(row: Row, valued: list[bool]) -> bool:
    return any(map(is_value, compress(row, valued)))


def _recurs(row: Row, below: list[Row]) -> bool:
    """Tell whether any cell of a row occurs again lower in its column, as data does."""
    pairs = (pair for other in below for pair in zip(row, other, strict=False))
    return any(cell == under and cell not in NO_VALUE for cell, under in pairs)


def _two_line_names(rows: dict[int, Row], top: int, valued: list[bool]) -> Row | None:
    """Join the lines `top` and `top + 1` into names, such as questions above their parts.

    The result is None if either line would do alone, or if the lower one is data.
    """
    upper, lower = (pad(rows.get(at, []), len(valued)) for at in (top, top + 1))
    corner, below = not (upper[0] or lower[0]), [row for at, row in rows.items() if at > top + 1]
    if _n_filled(upper) < 2 or _distinct(upper[not upper[0] :]) or _distinct(lower[corner:]):
        return None
    # A name in the upper line extends over the empty cells to its right.
    groups = list(accumulate(upper, lambda last, cell: cell or last, initial=""))[1:]
    spans, pairs = Counter(groups), zip(groups, lower, strict=False)
    names = [a if a and spans[a] == 1 else ": ".join(filter(None, (a, b))) for a, b in pairs]
    is_data = _has_value(lower, valued) or _recurs(lower, below)
    return names if _distinct(names[corner:]) and not is_data else None


def _is_header(row: Row, below: list[Row], valued: list[bool]) -> bool:
    """Tell whether a row names the columns, although it is not plainly words above values."""
    if not below:
        return not any(valued)
    cells = zip(row, columns := _columns(below, len(valued)), valued, strict=False)
    # For each column of text, this pairs the row's cell with the counts of the cells below it.
    words = [(x, Counter(rest)) for x, rest, holds in cells if not holds and x not in NOT_AVAILABLE]
    recurring = sum(cell in seen for cell, seen in words)
    if 2 * recurring > len(words) or not any(valued):
        return 2 * recurring <= len(words) and _n_filled(row) <= 2 * len(set(row))
    # A word that is never seen again, in a column whose other words all recur, is a name.
    names = sum(cell not in seen and min(seen.values()) > 2 for cell, seen in words)
    worded = any(cell not in NO_VALUE and not is_value(cell) for cell in compress(row, valued))
    dated = any(is_date(a) and is_number(b) for a, b in zip(row, below[0], strict=False))
    if worded or dated or (names > 1 and not recurring):
        return True
    # Numbers can be names too, as wavelengths, years and positions are. Such an axis runs in order,
    # and is unlike the numbers below it.
    numeric = (filter(is_number, compress(other, valued)) for other in [row, *below[:20]])
    axis, *others = ([number(x, ".") or number(x, ",") or 0 for x in each] for each in numeric)
    if not _monotonic(axis) or (names and len(below) >= 6):
        return _monotonic(axis) and (len(axis) > 1 or len(below) >= 30)
    corner = not row[0] and all(row[1:]) and _distinct(columns[0])
    counting = len(axis) > 2 and axis[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(axis))
    if corner or ((counting or len(axis) >= 8) and not any(map(_monotonic, others))):
        return True
    pairs = zip(axis, zip(*others, strict=False), strict=False)
    # A number is an outlier if it is further outside its column's range than that range is wide.
    outliers = sum(not 2 * min(xs) - max(xs) <= x <= 2 * max(xs) - min(xs) for x, xs in pairs)
    return outliers == len(axis) > 1 and len(axis) * len(others) >= 12


def _monotonic(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _is_units(body: list[Row], valued: list[bool]) -> bool:
    """Tell whether the first row under the header gives units, types or descriptions."""
    row, *below = body
    cells = [cell for cell in compress(row, valued) if cell not in NOT_AVAILABLE]
    words = {cell for cell, holds in zip(row, valued, strict=False) if not holds} - NO_VALUE
    # With an id or a label beside it, one odd cell is more likely a bad entry than a unit.
    bad_entry = len(set(cells) - NO_VALUE) < 2 and not all(map(_TYPE.fullmatch, words))
    worded = (cells or words == {"class"}) and not any(is_value(x.lstrip("<>")) for x in cells)
    return bool(worded) and not bad_entry and not _recurs(row, below)
