"""Numbers as they are written in sentences and labels."""


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" or "2,000 categories"."""
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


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
