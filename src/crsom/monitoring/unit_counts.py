"""Where a model's training rows landed, and how far from the map fresh rows like them will."""

from typing import Self

import numpy as np
from scipy.optimize import nnls

from crsom.data.rows import block_size, sample_positions
from crsom.lattice.neighbourhood import Neighbourhood, tally
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

PERCENTS = np.arange(101)
# The map calls 4% of fresh rows novel, which leaves the rest of 5% to their cells.
_USUAL_PERCENT = 96
# Prototypes are modelled as a blend of the rows' means under neighbourhoods of these sizes.
_SIZES = 0.1, 0.35, 0.7, 1.4, 2.5, 6.0, 1_000.0
# Rows are left out by the thousand or, as each is set against every unit, fewer on a large map.
_LEFT_OUT_ROWS, _LEFT_OUT_CELLS = (500, 2_000), 1 << 19
# With this many rows for each unit, no row has drawn a prototype noticeably towards itself.
_CROWD = 100
# Where rows fall on a few points, a distance below this share of their spread is mere rounding.
_ROUNDING = 1e-3


@record("hits distances fresh reach")
class UnitCounts:
    """Counted on a sample of a large table."""

    #: (units,)
    hits: np.ndarray
    #: (101,): the percentiles of the rows' distances to their winners.
    distances: np.ndarray
    #: The same percentiles for rows that the map has not trained on.
    fresh: np.ndarray
    #: The distance to the winner at which novelty is 1.
    reach: float

    @classmethod
    def of(
        cls,
        network: Network,
        points: np.ndarray,
        winner: np.ndarray,
        distance: np.ndarray,
        n_rows: int,
    ) -> Self:
        """From where some of the `n_rows` training rows landed."""
        units, distance = network.grid.n_units, distance.astype(np.float64)
        hits, fresh = np.bincount(winner, minlength=units).astype(np.float64), distance
        if 1 < n_rows < _CROWD * units:
            fresh = _left_out_distances(network, points, winner, len(points) / n_rows)
        spread = np.abs(points - points.mean(axis=0), dtype=np.float64).sum(axis=1).mean()
        fresh = np.maximum(fresh, _ROUNDING * spread)
        # With these positions, a new row is as likely to pass a percentile as its number says.
        fresh = np.percentile(fresh, PERCENTS, method="weibull")
        return cls(hits, np.percentile(distance, PERCENTS), fresh, reach_of(fresh))

    def fits(self, n_units: int) -> bool:
        shapes = self.hits.shape, self.distances.shape, self.fresh.shape
        return shapes == ((n_units,), (101,), (101,)) and self.reach > 0


def reach_of(fresh: np.ndarray) -> float:
    """The distance that few fresh rows exceed, given the percentiles of theirs."""
    return max(float(fresh[_USUAL_PERCENT]), 1e-12)


def _left_out_distances(
    network: Network, points: np.ndarray, winner: np.ndarray, sampled: float
) -> np.ndarray:
    """Each row's distance from the map, had that row played no part in training it.

    A prototype w that is a weighted mean, in which row x has the share a, would without x lie
    ‖x − w‖ / (1 − a) from it. Under Kohonen's rule the shares follow from the neighbourhood. For
    any rule, they are found by fitting the prototypes as a blend of such means.
    """
    grid, centre = network.grid, points.mean(axis=0)
    points, prototypes = points - centre, network.prototypes - centre
    size = float(max(np.abs(points).max(), np.abs(prototypes).max())) or 1.0
    points, prototypes = (points / size).astype("f4"), (prototypes / size).astype("f4")
    sums = tally(winner, grid.n_units, np.column_stack([points, np.ones(len(points), "f4")]))
    hit, means, totals = sums[:, -1] > 0, [], []
    for neighbourhood in (Neighbourhood(grid, own) for own in _SIZES):
        near = neighbourhood.spread(sums)
        means.append((near[hit, :-1] / near[hit, -1:]).ravel())
        totals.append(np.maximum(near[:, -1], 1e-30))
    blend = _nonnegative_fit(np.array(means), prototypes[hit].ravel())
    most = int(np.clip(_LEFT_OUT_CELLS // grid.n_units, *_LEFT_OUT_ROWS))
    rows, found = sample_positions(len(points), most), []
    for block in np.array_split(rows, len(rows) // block_size(grid.n_units) + 1):
        own, places = np.unique(winner[block], return_inverse=True)
        (alone := np.zeros((grid.n_units, len(own)), "f4"))[own, np.arange(len(own))] = 1
        shares = np.zeros_like(alone)
        for at in np.flatnonzero(blend):
            near = Neighbourhood(grid, _SIZES[at]).spread(alone)
            shares += near * (sampled * blend[at] / totals[at])[:, None]
        squared = np.vecdot(prototypes, prototypes) - 2 * points[block] @ prototypes.T
        squared += np.vecdot(points[block], points[block])[:, None]
        kept = 1 - shares.T[places]
        # A prototype that is all one row would not be there without it.
        squared = np.where(kept > 0.01, squared.clip(0) / np.maximum(kept, 0.01) ** 2, np.inf)
        found.append(np.minimum(squared.min(axis=1), 4 * points.shape[1]))
    return size * np.sqrt(np.concatenate(found), dtype=np.float64)


def _nonnegative_fit(parts: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The weights, none negative, with which the rows of `parts` come closest to `whole`."""
    parts = parts.astype(np.float64)
    products = parts @ parts.T
    root = np.linalg.cholesky(products + (1e-9 * products.trace() + 1e-30) * np.eye(len(parts)))
    return nnls(root.T, np.linalg.solve(root, parts @ whole), maxiter=1_000)[0]
