"""What the kinds of clustering share, and how a cluster's stability is measured.

A `RuleTree` defines each cluster by a rule on the user's columns. Where no short rules describe the
table, as with pixels or spectra, `Districts` defines each as a region of the map. A map without
labels has a `Partition`, which defines each by centres among the rows.
"""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

import numpy as np

from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.runtime.records import record

#: A cluster whose stability is below this is said to dissolve. Hennig (2007) has 0.5 for resampled
#: rows alone, and these replicates vary the model too.
DISSOLVES = 0.4
#: Stability is measured on this many replicates, each of which has this share of the rows.
REPLICATES, RESAMPLED = 8, 0.8
#: Another fit would give each column a somewhat different effect, by about this share.
EFFECT_NOISE = 0.15

#: Some rows' scores (n, axes), which are what is clustered, and their weights (n,).
Replicate = tuple[np.ndarray, np.ndarray]


@record("names natural labels=unit_clusters stabilities")
class Clustering:
    """Clusters are numbered from 0, the largest first."""

    #: The name in model files.
    kind: ClassVar[str]
    #: What the user has called some of the clusters.
    names: dict[int, str]
    #: How many clusters there are if the user asks for no number.
    natural: int
    #: (units,): each unit's cluster. Every cluster has some, and they are connected.
    unit_clusters: np.ndarray
    #: (clusters,): from 0 to 1, how closely each recurs in a replicate. Measuring that takes rows,
    #: so it is None for clusters that were cut without any.
    stabilities: np.ndarray | None

    @property
    def count(self) -> int:
        return int(self.unit_clusters.max(initial=-1)) + 1

    @property
    def stability(self) -> np.ndarray:
        """(clusters,): the `stabilities`, or NaN for each if they were not measured."""
        return np.full(self.count, np.nan) if self.stabilities is None else self.stabilities

    def cut(self, grid: Grid, count: int | None, hits: np.ndarray) -> Self:
        """These clusters joined or split into `count`, or by default into their natural number.

        A kind of clustering that would need rows for that stays as it is.
        """
        return self


def replicates(sample: ReasonSample) -> Iterator[Replicate]:
    """The scores and weights that other fits, to other samples of the rows, might have given."""
    rng, scores = np.random.default_rng(0), sample.scores
    for _ in range(REPLICATES):
        change = sample.reasons * rng.normal(0, EFFECT_NOISE, sample.reasons.shape[1])
        noise = sample.error * rng.standard_normal(scores.shape)
        kept = rng.permutation(len(scores)) < RESAMPLED * len(scores)
        yield (scores + change @ sample.axes + noise).astype(np.float32), sample.weights * kept


def agreement(cluster: np.ndarray, others: Iterable[np.ndarray], count: int) -> np.ndarray:
    """(count,): each cluster's mean Jaccard similarity with its best match in other clusterings."""
    tables = (contingency(cluster, other, (count, other.max() + 1)) for other in others)
    return np.mean([best_jaccard(table) for table in tables], axis=0)


def best_jaccard(shared: np.ndarray) -> np.ndarray:
    """For each row of some contingency tables, its greatest Jaccard similarity with any column."""
    either = shared.sum(axis=-1, keepdims=True) + shared.sum(axis=-2, keepdims=True) - shared
    return (shared / np.maximum(either, 1e-30)).max(axis=-1)


def contingency(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How many rows have each pair of labels."""
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
