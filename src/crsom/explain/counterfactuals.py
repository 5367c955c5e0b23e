"""Counterfactuals: the smallest change to a row that gives it another prediction.

Fewer changed columns count first, and then how far each moves, as a share of the training rows that
it passes. A beam search changes one more column at a time, and then draws each change back as far
as it can. Every step asks the model itself, for many rows at once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from crsom.explain.choices import Choices

#: For some changed rows, and the row that each came from: whether each has reached the goal, and a
#: score that rises on the way there.
Judge = Callable[[pd.DataFrame, np.ndarray], tuple[np.ndarray, np.ndarray]]

# The search keeps this many partial changes for each row, and changes this many columns at most.
_BEAM, _MOST_CHANGES = 3, 5
# After the first change, it tries only about this many of a number's values.
_COARSE = 8
# A row that it cannot turn gets this many random settings, which can find a pure interaction.
_RANDOM_TRIES = 100
# Another level, or a value for a gap, costs as much as passing this share of the rows.
_LEVEL_COST = 0.3


class Search:
    """A *state* has, for each of the `choices`, the number of a setting, or -1 for no change."""

    def __init__(
        self, frame: pd.DataFrame, choices: list[Choices], places: list[int], judge: Judge
    ) -> None:
        """`places` has each of the schema's columns' position in the `frame`."""
        self._frame, self._choices, self._places, self._judge = frame, choices, places, judge
        self._formulas = {x.column: x for each in choices for x in each.formulas}.values()
        self._sizes = np.array([len(each.cells[0]) for each in choices])
        #: For each column that may change: its choices' number, and its cells and then the
        #: settings.
        self._pools = {
            places[column]: (at, _extended(frame.iloc[:, places[column]], cells))
            for at, each in enumerate(choices)
            for column, cells in zip(each.columns, each.cells, strict=True)
        }
        # (rows, choices, settings + 1), of which the last is for no change.
        self._costs = np.zeros((len(frame), len(choices), self._sizes.max() + 1))
        for at, each in enumerate(choices):
            cost = np.full((len(frame), self._sizes[at]), _LEVEL_COST)
            if each.ranks is not None:
                rank = np.interp(_floats(frame, places[each.columns[0]]), each.cells[0], each.ranks)
                cost = np.nan_to_num(np.abs(each.ranks - rank[:, None]), nan=_LEVEL_COST)
            self._costs[:, at, : self._sizes[at]] = _MOST_CHANGES + cost

    def changed(self, rows: np.ndarray, states: np.ndarray) -> pd.DataFrame:
        """The `rows` as they are in these states, with their computed columns computed again."""
        table = (before := self._frame.iloc[rows]).copy()
        for place, (at, pool) in self._pools.items():
            cells = np.where(states[:, at] < 0, rows, len(self._frame) + states[:, at])
            table.isetitem(place, pool.take(cells).set_axis(table.index))
        for formula in self._formulas:
            place, sources = self._places[formula.column], np.take(self._places, formula.sources)
            old, new = _floats(before, sources), _floats(table, sources)
            cells, values = before.iloc[:, place], formula.of(new)
            moved = (old != new).any(axis=1) & np.isfinite(values)
            table.isetitem(place, cells.mask(moved, _rounded(values, cells.dtype)))
        return table

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that have an answer, and their states."""
        count, width = len(self._frame), len(self._choices)
        self._best, self._least = np.full((count, width), -1), np.full(count, np.inf)
        rows, states = np.arange(count), self._best.copy()
        self._try(rows, states)
        for depth in range(min(width, _MOST_CHANGES)):
            is_open = np.isinf(self._least[rows])
            rows, states = rows[is_open], states[is_open]
            rows, states = self._varied(rows, states, states < 0, coarse=depth > 0)
            # The beam has the best state of each of the best few sets of columns.
            order = np.argsort(-self._try(rows, states), kind="stable")
            ranked = pd.DataFrame(np.column_stack([rows, states >= 0])[order]).drop_duplicates()
            kept = order[ranked.groupby(0).head(_BEAM).index]
            rows, states = rows[kept], states[kept]
        settings = np.random.default_rng(0).integers(self._sizes, size=(_RANDOM_TRIES, width))
        rows = np.flatnonzero(np.isinf(self._least))
        self._try(rows.repeat(_RANDOM_TRIES), np.tile(settings, (len(rows), 1)))
        for at in [*range(width)] * 2:
            several = np.flatnonzero((self._best[:, at] >= 0) & ((self._best >= 0).sum(axis=1) > 1))
            free = np.tile(np.arange(width) == at, (len(several), 1))
            self._try(several, states := np.where(free, -1, self._best[several]))
            self._try(*self._varied(several, states, free, coarse=False))
        answered = np.flatnonzero(np.isfinite(self._least))
        return answered, self._best[answered]

    def _varied(
        self, rows: np.ndarray, states: np.ndarray, free: np.ndarray, *, coarse: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each state, with each setting of each of the choices that are `free` in it."""
        offered = np.zeros(self._costs.shape[1:], bool)
        for at, (each, size) in enumerate(zip(self._choices, self._sizes, strict=True)):
            count = _COARSE if coarse and each.ranks is not None else size
            offered[at, np.linspace(0, size - 1, count).round().astype(int)] = True
        state, choice, setting = np.nonzero(free[:, :, None] & offered)
        states = states[state]
        states[np.arange(len(states)), choice] = setting
        return rows[state], states

    def _try(self, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Ask the model about those states that would beat a row's best. Returns their scores."""
        costs = self._costs[rows[:, None], np.arange(states.shape[1]), states].sum(axis=1)
        scores, asked = np.full(len(rows), -np.inf), np.flatnonzero(costs < self._least[rows])
        if len(asked):
            changed = self.changed(rows[asked], states[asked])
            reached, scores[asked] = self._judge(changed, rows[asked])
            # Where a row occurs twice, the later assignment holds, so the cheapest come last.
            won = asked[reached][np.argsort(-costs[asked[reached]], kind="stable")]
            self._best[rows[won]], self._least[rows[won]] = states[won], costs[won]
        return scores


def _floats(frame: pd.DataFrame, places: Any) -> np.ndarray:
    return frame.iloc[:, places].to_numpy(float, na_value=np.nan)


def _rounded(values: np.ndarray, dtype: Any) -> Any:
    """Round computed values to six digits, or to whole numbers for a `dtype` of those."""
    scale = 1 if dtype.kind in "iu" else 10 ** (5 - np.floor(np.log10(abs(values) + 1e-30)))
    return pd.array(np.nan_to_num(np.rint(values * scale) / scale)).astype(dtype)


def _extended(column: pd.Series, cells: list[object]) -> pd.Series:
    """A column followed by some more cells, in its own dtype if that can hold them."""
    more = pd.Series(cells)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = {str(level): level for level in column.cat.categories}
        more = pd.Series([levels.get(str(cell), cell) for cell in cells])
        column = column.cat.add_categories(more[~more.isin(levels.values())].dropna().unique())
    if column.dtype.kind not in "iu" or (more % 1 == 0).all():
        more = more.astype(column.dtype)
    return pd.concat([column, more], ignore_index=True)
