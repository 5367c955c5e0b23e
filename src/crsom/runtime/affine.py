"""rows @ matrix + bias, for a matrix that serves many calls.

BLAS adds up a row's products in an order that depends on how many rows there are, so in float32 a
row would get slightly different results alone and in a batch. This kernel has one order for every
row. It can therefore work in float32, the precision of the weights, whatever the rows are in.
"""

from typing import Any

import numba
import numpy as np
from numba.core.codegen import get_host_cpu_features

from crsom.runtime.compiled import kernel
from crsom.runtime.simd import WIDTH, load, store, tiled

# The sums of this many rows fit in the processor's registers.
_ROWS = 4 if "+avx512f" in (numba.config.CPU_FEATURES or get_host_cpu_features()) else 2


@kernel
def _multiply(rows: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    """Write the products to `out`, a few rows at a time, so that weights are loaded less often.

    A tile's last line is its biases. The last tile may be wider than what is left of a row of
    `out`, and then spills into the next rows. It goes first, so that they are overwritten later.
    """
    last, depth = rows.shape[0] - 1, rows.shape[1]
    for at in range(len(tiles) - 1, -1, -1):
        tile = tiles[at]
        for first in range(0, last + 1, _ROWS):
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a = b = c = d = load(tile, depth)
            for k in range(depth):
                weights = load(tile, k)
                a, b = a + rows[first, k] * weights, b + rows[second, k] * weights
                c, d = c + rows[third, k] * weights, d + rows[fourth, k] * weights
            store(out[first], at, a)
            store(out[second], at, b)
            if _ROWS == 4:  # Otherwise the compiler drops the last two rows' sums.
                store(out[third], at, c)
                store(out[fourth], at, d)


class Affine:
    """A function from rows (n, k) to rows @ matrix + bias, in float32."""

    def __init__(self, matrix: np.ndarray, bias: Any = 0) -> None:
        self._matrix, self._bias = matrix, np.broadcast_to(bias, matrix.shape[1:])
        self._tiles = tiled(np.vstack([matrix, self._bias]).T)

    def __call__(self, rows: Any) -> np.ndarray:
        if not isinstance(rows, np.ndarray):  # ONNX export is tracing this.
            return rows @ self._matrix + self._bias
        depth, width = self._matrix.shape
        if rows.shape[1] != depth:  # The kernel does not check bounds.
            raise ValueError(f"rows of {rows.shape[1]} numbers do not fit weights for {depth}")
        out = np.empty((len(rows) + WIDTH, width), np.float32)
        _multiply(np.ascontiguousarray(rows, np.float32), self._tiles, out)
        return out[: len(rows)]
