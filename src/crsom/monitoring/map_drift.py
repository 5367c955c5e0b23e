"""How far a batch of rows has moved on the map, compared with the training rows."""

import numpy as np
from scipy.special import bdtrik

from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.lattice.search import Placement
from crsom.monitoring.unit_counts import UnitCounts, reach_of

_TRIALS = 64
# Hits are compared after a blur of about this share of the map's side.
_BLUR = 0.1


def map_drift(grid: Grid, counts: UnitCounts, placement: Placement) -> float:
    """The result of `crsom.metrics.drift`, for rows that have already been placed."""
    moved = _moved(grid, counts.hits, placement.winner)
    return 1 - (1 - moved) * (1 - _strayed(reach_of(counts.fresh), placement.distance))


def _beyond(seen: float, by_chance: float) -> float:
    return float(max(seen - by_chance, 0) / max(1 - by_chance, 0.5))


def _moved(grid: Grid, trained: np.ndarray, winner: np.ndarray) -> float:
    """The total variation between the batch's blurred hits and the training rows'."""
    blur = Neighbourhood(grid, max(_BLUR**2 * grid.n_units, 1.0))
    # The first column is the real pair; the others are pairs drawn from one distribution.
    rng, shares = np.random.default_rng(0), trained / trained.sum()
    maps = []
    for hits in (trained, np.bincount(winner, minlength=grid.n_units)):
        drawn = rng.multinomial(max(round(hits.sum()), 1), shares, _TRIALS)
        counts = np.vstack([hits, drawn]).T
        maps.append(blur.spread(counts / counts.sum(axis=0) / blur.totals))
    variation = np.abs(maps[0] - maps[1]).sum(axis=0) / 2
    return _beyond(variation[0], variation[1:].max())


def _strayed(reach: float, distance: np.ndarray) -> float:
    """The share of rows farther from their winners than 95% of fresh rows should be."""
    by_chance = np.ceil(bdtrik(0.99, len(distance), 0.05)) / len(distance)  # a binomial quantile
    return _beyond(float(np.mean(distance > reach)), by_chance)
