"""The aspects of a column that a condition can ask about: its value, its weekday, its hour.

Each is a function of the column's values as numbers, in plain NumPy, so ONNX can trace it too.
"""

import keyword
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crsom.schema import Column
from crsom.schema.derived.calendar import DAY, MONTHS, WEEKDAYS, month_and_day
from crsom.schema.kinds.clock import Clock, spelled
from crsom.schema.kinds.date import Date
from crsom.schema.kinds.duration import Duration

#: The aspect that is simply the column's value.
VALUE = "value"


class Phrase(NamedTuple):
    """A value, as `DataFrame.query` takes it and as people say it."""

    query: str
    words: str


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and not above `high`."""
    if low >= high:
        return high
    for power in range(int(np.log10(max(abs(low), abs(high)))) + 1, -320, -1):
        for step in 10.0**power, 10.0**power / 2:
            steps = np.floor((low / 2 + high / 2) / step + 0.5)
            if low < (cut := float(f"{steps * step:.12g}")) <= high:
                return cut
        if 10.0**power < (high - low) / 100:
            break
    return high


@dataclass(frozen=True)
class Aspect:
    #: What it is called in words, and in a query.
    name: str
    subject: str
    spell: Callable[[float], Phrase]
    #: From the column's values as numbers, which are seconds for dates and times.
    read: Callable[[Any], Any] = lambda numbers: numbers
    #: A threshold that is easy to read, above the first number and not above the second.
    threshold: Callable[[float, float], float] = roundest
    #: How many values it cycles through, if they are levels and not a quantity.
    cycle: int = 0


def reference(name: str) -> str:
    """A column's name as a query spells it."""
    is_plain = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return name if is_plain else f"`{name.replace('`', '``')}`"


def can_be_queried(name: str) -> bool:
    """Whether pandas can find a column of this name. Python reads µg as μg, with a Greek letter."""
    is_respelled = name.isidentifier() and unicodedata.normalize("NFKC", name) != name
    return name.isprintable() and not is_respelled and name.lower() != "inf"


def aspects_of(column: Column) -> dict[str, Aspect]:
    """The aspects of a column whose values are numbers, dates or times, under their saved keys."""
    subject = reference(column.name)
    if isinstance(column, Date):
        return _of_dates(column.name, subject + column.query_conversion)
    if isinstance(column, Clock | Duration):
        unit = 3_600 if isinstance(column, Clock) else 60
        aspect = Aspect(
            column.name,
            f"{subject}.dt.total_seconds()",
            lambda seconds: Phrase(f"{seconds:.12g}", spelled(seconds)),
            threshold=lambda low, high: unit * roundest(low / unit, high / unit),
        )
        return {VALUE: aspect}

    def spell(number: float) -> Phrase:
        return Phrase(repr(number).removesuffix(".0"), column.spell_monitored(number))

    return {VALUE: Aspect(column.name, subject, spell)}


def _of_dates(name: str, subject: str) -> dict[str, Aspect]:
    def part(attribute: str, called: str, words: Callable[[int], str], read: Any) -> Aspect:
        def spell(number: float) -> Phrase:
            return Phrase(f"{number:g}", words(int(number)))

        return Aspect(f"{called} of {name}", f"{subject}.dt.{attribute}", spell, read)

    weekday = part("day_of_week", "weekday", WEEKDAYS.__getitem__, lambda s: (s // DAY + 3) % 7)
    month = part("month", "month", ["", *MONTHS].__getitem__, lambda s: month_and_day(s / DAY)[0])
    return {
        VALUE: Aspect(name, subject, _spell_date, threshold=_roundest_date),
        "weekday": replace(weekday, cycle=7),
        "season": replace(month, cycle=12),
        "hour": part("hour", "time", "{}:00".format, lambda s: s // 3_600 % 24),
        "day": part("day", "day", str, lambda s: month_and_day(s / DAY)[1]),
    }


def _spell_date(seconds: float) -> Phrase:
    written = str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return Phrase(repr(written), written)


def _roundest_date(low: float, high: float) -> float:
    """The start of a year if one lies between the two, or else of a month, a day, and so on."""
    latest = np.datetime64(int(np.ceil(high)), "s")
    starts = (latest.astype(f"M8[{unit}]").astype("M8[s]").astype(int) for unit in "YMDhms")
    return float(next(start for start in starts if start > low))
