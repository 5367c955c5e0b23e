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

# A feature is added for good, so a stray gap or two is not enough.
_FEWEST_GAPS = 8

# A scale is set for good, so it is not taken from a stray cell or two.
_WAKING_CELLS = 8
# A stream has left a scale behind once this share of a chunk is beyond the limit.
_FAR_SHARE = 0.25


@dataclass(frozen=True)
class Growth:
    """The step from one encoding to the next."""

    old: Encoding
    new: Encoding
    #: (new features,): each one's place among the old features, or -1.
    origins: np.ndarray

    @classmethod
    def of(cls, old: Encoding, rows: Rows, recent: int | None = None) -> Self | None:
        """None if nothing changes. Only the last `recent` of the parsed `rows` can move a scale."""
        index = sample_positions(len(rows), sample_size(old.width))
        places, schema = old.schema.find(rows.names, old.ignored), old.schema
        if isinstance(rows.table, pd.DataFrame):
            columns = tuple(
                column if at < 0 else _extended(column, rows, at, index, column.name in old.ignored)
                for column, at in zip(schema.columns, places, strict=True)
            )
            schema = replace(schema, columns=columns) if columns != schema.columns else schema
        slots = Slots(schema, old.derived)
        numbers = slots.numbers(rows.take(index), places)
        kept = _origins(slots.keys[0], old.slots.keys[0])
        terms = (
            np.where(kept >= 0, old.scaling.terms[:, kept], 0) if old.n_scaled else 0 * numbers[:3]
        )
        scaling = replace(old.scaling, terms=terms)
        scaling = _rescaled(scaling, numbers, numbers[index >= len(rows) - (recent or len(rows))])
        # As in a fit, a number with gaps gets an indicator of them.
        gaps = np.count_nonzero(np.isnan(numbers), axis=0)
        has_gaps = (gaps >= _FEWEST_GAPS) & (gaps < len(numbers)) & bool(scaling.limit)
        gapped = np.flatnonzero(has_gaps | np.isin(kept, old.gapped)).tolist()
        same = schema is old.schema and gapped == old.gapped
        if same and np.array_equal(scaling.terms, old.scaling.terms):
            return None
        gaps = _origins(kept[gapped].tolist(), old.gapped)
        levels = _origins(slots.keys[1], old.slots.keys[1])
        indicators = np.concatenate([gaps, np.where(levels < 0, -1, levels + len(old.gapped))])
        shares = np.append(old.shares, 0)[indicators]
        origins = np.concatenate([kept, np.where(indicators < 0, -1, indicators + old.n_scaled)])
        return cls(old, Encoding(schema, old.derived, scaling, gapped, shares), origins)

    @property
    def only_adds(self) -> bool:
        """Whether every old feature that could vary still means what it did."""
        kept, old = self.origins[: self.new.n_scaled], self.old.scaling
        same = (self.new.scaling.terms[:, kept >= 0] == old.terms[:, kept[kept >= 0]]).all(axis=0)
        whole = np.count_nonzero(self.origins >= 0) == self.old.width
        return bool(whole and (same | old.constant[kept[kept >= 0]]).all())

    @property
    def only_widens(self) -> bool:
        """Whether the features are the old ones, of which none has started to vary."""
        same = np.array_equal(self.origins, np.arange(self.old.width))
        return same and np.array_equal(self.old.scaling.constant, self.new.scaling.constant)

    def carried(self, weights: np.ndarray, axis: int = 0) -> np.ndarray:
        """`weights` that have an entry for each feature along `axis`, with zeros for new ones."""
        moved = np.take(weights, self.origins, axis)
        moved[(slice(None),) * axis + (self.origins < 0,)] = 0
        return moved

    def points(self, points: np.ndarray) -> np.ndarray:
        """(n, features): the same rows, or prototypes, under the new encoding."""
        old, new, moved = self.old, self.new, self.carried(points, 1)
        kept = self.origins[: new.n_scaled]
        changed = (kept >= 0) & (new.scaling.terms != old.scaling.terms[:, kept]).any(axis=0)
        new.scaling.apply(
            old.scaling.undo(points[:, : old.n_scaled])[:, kept], again := moved.astype(float)
        )
        moved[:, np.flatnonzero(changed)] = again[:, np.flatnonzero(changed)]
        return moved


def _extended(column: Column, rows: Rows, place: int, index: np.ndarray, idle: bool) -> Column:
    """A column that has been empty so far passes for numbers, until it shows categories."""
    if type(column) is Number and not idle:
        return column
    values = rows.column(place, index)
    if type(column) is Number and values.dtype.kind not in "biuf":
        shown = Schema.learn(values.to_frame(column.name), Notes()).columns[0]
        column = replace(shown, levels=()) if type(shown) is Category else column
    return column.extended(values)


def _origins(new: list, old: list) -> np.ndarray:
    places = {key: place for place, key in enumerate(old)}
    return np.array([places.get(key, -1) for key in new], np.intp)


def _rescaled(scaling: Scaling, numbers: np.ndarray, recent: np.ndarray) -> Scaling:
    """With a scale for each constant column that varies in `numbers`, and a wider one for each
    whose `recent` numbers are so far out that the bend would flatten them."""
    terms, (centre, factor, _) = scaling.terms.copy(), scaling.terms
    if not scaling.limit:
        return scaling
    changed = ~np.isclose(numbers, centre, rtol=1e-6, atol=0) & np.isfinite(numbers)
    if len(waking := np.flatnonzero(scaling.constant & (changed.sum(axis=0) >= _WAKING_CELLS))):
        seen = np.vstack([numbers[:, waking], centre[waking]])
        middle, spread = centre_and_spread(np.where(np.isinf(seen), np.nan, seen))
        terms[:2, waking] = middle, reciprocal(spread)
    far = (np.abs(recent - centre) * factor > scaling.limit) & np.isfinite(recent)
    if len(moved := np.flatnonzero(far.sum(axis=0) >= max(_WAKING_CELLS, _FAR_SHARE * len(far)))):
        middle, spread = centre_and_spread(np.where(np.isinf(recent), np.nan, recent)[:, moved])
        half = (middle - centre[moved]) / 2
        wider = np.hypot(half, np.hypot(spread, 1 / factor[moved]) / np.sqrt(2))
        terms[:2, moved] = centre[moved] + half, reciprocal(wider)
    return replace(scaling, terms=terms)
