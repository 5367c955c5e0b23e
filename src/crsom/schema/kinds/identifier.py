"""Text that names rows and does not describe them. It is shown, but no model reads it."""

from dataclasses import replace
from typing import Self

import pandas as pd
from pandas.api.types import infer_dtype

from crsom.runtime.records import record
from crsom.schema.cells import INSPECTED_CELLS, Cells
from crsom.schema.column import Column
from crsom.schema.kinds.category import FEW_LEVELS
from crsom.schema.notes import Notes
from crsom.schema.spelling import BLANK, distinct


@record("missing")
class Identifier(Column):
    kind = "id"
    #: The words that stand for a gap.
    missing: tuple[str, ...] = ()

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.are_labels:
            return False
        # Even among the most levels that a category may have, a sample meets about ten ties.
        if cells.holds == "nested" or len(cells.sampled) == INSPECTED_CELLS:
            return True
        counts = cells.counts
        rare = sum(count for count in counts.values() if count < 3)
        mostly_rare = len(counts) > FEW_LEVELS and 2 * rare > counts.total()
        return mostly_rare or len(counts) == len(cells.series) > 4

    def adapted(self, cells: Cells) -> Self:
        return self if cells.are_labels else replace(self, missing=tuple(sorted(cells.gaps)))

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        """Text as it was written, but for outer spaces. Ids that must match have one spelling."""
        if self.missing and infer_dtype(cells) == "string":
            words = cells.str.strip()
        else:
            places, spellings = distinct(cells)
            words = pd.Series(spellings, dtype=str).reindex(places).set_axis(cells.index)
        return words.mask(words.isin(BLANK.union(self.missing)))

    @property
    def left_out(self) -> str | None:
        return "identifier"

    @property
    def n_numbers(self) -> int:
        return 0
