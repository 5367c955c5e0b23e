"""From parsed rows to the features that models read: scaled numbers, and 0/1 indicators."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.data.folds import assign_folds
from crsom.data.rows import Index, Rows, sample_positions, sample_size
from crsom.data.scaling import Scaling
from crsom.data.slots import Slots
from crsom.errors import DataWarning, InputError, listing, within_limit
from crsom.runtime.records import record
from crsom.schema import Schema
from crsom.schema.derived.base import Derived, Supervision
from crsom.schema.kinds.number import Number
from crsom.schema.size import FEWEST_CELLS
from crsom.schema.table import INSPECTED_ROWS

# Whole numbers are tried as codes only among this many columns. More are pixels or counts.
_MOST_TRIED = 300

# A training row's target-derived numbers are learned from the other folds of this many.
_CROSS_FITTING_FOLDS = 8


@dataclass(frozen=True)
class CrossFitted:
    """Derived numbers for some training rows, learned without those rows' own targets."""

    #: The rows' places, sorted, and (rows, derived numbers).
    index: np.ndarray
    numbers: np.ndarray


def _check_scale(scale: Any) -> None:
    pair = isinstance(scale, tuple | list) and [isinstance(end, Real) for end in scale] == [1, 1]
    if not (scale[0] < scale[1] if pair else scale in (None, "auto")):
        raise InputError(f'scale must be "auto", None or a range (low, high), not {scale!r}.')


@record("schema derived scaling gapped shares")
class Encoding:
    """A fitted encoding of a table's columns.

    The features are, in this order: the columns' numbers and the derived ones, scaled; an "is
    missing" indicator for each of those that had gaps in training; the columns' own indicators. A
    constant number keeps its place and is always zero, so that a table of numbers has one feature
    a column.
    """

    schema: Schema
    derived: list[Derived]
    scaling: Scaling
    #: The numbers that have an "is missing" indicator.
    gapped: list[int]
    #: (indicators,): subtracted from each indicator to centre it.
    shares: np.ndarray

    def __post_init__(self) -> None:
        scaled, own = len(self.slots.numbered), len(self.slots.indicated)
        fits = self.scaling.terms.shape == (3, scaled) and set(self.gapped) <= set(range(scaled))
        if not fits or self.shares.shape != (len(self.gapped) + own,):
            raise ValueError("its encoding does not fit its columns")

    @classmethod
    def learn(cls, rows: Rows, scale: Any, norm: float = 1.0) -> Self:
        """Fit to parsed `rows`. "auto" scales the features to a mean squared length of `norm`."""
        return cls._scaled(rows, _learned(rows, inspected_rows(len(rows))), [], None, scale, norm)

    @classmethod
    def learn_with(
        cls, rows: Rows, lesson: Supervision, scale: Any
    ) -> tuple[Self, CrossFitted | None]:
        """With numbers derived from the `lesson` of the `inspected_rows`, whose own come with it."""
        schema = _learned(rows, index := inspected_rows(len(rows)))
        columns, derived, numbers = list(schema.columns), [], []
        places, narrow = schema.find(rows.names), len(columns) <= _MOST_TRIED
        for at, column in enumerate(columns):
            if narrow or type(column) is not Number:
                values = rows.column(places[at], index)
                if found := column.derive(values, lesson):
                    columns[at] = column.beside_derived(values)
                    derived.append(found.derived)
                    own = found.cross_fitted
                    numbers.append(found.derived.numbers(values) if own is None else own)
        crossed = CrossFitted(index, np.hstack(numbers)) if numbers else None
        schema = replace(schema, columns=tuple(columns))
        return cls._scaled(rows, schema, derived, crossed, scale, 1.0), crossed

    @classmethod
    def _scaled(
        cls,
        rows: Rows,
        schema: Schema,
        derived: list[Derived],
        crossed: CrossFitted | None,
        scale: Any,
        norm: float,
    ) -> Self:
        _check_scale(scale)
        slots, places = Slots(schema, derived), schema.find(rows.names)
        scaled, width = len(slots.numbered), len(slots.numbered) + len(slots.indicated)
        within_limit("columns", width, "With one for each category, the table", "Drop some.")
        if not width:
            reasons = {column.name: column.left_out or column.idle for column in schema.columns}
            raise _nothing_left(reasons, len(rows))
        chosen = sample_positions(len(rows), sample_size(width + 1))
        if crossed:
            chosen = crossed.index[sample_positions(len(crossed.index), len(chosen))]
        sample = np.ascontiguousarray(_numbers(slots, rows, chosen, places, crossed))
        extremes = np.array([np.fmin.reduce(sample), np.fmax.reduce(sample)], np.float64)
        for span in rows.spans() if len(chosen) < len(rows) else ():
            numbers = slots.own_numbers(rows.take(span), places)
            low, high = extremes[:, : numbers.shape[1]]
            np.fmin(low, np.fmin.reduce(numbers), out=low)
            np.fmax(high, np.fmax.reduce(numbers), out=high)
        slots.refuse_infinity(extremes)
        if (scant := (~np.isnan(sample)).sum(axis=0) < min(FEWEST_CELLS, len(sample))).any():
            sample, extremes = np.where(scant, np.nan, sample), np.where(scant, np.nan, extremes)
        scaling = Scaling.learn(sample, extremes, slots.binary, scale)
        gaps = np.isnan(sample).mean(axis=0)
        gapped = np.flatnonzero((gaps > 0) & (gaps < 1) & bool(scaling.limit)).tolist()
        encoding = cls(schema, derived, scaling, gapped, np.zeros(width - scaled + len(gapped)))
        if len(encoding.ignored) == len(schema.columns):
            raise _nothing_left(encoding.ignored, len(rows))
        if not scaling.limit:
            return encoding
        features = encoding.encode(rows, chosen, crossed)
        length = np.sqrt(features.var(axis=0).sum() / norm) or 1.0
        shares = features[:, scaled:].mean(axis=0, dtype=np.float64)
        return cls(schema, derived, replace(scaling, gain=float(1 / length)), gapped, shares)

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.schema, self.derived)

    @property
    def n_scaled(self) -> int:
        return self.scaling.terms.shape[1]

    @property
    def width(self) -> int:
        """The number of features."""
        return self.n_scaled + len(self.shares)

    @cached_property
    def owners(self) -> np.ndarray:
        """(features,): the position of the user's column behind each feature."""
        slots = self.slots
        return np.concatenate([slots.numbered, slots.numbered[self.gapped], slots.indicated])

    @cached_property
    def ignored(self) -> dict[str, str]:
        """The columns that have no effect on the model, each with the reason."""
        used = {
            *self.owners[: self.n_scaled][~self.scaling.constant],
            *self.owners[self.n_scaled :],
        }
        columns = enumerate(self.schema.columns)
        return {c.name: c.left_out or c.idle for at, c in columns if at not in used}

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's kind, such as "number", "date" or "category"; or else "ignored"."""
        columns = self.schema.columns
        return {c.name: "ignored" if c.name in self.ignored else c.kind for c in columns}

    def announce(self) -> None:
        """Tell the user which columns are left out."""
        if self.ignored:
            told = f"Left out of the model: {_by_reason(self.ignored)}."
            warnings.warn(told, DataWarning, stacklevel=2)

    def read(self, X: Any) -> Rows:
        """A user's table, parsed as these columns."""
        return Rows.of(X).parsed_as(self.schema, self.ignored)

    def encode(self, rows: Rows, index: Index, crossed: CrossFitted | None = None) -> np.ndarray:
        """The features of some of the parsed `rows`, in float32 if that holds them exactly."""
        block, places = rows.take(index), self.schema.find(rows.names, self.ignored)
        numbers = _numbers(self.slots, rows, index, places, crossed, block)
        features = np.empty((len(numbers), self.width), numbers.dtype)
        if not self.scaling.apply(numbers, features):
            self.slots.refuse_infinity(numbers)
        if len(self.shares):
            scaled, gain = self.n_scaled, self.scaling.gain
            features[:, scaled:] = -gain * self.shares
            first = scaled + len(self.gapped)
            features[:, scaled:first] += gain * np.isnan(numbers[:, self.gapped])
            self.slots.mark(block, places, features[:, first:], gain)
        return features

    def drawn(self, means: np.ndarray, rows: np.ndarray, lots: np.ndarray) -> np.ndarray:
        """`rows`, with each feature that has just two values drawn by its mean in `means`.

        `lots` (n, columns) are from 0 to 1. One lot serves all of a column's indicators, so a
        category gets one level.
        """
        ends = np.empty((2, self.width))
        self.scaling.apply(np.repeat([[0.0], [1.0]], self.n_scaled, axis=1), ends)
        ends[:, self.n_scaled :] = self.scaling.gain * (np.array([[0], [1]]) - self.shares)
        two_valued = np.append(self.slots.binary, np.ones(len(self.shares), bool))
        at = np.flatnonzero(two_valued & (ends[1] > ends[0]))
        chances = (means[:, at] - ends[0, at]) / (ends[1, at] - ends[0, at])
        reach = np.cumsum(chances, axis=1) + lots[:, self.owners[at]]
        rows = rows.copy()
        rows[:, at] = np.where(np.floor(reach) > np.floor(reach - chances), *ends[::-1, at])
        return rows

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Points among the features as rows in the user's columns, units and categories."""
        numbers = self.scaling.undo(points[:, : self.n_scaled])
        indicators = points[:, self.n_scaled :] / self.scaling.gain + self.shares
        indicators, table = indicators[:, len(self.gapped) :], {}
        for column, first, second in zip(self.schema.columns, *self.slots.starts, strict=True):
            if column.n_numbers or column.n_indicators:
                table[column.name] = column.decode(
                    numbers[:, first : first + column.n_numbers],
                    indicators[:, second : second + column.n_indicators],
                )
        return pd.DataFrame(table)


def inspected_rows(count: int) -> np.ndarray:
    """The places of the training rows that columns learn from."""
    return sample_positions(count, INSPECTED_ROWS)


def supervision_of(
    targets: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> Supervision:
    """What derived numbers learn from, given the inspected rows' targets with NaN for a gap."""
    fold = assign_folds(groups, None, [1 / _CROSS_FITTING_FOLDS] * _CROSS_FITTING_FOLDS, rng)
    known = ~np.isnan(targets).all(axis=1)
    return Supervision(np.nan_to_num(targets - np.nanmean(targets, axis=0)), known, fold)


def _learned(rows: Rows, index: np.ndarray) -> Schema:
    """The rows' schema, with whatever each column learns from their values."""
    schema = rows.schema
    assert schema
    if schema.is_plain:
        return schema
    columns = (
        column if type(column) is Number else column.learn(rows.column(place, index))
        for column, place in zip(schema.columns, schema.find(rows.names), strict=True)
    )
    return replace(schema, columns=tuple(columns))


def _numbers(
    slots: Slots,
    rows: Rows,
    index: Index,
    places: list[int],
    crossed: CrossFitted | None,
    block: Any = None,
) -> np.ndarray:
    block = rows.take(index) if block is None else block
    if not crossed:
        return slots.numbers(block, places)
    wanted = np.arange(*index.indices(len(rows))) if isinstance(index, slice) else index
    at = np.minimum(np.searchsorted(crossed.index, wanted), len(crossed.index) - 1)
    if (known := crossed.index[at] == wanted).all():
        return np.hstack([slots.own_numbers(block, places), crossed.numbers[at]])
    numbers = slots.numbers(block, places)
    numbers[known, -crossed.numbers.shape[1] :] = crossed.numbers[at[known]]
    return numbers


def _by_reason(reasons: dict[str, str]) -> str:
    return "; ".join(
        f"{listing([name for name, why in reasons.items() if why == reason])} ({reason})"
        for reason in sorted(set(reasons.values()))
    )


def _nothing_left(reasons: dict[str, str], n_rows: int) -> InputError:
    told = _by_reason(reasons)
    return InputError(f"No column is left to learn from (n_samples={n_rows}): {told}.")
