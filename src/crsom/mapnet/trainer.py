"""The one training loop. A fit, a warm start, a stream and a cluster each run stretches of it."""

import numpy as np

from crsom.core.monitor import Monitor
from crsom.core.neighbourhood import Neighbourhood, shrink
from crsom.mapnet import encoder
from crsom.mapnet.adam import Adam, Rule
from crsom.mapnet.examples import Examples
from crsom.mapnet.inputs import DIMENSIONS
from crsom.mapnet.layer import SHARPNESS
from crsom.mapnet.network import Network
from crsom.mapnet.noise import Noise
from crsom.mapnet.recipe import Recipe

# Moments of the schedule, as shares of training.
_WARM = 0.05
_GUESSING = 0.3
_COOLING = 1 / 3
#: By now the neighbourhood has its final size, and the layout is fixed.
ORDERED = 0.4

_FINAL_SIZE = 2.0
_LOUDEST_NOISE = 0.6
# The neighbourhood and the noise change slowly, so they are revised once in this many steps.
_REVISION = 4
_HISTORY_POINTS = 50


def neighbourhood_at(network: Network, progress: float) -> Neighbourhood:
    """From half the map down to a unit or two; less if that would blur whole territories."""
    grid = network.grid
    final = min(_FINAL_SIZE, max(grid.n_units / network.weights["values"].shape[1] / 8, 0.3))
    widest = max((max(grid.shape) / 2) ** 2, final)
    return Neighbourhood(grid, shrink(widest, final, progress / ORDERED))


def _rules(network: Network, recipe: Recipe) -> dict[str, Rule]:
    weights = network.weights
    dimensions = weights["prototypes"].shape[1]
    reach = np.sqrt(SHARPNESS / network.sharpness * DIMENSIONS / max(dimensions, DIMENSIONS))
    rules = {"prototypes": Rule(0.015 * float(reach)), "values": Rule(network.context.rate)}
    if not recipe.widths:
        return rules
    for depth in range(len(recipe.widths)):
        rate = 0.032 * encoder.hidden_scale(weights, depth)
        rules |= {f"hidden_{depth}": Rule(rate, recipe.hidden_decay), f"bias_{depth}": Rule(0.004)}
    start = weights["linear"].flatten()
    return rules | {
        "linear": Rule(0.012 / len(weights["centre"]) ** 0.5, recipe.decay, start),
        "output": Rule(0.004 / recipe.widths[-1] ** 0.5, recipe.decay),
        "relevance": Rule(recipe.relevance_rate),
        "noise": Rule(0.12),
        "sketch": Rule(0.05),
    }


class Trainer:
    """Trains a network's weights in place, keeping Adam's moments from one stretch to the next."""

    def __init__(self, network: Network, recipe: Recipe, rng: np.random.Generator) -> None:
        self.network, self.recipe, self.rng = network, recipe, rng
        self._adam = Adam(_rules(network, recipe))
        widest = max(len(network.weights.get("noise", ())), *recipe.widths or (0,))
        self._noise = Noise(rng, widest, recipe.dropout)
        self._final = neighbourhood_at(network, 1.0)
        self._recent_loss = 1.0

    def run(
        self,
        examples: Examples,
        start: float = 0.0,
        stop: float = 1.0,
        *,
        steps: int | None = None,
        monitor: Monitor | None = None,
        passes: float = 0.0,
    ) -> float:
        """Train from one share of the schedule to another, by default in that share of its steps.

        `passes` is how many epochs the history already holds; the new count is returned.
        """
        network, batch = self.network, self.recipe.batch
        steps = steps or max(round(self.recipe.steps * (stop - start)), 1)
        every = max(round(steps / _HISTORY_POINTS / (stop - start)), 1) if stop > start else steps
        step, losses = 0, []
        for features, targets in examples.blocks(steps, batch, self.rng):
            rows, known = network.widen(features), network.context.known(targets)
            for first in range(0, len(rows), batch):
                progress = start + (stop - start) * step / steps
                if step % _REVISION == 0:
                    neighbourhood = self._neighbourhood(progress)
                    if monitor:
                        if monitor.due(progress):
                            network.smooth(neighbourhood)
                        monitor.reach(progress)
                span = slice(first, first + batch)
                losses.append(
                    self._step(rows[span], targets[span], known[span], neighbourhood, progress)
                )
                step += 1
                if monitor and (step % every == 0 or step == steps):
                    epoch = passes + step * batch / len(examples.features)
                    monitor.record(epoch, loss=sum(losses) / len(losses))
                    losses.clear()
        network.smooth(self._neighbourhood(stop))
        return passes + steps * batch / len(examples.features)

    def _neighbourhood(self, progress: float) -> Neighbourhood:
        return self._final if progress >= ORDERED else neighbourhood_at(self.network, progress)

    def _step(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        known: np.ndarray,
        neighbourhood: Neighbourhood,
        progress: float,
    ) -> float:
        """One update. Returns the mean loss of the rows that had a target."""
        network, recipe, weights = self.network, self.recipe, self.network.weights
        if progress >= _GUESSING and not known.all():
            # Confident predictions for clean rows become targets for the same rows under noise.
            network.smooth(neighbourhood)
            targets[~known] = network.context.guess(network.mix(network.points(rows[~known])))
            known = network.context.known(targets)
        taken = self._adam.counts["values"]
        of_noise = network.has_encoder and taken % _REVISION == 0
        loss, gradients = network.gradients(
            rows, targets, neighbourhood, self._noise, of_noise=of_noise
        )
        loss /= max(np.count_nonzero(known), 1)
        self._recent_loss += max(0.05, 1 / (taken + 1)) * (loss - self._recent_loss)
        if of_noise:
            # Each column's noise grows until it costs a set share of the loss. So a column that
            # must be read exactly gets almost none, and a noisy table gets much.
            gradients["noise"] -= recipe.noise_price * (self._recent_loss + 0.05) * len(rows)
        warmth = (taken + 1) / min(_WARM * recipe.steps, 100)
        self._adam.step(weights, gradients, min(1.0, warmth, (1 - progress) / (1 - _COOLING)))
        if of_noise:
            np.clip(weights["noise"], -9, np.log(_LOUDEST_NOISE), out=weights["noise"])
        return loss
