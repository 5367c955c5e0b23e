"""Numbers as they are written in sentences and labels.

The page has the same rules in `views/static/base/words.js`, which is tested against these.
"""

import math

# Numbers that all lie in this range may be years.
_YEARS = 1500, 2200


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" or "2,000 categories"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def per(period: int) -> str:
    """The words that follow a rate for this many units of time. For one unit there are none."""
    return f" per {period:,}" if period > 1 else ""


def percent(share: float, rows: int = 0) -> str:
    """Write a share as a percentage, which is never rounded to a false 0% or 100%.

    It has one decimal if it was measured on 500 `rows` or more, or is within 1% of either end.
    """
    if 0.9995 <= share < 1:
        return ">99.9%"
    if 0 < share < 0.0005:
        return "<0.1%"
    decimals = int(0 < share < 1 and (rows >= 500 or not 0.01 <= share <= 0.99))
    return f"{share:.{decimals}%}"


def compact(value: float, digits: int = 3) -> str:
    """Write a number for a label, to `digits` significant digits: 250k for 250,000."""
    value = float(f"{value:z.{digits}g}")
    scale, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k")
    return f"{value / scale:.12g}{suffix}" if 1e4 <= abs(value) < 1e12 else f"{value:.12g}"


def distinguishable(values: list[float]) -> list[str]:
    """Numbers in one style, with three digits of their spread or of a lone one's size.

    No whole digit is rounded away, so that a reader who checks a mean finds the same number.
    """
    largest = max(map(abs, values), default=0) or 1.0
    spread = max(max(values) - min(values), largest * 1e-6) if len(set(values)) > 1 else largest
    if not 1e-4 < largest < 1e12:
        return [f"{value:z.{3 + int(math.log10(largest / spread))}g}" for value in values]
    decimals = max(2 - math.floor(math.log10(min(spread, largest))), 0)
    # A thousands separator would make a year hard to recognise.
    separator = "" if all(_YEARS[0] <= value < _YEARS[1] for value in values) else ","
    return [f"{value:z{separator}.{decimals}f}" for value in values]
