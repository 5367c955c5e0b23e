"""A column's raw cells, and the summaries from which its kind and format are inferred."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from crsom.errors import InputError
from crsom.schema.guesses import Guess, by_kind
from crsom.schema.notes import Notes
from crsom.schema.spelling import BLANK, ERRORS, NO_VALUE, NOT_AVAILABLE, distinct, spellings_of

#: Patterns are tried on a random sample of this many of a column's cells.
INSPECTED_CELLS = 1_000
#: A column with at most this many different values has levels, not measurements.
FEW_VALUES = 10


@dataclass(frozen=True)
class Style:
    """What is known about how a table's cells are written."""

    #: The decimal mark and the order of dates, if the user gave them. These override any inference.
    decimal: str | None = None
    day_first: bool | None = None
    #: The decimal mark that most of a file's numbers have.
    usual_decimal: str | None = None
    #: The words that stand for a missing category.
    missing: Collection[str] = NOT_AVAILABLE


@dataclass
class Cells:
    """One column of a table.

    Everything is computed lazily, when a kind asks for it, because tables may be very wide.
    """

    name: str
    dtype: Any
    #: Reads the column's cells.
    fetch: Callable[[], pd.Series]
    style: Style
    notes: Notes
    #: Whether these are a target's labels, among which "NA" may be a class.
    are_labels: bool = False
    #: The kind that the user declared, and then its forms: "date:utc" is ["date", "utc"].
    declared: Sequence[str] = ()
    #: What has been guessed about these cells.
    guesses: list[Guess] = field(default_factory=list)

    def guess(self, decision: str, *kinds: str, warns: bool = False) -> None:
        """Record a decision that one of `kinds` would overrule, unless the user has settled it.

        Declaring a kind settles the choice among kinds, but leaves open its forms.
        """
        if not self.declared or ":" in kinds[0]:
            self.guesses.append(Guess(self.name, decision, by_kind(*kinds), warns))

    @cached_property
    def series(self) -> pd.Series:
        return self.fetch()

    @cached_property
    def raw_sample(self) -> list[Any]:
        """A random sample of the cells that are not empty, in order."""
        if (sample := _sample(cells := self.series.array)).isna().any():
            sample = _sample(cells[~cells.isna()])
        return np.asarray(sample, object).tolist()

    @cached_property
    def holds(self) -> str:
        """The cells' type by pandas' `infer_dtype`, such as "string"; or "nested" for lists."""
        inferred = "floating" if self.dtype.kind in "iuf" else infer_dtype(self.series)
        nested = inferred in ("mixed", "unknown-array") and all(map(is_list_like, self.raw_sample))
        return "nested" if nested else inferred

    @property
    def are_written(self) -> bool:
        """Whether the cells are text that needs parsing, and not values of one type already."""
        return self.dtype.kind in "OU" and self.holds in ("string", "mixed", "mixed-integer")

    @cached_property
    def sampled(self) -> Counter[str]:
        """The sample's tidy spellings and their counts, without gaps and spreadsheets' errors."""
        skipped = NO_VALUE | ERRORS
        return Counter(word for word in spellings_of(self.raw_sample) if word not in skipped)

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
            if word not in self.gaps and word not in ERRORS:
                counts[word] += count
        return counts

    def mostly(self, test: Callable[[str], Any], kind: str) -> bool:
        """Whether the cells are text that passes `test`, apart from some dirty cells.

        Two failures, or 2%, are always dirt. Among measurements up to a third may be, if they have
        at most three spellings ("<0.1") or are under 10%. That excludes a few levels (0, 1, 2,
        "3+"), and many varied failures, as among ticket numbers. A near miss is noted.
        """
        sampled = self.sampled if self.are_written else Counter()
        # Trying about 20 spellings first rules out most columns cheaply.
        if not any(map(test, [*sampled][:: len(sampled) // 20 + 1])):
            return False
        failed = Counter({cell: count for cell, count in sampled.items() if not test(cell)})
        dirty, total = failed.total(), sampled.total()
        measured = len(sampled) - len(failed) > FEW_VALUES
        is_a_class = self.are_labels and not measured and max(failed.values(), default=0) > 1
        if 3 * dirty > total or is_a_class:
            return False
        if dirty <= max(2, total / 50) or (measured and (len(failed) <= 3 or dirty < total / 10)):
            return True
        [(cell, count)] = failed.most_common(1)
        example = f", such as {cell[:40]!r}" if count > 1 else ""  # One row's cell is private.
        self.guess(f"Not read as {kind}s: {{}} (many cells are something else{example}).", kind)
        return False

    def require(self, test: Callable[[str], Any], kind: str) -> None:
        """Raise if most of about 50 cells fail `test`, and so are not of the expected `kind`."""
        tried = [*self.sampled.elements()][:: self.sampled.total() // 50 + 1]
        if len(failed := [cell for cell in tried if not test(cell)]) > max(2, len(tried) / 2):
            raise InputError(f"Column {self.name!r} should hold {kind}s, not {failed[0][:40]!r}.")


def _sample(cells: Any) -> Any:
    """Draw at most `INSPECTED_CELLS` of the cells, in order, and the same ones every time."""
    if len(cells) <= INSPECTED_CELLS:
        return cells
    return cells.take(np.sort(np.random.default_rng(0).choice(len(cells), INSPECTED_CELLS, False)))
