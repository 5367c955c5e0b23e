"""Reading a parsed DataFrame's columns by position, with little overhead for a single row."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from crsom.schema.column import Column
from crsom.schema.kinds.category import Category
from crsom.schema.kinds.number import Number
from crsom.schema.spelling import Spellings, distinct, spellings_of


class FrameReader:
    """Reads each column once. Throughout, a place of -1 stands for a column that is absent."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self._values = frame, dict[int, Any]()

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.frame.dtypes.tolist()

    @cached_property
    def kinds(self) -> list[str]:
        """NumPy's letter for the type at each place, such as "f" for floats."""
        return [*(dtype.kind for dtype in self.dtypes), "O"]

    def __len__(self) -> int:
        return len(self.frame)

    def values(self, column: Column, place: int) -> Any:
        """Return a column's values. A category's are factorised, which is all that it needs."""
        if place not in self._values:
            self._values[place] = self._read(column, place)
        return self._values[place]

    def _read(self, column: Column, place: int) -> Any:
        cells = self.frame.iloc[:, place]
        if not isinstance(column, Category):
            return cells
        if isinstance(dtype := cells.dtype, pd.CategoricalDtype) and len(dtype.categories) < len(
            cells
        ):
            return Spellings(
                cells.array.codes.astype(np.intp), spellings_of(dtype.categories.tolist())
            )
        return distinct(cells)

    def floats(self, places: Sequence[int], dtype: Any = np.float64) -> np.ndarray:
        """Return the columns at `places`, with NaN for a gap and for a column of other cells."""
        kept = [at for at, place in enumerate(places) if self.kinds[place] in "biuf"]
        sources = [places[at] for at in kept]
        is_whole = sources == list(range(len(self.dtypes)))
        frame = self.frame if is_whole else self.frame.take(sources, axis=1)
        floats = frame.to_numpy(dtype, na_value=np.nan)
        if len(kept) == len(places):
            return floats
        padded: np.ndarray = np.full((len(frame), len(places)), np.nan, dtype, order="F")
        padded[:, kept] = floats
        return padded


class RowReader(FrameReader):
    """Reads a single row, whose cells are copied out once.

    pandas takes nearly as long to pick out a few columns as a model takes to predict the row.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame)
        self.cells = frame.to_numpy(object)[0].tolist()
        self.kinds = [*map(_kind, map(type, self.cells)), "O"]
        pairs = zip([*self.cells, None], self.kinds, strict=True)
        numbers = [cell if kind != "O" and cell is not pd.NA else np.nan for cell, kind in pairs]
        self._floats = np.array([numbers], np.float64)

    def _read(self, column: Column, place: int) -> Any:
        cell = self.cells[place]
        # A column of numbers is read singly only if they serve as the codes of a category.
        if isinstance(column, Category) or type(column) is Number:
            return Spellings.of_cell(cell)
        return cell.to_numpy()[None] if column.is_value(cell) else super()._read(column, place)

    def floats(self, places: Sequence[int], dtype: Any = np.float64) -> np.ndarray:
        return self._floats.take(places, 1).astype(dtype, copy=False)


@cache
def _kind(cell_type: type) -> str:
    """Return NumPy's letter for a cell that is a number or is empty, or else "O"."""
    if issubclass(cell_type, float | np.floating | type(None) | type(pd.NA)):
        return "f"
    return (
        "i"
        if issubclass(cell_type, int | np.bool_ | np.integer) and cell_type is not np.timedelta64
        else "O"
    )
