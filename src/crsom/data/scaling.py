"""Putting number columns on one scale, whatever their units and however wild a few cells are."""

from typing import Any

import numpy as np

from crsom.errors import InputError
from crsom.runtime.compiled import kernel, read_only
from crsom.runtime.records import record

# A wild cell then counts for little more than an extreme one, and the bulk is hardly bent.
_LIMIT = 3.0
#: Squared distances between larger numbers would overflow float32.
LARGEST = 1e15
_FENCE = 3.0
_CELLS_AT_ONCE = 1 << 17


@kernel
def _rescale(
    values: np.ndarray, terms: np.ndarray, bend: float, gain: float, out: np.ndarray
) -> int:
    """Write the scaled values to the first columns of `out`, and count the infinite ones."""
    centre, factor, fill = terms[0], terms[1], terms[2]
    infinite = 0
    for row in range(values.shape[0]):
        given, scaled = values[row], out[row]
        for column in range(len(centre)):
            value = given[column]
            infinite += abs(value) == np.inf
            value = (value - centre[column]) * factor[column] if value == value else fill[column]
            scaled[column] = min(max(value, -LARGEST), LARGEST)
        if bend:
            for column in range(len(centre)):
                value = scaled[column]
                scaled[column] = gain * value / np.sqrt(np.float32(1.0) + bend * value * value)
    return infinite


def centre_and_spread(sample: np.ndarray) -> np.ndarray:
    """(2, columns), found a few columns at a time so that the work stays in cache."""
    count = min(sample.size // _CELLS_AT_ONCE + 1, max(sample.shape[1], 1))
    return np.hstack([_usual_moments(part) for part in np.array_split(sample, count, axis=1)])


def _usual_moments(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation, leaving out cells far beyond its middle values.

    The middle is taken over distinct values, so that a code such as -999999 counts once however
    often it occurs, and so does the zero in a column of mostly zeros.
    """
    ordered = np.sort(sample.T.copy()).astype(np.float64)
    present = ~np.isnan(ordered)
    # In units of each column's largest value, since squares of 1e300 or 1e-300 are not floats.
    size = np.abs(ordered).max(axis=1, where=present, initial=1e-300, keepdims=True)
    ordered /= size
    fresh = present.copy()
    fresh[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    rank = np.cumsum(fresh, axis=1, dtype=np.int32)
    skipped = np.ceil(0.1 * (rank[:, -1:] - 1))
    low, high = (
        np.take_along_axis(ordered, np.argmax(rank >= target, axis=1, keepdims=True), axis=1)
        for target in (1 + skipped, rank[:, -1:] - skipped)
    )
    reach = np.where(high > low, _FENCE * (high - low), np.inf)
    usual = (ordered >= low - reach) & (ordered <= high + reach)
    count = np.maximum(usual.sum(axis=1, keepdims=True), 1)
    centre = np.sum(ordered, axis=1, where=usual, keepdims=True) / count
    ordered -= centre
    ordered *= ordered
    spread = np.sqrt(np.sum(ordered, axis=1, where=usual, keepdims=True) / count)
    spread[rank[:, -1] < 2] = 0
    return (centre * size)[:, 0], (spread * size)[:, 0]


def reciprocal(spread: np.ndarray) -> np.ndarray:
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 1e-307)


@record("terms limit gain")
class Scaling:
    """(value − centre) × factor for each column; `fill` if it is missing; then bent to `limit`."""

    #: (3, columns): centre, factor and fill. A constant column has a factor of zero.
    terms: np.ndarray
    #: Values approach this many spreads and never pass it. None leaves them straight.
    limit: float | None
    #: The size of one spread after scaling.
    gain: float = 1.0

    @classmethod
    def learn(
        cls, sample: np.ndarray, extremes: np.ndarray, coded: np.ndarray, scale: Any
    ) -> "Scaling":
        """Scale by `sample`, given the whole table's (2, columns) least and greatest values.

        Columns marked `coded` are categories of two levels, coded 0 and 1.
        """
        if scale is None:
            if np.abs(extremes).max(initial=0, where=~np.isnan(extremes)) > LARGEST:
                raise InputError(f'Numbers beyond {LARGEST:g} need scale="auto".')
            known = ~np.isnan(sample)
            mean = sample.sum(axis=0, dtype=float, where=known) / np.maximum(known.sum(axis=0), 1)
            return cls(np.array([np.zeros_like(mean), np.ones_like(mean), mean]), None)
        centre, spread = centre_and_spread(sample)
        low, high = np.nan_to_num(extremes)
        half_range = high / 2 - low / 2
        if isinstance(scale, str):
            # A column may vary only in rows that the sample missed.
            spread = np.where(coded, np.sqrt(0.5), np.where(spread > 0, spread, half_range))
            factor = reciprocal(spread) * (half_range > 0)
            return cls(np.array([centre, factor, np.zeros_like(centre)]), _LIMIT)
        factor = reciprocal(half_range) * (scale[1] - scale[0]) / 2
        origin = low - scale[0] * reciprocal(factor)
        return cls(np.array([origin, factor, (centre - origin) * factor]), None)

    @property
    def constant(self) -> np.ndarray:
        return self.terms[1] == 0

    def apply(self, values: np.ndarray, out: np.ndarray) -> bool:
        """Write the scaled columns into `out`; False if a value was infinite."""
        number = out.dtype.type
        bend = number(1 / self.limit**2 if self.limit else 0)
        return not _rescale(read_only(values), read_only(self.terms), bend, number(self.gain), out)

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        """Scaled columns back in the user's units."""
        values = scaled.astype(np.float64) / self.gain
        if self.limit:
            values /= np.sqrt(np.maximum(1 - (values / self.limit) ** 2, 1e-2))
        return values * reciprocal(self.terms[1]) + self.terms[0]
