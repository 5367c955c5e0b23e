"""Cutting a map into connected clusters, by Ward's method among units that share a side."""

import heapq
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans, vq
from sklearn.cluster import kmeans_plusplus

from crsom.clusters.clustering import DISSOLVES, Clustering, agreement, replicates
from crsom.data.pca import principal_axes
from crsom.data.rows import sample_positions
from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import unit_averages
from crsom.runtime.records import record

# Unless more are asked for, a map has at most this many clusters, plus one for each output.
_MOST_CLUSTERS = 10
# Wide prototypes are compared on this many principal axes.
_KEPT_AXES = 32
# Stability is measured on this many rows.
_MEASURED_ROWS = 1_000
# Two clusters stay apart if that explains the first of these shares of the variance. Among many
# classes, the second share of one class's part of the variance is enough.
_LEAST_VARIANCE, _LEAST_CLASS_VARIANCE = 0.03, 0.2
# A cluster has more training rows than this, unless the table is tiny.
_FEWEST_ROWS = 4

#: One step of Ward's method: its cost, the cluster that is kept, and the one that it absorbs. A
#: cluster is named by one of its units.
Merge = tuple[float, int, int]


@record("points sizes")
class Districts(Clustering):
    """Clusters that are regions of the map. A row belongs to the cluster of its winner."""

    kind = "districts"

    #: (units, dimensions): the vectors that Ward's method compares the units by.
    points: np.ndarray
    #: (units,): the units' weights in Ward's method.
    sizes: np.ndarray

    @classmethod
    def of_prototypes(cls, grid: Grid, points: np.ndarray, hits: np.ndarray) -> Self:
        """Cluster the prototypes of a model that has no rows. Merging stops at the elbow."""
        if points.shape[1] > _KEPT_AXES:
            points = points @ principal_axes(points, _KEPT_AXES)[0]
        merges = _ward(grid, points, hits)
        # costs[k] is the cost of going from k + 2 clusters to k + 1. Even on rows without groups it
        # falls as about k to the power of 1.5, so that trend is removed.
        costs = np.array([cost for cost, _, _ in merges[::-1]]) + 1e-12
        costs *= np.arange(1, len(costs) + 1) ** 1.5
        counts = range(2, min(_MOST_CLUSTERS, len(costs)) + 1)
        count = max(counts, key=lambda k: costs[k - 2] / costs[k - 1], default=2)
        return cls({}, count, _labels(grid, merges, count, hits), None, points, hits)

    @classmethod
    def of_reasons(cls, grid: Grid, sample: ReasonSample, hits: np.ndarray) -> Self:
        """Cluster the units by their mean reasons. Balanced weights give a rare class a cluster."""
        points = unit_averages(grid, sample.winner, sample.scores, sample.balanced)
        sizes = np.bincount(sample.winner, sample.balanced, grid.n_units)
        merges, n_outputs = _ward(grid, points, sizes), sample.n_outputs
        costs = np.array([cost for cost, _, _ in merges[::-1]])
        least = min(_LEAST_VARIANCE, _LEAST_CLASS_VARIANCE / n_outputs) * costs.sum()
        costly = np.flatnonzero(costs[: _MOST_CLUSTERS + n_outputs] > least)
        count = int(_cluster_counts(merges, hits)[-2 - costly[-1]]) if len(costly) else 1
        return cls({}, count, _labels(grid, merges, count, hits), None, points, sizes)

    def measured(
        self, grid: Grid, sample: ReasonSample, count: int | None, hits: np.ndarray
    ) -> Self:
        """Cut into `count` clusters, or else into as many as are stable, and measure stability.

        Each replicate is clustered from scratch by k-means, so that it does not depend on this map.
        """
        districts, rng, others = self.cut(grid, count, hits), np.random.default_rng(0), []
        index, total = sample_positions(len(sample.winner), _MEASURED_ROWS), districts.count
        for scores, weights in replicates(sample):
            rows = scores[index][weights[index] > 0]
            centres = k_means(rows, total, rng) if len(rows) else scores[:1]
            others.append(vq(sample.scores[index], centres)[0])
        stability = agreement(districts.unit_clusters[sample.winner[index]], others, total)
        # Each of many classes keeps its cluster, even where k-means would seldom find them all.
        fewest = sample.n_outputs if sample.n_outputs > 2 else 1
        if count or total <= fewest or stability.min() >= DISSOLVES:
            return replace(districts, stabilities=stability)
        fewer = max(total - (int(np.sum(stability < DISSOLVES)) + 1) // 2, fewest)
        return replace(districts, natural=fewer).measured(grid, sample, None, hits)

    def cut(self, grid: Grid, count: int | None, hits: np.ndarray) -> Self:
        if (count := min(count or self.natural, grid.n_units)) == self.count:
            return self
        labels = _labels(grid, _ward(grid, self.points, self.sizes), count, hits)
        return replace(self, names={}, unit_clusters=labels, stabilities=None)


def k_means(
    points: np.ndarray, count: int, rng: np.random.Generator, starts: int = 1
) -> np.ndarray:
    """Return up to `count` centres: the best run of Lloyd's algorithm from k-means++ `starts`."""
    seeds, count = [int(rng.integers(2**31)) for _ in range(starts)], min(count, len(points))
    runs = (kmeans(points, kmeans_plusplus(points, count, random_state=seed)[0]) for seed in seeds)
    return min(runs, key=lambda run: run[1])[0]


def largest_first(cluster: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Renumber the clusters from 0, in falling order of their total weight."""
    cluster = np.unique(cluster, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(cluster, weights), kind="stable"))[cluster]


def _fewest_rows(hits: np.ndarray) -> float:
    """The least size of a cluster. In a tiny table, a fortieth of the rows is enough."""
    return min(_FEWEST_ROWS, float(hits.sum()) / 40) + 1e-9


def _cluster_counts(merges: list[Merge], hits: np.ndarray) -> np.ndarray:
    """Count the clusters that have enough rows, at first and after each merge."""
    sizes, fewest = hits.astype(float).tolist(), _fewest_rows(hits)
    counts = [sum(size >= fewest for size in sizes)]
    for _, kept, absorbed in merges:
        before = (sizes[kept] >= fewest) + (sizes[absorbed] >= fewest)
        sizes[kept] += sizes[absorbed]
        counts.append(counts[-1] - before + (sizes[kept] >= fewest))
    return np.array(counts)


def _labels(grid: Grid, merges: list[Merge], count: int, hits: np.ndarray) -> np.ndarray:
    """(units,): cut the dendrogram into `count` clusters, or fewer if there are too few rows."""
    counts, root = _cluster_counts(merges, hits), np.arange(len(hits))
    n_merges = np.flatnonzero(counts >= min(count, counts.max()))[-1]
    for _, kept, absorbed in reversed(merges[:n_merges]):
        root[absorbed] = root[kept]
    # The units of a cluster that has too few rows go to their neighbours.
    root[np.bincount(root, hits)[root] < _fewest_rows(hits)] = -1
    return largest_first(grid.filled(root), hits)


def _ward(grid: Grid, centres: np.ndarray, weights: np.ndarray) -> list[Merge]:
    """Run weighted Ward's method, merging only clusters that touch, and list the merges in order.

    Candidate merges wait in a heap. A cluster's version rises when it grows, and is -1 once it has
    been absorbed, so a candidate with an old version is stale. Empty units get a slight weight.
    """
    centres, weights = centres.astype(np.float64), weights + 0.01 * weights.mean()
    touching: list[set[int]] = [set() for _ in centres]
    version = [0] * len(centres)
    heap: list[tuple[float, int, int, int, int]] = []

    def push(unit: int, others: list[int]) -> None:
        harmonic = weights[unit] * weights[others] / (weights[unit] + weights[others])
        costs = harmonic * ((centres[others] - centres[unit]) ** 2).sum(axis=1)
        for cost, other in zip(costs.tolist(), others, strict=True):
            heapq.heappush(heap, (cost, unit, other, version[unit], version[other]))
            touching[unit].add(other)
            touching[other].add(unit)

    for first, second in grid.sides.tolist():
        push(first, [second])
    merges = []
    while heap:
        cost, kept, absorbed, *versions = heapq.heappop(heap)
        if versions != [version[kept], version[absorbed]]:
            continue
        merges.append((cost, kept, absorbed))
        weights[kept] += weights[absorbed]
        centres[kept] += (centres[absorbed] - centres[kept]) * weights[absorbed] / weights[kept]
        version[kept], version[absorbed] = version[kept] + 1, -1
        around = touching[kept] | touching[absorbed]
        push(kept, sorted(unit for unit in around if unit != kept and version[unit] >= 0))
    return merges
