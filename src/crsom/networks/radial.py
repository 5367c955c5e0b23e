"""The papers' trained networks: maps of restricted radial basis functions under an output layer."""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, softmax

from crsom.lattice.grid import Grid
from crsom.lattice.online_rule import RadialLayer, propagate
from crsom.networks.kohonen import Network
from crsom.runtime.deferred import deferrable
from crsom.runtime.records import record


@deferrable("layer_colours")
@record("grids sizes shown squared link rates ranges colours=layer_colours")
class RadialNetwork(Network):
    """One of its maps is `shown`: that one is `grid`, and has the weights "prototypes"."""

    kind = "restricted"
    #: Each map's grid and its neighbourhood's size, from the input upward.
    grids: list[Grid]
    sizes: list[float]
    shown: int
    #: Whether the neighbourhood falls with the square of the distance on the grid.
    squared: bool
    #: What follows the output layer's sums: "softmax", "sigmoids" or "reconstruction".
    link: str
    #: The learning rates η1 and η2 that "auto" stands for.
    rates: tuple[float, ...]
    #: For a reconstruction, (2, features): what outputs of 0 and 1 stand for.
    ranges: np.ndarray | None = None
    #: For classes, each map's (units, classes): the mean prediction for the rows that a unit wins.
    layer_colours: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        layers: list[RadialLayer],
        output: np.ndarray,
        thresholds: np.ndarray,
        link: str,
        rates: tuple[float, ...],
        relevance: np.ndarray | None = None,
    ) -> Self:
        """The network that shows the last of `layers`."""
        top, grids = len(layers) - 1, [layer.grid for layer in layers]
        weights = {weights_name(at, top): layer.prototypes for at, layer in enumerate(layers)}
        weights |= {"output": output, "thresholds": thresholds}
        weights |= {} if relevance is None else {"relevance": relevance}
        sizes = [layer.size for layer in layers]
        return cls(grids[top], weights, grids, sizes, top, bool(layers[0].squared), link, rates)

    def showing(self, depth: int) -> Self:
        """The same network, with another of its maps shown."""
        names = {
            weights_name(at, self.shown): weights_name(at, depth) for at in range(len(self.grids))
        }
        weights = {names.get(name, name): array for name, array in self.weights.items()}
        return replace(self, grid=self.grids[depth], weights=weights, shown=depth)

    @property
    def layers(self) -> list[RadialLayer]:
        return [
            RadialLayer(grid, self.weights[weights_name(at, self.shown)], size, self.squared)
            for at, (grid, size) in enumerate(zip(self.grids, self.sizes, strict=True))
        ]

    @property
    def depth(self) -> int:
        return self.shown

    @property
    def has_codebook(self) -> bool:
        return self.shown == 0 and self.relevance is None

    @property
    def relevance(self) -> np.ndarray | None:
        """(features,): a factor on each feature before the first map reads it, if it was tuned."""
        return self.weights.get("relevance")

    @property
    def unit_outputs(self) -> np.ndarray | None:
        return self.layer_colours[self.shown] if self.layer_colours else None

    def embed(self, features: np.ndarray) -> np.ndarray:
        scaled = features if self.relevance is None else features * self.relevance
        return propagate(scaled, self.layers[: self.shown])

    def output(self, points: np.ndarray) -> np.ndarray:
        sums = propagate(points, self.layers[self.shown :], self.weights["output"])
        sums = sums - self.weights["thresholds"]
        if self.link == "reconstruction":
            return expit(sums)
        # Sigmoids are normalised through their logarithms, since all of them may round to zero.
        return softmax(sums if self.link == "softmax" else log_expit(sums), axis=1)

    def shapes(self, n_features: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        widths = [n_features, *(layer.grid.n_units for layer in self.layers)]
        n_outputs = n_outputs or n_features
        maps = {
            weights_name(at, self.shown): (widths[at + 1], widths[at])
            for at in range(len(self.grids))
        }
        scales = {} if self.relevance is None else {"relevance": (n_features,)}
        return maps | scales | {"output": (widths[-1], n_outputs), "thresholds": (n_outputs,)}


def weights_name(depth: int, shown: int) -> str:
    return "prototypes" if depth == shown else f"layer_{depth}"
