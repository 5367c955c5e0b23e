"""Dates, with or without a time. Those with a time zone are converted to UTC."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.errors import InputError
from crsom.runtime.records import record
from crsom.schema.cells import Cells
from crsom.schema.column import Column
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.derived.calendar import DAY, YEAR_DAYS, Calendar, epoch_seconds
from crsom.schema.kinds.clock import time_of_day
from crsom.schema.notes import Notes
from crsom.schema.spelling import distinct, words_of

# The beginnings of pandas' names for types that are dates already.
_TYPES = ("date", "period")
# An ISO 8601 date with no zone or in UTC. These take the fast path through pandas.
_ISO = re.compile(r"(\d{4}-[01]\d-[0-3]\d(?:[T ]\d\d:\d\d(?::[\d.]+)?)?)(?:Z|\+00:00| UTC)?")
# A spreadsheet's serial number for a date: its count of days, for the years 1927 to 2091.
_SERIAL = re.compile(r"[1-6]\d{4}(?:\.\d+)?")
# Words in a column's name which allow such numbers to be dates. "Year to date" does not.
_DATE_NAME = re.compile(r"(?<!to )\b(?:date|datum|fecha|dob|birthda(?:te|y))\b")
# How many years ahead a two-digit year may be, by a pattern in the column's name. Births are in the
# past, and due dates may be far off.
_YEARS_AHEAD = {r"birth|\b(?:born|dob)\b": 0, r"\bdue\b|expir|matur": 40, "": 10}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?[eo]m?ber)?"
# Any other date: an optional weekday, the date in numbers or with a month's name, and an optional
# time and zone. The groups are the date, the time, and the zone's hours and minutes.
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日? | (?:19|20)\d\d(?:[-/]\d\d|年\d\d?月) | \d\d?/(?:19|20)\d\d
    | \d\d?[-/]\d\d?[-/]\d\d(?:\d\d)? | \d\d?\.\ ?\d\d?\.\ ?\d{{4}} | \d\d\.\d\d\.\d\d
    | (?:\d+(?:st|nd|rd|th)?[-/.\ ]*{_MONTH}|{_MONTH}[-/.\ ]+\d\d?(?:st|nd|rd|th)?\b)[-/.,\ ]*\d+
    | {_MONTH}(?:-\d\d|[-/.,\ ]+\d{{4}}))
    (?:(?:t|:|,?\ )(\d\d?:[\d:.]+(?:\ ?[ap]m)?)\ ?(?:z|utc|gmt)?(?:([+-]\d\d?):?(\d\d)?)?)?""",
    re.VERBOSE,
)
# The start of a date such as 31.01.2024.
_POINTS = re.compile(r"\d\d?\.")
# Swaps the day and the month in a query, since pandas reads the month first wherever it can.
_MONTH_FIRST = (
    ".astype('string').str.replace('^([0-9]{1,2})[./-]([0-9]{1,2})[./-]', r'\\2/\\1/', regex=True)"
)
# The `strptime` format for each shape of date. In a shape, Y is a four-digit year, b is a month's
# name, and n is any other number.
_FORMATS = {"Ynn": "%Y %m %d", "Ybn": "%Y %m %d", "nbY": "%d %m %Y", "nbn": "%d %m %y"}
_FORMATS |= {"bnY": "%m %d %Y", "bnn": "%m %d %y", "nnY": "%m %d %Y", "nnn": "%m %d %y"}
_FORMATS |= {"bY": "%m %Y", "nY": "%m %Y", "bn": "%m %y", "Yn": "%Y %m"}


@record("day_first points held_as latest")
class Date(Column):
    """A point in time, which a model reads as seconds since 1970."""

    # New rows' dates may be up to 20 years later than the training rows' without being drift.
    kind, sides, advances = "date", ("before", "after"), 20 * YEAR_DAYS * DAY
    #: Whether 01/02/2024 is in February, if any cell has shown it.
    day_first: bool | None = None
    #: Whether the cells were written with points, as in 31.01.2024.
    points: bool = False
    #: How the table stored them: "dates", "zoned" dates or "text". A rule's query depends on it.
    held_as: str = "dates"
    #: A little after the last training date, in seconds. Later dates are clipped to it, because new
    #: rows are usually all later, and a trend should not be extrapolated.
    latest: float | None = None

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.holds.startswith(_TYPES) or cells.are_labels:
            return cells.holds.startswith(_TYPES)
        named = _DATE_NAME.search(words_of(cells.name)) and cells.holds != "categorical"
        # Numbers that are all below 26,000 (the year 1971) are more likely days since 1960 or 1970.
        late = named and max(filter(_SERIAL.fullmatch, cells.sampled), default="") > "26000"
        serials = late and all(is_date(cell, serial=True) for cell in cells.sampled)
        return bool(serials) or cells.mostly(is_date, cls.kind)

    def adapted(self, cells: Cells) -> Self:
        if cells.holds.startswith(_TYPES):
            zoned = isinstance(cells.dtype, pd.DatetimeTZDtype)
            held_as = "zoned" if zoned else "dates" if cells.dtype.kind == "M" else "text"
            return replace(self, held_as=held_as)
        cells.require(partial(is_date, serial=True), self.kind)
        points, earlier = any(map(_POINTS.match, cells.sampled)), self.day_first
        # If the separator has changed, another program wrote these, and may use another order.
        if earlier is not None and points != self.points:
            earlier = points or None
        orders = cells.style.day_first, _order_shown(cells), earlier
        order = next((order for order in orders if order is not None), None)
        return replace(self, day_first=order, points=points, held_as="text")

    def is_ambiguous(self, cells: Cells) -> bool:
        unsettled = cells.style.day_first is None and _order_shown(cells) is None
        return unsettled and any(map(_is_ambiguous, cells.sampled))

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        if infer_dtype(cells) == "period":
            cells = cells.astype(pd.PeriodDtype(cells.dropna().iloc[0].freq)).dt.to_timestamp()
        if cells.dtype.kind == "M":
            naive = isinstance(cells.dtype, np.dtype)
            dates = cells if naive else pd.to_datetime(cells, utc=True).dt.tz_convert(None)
            return dates if dates.dtype == "datetime64[us]" else dates.astype("datetime64[us]")
        places, spellings = distinct(cells)
        iso = [match and match[1] for match in map(_ISO.fullmatch, [*spellings, ""])]
        dates = pd.to_datetime(iso, format="ISO8601", errors="coerce", cache=False)
        for at in np.flatnonzero(dates.isna()[:-1]) if self.day_first is None else ():
            if _is_ambiguous(spellings[at]):
                raise InputError(
                    f"In column {self.name!r}, {notes.place} {cells.index[places == at][0]}, "
                    f"{spellings[at]!r} could have the day or the month first, and no other date "
                    "settles it. Give --day-first or --month-first or, in Python, convert it with "
                    "pandas.to_datetime."
                )
        name = words_of(self.name)
        ahead = next(years for words, years in _YEARS_AHEAD.items() if re.search(words, name))
        today = date.today()
        latest = date(today.year + ahead, 12, 31) if ahead else today
        read = partial(_read, day_first=self.day_first, latest=latest)
        return self._read_rest(cells, dates.to_numpy("datetime64[us]")[places], read, notes)

    def learn(self, values: pd.Series) -> Self:
        times = self.monitored_values(values.dropna())
        if not len(times) or not np.ptp(times):
            return self
        # Round up by as much as a twentieth of the range, so that no row's date is revealed.
        step = 2 ** np.floor(np.log2(np.ptp(times) / 20))
        return replace(self, latest=float((times.max() // step + 1) * step))

    def extended(self, values: pd.Series) -> Self:
        """Stop clipping, because a stream's scaling follows its dates as they advance."""
        return replace(self, latest=None)

    def spell(self, values: pd.Series) -> list[str]:
        timed = (values.dropna() != values.dropna().dt.normalize()).any()
        written = values.dt.strftime("%Y-%m-%d %H:%M" if timed else "%Y-%m-%d")
        return (values.dt.day_name() + " " + written).tolist()

    def spell_monitored(self, value: float) -> str:
        return str(np.datetime64(round(value), "s"))[:-3].replace("T", " ")

    @property
    def query_conversion(self) -> str:
        """What follows the column's name in a `DataFrame.query` expression, to make it dates."""
        if self.held_as != "text":
            return ".dt.tz_convert(None)" if self.held_as == "zoned" else ""
        swapped = _MONTH_FIRST if self.day_first or (self.points and self.day_first is None) else ""
        return f"{swapped}.astype('datetime64[us]')"

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        calendar = Calendar.learn(self.name, values)
        return Derivation(calendar) if calendar else None

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        return epoch_seconds(values)

    def numbers(self, values: pd.Series) -> np.ndarray:
        return self.capped(self.monitored_values(values))[:, None]

    def capped(self, times: Any) -> Any:
        """Clip seconds since 1970 to `latest`. ONNX export traces this."""
        return times if self.latest is None else np.where(times > self.latest, self.latest, times)

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        return numbers[:, 0].round().astype(np.int64).astype("datetime64[s]")


def is_date(cell: str, serial: bool = False) -> bool:
    """Whether the cell is a date in either order. `serial` allows a spreadsheet's day number."""
    quick = _ISO.fullmatch(cell) or (serial and _SERIAL.fullmatch(cell))
    return bool(quick or _read(cell, True, serial=False) or _read(cell, False, serial=False))


def _is_ambiguous(cell: str) -> bool:
    """Whether the cell's meaning depends on whether the day or the month comes first."""
    return not cell[:4].isdigit() and _read(cell, True) != _read(cell, None)


def _order_shown(cells: Cells) -> bool | None:
    """Whether the day comes first, by the first cell that can be read only one way; or None."""
    spellings = () if all(cell[:4].isdigit() for cell in cells.sampled) else cells.counts
    orders = ((bool(_read(cell, True)), bool(_read(cell, False))) for cell in spellings)
    return next((by_day for by_day, by_month in orders if by_day != by_month), None)


def _read(
    cell: str, day_first: bool | None, latest: date = date(2099, 12, 31), serial: bool = True
) -> Any:
    """Parse a cell as a datetime, or return None. A two-digit year is no later than `latest`."""
    if serial and _SERIAL.fullmatch(cell):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(cell) * DAY))
    if match := _DATE.fullmatch(cell.lower()):
        day, time, hours, minutes = match.groups("")
        zone = timedelta(hours=int(hours or 0), minutes=int(hours[:1] + (minutes or "0")))
        with suppress(KeyError, ValueError, OverflowError):
            since = time_of_day(time or "0:00")
            return None if since is None else _day(day, day_first, latest) + (since - zone)
    return None


@lru_cache(1 << 14)
def _day(text: str, day_first: bool | None, latest: date) -> datetime:
    """Parse the date part of a cell. If no order is given, points mean that the day is first."""
    parts = re.findall(rf"\d+|{'|'.join(_MONTHS)}", text)
    shape = "".join("b" if part.isalpha() else "Y" if len(part) == 4 else "n" for part in parts)
    if shape.startswith("nn") and (day_first or (day_first is None and "." in text)):
        parts[:2] = parts[1::-1]
    # Months are passed as numbers, because strptime would expect names in the locale's language.
    numbers = " ".join(str(_MONTHS.index(part) + 1) if part.isalpha() else part for part in parts)
    day = datetime.strptime(numbers, _FORMATS[shape])
    if "Y" in shape:
        return day
    # For a two-digit year, choose the latest century that does not put the date after `latest`.
    is_later = (day.month, day.day) > (latest.month, latest.day)
    return day.replace((last := latest.year - is_later) - (last - day.year) % 100)
