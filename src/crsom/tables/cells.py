"""The ways in which people spell a number, a date or nothing in one cell."""

import re
import unicodedata
from collections.abc import Iterable

BLANK = frozenset({"", "?"})
NOT_AVAILABLE = BLANK | {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
NO_VALUE = NOT_AVAILABLE | {"None", "na", "NaT", "-", "--", "–", "—", "."}
"""Missing among labels, among categories, and among numbers or dates."""

LONGEST_NUMBER = 100

_SYMBOL = re.compile(r"\s*(?:(?:US|[RAC])?\$|[€£¥₹₩₽₺%]|\b(?:USD|EUR|GBP|CHF)\b)\s*")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{other}]\d\d)*[{other} '’]\d{{3}})+|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", f"{other} '’") for mark, other in (".,", ",.")}

# Spelled out, because the calendar module's names follow the locale.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(month)
    for month, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:\2|[,.] )(\d{4}|\d\d?)"
    r"(?:(?:t|,? )(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(?:z|utc|([+-]\d\d:?\d*))?)?"
)


def tidy(cell: str) -> str:
    """Text without outer spaces, and with one spelling of each accent and space."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\ufeff", "")
    return cell.rstrip("\0").strip()


def number(cell: str, mark: str) -> float | None:
    """The number in a cell such as "1,234.5", "(€12)" or "7%", given the decimal mark."""
    if len(cell) > LONGEST_NUMBER:
        return None
    if not _NUMBER[mark].fullmatch(cell):
        cell = _SYMBOL.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-").strip()
        if cell.endswith("-") or (cell.startswith("(") and cell.endswith(")")):
            cell = "-" + cell[:-1].removeprefix("(")
        if not _NUMBER[mark].fullmatch(cell):
            return None
    return float(cell.translate(_TO_PYTHON[mark]))


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells need, or None if they do not tell: "1,234" can take either."""
    vote = sum(
        (number(cell, ".") is not None) - (number(cell, ",") is not None)
        for cell in cells
        if "." in cell or "," in cell
    )
    return None if vote == 0 else "." if vote > 0 else ","


def iso_date(cell: str, day_first: bool | None) -> str | None:
    """A date in ISO 8601, or None. With no order given, points put the day first."""
    if not (match := _DATE.fullmatch(cell.lower())):
        return None
    first, between, second, year, hour, minutes, half, zone = match.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, year
    elif first.isalpha() or second.isalpha():
        month, day = (first, second) if first.isalpha() else (second, first)
    elif between == " " or (between == "." and len(year) == 2 and len(first + second) < 4):
        return None  # 1.2.10 is a version
    elif day_first or (day_first is None and between == "."):
        day, month = first, second
    else:
        month, day = first, second
    month = _MONTHS.get(month, month)
    if not (month + day).isdigit() or len(year) == 1 or int(month) > 12 or int(day) > 31:
        return None
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # POSIX's pivot
    if half:
        hour = int(hour) % 12 + 12 * (half == "pm")
    return f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{minutes or ':00'}{zone or ''}"


def is_date(cell: str) -> bool:
    return bool(iso_date(cell, True) or iso_date(cell, False))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a date, as opposed to a word or nothing."""
    return is_number(cell) or is_date(cell)
