"""A network's weights, the layout in which kernels train them, and its forward pass."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from crsom.lattice import online_kernels as kernels
from crsom.lattice.grid import Grid
from crsom.runtime.compiled import EXP_FLOOR
from crsom.runtime.simd import WIDTH, tiled

# The forward pass works on blocks of about this many activations, and at least this many rows.
_BLOCK_CELLS, _MIN_BLOCK_ROWS = 1 << 17, 256


def _untiled(tiles: np.ndarray, units: int) -> np.ndarray:
    return tiles.swapaxes(1, 2).reshape(len(tiles) * WIDTH, -1)[:units].copy()


def _buffer(count: int) -> np.ndarray:
    return tiled(np.zeros((count, 1))).ravel()


@lru_cache(maxsize=16)
def _lattice(grid: Grid, squared: bool) -> kernels.Lattice:
    places = tiled(np.column_stack([grid.coordinates, np.arange(grid.n_units)]), kernels.FAR)
    width, height = grid.period.astype(np.float32) if grid.wrap else (kernels.FAR, kernels.FAR)
    return kernels.Lattice(places, grid.n_units, grid.columns, width, height, bool(squared))


@dataclass(frozen=True)
class RadialLayer:
    """One map of restricted radial basis functions."""

    grid: Grid
    #: (units, dimensions)
    prototypes: np.ndarray
    #: The neighbourhood's current bandwidth, s.
    size: float
    #: Whether the neighbourhood falls with the square of the distance on the grid.
    squared: bool

    def activate(self, points: np.ndarray) -> np.ndarray:
        """Equations 1–3: h, of shape (n, units), in the precision of `points`."""
        prototypes = self.prototypes.astype(points.dtype)
        centre = prototypes.mean(axis=0)  # so that columns far from zero keep their digits
        prototypes -= centre
        points = points - centre
        # Up to the exponential, this array holds −‖x − w‖², which is built up in place.
        activations = (2 * points) @ prototypes.T
        activations -= np.einsum("ud,ud->u", prototypes, prototypes)
        sigma = self.neighbourhoods(activations.argmax(axis=1))
        activations -= np.einsum("nd,nd->n", points, points)[:, None]
        np.exp(np.clip(activations, EXP_FLOOR, 0, out=activations), out=activations)
        activations *= sigma
        return activations

    def neighbourhoods(self, winners: np.ndarray) -> np.ndarray:
        """Equation 3: σ around each of the `winners`, of shape (n, units)."""
        lattice = _lattice(self.grid, self.squared)
        sigma = np.zeros((len(winners), len(lattice.places) * WIDTH), np.float32)
        kernels.neighbourhoods(lattice, winners, np.float32(self.size), sigma)
        return sigma[:, : self.grid.n_units]


def _tiled_layer(layer: RadialLayer) -> kernels.Layer:
    buffers = (_buffer(layer.grid.n_units) for _ in range(3))
    return kernels.Layer(_lattice(layer.grid, layer.squared), tiled(layer.prototypes), *buffers)


def propagate(
    points: np.ndarray, layers: list[RadialLayer], weights: np.ndarray | None = None
) -> np.ndarray:
    """Run the forward pass in blocks. Return the last activations, times any `weights`."""
    if not layers:
        return points
    step = max(_BLOCK_CELLS // max(layer.grid.n_units for layer in layers), _MIN_BLOCK_ROWS)
    parts = []
    for start in range(0, len(points), step):
        part = points[start : start + step]
        for layer in layers:
            part = layer.activate(part)
        parts.append(part if weights is None else part @ weights)
    return np.concatenate(parts)


class Learner:
    """Map layers and an output layer, kept in the kernels' tiled layout while they learn.

    Parameters
    ----------
    layers : list of RadialLayer
        From the input upward.
    weights : ndarray of shape (units, outputs)
    thresholds : ndarray of shape (outputs,)
    rate, softmax, regulates
        As in `kernels.OutputLayer`.
    """

    def __init__(
        self,
        layers: list[RadialLayer],
        weights: np.ndarray,
        thresholds: np.ndarray,
        rate: float = 0.0,
        softmax: bool = False,
        regulates: bool = False,
    ) -> None:
        self._initial, self._bandwidths = layers, [layer.size for layer in layers]
        self._layers = tuple(map(_tiled_layer, layers))
        padded = tiled(thresholds[:, None], kernels.FAR).ravel()
        target, errors = _buffer(len(thresholds)), _buffer(len(thresholds))
        self._output = kernels.OutputLayer(
            tiled(weights), padded, target, errors, np.float32(rate), softmax, regulates
        )
        #: How many weights one row may update.
        self.n_weights = weights.size + sum(layer.prototypes.size for layer in layers)

    def learn(
        self, points: np.ndarray, targets: np.ndarray, bandwidths: np.ndarray, rates: np.ndarray
    ) -> float:
        """Learn from rows in turn, and return the sum of their losses.

        `bandwidths` is s, of shape (layers, n), and `rates` is η2, of shape (n,).
        """
        arrays = [np.ascontiguousarray(a, np.float32) for a in (points, targets, bandwidths, rates)]
        self._bandwidths = bandwidths[:, -1].tolist()
        stack = self._layers if len(self._layers) > 1 else None
        return kernels.learn(self._layers[0], stack, self._output, *arrays)

    @property
    def layers(self) -> list[RadialLayer]:
        """A copy of the map layers in their current state."""
        return [
            replace(layer, prototypes=_untiled(tiled.prototypes, layer.grid.n_units), size=s)
            for layer, tiled, s in zip(self._initial, self._layers, self._bandwidths, strict=True)
        ]

    @property
    def output(self) -> tuple[np.ndarray, np.ndarray]:
        """A copy of the current output weights and thresholds."""
        weights = _untiled(self._output.weights, self._initial[-1].grid.n_units)
        return weights, self._output.thresholds[: weights.shape[1]].copy()
