"""How an encoding grows with a stream: new levels, new ranges, and columns that start to vary."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.data.scaling import Scaling, centre_and_spread, reciprocal
from crsom.data.slots import Slots
from crsom.schema import Column, Notes, Schema
from crsom.schema.kinds.category import Category
from crsom.schema.kinds.number import Number

# A new feature or a new scale is permanent, so it takes this many cells, and not one or two.
_FEWEST_CELLS = 8
# A scale is widened once this share of a chunk lies beyond the limit that numbers are squashed to.
_FAR_SHARE = 0.25


@dataclass(frozen=True)
class Growth:
    """The step from one encoding to the next, which converts weights and points to match."""

    old: Encoding
    new: Encoding
    #: (new features,): each one's position among the old features, or -1 if it is new.
    origins: np.ndarray

    @classmethod
    def of(cls, old: Encoding, rows: Rows, recent: int | None = None) -> Self | None:
        """Extend the `old` encoding to cover parsed `rows`, or return None if it already does.

        Only the last `recent` rows can widen a scale.
        """
        index = sample_positions(len(rows), sample_size(old.width))
        positions, schema = old.schema.find(rows.names, old.ignored), old.schema
        if isinstance(rows.table, pd.DataFrame):
            places = zip(schema.columns, positions, strict=True)
            columns = tuple(_extended(old, column, rows, at, index) for column, at in places)
            schema = replace(schema, columns=columns) if columns != schema.columns else schema
        slots = Slots(schema, old.derived)
        numbers = slots.numbers(rows.read(index), positions)
        # The features are the scaled numbers, then indicators of missing numbers, then of levels.
        # A new number starts with terms of 0, as a constant has.
        kept, terms = _origins(slots.keys[0], old.slots.keys[0]), old.scaling.terms
        terms = np.where(kept >= 0, terms[:, kept], 0) if old.n_scaled else 0 * numbers[:3]
        latest = numbers[index >= len(rows) - (recent or len(rows))]
        scaling = _rescaled(replace(old.scaling, terms=terms), numbers, latest)
        # As in a fit, a number with missing values gets an indicator of them.
        missing = np.count_nonzero(np.isnan(numbers), axis=0)
        has_gaps = (missing >= _FEWEST_CELLS) & (missing < len(numbers)) & bool(scaling.limit)
        gapped = np.flatnonzero(has_gaps | np.isin(kept, old.gapped)).tolist()
        same = schema is old.schema and gapped == old.gapped
        if same and np.array_equal(scaling.terms, old.scaling.terms):
            return None
        gaps = _origins(kept[gapped].tolist(), old.gapped)
        levels = _origins(slots.keys[1], old.slots.keys[1])
        indicators = np.concatenate([gaps, np.where(levels < 0, -1, levels + len(old.gapped))])
        shares = np.append(old.shares, 0)[indicators]
        origins = np.concatenate([kept, np.where(indicators < 0, -1, indicators + old.n_scaled)])
        new = replace(old, schema=schema, scaling=scaling, gapped=gapped, shares=shares)
        # A category that has gained features loses its stand-in for unseen levels.
        grown = {schema.names[at] for at in new.owners[origins < 0]}
        stand_ins = {name: point for name, point in old.stand_ins.items() if name not in grown}
        return cls(old, replace(new, stand_ins=stand_ins), origins)

    @property
    def destinations(self) -> np.ndarray:
        """(old features,): each one's position among the new features, or 0 if it was dropped."""
        destinations, kept = np.zeros(self.old.width, np.intp), np.flatnonzero(self.origins >= 0)
        destinations[self.origins[kept]] = kept
        return destinations

    @property
    def only_adds(self) -> bool:
        """Whether every old feature that could vary still means what it did."""
        kept, old = self.origins[: self.new.n_scaled], self.old.scaling
        same = (self.new.scaling.terms[:, kept >= 0] == old.terms[:, kept[kept >= 0]]).all(axis=0)
        whole = np.count_nonzero(self.origins >= 0) == self.old.width
        return bool(whole and (same | old.constant[kept[kept >= 0]]).all())

    @property
    def only_widens(self) -> bool:
        """Whether scales have only widened: no feature is new, and none has started to vary."""
        same = np.array_equal(self.origins, np.arange(self.old.width))
        return same and np.array_equal(self.old.scaling.constant, self.new.scaling.constant)

    def carried(self, weights: np.ndarray, axis: int = 0) -> np.ndarray:
        """Reorder `weights` along their `axis` of features, with zeros for the new features."""
        moved = np.take(weights, self.origins, axis)
        moved[(slice(None),) * axis + (self.origins < 0,)] = 0
        return moved

    def points(self, points: np.ndarray) -> np.ndarray:
        """Convert rows or prototypes (n, features) from the old encoding to the new one."""
        old, new = self.old, self.new
        moved = self.carried(points := points / old.factors, 1)
        kept = self.origins[: new.n_scaled]
        changed = (kept >= 0) & (new.scaling.terms != old.scaling.terms[:, kept]).any(axis=0)
        rescaled = moved.astype(float)
        new.scaling.apply(old.scaling.undo(points[:, : old.n_scaled])[:, kept], rescaled)
        moved[:, np.flatnonzero(changed)] = rescaled[:, np.flatnonzero(changed)]
        return moved * new.factors


def _extended(old: Encoding, column: Column, rows: Rows, at: int, index: np.ndarray) -> Column:
    """Return the column with any new levels that it has in the rows at `index`.

    A column that has been empty so far was taken for numbers, and may turn out to be a category.
    A constrained column gets no new levels, because their place in its order is unknown.
    """
    has_numbers = type(column) is Number and column.name not in old.ignored
    if at < 0 or has_numbers or column.name in old.monotone:
        return column
    values = rows.column(at, index)
    if type(column) is Number and values.dtype.kind not in "biuf":
        learned = Schema.learn(values.to_frame(column.name), Notes()).columns[0]
        column = replace(learned, levels=()) if type(learned) is Category else column
    return column.extended(values)


def _origins(new: list, old: list) -> np.ndarray:
    """Return each new key's position among the old keys, or -1."""
    positions = {key: position for position, key in enumerate(old)}
    return np.array([positions.get(key, -1) for key in new], np.intp)


def _rescaled(scaling: Scaling, numbers: np.ndarray, recent: np.ndarray) -> Scaling:
    """Give a scale to each constant column that varies in `numbers`, and widen outgrown scales.

    A scale is outgrown if the `recent` numbers lie so far out that squashing would flatten them.
    """
    terms, (centre, factor, _) = scaling.terms.copy(), scaling.terms
    if not scaling.limit:
        return scaling
    changed = ~np.isclose(numbers, centre, rtol=1e-6, atol=0) & np.isfinite(numbers)
    if len(varying := np.flatnonzero(scaling.constant & (changed.sum(axis=0) >= _FEWEST_CELLS))):
        values = np.vstack([numbers[:, varying], centre[varying]])
        middle, spread = centre_and_spread(np.where(np.isinf(values), np.nan, values))
        terms[:2, varying] = middle, reciprocal(spread)
    far = (np.abs(recent - centre) * factor > scaling.limit) & np.isfinite(recent)
    if len(moved := np.flatnonzero(far.sum(axis=0) >= max(_FEWEST_CELLS, _FAR_SHARE * len(far)))):
        middle, spread = centre_and_spread(np.where(np.isinf(recent), np.nan, recent)[:, moved])
        # The new centre and spread are those of an even mixture of the old and the recent numbers.
        half = (middle - centre[moved]) / 2
        wider = np.hypot(half, np.hypot(spread, 1 / factor[moved]) / np.sqrt(2))
        terms[:2, moved] = centre[moved] + half, reciprocal(wider)
    return replace(scaling, terms=terms)
