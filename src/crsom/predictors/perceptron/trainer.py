"""The perceptron's one training loop. A fit, a stream and a cluster each run stretches of it."""

from collections.abc import Iterator

import numpy as np

from crsom.predictors.adam import Adam, Rule, rate_decay
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.examples import Examples
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.backpropagation import Layers, Workspace, descend
from crsom.predictors.perceptron.forward import Perceptron, layer_scale
from crsom.runtime.compiled import kernel
from crsom.tasks.links import LOGIT
from crsom.tasks.objective import Objective

# Fresh random numbers would cost more than the network does. So one pool is drawn for a whole fit,
# and each row reads a stretch of it from one of this many starts.
_STARTS = 1 << 14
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


def _rules(start: Perceptron, recipe: Recipe) -> dict[str, Rule]:
    """Each rate is a small share of its weights' usual size."""
    rules = {"relevance": Rule(0.02), "offset": Rule(0.01)}
    rules["output"] = Rule(0.05 / start.widths[-1] ** 0.5, recipe.decay)
    for depth in range(len(start.widths)):
        rate = 0.065 * layer_scale(start.weights, depth)
        rules |= {f"hidden_{depth}": Rule(rate, recipe.decay), f"bias_{depth}": Rule(0.01)}
    return rules


class Trainer:
    """Trains a copy of a perceptron, keeping Adam's moments from one stretch to the next."""

    def __init__(
        self, start: Perceptron, objective: Objective, recipe: Recipe, rng: np.random.Generator
    ):
        self.objective, self.recipe, self.rng, self._start = objective, recipe, rng, start
        self.adam = Adam(start.weights, _rules(start, recipe))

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
        done = 0
        for given, encoded in self._blocks(examples, steps * batch):
            own = slice(done, done + len(given) // batch)
            done = own.stop
            descend(work, given, encoded, self.adam.state, schedule[own])
        return float(self.objective.loss(work.values[-1], encoded[-batch:]).mean())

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
            link=self.objective.link,
            prior=self.objective.prior.astype(np.float32),
        )

    def _blocks(self, examples: Examples, n_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The inputs and the ideal of `n_rows` in all."""
        objective, batch, fixed = self.objective, self.recipe.batch, self._start.weights
        examples, noise = examples.only(objective.known(examples.truth)), 0.0
        encoding = examples.features.encoding
        if objective.link == LOGIT and encoding.n_scaled >= max(
            _MANY_NUMBERS, 0.9 * encoding.width
        ):
            noise = _NOISE
        pool = self.rng.standard_normal((_STARTS + encoding.width) * bool(noise), np.float32)
        pool *= noise * inputs.usual_spread(fixed)
        for index in examples.order(batch, self.rng):
            if not len(index := index[:n_rows]):
                return
            n_rows -= len(index)
            features, truth = examples.features.take(index), examples.truth[index]
            if noise:
                starts = self.rng.integers(_STARTS, size=len(index))
                noisy = np.empty_like(features)
                _add_noise(features, pool, starts, noisy)
                features = noisy
            encoded = np.ascontiguousarray(objective.encoded(truth))
            yield inputs.expand(fixed, features, fixed["gains"]), encoded
