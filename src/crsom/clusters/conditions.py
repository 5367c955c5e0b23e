"""Conditions on one column. Each can select rows, be negated, and spell itself.

A condition is spelled for a table, so that its query has that table's own spellings, and so that
it speaks of gaps only if the table has some.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from crsom.clusters.aspects import VALUE, Phrase, reference
from crsom.clusters.table import RuleTable
from crsom.runtime.records import record
from crsom.schema.kinds.checklist import Checklist


@record("column")
class Condition(ABC):
    column: str

    #: The name in model files.
    kind: ClassVar[str]

    @abstractmethod
    def holds(self, table: RuleTable) -> np.ndarray:
        """(n,): which rows meet the condition."""

    @abstractmethod
    def __invert__(self) -> Self:
        """The condition that holds exactly where this one does not."""

    def narrowed(self, other: "Condition") -> Self | None:
        """One condition that holds where both do, if there is such a one."""
        subjects = {(each.kind, each.column, getattr(each, "aspect", "")) for each in (self, other)}
        return self._joined(other) if len(subjects) == 1 else None

    @abstractmethod
    def _joined(self, other: Any) -> Self | None:
        """Do as `narrowed` does, for another of this kind that asks about the same thing."""

    @abstractmethod
    def spell(self, table: RuleTable) -> Phrase: ...


@record("aspect low high missing")
class Range(Condition):
    """low ≤ the aspect < high. An end that is None is open, and equal ends take no value."""

    kind = "range"

    aspect: str
    low: float | None = None
    high: float | None = None
    #: Whether a gap meets the condition.
    missing: bool = False

    @property
    def ends(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    def holds(self, table: RuleTable) -> np.ndarray:
        return self.holds_for(table.numbers(self.column, self.aspect))

    def holds_for(self, numbers: Any) -> Any:
        low, high = self.ends
        inside = (numbers >= low) & (numbers < high)
        return inside | np.isnan(numbers) if self.missing else inside

    def __invert__(self) -> Self:
        """Only a range with an open end, or an empty one, has a range as its opposite."""
        ends = self.high, self.low
        if self.low == self.high:
            ends = (0.0, 0.0) if self.low is None else (None, None)
        return replace(self, low=ends[0], high=ends[1], missing=not self.missing)

    def _joined(self, other: Self) -> Self:
        low, high = max(self.ends[0], other.ends[0]), min(self.ends[1], other.ends[1])
        ends = [0.0, 0.0] if low >= high else [x if np.isfinite(x) else None for x in (low, high)]
        return replace(self, low=ends[0], high=ends[1], missing=self.missing and other.missing)

    def spell(self, table: RuleTable) -> Phrase:
        aspect = table.aspect(self.column, self.aspect)
        numbers = table.numbers(self.column, self.aspect)
        subject, name, gap = aspect.subject, aspect.name, f"{reference(self.column)}.isna()"
        low, high = (None if end is None else aspect.spell(end) for end in (self.low, self.high))
        if self.low == self.high:
            negation = ("", "") if self.missing else ("~", "not ")
            return Phrase(negation[0] + gap, f"{self.column} is {negation[1]}missing")
        if low and high:
            query = f"{low.query} <= {subject} < {high.query}"
            words = f"{low.words} ≤ {name} < {high.words}"
        elif low:
            query, words = f"{subject} >= {low.query}", f"{name} ≥ {low.words}"
        elif high:
            query, words = f"{subject} < {high.query}", f"{name} < {high.words}"
        inside = np.unique(numbers[self.holds_for(numbers) & ~np.isnan(numbers)])
        if len(inside) == 1 and inside[0] % 1 == 0 and self.aspect == VALUE:
            words = f"{name} = {aspect.spell(float(inside[0])).words}"
        if self.missing and np.isnan(numbers).any():
            return Phrase(f"({query} or {gap})", f"{words} (or missing)")
        return Phrase(query, words)


@record("aspect levels negated")
class OneOf(Condition):
    """The value is one of some levels, or is none of them."""

    kind = "levels"

    #: None for a category, whose levels are text. An aspect's levels are numbers.
    aspect: str | None
    #: A level of None is a gap.
    levels: tuple[Any, ...]
    negated: bool = False

    def holds(self, table: RuleTable) -> np.ndarray:
        codes, levels = table.levels(self.column, self.aspect)
        return self.takes(levels)[codes]

    def takes(self, levels: list[Any]) -> np.ndarray:
        """Whether each of these levels meets the condition."""
        return np.array([(level in self.levels) != self.negated for level in levels], bool)

    def __invert__(self) -> Self:
        return replace(self, negated=not self.negated)

    def _joined(self, other: Self) -> Self:
        levels = list(dict.fromkeys(self.levels + other.levels))
        negated = self.negated and other.negated
        kept = (self.takes(levels) & other.takes(levels)) != negated
        return replace(self, levels=tuple(np.array(levels, object)[kept]), negated=negated)

    def spell(self, table: RuleTable) -> Phrase:
        return Phrase(self._query(table), self._words(table))

    def _query(self, table: RuleTable) -> str:
        subject, named = reference(self.column), [x for x in self.levels if x is not None]
        if self.aspect:
            aspect = table.aspect(self.column, self.aspect)
            subject, cells = aspect.subject, [aspect.spell(level).query for level in named]
        else:
            parsed = table.spellings(self.column)
            is_listed = np.where(parsed.isna(), None in self.levels, parsed.isin(named))
            raw = parsed.index[is_listed].tolist()
            if not all(type(cell) in (str, int, float, bool) for cell in raw):
                subject, raw = f"{subject}.astype('str')", list(map(str, raw))
            cells = list(map(repr, raw + [level for level in named if level not in set(parsed)]))
        test = f"{subject} {'not in' if self.negated else 'in'} [{', '.join(cells)}]"
        if len(cells) == 1 and not self.negated:
            test = f"{subject} == {cells[0]}"
        if None not in self.levels:
            return test
        gap = "~" * self.negated + f"{reference(self.column)}.isna()"
        return f"({test} {'and' if self.negated else 'or'} {gap})" if cells else gap

    def _words(self, table: RuleTable) -> str:
        """Name the table's levels that meet the condition, or the rest if they are fewer."""
        codes, levels = table.levels(self.column, self.aspect)
        levels = levels if (codes < 0).any() else levels[:-1]
        name, words, is_ordered = self.column, dict(zip(levels, levels, strict=True)), False
        if self.aspect:
            aspect = table.aspect(self.column, self.aspect)
            name, is_ordered = aspect.name, bool(aspect.cycle)
            words = {x: None if x is None else aspect.spell(x).words for x in levels}
            if is_ordered and (taken := self.takes(levels))[0]:  # A run may pass the year's end.
                start = len(levels) - taken[::-1].argmin()
                levels = levels[start:] + levels[:start]
        elif is_ordered := bool(getattr((values := table.values(name)).dtype, "ordered", False)):
            order = [*map(str, values.cat.categories), None]
            levels = [level for level in order if level in words]
        return _spell_levels(name, [words[x] for x in levels], self.takes(levels), is_ordered)


def _quoted(level: str | None) -> str:
    """Quotes keep a level such as "monthly, rolling" from reading as two conditions."""
    if level is None:
        return "missing"
    return f"“{level}”" if re.search(r",|(?<!\S)(?:and|or|nor|to|missing)(?!\S)", level) else level


def _spell_levels(name: str, levels: list[Any], taken: np.ndarray, is_ordered: bool) -> str:
    """Say which of the `levels` are `taken`, as a run, or by listing them or the fewer others."""
    places = np.flatnonzero(taken)
    is_run = len(places) > 2 and places[-1] - places[0] == len(places) - 1
    if is_ordered and is_run and (~taken).sum() > 1 and levels[places[-1]] is not None:
        return f"{name} = {levels[places[0]]} to {levels[places[-1]]}"
    negated = bool(0 < (~taken).sum() < taken.sum())
    listed = [_quoted(levels[at]) for at in np.flatnonzero(taken != negated)]
    if listed in (["missing"], []):
        return f"{name} is {'not ' if negated else ''}missing"
    if negated and len(listed) > 1:
        return f"{name} is not {', '.join(listed[:-1])} or {listed[-1]}"
    return f"{name} {'≠' if negated else '='} {' or '.join(listed)}"


@record("terms negated")
class Contains(Condition):
    """A text mentions one of some words or pairs of words, or a checklist ticks an option."""

    kind = "terms"

    terms: tuple[str, ...]
    negated: bool = False

    def holds(self, table: RuleTable) -> np.ndarray:
        has_each = [table.contains(self.column, term) for term in self.terms]
        return np.any(has_each, axis=0) != self.negated

    def __invert__(self) -> Self:
        return replace(self, negated=not self.negated)

    def _joined(self, other: Self) -> Self | None:
        if self.negated and other.negated:
            return replace(self, terms=tuple(dict.fromkeys(self.terms + other.terms)))
        return self if other == self else None

    def spell(self, table: RuleTable) -> Phrase:
        pattern = "|".join(table.pattern(self.column, term) for term in self.terms)
        # As objects, since Arrow's regular expressions know only ASCII letters.
        test = f".astype('object').str.contains({pattern!r}, case=False, na=False)"
        verb = "tick" if isinstance(table.column(self.column), Checklist) else "mention"
        terms = " or ".join(map(_quoted, self.terms))
        words = f"{self.column} {f'does not {verb}' if self.negated else f'{verb}s'} {terms}"
        return Phrase("~" * self.negated + reference(self.column) + test, words)
