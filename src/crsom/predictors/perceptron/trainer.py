"""The perceptron's training loop, which `fit`, streams and Dask replicas all run parts of."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crsom.predictors.adam import Adam, Rule, rate_decay
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.examples import Examples
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.backpropagation import Layers, Workspace, descend
from crsom.predictors.perceptron.forward import Perceptron, layer_scale
from crsom.tasks.links import LOGIT
from crsom.tasks.objective import Objective

# A classifier of many numbers, such as pixels, is regularised by Gaussian input noise of this many
# standard deviations. Among few columns, noise would only blur the classes' borders.
_NOISE = 0.3
# Fresh noise for every row would cost more than the network does. So one pool of it is drawn, and
# each row reads a stretch that begins at one of this many random offsets.
_OFFSETS = 1 << 14
# The weights that are kept are a moving average over about this share of training.
_AVERAGED = 0.05
# Under monotone constraints the hidden units take these signs in turn, where 0 is unconstrained.
_UNIT_SIGNS = 1, -1, 0


def _weight_signs(start: Perceptron, signs: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the `Rule.signs` of each layer's matrix that keep the logit monotone in the features.

    A hidden unit may only rise with the logit, or only fall, or must ignore the features that have
    `signs`. Then every path from such a feature to the logit has that feature's sign.
    """
    below = np.pad(signs, (0, start.weights["axes"].shape[1]))[inputs.sources(start.weights)]
    for width in *start.widths, 1:
        units = np.resize(_UNIT_SIGNS, width)
        yield np.where(below[:, None], np.outer(below, np.where(units, units, np.nan)), 0)
        below = units * signs.any()


def _rules(start: Perceptron, weight_decay: float, signs: np.ndarray) -> dict[str, Rule]:
    """Set the learning rates. A matrix's is a small share of its weights' usual magnitude."""
    rules = {"relevance": Rule(0.05), "offset": Rule(0.01)}
    *of_hidden, of_output = _weight_signs(start, signs)
    rules["output"] = Rule(0.05 / start.widths[-1] ** 0.5, weight_decay, of_output)
    for depth, of_layer in enumerate(of_hidden):
        rate = 0.065 * layer_scale(start.weights, depth)
        rules |= {
            f"hidden_{depth}": Rule(rate, weight_decay, of_layer),
            f"bias_{depth}": Rule(0.01),
        }
    return rules


class Trainer:
    """Trains a copy of a perceptron, keeping Adam's moments from one run to the next."""

    def __init__(
        self,
        start: Perceptron,
        objective: Objective,
        recipe: Recipe,
        rng: np.random.Generator,
        signs: np.ndarray,
    ):
        self.objective, self.recipe, self.rng, self._start = objective, recipe, rng, start
        self.adam = Adam(start.weights, _rules(start, recipe.weight_decay, signs))

    @property
    def perceptron(self) -> Perceptron:
        """The perceptron as it stands, with its weights averaged over the latest steps."""
        return Perceptron(self._start.weights | self.adam.average())

    def run(
        self, examples: Examples, span: tuple[float, float], steps: int, rate_factor: float = 1.0
    ) -> float:
        """Take `steps` of Adam, and return the last batch's mean loss.

        `span` is the stretch of the learning rate's schedule that they cover, within 0 to 1.
        """
        work, batch, done = self.workspace(), self.recipe.batch, 0
        rate_factors = rate_factor * rate_decay(np.linspace(*span, steps, endpoint=False))
        schedule = self.adam.schedule(rate_factors, _AVERAGED * steps / (span[1] - span[0] or 1))
        for expanded, encoded in self._blocks(examples, steps * batch):
            first, done = done, done + len(expanded) // batch
            descend(work, expanded, encoded, self.adam.state, schedule[first:done])
        return float(self.objective.loss(work.values[-1], encoded[-batch:]).mean())

    def workspace(self) -> Workspace:
        """Allocate a batch's buffers, beside views of Adam's weights and gradients."""
        sources, hidden = inputs.sources(self._start.weights), self._start.widths
        widths, batch = (len(sources), *hidden, self.objective.width), self.recipe.batch
        return Workspace(
            weights=Layers.of(self.adam.weights, len(hidden)),
            gradients=Layers.of(self.adam.gradients, len(hidden)),
            values=tuple(np.empty((batch, width), np.float32) for width in widths),
            errors=tuple(np.empty((batch, width), np.float32) for width in widths),
            sources=sources,
            link=self.objective.link,
            prior=self.objective.prior.astype(np.float32),
        )

    def _blocks(self, examples: Examples, n_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield blocks of inputs and encoded targets, for `n_rows` labelled rows in all."""
        objective, encoding, fixed = self.objective, examples.features.encoding, self._start.weights
        is_dense = encoding.n_scaled >= max(inputs.MANY_NUMBERS, 0.9 * encoding.width)
        is_noisy = is_dense and objective.link == LOGIT
        pool = self.rng.standard_normal((_OFFSETS + encoding.width) * is_noisy, np.float32)
        pool *= _NOISE * inputs.usual_spread(fixed)
        labelled = examples.only(objective.known(examples.truth))
        for index in labelled.order(self.recipe.batch, self.rng):
            if not len(index := index[:n_rows]):
                return
            n_rows -= len(index)
            features = examples.features.take(index)
            if is_noisy:
                starts = self.rng.integers(_OFFSETS, size=len(index))
                features = features + sliding_window_view(pool, encoding.width)[starts]
            encoded = np.ascontiguousarray(objective.encoded(examples.truth[index]))
            yield inputs.expand(fixed, features, fixed["gains"]), encoded
