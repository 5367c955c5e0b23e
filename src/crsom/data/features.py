"""Training rows as features, a block at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crsom.data.encoding import CrossFitted, Encoding
from crsom.data.rows import Index, Rows, block_size, sample_positions, sample_size

# Training rows are encoded once if their features fit in this many numbers, else on every pass.
# A DataFrame is stored by columns, which makes it slow to read at random, so it gets more room.
_KEPT_CELLS = 1 << 24
_KEPT_FRAME_CELLS = 1 << 26


class Features:
    """Training rows as float32 features, encoded a block at a time as a trainer asks for them."""

    def __init__(self, rows: Rows, encoding: Encoding, crossed: CrossFitted | None = None) -> None:
        self.rows, self.encoding, self.width = rows, encoding, encoding.width
        self._crossed = crossed
        self._kept: np.ndarray | None = None
        room = _KEPT_FRAME_CELLS if isinstance(rows.table, pd.DataFrame) else _KEPT_CELLS
        if len(rows) * self.width <= room:
            kept = np.empty((len(rows), self.width), np.float32)
            for span in self.spans():
                kept[span] = self.take(span)
            self._kept = kept

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Index) -> np.ndarray:
        """(len(index), features), C-ordered. Not to be written to."""
        if self._kept is not None:
            return self._kept[index]
        return self.encoding.encode(self.rows, index, self._crossed).astype(np.float32, copy=False)

    def gather(self, index: np.ndarray) -> np.ndarray:
        """`take`, for more rows than should be encoded at once."""
        if self._kept is not None:
            return self._kept if len(index) == len(self) and _is_all(index) else self._kept[index]
        gathered, step = np.empty((len(index), self.width), np.float32), block_size(self.width)
        for start in range(0, len(index), step):
            gathered[start : start + step] = self.take(index[start : start + step])
        return gathered

    def spans(self) -> list[slice]:
        """Consecutive blocks that cover the rows."""
        return self.rows.spans(self.width)

    def sample(self, most: int | None = None) -> np.ndarray:
        """The features of a bounded number of rows from all over the table."""
        size = sample_size(self.width)
        return self.take(sample_positions(len(self), min(size, most or size)))

    def shuffled(self, rng: np.random.Generator, total: int) -> Iterator[np.ndarray]:
        """Blocks of positions, `total` in all, that visit the rows in a new order on each pass."""
        step = block_size(self.width)
        while total > 0:
            # A small table's passes are joined, so that every block is worth a kernel call.
            passes = [rng.permutation(len(self)) for _ in range(max(step // len(self), 1))]
            order = (np.concatenate(passes) if len(passes) > 1 else passes[0])[:total]
            total -= len(order)
            yield from (order[start : start + step] for start in range(0, len(order), step))


def _is_all(index: np.ndarray) -> bool:
    return bool((index == np.arange(len(index))).all())
