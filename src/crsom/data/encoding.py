"""From parsed rows to the features that models read: scaled numbers, and 0/1 indicators."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.data.folds import assign_folds
from crsom.data.monotone import in_order
from crsom.data.rows import Index, Rows, sample_positions, sample_size
from crsom.data.scaling import Scaling
from crsom.data.slots import Slots
from crsom.data.weighting import effective
from crsom.errors import InputError, listing, within_limit
from crsom.runtime.records import record
from crsom.schema import Schema
from crsom.schema.derived.base import Derived, Supervision
from crsom.schema.guesses import Guess, by_kind, left_out, warn
from crsom.schema.kinds.number import Number
from crsom.schema.magnitude import FEWEST_CELLS
from crsom.schema.table import INSPECTED_ROWS

# Columns of whole numbers are tested for being category codes only in a table of at most this many
# columns. In a wider one they are pixels or counts.
_MOST_COLUMNS_FOR_CODES = 300

# Target encoding is cross-fitted: a training row's derived numbers are learned from the other
# folds, of which there are this many in all.
_CROSS_FITTING_FOLDS = 8


@dataclass(frozen=True)
class CrossFitted:
    """Out-of-fold derived numbers for some training rows, which do not leak their targets."""

    #: The rows' positions, sorted.
    index: np.ndarray
    #: (rows, derived numbers)
    numbers: np.ndarray


def _check_scale(scale: Any) -> None:
    """Raise unless `scale` is a valid setting."""
    pair = isinstance(scale, tuple | list) and [isinstance(end, Real) for end in scale] == [1, 1]
    if not (scale[0] < scale[1] if pair else scale in (None, "auto")):
        raise InputError(f'scale must be "auto", None or a range (low, high), not {scale!r}.')


@record("schema derived scaling gapped shares column_factors cosine monotone stand_ins")
class Encoding:
    """A fitted transformation from a table's columns to features.

    The features are, in this order: the columns' numbers and the derived ones, scaled; an "is
    missing" indicator for each of those that had gaps in training; and the columns' indicators. A
    constant number keeps its place and is always zero, so that a table of numbers has one feature
    for each column.
    """

    schema: Schema
    derived: list[Derived]
    scaling: Scaling
    #: The positions of the numbers that have an "is missing" indicator.
    gapped: list[int]
    #: (indicators,): each indicator's mean in training, which is subtracted to centre it.
    shares: np.ndarray
    #: (columns,): a final factor on each one's features, or None if all count alike.
    column_factors: np.ndarray | None = None
    #: Whether each row is then scaled to a length of 1, so that distances depend on angles alone.
    cosine: bool = False
    #: For each constrained column, 1 if the logit may only rise with it, or -1 if it may only fall.
    monotone: dict[str, int] = field(default_factory=dict)
    #: For some categories, the values that their features take for a level that training never saw.
    stand_ins: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        scaled, indicators = len(self.slots.numbered), len(self.slots.indicated)
        fits = self.scaling.terms.shape == (3, scaled) and set(self.gapped) <= set(range(scaled))
        fits &= self.column_factors is None or len(self.column_factors) == len(self.schema.columns)
        if not fits or self.shares.shape != (len(self.gapped) + indicators,):
            raise ValueError("its encoding does not fit its columns")

    @classmethod
    def learn(
        cls, rows: Rows, scale: Any, norm: float = 1.0, derived: Sequence[Derived] = ()
    ) -> Self:
        """Fit to parsed `rows`. "auto" scales the features to a mean squared length of `norm`."""
        return cls._fit(rows, Slots(_learn_columns(rows), list(derived)), None, scale, norm)

    @classmethod
    def learn_with(
        cls, rows: Rows, supervision: Supervision, scale: Any, monotone: Any = ()
    ) -> tuple[Self, CrossFitted | None]:
        """Fit as `learn` does, and also derive numbers from the targets of the `inspected_rows`.

        Those rows' out-of-fold numbers are returned too, for training to use.
        """
        schema, index = _learn_columns(rows), inspected_rows(len(rows))
        columns, derived, numbers = list(schema.columns), [], []
        for at, (column, place) in enumerate(zip(columns, schema.find(rows.names), strict=True)):
            if type(column) is Number and len(columns) > _MOST_COLUMNS_FOR_CODES:
                continue
            values = rows.column(place, index)
            if column.name in monotone:
                columns[at], derivation = in_order(column, values)
            elif derivation := column.derive(values, supervision):
                columns[at] = column.after_deriving(values)
            if derivation:
                new, out_of_fold = derivation
                derived.append(new)
                numbers.append(new.numbers(values) if out_of_fold is None else out_of_fold)
        crossed = CrossFitted(index, np.hstack(numbers)) if numbers else None
        slots = Slots(replace(schema, columns=tuple(columns)), derived)
        return replace(cls._fit(rows, slots, crossed, scale, 1.0), monotone=dict(monotone)), crossed

    @classmethod
    def _fit(
        cls, rows: Rows, slots: Slots, crossed: CrossFitted | None, scale: Any, norm: float
    ) -> Self:
        """Learn the scaling, the "is missing" indicators and the centring from a sample of rows."""
        _check_scale(scale)
        schema, scaled = slots.schema, len(slots.numbered)
        width = scaled + len(slots.indicated)
        within_limit("columns", width, "With one for each category, the table", "Drop some.")
        if not width:
            reasons = {c.name: c.left_out or c.if_unused for c in schema.columns}
            raise _nothing_left(reasons, len(rows))
        index = sample_positions(len(rows), sample_size(width + 1))
        if crossed:
            index = crossed.index[sample_positions(len(crossed.index), len(index))]
        _, sample = _read(slots, rows, index, schema.find(rows.names), crossed)
        extremes = _extremes(slots, rows, sample := np.ascontiguousarray(sample))
        # A number that is present in very few rows is dropped, as its mean would reveal them.
        if (scant := (~np.isnan(sample)).sum(axis=0) < min(FEWEST_CELLS, len(sample))).any():
            sample, extremes = np.where(scant, np.nan, sample), np.where(scant, np.nan, extremes)
        scaling = Scaling.learn(sample, extremes, slots.binary, scale)
        gaps = np.isnan(sample).mean(axis=0)
        gapped = np.flatnonzero((gaps > 0) & (gaps < 1) & bool(scaling.limit)).tolist()
        draft = cls(schema, slots.derived, scaling, gapped, np.zeros(width - scaled + len(gapped)))
        if len(draft.ignored) == len(schema.columns):
            raise _nothing_left(draft.ignored, len(rows))
        if not scaling.limit:  # Only scale="auto" centres the indicators and sets the length.
            return draft
        features = draft.encode(rows, index, crossed)
        length = np.sqrt(features.var(axis=0).sum() / norm) or 1.0
        shares = features[:, scaled:].mean(axis=0, dtype=np.float64)
        return replace(draft, scaling=replace(scaling, gain=float(1 / length)), shares=shares)

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.schema, self.derived)

    @property
    def n_scaled(self) -> int:
        """The number of features that are scaled numbers. The indicators follow them."""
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
    def factors(self) -> np.ndarray:
        """(features,): the final factor on each one."""
        if self.column_factors is None:
            return np.ones(self.width, np.float32)
        return self.column_factors[self.owners].astype(np.float32)

    @cached_property
    def signs(self) -> np.ndarray:
        """(features,): the sign that each feature's effect must have, or 0 if it is free.

        A constrained category's first indicator is that of its lowest level. Gaps have no order.
        """
        slots = self.slots
        directions = np.array([self.monotone.get(name, 0) for name in self.schema.names], np.int8)
        of_lowest = -directions[slots.indicated] * (np.diff(slots.indicated, prepend=-1) > 0)
        of_gaps = np.zeros(len(self.gapped), np.int8)
        return np.concatenate([directions[slots.numbered], of_gaps, of_lowest])

    @cached_property
    def ignored(self) -> dict[str, str]:
        """The columns that have no effect on the model, each with the reason."""
        varies = np.append(~self.scaling.constant, np.ones(len(self.shares), bool))
        used, columns = set(self.owners[varies]), enumerate(self.schema.columns)
        return {c.name: c.left_out or c.if_unused for at, c in columns if at not in used}

    @cached_property
    def _left_unparsed(self) -> list[int]:
        """The ignored columns that are not numbers. `read` leaves their cells as they are."""
        columns = enumerate(self.schema.columns)
        return [
            at for at, c in columns if c.name in self.ignored and c.n_numbers and c.kind != "number"
        ]

    @cached_property
    def _stand_ins(self) -> list[tuple[int, Any, np.ndarray]]:
        """The `stand_ins`, each after its category's position and the category itself."""
        columns = enumerate(self.schema.columns)
        return [(at, c, self.stand_ins[c.name]) for at, c in columns if c.name in self.stand_ins]

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's kind, such as "number", "date" or "category"; or else "ignored"."""
        columns = self.schema.columns
        return {c.name: "ignored" if c.name in self.ignored else c.kind for c in columns}

    @property
    def guesses(self) -> list[Guess]:
        """The schema's record of guesses, and then what training has found about the columns."""
        remedies = dict.fromkeys(["identifier", "free text"], by_kind("category", "text"))
        # An identifier that the user declared has no words for a gap, and is no guess.
        declared = {c.name for c in self.schema.columns if getattr(c, "missing", None) == ()}
        unused = ((name, why) for name, why in self.ignored.items() if name not in declared)
        coded = (each.column for each in self.derived if self.kinds[each.column] == "number")
        return [
            *self.schema.guesses,
            *(Guess(n, "Also read as category codes: {}.", by_kind("number")) for n in coded),
            *(left_out(n, why, remedies.get(why, "")) for n, why in unused),
        ]

    def announce(self) -> None:
        """Warn of the guesses that leave data out, or are in real doubt."""
        warn(self.guesses)

    def read(self, X: Any) -> Rows:
        """Parse a user's table as these columns."""
        return Rows.of(X).parsed_as(self.schema, self.ignored)

    def encode(self, rows: Rows, index: Index, crossed: CrossFitted | None = None) -> np.ndarray:
        """Compute the features of the parsed rows at `index`, in float32 if the table allows it.

        Rows that are in `crossed` get their out-of-fold derived numbers from there.
        """
        places = self.schema.find(rows.names, self.ignored)
        for at in self._left_unparsed:
            places[at] = -1
        block, numbers = _read(self.slots, rows, index, places, crossed)
        features = np.empty((len(numbers), self.width), numbers.dtype)
        if not self.scaling.apply(numbers, features):
            self.slots.refuse_infinity(numbers)
        if len(self.shares):
            scaled, gain = self.n_scaled, self.scaling.gain
            features[:, scaled:] = -gain * self.shares
            first = scaled + len(self.gapped)
            features[:, scaled:first] += gain * np.isnan(numbers[:, self.gapped])
            self.slots.mark(block, places, features[:, first:], gain)
        for at, column, point in self._stand_ins:
            if not column.knows(values := block.values(column, places[at])):
                features[np.ix_(column.monitored_values(values) == 1, self.owners == at)] = point
        return self.weighted(features)

    def weighted(self, features: np.ndarray) -> np.ndarray:
        """Apply the columns' factors, and the cosine metric if any. The ONNX export traces this."""
        return self.projected(features if self.column_factors is None else features * self.factors)

    def projected(self, points: np.ndarray) -> np.ndarray:
        """Scale points to a length of 1 under the cosine metric. The ONNX export traces this."""
        if not self.cosine:
            return points
        return points / np.sqrt(np.maximum((points * points).sum(1, keepdims=True), 1e-37))

    def drawn(self, means: np.ndarray, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """Return `rows`, with each binary feature drawn at random to have its mean in `means`.

        `uniforms` (n, columns) are random numbers from 0 to 1. All of a column's indicators share
        one, as in systematic sampling, so a category gets just one level.
        """
        # Each feature's value when it is off, and when it is on.
        ends = np.empty((2, self.width))
        self.scaling.apply(np.repeat([[0.0], [1.0]], self.n_scaled, axis=1), ends)
        ends[:, self.n_scaled :] = self.scaling.gain * (np.array([[0], [1]]) - self.shares)
        binary = np.append(self.slots.binary, np.ones(len(self.shares), bool))
        at = np.flatnonzero(binary & (ends[1] > ends[0]))
        rates = (means[:, at] - ends[0, at]) / (ends[1, at] - ends[0, at])
        cumulative = np.cumsum(rates, axis=1) + uniforms[:, self.owners[at]]
        rows, is_on = rows.copy(), np.floor(cumulative) > np.floor(cumulative - rates)
        rows[:, at] = np.where(is_on, ends[1, at], ends[0, at])
        return rows

    def unsquashed(self, features: np.ndarray) -> np.ndarray:
        """Undo the squashing of numbers in `features`, as far as doubling them."""
        numbers = features / self.factors * (np.arange(self.width) < self.n_scaled)
        shares = numbers / (self.scaling.gain * (self.scaling.limit or np.inf))
        return features / np.sqrt(np.maximum(1 - shares**2, 0.25))

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Convert points in feature space back to the user's columns, units and categories."""
        points = points / self.factors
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
    """Choose the positions of the rows, among `count`, that columns learn from."""
    return sample_positions(count, INSPECTED_ROWS)


def supervision_of(
    targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> Supervision:
    """Centre the inspected rows' `targets` (NaN for a gap), and assign the cross-fitting folds."""
    fold = assign_folds(groups, None, [1 / _CROSS_FITTING_FOLDS] * _CROSS_FITTING_FOLDS, rng)
    counted = weights[:, None] * ~np.isnan(targets)
    means = np.nansum(counted * targets, axis=0) / np.maximum(counted.sum(axis=0), 1e-300)
    return Supervision(np.nan_to_num(targets - means), effective(counted.max(axis=1)), fold)


def _learn_columns(rows: Rows) -> Schema:
    """Return the rows' schema, after each column has learned from its inspected values."""
    schema, index = rows.schema, inspected_rows(len(rows))
    assert schema
    if schema.is_plain:
        return schema
    pairs = zip(schema.columns, schema.find(rows.names), strict=True)
    columns = (c if type(c) is Number else c.learn(rows.column(at, index)) for c, at in pairs)
    return replace(schema, columns=tuple(columns))


def _read(
    slots: Slots, rows: Rows, index: Index, places: list[int], crossed: CrossFitted | None
) -> tuple[Any, np.ndarray]:
    """Read the rows at `index`, and their unscaled numbers: out of fold, if `crossed` has them."""
    block = rows.read(index)
    if not crossed:
        return block, slots.numbers(block, places)
    positions = np.arange(*index.indices(len(rows))) if isinstance(index, slice) else index
    at = np.minimum(np.searchsorted(crossed.index, positions), len(crossed.index) - 1)
    if (is_crossed := crossed.index[at] == positions).all():
        return block, np.hstack([slots.direct_numbers(block, places), crossed.numbers[at]])
    numbers = slots.numbers(block, places)
    numbers[is_crossed, -crossed.numbers.shape[1] :] = crossed.numbers[at[is_crossed]]
    return block, numbers


def _extremes(slots: Slots, rows: Rows, sample: np.ndarray) -> np.ndarray:
    """(2, numbers): each number's minimum and maximum. Raises if one of them is infinite.

    Direct numbers are checked in every row, and derived ones only in the `sample`.
    """
    extremes = np.array([np.fmin.reduce(sample), np.fmax.reduce(sample)], np.float64)
    places = slots.schema.find(rows.names)
    for span in rows.spans() if len(sample) < len(rows) else ():
        numbers = slots.direct_numbers(rows.read(span), places)
        low, high = extremes[:, : numbers.shape[1]]
        np.fmin(low, np.fmin.reduce(numbers), out=low)
        np.fmax(high, np.fmax.reduce(numbers), out=high)
    slots.refuse_infinity(extremes)
    return extremes


def _nothing_left(reasons: dict[str, str], n_rows: int) -> InputError:
    columns = "; ".join(
        f"{listing([name for name, why in reasons.items() if why == reason])} ({reason})"
        for reason in sorted(set(reasons.values()))
    )
    return InputError(f"No column is left to learn from (n_samples={n_rows}): {columns}.")
