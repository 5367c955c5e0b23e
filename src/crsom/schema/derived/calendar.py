"""A date's place in the week, the day, the month and the year."""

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
DAY = 86_400
YEAR_DAYS = 365.2425


@singledispatch
def month_and_day(days: Any) -> np.ndarray:
    """(n, 2), each counted from 1."""
    dates = np.floor(np.nan_to_num(days)).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    found = np.column_stack([months.astype(int) % 12 + 1, (dates - months).astype(int) + 1])
    return found + 0 * days[:, None]


#: Each part: how to find it from days since 1970, the days that it takes to come round, and whether
#: its end should meet its start.
PARTS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float, bool]] = {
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
    kind = "calendar"
    parts: tuple[str, ...]

    @classmethod
    def learn(cls, name: str, values: pd.Series) -> Self | None:
        """A part is of use if it varies, and comes round again within the training rows."""
        if not len(days := epoch_seconds(values.dropna()) / DAY):
            return None
        parts = tuple(
            part
            for part, (find, period, _) in PARTS.items()
            if np.ptp(days) > 1.2 * period and np.ptp(find(days)) > 0
        )
        return cls(name, parts) if parts else None

    @property
    def width(self) -> int:
        return sum(1 + 2 * PARTS[part][2] for part in self.parts)

    def numbers(self, values: pd.Series) -> np.ndarray:
        return np.column_stack(self.of_days(epoch_seconds(values) / DAY))

    def of_days(self, days: Any) -> list[Any]:
        found: list[Any] = []
        for find, _, is_round in (PARTS[part] for part in self.parts):
            own = find(days)
            found += [own, np.sin(2 * np.pi * own), np.cos(2 * np.pi * own)] if is_round else [own]
        return found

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
    return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
