"""Cutting a map into contiguous clusters, by Ward's method among units that share a side."""

import heapq
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans, vq
from sklearn.cluster import kmeans_plusplus

from crsom.clusters.clustering import (
    DISSOLVES,
    REPLICATES,
    Clustering,
    best_jaccard,
    contingency,
    replicates,
)
from crsom.data.pca import principal_axes
from crsom.data.rows import sample_positions
from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import unit_averages
from crsom.runtime.records import record

# There are at most this many clusters, beyond one for each output and one for the rest.
_MOST_EXTRA = 10
_KEPT_AXES = 32

# Stability is measured on this many rows.
_MEASURED_ROWS = 1_000
# Two groups stay apart if that explains this share of the variance or, among many classes, this
# share of what one class does.
_WORTH_A_CLUSTER, _WORTH_OF_A_CLASS = 0.03, 0.2
# A cluster has more training rows than this, unless the table is tiny.
_FEWEST_ROWS = 4

#: Its cost, the group that is kept, and the one that joins it.
Merge = tuple[float, int, int]


@record("points sizes labels natural stabilities")
class Districts(Clustering):
    """Clusters that are regions of the map. A row belongs to its winner's."""

    kind = "districts"

    #: (units, dimensions): what the units are compared by.
    points: np.ndarray
    #: (units,): how much each one counts.
    sizes: np.ndarray
    #: (units,): each unit's cluster.
    labels: np.ndarray
    #: How many clusters the points themselves suggest.
    natural: int
    #: (clusters,): None unless it was measured for these very labels, which needs the rows.
    stabilities: np.ndarray | None = None

    @classmethod
    def of_rows(cls, grid: Grid, prototypes: np.ndarray, hits: np.ndarray) -> Self:
        """Clusters of like rows. Merging stops where its cost jumps most."""
        points = prototypes if prototypes.shape[1] <= _KEPT_AXES else _reduced(prototypes)
        merges = _merges(grid, points, hits)
        # costs[k] is the cost of going from k + 2 clusters to k + 1. Even on featureless rows the
        # first cuts gain most, by about this power, so that trend is taken off.
        costs = np.array([cost for cost, _, _ in merges[::-1]]) + 1e-12
        costs *= np.arange(1, len(costs) + 1) ** 1.5
        counts = range(2, min(10, len(costs)) + 1)
        count = max(counts, key=lambda k: costs[k - 2] / costs[k - 1], default=2)
        return cls({}, points, hits, _labels(grid, merges, count, hits), count)

    @classmethod
    def of_reasons(cls, grid: Grid, sample: ReasonSample, hits: np.ndarray) -> Self:
        """Clusters of like reasons. Rows are balanced, so that a rare class can have its own."""
        points = unit_averages(grid, sample.winner, sample.scores, sample.balanced)
        sizes, n_outputs = (
            np.bincount(sample.winner, sample.balanced, grid.n_units),
            sample.outputs.shape[1],
        )
        merges = _merges(grid, points, sizes)
        costs = np.array([cost for cost, _, _ in merges[::-1]])
        least = min(_WORTH_A_CLUSTER, _WORTH_OF_A_CLASS / n_outputs) * costs.sum()
        worth = np.flatnonzero(costs[: _MOST_EXTRA + n_outputs] > least)
        count = int(_cluster_counts(merges, hits)[-2 - worth[-1]]) if len(worth) else 1
        return cls({}, points, sizes, _labels(grid, merges, count, hits), count)

    def measured(
        self, grid: Grid, sample: ReasonSample, count: int | None, hits: np.ndarray
    ) -> Self:
        """Cut into `count` clusters, or else into as many as recur, and with their stability.

        Each replicate is clustered from scratch by k-means, so that it owes nothing to this map.
        """
        districts, index = (
            self.cut(grid, count, hits),
            sample_positions(len(sample.winner), _MEASURED_ROWS),
        )
        labels, total = districts.labels[sample.winner[index]], districts.labels.max() + 1
        stabilities, rng = np.zeros(total), np.random.default_rng(0)
        for scores, weights in replicates(sample):
            rows = scores[index][weights[index] > 0]
            centres = k_means(rows, total, rng) if len(rows) else scores[:1]
            other = vq(sample.scores[index], centres)[0]
            stabilities += (
                best_jaccard(contingency(labels, other, (total, len(centres)))) / REPLICATES
            )
        # Each of many classes keeps its cluster, even where k-means would seldom find them all.
        fewest = sample.outputs.shape[1] if sample.outputs.shape[1] > 2 else 1
        if count or total <= fewest or stabilities.min() >= DISSOLVES:
            return replace(districts, stabilities=stabilities)
        fewer = max(total - (np.count_nonzero(stabilities < DISSOLVES) + 1) // 2, fewest)
        return replace(districts, natural=int(fewer)).measured(grid, sample, None, hits)

    def cut(self, grid: Grid, count: int | None, hits: np.ndarray) -> Self:
        count = min(count or self.natural, grid.n_units)
        if count == self.labels.max() + 1:
            return self
        labels = _labels(grid, _merges(grid, self.points, self.sizes), count, hits)
        return replace(self, labels=labels, stabilities=None, names={})

    @property
    def unit_clusters(self) -> np.ndarray:
        return self.labels

    @property
    def stability(self) -> np.ndarray:
        return (
            np.full(self.labels.max() + 1, np.nan) if self.stabilities is None else self.stabilities
        )


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` centres, by Lloyd's algorithm from a k-means++ start."""
    start = kmeans_plusplus(points, min(count, len(points)), random_state=int(rng.integers(2**31)))
    return kmeans(points, start[0])[0]


def _reduced(points: np.ndarray) -> np.ndarray:
    points = points.astype(np.float32)
    return points @ principal_axes(points, min(_KEPT_AXES, points.shape[1]))[0]


def _fewest_rows(hits: np.ndarray) -> float:
    return min(_FEWEST_ROWS, float(hits.sum()) / 40) + 1e-9


def _cluster_counts(merges: list[Merge], hits: np.ndarray) -> np.ndarray:
    """How many groups have enough rows to be a cluster, at first and after each merge."""
    rows, fewest = hits.astype(float).tolist(), _fewest_rows(hits)
    counts = [sum(own >= fewest for own in rows)]
    for _, kept, gone in merges:
        before = (rows[kept] >= fewest) + (rows[gone] >= fewest)
        rows[kept] += rows[gone]
        counts.append(counts[-1] - before + (rows[kept] >= fewest))
    return np.array(counts)


def _labels(grid: Grid, merges: list[Merge], count: int, hits: np.ndarray) -> np.ndarray:
    """There are fewer than `count` clusters only if the rows do not go round."""
    counts, root = _cluster_counts(merges, hits), np.arange(len(hits))
    for _, kept, gone in reversed(merges[: np.flatnonzero(counts >= min(count, counts.max()))[-1]]):
        root[gone] = root[kept]
    # A group with next to no rows is shared out among its neighbours.
    root[np.bincount(root, hits)[root] < _fewest_rows(hits)] = -1
    cluster = np.unique(grid.filled(root), return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(cluster, hits), kind="stable"))[cluster]


def _merges(grid: Grid, centres: np.ndarray, weights: np.ndarray) -> list[Merge]:
    """Every merge in turn."""
    centres, weights = centres.astype(np.float64), weights + 0.01 * weights.mean()
    touching: list[set[int]] = [set() for _ in centres]
    version = [0] * len(centres)
    offers: list[tuple[float, int, int, int, int]] = []

    def offer(unit: int, others: list[int]) -> None:
        harmonic = weights[unit] * weights[others] / (weights[unit] + weights[others])
        costs = harmonic * ((centres[others] - centres[unit]) ** 2).sum(axis=1)
        for cost, other in zip(costs.tolist(), others, strict=True):
            heapq.heappush(offers, (cost, unit, other, version[unit], version[other]))
            touching[unit].add(other)
            touching[other].add(unit)

    for first, second in grid.sides.tolist():
        offer(first, [second])
    merges = []
    while offers:
        cost, kept, gone, *versions = heapq.heappop(offers)
        if versions != [version[kept], version[gone]]:
            continue
        merges.append((cost, kept, gone))
        weights[kept] += weights[gone]
        centres[kept] += (centres[gone] - centres[kept]) * weights[gone] / weights[kept]
        version[kept], version[gone] = version[kept] + 1, -1
        around = touching[kept] | touching[gone]
        offer(kept, sorted(unit for unit in around if unit != kept and version[unit] >= 0))
    return merges
