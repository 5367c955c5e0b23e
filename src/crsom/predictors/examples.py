"""Training rows with their targets: the order in which they are drawn, and their folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from crsom.data.features import Features
from crsom.data.folds import assign_folds
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows, block_size, sample_positions
from crsom.data.weighting import effective
from crsom.tasks.objective import Objective

# An epoch over more rows than this is shuffled in parts, which bounds its memory.
_LONGEST_PASS = 1 << 20
# Rows are read this many batches at a time: enough to be worth a call, few enough for the cache.
_BLOCK_BATCHES = 8
# A small table is cross-validated in four folds. As rows grow, fewer of the four give enough
# validation rows. `_FOLDS_NEEDED` says how many are used below each number of labelled rows.
_FOLDS = 4
_FOLDS_NEEDED = {1_000: 4, 1_800: 3, 10_000: 2}
# A larger table has one validation set. It takes the first share of the rows until that makes the
# first number, and then the second share until that makes the second number.
_VALIDATION_SHARES, _VALIDATION_ROWS = (0.12, 0.02), (3_000, 20_000)
# With fewer validation rows than this there are none, and so no early stopping.
_FEWEST_VALIDATION_ROWS = 5
# Grouping every row of a huge table would take more memory than training does. Duplicates share a
# hash, so it is enough to group the rows whose hashes fall in this share of the range.
_CANDIDATE_SHARE = 1 / 64


def validation_share(n_rows: int) -> float:
    """Return the share of a table's labelled rows that a single validation set takes."""
    return float(np.minimum(_VALIDATION_SHARES, np.divide(_VALIDATION_ROWS, max(n_rows, 1))).max())


class TrainingSet(NamedTuple):
    """The rows, targets, sample weights and groups that a user gave, after checking."""

    rows: Rows
    truth: np.ndarray
    weights: np.ndarray
    groups: Any = None

    def subset(self, index: np.ndarray) -> "TrainingSet":
        groups = None if self.groups is None else self.groups[index]
        return TrainingSet(self.rows.subset(index), self.truth[index], self.weights[index], groups)

    def nonzero(self) -> "TrainingSet":
        """Drop the rows of zero weight, so that they do not even set the columns' scales."""
        return self if self.weights.all() else self.subset(np.flatnonzero(self.weights))


@dataclass(frozen=True)
class Folds:
    """The validation rows of each **copy** of a member. The last copy is the one that is kept.

    In cross-validation there is a copy for each fold, and a last one that trains on every row.
    With a single validation set, there is a single copy.
    """

    #: (n,): the copy that each row validates, or -1 if every copy trains on it.
    fold: np.ndarray
    copies: int
    #: (n,): a number from 0 that is shared by duplicates, and by the rows of a group.
    groups: np.ndarray

    @classmethod
    def of(
        cls, table: TrainingSet, objective: Objective, quick: bool, rng: np.random.Generator
    ) -> Self:
        """Assign stratified folds, each of which has whole groups and all duplicates of a row."""
        known, strata = objective.known(table.truth), objective.strata(table.truth)
        keys, count = row_keys(table.rows), int(known.sum())
        needed = next((n for rows, n in _FOLDS_NEEDED.items() if count < rows), 0)
        share = validation_share(count)
        shares, copies = [share], 1
        if needed == _FOLDS or (needed and not quick):
            shares, copies = [1 / _FOLDS] * needed, needed + 1
        if copies > 1 or table.groups is not None or share > _CANDIDATE_SHARE / 2:
            groups = linked_groups(keys, table.groups)
            fold = assign_folds(groups, strata, shares, rng)
        else:
            fold, some = np.full(len(keys), -1, np.int8), keys < np.uint64(_CANDIDATE_SHARE * 2**64)
            groups = np.arange(len(keys), dtype=np.uint32)  # So many rows count as independent.
            fold[some] = assign_folds(keys[some], strata[some], [share / _CANDIDATE_SHARE], rng)
        fold[~known] = -1
        sizes = np.bincount(fold[fold >= 0], minlength=1)
        if sizes.sum() < _FEWEST_VALIDATION_ROWS or sizes.max() == count:
            return cls(np.full(len(fold), -1, np.int8), 1, groups)
        return cls(fold, copies, groups)


@dataclass(frozen=True)
class Sample:
    """A bounded number of the labelled rows, in memory. The linear model and the trees use it."""

    objective: Objective
    #: The rows' positions in the table.
    index: np.ndarray
    features: np.ndarray
    encoded: np.ndarray
    #: The sample weights, scaled to sum to the effective sample size.
    weights: np.ndarray
    folds: Folds
    #: (features,): the signs that monotone constraints set, as in `Encoding.signs`.
    signs: np.ndarray

    def training_weights(self, copy: int) -> np.ndarray:
        """(n,): the weights with which one copy of a member trains."""
        return self.weights * (self.folds.fold != copy)

    @cached_property
    def validation(self) -> np.ndarray:
        """The positions of all validation rows, in the order in which copies' logits are joined."""
        return np.concatenate([self.validation_of(copy) for copy in range(self.folds.copies)])

    def validation_of(self, copy: int) -> np.ndarray:
        """Return the positions of one copy's validation rows."""
        return np.flatnonzero(self.folds.fold == copy)

    @cached_property
    def validation_targets(self) -> tuple[np.ndarray, np.ndarray]:
        """The validation rows' encoded targets, and their weights."""
        return self.encoded[self.validation], self.weights[self.validation]

    def validation_logits(self, parts: Sequence[Any]) -> np.ndarray:
        """Return the sum of some forests' or perceptrons' logits, for a single validation set."""
        features, zeros = self.features[self.validation], np.zeros_like(self.validation_targets[0])
        return sum((part.logits(features) for part in parts), zeros)

    def loss(self, logits: np.ndarray) -> float:
        """Return the mean loss of the validation rows, given their logits without the prior."""
        encoded, weights = self.validation_targets
        losses = self.objective.loss(logits + self.objective.prior, encoded)
        return float(losses @ (weights / weights.sum()))


@dataclass(frozen=True)
class Examples:
    """All the training rows. Sample weights are applied by drawing rows in proportion to them."""

    features: Features
    truth: np.ndarray
    weights: np.ndarray

    def only(self, kept: np.ndarray) -> Self:
        """Return the same rows, of which those not marked `kept` are never drawn."""
        return replace(self, weights=self.weights * kept)

    def spread(self, most: int) -> np.ndarray:
        """Return the positions of at most `most` evenly spread rows that have some weight."""
        usable = np.flatnonzero(self.weights)
        return usable[sample_positions(len(usable), most)]

    def sample(self, objective: Objective, folds: Folds, most: int) -> Sample:
        """Take about `most` labelled rows at most, oversampling rare classes and reweighting."""
        if (known := objective.known(self.truth)).sum() <= most:
            index, weights = np.flatnonzero(known), self.weights[known].astype(np.float64)
        else:
            chance = np.sqrt(objective.balance(self.truth), dtype=np.float32)
            chance *= known
            chance *= most / chance.sum(dtype=float)
            # Validation rows may fill a quarter of the sample.
            validates = folds.fold >= 0
            chance[validates] = np.maximum(chance[validates], most / 4 / max(validates.sum(), 1))
            index = np.flatnonzero(np.random.default_rng(0).random(len(known), np.float32) < chance)
            weights = self.weights[index] / np.minimum(chance[index], 1, dtype=np.float64)
            # They are never trained on, so their weights can be put on the other rows' scale.
            if (validates := validates[index]).any():
                weights[validates] *= weights[~validates].mean() / weights[validates].mean()
        return Sample(
            objective,
            index,
            self.features.gather(index),
            objective.encoded(self.truth[index]),
            effective(weights).astype(np.float32),
            Folds(folds.fold[index], folds.copies, pd.factorize(folds.groups[index])[0]),
            self.features.encoding.signs,
        )

    def order(self, batch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield endless blocks of shuffled row positions, each a whole number of batches."""
        assert self.weights.any()
        batches = min(max(block_size(self.features.width) // batch, 1), _BLOCK_BATCHES)
        size, order = batches * batch, np.empty(0, np.intp)
        while True:
            while len(order) < size:
                order = np.concatenate([order, _one_pass(self.weights, rng)])
            index, order = order[:size], order[size:]
            yield index


def _one_pass(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw an epoch by systematic sampling, so that rows of equal weight come once each."""
    count, below, draws = min(len(weights), _LONGEST_PASS), 0.0, []
    offset = rng.random() if count == len(weights) else rng.random(count)
    points = (np.arange(count) + offset) * (weights.sum(dtype=float) / count)
    for start in range(0, len(weights), count):
        edges = below + np.cumsum(weights[start : start + count], dtype=float)
        within = slice(*np.searchsorted(points, [below, below := edges[-1]]))
        draws.append(start + np.searchsorted(edges, points[within], side="right"))
    return rng.permutation(np.concatenate(draws))
