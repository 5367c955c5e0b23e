"""Kohonen's batch rule: gather statistics over all rows, then move every prototype at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from crsom.data import distributed
from crsom.data.encoding import Encoding
from crsom.data.features import Features
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, shrink
from crsom.lattice.regions import topographic_errors
from crsom.lattice.search import Search
from crsom.runtime.compiled import kernel, read_only
from crsom.runtime.threads import in_order

#: A map's initial prototypes are computed from about this many rows.
START_ROWS = 1000
# A neighbourhood averages over about π s units, so the wider it is, the fewer rows order the map. A
# round uses the first of these numbers of rows for each neighbourhood, and at most the second for
# each unit. All the rounds together use at least the third.
_ROWS_PER_NEIGHBOURHOOD, _MOST_ROWS_PER_UNIT, _MIN_ORDERING_ROWS = 25, 3, 8_000


@kernel
def _accumulate(
    points: np.ndarray, winners: np.ndarray, prototypes: np.ndarray, offsets: np.ndarray
) -> float:
    """Add each point's offset from its winner to `offsets`, and return the summed distance."""
    distance = 0.0
    for row in range(len(points)):
        winner, squared = winners[row], np.float32(0)
        for dimension in range(points.shape[1]):
            offset = points[row, dimension] - prototypes[winner, dimension]
            offsets[winner, dimension] += offset
            squared += offset * offset
        distance += np.sqrt(squared)
    return distance


@dataclass(frozen=True)
class Statistics:
    """The batch rule's sufficient statistics. Those of separate blocks of rows can be added."""

    #: (units,): how many rows each unit wins.
    counts: np.ndarray
    #: (units, dimensions): the sum of those rows' offsets from its prototype.
    offsets: np.ndarray
    #: The sum of all rows' distances to their winners.
    distance: float
    #: The number of rows whose winner and runner-up do not touch, or 0 if that was not measured.
    errors: int

    @classmethod
    def of(
        cls,
        points: np.ndarray,
        prototypes: np.ndarray,
        grid: Grid | None = None,
        search: Search | None = None,
    ) -> Self:
        """Gather them from a float32 block. With a `grid`, topographic errors are counted too.

        Pass `search` to reuse one for many blocks.
        """
        nearest = (search or Search(prototypes, points.dtype)).nearest(points, 2 if grid else 1)
        winners, errors = nearest[0], topographic_errors(grid, *nearest).sum() if grid else 0
        offsets = np.zeros(prototypes.shape, np.float32)
        distance = _accumulate(read_only(points), winners, read_only(prototypes), offsets)
        return cls(np.bincount(winners, minlength=len(prototypes)), offsets, distance, errors)

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(*map(add, vars(self).values(), vars(other).values()))

    def moved(self, prototypes: np.ndarray, neighbourhood: Neighbourhood) -> np.ndarray:
        """The updated prototypes: each is the mean of the rows, weighted by the neighbourhood."""
        counts = self.counts.astype(np.float32)[:, None]
        sums = neighbourhood.spread(self.offsets + counts * prototypes)
        totals = neighbourhood.spread(counts)
        return np.divide(sums, totals, out=prototypes.copy(), where=totals > 0)


def gather(
    features: Features, grid: Grid, prototypes: np.ndarray, n_jobs: int | None
) -> Statistics:
    """Gather the statistics of all the rows, a block at a time."""
    search = Search(prototypes, prototypes.dtype)

    def of_span(span: slice) -> Statistics:
        return Statistics.of(features.take(span), prototypes, grid, search)

    return reduce(add, in_order(of_span, features.spans(), n_jobs))


def _of_block(block: Any, encoding: Encoding, grid: Grid, prototypes: np.ndarray) -> Statistics:
    return gather(Features(encoding.read(block), encoding), grid, prototypes, 1)


def gather_remotely(
    table: distributed.Partitions, encoding: Encoding, grid: Grid, prototypes: np.ndarray
) -> Statistics:
    """Gather the statistics of a distributed table, and add them up on its workers."""
    shared = [distributed.shared(each) for each in (encoding, grid, prototypes)]
    parts = [distributed.task(_of_block, block, *shared) for block in table.blocks]
    return distributed.compute(distributed.total(parts))[0]


def widest_bandwidth(grid: Grid) -> float:
    """A bandwidth that orders the whole map: the neighbourhood spans a third of its longer side."""
    return (max(grid.shape) / 3) ** 2


def ordering_rounds(
    grid: Grid,
    prototypes: np.ndarray,
    sample: np.ndarray,
    bandwidths: tuple[float, float],
    rounds: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, Statistics]]:
    """Run Kohonen's ordering phase, and yield the prototypes and statistics of each round.

    Each round uses a random part of `sample`, while the bandwidth shrinks between `bandwidths`.
    """
    for done in range(rounds):
        bandwidth = float(shrink(*bandwidths, done / rounds))
        per_unit = min(_ROWS_PER_NEIGHBOURHOOD / (np.pi * bandwidth), _MOST_ROWS_PER_UNIT)
        rows = min(max(int(per_unit * grid.n_units), _MIN_ORDERING_ROWS // rounds), len(sample))
        points = sample.take(rng.choice(len(sample), rows, replace=False), axis=0)
        statistics = Statistics.of(points, prototypes, grid)
        prototypes = statistics.moved(prototypes, Neighbourhood(grid, bandwidth))
        yield prototypes, statistics
