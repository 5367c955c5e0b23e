"""Training rows with their targets: the order in which they are drawn, and their folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from crsom.data.features import Features
from crsom.data.folds import assign_folds
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows, block_size, sample_positions
from crsom.tasks.objective import Objective

_LONGEST_PASS = 1 << 20
# Rows are read this many batches at a time: enough to be worth a call, few enough for the cache.
_BLOCK_BATCHES = 8
# A small table is cross-validated in four folds. As rows grow, fewer of the four are needed to
# judge by; from this many labelled rows one held-out part is enough, and nothing trains twice.
_FOLDS = 4
_FOLDS_NEEDED = {1_000: 4, 1_800: 3, 10_000: 2}
_HELD_OUT_SHARE, _HELD_OUT_ROWS = 0.12, 3_000
_FEWEST_JUDGES = 5
# Grouping every row of a huge table would take more memory than training does. Duplicates share a
# hash, so it is enough to group the rows whose hashes fall in this share of the range.
_CANDIDATE_SHARE = 1 / 64


class TrainingSet(NamedTuple):
    """What a user gave to learn from, checked."""

    rows: Rows
    truth: np.ndarray
    weights: np.ndarray
    groups: Any = None

    def subset(self, index: np.ndarray) -> "TrainingSet":
        groups = None if self.groups is None else self.groups[index]
        return TrainingSet(self.rows.subset(index), self.truth[index], self.weights[index], groups)

    def nonzero(self) -> "TrainingSet":
        """Without the rows of zero weight, so that they do not even set the columns' scales."""
        return self if self.weights.all() else self.subset(np.flatnonzero(self.weights))


@dataclass(frozen=True)
class Folds:
    """Which rows judge which copy of a member. The last copy is the one that is kept."""

    #: (n,): the copy that does not train on each row, or -1.
    fold: np.ndarray
    copies: int

    @classmethod
    def of(
        cls, table: TrainingSet, objective: Objective, quick: bool, rng: np.random.Generator
    ) -> Self:
        """Classes are kept in proportion, and groups and duplicate rows on one side."""
        known, strata = objective.known(table.truth), objective.strata(table.truth)
        keys, count = row_keys(table.rows), int(known.sum())
        needed = next((n for rows, n in _FOLDS_NEEDED.items() if count < rows), 0)
        share = min(_HELD_OUT_SHARE, _HELD_OUT_ROWS / max(count, 1))
        shares, copies = [share], 1
        if needed == _FOLDS or (needed and not quick):
            shares, copies = [1 / _FOLDS] * needed, needed + 1
        if copies > 1 or table.groups is not None or share > _CANDIDATE_SHARE / 2:
            fold = assign_folds(linked_groups(keys, table.groups), strata, shares, rng)
        else:
            fold, some = np.full(len(keys), -1, np.int8), keys < np.uint64(_CANDIDATE_SHARE * 2**64)
            fold[some] = assign_folds(keys[some], strata[some], [share / _CANDIDATE_SHARE], rng)
        fold = np.where(known, fold, -1).astype(np.int8)
        judged = np.bincount(fold + 1)[1:]
        if judged.sum() < _FEWEST_JUDGES or judged.max() == count:
            return cls(np.full(len(fold), -1, np.int8), 1)
        return cls(fold, copies)


@dataclass(frozen=True)
class Sample:
    """A bounded number of the labelled rows, in memory. It has every held-out row that fits."""

    objective: Objective
    #: Their places in the table.
    index: np.ndarray
    features: np.ndarray
    encoded: np.ndarray
    #: With a mean of 1.
    weights: np.ndarray
    folds: Folds

    def training_weights(self, copy: int) -> np.ndarray:
        """(n,): the weights with which one copy of a member trains."""
        return self.weights * (self.folds.fold != copy)

    @cached_property
    def validation(self) -> np.ndarray:
        """The held-out rows, in the order in which the copies' logits are joined."""
        return np.concatenate([self.held(copy) for copy in range(self.folds.copies)])

    def held(self, copy: int) -> np.ndarray:
        return np.flatnonzero(self.folds.fold == copy)

    @cached_property
    def _judged(self) -> tuple[np.ndarray, np.ndarray]:
        return self.encoded[self.validation], self.weights[self.validation] / self.weights[
            self.validation
        ].sum()

    def loss(self, logits: np.ndarray) -> float:
        """The mean loss of the held-out rows, given their logits less the prior."""
        encoded, shares = self._judged
        return float(self.objective.loss(logits + self.objective.prior, encoded) @ shares)


@dataclass(frozen=True)
class Examples:
    """Rows are drawn in proportion to `weights`, which is how sample weights are applied."""

    features: Features
    truth: np.ndarray
    weights: np.ndarray

    def only(self, kept: np.ndarray) -> Self:
        """The same rows, of which those not marked `kept` are never drawn."""
        return replace(self, weights=self.weights * kept)

    def spread(self, most: int) -> np.ndarray:
        """The places of at most `most` rows from all over the table, that can be drawn."""
        usable = np.flatnonzero(self.weights)
        return usable[sample_positions(len(usable), most)]

    def sample(self, objective: Objective, folds: Folds, most: int) -> Sample:
        """If not all fit, rare classes are kept more often than others, and weighted back."""
        index = np.flatnonzero(objective.known(self.truth))
        weights = self.weights[index].astype(np.float64)
        if len(index) > most:
            chance = np.sqrt(objective.balance(self.truth[index]), dtype=np.float64)
            chance *= most / chance.sum()
            held = folds.fold[index] >= 0
            chance[held] = np.maximum(chance[held], most / 4 / max(held.sum(), 1))
            lots = np.random.default_rng(0).random(len(index))
            kept = lots < chance
            index, weights = index[kept], (weights / np.minimum(chance, 1))[kept]
            held = held[kept]  # they only judge, so their scale beside the others is free
            weights[held] *= weights[~held].mean() / (weights[held].mean() if held.any() else 1)
        return Sample(
            objective,
            index,
            self.features.gather(index),
            objective.encoded(self.truth[index]),
            (weights / weights.mean()).astype(np.float32),
            replace(folds, fold=folds.fold[index]),
        )

    def order(self, batch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Endless blocks of places, each a whole number of batches."""
        edges = np.cumsum(self.weights, dtype=np.float64)
        edges /= edges[-1]
        batches = min(max(block_size(self.features.width) // batch, 1), _BLOCK_BATCHES)
        size, order = batches * batch, np.empty(0, np.intp)
        while True:
            while len(order) < size:
                order = np.concatenate([order, _one_pass(edges, rng)])
            index, order = order[:size], order[size:]
            yield index


def _one_pass(edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced draws, shuffled: rows of equal weight come exactly once each."""
    count = min(len(edges), _LONGEST_PASS)
    offset = rng.random() if count == len(edges) else rng.random(count)
    draws = np.searchsorted(edges, (np.arange(count) + offset) / count, side="right")
    return rng.permutation(np.minimum(draws, len(edges) - 1))
