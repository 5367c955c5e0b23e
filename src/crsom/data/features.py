"""Training rows as features, a block at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from crsom.data.encoding import CrossFitted, Encoding
from crsom.data.rows import Index, Rows, block_size, sample_positions, sample_size

# The features are cached if they fit in this many numbers (64 MB), and are otherwise encoded again
# on every pass.
_CACHED_CELLS = 1 << 24
# A DataFrame is stored by columns, which makes random rows slow to read, so its limit is higher.
_CACHED_FRAME_CELLS = 1 << 26


class Features:
    """Training rows as float32 features, encoded a block at a time as a trainer asks for them."""

    def __init__(self, rows: Rows, encoding: Encoding, crossed: CrossFitted | None = None) -> None:
        self.rows, self.encoding, self.width = rows, encoding, encoding.width
        self.crossed = crossed

    @cached_property
    def _cache(self) -> np.ndarray | None:
        is_frame = isinstance(self.rows.table, pd.DataFrame)
        if len(self) * self.width > (_CACHED_FRAME_CELLS if is_frame else _CACHED_CELLS):
            return None
        cache = np.empty((len(self), self.width), np.float32)
        for span in self.spans():
            cache[span] = self.encoding.encode(self.rows, span, self.crossed)
        return cache

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Index) -> np.ndarray:
        """(len(index), features), in C order. It may be a view of the cache: do not change it."""
        if self._cache is not None:  # For narrow rows, `take` is far quicker than indexing.
            return self._cache[index] if isinstance(index, slice) else self._cache.take(index, 0)
        return self.encoding.encode(self.rows, index, self.crossed).astype(np.float32, copy=False)

    def gather(self, index: np.ndarray) -> np.ndarray:
        """Do what `take` does a block at a time, for more rows than should be encoded at once."""
        if self._cache is not None:
            is_whole = len(index) == len(self) and (index == np.arange(len(self))).all()
            return self._cache if is_whole else self._cache[index]
        gathered, step = np.empty((len(index), self.width), np.float32), block_size(self.width)
        for start in range(0, len(index), step):
            gathered[start : start + step] = self.take(index[start : start + step])
        return gathered

    def spans(self) -> list[slice]:
        """Cut the rows into consecutive blocks."""
        return self.rows.spans(self.width)

    def sample(self, most: int | None = None) -> np.ndarray:
        """Take the features of a bounded, evenly spread sample of the rows."""
        size = sample_size(self.width)
        return self.take(sample_positions(len(self), min(size, most or size)))

    def shuffled(self, rng: np.random.Generator, total: int) -> Iterator[np.ndarray]:
        """Yield blocks of row positions, `total` in all, in a new random order on each pass."""
        step = block_size(self.width)
        while total > 0:
            # A small table's passes are joined, so that every block is worth a kernel call.
            passes = [rng.permutation(len(self)) for _ in range(max(step // len(self), 1))]
            order = (np.concatenate(passes) if len(passes) > 1 else passes[0])[:total]
            total -= len(order)
            yield from (order[start : start + step] for start in range(0, len(order), step))
