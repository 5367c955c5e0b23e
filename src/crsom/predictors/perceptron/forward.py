"""The perceptron member: ReLU layers on the inputs, as it predicts and explains."""

from functools import cached_property
from itertools import count, takewhile
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from crsom.predictors.perceptron import inputs
from crsom.predictors.predictor import Weights
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record


@kernel
def _mean_secants(
    sums: np.ndarray, others: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """ReLU's slope from each of the `others`' sums to each row's, averaged by their `shares`."""
    for row in range(len(sums)):
        own, slope = sums[row], out[row]
        for other in range(len(others)):
            theirs = others[other]
            for unit in range(len(own)):
                rise = abs(max(own[unit], np.float32(0)) - max(theirs[unit], np.float32(0)))
                slope[unit] += (
                    shares[other] * rise / (abs(own[unit] - theirs[unit]) + np.float32(1e-12))
                )


def layer_scale(weights: Weights, depth: int) -> float:
    """The usual size of a hidden layer's weights. A row of inputs has a length of about 2."""
    return float(np.sqrt(2 / len(weights[f"hidden_{depth}"]))) if depth else 0.6


@record("weights")
class Perceptron:
    weights: Weights

    @classmethod
    def start(
        cls, fixed: Weights, widths: tuple[int, ...], n_outputs: int, rng: np.random.Generator
    ) -> Self:
        """On the inputs `fixed`. Its outputs start at zero, so it starts by knowing nothing."""
        shapes = _shapes(len(fixed["gains"]), widths, n_outputs)
        weights = fixed | {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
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
        """The shapes that `weights` must have."""
        fixed = inputs.shapes(self.weights, n_features)
        return fixed | _shapes(fixed["gains"][0], self.widths, n_outputs)

    @cached_property
    def _gains(self) -> np.ndarray:
        return inputs.gains(self.weights)

    def inputs(self, features: np.ndarray) -> np.ndarray:
        return inputs.expand(self.weights, features, self._gains)

    def _sums(self, given: np.ndarray) -> list[np.ndarray]:
        """What enters each layer's ReLU, for these inputs."""
        sums: list[np.ndarray] = []
        for depth in range(len(self.widths)):
            below = np.maximum(sums[-1], 0) if depth else given
            sums.append(below @ self.weights[f"hidden_{depth}"])
            sums[-1] += self.weights[f"bias_{depth}"]
        return sums

    def hidden(self, given: np.ndarray) -> np.ndarray:
        """The last hidden layer, for these inputs."""
        last = self._sums(given)[-1]
        return np.maximum(last, 0, out=last)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self.hidden(self.inputs(features)) @ self.weights["output"] + self.weights["offset"]

    @cached_property
    def _own(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs that belong to one feature, those features, and the first layer on them alone.

        A score is a sum of features, so its weights are passed back to them.
        """
        weights, (width, scores) = self.weights, self.weights["axes"].shape
        own = np.r_[:width, width + scores : len(self._gains)]
        first, through = weights["hidden_0"][own], slice(width, width + scores)
        mixing = weights["axes"] * self._gains[through] / self._gains[:width, None]
        first[:width] += mixing @ weights["hidden_0"][through]
        return own, inputs.sources(weights)[own], first

    def attributions(
        self, features: np.ndarray, others: np.ndarray, shares: np.ndarray, owners: np.ndarray
    ) -> np.ndarray:
        """(n, columns, width): each column's part in the logits, beside those of `others` (inputs).

        This is DeepLIFT's rescale rule (Shrikumar and others, 2017), with each unit's slope
        averaged over the others by their `shares`.
        """
        given, (own, sources, first) = self.inputs(features), self._own
        slopes = self.weights["output"].T[None]
        layers = zip(self._sums(given), self._sums(others), strict=True)
        for depth, (sums, theirs) in reversed(list(enumerate(layers))):
            _mean_secants(sums, theirs, shares, secants := np.zeros_like(sums))
            slopes, below = (
                slopes * secants[:, None],
                self.weights[f"hidden_{depth}"] if depth else first,
            )
            slopes = (slopes.reshape(-1, slopes.shape[2]) @ below.T).reshape(*slopes.shape[:2], -1)
        slopes *= (given - shares @ others)[:, None, own]
        columns = csr_array((np.ones(len(own), np.float32), (np.arange(len(own)), owners[sources])))
        return (
            (slopes.reshape(-1, len(own)) @ columns).reshape(*slopes.shape[:2], -1).swapaxes(1, 2)
        )


def _shapes(n_inputs: int, widths: tuple[int, ...], n_outputs: int) -> dict[str, tuple[int, ...]]:
    sizes, shapes = (n_inputs, *widths), dict[str, tuple[int, ...]]()
    for depth, width in enumerate(widths):
        shapes |= {f"hidden_{depth}": (sizes[depth], width), f"bias_{depth}": (width,)}
    return shapes | {"output": (sizes[-1], n_outputs), "offset": (n_outputs,)}
