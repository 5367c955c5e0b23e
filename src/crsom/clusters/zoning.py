"""Giving each leaf of a rule tree one connected district of the map."""

import heapq

import numpy as np

from crsom.clusters.growing import ancestors
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import unit_averages


def zone_units(
    grid: Grid, winner: np.ndarray, leaves: np.ndarray, parents: list[int], weights: np.ndarray
) -> np.ndarray:
    """(units,): each unit's leaf, given the winners and the leaves of some rows.

    Every split cuts its parent's district into two connected parts, so the districts are connected
    for any number of clusters. A leaf whose parent had only one unit gets none.
    """
    count = len(parents) + 1
    shares = unit_averages(grid, winner, np.eye(count, dtype=np.float32)[leaves], weights, 1.0)
    neighbours: list[list[int]] = [[] for _ in range(grid.n_units)]
    for first, second in grid.sides.tolist():
        neighbours[first].append(second)
        neighbours[second].append(first)
    zones = np.zeros(grid.n_units, np.intp)
    for new, parent in enumerate(parents, 1):
        above, units = ancestors(parents, new + 1), np.flatnonzero(zones == parent)
        sides = np.array([above == parent, above == new])
        claims = sides @ shares.T
        # Each side is due its share of the rows' area, and a unit for each leaf that it will have.
        quotas = claims.sum(axis=1) + sides.sum(axis=1)
        if len(units) > 1:
            lead = (claims[1] - claims[0]) / (claims.sum(axis=0) + 0.05)
            zones[_divide(units, lead, quotas, neighbours)] = new
    return zones


def _divide(
    units: np.ndarray, lead: np.ndarray, quotas: np.ndarray, neighbours: list[list[int]]
) -> list[int]:
    """The units that the second side takes, when both sides spread from their strongest units.

    The side that is furthest below its quota moves next, to the neighbour where its lead is best.
    """
    ranked, free = units[np.argsort(lead[units], kind="stable")], set(units.tolist())
    frontiers = [(0.0, int(ranked[0]))], [(0.0, int(ranked[-1]))]
    taken: tuple[list[int], list[int]] = [], []
    while free:
        side = min((len(taken[at]) / quotas[at], at) for at in (0, 1) if frontiers[at])[1]
        if (unit := heapq.heappop(frontiers[side])[1]) in free:
            free.remove(unit)
            taken[side].append(unit)
            for other in free.intersection(neighbours[unit]):
                heapq.heappush(frontiers[side], ((1 - 2 * side) * lead[other], other))
    return taken[1]
