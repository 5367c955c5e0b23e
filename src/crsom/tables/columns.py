"""What a column of text holds, and its values. Each distinct cell is looked at only once."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from crsom.core.errors import InputError
from crsom.tables.cells import (
    BLANK,
    NO_VALUE,
    NOT_AVAILABLE,
    decimal_mark,
    is_date,
    is_number,
    iso_date,
    number,
    tidy,
)
from crsom.tables.names import GENOTYPE, fold, index_by_fold
from crsom.tables.notes import Notes

Kind = Literal["number", "date", "category", "label", "id", "group"]

CELLS_JUDGED = 2_000
FEW_VALUES = 10
UNIT = re.compile(r"(?<=\d)(?: [^\W\d]|[°µ]|(?=[kcm]?[gml]$))[^\s,.]*$")
# A spreadsheet's count of days, from 1927 to 2091.
SERIAL = re.compile(r"[1-6]\d{4}(?:\.\d+)?")
TRUTH = {"true": 1.0, "false": 0.0}


@dataclass
class Column:
    """How to read one column. It learns what it is not told from the first cells that it sees."""

    name: str
    kind: Kind | None = None
    mark: str | None = None
    day_first: bool | None = None
    #: The spellings that a model knows.
    known: Collection[str] = ()
    #: Whether pandas parses it, so that there is nothing to learn or convert.
    parsed: bool = False
    unit: str = ""
    seen: bool = False
    doubtful_date: tuple[int, str] | None = None

    def __post_init__(self) -> None:
        # A class or an id may be called NA.
        self.missing = BLANK if self.kind in ("label", "id", "group") else NOT_AVAILABLE

    def learn(self, cells: pd.Series, notes: Notes) -> None:
        if self.seen and not self.doubtful_date:
            return
        if cells.dtype.kind in "iufM":
            self.seen = bool(cells.notna().any())
            self.kind = self.kind or ("date" if cells.dtype.kind == "M" else None)
            return
        cells = cells.dropna()
        counts = Counter[str]()
        for cell, n in Counter(cells.iloc[:: len(cells) // CELLS_JUDGED + 1].tolist()).items():
            counts[tidy(str(cell))] += n
        values = Counter({cell: count for cell, count in counts.items() if cell not in NO_VALUE})
        if not self.seen and counts.keys() - self.missing:
            self.seen = True
            self.unit = _common_unit(values)
            values = Counter({cell.removesuffix(self.unit): n for cell, n in values.items()})
            self.mark = self.mark or decimal_mark(values)
            if self.kind in ("number", "date"):
                self._check(values)
            elif self.kind is None:
                self.kind = self._infer(values, notes) or "category"
                if self.kind == "number" and _are_codes(values, cells):
                    self.kind = "category"
            elif self.kind == "label" and not ("None" in counts and len(values) <= FEW_VALUES):
                numeric = self._infer(values, notes) == "number" and not _are_codes(values, cells)
                self.kind = "number" if numeric else "label"
        year_first = all(cell[:4].isdigit() for cell in values)
        if self.kind == "date" and self.day_first is None and not year_first:
            self._learn_date_order(cells.drop_duplicates())

    def _infer(self, values: Counter[str], notes: Notes) -> Kind | None:
        total = values.total()
        if not re.search(r"\d", "".join(values)):
            return None
        for kind, test in (("number", is_number), ("date", is_date)):
            odd = [count for cell, count in values.items() if not test(cell)]
            if 3 * sum(odd) > total:
                continue
            # A few stray cells are dirt. So are more among measurements ("<0.1"), but not
            # among a few levels (0, 1, 2, "3+") or when they are many and varied (ticket numbers).
            measured = len(values) - len(odd) > FEW_VALUES
            if self.kind == "label" and not measured and max(odd, default=0) > 1:
                return None  # a class among numbered classes
            if sum(odd) <= max(2, total / 50) or (
                measured and (len(odd) <= 3 or sum(odd) < total / 10)
            ):
                return "number" if kind == "number" else "date"
            example = next(cell for cell in values if not test(cell))
            topic = f"Column {self.name!r} is read as text, as many cells are not {kind}s"
            notes.add(topic, cell=example, warn=False)
        return None

    def _check(self, values: Counter[str]) -> None:
        test = (lambda x: is_date(x) or SERIAL.fullmatch(x)) if self.kind == "date" else is_number
        odd = [cell for cell in values.elements() if not test(cell) and cell.lower() not in TRUTH]
        if len(odd) > max(2, values.total() / 2):
            raise InputError(f"Column {self.name!r} should hold {self.kind}s, not {odd[0][:40]!r}.")

    def _learn_date_order(self, cells: pd.Series) -> None:
        for line, cell in cells.items():
            cell = tidy(str(cell))
            by_day, by_month = iso_date(cell, True), iso_date(cell, False)
            if bool(by_day) != bool(by_month):
                self.day_first, self.doubtful_date = bool(by_day), None
                return
            if by_day != iso_date(cell, None):
                self.doubtful_date = self.doubtful_date or (line, cell)

    def convert(self, cells: pd.Series, notes: Notes) -> pd.Series:
        """The column's values. A cell that cannot be its kind is blanked, with a note."""
        if cells.dtype.kind == "M":
            cells = cells.dt.tz_convert(None) if cells.dt.tz else cells
            if self.kind == "date":
                return cells.astype("datetime64[us]")
        codes, distinct = pd.factorize(cells)
        text = list(map(str, distinct.tolist()))
        plain = (joined := "".join(text)).isascii() and "\0" not in joined
        text = list(map(str.strip if plain else tidy, text))
        if self.kind in ("number", "date", None):
            values = self._dates(text) if self.kind == "date" else self._numbers(text)
            odd = [at for at in np.flatnonzero(values.isna()) if text[at] not in NO_VALUE]
            if odd:
                topic = f"Column {self.name!r}: blanked cells that are not {self.kind or 'number'}s"
                notes.add(topic, cells.index[np.isin(codes, odd)].tolist(), text[odd[0]])
        else:
            values = self._words(text)
        return values.reindex(codes).set_axis(cells.index)

    def _words(self, text: list[str]) -> pd.Series:
        words = pd.Series(text, dtype=str)
        alike = index_by_fold(self.known)
        spelled = {k: own[0] for k, own in alike.items() if not (own[1:] or GENOTYPE.fullmatch(k))}
        # A spreadsheet saves the code 01067 as 1067, and TRUE may come back as 1.
        short = Counter(key.lstrip("0") for key in alike if key.isdigit())
        for key, own in list(spelled.items()):
            if key.isdigit() and short[key.lstrip("0")] == 1:
                spelled.setdefault(key.lstrip("0") or "0", own)
            elif key in TRUTH and alike.keys() <= TRUTH.keys():
                spelled.setdefault(f"{TRUTH[key]:g}", own)
        if spelled:
            words = pd.Series([spelled.get(fold(word), word) for word in text], dtype=str)
        return words.mask(words.isin(self.missing.difference(self.known)))

    def _numbers(self, text: list[str]) -> pd.Series:
        mark = self.mark or "."
        values = np.full(len(text), np.nan)
        if mark == ".":
            values[:] = pd.to_numeric(np.array(text, dtype=object), errors="coerce")
        for at in np.flatnonzero(np.isnan(values)).tolist():
            cell = text[at].removesuffix(self.unit)
            # "12,5" among points can mean only one thing, so the other mark is tried second.
            if (value := number(cell, mark)) is None:
                value = number(cell, ".,"[mark == "."])
            values[at] = TRUTH.get(cell.lower(), np.nan) if value is None else value
        whole = np.all((np.abs(values) < 2**53) & (values == np.round(values)))
        return pd.Series(values.astype(np.int64) if whole else values)

    def _dates(self, text: list[str]) -> pd.Series:
        iso = [
            cell
            if cell[4:5] == "-" == cell[7:8] and cell[-1].isdigit()
            else iso_date(cell, self.day_first)
            for cell in text
        ]
        dates = pd.to_datetime(
            pd.Series(iso, dtype=object), format="ISO8601", errors="coerce", utc=True
        )
        dates = dates.dt.tz_convert(None).astype("datetime64[us]")
        days = {
            at: float(text[at]) for at in dates.index[dates.isna()] if SERIAL.fullmatch(text[at])
        }
        serials = pd.to_datetime(pd.Series(days, dtype=float), unit="D", origin="1899-12-30")
        return dates.fillna(serials.dt.round("s").astype(dates.dtype))


def settle(columns: Sequence[Column], decimal: str | None) -> None:
    """Decide what each column's own cells left open from the rest of the file."""
    orders = {column.day_first for column in columns} - {None}
    for column in columns:
        column.mark = column.mark or decimal
        if column.doubtful_date and len(orders) != 1:
            line, cell = column.doubtful_date
            raise InputError(
                f"In column {column.name!r}, line {line}, {cell!r} could have the day or the "
                "month first, and no other date settles it. Give --day-first or --month-first."
            )
        if column.doubtful_date:
            (column.day_first,) = orders


def _common_unit(values: Counter[str]) -> str:
    """The unit that follows nearly every number, as in "12 kg", or nothing."""
    units = Counter(found[0] for cell in values if (found := UNIT.search(cell)))
    unit, count = max(units.items(), key=lambda item: item[1], default=("", 0))
    return unit if count >= 0.8 * len(values) else ""


def _are_codes(values: Counter[str], cells: pd.Series) -> bool:
    """Whether digits would be lost as numbers. Months and hours (01, 02) recur, and are numbers."""
    code = rf"\n *(?:0\d{{{1 if values.total() == len(values) else 2},}}|\d{{16,}}) *\n"
    mostly_digits = 2 * sum(map(str.isdigit, values)) > len(values)
    return mostly_digits and bool(re.search(code, "\n".join(["", *map(str, cells.unique()), ""])))
