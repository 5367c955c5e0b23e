"""Cutting a map into contiguous clusters, by Ward's method among units that share a side."""

import heapq

import numpy as np

from crsom.core.grid import Grid

_USUAL_COUNTS = range(2, 11)


def ward_clusters(
    grid: Grid, points: np.ndarray, hits: np.ndarray, count: int | None = None
) -> np.ndarray:
    """(units,): each unit's cluster, numbered from 0 in order of falling hits.

    `points` (units, dimensions) are what the units are compared by, and `hits` weigh them. Unless
    `count` is given, merging stops where its cost jumps most.
    """
    merges = _merges(grid, points.astype(np.float64), hits + 0.01 * hits.mean())
    if count is None:
        # costs[k] is the cost of going from k + 2 clusters to k + 1. Even on featureless rows the
        # first cuts gain most, by about this power, so that trend is taken off.
        costs = np.array([cost for cost, _, _ in merges[::-1]]) + 1e-12
        costs *= np.arange(1, len(costs) + 1) ** 1.5
        counts = [k for k in _USUAL_COUNTS if k <= len(costs)]
        count = max(counts, key=lambda k: costs[k - 2] / costs[k - 1], default=2)
    root = np.arange(grid.n_units)
    for _, kept, gone in reversed(merges[: max(grid.n_units - count, 0)]):
        root[gone] = root[kept]
    cluster = np.unique(root, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(cluster, hits), kind="stable"))[cluster]


def _merges(grid: Grid, centres: np.ndarray, weights: np.ndarray) -> list[tuple[float, int, int]]:
    """Every merge in turn, as (cost, the cluster that is kept, the one that joins it)."""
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
