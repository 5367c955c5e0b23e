"""Calendar features: a date's place in the day, the week, the month and the year."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.derived.base import Derived

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August"]
MONTHS += ["September", "October", "November", "December"]
#: The seconds in a day.
DAY = 86_400
#: The days in an average Gregorian year.
YEAR_DAYS = 365.2425
# Constants of the Gregorian calendar. The first is the days from 1 March of year 0 to 1970.
_FROM_YEAR_0, _DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS, _DAYS_IN_5_MONTHS = 719_468, 146_097, 1_461, 153
_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


def month_and_day(days: Any) -> tuple[Any, Any]:
    """Return the month and the day of the month, both from 1, given days since 1970.

    This is plain arithmetic, so that ONNX export can trace it. Years start in March here, so that
    a leap day comes last. Every five months then have 153 days.
    """
    of_century = (4 * (days // 1 + _FROM_YEAR_0) + 3) % _DAYS_IN_400_YEARS // 4
    fifths = 5 * ((4 * of_century + 3) % _DAYS_IN_4_YEARS // 4) + 2
    return (fifths // _DAYS_IN_5_MONTHS + 2) % 12 + 1, fifths % _DAYS_IN_5_MONTHS // 5 + 1


def _season(days: Any) -> Any:
    month, day = month_and_day(days)
    return (31 * month + day - 32) / 372


# For each part: the function that finds it from days since 1970, its period in days, and whether it
# is cyclic. A cyclic part runs from 0 to 1, and also gets a sine and a cosine. 1970 began on a
# Thursday, hence the 3. The season treats every month as 31 days, so leap years do not shift it.
_PARTS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float, bool]] = {
    "hour": (lambda days: days % 1, 1, True),
    "weekday": (lambda days: (np.floor(days) + 3) % 7, 7, False),
    "day": (lambda days: month_and_day(days)[1], 31, False),
    "season": (_season, YEAR_DAYS, True),
}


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

    @cached_property
    def width(self) -> int:
        return sum(1 + 2 * _PARTS[part][2] for part in self.parts)

    def numbers(self, values: pd.Series) -> np.ndarray:
        # A lone date is taken as a scalar, on which arithmetic is far quicker than on an array.
        days = epoch_seconds(values).squeeze() / DAY
        return np.array(self.of_days(days)).reshape(self.width, -1).T

    def of_days(self, days: Any) -> list[Any]:
        """Compute the derived numbers from days since 1970. ONNX export traces this."""
        numbers: list[Any] = []
        for find, _, cyclic in (_PARTS[part] for part in self.parts):
            x = find(days)
            numbers += [x, np.sin(2 * np.pi * x), np.cos(2 * np.pi * x)] if cyclic else [x]
        return numbers


def epoch_seconds(values: pd.Series) -> np.ndarray:
    """(n,): the seconds since 1970, with NaN for a gap."""
    return (np.asarray(values) - _EPOCH) / _SECOND
