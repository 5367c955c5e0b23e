"""Where things are drawn: cells, borders, names and rows, in the map's own coordinates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crsom.analysis.territories import Territories
from crsom.core.grid import Grid
from crsom.core.neighbourhood import Neighbourhood

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_MOST_NAMES = 80


def corners(grid: Grid) -> np.ndarray:
    """(corners, 2): one cell's outline about its centre."""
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
    step = np.diff(grid.coordinates[grid.sides], axis=1)[:, 0]
    pairs = np.vstack([grid.sides, grid.sides[np.hypot(*step.T) > 1.2, ::-1]])
    start, end = grid.coordinates[pairs.T]
    half = grid.offset(start, end) / 2
    along = half[:, ::-1] * [-1, 1] / (np.sqrt(3) if grid.hexagonal else 1)
    return pairs, np.stack([start + half - along, start + half + along], axis=1)


def scattered(grid: Grid, winner: np.ndarray, position: np.ndarray) -> np.ndarray:
    """(n, 2): positions to draw. Rows that sit on one spot fan out like seeds in a sunflower."""
    spot = np.round(position.astype(np.float64) * 20) @ [1.0, 1e6] + winner * 1e12
    crowd = pd.factorize(spot)[0]
    rank, size = pd.Series(crowd).groupby(crowd).cumcount().to_numpy(), np.bincount(crowd)[crowd]
    on_units = np.allclose(position, grid.coordinates[winner], atol=1e-4)
    # A model that places rows between units is only spared from hiding one behind another.
    reach = np.minimum(0.16 * np.sqrt(size - 1), 0.43) * (1 if on_units else 0.35)
    radius, angle = reach * np.sqrt((rank + 0.5) / size), rank * _GOLDEN_ANGLE + winner
    moved = position + radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return (moved + 0.5) % grid.period - 0.5 if grid.wrap and not grid.hexagonal else moved


class Anchor(NamedTuple):
    """A place for a territory's name."""

    territory: int
    x: float
    y: float
    unit: int


def anchors(grid: Grid, territories: Territories) -> list[Anchor]:
    """The heart of each territory's largest piece, then of its other sizeable pieces."""
    sizes, named, first, later = np.bincount(territories.cluster), set(), [], []
    for piece in np.argsort(-sizes, kind="stable"):
        units = territories.cluster == piece
        owner = int(territories.owner[units.argmax()])
        if owner not in named:
            first.append((owner, units))
        elif sizes[piece] >= max(4, grid.n_units / 40):
            later.append((owner, units))
        named.add(owner)
    haunts = [(owner, units) for owner, units in territories.haunts.items() if units.any()]
    flat, found = replace(grid, wrap=False), []
    for owner, units in [*first, *haunts, *later][:_MOST_NAMES]:
        depth = Neighbourhood(flat, max(units.sum() / 8, 1)).spread(units[:, None] * 1.0)[:, 0]
        depth *= units
        heart = int(depth.argmax())
        inner = (depth > 0.9 * depth[heart]) & (flat.distance(heart, np.arange(len(units))) < 1.5)
        found.append(Anchor(owner, *grid.coordinates[inner].mean(axis=0).tolist(), heart))
    return found


def ranges(values: np.ndarray, tail: float = 0.04) -> np.ndarray:
    """(2, k): the span of each column of `values` (n, k) that a colour scale should cover."""
    ordered = np.sort(
        np.where(np.isinf(values), np.nan, values)[:: len(values) // 4000 + 1], axis=0
    )
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=0) - 1, 0)
    places = np.rint(np.outer([tail, 1 - tail, 0, 1], last)).astype(int)
    ends = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    return np.where(ends[0] < ends[1], ends[:2], ends[2:])
