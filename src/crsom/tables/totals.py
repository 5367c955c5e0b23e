"""Recognising a totals row by its numbers, whatever label it has or lacks."""

import numpy as np

from crsom.schema import Notes
from crsom.tables.sources import Blocks

# A total may differ from the sum by this share, since the cells may have been rounded. Small whole
# numbers often add up by chance, so one total must also be this many times any cell above it.
_TOLERANCE, _LEAST_RATIO = 1e-3, 3


def without_totals(chunks: Blocks, notes: Notes) -> Blocks:
    """Drop a parsed chunk's last row if most of its numbers are the sums of all the rows above."""
    sums = largest = np.zeros(1)
    for values, cells in chunks:
        numbers = values.select_dtypes("number", exclude="timedelta").to_numpy(float, copy=True)
        last = np.nan_to_num(numbers, copy=False, posinf=0, neginf=0)[-1]
        largest = np.maximum(largest, np.abs(numbers[:-1]).max(axis=0, initial=0))
        is_sum = np.isclose(sums + numbers[:-1].sum(axis=0), last, _TOLERANCE, 0) & (last != 0)
        stands_out = (np.abs(last) > _LEAST_RATIO * largest)[is_sum].any()
        if stands_out and 2 * is_sum.sum() > np.count_nonzero(last):
            notes.add("Skipped totals", values.index[-1:].tolist())
            values, cells = values[:-1], cells[:-1]
        sums, largest = sums + numbers.sum(axis=0), np.maximum(largest, np.abs(last))
        yield from [(values, cells)] if len(values) else []
