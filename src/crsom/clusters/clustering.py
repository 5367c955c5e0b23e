"""What the kinds of clustering share, and how a cluster's stability is measured.

A `RuleTree` defines each cluster by a rule on the user's columns. Where no short rules describe the
table, as with pixels or spectra, `Districts` defines each as a region of the map. A map without
labels has a `Partition`, which defines each by centres among the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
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


@record("names")
class Clustering(ABC):
    """Clusters are numbered from 0, the largest first."""

    #: The name in model files.
    kind: ClassVar[str]
    #: What the user has called some of the clusters.
    names: dict[int, str]

    @property
    @abstractmethod
    def unit_clusters(self) -> np.ndarray:
        """(units,): each unit's cluster. Every cluster has some, and they are connected."""

    @property
    @abstractmethod
    def stability(self) -> np.ndarray:
        """(clusters,): from 0 to 1, how closely each recurs in a replicate. NaN if not measured."""

    @abstractmethod
    def cut(self, grid: Grid, count: int | None, hits: np.ndarray) -> Self:
        """These clusters joined or split into `count`, or by default into their natural number."""


def replicates(sample: ReasonSample) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The scores and weights that other fits, to other samples of the rows, might have given."""
    rng, scores = np.random.default_rng(0), sample.scores
    for _ in range(REPLICATES):
        change = sample.reasons * rng.normal(0, EFFECT_NOISE, sample.reasons.shape[1])
        noise = sample.error * rng.standard_normal(scores.shape)
        kept = rng.permutation(len(scores)) < RESAMPLED * len(scores)
        yield (scores + change @ sample.axes + noise).astype(np.float32), sample.weights * kept


def best_jaccard(shared: np.ndarray) -> np.ndarray:
    """For each row of a contingency table, its greatest Jaccard similarity with any column."""
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return (shared / np.maximum(either, 1e-30)).max(axis=1)


def contingency(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How many rows have each pair of labels."""
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
