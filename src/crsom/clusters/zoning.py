"""Giving each leaf of a rule tree one connected district of the map."""

import heapq

import numpy as np

from crsom.clusters.growing import GrownTree, ancestors
from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import unit_averages


def zone_units(grid: Grid, sample: ReasonSample, tree: GrownTree) -> np.ndarray:
    """(units,): each unit's leaf of a `tree` that was grown on the `sample`.

    Every split cuts its parent's district into two connected parts, so the districts are connected
    for any number of clusters. A leaf whose parent had only one unit gets none.
    """
    in_leaf = np.eye(len(tree.parents) + 1, dtype=np.float32)[tree.leaves]
    shares = unit_averages(grid, sample.winner, in_leaf, sample.balanced, 1.0)
    neighbours: list[list[int]] = [[] for _ in range(grid.n_units)]
    for first, second in grid.sides.tolist():
        neighbours[first].append(second)
        neighbours[second].append(first)
    zones, above = np.zeros(grid.n_units, np.intp), ancestors(tree.parents)
    for new, parent in enumerate(tree.parents, 1):
        units, sides = np.flatnonzero(zones == parent), above[new] == [[parent], [new]]
        claims = sides @ shares.T
        # Each side is due its share of the rows' area, and a unit for each leaf that it will have.
        quotas = claims.sum(axis=1) + sides.sum(axis=1)
        if len(units) > 1:
            lead = (claims[1] - claims[0]) / (claims.sum(axis=0) + 0.05)
            zones[_divide(units.tolist(), lead.tolist(), quotas.tolist(), neighbours)] = new
    return zones


def _divide(
    units: list[int], lead: list[float], quotas: list[float], neighbours: list[list[int]]
) -> list[int]:
    """The units that the second side takes, when both sides spread from their strongest units.

    The side that is furthest below its quota moves next, to the neighbour where its lead is best.
    """
    ranked, free = sorted(units, key=lead.__getitem__), set(units)
    frontiers = [(0.0, ranked[0])], [(0.0, ranked[-1])]
    taken: tuple[list[int], list[int]] = [], []
    while free:
        is_behind = len(taken[1]) / quotas[1] < len(taken[0]) / quotas[0]
        side = int(is_behind if frontiers[is_behind] else not is_behind)
        if (unit := heapq.heappop(frontiers[side])[1]) in free:
            free.remove(unit)
            taken[side].append(unit)
            for other in free.intersection(neighbours[unit]):
                heapq.heappush(frontiers[side], ((1 - 2 * side) * lead[other], other))
    return taken[1]
