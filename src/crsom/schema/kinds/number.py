"""Numbers, however people write them."""

import re
from dataclasses import field, replace
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.errors import InputError, listing
from crsom.runtime.records import record
from crsom.schema import numerals
from crsom.schema.cells import FEW_VALUES, Cells
from crsom.schema.column import Column
from crsom.schema.derived import effects
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.magnitude import SYSTEMATIC_SHARE, Magnitude
from crsom.schema.notes import Notes
from crsom.schema.numerals import CENSORED, OTHER_MARK, SIGN, by_form, common_unit, number, unit_of
from crsom.schema.spelling import NO_VALUE, spellings_of

# The beginnings of pandas' names for types that are numbers already, or convert to them.
_TYPES = ("integer", "floating", "decimal", "mixed-integer-float", "timedelta", "empty")
# Up to this many cells are parsed faster one by one than through `read_regular`.
_FEW_CELLS = 100
# Among numbers, these words are read as 1 and 0.
_BOOLEANS = {"true": 1.0, "false": 0.0}


@record("decimal unit fraction size=magnitude reads_limits")
class Number(Column):
    """A column of numbers, which may be written with separators, a currency or a unit."""

    kind = "number"
    #: The decimal mark, if any cell has shown it.
    decimal: str | None = None
    #: The unit or sign that is written with each number, such as "kg", "%" or "$".
    unit: str = ""
    #: Whether the numbers are fractions of one, among which "15%" is 0.15.
    fraction: bool = False
    #: The training values' order of magnitude, against which new cells are checked.
    magnitude: Magnitude | None = None
    #: Whether a censored cell, such as "<0.3", is read at its limit. Otherwise it is blanked.
    reads_limits: bool = True
    #: Whether training may take whole numbers for category codes. It may not if they were declared.
    may_be_codes: bool = field(default=True, compare=False)

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {cells.name!r}.")
        if cells.holds.startswith("timedelta") and not cells.are_labels:
            return False
        if cells.holds.startswith(_TYPES) or not (cells.sampled or cells.counts):
            return True
        # Among a few labels, "None" is a class and not a gap.
        if cells.are_labels and len(cells.sampled) <= FEW_VALUES and "None" in cells.counts:
            return False
        # Most text is ruled out cheaply: a number has a digit after at most a currency code.
        if not any(re.match(r"\W*[A-Z]{,3}\W*\d", cell) for cell in [*cells.sampled][:50]):
            return False
        unit = common_unit(forms := by_form([*cells.sampled.elements()]))
        # Among measurements "<0.3" is censored, but among a few values, "<5" or ">2" is a level.
        measured = sum(not CENSORED.match(cell) for cell in cells.sampled) > FEW_VALUES
        read = cls(cells.name, unit="" if SIGN.match(unit) else unit, reads_limits=measured)._read
        clean = cells.are_written and None not in map(read, forms)
        numeric = clean or cells.mostly(lambda cell: read(cell) is not None, cls.kind)
        return numeric and not _are_codes(cells)

    def adapted(self, cells: Cells) -> Self:
        """Infer the unit and the decimal mark, and raise if they conflict with training's."""
        if cells.declared and self.may_be_codes:
            return replace(self, may_be_codes=False).adapted(cells)
        if not cells.are_written:
            return self
        written = spellings_of([cell for cell in cells.raw_sample if isinstance(cell, str)])
        forms = by_form([cell for cell in written if cell not in NO_VALUE])
        unit, style = self.unit or common_unit(forms), cells.style
        others = {cell: other for cell in forms if (other := unit_of(cell)) not in ("", unit)}
        if unit and sum(forms[cell] for cell in others) >= SYSTEMATIC_SHARE * len(cells.raw_sample):
            problem = f"is in {unit!r}, but has cells in {listing(sorted({*others.values()}))}"
            raise InputError(f"Column {self.name!r} {problem}. Write them all in that one unit.")
        mark = style.decimal or numerals.decimal_mark(map(numerals.without_unit, forms))
        new = replace(self, decimal=mark or style.usual_decimal or self.decimal, unit=unit)
        cells.require(lambda cell: new._read(cell) is not None, self.kind)
        if unit and not SIGN.match(unit):
            cells.guess("Read as numbers with a unit: {}.", "category")
        if unit == "%" != self.unit and (self.fraction or self._are_fractions(cells)):
            return replace(new, unit="", fraction=True)
        if self.magnitude and not (mark and all(unit_of(cell) == self.unit for cell in forms)):
            swapped = new if mark else replace(new, decimal=OTHER_MARK[new.decimal or "."])
            self.magnitude.check_cells(self.name, self.unit, written, new._read, swapped._read)
        return new

    def _are_fractions(self, cells: Cells) -> bool:
        """Whether the numbers without a percent sign, in training or else here, are at most 1."""
        if self.magnitude:
            return self.magnitude.high <= 0
        bare = [x for cell in cells.sampled if "%" not in cell and (x := self._read(cell))]
        return bool(bare) and max(map(abs, bare)) <= 1 > min(bare)

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        if cells.dtype.kind in "biuf":
            return cells
        if (holds := infer_dtype(cells)).startswith("timedelta"):
            return pd.to_timedelta(cells).dt.total_seconds()
        if holds == "string" and len(cells) > _FEW_CELLS:
            known = numerals.read_regular(cells, self.decimal or ".", self.unit)
        else:
            typed = np.array([holds.startswith(_TYPES) or isinstance(x, Real) for x in cells], bool)
            known = cells.astype(object).where(typed & cells.notna(), np.nan).to_numpy(float)
        values = self._read_rest(cells, known, self._read, notes)
        rest = cells[np.isnan(known) & ~np.isnan(values.to_numpy())].astype(str)
        if len(censored := rest[rest.str.match(CENSORED.pattern)]):
            topic = f"Column {self.name!r}: read censored cells at their limits"
            notes.add(topic, censored.index.tolist(), censored.iloc[0])
        whole = np.all((np.abs(floats := values.to_numpy()) < 2**53) & (floats == np.rint(floats)))
        return values.astype(np.int64) if whole else values

    def spell(self, values: pd.Series) -> list[str]:
        return [self.with_unit(f"{value:.10g}") for value in self.numbers(values)[:, 0].tolist()]

    def spell_monitored(self, value: float) -> str:
        return self.with_unit(f"{value:z.12g}")

    def with_unit(self, number: str) -> str:
        if self.unit in ("", "%"):
            return number + self.unit
        return self.unit + number if SIGN.match(self.unit) else f"{number} {self.unit}"

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        return effects.of_codes(self.name, values, supervision) if self.may_be_codes else None

    def _read(self, cell: str) -> float | None:
        """Parse one cell, or return None if it is not a number or is in another unit."""
        cell = CENSORED.sub("", cell) if self.reads_limits else cell
        mark, unit = self.decimal or ".", unit_of(cell)
        fits_unit = unit in ("", self.unit) or (not self.unit and SIGN.match(unit))
        # "12,5" among points can mean only one thing, so the other mark is tried second.
        for tried in (mark, OTHER_MARK[mark]) if fits_unit else ():
            if (value := number(numerals.without_unit(cell) if unit else cell, tried)) is not None:
                return value / 100 if self.fraction and unit == "%" else value
        return _BOOLEANS.get(cell.lower())


def _are_codes(cells: Cells) -> bool:
    """Whether the cells are codes that would lose digits as numbers: 01067, or 16 digits or more.

    Two-digit cells with a leading zero are numbers if any cell recurs, as months and hours do.
    """
    sampled = cells.sampled
    if 2 * sum(map(str.isdigit, sampled)) <= len(sampled):
        return False
    code = rf" *(?:0\d{{{1 if sampled.total() == len(sampled) else 2},}}|\d{{16,}}) *"
    return bool(cells.series.astype(str).str.fullmatch(code, na=False).any())
