"""Multiple-choice answers that tick several options, such as "bus;train;bike"."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.cells import Cells
from crsom.schema.column import Column
from crsom.schema.notes import Notes
from crsom.schema.spelling import NOT_AVAILABLE, as_text, distinct, flag_unknown, fold

# The separators that are tried, in this order.
_SEPARATORS = ";|,"
# Only this many of the commonest options get an indicator.
_KEPT_OPTIONS = 1_000
# At least this share of the ticks must be of options that recur. The rest may be answers that
# somebody wrote in under "Other".
_RECURRING_SHARE = 0.8
# If the parts between commas have more words than this on average, they are clauses of prose.
_MOST_WORDS = 4


@record("separator options")
class Checklist(Column):
    """A multi-hot column, with an indicator for each option that at least two rows tick.

    Its values are the answers as text.
    """

    kind, read_as, n_numbers = "checklist", "lists of ticked options", 0
    separator: str = ";"
    options: tuple[str, ...] = ()

    @classmethod
    def fits(cls, cells: Cells) -> bool:
        return cells.are_written and not cells.are_labels and _separator(cells) is not None

    def adapted(self, cells: Cells) -> Self:
        if not self.options:
            return replace(self, separator=_separator(cells) or ";")._with_options(cells.counts)
        if cells.sampled and not any(map(self._ticked, cells.sampled)):
            topic = "has none of the options that it had in training, and counts as missing"
            cells.notes.add(f"Column {self.name!r} {topic}")
        return self

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series:
        return (answers := as_text(cells)).mask(answers.isin(NOT_AVAILABLE))

    def learn(self, values: pd.Series) -> Self:
        return self._with_options(values.value_counts().to_dict())

    def extended(self, values: pd.Series) -> Self:
        seen = self.learn(values).options
        new = (option for option in seen if fold(option) not in self.option_places)
        return replace(self, options=(*self.options, *new)[:_KEPT_OPTIONS])

    def _with_options(self, answers: Mapping[str, int]) -> Self:
        """Learn the options from the answers' counts, each under its commonest spelling."""
        ticks, rows = _ticks(answers, self.separator), Counter[str]()
        spelling: dict[str, str] = {}
        for option, count in sorted(ticks.items(), key=lambda item: (-item[1], item[0])):
            rows[spelling.setdefault(fold(option), option)] += count
        kept = (option for option, count in rows.most_common(_KEPT_OPTIONS) if count > 1)
        return replace(self, options=tuple(sorted(kept)))

    @cached_property
    def option_places(self) -> dict[str, int]:
        """Each option's position, by its folded spelling."""
        return {fold(option): place for place, option in enumerate(self.options)}

    @cached_property
    def separators(self) -> str:
        """The separators that new rows may use: the trained one, and any that is in no option."""
        free = set(_SEPARATORS) - set("".join(self.options))
        return "".join(sorted(free | {self.separator}))

    def _ticked(self, answer: str) -> set[int]:
        """Return the positions of the known options that an answer ticks."""
        parts = map(fold, re.split(f"[{self.separators}]", answer))
        return {self.option_places[part] for part in parts if part in self.option_places}

    @property
    def left_out(self) -> str | None:
        return None if self.options else "constant"

    @property
    def n_indicators(self) -> int:
        return len(self.options)

    def indicators(self, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        places, answers = distinct(values)
        ticked = np.zeros((len(answers) + 1, len(self.options)), bool)
        for at, answer in enumerate(answers):
            ticked[at, list(self._ticked(answer))] = True
        rows, options = np.nonzero(ticked[places])
        return rows, options

    def monitored_values(self, values: pd.Series) -> np.ndarray:
        """An answer is unknown if it ticks none of the options."""
        return flag_unknown(values, self._ticked)

    @property
    def monitored_levels(self) -> tuple[str, ...]:
        return self.options

    def level_counts(self, values: pd.Series) -> np.ndarray:
        return np.bincount(self.indicators(values)[1], minlength=len(self.options))

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        options = np.array(self.options, object)
        return [self.separator.join(options[row > 0.5]) or None for row in indicators]


def _split(answer: str, separator: str) -> list[str]:
    """Split an answer into its distinct, non-empty parts, in order."""
    return list(dict.fromkeys(filter(None, map(str.strip, answer.split(separator)))))


def _ticks(answers: Mapping[str, int], separator: str) -> Counter[str]:
    """Count how many rows tick each option, given how many rows have each answer."""
    ticks = Counter[str]()
    for answer, count in answers.items():
        for option in _split(answer, separator):
            ticks[option] += count
    return ticks


def _separator(cells: Cells) -> str | None:
    """Find a separator that splits the cells into options that recur and combine freely."""
    answers = cells.sampled
    # Cells that mostly end in a stop are sentences.
    if 2 * sum(answer.endswith((".", "!", "?")) for answer in answers) > len(answers):
        return None
    for separator in filter("".join(answers).__contains__, _SEPARATORS):
        ticks = _ticks(answers, separator)
        options = {option for option, count in ticks.items() if count > 1}
        if sum(ticks[option] for option in options) < _RECURRING_SHARE * ticks.total():
            continue
        if separator == "," and len(" ".join(options).split()) > _MOST_WORDS * len(options):
            continue
        # In "Paris, France" or "Yes, often" each part always has the same position. In a checklist,
        # at least a third of the options come first in some answers and later in others.
        lists = [_split(answer, separator) for answer in answers]
        free = options & {x[0] for x in lists if x} & {later for x in lists for later in x[1:]}
        if len(answers) > len(options) > 1 and 3 * len(free) >= len(options):
            return separator
    return None
