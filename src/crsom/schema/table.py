"""The schema of a whole table: its columns' kinds and formats, which are inferred once."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.errors import InputError, listing
from crsom.runtime.records import record
from crsom.schema.cells import Cells, Style
from crsom.schema.column import Column
from crsom.schema.frame import FrameReader, RowReader
from crsom.schema.guesses import Guess
from crsom.schema.kinds import KINDS
from crsom.schema.kinds.number import Number
from crsom.schema.magnitude import FEWEST_CELLS, WIDEST, Magnitude
from crsom.schema.notes import Notes

#: Columns are inferred and fitted from at most this many rows, to bound the time taken.
INSPECTED_ROWS = 200_000
#: A key of `DataFrame.attrs`. It marks a frame that was parsed for a model, so that its numbers'
#: magnitudes are not checked again.
CHECKED = "crsom.checked"

#: The kinds that the user has declared, by column name.
Kinds = Mapping[str, str]


@record("columns named guesses")
class Schema:
    """A table's columns. Throughout, `places` is each one's position in a frame, or -1."""

    columns: tuple[Column, ...]
    #: False if the names are generated ("x0", "x1", …), and columns are matched by position.
    named: bool = True
    #: The record of guesses. It may also speak of the target, and of columns that were left out.
    guesses: tuple[Guess, ...] = ()

    @classmethod
    def of_numbers(cls, width: int) -> Self:
        """Make the schema of an array, whose columns are unnamed numbers."""
        return cls(tuple(Number(f"x{at}") for at in range(width)), named=False)

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        notes: Notes,
        style: Style | None = None,
        kinds: Kinds | None = None,
        sample: np.ndarray | None = None,
    ) -> Self:
        """Infer each column's kind and format from the rows at the positions `sample`.

        `kinds` may declare a column's kind, or declare it to be a target's "label".
        """
        by_name = {kind.kind: kind for kind in KINDS}
        columns: list[Column] = []
        guesses, wide, kinds = [], frame.shape[1] > WIDEST, kinds or {}
        for cells in _cells(frame, notes, style or Style(), sample):
            cells.declared = _split_kind(kinds[cells.name]) if cells.name in kinds else ()
            declared = next(iter(cells.declared), "")
            if wide and not declared and cells.dtype.kind in "iuf":  # Trying each kind is too slow.
                columns.append(Number(cells.name))
                continue
            cells.are_labels = declared in ("label", "id")
            kind = by_name.get(declared) or next(kind for kind in KINDS if kind.fits(cells))
            if kind.read_as and cells.are_written:
                cells.guess(f"Read as {kind.read_as}: {{}}.", "category")
            columns.append(kind(cells.name).adapted(cells))
            guesses += cells.guesses
        return cls(tuple(columns))._with_shared_formats().noting(guesses)

    def noting(self, guesses: Iterable[Guess]) -> Self:
        """Return this schema with some more guesses in its record."""
        return replace(self, guesses=tuple(dict.fromkeys([*self.guesses, *guesses])))

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_plain(self) -> bool:
        """Whether an array of numbers needs no parsing or encoding to stand for these columns."""
        return all(type(column) is Number for column in self.columns)

    def only(self, names: Iterable[str]) -> Self:
        """Select the columns with these names, in this order."""
        by_name = dict(zip(self.names, self.columns, strict=True))
        return replace(self, columns=tuple(by_name[name] for name in names))

    def with_magnitudes(self, values: pd.DataFrame, sample: Any) -> Self:
        """Add each number column's magnitude, measured in the parsed rows at `sample`."""
        if len(self.columns) > WIDEST:
            return self
        columns, places = list(self.columns), self.find(values.columns)
        numbers = {at: column for at, column in enumerate(columns) if isinstance(column, Number)}
        floats = FrameReader(values.take(sample)).floats([places[at] for at in numbers])
        magnitudes = Magnitude.of_each(floats)
        for (at, column), magnitude in zip(numbers.items(), magnitudes, strict=True):
            # A column with very few cells loses its unit too, which would reveal part of them.
            few = not magnitude and values.iloc[:, places[at]].count() < FEWEST_CELLS < len(values)
            columns[at] = Number(column.name) if few else replace(column, magnitude=magnitude)
        return replace(self, columns=tuple(columns))

    def _with_shared_formats(self) -> Self:
        """Fill in each unknown decimal mark and date order, if the other columns agree on one."""
        columns: list[Any] = list(self.columns)
        for field in "decimal", "day_first":
            shown = {getattr(column, field, None) for column in columns} - {None}
            for at, column in enumerate(columns):
                if len(shown) == 1 and getattr(column, field, "") is None:
                    columns[at] = replace(column, **{field: next(iter(shown))})
        return replace(self, columns=tuple(columns))

    def find(self, names: pd.Index | None, spare: Collection[str] = ()) -> list[int]:
        """Find each column's position among `names`. A `spare` one may be absent, giving -1."""
        if names is None or not self.named:
            return list(range(len(self.columns)))
        # Every step of a prediction asks about the same names, so the last answer is kept.
        asked, places = vars(self).get("_last_found", (None, []))
        if asked is not names:
            by_name = {name: place for place, name in enumerate(_unique(names))}
            places = [by_name.get(name, -1) for name in self.names]
            vars(self)["_last_found"] = names, places
        pairs = zip(self.names, places, strict=True)
        if -1 in places and (
            absent := [name for name, at in pairs if at < 0 and name not in spare]
        ):
            lacking = listing(absent)
            raise InputError(f"The table lacks columns that the model was trained on: {lacking}.")
        return places.copy()

    def adapted(
        self, reader: FrameReader, places: list[int], notes: Notes, style: Style | None = None
    ) -> Self:
        """Return these columns with the formats that they have in another table.

        Raises if that table's numbers seem to be in another unit or format than in training.
        """
        columns, frame, style = list(self.columns), reader.frame, style or Style()
        for at in self._unparsed(reader, places):
            fetch, dtype = partial(_take, frame, places[at]), reader.dtypes[places[at]]
            columns[at] = columns[at].adapted(Cells(self.names[at], dtype, fetch, style, notes))
        self._check_numbers(reader, places, mark_known=bool(style.decimal))
        return replace(self, columns=tuple(columns))._with_shared_formats()

    def _unparsed(self, reader: FrameReader, places: Sequence[int]) -> list[int]:
        """Find the columns that are present, apart from numbers that are held as numbers."""
        pairs = enumerate(zip(self.columns, places, strict=True))
        return [
            at
            for at, (column, place) in pairs
            if place >= 0 and not (reader.kinds[place] in "biuf" and isinstance(column, Number))
        ]

    @cached_property
    def _mistakable(self) -> list[tuple[int, Magnitude, str]]:
        """The position, magnitude and unit of each column whose bare numbers could be misread."""
        numbers = ((at, c) for at, c in enumerate(self.columns) if isinstance(c, Number))
        measured = ((at, c.magnitude, c.unit) for at, c in numbers if c.magnitude)
        return [(at, usual, unit) for at, usual, unit in measured if usual.is_mistakable(unit)]

    def _check_numbers(self, reader: FrameReader, places: list[int], mark_known: bool) -> None:
        """Raise if the numeric columns at `places` seem to have changed unit or decimal mark."""
        checked = [
            (at, usual, unit)
            for at, usual, unit in self._mistakable
            if reader.kinds[places[at]] in ("biuf" if unit else "f")
        ]
        if checked and not reader.frame.attrs.get(CHECKED):
            values = reader.floats([places[at] for at, *_ in checked]).T
            fractional = values > np.floor(values)
            doubtful = fractional.any(axis=1).tolist()
            for n, (at, usual, unit) in enumerate(checked):
                if unit:
                    usual.check_unit(self.names[at], unit, values[n], changed=True)
                # 6.657 may be 6657, with a point for thousands.
                if usual.whole and doubtful[n] and not mark_known:
                    usual.check_mark(self.names[at], values[n], values[n] * 1000 ** fractional[n])

    def extended(
        self, frame: pd.DataFrame, notes: Notes, style: Style, kinds: Kinds, sample: Any = None
    ) -> Self:
        """Adapt these columns to `frame`, and append its other columns, which are inferred."""
        known = self.adapted(FrameReader(frame), self.find(frame.columns), notes, style)
        others = frame.drop(columns=self.names) if self.columns else frame
        learned = self.learn(others, notes, style, kinds, sample)
        whole = replace(learned, columns=known.columns + learned.columns)
        return whole._with_shared_formats()

    def is_ambiguous(self, frame: pd.DataFrame, style: Style) -> bool:
        """Whether more rows are needed to settle a format. `frame` has exactly these columns."""
        pairs = zip(self.columns, _cells(frame, Notes(), style), strict=True)
        return any(column.is_ambiguous(cells) for column, cells in pairs)

    def parse(self, frame: pd.DataFrame, places: Sequence[int], notes: Notes) -> pd.DataFrame:
        """Return `frame` with these columns' cells parsed. Numeric columns are not copied."""
        parsed = frame.copy(deep=False)
        for at in self._unparsed(FrameReader(frame), places):
            values = self.columns[at].parse(frame.iloc[:, places[at]], notes)
            parsed.isetitem(places[at], values.array)
        return parsed

    def read(self, frame: pd.DataFrame, places: list[int], notes: Notes) -> FrameReader:
        """Parse another table by these columns, in its own formats.

        A single row keeps the cells that its reader can take as they stand.
        """
        # The reader has a copy, which keeps the user's later edits from reaching it.
        reader = (RowReader if len(frame) == 1 else FrameReader)(frame.copy(deep=False))
        places, unparsed = places.copy(), self._unparsed(reader, places)
        for at in unparsed:
            places[at] = -1 if reader.can_read(self.columns[at], places[at]) else places[at]
        if all(places[at] < 0 for at in unparsed):
            self._check_numbers(reader, places, mark_known=False)
            return reader
        return type(reader)(self.adapted(reader, places, notes).parse(frame, places, notes))


def _split_kind(declared: Any) -> list[str]:
    """Check a declared kind, and split it into the kind's name and its forms."""
    forms = {kind.kind: kind.forms for kind in KINDS} | {"label": ""}
    name, *rest = str(declared).split(":")
    if name not in forms:
        raise InputError(f"A kind is one of {listing(forms, len(forms))}, not {declared!r}.")
    if not all(form and re.fullmatch(forms[name], form) for form in rest):
        known = forms[name].replace("|", ", ").replace(r"\d{4}", "a year") or "nothing"
        raise InputError(f"The kind {declared!r} is unknown. After {name!r} may come: {known}.")
    return [name, *rest]


def _unique(names: pd.Index) -> list[str]:
    """Convert column names to text, and raise if two of them are the same."""
    spelled = [str(name) for name in names.tolist()]
    if len(set(spelled)) < len(spelled):
        twice = pd.Index(spelled)[pd.Index(spelled).duplicated()].unique()
        raise InputError(f"More than one column is named {listing(sorted(twice))}.")
    return spelled


def _cells(frame: pd.DataFrame, notes: Notes, style: Style, sample: Any = None) -> Iterator[Cells]:
    """Yield each column's `Cells`, which read the rows at `sample` only when they are needed."""
    for place, (name, dtype) in enumerate(zip(_unique(frame.columns), frame.dtypes, strict=True)):
        yield Cells(name, dtype, partial(_take, frame, place, sample), style, notes)


def _take(frame: pd.DataFrame, place: int, sample: Any = None) -> pd.Series:
    cells = frame.iloc[:, place]
    return cells if sample is None or len(sample) == len(cells) else cells.iloc[sample]
