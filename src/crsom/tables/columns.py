"""What a column of text holds, and its values. Each distinct cell is looked at only once."""

import re
from collections import Counter
from collections.abc import Collection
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
TRUTH = {"true": 1.0, "false": 0.0}


@dataclass
class Column:
    """How to read one column. It learns what it is not told from the first cells that it sees."""

    name: str
    kind: Kind | None = None
    mark: str | None = None
    day_first: bool | None = None
    missing: frozenset[str] = NOT_AVAILABLE
    categories: Collection[str] = ()
    unit: str = ""
    seen: bool = False
    doubtful_date: tuple[int, str] | None = None

    @property
    def settled(self) -> bool:
        return self.seen and self.doubtful_date is None

    def learn(self, cells: pd.Series, notes: Notes) -> None:
        if cells.dtype.kind in "iufM":
            self.seen = bool(cells.notna().any())
            if self.seen and self.kind in (None, "label"):
                self.kind = "date" if cells.dtype.kind == "M" else "number"
            return
        cells = cells.dropna()
        counts = Counter(map(tidy, cells.iloc[:: len(cells) // CELLS_JUDGED + 1].astype(str)))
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
            elif self.kind == "label" and not ("None" in counts and len(values) <= FEW_VALUES):
                self.kind = "number" if self._infer(values, notes) == "number" else "label"
        year_first = all(cell[:4].isdigit() for cell in values)
        if self.kind == "date" and self.day_first is None and not year_first:
            self._learn_date_order(cells.drop_duplicates())

    def _infer(self, values: Counter[str], notes: Notes) -> Kind | None:
        total = values.total()
        if _are_codes(values) or not re.search(r"\d", "".join(values)):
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
            notes.add(topic, example=example, warning=False)
        return None

    def _check(self, values: Counter[str]) -> None:
        test = is_date if self.kind == "date" else is_number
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
        text = [tidy(str(cell)) for cell in distinct.tolist()]
        if self.kind in ("number", "date", None):
            values = self._dates(text) if self.kind == "date" else self._numbers(text)
            odd = [at for at in np.flatnonzero(values.isna()) if text[at] not in NO_VALUE]
            if odd:
                topic = f"Column {self.name!r}: blanked cells that are not {self.kind or 'number'}s"
                notes.add(topic, cells.index[np.isin(codes, odd)].tolist(), example=text[odd[0]])
        else:
            values = self._words(text)
        return values.reindex(codes).set_axis(cells.index)

    def _words(self, text: list[str]) -> pd.Series:
        known = set(self.categories)
        words = [None if cell in self.missing and cell not in known else cell for cell in text]
        alike = index_by_fold(known)
        for at, word in enumerate(words if known else ()):
            key = fold(word)
            if word and len(alike.get(key, ())) == 1 and not GENOTYPE.fullmatch(key):
                words[at] = alike[key][0]
        return pd.Series(words, dtype=str)

    def _numbers(self, text: list[str]) -> pd.Series:
        mark = self.mark or "."
        values = np.full(len(text), np.nan)
        if mark == ".":
            values[:] = pd.to_numeric(np.array(text, dtype=object), errors="coerce")
        for at in np.flatnonzero(np.isnan(values)):
            cell = text[at].removesuffix(self.unit)
            # "12,5" among points can mean only one thing, so the other mark is tried second.
            readings = number(cell, mark), number(cell, ".,"[mark == "."]), TRUTH.get(cell.lower())
            values[at] = next((value for value in readings if value is not None), np.nan)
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
        return dates.dt.tz_convert(None).astype("datetime64[us]")


def missing_cells(kind: Kind | None) -> frozenset[str]:
    """The cells that mean nothing in a text column: a class or an id may be called NA."""
    return BLANK if kind in ("label", "id", "group") else NOT_AVAILABLE


def _common_unit(values: Counter[str]) -> str:
    """The unit that follows nearly every number, as in "12 kg", or nothing."""
    units = Counter(found[0] for cell in values if (found := UNIT.search(cell)))
    unit, count = max(units.items(), key=lambda item: item[1], default=("", 0))
    return unit if count >= 0.8 * len(values) else ""


def _are_codes(values: Counter[str]) -> bool:
    """Whether digits would be lost as numbers. Months and hours (01, 02) recur, and are numbers."""
    digits = [cell for cell in values if cell.isdigit()]
    shortest = 2 if values.total() == len(values) else 3
    return 2 * len(digits) > len(values) and any(
        len(cell) > 15 or (cell[0] == "0" and len(cell) >= shortest) for cell in digits
    )
