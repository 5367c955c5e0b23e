"""One drift score for a whole batch: how far its rows have moved on the map since training."""

import numpy as np
from scipy.special import bdtrik

from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.lattice.search import Placement
from crsom.monitoring.unit_counts import UnitCounts, reach_of

# The distance that sampling alone would give is the largest among this many simulated batches.
_SIMULATIONS = 64
# Hits are smoothed over about this share of the map's side, so a move to the next unit is no drift.
_BLUR = 0.1


def map_drift(grid: Grid, counts: UnitCounts, placement: Placement) -> float:
    """Return the result of `crsom.metrics.drift`, for rows that have already been placed.

    The rows that moved on the map and those that lie far from it are taken to be independent.
    """
    moved = _moved_share(grid, counts.hits, placement.winner)
    return 1 - (1 - moved) * (1 - _distant_share(reach_of(counts.fresh), placement.distance))


def _moved_share(grid: Grid, training_hits: np.ndarray, winner: np.ndarray) -> float:
    """Return the total variation distance between the batch's smoothed hits and training's."""
    blur = Neighbourhood(grid, max(_BLUR**2 * grid.n_units, 1.0))
    rng, shares, smoothed = np.random.default_rng(0), training_hits / training_hits.sum(), []
    for hits in (training_hits, np.bincount(winner, minlength=grid.n_units)):
        # The first column holds the real hits. The others are drawn from the training shares.
        counts = np.vstack([hits, rng.multinomial(max(round(hits.sum()), 1), shares, _SIMULATIONS)])
        smoothed.append(blur.spread(counts.T / counts.T.sum(axis=0) / blur.totals))
    variation = np.abs(smoothed[0] - smoothed[1]).sum(axis=0) / 2
    return _beyond_chance(variation[0], variation[1:].max())


def _distant_share(reach: float, distance: np.ndarray) -> float:
    """Return the share of rows that are farther than `reach` from their winners."""
    # Up to 5% of sound rows are that far. This is the 99th percentile of their binomial share.
    by_chance = np.ceil(bdtrik(0.99, len(distance), 0.05)) / len(distance)
    return _beyond_chance(float(np.mean(distance > reach)), by_chance)


def _beyond_chance(share: float, by_chance: float) -> float:
    """Take off what chance would give, and scale the rest back up, by at most a factor of 2."""
    return float(max(share - by_chance, 0) / max(1 - by_chance, 0.5))
