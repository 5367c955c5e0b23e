"""Training the members side by side, and blending them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crsom.predictors.blend import blend
from crsom.predictors.ensemble.early_stopping import Rounds, early_stopping
from crsom.predictors.ensemble.linear import Linear, fit_linear
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.examples import Examples, Folds, Sample
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.perceptron.trainer import Trainer
from crsom.predictors.trees.boosting import boost
from crsom.runtime.threads import Job, run_jobs
from crsom.runtime.training_log import TrainingLog
from crsom.tasks.objective import Objective

_OF_LINEAR = 0.1
_START_ROWS = 2_000
_ROUNDS, _PATIENCE = 10, 3
# A perceptron that is merely too sure of itself may still be improving, and the blend will cool it.
_TEMPERATURES = 1.0, 0.85, 0.7
# The share of the progress bar that the encoder takes, leaving the rest to the map.
PROGRESS = 0.8


class Trained(NamedTuple):
    ensemble: Ensemble
    #: The blend's logits for the sample's judges, from copies that did not train on them.
    held_out: np.ndarray
    #: From 0 to 1, how sure it is that anything was learned.
    trust: float


def new_trainer(
    examples: Examples,
    objective: Objective,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Callable[[int], Trainer]:
    """Makes, from a seed, the trainer of a new perceptron. All of them share their inputs."""
    sample = examples.features.gather(examples.spread(min(_START_ROWS, recipe.sample_rows // 4)))
    fixed = inputs.start(sample, examples.features.encoding)
    start = Perceptron.start(fixed, recipe.widths, objective.width, rng)
    return lambda seed: Trainer(start, objective, recipe, np.random.default_rng(seed))


def train_ensemble(
    examples: Examples,
    sample: Sample,
    folds: Folds,
    recipe: Recipe,
    rng: np.random.Generator,
    log: TrainingLog,
    n_jobs: int | None,
    *,
    alone: bool = False,
    perceptron: Perceptron | None = None,
) -> Trained:
    """Train the perceptron, unless one is given, and the others, unless it is to be `alone`."""
    encoding, seed = examples.features.encoding, int(rng.integers(2**62))
    jobs: list[Job] = [_perceptron(examples, sample, folds, recipe, seed, log, perceptron)]
    if not alone and len(sample.validation):
        jobs.append(_linear(sample, examples))
        if recipe.trees:
            jobs.append(boost(sample, recipe.trees, seed))
    (perceptron, own), *others = run_jobs(jobs, n_jobs)
    linears = others[0] if others else []
    forests, of_trees = others[1] if others[1:] else ([], 0 * own)
    of_forests = 0.5 if forests else 0.0
    logits = np.array([*(held for _, held in linears), of_trees, own])
    usual = np.array([*[_OF_LINEAR] * len(linears), of_forests, 1 - of_forests])
    usual /= usual.sum()
    validation = sample.validation
    judged = logits, sample.encoded[validation], sample.weights[validation]
    shares, trust = blend(sample.objective, *judged, usual, encoding.width)
    linear, of_linear = None, shares[:-2].sum()
    if of_linear:
        linear = Linear.mixed([member for member, _ in linears], shares[:-2] / of_linear)
    trusted = float(of_linear), *shares[-2:].tolist()
    assert perceptron
    ensemble = Ensemble(linear, forests if trusted[1] else [], perceptron, trusted, encoding.owners)
    return Trained(ensemble, np.tensordot(shares, logits, 1).astype(np.float32), trust)


def _linear(sample: Sample, examples: Examples) -> Job[list[tuple[Linear, np.ndarray]]]:
    (found,) = yield [lambda: fit_linear(sample, examples.features.encoding)]
    return found


def _perceptron(
    examples: Examples,
    sample: Sample,
    folds: Folds,
    recipe: Recipe,
    seed: int,
    log: TrainingLog,
    given: Perceptron | None,
) -> Job[tuple[Perceptron, np.ndarray]]:
    if given:
        return given, given.logits(sample.features[sample.validation])
    objective, rng = sample.objective, np.random.default_rng(seed)
    copies, limit = range(folds.copies), len(folds.fold)
    (make,) = yield [lambda: new_trainer(examples, objective, recipe, rng)]
    count, curve = min(_ROUNDS, recipe.steps), list[dict[str, float]]()
    steps = -(-recipe.steps // count)

    def rounds(copy: int) -> Rounds:
        trainer, training = make(seed + copy), examples.only(folds.fold != copy)
        held = sample.features[sample.held(copy)]
        for done in range(count):
            loss = trainer.run(training, (done / count, (done + 1) / count), steps)
            if copy == copies[-1]:
                curve.append({"epoch": (done + 1) * steps * recipe.batch / limit, "loss": loss})
            yield (now := trainer.perceptron).logits(held), now

    def loss(logits: np.ndarray) -> float:
        done = sum("held_out_loss" in point for point in curve)
        log.show(PROGRESS * (done + 1) / count)
        found = min(sample.loss(temperature * logits) for temperature in _TEMPERATURES)
        curve[done]["held_out_loss"] = found
        return found

    best = yield from early_stopping([rounds(copy) for copy in copies], loss, _PATIENCE)
    for point in curve:
        log.record(**point)
    return best.states[-1], best.logits
