"""The columns of a whole table: learned once, and passed along."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from crsom.errors import InputError, listing
from crsom.runtime.records import record
from crsom.schema.cells import Cells, Style
from crsom.schema.column import Column
from crsom.schema.kinds import KINDS
from crsom.schema.kinds.number import Number
from crsom.schema.notes import Notes
from crsom.schema.size import FEWEST_CELLS, WIDEST, Size

#: A table's columns are judged on at most this many rows.
INSPECTED_ROWS = 200_000
#: A key of `DataFrame.attrs`: its numbers were parsed for a model, so their units are settled.
CHECKED = "crsom.checked"


@record("columns named")
class Schema:
    columns: tuple[Column, ...]
    #: False if the names are ours ("x0", "x1", …), and columns are matched by position.
    named: bool = True

    @classmethod
    def of_numbers(cls, width: int) -> Self:
        return cls(tuple(Number(f"x{at}") for at in range(width)), named=False)

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        notes: Notes,
        style: Style | None = None,
        kinds: Mapping[str, str] | None = None,
        sample: np.ndarray | None = None,
    ) -> Self:
        """Recognise each column, unless `kinds` names its kind or says that it is a "label".

        Only the rows at the positions `sample` are looked at.
        """
        by_name: dict[Any, type[Column]] = {kind.kind: kind for kind in KINDS}
        columns: list[Column] = []
        wide = frame.shape[1] > WIDEST
        for cells in _cells(frame, _unique(frame.columns), notes, style, sample):
            said = (kinds or {}).get(cells.name)
            if wide and not said and cells.dtype.kind in "iuf":  # there is no time to ask each kind
                columns.append(Number(cells.name))
                continue
            if said not in (None, "label", *by_name):
                known = ", ".join(map(repr, [*by_name, "label"]))
                raise InputError(f"A kind is one of {known}, not {said!r}.")
            cells.are_labels = said in ("label", "id")
            kind = by_name.get(said) or next(kind for kind in KINDS if kind.fits(cells))
            columns.append(kind(cells.name).adapted(cells))
        return cls(tuple(columns)).agreed()

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_plain(self) -> bool:
        """Whether an array of numbers needs no parsing or encoding to stand for these columns."""
        return all(type(column) is Number for column in self.columns)

    def only(self, names: Iterable[str]) -> Self:
        by_name = dict(zip(self.names, self.columns, strict=True))
        return replace(self, columns=tuple(by_name[name] for name in names))

    def sized(self, values: pd.DataFrame, sample: Any) -> Self:
        """With the usual size of each column of numbers, in the parsed rows at `sample`."""
        if len(self.columns) > WIDEST:
            return self
        columns, places = list(self.columns), self.find(values.columns)
        numeric = [at for at, column in enumerate(columns) if isinstance(column, Number)]
        sizes = Size.of_each(_floats(values.take(sample), [places[at] for at in numeric]))
        for at, size in zip(numeric, sizes, strict=True):
            is_scant = not size and values.iloc[:, places[at]].count() < FEWEST_CELLS < len(values)
            own = Number(columns[at].name) if is_scant else cast(Number, columns[at])
            columns[at] = replace(own, size=size)
        return replace(self, columns=tuple(columns))

    def agreed(self) -> Self:
        """Where a column's cells do not show how they are written, go by the other columns."""
        columns = self.columns
        for habit in "decimal", "day_first":
            shown = {getattr(column, habit, None) for column in columns} - {None}
            if len(shown) == 1:
                usual: dict[str, Any] = {habit: shown.pop()}
                columns = tuple(
                    replace(c, **usual) if getattr(c, habit, "") is None else c for c in columns
                )
        return replace(self, columns=columns)

    def find(self, names: pd.Index | None, spare: Collection[str] = ()) -> list[int]:
        """Each column's place in a table with these `names`; -1 for a `spare` one that it lacks."""
        if names is None or not self.named:
            return list(range(len(self.columns)))
        places = {name: place for place, name in enumerate(_unique(names))}
        if absent := [name for name in self.names if name not in places and name not in spare]:
            lacking = listing(absent)
            raise InputError(f"The table lacks columns that the model was trained on: {lacking}.")
        return [places.get(name, -1) for name in self.names]

    def adapted(
        self, frame: pd.DataFrame, places: list[int], notes: Notes, style: Style | None = None
    ) -> Self:
        """These columns, ready for the way in which another table writes them."""
        columns, dtypes, style = list(self.columns), frame.dtypes.tolist(), style or Style()
        plain = {}
        for at, (column, place) in enumerate(zip(columns, places, strict=True)):
            if place >= 0 and isinstance(column, Number) and dtypes[place].kind in "biuf":
                plain[at] = place
            elif place >= 0:
                fetch = partial(_take, frame, place)
                columns[at] = column.adapted(Cells(column.name, dtypes[place], fetch, style, notes))
        if not frame.attrs.get(CHECKED):
            self._check_sizes(frame, plain, marked=bool(style.decimal))
        same = len(plain) == len(columns)
        return self if same else replace(self, columns=tuple(columns)).agreed()

    @cached_property
    def _mistakable(self) -> dict[int, tuple[Size, str]]:
        """The columns in which a plain number could be misread, each with its size and unit."""
        sized = ((at, c) for at, c in enumerate(self.columns) if isinstance(c, Number))
        return {at: (c.size, c.unit) for at, c in sized if c.size and c.size.is_mistakable(c.unit)}

    def _check_sizes(self, frame: pd.DataFrame, places: dict[int, int], marked: bool) -> None:
        """Refuse plain numbers that seem to be in another unit or format than in training."""
        if given := [(at, *own) for at, own in self._mistakable.items() if at in places]:
            values = _floats(frame, [places[at] for at, *_ in given]).T
            pointed = values > np.floor(values)
            doubtful = pointed.any(axis=1) & (not marked)
            for n, (at, size, unit) in enumerate(given):
                if unit:
                    size.check_unit(self.names[at], unit, values[n], changed=True)
                if size.whole and doubtful[n]:
                    size.check_mark(self.names[at], values[n], values[n] * (1 + 999 * pointed[n]))

    def extended(
        self,
        frame: pd.DataFrame,
        notes: Notes,
        style: Style,
        kinds: Mapping[str, str],
        sample: Any = None,
    ) -> Self:
        """These columns as `frame` writes them, followed by its others, which are learned."""
        known = self.adapted(frame, self.find(frame.columns), notes, style)
        others = frame.drop(columns=self.names) if self.columns else frame
        learned = self.learn(others, notes, style, kinds, sample)
        return replace(self, columns=known.columns + learned.columns).agreed()

    def doubts(self, frame: pd.DataFrame, style: Style) -> bool:
        """Whether a table with just these columns leaves open how one of them is written."""
        pairs = zip(self.columns, _cells(frame, self.names, Notes(), style), strict=True)
        return any(column.doubts(cells) for column, cells in pairs)

    def parse(self, frame: pd.DataFrame, places: Iterable[int], notes: Notes) -> pd.DataFrame:
        """`frame`, with values in place of the cells of these columns. Numbers are not copied."""
        parsed, dtypes = frame.copy(deep=False), frame.dtypes.tolist()
        for column, place in zip(self.columns, places, strict=True):
            if place >= 0 and not (isinstance(column, Number) and dtypes[place].kind in "biuf"):
                parsed.isetitem(place, column.parse(frame.iloc[:, place], notes).array)
        return parsed


def _unique(names: pd.Index) -> list[str]:
    spelled = [str(name) for name in names.tolist()]
    if len(set(spelled)) < len(spelled):
        twice = pd.Index(spelled)[pd.Index(spelled).duplicated()].unique()
        raise InputError(f"More than one column is named {listing(sorted(twice))}.")
    return spelled


def _cells(
    frame: pd.DataFrame,
    names: Iterable[str],
    notes: Notes,
    style: Style | None,
    sample: np.ndarray | None = None,
) -> Iterator[Cells]:
    style = style or Style()
    for place, (name, dtype) in enumerate(zip(names, frame.dtypes.tolist(), strict=True)):
        yield Cells(name, dtype, partial(_take, frame, place, sample), style, notes)


def _take(frame: pd.DataFrame, place: int, sample: Any = None) -> pd.Series:
    cells = frame.iloc[:, place]
    return cells if sample is None or len(sample) == len(cells) else cells.iloc[sample]


def _floats(frame: pd.DataFrame, places: list[int]) -> np.ndarray:
    chosen = frame if places == list(range(frame.shape[1])) else frame.take(places, axis=1)
    return chosen.to_numpy(np.float64, na_value=np.nan)
