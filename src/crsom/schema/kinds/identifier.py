"""Text that identifies rows and does not describe them. Reports show it, but no model reads it."""

from dataclasses import replace
from typing import ClassVar, Self

import pandas as pd
from pandas.api.types import infer_dtype

from crsom.runtime.records import record
from crsom.schema.cells import INSPECTED_CELLS, Cells
from crsom.schema.column import Column
from crsom.schema.kinds.category import FEW_LEVELS
from crsom.schema.notes import Notes
from crsom.schema.spelling import BLANK, as_text


@record("missing")
class Identifier(Column):
    """A column of names or ids, most of which occur only once or twice."""

    kind, n_numbers = "id", 0
    left_out: ClassVar[str | None] = "identifier"
    #: The words that stand for a gap.
    missing: tuple[str, ...] = ()

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        if cells.are_labels:
            return False
        # A full sample with no repeats is no category: even with the most levels that are allowed,
        # about ten repeats would be expected.
        if cells.holds == "nested" or len(cells.sampled) == INSPECTED_CELLS:
            return True
        counts = cells.counts
        rare = sum(count for count in counts.values() if count < 3)
        mostly_rare = len(counts) > FEW_LEVELS and 2 * rare > counts.total()
        return mostly_rare or len(counts) == len(cells.series) > 4

    def adapted(self, cells: Cells) -> Self:
        return self if cells.are_labels else replace(self, missing=tuple(sorted(cells.gaps)))

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        """Strip outer spaces. Declared ids are tidied fully, so that equal ones match."""
        is_text = self.missing and infer_dtype(cells) == "string"
        words = cells.str.strip() if is_text else as_text(cells)
        return words.mask(words.isin(BLANK.union(self.missing)))
