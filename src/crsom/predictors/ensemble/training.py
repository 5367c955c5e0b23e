"""Training the three members in parallel, and blending them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from crsom.data.encoding import Encoding
from crsom.predictors.blend import blend
from crsom.predictors.ensemble.early_stopping import Rounds, early_stopping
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
from crsom.runtime.threads import Job, run_jobs
from crsom.runtime.training_log import TrainingLog
from crsom.tasks.objective import Objective
from crsom.tasks.values.deviance import Deviance

# Each linear model's prior share of the blend, where the trees and the perceptron have 1 in all.
_LINEAR_SHARE = 0.1
# The perceptron's principal axes and quantile ramps are learned from at most this many rows.
_INPUT_ROWS = 2_000
# Its steps are cut into this many rounds, and early stopping waits this many for an improvement.
_ROUNDS, _PATIENCE = 10, 3
# Early stopping scores its logits times the best of these factors. A perceptron that is merely
# overconfident may still be improving, and the blend will scale its logits down.
_TEMPERATURES = 1.0, 0.85, 0.7
#: The share of the progress bar that the ensemble takes, leaving the rest to the map.
PROGRESS = 0.8


class Trained(NamedTuple):
    """An ensemble, and what its validation rows showed."""

    ensemble: Ensemble
    #: The blend's out-of-fold logits for the sample's validation rows, without the prior.
    validation_logits: np.ndarray
    #: From 0 to 1, how clearly it beat a constant prediction.
    trust: float


def new_trainer(
    examples: Examples, objective: Objective, recipe: Recipe, rng: np.random.Generator
) -> Callable[[int], Trainer]:
    """Return a function that makes a trainer from a seed. All start from the same weights."""
    sample = examples.features.gather(examples.spread(min(_INPUT_ROWS, recipe.sample_rows // 4)))
    input_layer = inputs.start(sample, examples.features.encoding)
    start = Perceptron.start(input_layer, recipe.widths, objective.width, rng)
    signs = examples.features.encoding.signs
    return lambda seed: Trainer(start, objective, recipe, np.random.default_rng(seed), signs)


def train_ensemble(
    examples: Examples,
    sample: Sample,
    folds: Folds,
    recipe: Recipe,
    rng: np.random.Generator,
    log: TrainingLog,
    n_jobs: int | None,
    perceptron_only: bool = False,
    pretrained: Perceptron | None = None,
) -> Trained:
    """Train the members, blend and prune them. A `pretrained` perceptron is used as it is."""
    encoding, seed = examples.features.encoding, int(rng.integers(2**62))
    objective = cast(Deviance, sample.objective)  # Only that objective has trends.
    if trend := None if perceptron_only or pretrained else learn_trend(sample, encoding):
        examples = detrended(examples, objective, trend)
        sample = replace(sample, encoded=objective.encoded(examples.truth[sample.index]))
    jobs: list[Job] = [_perceptron(examples, sample, folds, recipe, seed, log, pretrained)]
    if not perceptron_only and len(sample.validation):
        jobs.append(_linear(sample, encoding))
        if recipe.trees:
            jobs.append(boost(sample, recipe.trees, seed))
    (perceptrons, of_perceptron), *others = run_jobs(jobs, n_jobs)
    linears = others[0] if others else []
    forests, of_trees = others[1] if others[1:] else ([[]] * folds.copies, 0 * of_perceptron)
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


def _perceptron(
    examples: Examples,
    sample: Sample,
    folds: Folds,
    recipe: Recipe,
    seed: int,
    log: TrainingLog,
    pretrained: Perceptron | None,
) -> Job[tuple[Sequence[Perceptron], np.ndarray]]:
    """Train with early stopping. Returns the copies, and the validation rows' logits."""
    if pretrained:
        return [pretrained] * folds.copies, pretrained.logits(sample.features[sample.validation])
    rng = np.random.default_rng(seed)
    (make_trainer,) = yield [lambda: new_trainer(examples, sample.objective, recipe, rng)]
    n_rounds, curve = min(_ROUNDS, recipe.steps), list[dict[str, float]]()
    steps = -(-recipe.steps // n_rounds)

    def rounds(copy: int) -> Rounds:
        trainer, training = make_trainer(seed + copy), examples.only(folds.fold != copy)
        validation = sample.features[sample.validation_of(copy)]
        for done in range(n_rounds):
            loss = trainer.run(training, (done / n_rounds, (done + 1) / n_rounds), steps)
            if copy == folds.copies - 1:
                epoch = (done + 1) * steps * recipe.batch / len(folds.fold)
                curve.append({"epoch": epoch, "loss": loss})
            yield (perceptron := trainer.perceptron).logits(validation), perceptron

    def validation_loss(logits: np.ndarray) -> float:
        done = sum("held_out_loss" in point for point in curve)
        log.show(PROGRESS * (done + 1) / n_rounds)
        curve[done]["held_out_loss"] = min(sample.loss(factor * logits) for factor in _TEMPERATURES)
        return curve[done]["held_out_loss"]

    copies = [rounds(copy) for copy in range(folds.copies)]
    best = yield from early_stopping(copies, validation_loss, _PATIENCE)
    for point in curve:
        log.record(**point)
    return best.states, best.logits
