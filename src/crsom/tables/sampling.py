"""Reservoir sampling: a uniform sample of a table that is read in chunks."""

import numpy as np
import pandas as pd

# The sample is bounded in cells too, though even a very wide table keeps 100 rows.
_MOST_CELLS = 1 << 21


class Reservoir:
    """Holds at most `most` of the rows that are added, or fewer if they are wide, in their order.

    Each row draws a random key, and those with the smallest keys are kept.
    """

    def __init__(self, most: int) -> None:
        self.rows = pd.DataFrame()
        self._most, self._keys, self._rng = most, np.empty(0), np.random.default_rng(0)

    def add(self, chunk: pd.DataFrame) -> None:
        rows = pd.concat([self.rows, chunk]) if len(self.rows) else chunk
        keys = np.concatenate([self._keys, self._rng.random(len(chunk))])
        kept = np.sort(np.argsort(keys)[: min(self._most, _MOST_CELLS // chunk.shape[1] + 100)])
        self.rows, self._keys = rows.iloc[kept], keys[kept]
