"""Rules: conditions joined by "and" and "or", which can select rows and spell themselves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from crsom.clusters.aspects import can_be_queried
from crsom.clusters.conditions import Condition, Contains
from crsom.clusters.table import RuleTable

#: Conditions of which at least one must hold.
Clause = tuple[Condition, ...]

# A name has up to this many of its rule's conditions.
_NAMED_CONDITIONS = 3
# It has more, if it needs them for this share of the rows that it fits to be the cluster's.
_NAME_PRECISION = 0.7


@dataclass(frozen=True)
class Rule:
    """A row meets a rule if it meets every clause."""

    clauses: tuple[Clause, ...]

    @classmethod
    def of(cls, clauses: Iterable[Clause]) -> Self:
        """With the conditions on one column joined, and without those that the others settle."""
        singles: list[Condition] = []
        waiting, either = list(clauses), list[Clause]()
        while waiting:
            clause = waiting.pop(0)
            if any(_implies(known, option) for known in singles for option in clause):
                continue
            clause = tuple(x for x in clause if not any(_implies(known, ~x) for known in singles))
            if len(clause) > 1:
                either.append(clause)
                continue
            joined = [known.narrowed(clause[0]) for known in singles]
            singles = [new or known for new, known in zip(joined, singles, strict=True)]
            singles += [] if any(joined) else clause
            # What is known now may settle a clause that was open before.
            waiting, either = either + waiting, []
        return cls((*((single,) for single in singles), *either))

    def holds(self, table: RuleTable) -> np.ndarray:
        """(n,): which rows meet the rule."""
        return np.logical_and.reduce(self._each_holds(table))

    def _each_holds(self, table: RuleTable) -> np.ndarray:
        rows = [np.any([x.holds(table) for x in clause], axis=0) for clause in self.clauses]
        return np.array(rows, bool).reshape(len(rows), len(table))

    @property
    def can_be_queried(self) -> bool:
        return all(can_be_queried(option.column) for clause in self.clauses for option in clause)

    @property
    def only_lacks_words(self) -> bool:
        """Whether it says nothing of its rows but which of several words they do not have."""
        options = [option for clause in self.clauses for option in clause]
        lacked = [x.terms for x in options if isinstance(x, Contains) and x.negated]
        return len(lacked) == len(options) and sum(map(len, lacked)) > 1

    def query(self, table: RuleTable) -> str:
        """The rule as an expression for `DataFrame.query`."""
        return " and ".join(self._spelled(table, "query"))

    def phrases(self, table: RuleTable) -> list[str]:
        """Each clause in words."""
        return self._spelled(table, "words")

    def _spelled(self, table: RuleTable, form: str) -> list[str]:
        spelled = []
        for clause in self.clauses:
            text = " or ".join(getattr(option.spell(table), form) for option in clause)
            spelled.append(f"({text})" if len(clause) > 1 < len(self.clauses) else text)
        return spelled

    def name(self, table: RuleTable) -> str:
        """The rule in a few words that are true of all of its rows.

        It keeps the clauses that rule out most rows, which are the ones that say why. A name that
        fits some other rows too says so.
        """
        each, order, left = self._each_holds(table), list[int](), [len(table)]
        while left[-1] > (size := each.all(axis=0).sum()):
            remaining = (each & each[order].all(axis=0)).sum(axis=1)
            order.append(int(remaining.argmin()))
            left.append(remaining.min())
        lengths = np.cumsum([0, *(len(self.clauses[at]) for at in order)])
        needed = np.argmax(_NAME_PRECISION * np.array(left) <= size)
        count = int(max(needed, np.count_nonzero(lengths <= _NAMED_CONDITIONS) - 1))
        if not count or (lengths[count] > _NAMED_CONDITIONS and 2 * size > len(table)):
            return "the rest" if order else "all rows"
        phrases = np.take(self.phrases(table), sorted(order[:count]))
        return " and ".join(phrases) + ", with exceptions" * (count < len(order))


def _implies(known: Condition, other: Condition) -> bool:
    return known.narrowed(other) == known
