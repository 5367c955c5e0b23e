"""From a user's rows to the features that models read: scaled numbers, and 0/1 indicators."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crsom.core.columns import Columns, listing
from crsom.core.errors import DataWarning, InputError
from crsom.core.limits import within_limit
from crsom.core.rows import Index, Rows, block_size, sample_size, spread_over
from crsom.core.scaling import Scaling

# Training rows are encoded once if their features fit in this many numbers, else on every pass.
# A DataFrame is stored by columns, which makes it slow to read at random, so it gets more room.
_KEPT_CELLS = 1 << 24
_KEPT_FRAME_CELLS = 1 << 26


def _check_scale(scale: Any) -> None:
    pair = isinstance(scale, tuple | list) and [isinstance(end, Real) for end in scale] == [1, 1]
    if not (scale[0] < scale[1] if pair else scale in (None, "auto")):
        raise InputError(f'scale must be "auto", None or a range (low, high), not {scale!r}.')


def _refuse_infinity(columns: Columns, values: np.ndarray) -> None:
    slots = np.flatnonzero(np.isinf(values).any(axis=0))
    if len(slots):
        names = listing([columns.names[columns.order[slot]] for slot in slots])
        raise InputError(
            f"There is an infinity in {names}. Give a number, or leave the cell empty."
        )


@dataclass(frozen=True)
class Encoding:
    """A fitted encoding of a table's columns.

    The features are, in this order: one for each number, date and two-level category; one
    "is missing" indicator for each of those that had gaps in training; one indicator for each
    level of the other categories. A constant number column keeps its place and is always zero, so
    that the features of a table of numbers line up with its columns.
    """

    columns: Columns
    scaling: Scaling
    #: The scaled columns that have an "is missing" indicator.
    gapped: list[int]
    #: (indicators,): subtracted from each indicator to centre it.
    shares: np.ndarray

    def __post_init__(self) -> None:
        scaled = np.count_nonzero(self.columns.levels <= 2)
        indicators = len(self.gapped) + self.columns.levels[scaled:].sum()
        if self.scaling.terms.shape != (3, scaled) or self.shares.shape != (indicators,):
            raise InputError("The encoding does not fit its columns.")

    @classmethod
    def learn(cls, rows: Rows, scale: Any, norm: float = 1.0) -> "Encoding":
        """Fit to `rows`. With `scale="auto"`, the features' mean squared length is `norm`."""
        _check_scale(scale)
        columns = Columns.learn(rows)
        levels = columns.levels
        scaled = np.count_nonzero(levels <= 2)
        width = int(scaled + levels[scaled:].sum())
        within_limit("columns", width, "With one for each category, the table", "Drop some.")
        chosen = spread_over(len(rows), sample_size(width + 1))
        parts, extremes = [], np.full((2, len(levels)), np.nan)
        for span in rows.spans():
            values = columns.values(rows.take(span), rows.names, ())
            extremes[0] = np.fmin(extremes[0], np.fmin.reduce(values))
            extremes[1] = np.fmax(extremes[1], np.fmax.reduce(values))
            parts.append(values[chosen[(chosen >= span.start) & (chosen < span.stop)] - span.start])
        _refuse_infinity(columns, extremes)
        sample, parts = np.concatenate(parts), []
        scaling = Scaling.learn(
            sample[:, :scaled], extremes[:, :scaled], levels[:scaled] > 0, scale
        )
        gaps = np.isnan(sample[:, :scaled]).mean(axis=0)
        gapped = np.flatnonzero((gaps > 0) & (gaps < 1) & scaling.soft).tolist()
        encoding = cls(columns, scaling, gapped, np.zeros(width - scaled + len(gapped)))
        if not scaling.soft:
            return encoding
        features = encoding.features(sample)
        length = np.sqrt(features.var(axis=0).sum() / norm) or 1.0
        shares = features[:, scaled:].mean(axis=0, dtype=np.float64)
        return cls(columns, replace(scaling, gain=float(1 / length)), gapped, shares)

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
        order, scaled = np.array(self.columns.order, int), self.n_scaled
        levels = np.repeat(order[scaled:], self.columns.levels[scaled:])
        return np.concatenate([order[:scaled], order[self.gapped], levels])

    @cached_property
    def _spare(self) -> frozenset[int]:
        constant = set(np.flatnonzero(self.scaling.constant).tolist()) - set(self.gapped)
        return frozenset(self.columns.order[slot] for slot in constant)

    @cached_property
    def ignored(self) -> dict[str, str]:
        """The columns that have no effect on the model, each with the reason."""
        used, columns = set(self.columns.order) - self._spare, self.columns
        return {
            name: "constant" if position in self._spare else columns.kinds[position]
            for position, name in enumerate(columns.names)
            if position not in used
        }

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's part: "number", "date", "category" or "ignored"."""
        kinds = zip(self.columns.names, self.columns.kinds, strict=True)
        return {name: "ignored" if name in self.ignored else kind for name, kind in kinds}

    def announce(self, n_rows: int) -> None:
        """Tell the user which columns are left out; raise if that is all of them."""
        reasons = sorted(set(self.ignored.values()))
        told = "; ".join(
            f"{listing([name for name, why in self.ignored.items() if why == reason])} ({reason})"
            for reason in reasons
        )
        if len(self.ignored) == len(self.columns.names):
            raise InputError(f"No column is left to learn from (n_samples={n_rows}): {told}.")
        if told:
            warnings.warn(f"Left out of the model: {told}.", DataWarning, stacklevel=2)

    def values(self, rows: Rows, index: Index) -> np.ndarray:
        """Some of `rows` as numbers and category codes, in the order of `columns.order`."""
        return self.columns.values(rows.take(index), rows.names, self._spare)

    def features(self, values: np.ndarray) -> np.ndarray:
        """(rows, features) for `values`, in their precision."""
        features = np.empty((len(values), self.width), values.dtype)
        if not self.scaling.apply(values, features):
            _refuse_infinity(self.columns, values)
        if len(self.shares):
            scaled, gain = self.n_scaled, self.scaling.gain
            features[:, scaled:] = -gain * self.shares
            first = scaled + len(self.gapped)
            features[:, scaled:first] += gain * np.isnan(values[:, self.gapped])
            levels, codes = self.columns.levels[scaled:], values[:, scaled:]
            row, column = np.nonzero(codes == codes)
            starts = first + np.cumsum(levels) - levels
            features[row, starts[column] + codes[row, column].astype(int)] += gain
        return features

    def encode(self, rows: Rows, index: Index) -> np.ndarray:
        """The features of some of `rows`."""
        return self.features(self.values(rows, index))

    def woken(self, rows: Rows) -> "Encoding":
        """This encoding, taking up the columns that were constant so far but vary in `rows`."""
        if not self._spare:
            return self
        values = self.values(rows, spread_over(len(rows), sample_size(self.width)))
        return replace(self, scaling=self.scaling.woken(values))

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Points among the features as rows in the user's columns, units and categories."""
        numbers = self.scaling.undo(points[:, : self.n_scaled])
        indicators = points[:, self.n_scaled :] / self.scaling.gain + self.shares
        table: dict[int, Any] = {}
        for slot, position in enumerate(self.columns.order):
            names = np.array(self.columns.categories.get(self.columns.names[position], ()))
            if slot >= self.n_scaled:
                own = self.owners[self.n_scaled :] == position
                table[position] = names[indicators[:, own].argmax(axis=1)]
            elif len(names):
                table[position] = names[np.clip(np.rint(numbers[:, slot]), 0, 1).astype(int)]
            elif self.columns.kinds[position] == "date":
                table[position] = numbers[:, slot].round().astype(np.int64).astype("datetime64[s]")
            else:
                table[position] = numbers[:, slot]
        return pd.DataFrame({self.columns.names[at]: table[at] for at in sorted(table)})


class Features:
    """Training rows as float32 features, encoded a block at a time as a trainer asks for them."""

    def __init__(self, rows: Rows, encoding: Encoding) -> None:
        self.rows, self.encoding, self.width = rows, encoding, encoding.width
        self._kept: np.ndarray | None = None
        room = _KEPT_FRAME_CELLS if isinstance(rows.table, pd.DataFrame) else _KEPT_CELLS
        if len(rows) * self.width <= room:
            kept = np.empty((len(rows), self.width), np.float32)
            for span in self.spans():
                kept[span] = self.take(span)
            self._kept = kept

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Index) -> np.ndarray:
        """(len(index), features), C-ordered. Not to be written to."""
        if self._kept is not None:
            return self._kept[index]
        return self.encoding.encode(self.rows, index).astype(np.float32, copy=False)

    def spans(self) -> list[slice]:
        """Consecutive blocks that cover the rows."""
        return self.rows.spans(self.width)

    def sample(self, most: int | None = None) -> np.ndarray:
        """The features of a bounded number of rows from all over the table."""
        size = sample_size(self.width)
        return self.take(spread_over(len(self), min(size, most or size)))

    def shuffled(self, rng: np.random.Generator, total: int) -> Iterator[np.ndarray]:
        """Blocks of positions, `total` in all, that visit the rows in a new order on each pass."""
        step = block_size(self.width)
        while total > 0:
            # A small table's passes are joined, so that every block is worth a kernel call.
            passes = [rng.permutation(len(self)) for _ in range(max(step // len(self), 1))]
            order = (np.concatenate(passes) if len(passes) > 1 else passes[0])[:total]
            total -= len(order)
            yield from (order[start : start + step] for start in range(0, len(order), step))
