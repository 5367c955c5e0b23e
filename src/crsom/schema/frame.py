"""Reading a DataFrame's columns by position, with little overhead for a single row."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crsom.schema.column import Column
from crsom.schema.kinds.category import Category


class FrameReader:
    """pandas takes longer to pick out one column than a model takes to predict one row.

    So a single row's cells are copied out once, and are read from that copy wherever they can be.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self.is_one_row = frame, len(frame) == 1

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.frame.dtypes.tolist()

    @cached_property
    def _cells(self) -> np.ndarray:
        return self.frame.to_numpy(object)

    def is_parsed(self, column: Column, place: int) -> bool:
        """Whether there is a single row, whose cell in this `column` is a value as it stands."""
        return self.is_one_row and column.is_value(self._cells[0, place], self.dtypes[place])

    def values(self, column: Column, place: int) -> Any:
        """Return a column's values. A category reads them only through `distinct`."""
        if self.is_one_row and isinstance(column, Category):
            return self._cells[:, place]
        return self.frame.iloc[:, place]

    def floats(self, places: list[int], dtype: Any = np.float64) -> np.ndarray:
        """Return the numeric columns at `places`, with NaN for a gap."""
        if places == list(range(self.frame.shape[1])):
            return self.frame.to_numpy(dtype, na_value=np.nan)
        if self.is_one_row:
            return np.where(pd.isna(cells := self._cells[:, places]), np.nan, cells).astype(dtype)
        return self.frame.take(places, axis=1).to_numpy(dtype, na_value=np.nan)
