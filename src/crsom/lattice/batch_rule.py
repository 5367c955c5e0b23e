"""Kohonen's batch rule: gather statistics over all rows, then move every prototype at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from crsom.data import distributed
from crsom.data.encoding import Encoding
from crsom.data.features import Features
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, shrink
from crsom.lattice.search import Search
from crsom.runtime.compiled import kernel, read_only
from crsom.runtime.threads import in_order

#: A map's start is worked out from about this many rows.
START_ROWS = 1000
# A wide neighbourhood averages over many units, so a few rows for each are enough to order the map.
_ORDERING_ROWS_PER_UNIT = 3
_FEWEST_ORDERING_ROWS = 1000


@kernel
def _tally(
    points: np.ndarray, winners: np.ndarray, prototypes: np.ndarray, gaps: np.ndarray
) -> float:
    """Add each point's offset from its winner to that unit's `gaps`; return the summed distance."""
    distance = 0.0
    for row in range(len(points)):
        winner, squared = winners[row], np.float32(0)
        for dimension in range(points.shape[1]):
            gap = points[row, dimension] - prototypes[winner, dimension]
            gaps[winner, dimension] += gap
            squared += gap * gap
        distance += np.sqrt(squared)
    return distance


@dataclass(frozen=True)
class Statistics:
    """All that the batch rule needs to know of some rows. Those of separate rows add up."""

    #: (units,): how many rows each unit wins.
    counts: np.ndarray
    #: (units, dimensions): the sum of those rows' offsets from its prototype.
    gaps: np.ndarray
    #: The sum of all rows' distances to their winners.
    distance: float

    @classmethod
    def of(
        cls, points: np.ndarray, prototypes: np.ndarray, search: Search | None = None
    ) -> "Statistics":
        """For a float32 block of features. Blocks may share a `search` among the prototypes."""
        winners = (search or Search(prototypes, points.dtype)).nearest(points)[0]
        gaps = np.zeros(prototypes.shape, np.float32)
        distance = _tally(read_only(points), winners, read_only(prototypes), gaps)
        return cls(np.bincount(winners, minlength=len(prototypes)), gaps, distance)

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts, self.gaps + other.gaps, self.distance + other.distance
        )

    def moved(self, prototypes: np.ndarray, neighbourhood: Neighbourhood) -> np.ndarray:
        """Each prototype at the mean of the rows, weighted by their winners' neighbourhood."""
        counts = self.counts.astype(np.float32)[:, None]
        sums = neighbourhood.spread(self.gaps + counts * prototypes)
        totals = neighbourhood.spread(counts)
        return np.divide(sums, totals, out=prototypes.copy(), where=totals > 0)


def gather(features: Features, prototypes: np.ndarray, n_jobs: int | None) -> Statistics:
    """The statistics of all the rows, a block at a time."""
    search = Search(prototypes, prototypes.dtype)

    def of_span(span: slice) -> Statistics:
        return Statistics.of(features.take(span), prototypes, search)

    return reduce(add, in_order(of_span, features.spans(), n_jobs))


def _of_block(block: Any, encoding: Encoding, prototypes: np.ndarray) -> Statistics:
    rows = encoding.read(block)
    return gather(Features(rows, encoding), prototypes, 1)


def gather_remotely(
    table: distributed.Partitions, encoding: Encoding, prototypes: np.ndarray
) -> Statistics:
    """The statistics of a distributed table, added up on its workers."""
    given = distributed.shared(encoding), distributed.shared(prototypes)
    parts = [distributed.task(_of_block, block, *given) for block in table.blocks]
    return distributed.compute(distributed.total(parts))[0]


def widest_size(grid: Grid) -> float:
    """A neighbourhood wide enough to order the whole map."""
    return (max(grid.shape) / 3) ** 2


def ordering_rounds(
    grid: Grid,
    prototypes: np.ndarray,
    sample: np.ndarray,
    sizes: tuple[float, float],
    rounds: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, Statistics]]:
    """Shrink the neighbourhood over rounds on parts of `sample`, yielding each round's result."""
    rows = min(max(_ORDERING_ROWS_PER_UNIT * grid.n_units, _FEWEST_ORDERING_ROWS), len(sample))
    for done in range(rounds):
        found = Statistics.of(sample[rng.choice(len(sample), rows, replace=False)], prototypes)
        size = float(shrink(*sizes, done / rounds))
        prototypes = found.moved(prototypes, Neighbourhood(grid, size))
        yield prototypes, found
