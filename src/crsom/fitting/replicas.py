"""Training on a Dask cluster.

One worker, the coordinator, gathers a sample. It does all that is done on a sample anyway: the
encoding, the linear model, the trees' splits and the map. If the table is larger than that sample,
its rows are also dealt out at random into shards. The trees' leaves are refitted to sums over all
the shards. The perceptron is trained by local SGD: replicas whose weights are averaged after each
round, and which would forget the other classes if a shard held only one. Only weights and totals
ever reach the client.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crsom.data import distributed
from crsom.data.distributed import call, compute, serial_task, shared, task
from crsom.data.encoding import Encoding
from crsom.data.groups import row_keys
from crsom.data.level_means import encoded_means, with_level_means
from crsom.data.pairing import paired
from crsom.data.rows import Index, Rows
from crsom.data.weighting import Weighting, read_weights
from crsom.fitting.default_network import TrainingPlan
from crsom.model.state import Model
from crsom.predictors.ensemble.recipe import Recipe, sample_rows
from crsom.predictors.ensemble.training import PROGRESS, Pretrained, new_perceptron, passes_trial
from crsom.predictors.examples import Examples, Folds, Sample, TrainingSet, validation_share
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.perceptron.trainer import Trainer
from crsom.predictors.trees.boosting import boost
from crsom.predictors.trees.forest import Forest
from crsom.predictors.trees.refitting import leaf_residuals, refit_leaves
from crsom.runtime.threads import run_jobs
from crsom.runtime.training_log import TrainingLog
from crsom.tasks.target import names_of

# A shard has about this many cells, which bounds a worker's memory.
_SHARD_CELLS = 1 << 24
# The replicas are averaged this many times, if that leaves ten steps for each round.
_FEWEST_ROUNDS = 48
# Replicas share the steps out, but each takes at least this many. Averaging acts like a larger
# batch, which does not make up for fewer steps.
_FEWEST_STEPS = 3_000
# The average is less noisy than one replica, so the learning rates are raised by the square root of
# their number, up to this factor.
_MAX_RATE_FACTOR = 2.0
# The sample takes this many of each class's rows from every block that has them.
_RARE_ROWS = 20

#: Checks X, y, sample weights and groups, and plans for a whole table of the given length.
Prepare = Callable[[Any, Any, Weighting, Any, int], tuple[TrainingSet, TrainingPlan]]
Train = Callable[[TrainingPlan, TrainingSet, TrainingLog], Model]


class Piece(NamedTuple):
    """Some rows as the user gave them, with the keys that keep them together."""

    block: Any
    y: np.ndarray
    weights: np.ndarray
    keys: np.ndarray

    def prepared(self, prepare: Prepare, n_rows: int) -> tuple[TrainingSet, TrainingPlan]:
        weighting = Weighting.read(len(self.y), sample_weight=self.weights)
        return prepare(self.block, self.y, weighting, self.keys, n_rows)


def _joined(pieces: list[Piece]) -> Piece:
    return Piece(*map(distributed.join, zip(*pieces, strict=True)))


@dataclass(frozen=True)
class _Sharder:
    """Deals a block's rows into the sample, and all but the validation rows into the shards."""

    share: float
    validation_share: float
    shards: int
    by_class: bool

    def validates(self, keys: np.ndarray) -> np.ndarray:
        return keys / 2.0**64 < self.validation_share

    def __call__(self, block: Any, y: Any, weights: Any, groups: Any, seed: int) -> list[Piece]:
        rows, rng, y = Rows.of(block), np.random.default_rng(seed), np.asarray(y)
        weights = read_weights(weights, len(rows))
        # By a hash, so that duplicates and groups fall on one side wherever they are stored.
        keys = pd.util.hash_array(row_keys(rows) if groups is None else np.asarray(groups, object))
        validates, chance = self.validates(keys), np.full(len(rows), self.share)
        if self.by_class:
            codes = pd.factorize(y.ravel(), use_na_sentinel=False)[0]
            chance = np.maximum(chance, _RARE_ROWS / np.bincount(codes)[codes])
        chance = np.where(validates, 1, np.minimum(chance, 1))
        sampled = np.flatnonzero(rng.random(len(rows)) < chance)
        order = rng.permutation(np.flatnonzero(~validates))
        parts = [np.sort(order[first :: self.shards]) for first in rng.permutation(self.shards)]
        return [
            Piece(rows.take(sampled), y[sampled], (weights / chance)[sampled], keys[sampled]),
            *(Piece(rows.take(part), y[part], weights[part], keys[part]) for part in parts),
        ]


class _Setup(NamedTuple):
    """What every worker needs to know."""

    plan: TrainingPlan
    encoding: Encoding
    recipe: Recipe

    def read(self, shard: Piece, part: Index = slice(None)) -> TrainingSet:
        rows = self.encoding.read(Rows.of(shard.block).take(part))
        truth = self.plan.target.encode(shard.y[part], len(rows))
        return TrainingSet(rows, truth, shard.weights[part])

    def level_sums(self, shard: Piece) -> np.ndarray:
        return self.plan.level_sums(self.encoding, self.read(shard))

    def leaf_residuals(self, forests: list[Forest], shard: Piece) -> np.ndarray:
        examples = self.plan.examples(self.read(shard), self.encoding)
        return leaf_residuals(forests, self.plan.objective, examples, examples.features.spans())

    def replica(
        self, trainer: Trainer, visit: int, seed: int, run: Any, shard: Piece
    ) -> np.ndarray:
        """Train a replica for a round. Returns Adam's state, followed by the last loss and a 1.

        Only the rows that a round needs are encoded, and each `visit` to a shard takes others.
        A shard that has no labelled row gives zeros.
        """
        trainer, (_, steps, _) = copy.deepcopy(trainer), run
        trainer.rng = np.random.default_rng(seed)
        known = self.plan.objective.known(self.plan.target.encode(shard.y, len(shard.y)))
        if not len(usable := np.flatnonzero(known & (shard.weights > 0))):
            return np.zeros(trainer.adam.learned.size + 2, np.float32)
        stride = max(len(usable) // (steps * self.recipe.batch), 1)
        table = self.read(shard, usable[visit % stride :: stride])
        loss = trainer.run(self.plan.examples(table, self.encoding), *run)
        return np.append(trainer.adam.learned, np.array([loss, 1], np.float32))


class _Coordinator(NamedTuple):
    """The sample, ready to train on. It stays on its worker."""

    setup: _Setup
    examples: Examples
    folds: Folds

    @classmethod
    def of(cls, prepare: Prepare, sharder: _Sharder, piece: Piece, n_rows: int) -> "_Coordinator":
        table, plan = piece.prepared(prepare, n_rows)
        validates = sharder.validates(table.groups) & plan.objective.known(table.truth)
        folds = Folds((validates - 1).astype(np.int8), 1, pd.factorize(table.groups)[0])
        examples = plan.examples(table)
        recipe = plan.recipe(examples.truth, examples.features.width, n_rows)
        return cls(_Setup(plan, examples.features.encoding, recipe), examples, folds)

    @property
    def sample(self) -> Sample:
        plan, _, recipe = self.setup
        return self.examples.sample(plan.objective, self.folds, recipe.sample_rows)

    def with_level_means(self, sums: np.ndarray) -> "_Coordinator":
        features = with_level_means(self.examples.features, sums)
        setup = self.setup._replace(encoding=features.encoding)
        return _Coordinator(setup, replace(self.examples, features=features), self.folds)

    def start(self, seed: int) -> tuple[_Setup, Pretrained]:
        """Return the setup, the untrained perceptron, and trees that are grown on the sample."""
        (plan, _, recipe), forests = self.setup, []
        if recipe.trees and len((sample := self.sample).validation):
            ((forests,), _), *_ = run_jobs([boost(sample, recipe.trees, seed, recipe.surplus)], 1)
        start = new_perceptron(self.examples, plan.objective, recipe, np.random.default_rng(seed))
        return self.setup, Pretrained(start, forests)

    def finish(self, members: Pretrained, log: TrainingLog) -> tuple[Model, TrainingLog]:
        plan, recipe = copy.deepcopy(self.setup.plan), self.setup.recipe
        return plan.train(self.examples, self.folds, recipe, log, pretrained=members), log


def train(
    prepare: Prepare,
    train_locally: Train,
    X: Any,
    y: Any,
    inputs: dict[str, Any],
    log: TrainingLog,
    rng: np.random.Generator,
    *,
    by_class: bool,
    has_perceptron: bool,
) -> Model:
    """Train a model on a Dask table. The `inputs` are the sample weights and the groups."""
    table, columns = paired(X, {"y": y} | inputs)
    n_rows, replicas = len(table), distributed.worker_count()
    share = min(sample_rows(table.width) / n_rows, 1)
    count = replicas * math.ceil(n_rows * table.width / _SHARD_CELLS / replicas)
    count *= has_perceptron and share < 1
    sharder = _Sharder(share, validation_share(n_rows) * bool(count), count, by_class)
    dealt = [
        task(
            _Sharder.__call__, shared(sharder), *parts, int(rng.integers(2**63)), outputs=count + 1
        )
        for parts in zip(table.blocks, *columns, strict=True)
    ]
    sample, *shards = distributed.persist(
        [task(_joined, list(p)) for p in zip(*dealt, strict=True)]
    )
    remote_log = log.remote()
    if shards:
        (coordinator,) = distributed.persist(
            [serial_task(partial(_Coordinator.of, prepare, sharder, n_rows=n_rows), sample)]
        )
        setup = call(lambda state: state.setup, coordinator)
        if inputs["groups"] is None and encoded_means(setup.encoding):
            sums = _total(setup.level_sums, shards)
            (coordinator,) = distributed.persist(
                [serial_task(_Coordinator.with_level_means, coordinator, sums)]
            )
        members = _train_members(coordinator, shards, n_rows, log, rng)
        model, returned_log = call(lambda state: state.finish(members, remote_log), coordinator)
    else:

        def on_one_worker(whole: Piece) -> tuple[Model, TrainingLog]:
            training_set, plan = whole.prepared(prepare, n_rows)
            return train_locally(plan, training_set, remote_log), remote_log

        model, returned_log = call(on_one_worker, sample)
    log.take_in(returned_log)
    assert model.target
    return replace(model, target=replace(model.target, names=names_of(y)))


def _total(function: Callable[[Piece], np.ndarray], shards: list[Any]) -> Any:
    """Make a task that adds up the results of `function` on every shard."""
    return distributed.total([serial_task(function, shard) for shard in shards])


def _train_members(
    coordinator: Any, shards: list[Any], n_rows: int, log: TrainingLog, rng: np.random.Generator
) -> Pretrained:
    """Train the trees and the perceptron on all the shards, as `train_ensemble` does on a table."""
    seed = int(rng.integers(2**62))
    setup, (start, grown) = call(lambda state: state.start(seed), coordinator)
    forests, trial = grown, setup.recipe.trial
    if grown:
        sums = _total(partial(setup.leaf_residuals, grown), shards)
        forests = call(
            lambda state, total: refit_leaves(grown, state.sample, total), coordinator, sums
        )
    descend = partial(_local_sgd, setup, shards, n_rows, log, rng)
    tried = descend(start, 0.0, trial)
    if trial < 1 and call(lambda state: passes_trial(tried, forests, state.sample), coordinator):
        return Pretrained(descend(tried, trial, 1.0), forests)
    return Pretrained(tried, forests)


def _local_sgd(
    setup: _Setup,
    shards: list[Any],
    n_rows: int,
    log: TrainingLog,
    rng: np.random.Generator,
    start: Perceptron,
    first: float,
    last: float,
) -> Perceptron:
    """Take the perceptron's steps from the `first` share of them to the `last`."""
    (plan, encoding, recipe), replicas = setup, min(distributed.worker_count(), len(shards))
    trainer = Trainer(start, plan.objective, recipe, rng, encoding.signs)
    steps = max(recipe.steps / replicas, min(recipe.steps, _FEWEST_STEPS)) * (last - first)
    rounds = math.ceil(
        max(min(_FEWEST_ROUNDS * (last - first), steps / 10), len(shards) / replicas)
    )
    rate_factor, steps = min(math.sqrt(replicas), _MAX_RATE_FACTOR), math.ceil(steps / rounds)
    for done in range(rounds):
        run, trained = ((done / rounds, (done + 1) / rounds), steps, rate_factor), []
        for turn in range(done * replicas, (done + 1) * replicas):
            visit, at = divmod(turn, len(shards))
            job = partial(setup.replica, trainer, visit, int(rng.integers(2**63)), run)
            trained.append(serial_task(job, shards[at]))
        if not (total := compute(distributed.total(trained))[0])[-1]:
            continue
        mean = total[:-1] / total[-1]
        trainer = copy.deepcopy(trainer)  # Dask may yet rerun the tasks that refer to it.
        trainer.adam.learned[...] = mean[:-1].reshape(trainer.adam.learned.shape)
        trainer.adam.steps += steps
        log.record(log.passes + replicas * steps * recipe.batch / n_rows, loss=mean[-1])
        log.show(PROGRESS * (first + (last - first) * (done + 1) / rounds))
    return trainer.perceptron
