"""Cheap randomness for input noise and dropout.

Fresh normal numbers would cost more than the network does. So one pool is drawn for a whole fit,
and each row reads a stretch of it from a random start.
"""

import numpy as np
from scipy.special import ndtri

from crsom.core.compiled import kernel

_STARTS = 1 << 14


@kernel
def _jitter(
    rows: np.ndarray, spreads: np.ndarray, pool: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(starts)):
        given, noisy, noise = rows[row], out[row], pool[starts[row] :]
        for column in range(len(spreads)):
            noisy[column] = given[column] + spreads[column] * noise[column]


@kernel
def _rectify(hidden: np.ndarray, bias: np.ndarray, pool: np.ndarray, starts: np.ndarray) -> None:
    for row in range(len(starts)):
        values, kept = hidden[row], pool[starts[row] :]
        for column in range(len(bias)):
            values[column] = max(values[column] + bias[column], np.float32(0)) * kept[column]


class Noise:
    """The noise for layers of at most `width` values."""

    def __init__(self, rng: np.random.Generator, width: int, dropout: float) -> None:
        self._rng = rng
        self._normal = rng.standard_normal(_STARTS + width, np.float32)
        #: The values that dropout keeps are multiplied by this, so that their mean stays.
        self.boost = np.float32(1 / (1 - dropout))
        self._kept = self.boost * (self._normal > ndtri(dropout))
        self._starts = np.empty(0, np.int64)

    def jitter(self, rows: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """`rows` with normal noise of these `spreads` added to their columns."""
        noisy = np.empty_like(rows)
        _jitter(rows, spreads, self._normal, self._draw(len(rows)), noisy)
        return noisy

    def rectify(self, hidden: np.ndarray, bias: np.ndarray) -> None:
        """Make `hidden` into relu(hidden + bias), with dropout."""
        _rectify(hidden, bias, self._kept, self._draw(len(hidden)))

    def _draw(self, count: int) -> np.ndarray:
        if len(self._starts) < count:
            self._starts = self._rng.integers(_STARTS, size=32 * count)
        drawn, self._starts = self._starts[:count], self._starts[count:]
        return drawn
