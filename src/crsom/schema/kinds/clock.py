"""Times of day, with no date. Their values are the time since midnight."""

import re
from abc import abstractmethod
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.runtime.records import record
from crsom.schema.cells import Cells
from crsom.schema.column import Column
from crsom.schema.derived.calendar import DAY
from crsom.schema.notes import Notes

# Hours with minutes and optional seconds, or with "am" or "pm", or both. 24:00 is allowed.
_CLOCK = re.compile(
    r"([01]?\d|2[0-3]|24(?=[:0]+$))(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|(?= ?[ap]))"
    r"(?: ?([ap])\.?m\.?)?"
)


class TimedeltaColumn(Column):
    """What times of day and durations share: their values are timedeltas, watched in seconds."""

    @abstractmethod
    def _read(self, cell: str) -> timedelta | None:
        """Parse one cell, or return None if it is not of this kind."""

    def _is_readable(self, cell: str) -> bool:
        return self._read(cell) is not None

    def adapted(self, cells: Cells) -> Self:
        if not cells.holds.startswith("timedelta"):
            cells.require(self._is_readable, self.kind)
        return self

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        if infer_dtype(cells).startswith("timedelta"):
            return pd.to_timedelta(cells).astype("timedelta64[us]")
        return self._read_rest(cells, np.full(len(cells), None, "m8[us]"), self._read, notes)

    def lone_values(self, cell: Any) -> Any:
        length = self._read(cell) if isinstance(cell, str) else cell
        return np.array([length], "timedelta64[us]") if isinstance(length, timedelta) else None

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        return seconds(values)

    def spell(self, values: pd.Series) -> list[str]:
        return [spelled(length) for length in np.nan_to_num(seconds(values)).tolist()]


@record()
class Clock(TimedeltaColumn):
    """A model reads a time as a point on a circle, so that 23:59 is next to 00:01."""

    kind, sides, n_numbers = "time", ("before", "after"), 2
    read_as = "times of day"

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        # `Duration` is tried first, so any timedeltas that reach here are times of day.
        is_typed = cells.holds.startswith("time")
        return not cells.are_labels and (is_typed or cells.mostly(is_time, cls.kind))

    def _read(self, cell: str) -> timedelta | None:
        return time_of_day(cell)

    def numbers(self, values: pd.Series) -> np.ndarray:
        return on_circle(seconds(values))

    def spell_monitored(self, value: float) -> str:
        return spelled(min(value, DAY) // 60 * 60)

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        since = np.arctan2(numbers[:, 0], numbers[:, 1]) * (DAY / (2 * np.pi))
        return (since.round().astype(np.int64) % DAY).astype("timedelta64[s]")


def on_circle(since: Any) -> Any:
    """(n, 2): the sine and cosine of the time, in seconds since midnight. ONNX export traces it."""
    angle = since * (2 * np.pi / DAY)
    return np.column_stack([np.sin(angle), np.cos(angle)])


def time_of_day(cell: str) -> timedelta | None:
    """Parse a time such as "20:56", "8:56:39 PM" or "9 am" as the time since midnight."""
    if not (match := _CLOCK.fullmatch(cell.lower().replace("\u202f", " "))):
        return None
    hour, minute, second, half = match.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return timedelta(0, 3600 * hours + 60 * int(minute or 0) + float(second or 0))


def is_time(cell: str) -> bool:
    return time_of_day(cell) is not None


def spelled(length: float) -> str:
    """Format seconds as hours and minutes, such as 20:56, with the seconds if there are any."""
    minutes, rest = divmod(round(abs(length), 3), 60)
    tail = f":{rest:06.3f}".rstrip("0").rstrip(".") if rest else ""
    return f"{'-' if length < 0 else ''}{minutes // 60:.0f}:{minutes % 60:02.0f}{tail}"


def seconds(values: pd.Series) -> np.ndarray:
    """(n,): timedeltas in seconds. Numbers are seconds already."""
    plain = np.asarray(values)
    return plain / np.timedelta64(1, "s") if plain.dtype.kind == "m" else plain.astype(float)
