"""Numbers, however people write them."""

import re
from dataclasses import replace
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.errors import InputError, listing
from crsom.runtime.records import record
from crsom.schema import numerals
from crsom.schema.aspects import Aspect, Phrase, Quantity
from crsom.schema.cells import FEW_VALUES, Cells
from crsom.schema.column import Column
from crsom.schema.derived import effects
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.notes import Notes
from crsom.schema.numerals import OTHER_MARK, SIGN, by_form, common_unit, number, unit_of
from crsom.schema.size import MANY, Size
from crsom.schema.spelling import NO_VALUE, spellings_of

_TYPES = ("integer", "floating", "decimal", "mixed-integer-float", "timedelta", "empty")
# Up to this many cells are read faster one by one.
_FEW_CELLS = 100
TRUTH = {"true": 1.0, "false": 0.0}


@record("decimal unit fraction size")
class Number(Column):
    kind = "number"
    #: The decimal mark, if any cell has shown it.
    decimal: str | None = None
    #: What goes with each number: "kg", "%" or "$".
    unit: str = ""
    #: Whether the numbers are fractions of one, among which "15%" is 0.15.
    fraction: bool = False
    size: Size | None = None

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {cells.name!r}.")
        if cells.holds.startswith("timedelta") and not cells.are_labels:
            return False
        if cells.holds.startswith(_TYPES) or not (cells.sampled or cells.counts):
            return True
        if cells.are_labels and len(cells.sampled) <= FEW_VALUES and "None" in cells.counts:
            return False
        if not any(re.match(r"\W*[A-Z]{,3}\W*\d", cell) for cell in [*cells.sampled][:50]):
            return False
        unit = common_unit(forms := by_form([*cells.sampled.elements()]))
        read = cls(cells.name, unit="" if SIGN.match(unit) else unit)._read
        clean = cells.are_written and None not in map(read, forms)
        numeric = clean or cells.mostly(lambda cell: read(cell) is not None, cls.kind)
        return numeric and not _are_codes(cells)

    def adapted(self, cells: Cells) -> Self:
        if not cells.are_written:
            return self
        written = spellings_of([cell for cell in cells.some if isinstance(cell, str)])
        forms = by_form([cell for cell in written if cell not in NO_VALUE])
        unit, style = self.unit or common_unit(forms), cells.style
        foreign = {cell: own for cell in forms if (own := unit_of(cell)) not in ("", unit)}
        if unit and sum(forms[cell] for cell in foreign) >= MANY * len(cells.some):
            told = f"is in {unit!r}, but has cells in {listing(sorted({*foreign.values()}))}"
            raise InputError(f"Column {self.name!r} {told}. Write them all in that one unit.")
        sure = style.decimal or numerals.decimal_mark(map(numerals.without_unit, forms))
        new = replace(self, decimal=sure or style.usual_decimal or self.decimal, unit=unit)
        cells.require(lambda cell: new._read(cell) is not None, self.kind)
        if unit == "%" != self.unit and (self.fraction or self._are_fractions(cells)):
            return replace(new, unit="", fraction=True)
        if self.size and not (sure and all(unit_of(cell) == self.unit for cell in forms)):
            swapped = new if sure else replace(new, decimal=OTHER_MARK[new.decimal or "."])
            self.size.check_cells(self.name, self.unit, written, new._read, swapped._read)
        return new

    def _are_fractions(self, cells: Cells) -> bool:
        bare = [x for cell in cells.sampled if "%" not in cell and (x := self._read(cell))]
        return self.size.high <= 0 if self.size else max(map(abs, bare), default=2) <= 1 > min(bare)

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
        whole = np.all((np.abs(found := values.to_numpy()) < 2**53) & (found == np.rint(found)))
        return values.astype(np.int64) if whole else values

    def spell(self, values: pd.Series) -> list[str]:
        return [self._with_unit(f"{value:.10g}") for value in self.numbers(values)[:, 0].tolist()]

    def spell_monitored(self, gauge: float) -> str:
        return self._with_unit(f"{gauge:z.12g}")

    def _with_unit(self, number: str) -> str:
        if self.unit in ("", "%"):
            return number + self.unit
        return self.unit + number if SIGN.match(self.unit) else f"{number} {self.unit}"

    def aspects(self, values: pd.Series) -> list[Aspect]:
        def spell(cut: float) -> Phrase:
            return Phrase(f"{cut:.12g}", self._with_unit(f"{cut:.12g}"))

        return [Quantity.of(self.numbers(values)[:, 0], self.subject, self.name, spell)]

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        return effects.of_codes(self.name, values, supervision)

    def _read(self, cell: str) -> float | None:
        mark, unit = self.decimal or ".", unit_of(cell)
        known = unit in ("", self.unit) or (not self.unit and SIGN.match(unit))
        # "12,5" among points can mean only one thing, so the other mark is tried second.
        for tried in (mark, OTHER_MARK[mark]) if known else ():
            if (value := number(numerals.without_unit(cell) if unit else cell, tried)) is not None:
                return value / 100 if self.fraction and unit == "%" else value
        return TRUTH.get(cell.lower())


def _are_codes(cells: Cells) -> bool:
    """Whether digits would be lost as numbers. Months and hours (01, 02) recur, and are numbers."""
    sampled = cells.sampled
    if 2 * sum(map(str.isdigit, sampled)) <= len(sampled):
        return False
    code = rf" *(?:0\d{{{1 if sampled.total() == len(sampled) else 2},}}|\d{{16,}}) *"
    return bool(cells.series.astype(str).str.fullmatch(code, na=False).any())
