"""Where each column's numbers and indicators stand among a model's features."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Block
from crsom.errors import InputError, listing
from crsom.schema import Schema
from crsom.schema.derived.base import Derived
from crsom.schema.kinds.number import Number


def precision(dtypes: Collection[Any]) -> type:
    """float32 if it holds every column exactly, else float64."""
    small = all(isinstance(d, np.dtype) and np.can_cast(d, np.float32) for d in dtypes)
    return np.float32 if small else np.float64


class Slots:
    """The numbers are the columns' own, followed by the derived ones."""

    def __init__(self, schema: Schema, derived: list[Derived]) -> None:
        self._schema, columns = schema, schema.columns
        counts = np.array([(c.n_numbers, c.n_indicators) for c in columns], int).reshape(-1, 2).T
        #: The position of the column behind each number, and behind each indicator.
        self.numbered, self.indicated = (np.repeat(np.arange(len(columns)), n) for n in counts)
        self.starts = np.cumsum(counts, axis=1) - counts
        self._plain = [at for at, column in enumerate(columns) if type(column) is Number]
        self._others = sorted(set(np.flatnonzero(counts[0]).tolist()) - set(self._plain))
        self._exact = all(columns[at].is_binary for at in self._others) and not derived
        self._n_own, self._derived = len(self.numbered), derived
        self._sources = [schema.names.index(own.column) for own in derived]
        widths = [own.width for own in derived]
        self.numbered = np.append(self.numbered, np.repeat(self._sources, widths)).astype(int)
        #: (numbers,): which only tell two levels apart.
        self.binary = np.array([column.is_binary for column in columns], bool)[self.numbered]

    @property
    def keys(self) -> tuple[list[Any], list[Any]]:
        """For each number, and for each indicator, a key that stays with it as the columns grow."""
        columns = list(enumerate(self._schema.columns))
        numbers: list[Any] = [
            (at, own) for at, column in columns for own in range(column.n_numbers)
        ]
        numbers += range(len(self.numbered) - self._n_own)
        return numbers, [(at, own) for at, column in columns for own in range(column.n_indicators)]

    def numbers(self, block: Block, places: list[int]) -> np.ndarray:
        """(rows, numbers), unscaled, from the columns at `places`; NaN where a place is -1."""
        own = self.own_numbers(block, places)
        if not self._derived:
            return own
        frame = pd.DataFrame(block, copy=False)
        pairs = zip(self._derived, self._sources, strict=True)
        return np.hstack([own, *(more.numbers(frame.iloc[:, places[at]]) for more, at in pairs)])

    def own_numbers(self, block: Block, places: list[int]) -> np.ndarray:
        if isinstance(block, np.ndarray):
            return block.astype(precision([block.dtype]), copy=False)
        plain, dtypes = [at for at in self._plain if places[at] >= 0], block.dtypes.tolist()
        plain = [at for at in plain if dtypes[places[at]].kind in "biuf"]
        sources = [places[at] for at in plain]
        dtype = precision({dtypes[at] for at in sources} or {float}) if self._exact else np.float64
        given = block if sources == list(range(len(dtypes))) else block.take(sources, axis=1)
        if len(plain) == self._n_own:
            return given.to_numpy(dtype, na_value=np.nan)
        numbers: np.ndarray = np.full((len(block), self._n_own), np.nan, dtype)
        numbers[:, self.starts[0, plain]] = given.to_numpy(dtype, na_value=np.nan)
        for at in (at for at in self._others if places[at] >= 0):
            own = self._schema.columns[at].numbers(block.iloc[:, places[at]])
            numbers[:, self.starts[0, at] :][:, : own.shape[1]] = own
        return numbers

    def mark(self, block: Any, places: list[int], indicators: np.ndarray, gain: float) -> None:
        """Add `gain` to those of the block's `indicators` that are on."""
        for at in np.unique(self.indicated).tolist():
            row, slot = self._schema.columns[at].indicators(block.iloc[:, places[at]])
            indicators[row, self.starts[1, at] + slot] += gain

    def refuse_infinity(self, numbers: np.ndarray) -> None:
        if len(owners := self.numbered[np.isinf(numbers).any(axis=0)]):
            names = listing([self._schema.names[at] for at in owners])
            raise InputError(
                f"There is an infinity in {names}. Give a number, or leave the cell empty."
            )
