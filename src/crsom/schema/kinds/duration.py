"""Lengths of time: "2h 50m", "3:26:23", "PT5M" and timedeltas."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.cells import Cells
from crsom.schema.kinds.clock import TimedeltaColumn, is_time, seconds, spelled
from crsom.schema.spelling import words_of

# The units of time that a cell may name, and their names in pandas by their first letters.
_UNIT = re.compile(
    r"ms|w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
)
_AS_PANDAS = {"w": "W", "d": "days", "h": "h", "m": "min", "s": "s"}
# A duration such as 3:45, which may be minutes and seconds, or hours and minutes.
_TWO_PARTS = re.compile(r"(-?)(\d+):([0-5]\d(?:\.\d+)?)")
# Numbers with units, or h:mm:ss, or both, as in "1 day, 2:00:00".
_DURATION = re.compile(
    rf"-?(?=\d)(?:\d+(?:\.\d+)? ?(?:{_UNIT.pattern}),? ?)*(?:\+?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?)?"
)
# An ISO 8601 duration, such as PT2H50M.
_ISO = re.compile(r"P(?=.*\d)(?:\d+D)?T(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?")
# Words in a column's name which show that cells like 9:26 are durations, and not times of day.
_NAME = re.compile(r"duration|elapsed|length|\b(?:lap|pace|runtime)\b")
# Times of day often come after this hour, but a race or a call seldom lasts so many hours.
_MORNING = 7


@record("in_hours")
class Duration(TimedeltaColumn):
    """A length of time, which a model reads in seconds."""

    kind, read_as, forms = "duration", "durations", "hours|minutes"
    #: Whether 3:45 is hours and minutes, and not minutes and seconds, if the user has said.
    in_hours: bool | None = None

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        is_typed = cells.holds.startswith("timedelta")
        if cells.are_labels or not (is_typed or cells.are_written):
            return False
        if _are_times_of_day(cells) and not _NAME.search(words_of(cells.name)):
            return False
        if is_typed:
            return True
        is_readable = cls(cells.name)._is_readable
        if not any(map(is_readable, [*cells.sampled][:50])):  # This rules out most text cheaply.
            return False
        # With one unit throughout, "45 m" is a number, and may be metres.
        units = {unit[0] for cell in cells.sampled for unit in re.findall(r"[a-z:P]+", cell)}
        varied = len(units) > 1 or bool(units & {":", "P"})
        return varied and cells.mostly(is_readable, cls.kind)

    def adapted(self, cells: Cells) -> Self:
        super().adapted(cells)
        if len(cells.declared) > 1:
            return replace(self, in_hours="hours" in cells.declared)
        if cells.are_written and any(map(_TWO_PARTS.fullmatch, cells.sampled)):
            parts = "hours and minutes" if self._in_hours else "minutes and seconds"
            other = "duration:minutes" if self._in_hours else "duration:hours"
            cells.guess(f"Took durations in two parts for {parts}: {{}}.", other)
        return self

    @property
    def _in_hours(self) -> bool:
        """No cell can show what 3:45 means, so the column's name decides unless the user has."""
        named = re.search(r"\b(?:hours?|hrs?|hh?)\b", words_of(self.name))
        return bool(named) if self.in_hours is None else self.in_hours

    def _read(self, cell: str) -> timedelta | None:
        with suppress(ValueError, OverflowError):
            if short := _TWO_PARTS.fullmatch(cell):
                length = timedelta(minutes=int(short[2]), seconds=float(short[3]))
                return length * (60 if self._in_hours else 1) * (-1 if short[1] else 1)
            if _ISO.fullmatch(cell):
                return pd.Timedelta(cell).to_pytimedelta()
            if _DURATION.fullmatch(cell := cell.lower()):
                cell = _UNIT.sub(lambda m: "ms" if m[0] == "ms" else _AS_PANDAS[m[0][0]], cell)
                return pd.Timedelta(cell).to_pytimedelta()
        return None

    def numbers(self, values: pd.Series) -> np.ndarray:
        return seconds(values)[:, None]

    def spell_monitored(self, value: float) -> str:
        return spelled(value)

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        return (numbers[:, 0] * 1e3).round().astype(np.int64).astype("timedelta64[ms]")


def _are_times_of_day(cells: Cells) -> bool:
    """Whether cells like 8:30 all fit on a clock, and a quarter of them are after `_MORNING`."""
    if cells.holds.startswith("timedelta"):  # `read_table` gives both kinds as timedeltas.
        hours = pd.to_timedelta(cells.raw_sample).total_seconds() / 3_600
        return 0 <= hours.min() <= hours.max() <= 24 and 4 * (hours >= _MORNING).mean() >= 1
    timed = [cell for cell in cells.sampled.elements() if re.match(r"\d+:\d", cell)]
    if 2 * len(timed) < cells.sampled.total() or not all(map(is_time, timed)):
        return False
    return 4 * sum(int(cell.partition(":")[0]) >= _MORNING for cell in timed) >= len(timed)
