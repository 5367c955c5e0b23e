"""Finding the header among a table's first rows.

Every decision rests on one measure, a cell's oddness: how unlike the cells below it the cell is.
The header is the most varied odd row above the data. An odd neighbour is joined to it if that names
more columns, and further odd rows below it are units or descriptions.

Here a "value" is a cell that reads as a number or a date, and a "valued" column is one that mostly
holds values. `rows` are those that are not empty, by the line on which each starts.
"""

import re
from collections import Counter
from itertools import accumulate, compress, pairwise, zip_longest
from statistics import median_high

from crsom.schema.kinds.date import is_date
from crsom.schema.numerals import is_number, number
from crsom.schema.spelling import NO_VALUE, NOT_AVAILABLE, fold

# The degrees of oddness. A word above values is twice as telling as a new word among levels.
_LIKE_DATA, _NEW_LEVEL, _WORD_ABOVE_VALUES = -1, 1, 2
# To bound the time, a row is compared with this many rows at most, in this many columns at most.
_MOST = 200
# This matches the name of a text type, as some tools write in a row under the header.
_TYPE = re.compile(r"(?i)<?(?:str|ch[a]?r|text|fa?ct|categor|nominal|discrete|class|unit)\w*>?")
Row = list[str]


def find_header(rows: dict[int, Row], valued: list[bool], names: set[str]) -> tuple[int, int]:
    """Return the header's line, or 0 if there is none, and the first line that may be data.

    A row that has most of the expected `names`, once folded, is the header. Otherwise the rows are
    scanned down to the first full one that is not odd, and the odd rows above it compete.
    """
    # A model that was trained on a file with no header knows its columns by number.
    positional = names and all(name.isdigit() and int(name) <= len(valued) + 1 for name in names)
    usual, first, ranks = median_high(map(_n_filled, [*rows.values()][len(rows) // 2 :])), 0, {}
    for line, row in rows.items():
        if not positional and 2 * len(names & set(map(fold, row))) > len(names):
            return line, line + 1
        # The header may be repeated further down, but only data comes three times in a row.
        below = [other for at, other in rows.items() if at > line][:_MOST]
        below = below if below[:2] == [row, row] else [other for other in below if other != row]
        if len(row) < len(valued) - 1 or _is_detail(row):
            continue
        if (oddness := sum(_oddness(row, below, valued))) <= 0:
            first = first or line * (oddness < 0)
            if _n_filled(row) >= 0.75 * usual:
                break
        elif _n_filled(row) >= max(usual / 2, min(usual, 2)):
            # A header has many distinct cells, whereas group names above it and units below it
            # repeat or leave gaps. At a tie, a row after an empty line beats a title before it.
            ranks[line] = _n_names(row) <= len(valued), _n_names(row), line - 1 not in {0, *rows}
    if ranks:
        # Take the first row that is nearly as varied as the best, which may be descriptions.
        fits, most, spaced = max(ranks.values())
        line = next(at for at, x in ranks.items() if x >= (fits, 0.8 * most) and x[2] >= spaced)
    elif 0 < first < line or (positional and not below) or not _may_be_names(row, below, valued):
        return 0, first or line
    return line, line + 1


def joined_names(rows: dict[int, Row], top: int, valued: list[bool]) -> Row | None:
    """Join the lines `top` and `top + 1` into names, such as questions above their parts.

    The result is None if the lower line is data, or if either line names as many columns alone.
    """
    upper, lower = rows.get(top, []), rows.get(top + 1, [])
    # A name in the upper line extends over the empty cells to its right.
    groups = accumulate(upper + [""] * len(lower), lambda last, cell: str(cell or last))
    cells = list(zip(groups, zip_longest(upper, lower, fillvalue=""), strict=False))
    spans = Counter(group for group, pair in cells if any(pair))
    # A name that spans one column stands alone, without a filler such as "Response" below it.
    names = [f"{x}: {b}" if x and b and spans[x] > 1 else a or b for x, (a, b) in cells]
    oddness = sum(_oddness(lower, [row for at, row in rows.items() if at > top + 1], valued))
    # A gap in the first column is odd too, since data seldom has one there.
    is_odd = oddness + (lower[:1] == [""]) > 0 and not any(map(is_value, compress(lower, valued)))
    helps = _n_names(names) > max(_n_names(upper), len(set(lower) - {""}))
    return names if is_odd and helps and _n_filled(upper) > 1 and not _is_detail(upper) else None


def is_units(body: list[Row], valued: list[bool]) -> bool:
    """Tell whether the first row under the header gives units, types or descriptions."""
    oddness = _oddness(row := body[0], body[1:], valued)
    words = {cell for cell, odd in zip(row, oddness, strict=False) if odd == _WORD_ABOVE_VALUES}
    # With an id or a label beside it, one odd word is more likely a bad entry than a unit. A dash
    # stands for no unit.
    filled = set(row) - NOT_AVAILABLE
    return _LIKE_DATA not in oddness and (len(words) > 1 or set() < filled <= {*words, "-"})


def _oddness(row: Row, below: list[Row], valued: list[bool]) -> list[int]:
    """Score how unlike its column each of a row's cells is. A cell that tells nothing scores 0."""
    pairs = zip(zip_longest(row, *below[:_MOST], fillvalue=""), valued[:_MOST], strict=False)
    return [0 if cell in NO_VALUE else _cell_oddness(cell, rest, x) for (cell, *rest), x in pairs]


def _cell_oddness(cell: str, column: list[str], is_valued: bool) -> int:
    """Score how unlike the cells below it a cell is. Digits are ignored, so A1 is like A27."""
    filled = [other for other in column if other not in NO_VALUE]
    # A date is like the values below it only if they are dates too. Above numbers, it is a name.
    if is_valued and (is_number(cell.lstrip("<>")) or all(map(is_date, [cell, *filled[:1]]))):
        return _LIKE_DATA
    if re.sub(r"\d+", "0", cell) in (forms := Counter(re.sub(r"\d+", "0", x) for x in filled)):
        # A survey's tick box repeats its own name, so a column of one word tells nothing.
        return _LIKE_DATA * (len(set(filled)) > 1)
    # The share of cells that occur once is the Good-Turing estimate of the chance of a new one.
    is_rare = [*forms.values()].count(1) < 0.1 * len(filled)
    return _WORD_ABOVE_VALUES if is_valued or _TYPE.fullmatch(cell) else _NEW_LEVEL * is_rare


def _may_be_names(row: Row, below: list[Row], valued: list[bool]) -> bool:
    """Tell whether a row that is not odd as a whole is the header, for want of another.

    Numbers can be names, as wavelengths and years are, so they do not count against it. They count
    for it if they run in order, and the rows below are less orderly or far from them.
    """
    oddness = sum(_oddness(["" if is_number(cell) else cell for cell in row], below, valued))
    numeric = (filter(is_number, compress(other, valued[:_MOST])) for other in [row, *below])
    axis, *others = ([number(x, ".") or number(x, ",") or 0 for x in each] for each in numeric)
    if not axis:
        return oddness >= 0 and row not in below and 2 * _n_names(row) >= _n_filled(row)
    # One new level among a few rows, beside a single number, proves nothing.
    if not (_order(axis) and below) or (len(axis) == 1 and len(below) < 30):
        return oddness > _NEW_LEVEL
    # A few numbers often rise by chance, but seldom in steps of one.
    is_orderly = _order(axis) > max(len(axis) < 8, *map(_order, others))
    # A number is far if it is further outside its column's range than that range is wide.
    pairs = zip(axis, zip(*others, strict=False), strict=False)
    n_far = sum(not 2 * min(xs) - max(xs) <= x <= 2 * max(xs) - min(xs) for x, xs in pairs)
    is_far = n_far == len(axis) > 1 and len(axis) * len(others) >= 12
    return oddness + is_orderly + is_far + (not row[0] and all(row[1:])) > 0


def _order(numbers: list[float]) -> int:
    """Return 2 if three or more numbers count up by one, 1 if they only rise or fall, or else 0."""
    steps = [b - a for a, b in pairwise(numbers)] or [1]
    return (min(steps) > 0 or max(steps) < 0) + (set(steps) == {1} and len(steps) > 1)


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_detail(row: Row) -> bool:
    """Tell whether a row is a key and its value, such as "Site:" and "Lakeside"."""
    return _n_filled(row) == 2 and row[0].endswith(":") and not row[1].endswith(":")


def _n_filled(row: Row) -> int:
    """Count a row's filled cells. The first always counts, since it is blank above row names."""
    return len(row) - row[1:].count("")


def _n_names(row: Row) -> int:
    """Count a row's distinct names. The first cell always counts, as in `_n_filled`."""
    return len(set(row[1:]) - {"", *row[:1]}) + 1
