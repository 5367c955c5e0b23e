"""Calendar features: a date's place in the day, the week, the month and the year."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect, Levels, Phrase, Quantity
from crsom.schema.derived.base import Derived

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August"]
MONTHS += ["September", "October", "November", "December"]
_EVERY_WEEKDAY = [f"{day}s" for day in WEEKDAYS]
#: The seconds in a day.
DAY = 86_400
#: The days in an average Gregorian year.
YEAR_DAYS = 365.2425


@singledispatch
def month_and_day(days: Any) -> np.ndarray:
    """(n, 2): the month and the day of the month, both from 1, given days since 1970.

    ONNX export registers its own version for tensors.
    """
    dates = np.floor(np.nan_to_num(days)).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    parts = np.column_stack([months.astype(int) % 12 + 1, (dates - months).astype(int) + 1])
    return parts + 0 * days[:, None]  # This puts NaN back where a date is missing.


# For each part: the function that finds it from days since 1970, its period in days, and whether it
# is cyclic. A cyclic part runs from 0 to 1, and also gets a sine and a cosine. 1970 began on a
# Thursday, hence the 3. The season treats every month as 31 days, so leap years do not shift it.
_PARTS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float, bool]] = {
    "hour": (lambda days: days % 1, 1, True),
    "weekday": (lambda days: (np.floor(days) + 3) % 7, 7, False),
    "day": (lambda days: month_and_day(days)[:, 1], 31, False),
    "season": (lambda days: (month_and_day(days) @ [31, 1] - 32) / 372, YEAR_DAYS, True),
}


@dataclass(frozen=True)
class _Cycle(Levels):
    """Weekdays or months. Three or more that follow one another are said as a span."""

    def _words(self, named: list[Phrase], negated: bool) -> str:
        names = MONTHS if named[0].words in MONTHS else _EVERY_WEEKDAY
        taken = np.isin(names, [level.words for level in named]) != negated
        first, last = (np.flatnonzero(taken & ~np.roll(taken, step)) for step in (1, -1))
        if len(first) == 1 and taken.sum() > 2 and (~taken).sum() > 1:
            return f"{names[first[0]]} to {names[last[0]]}"
        if taken.sum() <= 2:
            return " or ".join(np.compress(taken, names))
        return super()._words(named, negated)


@record("parts")
class Calendar(Derived):
    """The parts of a date that a model reads, besides the date itself."""

    kind = "calendar"
    parts: tuple[str, ...]

    @classmethod
    def learn(cls, name: str, values: pd.Series) -> Self | None:
        """Keep each part that varies, if the training dates span more than 1.2 of its periods.

        In a shorter span a part would not recur, and would only repeat the date.
        """
        if not len(days := epoch_seconds(values.dropna()) / DAY):
            return None
        recurring = (part for part, (_, period, _) in _PARTS.items() if np.ptp(days) > 1.2 * period)
        parts = tuple(part for part in recurring if np.ptp(_PARTS[part][0](days)) > 0)
        return cls(name, parts) if parts else None

    @property
    def width(self) -> int:
        return sum(1 + 2 * _PARTS[part][2] for part in self.parts)

    def numbers(self, values: pd.Series) -> np.ndarray:
        return np.column_stack(self.of_days(epoch_seconds(values) / DAY))

    def of_days(self, days: Any) -> list[Any]:
        """Compute the derived numbers from days since 1970. ONNX export traces this."""
        numbers: list[Any] = []
        for find, _, cyclic in (_PARTS[part] for part in self.parts):
            x = find(days)
            numbers += [x, np.sin(2 * np.pi * x), np.cos(2 * np.pi * x)] if cyclic else [x]
        return numbers

    def aspects(self, values: pd.Series, subject: str) -> list[Aspect]:
        def named(part: str, names: list[str], first: int) -> Aspect:
            codes = (getattr(values.dt, part) - first).fillna(-1).to_numpy(int)
            levels = [Phrase(str(first + at), name) for at, name in enumerate(names)]
            return _Cycle.of(codes, f"{subject}.dt.{part}", "", levels)

        def counted(part: str, name: str, mark: str) -> Aspect:
            def spell(cut: float) -> Phrase:
                return Phrase(f"{cut:g}", f"{np.ceil(cut):g}{mark}")

            numbers = getattr(values.dt, part).to_numpy(float, na_value=np.nan)
            return Quantity.of(numbers, f"{subject}.dt.{part}", name, spell)

        make = {
            "weekday": lambda: named("day_of_week", _EVERY_WEEKDAY, 0),
            "season": lambda: named("month", MONTHS, 1),
            "hour": lambda: counted("hour", "time of day", ":00"),
            "day": lambda: counted("day", "day of the month", ""),
        }
        return [make[part]() for part in self.parts]


def epoch_seconds(values: pd.Series) -> np.ndarray:
    """(n,): the seconds since 1970, with NaN for a gap."""
    return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
