"""Categories: text that recurs, booleans, and pandas' categoricals."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from crsom.errors import within_limit
from crsom.runtime.records import record
from crsom.schema import spelling
from crsom.schema.cells import Cells
from crsom.schema.column import Column
from crsom.schema.derived import effects
from crsom.schema.derived.base import Derivation, Supervision
from crsom.schema.notes import Notes
from crsom.schema.numerals import ordered_bands
from crsom.schema.spelling import ERRORS, NOT_AVAILABLE, distinct, fold, map_distinct, spellings_of

#: Text with more different values than this, most of them rare, is an identifier.
FEW_LEVELS = 20
# Only this many of the commonest levels get an indicator.
_MOST_INDICATORS = 1_000
# Spellings that differ only in case are merged if there are at most this many. Among more, such as
# names or codes, case may be what tells two apart.
_MOST_MERGED = 100
_GAPS = NOT_AVAILABLE | ERRORS


@record("levels indicated quoted")
class Category(Column):
    """A category. Two levels are read as one number, 0 or 1, and more are one-hot encoded."""

    kind, forms = "category", "exact"
    levels: tuple[str, ...] = ()
    #: The positions of the levels that have an indicator, or None if all do.
    indicated: tuple[int, ...] | None = None
    #: Whether the table held the levels as text, and not as numbers or booleans.
    quoted: bool = True

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        return True

    def adapted(self, cells: Cells) -> Self:
        if self.levels:
            # The first few cells nearly always have a known level, which spares counting them all.
            is_known = self._code_of.keys() & spellings_of(cells.series.array[:20].tolist())
            if (
                not is_known
                and len(cells.counts) > 1
                and (self.match(list(cells.counts)) < 0).all()
            ):
                topic = "has none of the categories that it had in training"
                cells.notes.add(f"Column {self.name!r} {topic}")
            return self
        counts, merged = cells.counts, {}
        may_merge = cells.are_written and "exact" not in cells.declared
        if may_merge and (cells.are_labels or len(counts) <= _MOST_MERGED):
            merged = spelling.misspellings(counts)
        if merged:
            pairs = ", ".join(f"{old!r} as {new!r}" for old, new in list(merged.items())[:5])
            more = ", …" if len(merged) > 5 else ""
            cells.notes.add(f"Column {self.name!r}: read {pairs}{more}")
            cells.guess("Merged spellings that differ in case or spacing: {}.", "category:exact")
        stored = getattr(cells.dtype, "categories", cells.series)
        quoted = infer_dtype(stored) not in ("boolean", "integer", "floating")
        return replace(self, levels=tuple(sorted(counts.keys() - merged.keys())), quoted=quoted)

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        """Convert to a categorical, in which each known level has its usual spelling.

        It is ordered if the cells are, or if its levels are bands of numbers, such as "18-29".
        """
        if typed := isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.cat.remove_unused_categories()
            places, spellings = cells.cat.codes, spellings_of(cells.cat.categories.tolist())
        else:
            places, spellings = distinct(cells)
        gaps, ordered = {""} if typed else _GAPS, typed and cells.cat.ordered
        if not typed and (errors := sorted(ERRORS.intersection(spellings) - {*self.levels})):
            rows = cells.index[cells.isin(errors)].tolist()
            notes.add(f"Column {self.name!r}: blanked a spreadsheet's errors", rows, errors[0])
        words = [
            self.levels[code] if code >= 0 else None if word in gaps else word
            for word, code in zip(spellings, self.match(spellings).tolist(), strict=True)
        ]
        codes, levels = pd.factorize(np.array([*words, None], object), sort=not ordered)
        values = pd.Categorical.from_codes(codes[places], levels, ordered)
        if not ordered and self._are_bands and (bands := ordered_bands({*self.levels, *levels})):
            values = values.set_categories(bands, ordered=True)
        return pd.Series(values, cells.index)

    def lone_values(self, cell: Any) -> Any:
        """A cell needs no parsing if it is empty, or is a level, or is plainly an unknown one."""
        values = spelling.Spellings.of_cell(cell)
        for word in values.words:
            if word not in self._code_of and (word in _GAPS or fold(word) in self.aliases):
                return None
        return values

    def learn(self, values: pd.Series) -> Self:
        counts = values.value_counts().sort_index().loc[lambda counts: counts > 0]
        advice = "Drop it or merge categories."
        within_limit("categories", len(counts), f"Column {self.name!r}", advice)
        # A level of one row would reveal that row's cell, and nothing can be learned from it.
        recurring = replace(self, levels=tuple(counts.index[counts > 1]), indicated=None)
        return recurring._with_indicators(values, _MOST_INDICATORS)

    def extended(self, values: pd.Series) -> Self:
        places, words = distinct(values)
        counts = np.bincount(places + 1, minlength=len(words) + 1)[1:]
        recurring = np.array(words, object)[counts > 1]
        new = sorted({*recurring[self.match(recurring.tolist()) < 0]} - NOT_AVAILABLE)
        if not (new := new[: _MOST_INDICATORS - self.n_indicators]):
            return self
        count = len(self.levels)
        indicated = self.indicated and (*self.indicated, *range(count, count + len(new)))
        return replace(self, levels=(*self.levels, *new), indicated=indicated)

    def derive(self, values: pd.Series, supervision: Supervision) -> Derivation | None:
        many = len(self.levels) > effects.MANY_LEVELS
        return effects.of_levels(self.name, values, supervision) if many else None

    def after_deriving(self, values: pd.Series) -> Self:
        return self._with_indicators(values, effects.MANY_LEVELS)

    def _with_indicators(self, values: pd.Series, most: int) -> Self:
        """Keep indicators for only the `most` commonest levels."""
        if len(self.levels) <= most:
            return self
        commonest = np.argsort(-self.level_counts(values), kind="stable")[:most]
        return replace(self, indicated=tuple(sorted(commonest.tolist())))

    @cached_property
    def _slots(self) -> np.ndarray:
        """Each level's indicator, or -1 if it has none. A last -1 serves for unknown values."""
        slots, kept = np.full(len(self.levels) + 1, -1), self.indicated or range(len(self.levels))
        slots[list(kept)] = np.arange(len(kept))
        return slots

    @cached_property
    def _are_bands(self) -> bool:
        return bool(ordered_bands(self.levels))

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def aliases(self) -> dict[str, int]:
        """Map each folded spelling that can mean only one level to that level's position."""
        groups = spelling.by_fold(self.levels)
        aliases = {
            key: self._code_of[levels[0]]
            for key, levels in groups.items()
            if len(levels) == 1 and not spelling.GENOTYPE.fullmatch(key)
        }
        # A spreadsheet saves the code 01067 as 1067.
        unpadded = Counter(key.lstrip("0") for key in groups if key.isdigit())
        for key, code in list(aliases.items()):
            if key.isdigit() and unpadded[key.lstrip("0")] == 1:
                aliases.setdefault(key.lstrip("0") or "0", code)
        # In a binary column, TRUE and 1 often turn into each other, as do FALSE and 0.
        for key, other in ("true", "1"), ("1", "true"), ("false", "0"), ("0", "false"):
            if key in aliases and len(groups) <= 2:
                aliases.setdefault(other, aliases[key])
        return aliases

    def match(self, words: list[str]) -> np.ndarray:
        """Find each word's position among the levels, exactly or else by an alias; -1 if none."""
        exact = self._code_of
        codes = [exact[w] if w in exact else self.aliases.get(fold(w), -1) for w in words]
        return np.array(codes, np.intp)

    def knows(self, values: pd.Series) -> bool:
        """Whether every one of the values is empty or is a level."""
        return self._code_of.keys() >= set(distinct(values).words)

    def codes(self, values: pd.Series) -> np.ndarray:
        """(n,): each parsed value's position among the levels, or -1."""
        return map_distinct(values, lambda word: self._code_of.get(word, -1), -1)

    @property
    def left_out(self) -> str | None:
        return None if self.levels else "constant"

    @property
    def is_binary(self) -> bool:
        return 0 < len(self.levels) <= 2

    @property
    def n_numbers(self) -> int:
        return int(self.is_binary)

    @property
    def n_indicators(self) -> int:
        return 0 if self.is_binary else len(self.indicated or self.levels)

    def numbers(self, values: pd.Series) -> np.ndarray:
        return map_distinct(values, lambda word: self._code_of.get(word, np.nan), np.nan)[:, None]

    def indicators(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        slots = self._slots[self.codes(values)]
        (rows,) = (slots >= 0).nonzero()
        return rows, slots[rows]

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        return spelling.flag_unknown(values, self._code_of.__contains__)

    @property
    def monitored_levels(self) -> tuple[str, ...]:
        return self.levels

    def level_counts(self, values: pd.Series) -> np.ndarray:
        return np.bincount(self.codes(values) + 1, minlength=len(self.levels) + 1)[1:]

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        if self.is_binary:
            return np.take(self.levels, np.rint(numbers[:, 0]).astype(int), mode="clip")
        return np.take(self.levels, np.flatnonzero(self._slots >= 0)[indicators.argmax(axis=1)])
