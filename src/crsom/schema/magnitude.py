"""A number column's order of magnitude, by which a change of unit or format is detected."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from crsom.errors import InputError
from crsom.runtime.records import record
from crsom.schema.numerals import SIGN, unit_of

#: Magnitudes are learned from `MAGNITUDE_ROWS` rows. A table with more columns than `WIDEST` was
#: written by a machine in one format, so it is not checked.
MAGNITUDE_ROWS, WIDEST = 512, 2_000
#: With fewer cells than this, a column's unit, magnitude, mean and spread would reveal them.
FEWEST_CELLS = 3
#: If this share of a column's cells look wrong, the cause is systematic, and not typos or outliers.
SYSTEMATIC_SHARE = 0.2
# With this many numbers, one extreme can be dropped as a typo, and their average is reliable.
_MANY_NUMBERS = 20

#: A function that parses a cell, and gives None if it cannot.
Read = Callable[[str], float | None]


@record("low middle high whole")
class Magnitude:
    """The range and the median of log10 |x| over a column's nonzero numbers.

    Each is rounded to a multiple of a half, so that it reveals no cell.
    """

    #: `low` and `high` are rounded outwards. Among many numbers, the most extreme is ignored.
    low: float
    middle: float
    high: float
    #: Whether the numbers are all whole.
    whole: bool

    @classmethod
    def of_each(cls, values: np.ndarray) -> list[Self | None]:
        """Measure each column of `values`. One with hardly any but zeros and gaps gives None."""
        powers = np.sort(_log_magnitudes(values), axis=0)
        counts = np.isfinite(powers).sum(axis=0)
        last, dropped = (counts - 1).clip(0), counts > _MANY_NUMBERS
        ranks = np.array([dropped, last // 2, last - dropped])
        low, middle, high = 2 * np.take_along_axis(powers, ranks, axis=0)
        rounded = np.array([np.floor(low), np.rint(middle), np.ceil(high)]) / 2
        whole = ~(values > np.floor(values)).any(axis=0)
        each = map(cls, *rounded.tolist(), whole.tolist())
        return [one if n >= FEWEST_CELLS else None for one, n in zip(each, counts, strict=True)]

    def is_mistakable(self, unit: str) -> bool:
        """Whether a bare number could be in another unit, or be 1.234 written for 1234."""
        return bool(_likely_factors(unit)) or (self.whole and self.high > 3)

    def check_cells(self, name: str, unit: str, cells: list[str], read: Read, other: Read) -> None:
        """Check the unit and the decimal mark of text, for a column that was trained in `unit`.

        `read` parses a cell with the assumed mark, and `other` with the opposite one.
        """
        values, units = np.array([*map(read, cells)], float), [*map(unit_of, cells)]
        self.check_unit(name, unit or max(units, default=""), values, np.array(units) != unit)
        self.check_mark(name, values, np.array([*map(other, cells)], float))

    def check_unit(self, name: str, unit: str, values: np.ndarray, changed: Any) -> None:
        """Raise if the `changed` values, which gained or lost `unit`, seem to be rescaled."""
        for factor in _likely_factors(unit):
            if self._favours(other := np.where(changed, values * factor, values), values):
                raise InputError(
                    f"Column {name!r} was {self} in training, and has {_example(values, other)} "
                    f"now. Only one of the two is marked {unit!r}, and they seem to be on "
                    "different scales. Write the cells as they were written in training."
                )

    def check_mark(self, name: str, values: np.ndarray, other: np.ndarray) -> None:
        """Raise if the `other` values, read with the opposite decimal mark, fit far better."""
        not_whole = self.whole and (np.abs(other - np.rint(other)) > 1e-6).any()
        if not not_whole and self._favours(other, values):
            raise InputError(
                f"Column {name!r} was {self} in training, and has {_example(values, other)} now. "
                "Its decimal mark and thousands separator seem to be swapped. Give --decimal . or "
                "--decimal , to say which is the mark or, in Python, convert the column."
            )

    def _favours(self, other: np.ndarray, over: np.ndarray) -> bool:
        """Whether the `other` reading of some cells fits this column far better than `over` does.

        It does if it brings a systematic share of them into the training range, or if it brings
        many numbers more than a power of ten nearer to the median on average.
        """
        known = np.isfinite(plain := _log_magnitudes(over))
        if not known.any():
            return False
        plain, other = plain[known], _log_magnitudes(other)[known]
        # The other reading may be half a power of ten outside, as new rows can exceed the old.
        mended = (self._outside(plain) > 0) & (self._outside(other) <= 0.5) & (plain != other)
        nearer = np.abs(plain - self.middle) - np.abs(other - self.middle)
        is_shifted = len(plain) >= _MANY_NUMBERS and nearer.mean() > 1
        return is_shifted or (mended & (nearer > 0)).mean() >= SYSTEMATIC_SHARE

    def _outside(self, powers: np.ndarray) -> np.ndarray:
        """How many powers of ten each number is outside the range. Inside it, this is negative."""
        return np.maximum(self.low - powers, powers - self.high)

    def __str__(self) -> str:
        return f"near {float(f'{10**self.middle:.0e}'):.10g}"


def _likely_factors(unit: str) -> tuple[float, ...]:
    """The factors by which amounts often differ without this unit: 0.15 for 15%, or g for kg."""
    return (100, 0.01) if unit == "%" else (1000, 0.001) if unit and not SIGN.match(unit) else ()


def _example(values: np.ndarray, other: np.ndarray) -> str:
    """Format the first value on which the two readings disagree."""
    return f"{values[np.abs(values - other) > 0][0]:.10g}"


def _log_magnitudes(values: np.ndarray) -> np.ndarray:
    """Return log10 |values|, with NaN for zeros, gaps and infinities."""
    return np.log10(np.where(np.isfinite(values) & (values != 0), np.abs(values), np.nan))
