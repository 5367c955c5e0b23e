"""Each kind of column, and each kind of derived number, as a part of an ONNX graph."""

from functools import singledispatch
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from crsom.onnx.graph import Graph
from crsom.onnx.lookup import looked_up, split_text, word_codes
from crsom.onnx.tensor import Tensor
from crsom.schema import Column
from crsom.schema.derived import calendar
from crsom.schema.derived.base import Derived
from crsom.schema.derived.calendar import DAY, Calendar
from crsom.schema.derived.effects import Effects
from crsom.schema.kinds.category import Category
from crsom.schema.kinds.checklist import Checklist
from crsom.schema.kinds.clock import Clock, on_circle
from crsom.schema.kinds.date import Date
from crsom.schema.kinds.duration import Duration
from crsom.schema.kinds.number import Number
from crsom.schema.spelling import NO_VALUE, fold, usual_spellings

_FROM_YEAR_0, _DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS, _DAYS_IN_5_MONTHS = 719_468, 146_097, 1_461, 153


class Exported(NamedTuple):
    """A column in a graph. Each part is one column of shape (n,), or several of shape (n, k)."""

    #: (n,): the values or, if there are `levels`, their places among those.
    values: Tensor
    numbers: list[Tensor]
    #: Booleans.
    indicators: list[Tensor]
    monitored: Tensor
    levels: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, values: Tensor) -> Self:
        """For a kind that is read, and monitored, as the number that it is given as."""
        return cls(values, [values], [], values)


@singledispatch
def export_column(column: Column, graph: Graph) -> Exported | None:
    """Add a column to a graph, as an input of its name. A kind that has no export gives None."""
    return None


@export_column.register
def _number(column: Number, graph: Graph) -> Exported:
    told = f"a number, in {column.unit}" if column.unit else "a number"
    return Exported.of(Tensor.input(graph, column.name, float, told))


@export_column.register
def _category(column: Category, graph: Graph) -> Exported:
    """Code 0 is a gap and 1 an unknown level. The known ones follow."""
    words = usual_spellings([*column.levels, *column.aliases])
    codes = dict.fromkeys(sorted(NO_VALUE), 0)
    for word, place in zip(words, column.match(words).tolist(), strict=True):
        if place >= 0:
            codes[word] = place + 2
    if not column.quoted:  # a gap among whole numbers turns them into floats
        whole = (word for word in column.levels if word.removeprefix("-").isdigit())
        codes = {f"{word}.0": codes[word] for word in whole} | codes
    code = word_codes(Tensor.input(graph, column.name, object, "a category"), codes, 1)
    levels = None, None, *column.levels
    monitored = code.rows_of(np.array([np.nan, 1, *np.zeros(len(column.levels))], np.float32))
    if column.is_binary:
        number = code.rows_of(column.numbers(pd.Series(levels))[:, 0])
        return Exported(code, [number], [], monitored, levels)
    indicators = code[:, None] == np.array(column.indicated or range(len(column.levels))) + 2
    return Exported(code, [], [indicators], monitored, levels)


@export_column.register
def _checklist(column: Checklist, graph: Graph) -> Exported:
    answer = Tensor.input(graph, column.name, object, f"options, parted by {column.separator}")
    words, count = usual_spellings(column.options), len(column.options)
    codes = {word: column.option_places.get(fold(word), -1) + 1 for word in words}
    parts = word_codes(split_text(answer, column.separators), codes, 0)
    ticked = parts.rows_of(np.eye(count + 1, count, -1, np.uint8)).max(1).astype(bool)
    given: Any = word_codes(answer, dict.fromkeys(sorted(NO_VALUE), 0), 1)
    monitored: Any = np.where(parts.max(1) > 0, 0, given.rows_of([np.nan, 1]))
    return Exported(answer, [], [ticked], monitored)


@export_column.register
def _clock(column: Clock, graph: Graph) -> Exported:
    since = Tensor.input(graph, column.name, float, "seconds since midnight")
    return Exported(since, [on_circle(since)], [], since)


@export_column.register
def _date(column: Date, graph: Graph) -> Exported:
    times = Tensor.input(graph, column.name, float, "seconds since 1970")
    return Exported(times, [column.capped(times)], [], times)


@export_column.register
def _duration(column: Duration, graph: Graph) -> Exported:
    return Exported.of(Tensor.input(graph, column.name, float, "seconds"))


@singledispatch
def export_derived(derived: Derived, column: Exported) -> list[Tensor]:
    """The numbers that are derived from an exported column."""
    raise NotImplementedError


@export_derived.register
def _calendar(derived: Calendar, column: Exported) -> list[Tensor]:
    return derived.of_days(column.values / DAY)


@export_derived.register
def _effects(derived: Effects, column: Exported) -> list[Tensor]:
    levels, places = column.levels, column.values
    if not levels:  # the values are numbers that stand for codes
        levels = None, *derived.levels
        places = looked_up(
            places, {float(code): at + 1 for code, at in derived.level_places.items()}, 0
        )
    return [places.rows_of(derived.numbers(pd.Series(levels)))]


@calendar.month_and_day.register(Tensor)
def _month_and_day(days: Any) -> Any:
    """For a graph, which has no calendar. Years start in March here, so that a leap day is last."""
    of_century = (4 * (np.floor(days) + _FROM_YEAR_0) + 3) % _DAYS_IN_400_YEARS // 4
    of_year = (4 * of_century + 3) % _DAYS_IN_4_YEARS // 4
    fifths = 5 * of_year + 2
    month, day = fifths // _DAYS_IN_5_MONTHS, fifths % _DAYS_IN_5_MONTHS // 5
    return np.column_stack([(month + 2) % 12, day]) + 1
