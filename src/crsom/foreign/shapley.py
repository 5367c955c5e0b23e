"""Permutation Shapley values of a foreign model, in the user's own columns.

A row's cells replace those of a background row one at a time, in a random order and then in its
reverse, and each column is credited with the change that its step makes. Much of the noise in this
is the background row's own contributions with their signs reversed. Those are estimated once and
added back, as a control variate, so that a few pairs of orders are enough.
"""

from typing import Self

import numpy as np
import pandas as pd

from crsom.data.frames import mixed, stacked
from crsom.explain.explainer import Explainer, Query
from crsom.foreign.calling import ForeignModel
from crsom.runtime.records import record
from crsom.runtime.training_log import progress_bar

#: The shares of the budget for the background, for the clusters' rows, and for a report's rows.
_FOR_BACKGROUND, FOR_CLUSTERS, _FOR_ROWS = 0.15, 0.25, 0.45
# The background has at most this many rows, each of which is explained with this many pairs.
_BACKGROUND_ROWS, _BACKGROUND_PAIRS = 256, 12
#: Rough values have this many pairs of orders.
ROUGH_PAIRS = 2
# Others have as many as leave this share of noise in their variance, within these limits.
_NOISE, _PAIRS = 0.015, (ROUGH_PAIRS, 64)
# One call to the model has about this many cells, and work of this many seconds gets a bar.
_CALL_CELLS, _SLOW = 1 << 20, 3.0


@record("foreign background outputs own_parts pairs")
class ForeignExplainer(Explainer):
    """Unlike the other explainers it keeps some rows, and so it is never saved in a model file."""

    kind = "foreign"
    foreign: ForeignModel
    #: Some training rows in the order of their `outputs`, and their own contributions
    #: (rows, columns, outputs).
    background: pd.DataFrame
    outputs: np.ndarray
    own_parts: np.ndarray
    pairs: int

    @classmethod
    def learn(
        cls, foreign: ForeignModel, frame: pd.DataFrame, outputs: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Draw a background that is stratified by output, and find how many pairs a row needs."""
        cost = 2 * frame.shape[1] * _BACKGROUND_PAIRS
        count = int(np.clip(_FOR_BACKGROUND * foreign.budget / cost, 16, _BACKGROUND_ROWS))
        order = np.lexsort([outputs[:, -1], outputs.argmax(axis=1)])
        edges = np.cumsum(weights[order]) / weights.sum()
        drawn = order[np.searchsorted(edges, (np.arange(count) + 0.5) / count)]
        frame, outputs, shares = frame.iloc[drawn], outputs[drawn], np.full(count, 1 / count)
        parts = np.zeros((count, frame.shape[1], outputs.shape[1]))
        draft = cls(outputs.mean(axis=0), shares, foreign, frame, outputs, parts, 0)
        steps, partners = draft._steps(frame, outputs, _BACKGROUND_PAIRS)
        for _ in range(3):  # The rows are one another's background, so each pass refines them all.
            parts = (steps + parts[partners]).mean(axis=1)
            parts -= parts.mean(axis=0)
        noise = (steps + parts[partners]).var(axis=1, ddof=1).mean() / (parts.var() or 1)
        pairs = int(np.clip(np.ceil(noise / _NOISE), *_PAIRS))
        return cls(draft.base, shares, foreign, frame, outputs, parts, pairs)

    def affordable_rows(self, n_columns: int, *, rough: bool) -> int:
        share, pairs = (0.05, ROUGH_PAIRS) if rough else (_FOR_ROWS, self.pairs)
        return int(share * self.foreign.budget / (2 * pairs * n_columns))

    def estimate(self, query: Query) -> np.ndarray:
        assert query.rows is not None
        frame, pairs = self.foreign.frame(query.rows), ROUGH_PAIRS if query.rough else self.pairs
        step = max(_CALL_CELLS // (2 * pairs * frame.shape[1] ** 2), 1)
        seconds = self.foreign.pace * 2 * pairs * frame.size
        parts = np.empty(frame.shape)
        with progress_bar(seconds > _SLOW, f"Asking {self.foreign.name}", transient=True) as show:
            for start in range(0, len(frame), step):
                block = slice(start, start + step)
                steps, partners = self._steps(frame.iloc[block], query.outputs[block], pairs)
                estimates = (steps + self.own_parts[partners]).mean(axis=1)
                parts[block] = estimates[np.arange(len(estimates)), :, query.towards[block]]
                show((start + step) / len(frame))
        return parts

    def _steps(
        self, frame: pd.DataFrame, outputs: np.ndarray, pairs: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean step in each pair of orders (n, pairs, columns, outputs).

        Also returns each pair's background row (n, pairs). The draws are seeded by a row's cells,
        so that a row gets the same values alone as among others.
        """
        (count, width), cells = frame.shape, stacked(frame, self.background)
        codes = np.column_stack([pd.factorize(column)[0] for _, column in cells.items()])
        seeds = pd.util.hash_pandas_object(frame, index=False)
        draws = np.array([np.random.default_rng(seed).random((pairs, width + 1)) for seed in seeds])
        partners = ((np.arange(pairs) + draws[..., 0]) / pairs * len(self.outputs)).astype(np.intp)
        # A cell that equals the background's changes nothing, so its step needs no call. It is
        # given the last turn, and the other cells take the turns before it.
        differs = codes[:count, None] != codes[count + partners]
        turns = np.where(differs, draws[..., 1:], 2).argsort(axis=2).argsort(axis=2)
        lengths = differs.sum(axis=2, keepdims=True)
        turns = np.stack([turns, np.where(differs, lengths - 1 - turns, turns)], axis=2)
        # The paths have the outputs after each turn. They start at the background row's.
        paths = np.tile(outputs[:, None, None, None], (1, pairs, 2, width + 1, 1))
        paths[:, :, :, 0] = self.outputs[partners][:, :, None]
        is_between = (np.arange(width + 1) > 0) & (np.arange(width + 1) < lengths[..., None])
        row, pair, side, turn = np.nonzero(is_between.repeat(2, axis=2))
        if len(row):
            is_own = turns[row, pair, side] < turn[:, None]
            sources = np.where(is_own, row[:, None], count + partners[row, pair, None]).T
            paths[row, pair, side, turn] = self.foreign.outputs(mixed(cells, sources))
        steps = np.take_along_axis(np.diff(paths, axis=3), turns[..., None], axis=3)
        return steps.mean(axis=2) * differs[..., None], partners
