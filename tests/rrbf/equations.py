"""The papers' equations in plain float64 NumPy: the slow, obvious reference for the kernels."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Network:
    grids: list
    #: w for each layer, v and θ.
    prototypes: list
    weights: np.ndarray
    thresholds: np.ndarray
    softmax: bool = False
    squared: bool = False

    def layer(self, depth, x, bandwidth):
        """I, σ and h."""
        grid = self.grids[depth]
        distances = np.sum((x - self.prototypes[depth]) ** 2, axis=1)
        gaps = grid.distance(distances.argmin(), np.arange(grid.n_units))  # (1)
        neighbourhood = np.exp(-(gaps**2 if self.squared else gaps) / bandwidth)  # (3)
        return distances, neighbourhood, np.exp(-distances) * neighbourhood  # (2)

    def outputs(self, x, bandwidths):
        for depth, bandwidth in enumerate(bandwidths):
            x = self.layer(depth, x, bandwidth)[2]
        sums = x @ self.weights - self.thresholds  # (4)
        return np.exp(sums) / np.exp(sums).sum() if self.softmax else 1 / (1 + np.exp(-sums))  # (5)

    def loss(self, x, target, bandwidths):
        outputs = self.outputs(x, bandwidths)
        return -target @ np.log(outputs) if self.softmax else np.sum((outputs - target) ** 2) / 2

    def learn(self, x, target, bandwidth, output_rate, map_rate, regulates=True):
        """One row's step, for one map layer."""
        distances, neighbourhood, hidden = self.layer(0, x, bandwidth)
        outputs = self.outputs(x, [bandwidth])
        errors = (outputs - target) * (1 if self.softmax else outputs * (1 - outputs))  # (8)
        signals = -np.exp(-distances) * (self.weights @ errors) if regulates else 1  # (12)
        self.weights -= output_rate * np.outer(hidden, errors)  # (8)
        self.thresholds += output_rate * errors  # (9)
        pulls = map_rate * signals * neighbourhood
        self.prototypes[0] += pulls[:, None] * (x - self.prototypes[0])  # (13)


def random_network(grids, columns, outputs, rng, **options):
    widths = [columns, *(grid.n_units for grid in grids)]
    prototypes = [
        rng.normal(0, 0.6 / np.sqrt(width), (grid.n_units, width))
        for grid, width in zip(grids, widths, strict=False)
    ]
    weights, thresholds = rng.normal(0, 0.5, (widths[-1], outputs)), rng.normal(0, 0.5, outputs)
    return Network(grids, prototypes, weights, thresholds, **options)
