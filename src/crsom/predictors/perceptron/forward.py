"""A multilayer perceptron with ReLU layers: its forward pass, and its attributions."""

from functools import cached_property
from itertools import count, takewhile
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from crsom.predictors.perceptron import inputs
from crsom.predictors.predictor import Weights
from crsom.runtime.affine import Affine
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record


@kernel
def _mean_secants(
    sums: np.ndarray, references: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """Add ReLU's slope between each row's pre-activations and each reference's, by `shares`."""
    for row in range(len(sums)):
        new, slope = sums[row], out[row]
        for at, old in enumerate(references):
            for unit in range(len(new)):
                rise = abs(max(new[unit], np.float32(0)) - max(old[unit], np.float32(0)))
                slope[unit] += shares[at] * rise / (abs(new[unit] - old[unit]) + np.float32(1e-12))


def layer_scale(weights: Weights, depth: int) -> float:
    """Return the standard deviation of a layer's initial weights, by He's rule.

    The first layer's is fixed, because a row of inputs has a length of about 2 at any width.
    """
    return float(np.sqrt(2 / len(weights[f"hidden_{depth}"]))) if depth else 0.6


@record("weights")
class Perceptron:
    """Its weights are those of `inputs`, "hidden_i" and "bias_i", and "output" and "offset"."""

    weights: Weights

    @classmethod
    def start(
        cls, input_layer: Weights, widths: tuple[int, ...], n_outputs: int, rng: np.random.Generator
    ) -> Self:
        """Initialise the layers above an input layer. The output starts at zero: the prior."""
        shapes = _shapes(len(input_layer["gains"]), widths, n_outputs)
        weights = input_layer | {
            name: np.zeros(shape, np.float32) for name, shape in shapes.items()
        }
        for depth in range(len(widths)):
            for name, scale in ("hidden", layer_scale(weights, depth)), ("bias", 0.3):
                array = weights[f"{name}_{depth}"]
                array += scale * rng.standard_normal(array.shape, np.float32)
        return cls(weights)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        names = takewhile(self.weights.__contains__, (f"bias_{depth}" for depth in count()))
        return tuple(len(self.weights[name]) for name in names)

    def shapes(self, n_features: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        """Return the shapes that `weights` must have."""
        input_layer = inputs.shapes(self.weights, n_features)
        return input_layer | _shapes(input_layer["gains"][0], self.widths, n_outputs)

    @cached_property
    def _gains(self) -> np.ndarray:
        return inputs.gains(self.weights)

    @cached_property
    def _axes(self) -> Affine:
        return Affine(self.weights["axes"])

    def inputs(self, features: np.ndarray) -> np.ndarray:
        return inputs.expand(self.weights, features, self._gains, self._axes)

    @cached_property
    def _layers(self) -> list[Affine]:
        names = [(f"hidden_{depth}", f"bias_{depth}") for depth in range(len(self.widths))]
        return [Affine(self.weights[w], self.weights[b]) for w, b in [*names, ("output", "offset")]]

    def sums(self, expanded: np.ndarray) -> list[np.ndarray]:
        """Compute each layer's pre-activations from the inputs. The last layer's are the logits."""
        sums = [self._layers[0](expanded)]
        for layer in self._layers[1:]:
            sums.append(layer(np.maximum(sums[-1], 0)))
        return sums

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self.sums(self.inputs(features))[-1]

    def without(self, dropped: np.ndarray) -> "Perceptron":
        """Return a copy that reads the `dropped` features, given as a mask, as their means."""
        axes, first = self.weights["axes"], self.weights["hidden_0"]
        unread = np.pad(dropped, (0, axes.shape[1]))[inputs.sources(self.weights)]
        zeroed = {"axes": axes * ~dropped[:, None], "hidden_0": first * ~unread[:, None]}
        return Perceptron(self.weights | zeroed)

    @cached_property
    def _direct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs other than principal scores, their features, and a first layer on just them.

        A score is a linear function of the features, so its weights can be folded into theirs.
        """
        weights, (width, scores) = self.weights, self.weights["axes"].shape
        direct = np.r_[:width, width + scores : len(self._gains)]
        first, of_scores = weights["hidden_0"][direct], slice(width, width + scores)
        mixing = weights["axes"] * self._gains[of_scores] / self._gains[:width, None]
        first[:width] += mixing @ weights["hidden_0"][of_scores]
        return direct, inputs.sources(weights)[direct], first

    def attributions(
        self, features: np.ndarray, references: np.ndarray, shares: np.ndarray, owners: np.ndarray
    ) -> np.ndarray:
        """(n, columns, width): each column's part in the logits, against some reference inputs.

        This is DeepLIFT's rescale rule (Shrikumar and others, 2017), with each unit's slope
        averaged over the `references` by their `shares`.
        """
        expanded, (direct, sources, first) = self.inputs(features), self._direct
        slopes, count = self.weights["output"].T[None], len(direct)
        layers = zip(self.sums(expanded)[:-1], self.sums(references)[:-1], strict=True)
        for depth, (sums, reference_sums) in reversed(list(enumerate(layers))):
            _mean_secants(sums, reference_sums, shares, secants := np.zeros_like(sums))
            slopes = slopes * secants[:, None]
            matrix = self.weights[f"hidden_{depth}"] if depth else first
            slopes = (slopes.reshape(-1, slopes.shape[2]) @ matrix.T).reshape(*slopes.shape[:2], -1)
        slopes *= (expanded - shares @ references)[:, None, direct]
        columns = csr_array((np.ones(count, np.float32), (np.arange(count), owners[sources])))
        return (slopes.reshape(-1, count) @ columns).reshape(*slopes.shape[:2], -1).swapaxes(1, 2)


def _shapes(n_inputs: int, widths: tuple[int, ...], n_outputs: int) -> dict[str, tuple[int, ...]]:
    sizes, shapes = (n_inputs, *widths), dict[str, tuple[int, ...]]()
    for depth, width in enumerate(widths):
        shapes |= {f"hidden_{depth}": (sizes[depth], width), f"bias_{depth}": (width,)}
    return shapes | {"output": (sizes[-1], n_outputs), "offset": (n_outputs,)}
