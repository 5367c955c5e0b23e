"""The evidence from which a column's kind and format are worked out."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from crsom.errors import InputError
from crsom.schema.notes import Notes
from crsom.schema.spelling import BLANK, NO_VALUE, NOT_AVAILABLE, distinct, spellings_of

#: Patterns are tried on this many cells from all over a column.
INSPECTED_CELLS = 1_000
#: Up to this many different values are levels rather than measurements.
FEW_VALUES = 10


@dataclass(frozen=True)
class Style:
    """What is known of how a table's cells are written. The first two are the user's word."""

    decimal: str | None = None
    day_first: bool | None = None
    #: The decimal mark that most of a file's numbers have.
    usual_decimal: str | None = None
    #: The words that stand for a missing category.
    missing: Collection[str] = NOT_AVAILABLE


@dataclass
class Cells:
    """One column of a table. Nothing is looked at until a kind asks, as tables may be very wide."""

    name: str
    dtype: Any
    fetch: Callable[[], pd.Series]
    style: Style
    notes: Notes
    #: Whether these are a target's labels, among which "NA" may be a class.
    are_labels: bool = False

    @cached_property
    def series(self) -> pd.Series:
        return self.fetch()

    @cached_property
    def some(self) -> list[Any]:
        """A random sample of the cells that are not empty, in order."""
        if (some := _drawn(cells := self.series.array)).isna().any():
            some = _drawn(cells[~cells.isna()])
        return np.asarray(some, object).tolist()

    @cached_property
    def holds(self) -> str:
        """What pandas calls the cells' type, such as "string" or "date"; or else "nested"."""
        held = "floating" if self.dtype.kind in "iuf" else infer_dtype(self.series)
        nested = held in ("mixed", "unknown-array") and all(map(is_list_like, self.some))
        return "nested" if nested else held

    @property
    def are_written(self) -> bool:
        """Whether the cells are text, which may spell anything, and not values of one type."""
        return self.dtype.kind in "OU" and self.holds in ("string", "mixed", "mixed-integer")

    @cached_property
    def sampled(self) -> Counter[str]:
        """Some of the cells that could hold a number or a date, counted by spelling."""
        counts = Counter(spellings_of(self.some))
        for gap in NO_VALUE:
            del counts[gap]
        return counts

    @cached_property
    def gaps(self) -> Collection[str]:
        """The words that stand for a missing category. Among codes like DE, NA is Namibia."""
        if isinstance(self.dtype, pd.CategoricalDtype):
            return {""}
        coded = self.sampled and all(len(word) == 2 and word.isupper() for word in self.sampled)
        return BLANK if self.are_labels else set(self.style.missing) - ({"NA"} if coded else set())

    @cached_property
    def counts(self) -> Counter[str]:
        """How many cells have each word, leaving out those that stand for a gap."""
        counts, (places, words) = Counter[str](), distinct(self.series)
        for word, count in zip(words, np.bincount(places + 1)[1:].tolist(), strict=True):
            if word not in self.gaps:
                counts[word] += count
        return counts

    def mostly(self, test: Callable[[str], Any], kind: str) -> bool:
        """Whether the cells are written in a form that passes `test`, but for dirt.

        A few stray cells are dirt. So are more among measurements ("<0.1"), but not among a few
        levels (0, 1, 2, "3+") or when they are many and varied, as ticket numbers are.
        """
        if not self.are_written or not any(
            map(test, [*self.sampled][:: len(self.sampled) // 20 + 1])
        ):
            return False
        odd = Counter({cell: count for cell, count in self.sampled.items() if not test(cell)})
        strays, total = odd.total(), self.sampled.total()
        measured = len(self.sampled) - len(odd) > FEW_VALUES
        a_class = self.are_labels and not measured and max(odd.values(), default=0) > 1
        if 3 * strays > total or a_class:
            return False
        if strays <= max(2, total / 50) or (measured and (len(odd) <= 3 or strays < total / 10)):
            return True
        topic = f"Column {self.name!r} is read as text, as many cells are not {kind}s"
        self.notes.add(topic, cell=next(iter(odd)), warn=False)
        return False

    def require(self, test: Callable[[str], Any], kind: str) -> None:
        """Raise if the cells plainly hold something other than the `kind` that they should."""
        some = [*self.sampled.elements()][:: self.sampled.total() // 50 + 1]
        if len(odd := [cell for cell in some if not test(cell)]) > max(2, len(some) / 2):
            raise InputError(f"Column {self.name!r} should hold {kind}s, not {odd[0][:40]!r}.")


def _drawn(cells: Any) -> Any:
    if len(cells) <= INSPECTED_CELLS:
        return cells
    return cells.take(np.sort(np.random.default_rng(0).choice(len(cells), INSPECTED_CELLS, False)))
