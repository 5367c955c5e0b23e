"""The map's geometry: where its units lie, and which of them touch."""

import math
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from crsom.errors import InputError, within_limit
from crsom.runtime.records import record
from crsom.runtime.settings import check_choice


@record("rows columns topology wrap")
class Grid:
    """Units in rows and columns, numbered row by row, with neighbours one apart.

    On a hexagonal grid the odd rows are shifted half a unit to the right. A wrapped grid is a
    torus: opposite edges touch.
    """

    rows: int
    columns: int
    topology: str = "rectangular"
    wrap: bool = False

    def __post_init__(self) -> None:
        check_choice("topology", self.topology, "rectangular", "hexagonal")
        check_choice("wrap", self.wrap, False, True)
        if min(self.shape) < 1 or self.n_units < 2:
            raise InputError(f"A grid needs at least two units, and {self.shape} has fewer.")
        within_limit("units", self.n_units, "The grid", "Choose a smaller one.")
        if self.wrap and self.hexagonal and (rows := self.rows) % 2 and rows > 1:
            raise InputError(f"A wrapped hexagonal grid needs an even number of rows, not {rows}.")

    @classmethod
    def of(cls, grid: Any, topology: str, wrap: bool, auto_side: int) -> "Grid":
        """The grid for an estimator's settings; "auto" is a square of about `auto_side`."""
        if isinstance(grid, str) and grid == "auto":
            side = auto_side + (auto_side % 2 if wrap and topology == "hexagonal" else 0)
            return cls(side, side, topology, wrap)
        sides = list(grid) if isinstance(grid, tuple | list | np.ndarray) else []
        if len(sides) != 2 or not all(isinstance(side, Integral) for side in sides):
            raise InputError(f'grid must be "auto" or (rows, columns), not {grid!r}.')
        return cls(int(sides[0]), int(sides[1]), topology, wrap)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def n_units(self) -> int:
        return self.rows * self.columns

    @property
    def hexagonal(self) -> bool:
        return self.topology == "hexagonal"

    @cached_property
    def period(self) -> np.ndarray:
        """The width and height after which a wrapped grid repeats."""
        return np.array([self.columns, self.rows * (math.sqrt(0.75) if self.hexagonal else 1.0)])

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(units, 2): each unit's x, along its row, and y."""
        row, column = np.divmod(np.arange(self.n_units), self.columns)
        shift = 0.5 * (row % 2) * self.hexagonal
        return np.column_stack([column + shift, row * (self.period[1] / self.rows)])

    def offset(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The shortest step between positions of shape (..., 2), across an edge if it wraps."""
        step = end - start
        return step - self.period * np.round(step / self.period) if self.wrap else step

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance on the map between units, given as index arrays that broadcast."""
        step = self.offset(self.coordinates[first], self.coordinates[second])
        return np.hypot(step[..., 0], step[..., 1])

    @cached_property
    def around(self) -> np.ndarray:
        """(units, 8): the units that touch each one, by a side or a corner, padded with -1."""
        units = np.arange(self.n_units)[:, None]
        steps = np.array([(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)])
        row, column = units // self.columns + steps[:, 0], units % self.columns + steps[:, 1]
        others = np.sort(row % self.rows * self.columns + column % self.columns)
        # A corner is √2 away, and the nearest unit that does not touch is at least √3 away.
        touching = (others != units) & (self.distance(units, others) < 1.5)
        touching[:, 1:] &= others[:, 1:] != others[:, :-1]  # a narrow grid meets a unit twice
        return np.sort(np.where(touching, others, -1))[:, :0:-1].copy()

    @cached_property
    def sides(self) -> np.ndarray:
        """(pairs, 2): every pair of units that share a side, once."""
        unit, slot = np.nonzero(self.around > np.arange(self.n_units)[:, None])
        pairs = np.column_stack([unit, self.around[unit, slot]])
        # A side is 1 away, and a corner √2.
        return pairs[self.distance(pairs[:, 0], pairs[:, 1]) < 1.2]

    def filled(self, labels: np.ndarray) -> np.ndarray:
        """(units,): flood-fill the negative labels from their neighbours, a step at a time."""
        here, there = np.concatenate([self.sides, self.sides[:, ::-1]]).T
        labels = labels.copy()
        while (frontier := (labels[here] < 0) & (labels[there] >= 0)).any():
            labels[here[frontier]] = labels[there[frontier]]
        return labels
