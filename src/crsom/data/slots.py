"""Where each column's numbers and indicators are among a model's features."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError, listing
from crsom.schema import Schema
from crsom.schema.derived.base import Derived
from crsom.schema.frame import FrameReader
from crsom.schema.kinds.number import Number


def precision(dtypes: Collection[Any]) -> type:
    """Return float32 if it holds every one of these types exactly, and otherwise float64."""
    small = all(isinstance(d, np.dtype) and np.can_cast(d, np.float32) for d in dtypes)
    return np.float32 if small else np.float64


class Slots:
    """The layout of a schema's numbers and indicators, and the code that fills them from rows.

    The **direct** numbers, which the columns give themselves, come first, and the derived numbers
    follow. Throughout, `places` is each column's position in a block, or -1 if it is absent.
    """

    def __init__(self, schema: Schema, derived: list[Derived]) -> None:
        self.schema, self.derived, columns = schema, derived, schema.columns
        counts = np.array([(c.n_numbers, c.n_indicators) for c in columns], int).reshape(-1, 2).T
        #: The position of the column behind each number, and behind each indicator.
        self.numbered, self.indicated = (np.repeat(np.arange(len(columns)), n) for n in counts)
        #: (2, columns): the position of each column's first number, and of its first indicator.
        self.starts = np.cumsum(counts, axis=1) - counts
        # Plain number columns are read all at once, because there may be thousands of them. This
        # is the position of the one behind each direct number, or -1.
        self._plain = [at if type(columns[at]) is Number else -1 for at in self.numbered.tolist()]
        # The other columns with numbers, and those with indicators, each with its first one.
        self._others, self._indicating = (
            [
                (at, c, int(first[at]))
                for at, c in enumerate(columns)
                if n[at] and type(c) is not Number
            ]
            for n, first in zip(counts, self.starts, strict=True)
        )
        # Whether every number that is not from a plain column fits in float32.
        self._narrow = all(column.is_binary for _, column, _ in self._others) and not derived
        self._n_direct = len(self.numbered)
        self._sources = [schema.names.index(each.column) for each in derived]
        widths = [each.width for each in derived]
        self.numbered = np.append(self.numbered, np.repeat(self._sources, widths)).astype(int)
        #: (numbers,): whether each one is a category of two levels, coded 0 and 1.
        self.binary = np.array([column.is_binary for column in columns], bool)[self.numbered]

    @property
    def keys(self) -> tuple[list[Any], list[Any]]:
        """Keys for the numbers and the indicators, which stay the same as a stream adds more."""
        columns = list(enumerate(self.schema.columns))
        numbers = [(at, k) for at, column in columns for k in range(column.n_numbers)]
        indicators = [(at, k) for at, column in columns for k in range(column.n_indicators)]
        return [*numbers, *range(len(self.numbered) - self._n_direct)], indicators

    def numbers(self, block: np.ndarray | FrameReader, places: list[int]) -> np.ndarray:
        """(rows, numbers): the direct and derived numbers, unscaled. An absent column gives NaN."""
        direct = self.direct_numbers(block, places)
        if not self.derived:
            return direct
        if isinstance(block, np.ndarray):
            block = FrameReader(pd.DataFrame(block, copy=False))
        values = (block.values(self.schema.columns[at], places[at]) for at in self._sources)
        return np.hstack([direct, *(x.numbers(next(values)) for x in self.derived)])

    def direct_numbers(self, block: np.ndarray | FrameReader, places: list[int]) -> np.ndarray:
        """(rows, direct numbers): unscaled, and in float32 if that loses nothing."""
        if isinstance(block, np.ndarray):
            return block.astype(precision([block.dtype]), copy=False)
        sources = [places[at] if at >= 0 else -1 for at in self._plain]
        others = []
        for at, column, first in self._others:
            # Booleans that need no parsing are their own codes, and are read with the numbers.
            if block.kinds[places[at]] == "b" and column.monitored_levels == ("False", "True"):
                sources[first] = places[at]
            elif places[at] >= 0:
                others.append((first, column.numbers(block.values(column, places[at]))))
        dtypes = (block.dtypes[place] for place in sources if block.kinds[place] in "biuf")
        is_wide = block.is_wide or not self._narrow
        numbers = block.floats(sources, float if is_wide else precision({*dtypes} or {float}))
        for first, values in others:
            numbers[:, first : first + values.shape[1]] = values
        return numbers

    def mark(self, block: Any, places: list[int], indicators: np.ndarray, gain: float) -> None:
        """Add `gain` to each entry of `indicators` that is on in this block."""
        for at, column, first in self._indicating:
            row, slot = column.indicators(block.values(column, places[at]))
            indicators[:, first:][row, slot] += gain

    def refuse_infinity(self, numbers: np.ndarray) -> None:
        """Raise if any of the `numbers` is infinite, naming the columns that they came from."""
        if len(owners := self.numbered[np.isinf(numbers).any(axis=0)]):
            names = listing([self.schema.names[at] for at in owners])
            advice = "Give a number, or leave the cell empty."
            raise InputError(f"There is an infinity in {names}. {advice}")
