"""Lengths of time: "2h 50m", "3:26:23", "PT5M" and timedeltas."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect
from crsom.schema.cells import Cells
from crsom.schema.column import Column
from crsom.schema.kinds.clock import is_time, seconds, spelled, timed_aspect
from crsom.schema.notes import Notes
from crsom.schema.spelling import words_of

_UNIT = re.compile(
    r"ms|w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
)
_AS_PANDAS = {"w": "W", "d": "days", "h": "h", "m": "min", "s": "s"}
_SHORT = re.compile(r"(-?)(\d+):([0-5]\d(?:\.\d+)?)")
_DURATION = re.compile(
    rf"-?(?=\d)(?:\d+(?:\.\d+)? ?(?:{_UNIT.pattern}),? ?)*(?:\+?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?)?"
)
_ISO = re.compile(r"P(?=.*\d)(?:\d+D)?T(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?")
_NAME = re.compile(r"duration|elapsed|length|\b(?:lap|pace|runtime)\b")
# A day's business is seldom over by this hour, and a race or a call seldom lasts as long.
_MORNING = 7


@record()
class Duration(Column):
    """A model reads it in seconds."""

    kind = "duration"

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        is_typed = cells.holds.startswith("timedelta")
        if cells.are_labels or not (is_typed or cells.are_written):
            return False
        if _are_times_of_day(cells) and not _NAME.search(words_of(cells.name)):
            return False
        if is_typed:
            return True
        read = cls(cells.name)._read
        some = [cell for cell in list(cells.sampled)[:50] if read(cell) is not None]
        if not some:
            return False
        # With one unit throughout, "45 m" is a number, and may be metres.
        units = {unit[0] for cell in cells.sampled for unit in re.findall(r"[a-z:P]+", cell)}
        varied = len(units) > 1 or bool(units & {":", "P"})
        return varied and cells.mostly(lambda cell: read(cell) is not None, cls.kind)

    def adapted(self, cells: Cells) -> Self:
        if not cells.holds.startswith("timedelta"):
            cells.require(lambda cell: self._read(cell) is not None, self.kind)
            if cell := next(filter(_SHORT.fullmatch, cells.sampled), None):
                parts = "hours and minutes" if self._in_hours else "minutes and seconds"
                topic = f"Column {self.name!r}: took durations in two parts for {parts}"
                cells.notes.add(topic, cell=cell, warn=False)
        return self

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        if infer_dtype(cells).startswith("timedelta"):
            return pd.to_timedelta(cells).astype("timedelta64[us]")
        return self._read_rest(cells, np.full(len(cells), None, "m8[us]"), self._read, notes)

    @property
    def _in_hours(self) -> bool:
        return bool(re.search(r"\b(?:hours?|hrs?|hh?)\b", words_of(self.name)))

    def _read(self, cell: str) -> timedelta | None:
        with suppress(ValueError, OverflowError):
            if short := _SHORT.fullmatch(cell):
                length = timedelta(minutes=int(short[2]), seconds=float(short[3]))
                return length * (60 if self._in_hours else 1) * (-1 if short[1] else 1)
            if _ISO.fullmatch(cell):
                return pd.Timedelta(cell).to_pytimedelta()
            if _DURATION.fullmatch(cell := cell.lower()):
                cell = _UNIT.sub(
                    lambda unit: "ms" if unit[0] == "ms" else _AS_PANDAS[unit[0][0]], cell
                )
                return pd.Timedelta(cell).to_pytimedelta()
        return None

    def numbers(self, values: pd.Series) -> np.ndarray:
        return seconds(values)[:, None]

    def spell_monitored(self, gauge: float) -> str:
        return spelled(gauge)

    def spell(self, values: pd.Series) -> list[str]:
        return [spelled(length) for length in np.nan_to_num(seconds(values)).tolist()]

    def aspects(self, values: pd.Series) -> list[Aspect]:
        return [timed_aspect(self, values, 60)]

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        return (numbers[:, 0] * 1e3).round().astype(np.int64).astype("timedelta64[ms]")


def _are_times_of_day(cells: Cells) -> bool:
    """Whether cells like 8:30 all fit on a clock, and a quarter lie past the small hours."""
    if cells.holds.startswith("timedelta"):  # as `read_table` gives both kinds
        hours = pd.to_timedelta(cells.some).total_seconds() / 3_600
        return 0 <= hours.min() <= hours.max() <= 24 and 4 * (hours >= _MORNING).mean() >= 1
    timed = [cell for cell in cells.sampled.elements() if re.match(r"\d+:\d", cell)]
    if 2 * len(timed) < cells.sampled.total() or not all(map(is_time, timed)):
        return False
    return 4 * sum(int(cell.partition(":")[0]) >= _MORNING for cell in timed) >= len(timed)
