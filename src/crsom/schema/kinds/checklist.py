"""Answers that tick several options, such as "bus;train;bike"."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect, Flag
from crsom.schema.cells import Cells
from crsom.schema.column import Column
from crsom.schema.notes import Notes
from crsom.schema.spelling import NO_VALUE, NOT_AVAILABLE, distinct, fold

_SEPARATORS = ";|,"
_KEPT_OPTIONS = 1_000
# Up to a fifth of the ticks may be answers that somebody wrote in under "Other".
_RECURRING_SHARE = 0.8
# Between commas, anything longer on average is a clause.
_MOST_WORDS = 4


@record("separator options")
class Checklist(Column):
    """An indicator for each option that at least two rows tick. Its values are text."""

    kind = "checklist"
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
        places, spellings = distinct(cells)
        words = pd.Series(spellings, dtype=str)
        return words.mask(words.isin(NOT_AVAILABLE)).reindex(places).set_axis(cells.index)

    def learn(self, values: pd.Series) -> Self:
        return self._with_options(values.value_counts().to_dict())

    def extended(self, values: pd.Series) -> Self:
        new = (
            option
            for option in self.learn(values).options
            if fold(option) not in self.option_places
        )
        return replace(self, options=(*self.options, *new)[:_KEPT_OPTIONS])

    def aspects(self, values: pd.Series) -> list[Aspect]:
        ticked, between = (
            np.zeros((len(self.options), len(values)), np.int8),
            re.escape(self.separator),
        )
        ticked[self.indicators(values)[::-1]] = 1
        aspects: list[Aspect] = []
        for option, bins in zip(self.options, ticked, strict=True):
            pattern = rf"(?:^|{between})\s*{re.escape(option)}\s*(?:$|{between})"
            test = f"{self.subject}.str.contains({pattern!r}, case=False, na=False)"
            aspects.append(Flag(bins, test, f"ticks {option}", f"does not tick {option}"))
        return aspects

    def _with_options(self, answers: Mapping[str, int]) -> Self:
        """Each option goes by its commonest spelling."""
        ticks, rows = _ticks(answers, self.separator), Counter[str]()
        spelling: dict[str, str] = {}
        for option, count in sorted(ticks.items(), key=lambda item: (-item[1], item[0])):
            rows[spelling.setdefault(fold(option), option)] += count
        kept = (option for option, count in rows.most_common(_KEPT_OPTIONS) if count > 1)
        return replace(self, options=tuple(sorted(kept)))

    @cached_property
    def option_places(self) -> dict[str, int]:
        return {fold(option): place for place, option in enumerate(self.options)}

    @cached_property
    def separators(self) -> str:
        """New rows may have another separator, so long as no option holds it."""
        free = set(_SEPARATORS) - set("".join(self.options))
        return "".join(sorted(free | {self.separator}))

    @cached_property
    def _between(self) -> re.Pattern[str]:
        return re.compile(f"[{self.separators}]")

    def _ticked(self, answer: str) -> set[int]:
        return {self.option_places.get(fold(part), -1) for part in self._between.split(answer)} - {
            -1
        }

    @property
    def left_out(self) -> str | None:
        return None if self.options else "constant"

    @property
    def n_numbers(self) -> int:
        return 0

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
        places, answers = distinct(values)
        unknown = [0 if self._ticked(a) else np.nan if a in NO_VALUE else 1 for a in answers]
        return np.array([*unknown, np.nan])[places]

    @property
    def monitored_levels(self) -> tuple[str, ...]:
        return self.options

    def level_counts(self, values: pd.Series) -> np.ndarray:
        return np.bincount(self.indicators(values)[1], minlength=len(self.options))

    def decode(self, numbers: np.ndarray, indicators: np.ndarray) -> Any:
        options = np.array(self.options, object)
        return [self.separator.join(options[row > 0.5]) or None for row in indicators]


def _split(answer: str, separator: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, answer.split(separator)))))


def _ticks(answers: Mapping[str, int], separator: str) -> Counter[str]:
    ticks = Counter[str]()
    for answer, count in answers.items():
        for option in _split(answer, separator):
            ticks[option] += count
    return ticks


def _separator(cells: Cells) -> str | None:
    """What parts the cells into options that recur and combine freely, if anything does."""
    answers = cells.sampled
    if 2 * sum(answer.endswith((".", "!", "?")) for answer in answers) > len(answers):
        return None
    for separator in filter("".join(answers).__contains__, _SEPARATORS):
        ticks = _ticks(answers, separator)
        options = {option for option, count in ticks.items() if count > 1}
        if sum(ticks[option] for option in options) < _RECURRING_SHARE * ticks.total():
            continue
        if separator == "," and len(" ".join(options).split()) > _MOST_WORDS * len(options):
            continue
        # In "Paris, France" or "Yes, often" each part keeps its place. Options lead or follow.
        lists = [_split(answer, separator) for answer in answers]
        free = options & {o for own in lists for o in own[:1]} & {o for x in lists for o in x[1:]}
        if len(answers) > len(options) > 1 and 3 * len(free) >= len(options):
            return separator
    return None
