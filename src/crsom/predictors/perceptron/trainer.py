"""The perceptron's one training loop. A fit, a stream and a cluster each run stretches of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crsom.predictors.adam import Adam, Rule, rate_decay
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.examples import Examples
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.backpropagation import Layers, Workspace, descend
from crsom.predictors.perceptron.forward import Perceptron, layer_scale
from crsom.predictors.perceptron.pseudolabels import POOL_ROWS, PseudoLabeller
from crsom.runtime.compiled import kernel
from crsom.tasks.links import LOGIT
from crsom.tasks.objective import Objective

# Fresh random numbers would cost more than the network does. So one pool is drawn for a whole fit,
# and each row reads a stretch of it from one of this many starts.
_STARTS = 1 << 14
# Guessed labels are trusted from this share of training on, under noise of this many spreads.
_GUESSING, _GUESSING_NOISE = 0.2, 0.5
# A table of so many numbers, such as pixels, tells its classes in many ways at once. Noise of this
# many spreads makes the perceptron use them all. Among few columns it only blurs the borders.
_MANY_NUMBERS, _NOISE = 48, 0.3
# The weights that are kept are an average over about this share of training.
_AVERAGED = 0.1


@kernel
def _add_noise(features: np.ndarray, pool: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(features)):
        given, noise, shaken = features[row], pool[starts[row] :], out[row]
        for place in range(len(given)):
            shaken[place] = given[place] + noise[place]


def _rules(start: Perceptron, objective: Objective, recipe: Recipe) -> dict[str, Rule]:
    """Each rate is a small share of its weights' usual size."""
    reach = (
        0.08 if objective.link == LOGIT else 0.024
    )  # log odds range wider than standardised values
    rules = {"relevance": Rule(0.02), "offset": Rule(0.01)}
    rules["output"] = Rule(reach / start.widths[-1] ** 0.5, recipe.decay)
    for depth in range(len(start.widths)):
        rate = (0.05 if depth else 0.08) * layer_scale(start.weights, depth)
        rules |= {f"hidden_{depth}": Rule(rate, recipe.decay), f"bias_{depth}": Rule(0.01)}
    return rules


class Trainer:
    """Trains a copy of a perceptron, keeping Adam's moments from one stretch to the next."""

    def __init__(
        self, start: Perceptron, objective: Objective, recipe: Recipe, rng: np.random.Generator
    ):
        self.objective, self.recipe, self.rng, self._start = objective, recipe, rng, start
        self.adam = Adam(start.weights, _rules(start, objective, recipe))
        kept = rng.random(_STARTS + max(start.widths), np.float32) > recipe.dropout
        self._boost = np.float32(1 / (1 - recipe.dropout))
        self._kept = kept * self._boost

    @property
    def perceptron(self) -> Perceptron:
        """As it stands, with its weights averaged over the latest steps."""
        return Perceptron(self._start.weights | self.adam.average())

    def run(
        self, examples: Examples, span: tuple[float, float], steps: int, pace: float = 1.0
    ) -> float:
        """Take `steps` from one share of the schedule to another. Returns the last mean loss."""
        work, batch = self.workspace(), self.recipe.batch
        paces = pace * rate_decay(np.linspace(*span, steps, endpoint=False))
        schedule = self.adam.schedule(paces, _AVERAGED * steps / (span[1] - span[0] or 1))
        starts = self.rng.integers(_STARTS, size=_STARTS + batch)
        firsts = self.rng.integers(_STARTS, size=(steps, len(self._start.widths)))
        done = 0
        for given, encoded in self._blocks(examples, steps * batch, guessing=span[1] > _GUESSING):
            own = slice(done, done + len(given) // batch)
            done = own.stop
            descend(work, given, encoded, starts, firsts[own], self.adam.state, schedule[own])
        known = ~np.isnan(encoded := encoded[-batch:]).all(axis=1)
        losses = self.objective.loss(work.values[-1][known], encoded[known])
        return float(losses.sum() / max(known.sum(), 1))

    def workspace(self) -> Workspace:
        """On Adam's weights and gradients."""
        sources, hidden = inputs.sources(self._start.weights), self._start.widths
        shapes = [
            (self.recipe.batch, width) for width in (len(sources), *hidden, self.objective.width)
        ]
        return Workspace(
            weights=Layers.of(self.adam.weights, len(hidden)),
            gradients=Layers.of(self.adam.gradients, len(hidden)),
            values=tuple(np.empty(shape, np.float32) for shape in shapes),
            errors=tuple(np.empty(shape, np.float32) for shape in shapes),
            sources=sources,
            kept=self._kept,
            boost=self._boost,
            link=self.objective.link,
            prior=self.objective.prior.astype(np.float32),
        )

    def _blocks(
        self, examples: Examples, n_rows: int, guessing: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The inputs and the ideal of `n_rows` in all."""
        objective, batch, fixed = self.objective, self.recipe.batch, self._start.weights
        known, labeller, noise = objective.known(examples.truth), None, 0.0
        encoding = examples.features.encoding
        if objective.link == LOGIT and encoding.n_scaled >= max(
            _MANY_NUMBERS, 0.9 * encoding.width
        ):
            noise = _NOISE
        if guessing and self.recipe.guesses and not known.all():
            labeller = PseudoLabeller(examples.features.gather(examples.spread(POOL_ROWS)))
            noise = _GUESSING_NOISE
            # Rows without a label fill at most half of each batch.
            share = min(examples.weights[known].sum() / examples.weights[~known].sum(), 1)
            examples = replace(examples, weights=examples.weights * np.where(known, 1, share))
        else:
            examples = examples.only(known)
        pool = self.rng.standard_normal((_STARTS + encoding.width) * bool(noise), np.float32)
        pool *= noise * inputs.usual_spread(fixed)
        for index in examples.order(batch, self.rng):
            if not len(index := index[:n_rows]):
                return
            n_rows -= len(index)
            features, truth = examples.features.take(index), examples.truth[index]
            if labeller:
                truth = labeller.complete(self._predict, features, truth)
            if noise:
                starts = self.rng.integers(_STARTS, size=len(index))
                noisy = np.empty_like(features)
                _add_noise(features, pool, starts, noisy)
                features = noisy
            encoded = np.ascontiguousarray(objective.encoded(truth))
            yield inputs.expand(fixed, features, fixed["gains"]), encoded

    def _predict(self, features: np.ndarray) -> np.ndarray:
        now = Perceptron(self._start.weights | self.adam.weights)
        return self.objective.outputs(now.logits(features) + self.objective.prior)
