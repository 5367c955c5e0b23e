"""Robust standardisation of number columns, whatever their units and their outliers."""

from typing import Any

import numpy as np

from crsom.errors import InputError
from crsom.runtime.compiled import kernel, read_only
from crsom.runtime.records import record

# Standardised values are squashed (softly clipped) to within this many standard deviations. An
# outlier then counts for little more than an extreme value, and typical values hardly change.
_SQUASH_LIMIT = 3.0
#: Squared distances between larger numbers would overflow float32.
LARGEST = 1e15
# A cell is an outlier if it is more than this many times the central range outside that range.
_FENCE = 3.0
# Moments are computed on about this many cells at a time (1 MB), which stay in the cache.
_CELLS_AT_ONCE = 1 << 17


@kernel
def _rescale(
    values: np.ndarray, terms: np.ndarray, squash: float, gain: float, out: np.ndarray
) -> int:
    """Write the scaled values to the first columns of `out`, and count the infinite ones.

    The squash is z / √(1 + `squash` z²), where `squash` is 1 / limit², or 0 for none.
    """
    centre, factor, fill = terms[0], terms[1], terms[2]
    infinite = 0
    for row in range(values.shape[0]):
        raw, scaled = values[row], out[row]
        for column in range(len(centre)):
            value = raw[column]
            infinite += abs(value) == np.inf
            value = (value - centre[column]) * factor[column] if value == value else fill[column]
            scaled[column] = min(max(value, -LARGEST), LARGEST)
        if squash:
            for column in range(len(centre)):
                value = scaled[column]
                scaled[column] = gain * value / np.sqrt(np.float32(1.0) + squash * value * value)
    return infinite


def centre_and_spread(sample: np.ndarray) -> np.ndarray:
    """(2, columns): each column's mean and standard deviation, leaving out its outliers."""
    count = min(sample.size // _CELLS_AT_ONCE + 1, max(sample.shape[1], 1))
    return np.hstack([_trimmed_moments(part) for part in np.array_split(sample, count, axis=1)])


def _trimmed_moments(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each column's mean and standard deviation over the cells within its fences.

    These are like Tukey's fences, but around the central 80% of the distinct values. So a sentinel
    such as -999999 counts once however often it occurs, and so does the zero in a column of mostly
    zeros.
    """
    ordered = np.sort(sample.T.copy()).astype(np.float64)
    present = ~np.isnan(ordered)
    # Work in units of each column's largest value, as 1e300 or 1e-300 cannot be squared in float64.
    peak = np.abs(ordered).max(axis=1, where=present, initial=1e-300, keepdims=True)
    ordered /= peak
    is_new = present.copy()
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    rank = np.cumsum(is_new, axis=1, dtype=np.int32)
    skipped = np.ceil(0.1 * (rank[:, -1:] - 1))
    ends = [np.argmax(rank >= end, axis=1) for end in (1 + skipped, rank[:, -1:] - skipped)]
    low, high = ordered[np.arange(len(ordered)), ends, None]
    fence = np.where(high > low, _FENCE * (high - low), np.inf)
    inside = (ordered >= low - fence) & (ordered <= high + fence)
    count = np.maximum(inside.sum(axis=1, keepdims=True), 1)
    centre = np.sum(ordered, axis=1, where=inside, keepdims=True) / count
    ordered -= centre
    ordered *= ordered
    spread = np.sqrt(np.sum(ordered, axis=1, where=inside, keepdims=True) / count)
    spread[rank[:, -1] < 2] = 0
    return (centre * peak)[:, 0], (spread * peak)[:, 0]


def reciprocal(spread: np.ndarray) -> np.ndarray:
    """Return 1 / `spread`, or zero where that would overflow."""
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 1e-307)


@record("terms limit gain")
class Scaling:
    """Scales each column as (value − centre) × factor, and then squashes it to within `limit`.

    A missing value becomes `fill`, which is already on the new scale.
    """

    #: (3, columns): centre, factor and fill. A constant column has a factor of zero.
    terms: np.ndarray
    #: Squashed values approach this many standard deviations, and never pass it. With None, they
    #: are not squashed.
    limit: float | None
    #: A final factor on squashed values, which sets the features' mean squared length.
    gain: float = 1.0

    @classmethod
    def learn(
        cls, sample: np.ndarray, extremes: np.ndarray, binary: np.ndarray, scale: Any
    ) -> "Scaling":
        """Fit to `sample`, given the whole table's `extremes`: (2, columns) minima and maxima.

        `scale` is None to leave numbers as they are, "auto" to standardise and squash them, or a
        range (low, high) for min-max scaling. `binary` marks the categories of two levels, coded 0
        and 1.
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
            # Two levels are put √2 apart, as two one-hot levels are. A column with no spread in
            # the sample may still vary in other rows, so it is scaled by its range.
            spread = np.where(binary, np.sqrt(0.5), np.where(spread > 0, spread, half_range))
            factor = reciprocal(spread) * (half_range > 0)
            return cls(np.array([centre, factor, np.zeros_like(centre)]), _SQUASH_LIMIT)
        factor = reciprocal(half_range) * (scale[1] - scale[0]) / 2
        origin = low - scale[0] * reciprocal(factor)
        return cls(np.array([origin, factor, (centre - origin) * factor]), None)

    @property
    def constant(self) -> np.ndarray:
        return self.terms[1] == 0

    def apply(self, values: np.ndarray, out: np.ndarray) -> bool:
        """Write the scaled columns into `out`. Returns False if any value was infinite."""
        number = out.dtype.type
        squash, gain = number(1 / self.limit**2 if self.limit else 0), number(self.gain)
        return not _rescale(read_only(values), read_only(self.terms), squash, gain, out)

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        """Convert scaled columns back to the user's units."""
        values = scaled.astype(np.float64) / self.gain
        if self.limit:  # The floor keeps the inverse finite at the limit, and beyond it.
            values /= np.sqrt(np.maximum(1 - (values / self.limit) ** 2, 1e-2))
        return values * reciprocal(self.terms[1]) + self.terms[0]
