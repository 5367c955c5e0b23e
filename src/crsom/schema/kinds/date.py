"""Dates, with or without a time. A time is the local clock's, as it is written."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.api.typing import NaTType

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
# An ISO 8601 date, which takes the fast path through pandas. The groups are the date with its time,
# and any offset from UTC that is not zero.
_ISO = re.compile(
    r"(\d{4}-[01]\d-[0-3]\d(?:[T ]\d\d:\d\d(?::[\d.]+)?)?)(?:Z|\+00:00| UTC|([+-]\d\d:\d\d))?"
)
# A time and the zone that follows it. Replacing a match by its group drops the zone.
_ZONED = "(:[0-9.]+(?: ?[AaPp][Mm])?) ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9:]+)$"
# The end of a time whose offset from UTC is not zero.
_OFFSET = re.compile(r"[+-][0:]*[1-9][\d:]*$")
# A spreadsheet's serial number for a date: its count of days, for the years 1927 to 2091.
_SERIAL = re.compile(r"[1-6]\d{4}(?:\.\d+)?")
# The day from which serial numbers count.
_DAY_ZERO = datetime(1899, 12, 30)
# Words in a column's name which allow such numbers to be dates. "Year to date" does not.
_DATE_NAME = re.compile(r"(?<!to )\b(?:date|datum|fecha|dob|birthda(?:te|y))\b")
# How many years ahead a two-digit year may be, by a pattern in the column's name. Births are in the
# past, and due dates may be far off. No cell can show its century, so this guess is recorded.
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
    | {_MONTH}(?:-\d\d|[-/.,\ ]+\d{{4}}) | (?:19|20)\d\d[-\ ]{_MONTH})
    (?:(?:t|:|,?\ )(\d\d?:[\d:.]+(?:\ ?[ap]m)?)\ ?(?:z|utc|gmt)?(?:([+-]\d\d?):?(\d\d)?)?)?""",
    re.VERBOSE,
)
# The start of a date such as 31.01.2024.
_POINTS = re.compile(r"\d\d?\.")
# Swaps the day and the month in a query, since pandas reads the month first wherever it can.
_MONTH_FIRST = "'^([0-9]{1,2})[./-]([0-9]{1,2})[./-]', r'\\2/\\1/'"
# The `strptime` format for each shape of date. In a shape, Y is a four-digit year, b is a month's
# name, and n is any other number.
_FORMATS = {"Ynn": "%Y %m %d", "Ybn": "%Y %m %d", "nbY": "%d %m %Y", "nbn": "%d %m %y"}
_FORMATS |= {"bnY": "%m %d %Y", "bnn": "%m %d %y", "nnY": "%m %d %Y", "nnn": "%m %d %y"}
_FORMATS |= {"bY": "%m %Y", "nY": "%m %Y", "bn": "%m %y", "Yn": "%Y %m", "Yb": "%Y %m"}


@record("day_first points held_as latest in_utc century_end")
class Date(Column):
    """A point in time, which a model reads as seconds since 1970."""

    # New rows' dates may be up to 20 years later than the training rows' without being drift.
    kind, sides, advances = "date", ("before", "after"), 20 * YEAR_DAYS * DAY
    forms = r"day-first|month-first|utc|\d{4}"
    #: Whether 01/02/2024 is in February, if any cell has shown it.
    day_first: bool | None = None
    #: Whether the cells were written with points, as in 31.01.2024.
    points: bool = False
    #: How the table stored them: "dates", "zoned" dates, "text" or "zoned text". A rule's query
    #: depends on it.
    held_as: str = "dates"
    #: A little after the last training date, in seconds. Later dates are clipped to it, because new
    #: rows are usually all later, and a trend should not be extrapolated.
    latest: float | None = None
    #: Whether times with a zone are converted to UTC. Otherwise the zone is dropped.
    in_utc: bool = False
    #: The last day, in ISO 8601, that a two-digit year can mean. If None, it follows from today.
    century_end: str | None = None

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.holds.startswith(_TYPES) or cells.are_labels:
            return cells.holds.startswith(_TYPES)
        named = _DATE_NAME.search(words_of(cells.name)) and cells.holds != "categorical"
        serials = named and [*map(float, filter(_SERIAL.fullmatch, cells.sampled))]
        if serials and all(is_date(cell, serial=True) for cell in cells.sampled):
            # Amounts can have such a name too, but they seldom all lie in so narrow a range.
            first, last = (_DAY_ZERO + timedelta(days) for days in (min(serials), max(serials)))
            if first.year >= 2000 and last.year <= date.today().year + 1:
                cells.guess("Read as a spreadsheet's serial dates: {}.", "number", warns=True)
                return True
            cells.guess("Read as numbers, and not as a spreadsheet's serial dates: {}.", "date")
        return cells.mostly(is_date, cls.kind)

    def adapted(self, cells: Cells) -> Self:
        """Infer how the dates are stored, and the order of day and month."""
        new = self if self.century_end else self._with_forms(cells)
        if cells.holds.startswith(_TYPES):
            held_as = "dates" if cells.dtype.kind == "M" else "text"
            held_as = "zoned" if isinstance(cells.dtype, pd.DatetimeTZDtype) else held_as
        else:
            cells.require(partial(is_date, serial=True), self.kind)
            new, held_as = new._with_order(cells), "text"
        if held_as == "text" and any(re.search(_ZONED, cell) for cell in cells.sampled):
            held_as = "zoned text"
        if "zoned" in held_as and not new.in_utc and any(map(_OFFSET.search, cells.sampled)):
            cells.guess("Read as the local clock's time, without the zone: {}.", "date:utc")
        return replace(new, held_as=held_as)

    def _with_forms(self, cells: Cells) -> Self:
        """Settle the zone and the century, which the model keeps, and record a guessed century."""
        year = next(filter(str.isdigit, cells.declared), None)
        end = date(max(int(year), 100), 12, 31) if year else self._last_day
        written = (cell for cell in cells.sampled if cells.are_written and not cell[:4].isdigit())
        if not year and any(_has_short_year(cell) for cell in written):
            decision = f"Read two-digit years as {end.year - 99} to {end.year}: {{}}."
            cells.guess(decision, "date:LAST_YEAR")
        return replace(self, in_utc=self.in_utc or "utc" in cells.declared, century_end=str(end))

    def _with_order(self, cells: Cells) -> Self:
        """Settle whether the day comes first: by the user's word, the cells, or training."""
        points, earlier = any(map(_POINTS.match, cells.sampled)), self.day_first
        # If the separator has changed, another program wrote these, and may use another order.
        if earlier is not None and points != self.points:
            earlier = points or None
        stated = cells.style.day_first
        if {"day-first", "month-first"} & {*cells.declared}:
            stated = "day-first" in cells.declared
        orders = stated, _order_shown(cells), earlier
        order = next((order for order in orders if order is not None), None)
        written = (cell for cell in cells.sampled if not cell[:4].isdigit())
        if stated is None and any(_read(cell, True) != _read(cell, False) for cell in written):
            first = "day" if order or (points and order is None) else "month"
            how = "in other columns' order" if order is None and not points else f"{first} first"
            cells.guess(f"Read as dates, {how}: {{}}.", "date:day-first", "date:month-first")
        return replace(self, day_first=order, points=points)

    @property
    def _last_day(self) -> date:
        """The last day that a two-digit year can mean."""
        if self.century_end:
            return date.fromisoformat(self.century_end)
        name, today = words_of(self.name), date.today()
        ahead = next(years for words, years in _YEARS_AHEAD.items() if re.search(words, name))
        return date(today.year + ahead, 12, 31) if ahead else today

    def is_ambiguous(self, cells: Cells) -> bool:
        unsettled = cells.style.day_first is None and _order_shown(cells) is None
        return unsettled and any(map(_is_ambiguous, cells.sampled))

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        if infer_dtype(cells) == "period":
            cells = cells.astype(pd.PeriodDtype(cells.dropna().iloc[0].freq)).dt.to_timestamp()
        if cells.dtype.kind == "M":
            if not isinstance(cells.dtype, np.dtype):  # They have a zone, or are Arrow's.
                cells = pd.Series(pd.DatetimeIndex(cells), cells.index)
                cells = pd.to_datetime(cells, utc=self.in_utc).dt.tz_localize(None)
            return cells if cells.dtype == "datetime64[us]" else cells.astype("datetime64[us]")
        places, spellings = distinct(cells)
        matches = map(_ISO.fullmatch, [*spellings, ""])
        iso = [match[1] if match and not (self.in_utc and match[2]) else None for match in matches]
        dates = pd.to_datetime(iso, format="ISO8601", errors="coerce", cache=False)
        for at in np.flatnonzero(dates.isna()[:-1]) if self.day_first is None else ():
            if _is_ambiguous(spellings[at]):
                raise InputError(
                    f"In column {self.name!r}, {notes.place} {cells.index[places == at][0]}, "
                    f"{spellings[at]!r} could have the day or the month first, and no other date "
                    "settles it. Give --day-first or --month-first or, in Python, the kind "
                    "'date:day-first' or 'date:month-first'."
                )
        read = partial(_read, day_first=self.day_first, latest=self._last_day, in_utc=self.in_utc)
        return self._read_rest(cells, dates.to_numpy("datetime64[us]")[places], read, notes)

    def lone_values(self, cell: Any) -> Any:
        if isinstance(cell, str):  # Text will do if the order of day and month makes no difference.
            first, second = (_read(cell, x, self._last_day, self.in_utc) for x in (True, False))
            return np.array([first], "datetime64[us]") if first and first == second else None
        if not isinstance(cell, pd.Timestamp | NaTType):
            return None
        cell = cell.tz_convert(None) if self.in_utc and cell.tzinfo else cell.tz_localize(None)
        return cell.to_numpy()[None]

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
        if "text" not in self.held_as:
            zoned = ".dt.tz_convert(None)" if self.in_utc else ".dt.tz_localize(None)"
            return zoned if self.held_as == "zoned" else ""
        steps = [_MONTH_FIRST] if self.day_first or (self.points and self.day_first is None) else []
        steps += [f"'{_ZONED}', r'\\1'"] if "zoned" in self.held_as and not self.in_utc else []
        replaced = "".join(f".astype('string').str.replace({step}, regex=True)" for step in steps)
        return f"{replaced}.astype('datetime64[us]')"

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
    return bool(
        quick or (not _SERIAL.fullmatch(cell) and (_read(cell, True) or _read(cell, False)))
    )


def _is_ambiguous(cell: str) -> bool:
    """Whether the cell's meaning depends on whether the day or the month comes first."""
    return not cell[:4].isdigit() and _read(cell, True) != _read(cell, None)


def _has_short_year(cell: str) -> bool:
    """Whether the cell's meaning depends on the century that two-digit years are given."""
    return any(_read(cell, order) != _read(cell, order, date.max) for order in (True, False))


def _order_shown(cells: Cells) -> bool | None:
    """Whether the day comes first, by the first cell that can be read only one way; or None."""
    spellings = () if all(cell[:4].isdigit() for cell in cells.sampled) else cells.counts
    orders = ((bool(_read(cell, True)), bool(_read(cell, False))) for cell in spellings)
    return next((by_day for by_day, by_month in orders if by_day != by_month), None)


def _read(
    cell: str, day_first: bool | None, latest: date = date(2099, 12, 31), in_utc: bool = False
) -> Any:
    """Parse a cell as a datetime, or return None. A two-digit year is no later than `latest`."""
    if _SERIAL.fullmatch(cell):
        return _DAY_ZERO + timedelta(seconds=round(float(cell) * DAY))
    if match := _DATE.fullmatch(cell.lower()):
        day, time, hours, minutes = match.groups("")
        zone = timedelta(hours=int(hours or 0), minutes=int(hours[:1] + (minutes or "0")))
        with suppress(KeyError, ValueError, OverflowError):
            since = time_of_day(time or "0:00")
            return None if since is None else _day(day, day_first, latest) + (since - zone * in_utc)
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
