"""Training on a Dask cluster.

One worker gathers a sample, and trains on it all that learns from a sample anyway: the encoding,
the linear model, the trees and the map. If the table is larger than that sample, the perceptron is
trained by local SGD: replicas whose weights are averaged after each round. A replica that saw one
class would forget the others, so the rows are first dealt out at random into shards. Only weights
and a few totals ever reach the client.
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
from crsom.data.distributed import call, compute, shared, task
from crsom.data.encoding import Encoding
from crsom.data.groups import row_keys
from crsom.data.pairing import paired
from crsom.data.rows import Rows
from crsom.data.weighting import Weighting, read_weights
from crsom.fitting.default_network import TrainingPlan
from crsom.model.state import Model
from crsom.predictors.ensemble.recipe import sample_rows
from crsom.predictors.ensemble.training import PROGRESS, new_trainer
from crsom.predictors.examples import Examples, Folds, TrainingSet
from crsom.predictors.perceptron.trainer import Trainer
from crsom.runtime.threads import serial_blas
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
# The validation set has this share of the rows, and at most this many.
_VALIDATION_SHARE, _VALIDATION_ROWS = 0.1, 3_000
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


class _Coordinator(NamedTuple):
    """The sample, ready to train on. It stays on its worker."""

    plan: TrainingPlan
    examples: Examples
    folds: Folds

    @classmethod
    def of(cls, prepare: Prepare, sharder: _Sharder, sample: Piece, n_rows: int) -> "_Coordinator":
        with serial_blas:
            table, plan = sample.prepared(prepare, n_rows)
            validates = sharder.validates(table.groups) & plan.objective.known(table.truth)
            folds = Folds((validates - 1).astype(np.int8), 1, pd.factorize(table.groups)[0])
            return cls(plan, plan.examples(table), folds)

    def start(self, n_rows: int) -> tuple[TrainingPlan, Encoding, Trainer]:
        plan, examples = copy.deepcopy(self.plan), self.examples
        recipe = plan.recipe(examples.truth, examples.features.width, n_rows)
        trainer = new_trainer(examples, plan.objective, recipe, plan.rng)(0)
        return plan, examples.features.encoding, trainer


@dataclass(frozen=True)
class _Round:
    """One round of training, which each replica runs on its own shard."""

    plan: TrainingPlan
    encoding: Encoding
    trainer: Trainer
    span: tuple[float, float]
    steps: int
    rate_factor: float

    def __call__(self, shard: Piece, seed: int) -> np.ndarray:
        """Train a replica, and return Adam's state with the last loss appended."""
        trainer = copy.deepcopy(self.trainer)
        trainer.rng = np.random.default_rng(seed)
        rows = self.encoding.read(shard.block)
        table = TrainingSet(rows, self.plan.target.encode(shard.y, len(rows)), shard.weights)
        with serial_blas:
            examples = self.plan.examples(table, self.encoding)
            loss = trainer.run(examples, self.span, self.steps, self.rate_factor)
        return np.append(trainer.adam.learned, np.float32(loss))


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
    validation_share = min(_VALIDATION_SHARE, _VALIDATION_ROWS / n_rows) * bool(count)
    sharder = _Sharder(share, validation_share, count, by_class)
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
            [task(_Coordinator.of, shared(prepare), sharder, sample, n_rows)]
        )
        trainer = _train_replicas(coordinator, shards, n_rows, log, rng)

        def finish(state: _Coordinator) -> tuple[Model, TrainingLog]:
            train_rest = partial(copy.deepcopy(state.plan).train, pretrained=trainer.perceptron)
            return train_rest(state.examples, state.folds, trainer.recipe, remote_log), remote_log

        model, returned_log = call(finish, coordinator)
    else:

        def on_one_worker(whole: Piece) -> tuple[Model, TrainingLog]:
            training_set, plan = whole.prepared(prepare, n_rows)
            return train_locally(plan, training_set, remote_log), remote_log

        model, returned_log = call(on_one_worker, sample)
    log.take_in(returned_log)
    assert model.target
    return replace(model, target=replace(model.target, names=names_of(y)))


def _train_replicas(
    coordinator: Any, shards: list[Any], n_rows: int, log: TrainingLog, rng: np.random.Generator
) -> Trainer:
    plan, encoding, trainer = call(lambda state: state.start(n_rows), coordinator)
    replicas, recipe = min(distributed.worker_count(), len(shards)), trainer.recipe
    steps = max(recipe.steps / replicas, min(recipe.steps, _FEWEST_STEPS))
    rounds = max(min(_FEWEST_ROUNDS, math.ceil(steps / 10)), len(shards) // replicas)
    rate_factor, steps = min(math.sqrt(replicas), _MAX_RATE_FACTOR), math.ceil(steps / rounds)
    for done in range(rounds):
        span = done / rounds, (done + 1) / rounds
        job = shared(_Round(plan, encoding, trainer, span, steps, rate_factor))
        turn = [shards[(done * replicas + place) % len(shards)] for place in range(replicas)]
        trained = [task(_Round.__call__, job, shard, int(rng.integers(2**63))) for shard in turn]
        mean = compute(distributed.total(trained))[0] / replicas
        trainer = copy.deepcopy(trainer)  # Dask may yet rerun the tasks that refer to it.
        trainer.adam.learned[...] = mean[:-1].reshape(trainer.adam.learned.shape)
        trainer.adam.steps += steps
        log.record((done + 1) * replicas * steps * recipe.batch / n_rows, loss=mean[-1])
        log.show(PROGRESS * (done + 1) / rounds)
    return trainer
