"""The summary of the training rows on the map, which map drift and novelty compare new rows with.

It holds how many rows each unit won, and their distances from their winners. Training rows have
pulled the prototypes towards themselves, so they lie nearer than *fresh* rows, which come from the
same distribution but were not trained on. Fresh distances are estimated by leave-one-out.
"""

from typing import Self

import numpy as np
from scipy.optimize import nnls

from crsom.data.rows import block_size, sample_positions
from crsom.lattice.neighbourhood import Neighbourhood, sum_by_unit
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

#: A distribution of distances is stored as these percentiles.
PERCENTS = np.arange(101)
# About 5% of fresh rows should be novel: 4% by their distance, and the rest by their cells.
_REACH_PERCENTILE = 96
# Prototypes are modelled as a blend of the rows' means under neighbourhoods of these bandwidths,
# which run from one unit alone to the whole map.
_BANDWIDTHS = 0.1, 0.35, 0.7, 1.4, 2.5, 6.0, 1_000.0
# Each row that is left out is compared with every unit. Their number is chosen, within these
# limits, to give about this many pairs.
_LEFT_OUT_ROWS, _LEFT_OUT_PAIRS = (500, 2_000), 1 << 19
# With this many rows for each unit, no row has drawn a prototype noticeably towards itself.
_MANY_ROWS_PER_UNIT = 100
# Where rows fall on a few points, a distance below this share of their spread is mere rounding.
_ROUNDING = 1e-3


@record("hits distances fresh reach")
class UnitCounts:
    """The training rows' hits and distances on one map. A large table is sampled."""

    #: (units,): how many rows each unit won.
    hits: np.ndarray
    #: (101,): the percentiles of the rows' distances to their winners.
    distances: np.ndarray
    #: (101,): the same percentiles, as estimated for fresh rows.
    fresh: np.ndarray
    #: The distance to the winner at which novelty is 1.
    reach: float

    @classmethod
    def of(
        cls, network: Network, points: np.ndarray, barred: np.ndarray | None, n_rows: int
    ) -> Self:
        """Summarise the placement of `points`, which are a sample of `n_rows` training rows.

        `barred` (n, units) marks any units that a point may not win.
        """
        units, winner = network.grid.n_units, network.winners(points, barred)
        distance = network.distances(points, winner).astype(np.float64)
        hits, fresh = np.bincount(winner, minlength=units).astype(np.float64), distance
        if 1 < n_rows < _MANY_ROWS_PER_UNIT * units:
            fresh = _left_out_distances(network, points, winner, barred, len(points) / n_rows)
        spread = np.abs(points - points.mean(axis=0), dtype=np.float64).sum(axis=1).mean()
        fresh = np.maximum(fresh, _ROUNDING * spread)
        # With Weibull's plotting positions, a new row is below percentile p with probability p%.
        fresh = np.percentile(fresh, PERCENTS, method="weibull")
        return cls(hits, np.percentile(distance, PERCENTS), fresh, reach_of(fresh))

    def fits(self, n_units: int) -> bool:
        """Tell whether the arrays have the right shapes for a map of `n_units`."""
        shapes = self.hits.shape, self.distances.shape, self.fresh.shape
        return shapes == ((n_units,), (101,), (101,)) and self.reach > 0


def reach_of(fresh: np.ndarray) -> float:
    """Return the distance that few fresh rows exceed, given the percentiles of their distances."""
    return max(float(fresh[_REACH_PERCENTILE]), 1e-12)


def _left_out_distances(
    network: Network,
    points: np.ndarray,
    winner: np.ndarray,
    barred: np.ndarray | None,
    sampled_share: float,
) -> np.ndarray:
    """Estimate rows' leave-one-out distances from the map, without training it again.

    Suppose that a prototype w is a weighted mean of rows, in which row x has the leverage a. Then
    without x it would lie ‖x − w‖ / (1 − a) from x. Under Kohonen's rule the leverages follow from
    the neighbourhood. To serve any rule, the prototypes are fitted as a blend of the means under
    several neighbourhoods. `points` are a `sampled_share` of the training rows.
    """
    grid, centre = network.grid, points.mean(axis=0)
    points, prototypes = points - centre, network.prototypes - centre
    # Everything is scaled into [-1, 1], so that squares cannot overflow single precision.
    scale = float(max(np.abs(points).max(), np.abs(prototypes).max())) or 1.0
    points, prototypes = (points / scale).astype("f4"), (prototypes / scale).astype("f4")

    # Each unit's sum of points, with its number of rows as a last column.
    sums = sum_by_unit(winner, grid.n_units, np.column_stack([points, np.ones(len(points), "f4")]))
    neighbourhoods = [Neighbourhood(grid, bandwidth) for bandwidth in _BANDWIDTHS]
    smoothed, hit = [each.spread(sums) for each in neighbourhoods], sums[:, -1] > 0
    means = [(each[hit, :-1] / each[hit, -1:]).ravel() for each in smoothed]
    totals = [np.maximum(each[:, -1], 1e-30) for each in smoothed]
    blend = _nonnegative_least_squares(np.array(means, np.float64), prototypes[hit].ravel())

    most = int(np.clip(_LEFT_OUT_PAIRS // grid.n_units, *_LEFT_OUT_ROWS))
    rows, nearest = sample_positions(len(points), most), []
    for block in np.array_split(rows, len(rows) // block_size(grid.n_units) + 1):
        # Rows with the same winner have the same leverages, so those are found once a winner.
        winners, inverse = np.unique(winner[block], return_inverse=True)
        one_hot = (np.arange(grid.n_units)[:, None] == winners).astype("f4")
        leverage = np.zeros_like(one_hot)
        for at in np.flatnonzero(blend):
            weights = sampled_share * blend[at] / totals[at]
            leverage += neighbourhoods[at].spread(one_hot) * weights[:, None]
        squared = np.vecdot(prototypes, prototypes) - 2 * points[block] @ prototypes.T
        squared += np.vecdot(points[block], points[block])[:, None]
        kept = 1 - leverage.T[inverse]
        # A prototype that owes over 99% to one row would not be there without it.
        squared = np.where(kept > 0.01, squared.clip(0) / np.maximum(kept, 0.01) ** 2, np.inf)
        if barred is not None:
            squared[barred[block]] = np.inf
        # No squared distance within [-1, 1] exceeds 4 in each dimension.
        nearest.append(np.minimum(squared.min(axis=1), 4 * points.shape[1]))
    return scale * np.sqrt(np.concatenate(nearest), dtype=np.float64)


def _nonnegative_least_squares(parts: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return the weights, none negative, with which the rows of `parts` come closest to `whole`.

    The rows are few and long, so it solves the normal equations, with a slight ridge.
    """
    gram = parts @ parts.T
    root = np.linalg.cholesky(gram + (1e-9 * gram.trace() + 1e-30) * np.eye(len(parts)))
    return nnls(root.T, np.linalg.solve(root, parts @ whole), maxiter=1_000)[0]
