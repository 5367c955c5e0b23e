"""The translation into ONNX of each kind of column, and of each kind of derived number."""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from crsom.onnx.graph import Graph
from crsom.onnx.tensor import Tensor
from crsom.schema import Column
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

# Every spelling of a missing value has the code 0. Sorting them keeps exports reproducible.
_MISSING_CODES = dict.fromkeys(sorted(NO_VALUE), 0)
# The white space, other than spaces, that is ignored around a word.
_PADDING = "\t\n\r\xa0"


class Exported(NamedTuple):
    """A column's tensors. Each has shape (n,), or (n, k) if it holds several numbers."""

    #: (n,): the values or, if there are `levels`, their positions among those.
    values: Tensor
    numbers: list[Tensor]
    #: Booleans.
    indicators: list[Tensor]
    #: (n,): the column's monitored values, from which novelty is computed.
    monitored: Tensor
    levels: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, values: Tensor) -> Self:
        """Export a column whose input is also its one number and its monitored value."""
        return cls(values, [values], [], values)


@singledispatch
def export_column(column: Column, graph: Graph) -> Exported | None:
    """Add a column to a graph, as an input of its name. A kind that has no export gives None."""
    return None


@export_column.register
def _number(column: Number, graph: Graph) -> Exported:
    doc = f"a number, in {column.unit}" if column.unit else "a number"
    return Exported.of(Tensor.input(graph, column.name, float, doc))


@export_column.register
def _category(column: Category, graph: Graph) -> Exported:
    """Code 0 is a missing value and code 1 an unknown level. The known levels follow."""
    words = usual_spellings([*column.levels, *column.aliases])
    matches = zip(words, column.match(words).tolist(), strict=True)
    codes = _MISSING_CODES | {word: place + 2 for word, place in matches if place >= 0}
    if not column.quoted:  # A missing cell turns a column of whole numbers into floats.
        whole = (word for word in column.levels if word.removeprefix("-").isdigit())
        codes = {f"{word}.0": codes[word] for word in whole} | codes
    code = _word_codes(Tensor.input(graph, column.name, object, "a category"), codes, 1)
    levels = None, None, *column.levels
    monitored = code.rows_of(np.array([np.nan, 1, *np.zeros(len(column.levels))], np.float32))
    if column.is_binary:
        number = code.rows_of(column.numbers(pd.Series(levels))[:, 0])
        return Exported(code, [number], [], monitored, levels)
    indicators = code[:, None] == np.array(column.indicated or range(len(column.levels))) + 2
    return Exported(code, [], [indicators], monitored, levels)


@export_column.register
def _checklist(column: Checklist, graph: Graph) -> Exported:
    """Code 0 is a part of an answer that is no option. The options follow."""
    answer = Tensor.input(graph, column.name, object, f"options, parted by {column.separator}")
    words, count = usual_spellings(column.options), len(column.options)
    codes = {word: column.option_places.get(fold(word), -1) + 1 for word in words}
    parts = _word_codes(_split_text(answer, column.separators), codes, 0)
    ticked = parts.rows_of(np.eye(count + 1, count, -1, np.uint8)).max(1).astype(bool)
    is_answered: Any = _word_codes(answer, _MISSING_CODES, 1)
    monitored: Any = np.where(parts.max(1) > 0, 0, is_answered.rows_of([np.nan, 1]))
    return Exported(answer, [], [ticked], monitored)


@export_column.register
def _clock(column: Clock, graph: Graph) -> Exported:
    since = Tensor.input(graph, column.name, float, "seconds since midnight")
    return Exported(since, [on_circle(since)], [], since)


@export_column.register
def _date(column: Date, graph: Graph) -> Exported:
    clock = "in UTC" if column.in_utc else "on the local clock"
    times = Tensor.input(graph, column.name, float, f"seconds since 1970, {clock}")
    return Exported(times, [column.capped(times)], [], times)


@export_column.register
def _duration(column: Duration, graph: Graph) -> Exported:
    return Exported.of(Tensor.input(graph, column.name, float, "seconds"))


@singledispatch
def export_derived(derived: Derived, column: Exported) -> list[Tensor]:
    """Trace the numbers that are derived from an exported column."""
    raise NotImplementedError


@export_derived.register
def _calendar(derived: Calendar, column: Exported) -> list[Tensor]:
    return derived.of_days(column.values / DAY)


@export_derived.register
def _effects(derived: Effects, column: Exported) -> list[Tensor]:
    levels, places = column.levels, column.values
    if not levels:  # The values are numbers that serve as category codes.
        codes = {float(level): at + 1 for at, level in enumerate(derived.levels)}
        levels, places = (None, *derived.levels), _look_up(places, codes, 0)
    return [places.rows_of(derived.numbers(pd.Series(levels)))]


def _look_up(keys: Tensor, codes: Mapping[Any, int], default: int) -> Tensor:
    """Look each key up in `codes`. The keys are text or doubles."""
    return keys.apply(
        "LabelEncoder",
        like=np.zeros(keys.shape, np.int64),
        keys_tensor=np.array(list(codes), keys.dtype),
        values_tensor=np.array(list(codes.values()), np.int64),
        default_tensor=np.array([default], np.int64),
    )


def _word_codes(text: Tensor, codes: Mapping[str, int], default: int) -> Any:
    """Look each word up in `codes`, ignoring the white space around it. A blank gets the code 0.

    ONNX has no strip. Splitting at spaces with maxsplit=0 trims those, and adds an axis that has
    one word or none. Other white space is split at, and is padding if that leaves only one word.
    """
    spellings = {word.replace(" ", "\xa0"): code for word, code in codes.items()} | {**codes, "": 0}
    parts, axes = text, tuple(range(-len(_PADDING), 0))
    for space in _PADDING:
        parts = parts.apply("StringSplit", like=parts.like[..., None], delimiter=space)
    trimmed = (t.apply("StringSplit", like=t.like[..., None], maxsplit=0) for t in (text, parts))
    whole, words = (cast(Any, _look_up(each, spellings, default).sum(-1)) for each in trimmed)
    is_padded = (whole == default) & (np.count_nonzero(words, axes) < 2)
    return np.where(is_padded, words.sum(axes), whole)


def _split_text(text: Tensor, separators: str) -> Tensor:
    """(n, parts): split text at every one of the separators, padding with empty text."""
    for separator in separators:
        # Appending a separator ensures that even empty text has at least one part.
        text = text.apply("StringConcat", np.array(separators[-1], object), like=text.like)
        text = text.apply("StringSplit", like=text.like[..., None], delimiter=separator)
    return text.apply("Flatten", like=text.like.reshape(1, -1))
