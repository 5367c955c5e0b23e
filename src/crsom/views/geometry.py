"""Where things are drawn: cells, borders, names and rows, in the map's own coordinates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crsom.clusters.territories import Territories
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
# A map has at most this many names, and outlines the enriched units of at most this many classes.
_MAX_NAMES, _MAX_ENRICHED = 80, 8
# The share of a cell's side that is taken by each rounded corner of an outline.
_ROUNDING = 0.36
# Rows are spread at most this far from their unit's centre, in cells, so they stay inside it.
_RIM = 0.42


def corners(grid: Grid) -> np.ndarray:
    """(corners, 2): one cell's outline around its centre."""
    if not grid.hexagonal:
        return np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    angles = np.arange(6) * np.pi / 3
    return np.column_stack([np.sin(angles), np.cos(angles)]) / np.sqrt(3)


def bounds(grid: Grid) -> np.ndarray:
    """(2, 2): the least and the greatest (x, y) of any cell."""
    reach = corners(grid).max(axis=0)
    return np.array([grid.coordinates.min(axis=0) - reach, grid.coordinates.max(axis=0) + reach])


def edges(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of units that share a side (pairs, 2), and that side's ends (pairs, 2, 2).

    A pair that meets across the edge of a wrapped map comes twice, once at each edge.
    """
    # Neighbours are 1 apart, so a longer step crosses the edge of a wrapped map.
    step = np.diff(grid.coordinates[grid.sides], axis=1)[:, 0]
    pairs = np.vstack([grid.sides, grid.sides[np.hypot(*step.T) > 1.2, ::-1]])
    start, end = grid.coordinates[pairs.T]
    half = grid.offset(start, end) / 2
    along = half[:, ::-1] * [-1, 1] / (np.sqrt(3) if grid.hexagonal else 1)
    return pairs, np.stack([start + half - along, start + half + along], axis=1)


def outlines(grid: Grid, owner: np.ndarray, count: int) -> list[list[np.ndarray]]:
    """For each of `count` owners, the closed loops around its units, with rounded corners.

    A loop is (corners, 3, 2): where each corner's quadratic curve starts, its tip, and its end.
    """
    tips = (grid.coordinates[:, None] + corners(grid)).round(4)
    loops: list[list[np.ndarray]] = [[] for _ in range(count)]
    for code in np.unique(owner):
        # A side is a pair of points, in the direction in which its cell is traced (a half-edge).
        # One that two of the owner's cells share occurs in both directions, and is not boundary.
        cells = [list(map(tuple, cell)) for cell in tips[owner == code].tolist()]
        onward = {(c[i - 2], c[i - 1]): (c[i - 1], c[i]) for c in cells for i in range(len(c))}
        boundary = {side for side in onward if side[::-1] not in onward}
        while boundary:
            side, loop = min(boundary), []
            while side in boundary:
                boundary.remove(side)
                loop.append(side[1])
                # Cross only shared sides, so that cells which meet at a corner alone stay apart.
                while (side := onward[side])[::-1] in onward:
                    side = side[::-1]
            loops[code].append(_rounded(np.array(loop)))
    return loops


def _rounded(loop: np.ndarray) -> np.ndarray:
    back, on = np.roll(loop, 1, axis=0) - loop, np.roll(loop, -1, axis=0) - loop
    curves = np.stack([loop + _ROUNDING * back, loop, loop + _ROUNDING * on], axis=1)
    return curves[np.hypot(*(back + on).T) > 0.01]  # A point on a straight line is not a corner.


def scattered(grid: Grid, winner: np.ndarray, position: np.ndarray) -> np.ndarray:
    """(n, 2): positions to draw, each still within its winner's cell.

    Where a unit's rows would hide one another, they are spread on a sunflower (Vogel) spiral. The
    more the model has spread them already, the less they are moved.
    """
    centre, hits = grid.coordinates[winner], np.bincount(winner)[winner]
    offset = grid.offset(centre, position)
    rank = pd.Series(winner).groupby(winner).cumcount().to_numpy()
    mean = [np.bincount(winner, axis)[winner] / hits for axis in offset.T]
    spread = np.bincount(winner, ((offset.T - mean) ** 2).sum(axis=0))[winner] / hits
    # Each further row adds 0.06 to the disc's squared radius. The rows' existing variance counts
    # double, because a disc's mean squared radius is half that of its rim.
    reach = np.sqrt(np.maximum(np.minimum(0.06 * (hits - 1), _RIM**2) - 2 * spread, 0))
    radius, angle = reach * np.sqrt((rank + 0.5) / hits), rank * _GOLDEN_ANGLE + winner
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    # From 8 to 32 rows, the disc turns into a square, to fill the corners of a square cell too.
    squareness = np.clip((hits - 8) / 24, 0, 1)[:, None] * (not grid.hexagonal)
    square = np.clip(np.arcsin(circle) * 4 / np.pi, -1, 1)
    fan = radius[:, None] * (circle + squareness * (square - circle))
    return centre + fan + offset * 2 * (_RIM - reach)[:, None]


class Anchor(NamedTuple):
    """A place for a territory's name."""

    territory: int
    x: float
    y: float
    unit: int


def enriched_units(territories: Territories) -> dict[int, np.ndarray]:
    """The enriched units of classes that win no unit. There are none if too many would be drawn."""
    marked = {code: units for code, units in territories.enriched_units.items() if units.any()}
    return marked if len(marked) <= _MAX_ENRICHED else {}


def anchors(grid: Grid, territories: Territories) -> list[Anchor]:
    """An anchor in each territory's largest piece, followed by those in other sizeable pieces."""
    if not territories.claimed:
        return []
    sizes, named, first, later = np.bincount(territories.piece), set(), [], []
    for piece in np.argsort(-sizes, kind="stable"):
        units = territories.piece == piece
        owner = int(territories.owner[units.argmax()])
        if owner not in named:
            first.append((owner, units))
        # A further piece is sizeable if it has four units, and a fortieth of the map.
        elif sizes[piece] >= max(4, grid.n_units / 40):
            later.append((owner, units))
        named.add(owner)
    pieces = [*first, *enriched_units(territories).items(), *later][:_MAX_NAMES]
    return [Anchor(owner, *deepest_point(grid, units)) for owner, units in pieces]


def deepest_point(grid: Grid, units: np.ndarray) -> tuple[float, float, int]:
    """The x and y that lie deepest within a mask of units, and the unit there.

    Depth is the mask after a Gaussian blur. The deepest unit's position is averaged with those of
    its neighbours that are nearly as deep.
    """
    blur = Neighbourhood(replace(grid, wrap=False), max(units.sum() / 8, 1))
    depth = blur.spread(units[:, None] * 1.0)[:, 0] * units
    deepest = int(depth.argmax())
    near = np.linalg.norm(grid.coordinates - grid.coordinates[deepest], axis=1) < 1.5
    x, y = grid.coordinates[near & (depth > 0.9 * depth[deepest])].mean(axis=0)
    return x, y, deepest


def ranges(values: np.ndarray, tail: float = 0.04) -> np.ndarray:
    """The range that a colour scale should cover: (2,) for (n,) values, or (2, k) for (n, k).

    It runs between the quantiles `tail` and 1 − `tail` of the finite values, or between their
    extremes if those quantiles are equal. At most 4,000 rows are looked at.
    """
    sample = values[:: len(values) // 4000 + 1]
    ordered = np.sort(np.where(np.isinf(sample), np.nan, sample), axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    places = np.rint(np.multiply.outer([tail, 1 - tail, 0, 1], last)).astype(int)
    ends = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    return np.where(ends[0] < ends[1], ends[:2], ends[2:])
