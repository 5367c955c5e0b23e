"""Calendar features: a date's place in the day, the week, the month and the year."""

from collections.abc import Callable
from functools import singledispatch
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


def epoch_seconds(values: pd.Series) -> np.ndarray:
    """(n,): the seconds since 1970, with NaN for a gap."""
    return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
