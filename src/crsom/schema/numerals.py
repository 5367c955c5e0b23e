"""Parsing written numbers: their decimal mark, thousands separator, and currency or unit."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

# A longer cell is not a number. The limit also bounds the time that the patterns can take.
_LONGEST = 100
#: A currency or a percent sign.
SIGN = re.compile(r"(?:US|[RAC])?\$|[€£¥₹₩₽₺%]|\b(?:USD|EUR|GBP|CHF)\b")
# A `SIGN`, or a unit after the digits: a word after a space, or one such as °C, kg or ml.
_UNIT = re.compile(rf"{SIGN.pattern}|(?<=\d)(?: [^\W\d]|[°µ]|(?=[kcm]?[gml]$))[^\s,.]*$")
# Other spellings of the same currencies.
_SAME_SIGN = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
OTHER_MARK = {".": ",", ",": "."}
# For each decimal mark, a number with optional thousands separators (Indian grouping too).
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{other}]\d\d)*[{other} '’]\d{{3}})+|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
    )
    for mark, other in OTHER_MARK.items()
}
# For each decimal mark, the translation of such a number into what `float` accepts.
_TO_PYTHON = {mark: str.maketrans(mark, ".", f"{other} '’") for mark, other in OTHER_MARK.items()}
# Replacing every digit from 2 to 9 by 1 reduces a cell to its "form". A column has few forms, so a
# pattern can be matched once for each form and not once for each cell.
_ONES = bytes.maketrans(b"23456789", b"11111111")

#: The start of a censored measurement, such as <0.3, which gives only a limit.
CENSORED = re.compile(r"^\s*[<>≤≥]=?\s*")
# The ways to write a band of numbers: (0, 5], under 5, over 5, 5+ or 5-, 0-5, and a lone number.
_BANDS = (
    r"[(\[](?P<low>[^,]+),(?P<high>.+)[)\]]",
    r"(?:[<≤]=?|under|below|less than|fewer than|up to)(?P<high>.+)",
    r"(?:[>≥]=?|over|above|more than)(?P<low>.+)",
    r"(?P<high>.+) (?:or|and) (?:less|fewer|under|below|younger)",
    r"(?P<low>.+?)(?:-|\+(?: [^\W\d]+)?| (?:or|and) (?:more|over|above|older))",
    r"(?P<low>.*?\d.*?)(?:[-–—]| to )(?P<high>.+)",
    r"(?=(?P<low>.*))(?P<high>.*)",
)


def number(cell: str, mark: str) -> float | None:
    """Parse a cell such as "1,234.5", "(€12)" or "7%" with this decimal mark, or return None."""
    if len(cell) > _LONGEST:
        return None
    if not _NUMBER[mark].fullmatch(cell):
        cell = SIGN.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-")
        # Accountants write a negative number as (12), 12- or - 12.
        cell = re.sub(r"^(?:\( ?(.*)\)|(.*)-|- (.*))$", r"-\1\2\3", cell.strip()).strip()
        if not _NUMBER[mark].fullmatch(cell):
            return None
    return float(cell.translate(_TO_PYTHON[mark]))


def read_regular(cells: pd.Series, mark: str, unit: str) -> np.ndarray:
    """Parse all the cells that are written plainly with this mark and unit. The others are NaN.

    This is the fast path: the cells are joined into one buffer, which pandas' CSV parser reads.
    """
    words = cells.fillna("")
    in_arrow = getattr(cells.dtype, "storage", "") == "pyarrow"  # Arrow joins without Python strs.
    text = (words + "\n").sum() if in_arrow else "\n".join([*np.asarray(words).tolist(), ""])
    data, other, sign = text.encode(errors="replace"), OTHER_MARK[mark], re.escape(unit)
    digits = rf"-?(?:[01]+|1[01]{{0,2}}(?:\{other}[01]{{3}})+)(?:\{mark}[01]{{1,15}})?"
    regular = re.compile(f"(?:{sign} ?{digits}|{digits}(?: ?{sign})?)?".encode()).fullmatch
    forms = data.translate(_ONES).split(b"\n")
    # A line break in a cell would shift the rows, and deleting a unit like m2 would delete digits.
    if len(forms) > len(cells) + 1 or re.search(r"[\d-]", unit):
        return np.full(len(cells), np.nan)
    if irregular := {form for form in set(forms) if not regular(form)}:
        pairs = zip(data.split(b"\n"), forms, strict=True)
        data = b"\n".join(b"" if form in irregular else cell for cell, form in pairs)
    data = b"x\n" + data.translate(None, f"{other} {unit}".encode())
    options = {"sep": ";", "decimal": mark, "skip_blank_lines": False, "dtype": float}
    return pd.read_csv(io.BytesIO(data), **options).x.to_numpy()


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def by_form(cells: list[str]) -> Counter[str]:
    """Count the cells by form, with one example as each key: $25.50 stands for $97.10 too."""
    forms = "\0".join(cells).encode(errors="replace").translate(_ONES).split(b"\0")
    examples = dict(zip(forms, cells, strict=False))
    return Counter({examples[form]: n for form, n in Counter(forms[: len(cells)]).items()})


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that more cells require, or None for a tie. "1,234" can have either."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    vote = sum((number(x, ".") is not None) - (number(x, ",") is not None) for x in marked)
    return None if vote == 0 else "." if vote > 0 else ","


def unit_of(cell: str) -> str:
    """Return the cell's currency or percent sign, or the word after its number, or ""."""
    unit = match[0].strip() if (match := _UNIT.search(cell)) else ""
    return _SAME_SIGN.get(unit, unit)


def without_unit(cell: str) -> str:
    return _UNIT.sub("", cell).strip()


def ordered_bands(words: Iterable[str]) -> list[str] | None:
    """Sort levels such as "<18", "18-29" and "30+". The result is None unless all are bands.

    Bands must not overlap, which rules out scores and codes, and must not mix units.
    """
    bands, units = {}, set()
    for word in words:
        # A k means thousands, and in "15-25k" it does so for both ends.
        text = re.sub(r"(?i)(?<=\d)(?:k\b|(?=-[\d.]+k\b))", "e3", word[:_LONGEST])
        match = next(filter(None, (re.fullmatch(form, text, re.I | re.S) for form in _BANDS)))
        ends = [*map(str.strip, ({"low": "-inf", "high": "inf"} | match.groupdict()).values())]
        low, high = (number(without_unit(end), ".") for end in ends)
        if low is None or high is None or low > high:
            return None
        bands[word] = low, high
        units |= {unit_of(cell).removesuffix("s") for cell in ends} - {""}
    ordered = sorted(bands, key=bands.__getitem__)
    is_apart = all(bands[lower][1] <= bands[upper][0] for lower, upper in pairwise(ordered))
    has_span = any(low < high for low, high in bands.values())
    return ordered if is_apart and has_span and len(units) <= 1 else None


def common_unit(forms: Counter[str]) -> str:
    """Return the commonest unit if it is a `SIGN` or at least 80% of the cells have it, or ""."""
    units = Counter(filter(None, map({x: unit_of(x) for x in forms}.get, forms.elements())))
    unit, count = max(units.items(), key=lambda item: item[1], default=("", 0))
    return unit if count >= 0.8 * forms.total() or SIGN.match(unit) else ""
