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

    #: Whether the numbers are known to need float64, without a look at the columns' types.
    is_wide = False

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

    def part(self, span: slice) -> "FrameReader":
        """Return a reader of some consecutive rows."""
        return _PartReader(self, span)

    def can_read(self, column: Column, place: int) -> bool:
        """Whether the cells at `place` give their values without being parsed."""
        return False

    def values(self, column: Column, place: int) -> Any:
        """Return a column's values. A category's are factorised, which is all that it needs."""
        if place not in self._values:
            self._values[place] = self._read(column, place)
        return self._values[place]

    def _read(self, column: Column, place: int) -> Any:
        cells = self.frame.iloc[:, place]
        if not isinstance(column, Category):
            return cells
        if isinstance(array := cells.array, pd.Categorical) and len(array.categories) < len(array):
            return Spellings(array.codes, spellings_of(array.categories.tolist()))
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


class _PartReader(FrameReader):
    """Reads some rows of a table, whose types and categories are looked up once for all parts."""

    def __init__(self, whole: FrameReader, span: slice) -> None:
        super().__init__(whole.frame.iloc[span])
        self._whole, self._span, self.dtypes = whole, span, whole.dtypes

    def _read(self, column: Column, place: int) -> Any:
        values = self._whole.values(column, place)
        if isinstance(values, Spellings) and len(values.words) < len(self):
            return Spellings(values.places[self._span], values.words)
        return super()._read(column, place)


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
        # A float32 has zeros in the last 29 bits of a float64.
        self.is_wide = bool(np.count_nonzero(self._floats.view(np.int64) & (2**29 - 1)))

    def part(self, span: slice) -> FrameReader:
        return self

    def can_read(self, column: Column, place: int) -> bool:
        if (values := column.lone_values(self.cells[place])) is not None:
            self._values[place] = values
        return values is not None

    def _read(self, column: Column, place: int) -> Any:
        if type(column) is Number:  # It is read singly only if it holds the codes of a category.
            return Spellings.of_cell(self.cells[place])
        return self._values[place] if self.can_read(column, place) else super()._read(column, place)

    def floats(self, places: Sequence[int], dtype: Any = np.float64) -> np.ndarray:
        return self._floats.take(places, 1).astype(dtype, copy=False)


@cache
def _kind(cell_type: type) -> str:
    """Return NumPy's letter for a cell that is a number or is empty, or else "O"."""
    if issubclass(cell_type, float | np.floating | type(None) | type(pd.NA)):
        return "f"
    is_scalar = cell_type in (bool, int) or issubclass(cell_type, np.generic)
    return kind if is_scalar and (kind := np.dtype(cell_type).kind) in "biu" else "O"
