"""Training the three members in parallel, and blending them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from crsom.data.encoding import Encoding
from crsom.predictors.blend import blend
from crsom.predictors.ensemble.early_stopping import TOLERANCE, Rounds, early_stopping
from crsom.predictors.ensemble.linear import LinearFit, fit_linear, mixed
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.ensemble.pruning import prune
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.ensemble.trend import detrended, learn_trend
from crsom.predictors.examples import Examples, Folds, Sample
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.perceptron.trainer import Trainer
from crsom.predictors.trees.boosting import boost
from crsom.predictors.trees.forest import Forest
from crsom.predictors.trees.refitting import leaf_residuals, refit_leaves
from crsom.runtime.threads import Job, run_jobs
from crsom.runtime.training_log import TrainingLog
from crsom.tasks.objective import Objective
from crsom.tasks.values.deviance import Deviance

# Each linear model's prior share of the blend, where the trees and the perceptron have 1 in all.
_LINEAR_SHARE = 0.1
# The perceptron's principal axes and quantile ramps are learned from at most this many rows.
_INPUT_ROWS = 2_000
# Its steps are cut into this many rounds, and early stopping waits this many for an improvement.
_ROUNDS, _PATIENCE = 20, 3
# Early stopping scores its logits times the best of these factors. A perceptron that is merely
# overconfident may still be improving, and the blend will scale its logits down.
_TEMPERATURES = 1.0, 0.85, 0.7
# After its trial, it is given this share beside the trees. It is behind them on many a table on
# which it will end up ahead.
_TRIAL_SHARE = 0.2
# A pass over the table is cut into at most this many tasks.
_PASS_TASKS = 16
#: The share of the progress bar that the ensemble takes, leaving the rest to the map.
PROGRESS = 0.8


class Trained(NamedTuple):
    """An ensemble, and what its validation rows showed."""

    ensemble: Ensemble
    #: The blend's out-of-fold logits for the sample's validation rows, without the prior.
    validation_logits: np.ndarray
    #: From 0 to 1, how clearly it beat a constant prediction.
    trust: float


class Pretrained(NamedTuple):
    """The members that a cluster has trained on all its rows. The examples are only a sample."""

    perceptron: Perceptron
    forests: list[Forest]


def new_perceptron(
    examples: Examples, objective: Objective, recipe: Recipe, rng: np.random.Generator
) -> Perceptron:
    """Return the untrained perceptron, from which every copy starts."""
    sample = examples.features.gather(examples.spread(min(_INPUT_ROWS, recipe.sample_rows // 4)))
    input_layer = inputs.start(sample, examples.features.encoding)
    return Perceptron.start(input_layer, recipe.widths, objective.width, rng)


def passes_trial(perceptron: Perceptron, forests: list[Forest], sample: Sample) -> bool:
    """Whether a small share of the perceptron improves on the trees alone."""
    of_trees = sample.validation_logits(forests)
    of_both = of_trees + _TRIAL_SHARE * (sample.validation_logits([perceptron]) - of_trees)
    return not len(of_trees) or sample.loss(of_both) < sample.loss(of_trees) * (1 - TOLERANCE)


def train_ensemble(
    examples: Examples,
    sample: Sample,
    folds: Folds,
    recipe: Recipe,
    rng: np.random.Generator,
    log: TrainingLog,
    n_jobs: int | None,
    perceptron_only: bool = False,
    pretrained: Pretrained | None = None,
) -> Trained:
    """Train the members, blend and prune them."""
    encoding, seed = examples.features.encoding, int(rng.integers(2**62))
    objective = cast(Deviance, sample.objective)  # Only that objective has trends.
    if trend := None if perceptron_only or pretrained else learn_trend(sample, encoding):
        examples = detrended(examples, objective, trend)
        sample = replace(sample, encoded=objective.encoded(examples.truth[sample.index]))
    perceptron_job = partial(_perceptron, examples, sample, folds, recipe, seed, log)
    jobs: dict[str, Job] = {} if pretrained else {"perceptron": perceptron_job()}
    if not perceptron_only and len(sample.validation):
        jobs["linear"] = _linear(sample, encoding)
        if recipe.trees and not pretrained:
            jobs["trees"] = _trees(examples, sample, folds, recipe, seed)
    members = dict(zip(jobs, run_jobs(list(jobs.values()), n_jobs), strict=True))
    if pretrained:
        only, grown = pretrained
        members["perceptron"] = [only], sample.validation_logits([only])
        members["trees"] = [grown], sample.validation_logits(grown)
    (perceptrons, of_perceptron), linears = members["perceptron"], members.get("linear", [])
    forests, of_trees = members.get("trees", ([[]] * folds.copies, 0 * of_perceptron))
    if recipe.trial < 1 and not pretrained and passes_trial(perceptrons[0], forests[0], sample):
        ((perceptrons, of_perceptron),) = run_jobs([perceptron_job(perceptrons[0])], n_jobs)
    logits = np.array([*(fit.validation_logits for fit in linears), of_trees, of_perceptron])
    prior = np.array([_LINEAR_SHARE] * len(linears) + ([0.5, 0.5] if forests[-1] else [0.0, 1.0]))
    (encoded, weights), groups = sample.validation_targets, sample.folds.groups[sample.validation]
    shares, trust = blend(
        sample.objective, logits, encoded, weights, prior / prior.sum(), encoding.width, groups
    )
    copies, totals = [], (float(shares[:-2].sum()), *shares[-2:].tolist())
    for copy, perceptron in enumerate(perceptrons):
        linear = mixed(linears, shares[:-2] / totals[0], copy) if totals[0] else None
        trees: list[Forest] = forests[copy] if totals[1] else []
        copies.append(Ensemble(linear, trees, perceptron, totals, encoding.owners))
    blended = np.tensordot(shares, logits, 1).astype(np.float32)
    ensemble, blended = prune(copies, sample, blended)
    if trend:  # It has shown its skill on later rows, whatever the members add.
        blended, trust = blended + trend.logits(sample.features[sample.validation]), 1.0
    return Trained(replace(ensemble, trend=trend), blended, trust)


def _linear(sample: Sample, encoding: Encoding) -> Job[list[LinearFit]]:
    (linears,) = yield [lambda: fit_linear(sample, encoding)]
    return linears


def _trees(
    examples: Examples, sample: Sample, folds: Folds, recipe: Recipe, seed: int
) -> Job[tuple[list[list[Forest]], np.ndarray]]:
    """Grow trees on the sample, and refit their leaves to the whole table if that is longer."""
    copies, logits = yield from boost(sample, recipe.trees, seed, recipe.surplus)
    if recipe.surplus == 1 or not (forests := copies[-1]):
        return copies, logits
    spans, training = examples.features.spans(), examples.only(folds.fold < 0)
    add_up = partial(leaf_residuals, forests, sample.objective, training)
    firsts = range(min(_PASS_TASKS, len(spans)))
    sums = yield [partial(add_up, spans[first::_PASS_TASKS]) for first in firsts]
    (forests,) = yield [partial(refit_leaves, forests, sample, np.sum(sums, axis=0))]
    return [forests], sample.validation_logits(forests)


def _perceptron(
    examples: Examples,
    sample: Sample,
    folds: Folds,
    recipe: Recipe,
    seed: int,
    log: TrainingLog,
    start: Perceptron | None = None,
) -> Job[tuple[Sequence[Perceptron], np.ndarray]]:
    """Train with early stopping. Returns the copies, and the validation rows' logits.

    This takes the steps of the trial or, if its result is given as the `start`, all the others.
    """
    first, last = (recipe.trial, 1.0) if start else (0.0, recipe.trial)
    if not start:
        rng = np.random.default_rng(seed)
        (start,) = yield [lambda: new_perceptron(examples, sample.objective, recipe, rng)]
    n_rounds, curve = min(_ROUNDS, recipe.steps), list[dict[str, float]]()
    steps = math.ceil((last - first) * recipe.steps / n_rounds)

    def rounds(copy: int) -> Rounds:
        rng = np.random.default_rng(seed + copy + bool(first))
        trainer = Trainer(start, sample.objective, recipe, rng, sample.signs)
        training = examples.only(folds.fold != copy)
        validation = sample.features[sample.validation_of(copy)]
        for done in range(n_rounds):
            loss = trainer.run(training, (done / n_rounds, (done + 1) / n_rounds), steps)
            if copy == folds.copies - 1:
                rows = (first * recipe.steps + (done + 1) * steps) * recipe.batch
                curve.append({"epoch": rows / len(folds.fold), "loss": loss})
            yield (perceptron := trainer.perceptron).logits(validation), perceptron

    def validation_loss(logits: np.ndarray) -> float:
        done = sum("held_out_loss" in point for point in curve)
        log.show(PROGRESS * (first + (last - first) * (done + 1) / n_rounds))
        curve[done]["held_out_loss"] = min(sample.loss(factor * logits) for factor in _TEMPERATURES)
        return curve[done]["held_out_loss"]

    copies = [rounds(copy) for copy in range(folds.copies)]
    best = yield from early_stopping(copies, validation_loss, _PATIENCE)
    for point in curve:
        log.record(**point)
    return best.states, best.logits
