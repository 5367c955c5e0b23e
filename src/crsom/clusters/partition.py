"""The clusters of a map without labels: k-means on the rows, drawn as districts of the map.

They are found among the rows and not among the prototypes. A map folds through the data in another
way for every seed and sample, and clusters that were cut along its units would change with it.
"""

import math
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.optimize import linear_sum_assignment

from crsom.clusters.clustering import REPLICATES, RESAMPLED, Clustering, agreement, contingency
from crsom.clusters.districts import k_means, largest_first
from crsom.clusters.valleys import distinct_groups, dithered
from crsom.data.encoding import Encoding
from crsom.data.pca import principal_axes
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import sum_by_unit, unit_averages
from crsom.lattice.prototypes import clear_of_rows
from crsom.lattice.regions import connected_regions
from crsom.lattice.search import Search
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

# The search for clusters uses at most this many rows, on this many principal axes.
_SEARCHED_ROWS, _SEARCHED_AXES = 3_000, 24
# k-means keeps the best of this many starts.
_STARTS = 20


@record("centres owners requested")
class Partition(Clustering):
    """A row belongs to the cluster of its nearest centre. A cluster may have several centres.

    The natural number is that of the rows' distinct groups, which is 1 for a single cloud.
    """

    kind = "partition"

    #: (centres, features)
    centres: np.ndarray
    #: (centres,): each one's cluster.
    owners: np.ndarray
    #: The number of clusters that was asked for, or None for the distinct groups.
    requested: int | None

    @classmethod
    def of(
        cls, network: Network, encoding: Encoding, sample: np.ndarray, count: int | None
    ) -> Self:
        """Cut a `sample` of the rows' features into `count` clusters, or into distinct groups.

        The search is repeated on replicates of the sample. The result that agrees best with the
        others is kept, and the agreement is its stability.
        """
        rng, grid = np.random.default_rng(0), network.grid
        axes, spreads = principal_axes(sample, min(_SEARCHED_AXES, sample.shape[1]))
        # Squashing crowds the ends of a range together, which would leave a valley between them.
        points, noisy = (
            (rows - rows.mean(axis=0)) @ (axes / (spreads[0] or 1))
            for rows in (sample, dithered(encoding.unsquashed(sample), rng))
        )

        def search(share: float, count: int | None) -> tuple[np.ndarray, np.ndarray]:
            """Cluster a random `share` of the rows, and return every row's cell and cluster."""
            rows = rng.permutation(len(points))[: math.ceil(share * len(points))]
            few = rows[:_SEARCHED_ROWS]
            if count:
                start = k_means(points[few], min(count, grid.n_units), rng, _STARTS)
                return (cell := vq(points, kmeans(points[rows], start)[0])[0]), cell
            centres, owners = distinct_groups(points[few], noisy[few], grid.n_units, rng)
            return (cell := vq(points, centres)[0]), owners[cell]

        def best_run(count: int | None) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
            """Return the cells and clusters of the run to keep, and the other runs' clusters."""
            runs = [search(1, count)]
            runs += [search(RESAMPLED, count) for _ in range(REPLICATES) if runs[0][1].any()]
            cells, clusters = map(list, zip(*runs, strict=True))
            votes = [agreement(each, clusters, each.max() + 1).mean() for each in clusters]
            # Clusters that were asked for need no vote, as the run on all the rows is the best.
            at = 0 if count else int(np.argmax(votes))
            return cells[at], clusters[at], clusters[:at] + clusters[at + 1 :] or clusters

        cell, cluster, others = best_run(None)
        natural = int(cluster.max()) + 1
        if count:
            cell, cluster, others = best_run(count)
        _, first, cell, sizes = np.unique_all(cell)
        means = sum_by_unit(cell, len(first), sample) / sizes[:, None].astype(np.float32)
        centres = clear_of_rows(means, sample)
        cell = Search(centres, sample.dtype).nearest(sample)[0]
        owners = largest_first(cluster[first], np.bincount(cell, minlength=len(centres)))
        labels = _districts(grid, network.winners(sample), owners[cell], owners.max() + 1)
        stability = agreement(owners[cell], others, owners.max() + 1)
        return cls({}, natural, labels, stability, centres, owners, count)

    def clusters(self, features: np.ndarray) -> np.ndarray:
        """(n,): the cluster of each row of `features`."""
        return self.owners[Search(self.centres, features.dtype).nearest(features)[0]]

    def fits(self, width: int) -> bool:
        """Tell whether the arrays fit one another, and features of this `width`."""
        is_whole = set(self.owners) == set(self.unit_clusters) == set(range(len(self.stability)))
        return is_whole and self.centres.shape == (len(self.owners), width)


def _districts(grid: Grid, winner: np.ndarray, cluster: np.ndarray, total: int) -> np.ndarray:
    """(units,): give each cluster one connected district, where most of its rows land."""
    hits = contingency(winner, cluster, (grid.n_units, total))
    labels = unit_averages(grid, winner, np.eye(total)[cluster], np.ones(len(winner))).argmax(1)
    # Every cluster gets at least one unit, even if it leads on none.
    units, clusters = linear_sum_assignment(hits, maximize=True)
    labels[units] = clusters
    # Of a cluster's separate pieces, the fullest stays and the others go to their neighbours.
    piece = connected_regions(grid, labels)
    fullness = np.bincount(piece, hits[np.arange(grid.n_units), labels] + 1e-9)[piece]
    kept = piece[(fullness * (labels == clusters[:, None])).argmax(axis=1)]
    return grid.filled(np.where(np.isin(piece, kept), labels, -1))
