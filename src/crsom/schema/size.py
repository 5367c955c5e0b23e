"""How large a column's numbers usually are, by which a change of unit or format is noticed."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from crsom.errors import InputError
from crsom.runtime.records import record
from crsom.schema.numerals import SIGN, unit_of

#: Sizes are learned from this many rows. A wider table than `WIDEST` is written by a machine,
#: in one format, and has none.
SIZED_ROWS, WIDEST = 512, 2_000
#: With fewer cells than this, a column's unit, size, mean and spread would give them away.
FEWEST_CELLS = 3
#: A share of a column's cells that is too large to be slips or outliers.
MANY = 0.2
# From this many numbers on, a batch's own middle can be set against the column's.
_BATCH = 20

Read = Callable[[str], float | None]


@record("low middle high whole")
class Size:
    """Powers of ten, to the nearest half, so that they give no cell away. Zeros do not count."""

    #: Rounded outwards from the second least and the second greatest, as one may be a slip.
    low: float
    middle: float
    high: float
    #: Whether the numbers are all whole.
    whole: bool

    @classmethod
    def of_each(cls, values: np.ndarray) -> list[Self | None]:
        """The size of each column of `values`, or None if it has little but zeros and gaps."""
        powers = np.sort(_powers(values), axis=0)
        counts = np.isfinite(powers).sum(axis=0)
        last, slips = (counts - 1).clip(0), counts > _BATCH
        ranks = np.array([slips, last // 2, last - slips])
        low, middle, high = 2 * np.take_along_axis(powers, ranks, axis=0)
        rounded = np.transpose([np.floor(low), np.rint(middle), np.ceil(high)]) / 2
        whole = ~(values > np.floor(values)).any(axis=0)
        parts = zip(rounded.tolist(), whole.tolist(), counts, strict=True)
        return [
            cls(a, b, c, is_whole) if count >= FEWEST_CELLS else None
            for (a, b, c), is_whole, count in parts
        ]

    def is_mistakable(self, unit: str) -> bool:
        """Whether a plain number could be in another unit, or be thousands with a point."""
        return bool(_scales_of(unit)) or (self.whole and self.high > 3)

    def check_cells(self, name: str, unit: str, cells: list[str], read: Read, other: Read) -> None:
        """Check text for a column that was in `unit`. `other` reads it with the other mark."""
        values, units = np.array([*map(read, cells)], float), [*map(unit_of, cells)]
        self.check_unit(name, unit or max(units, default=""), values, np.array(units) != unit)
        self.check_mark(name, values, np.array([*map(other, cells)], float))

    def check_unit(self, name: str, unit: str, values: np.ndarray, changed: Any) -> None:
        """Refuse values that seem to have changed scale where `unit` has come or gone."""
        for factor in _scales_of(unit):
            if self._favours(other := np.where(changed, values * factor, values), values):
                raise InputError(
                    f"Column {name!r} was {self} in training, and has {_example(values, other)} "
                    f"now. Only one of the two is marked {unit!r}, and they seem to be on "
                    "different scales. Write the cells as they were written in training."
                )

    def check_mark(self, name: str, values: np.ndarray, other: np.ndarray) -> None:
        """Refuse values that make far more sense with the `other` decimal mark."""
        broken = self.whole and (np.abs(other - np.rint(other)) > 1e-6).any()
        if not broken and self._favours(other, values):
            raise InputError(
                f"Column {name!r} was {self} in training, and has {_example(values, other)} now. "
                "Its decimal mark and thousands separator seem to be swapped. Give --decimal . or "
                "--decimal , to say which is the mark or, in Python, convert the column."
            )

    def _favours(self, other: np.ndarray, over: np.ndarray) -> bool:
        """Whether another reading of some cells suits this column far better than the plain one."""
        known = np.isfinite(plain := _powers(over))
        if not known.any():
            return False
        plain, other = plain[known], _powers(other)[known]
        # The other reading gets half a power's grace, as new rows need not lie among the old.
        mended = (self._outside(plain) > 0) & (self._outside(other) <= 0.5) & (plain != other)
        nearer = np.abs(plain - self.middle) - np.abs(other - self.middle)
        return (mended & (nearer > 0)).mean() >= MANY or (
            len(plain) >= _BATCH and nearer.mean() > 1
        )

    def _outside(self, powers: np.ndarray) -> np.ndarray:
        return np.maximum(self.low - powers, powers - self.high)

    def __str__(self) -> str:
        return f"near {float(f'{10**self.middle:.0e}'):.10g}"


def _scales_of(unit: str) -> tuple[float, ...]:
    """The factors by which the same amounts are often written when this unit is left off."""
    return (100, 0.01) if unit == "%" else (1000, 0.001) if unit and not SIGN.match(unit) else ()


def _example(values: np.ndarray, other: np.ndarray) -> str:
    return f"{values[np.abs(values - other) > 0][0]:.10g}"


def _powers(values: np.ndarray) -> np.ndarray:
    return np.log10(np.where(np.isfinite(values) & (values != 0), np.abs(values), np.nan))
