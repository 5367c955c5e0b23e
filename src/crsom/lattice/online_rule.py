"""A network's weights, the layout in which kernels train them, and its forward pass."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from crsom.lattice import online_kernels as kernels
from crsom.lattice.grid import Grid
from crsom.runtime.compiled import EXP_FLOOR
from crsom.runtime.simd import WIDTH

_BLOCK_CELLS = 1 << 17


def _tiled(table: np.ndarray, padding: float | np.float32 = 0.0) -> np.ndarray:
    """(units, k) as float32 of shape (tiles, k, WIDTH), aligned so that no load straddles lines."""
    tiles, width = -(-len(table) // WIDTH), table.shape[1]
    padded = np.full((tiles * WIDTH, width), padding, np.float32)
    padded[: len(table)] = table
    room = np.empty(padded.size + WIDTH, np.float32)
    start = -room.ctypes.data // room.itemsize % WIDTH
    tiled = room[start : start + padded.size].reshape(tiles, width, WIDTH)
    tiled[:] = padded.reshape(tiles, WIDTH, width).swapaxes(1, 2)
    return tiled


def _untiled(tiled: np.ndarray, units: int) -> np.ndarray:
    return tiled.swapaxes(1, 2).reshape(len(tiled) * WIDTH, -1)[:units].copy()


def _room(count: int) -> np.ndarray:
    return _tiled(np.zeros((count, 1))).ravel()


@lru_cache(maxsize=16)
def _lattice(grid: Grid, squared: bool) -> kernels.Lattice:
    places = _tiled(np.column_stack([grid.coordinates, np.arange(grid.n_units)]), kernels.FAR)
    width, height = grid.period.astype(np.float32) if grid.wrap else (kernels.FAR, kernels.FAR)
    return kernels.Lattice(places, grid.n_units, grid.columns, width, height, bool(squared))


@dataclass(frozen=True)
class RadialLayer:
    """One map of restricted radial basis functions."""

    grid: Grid
    #: (units, dimensions)
    prototypes: np.ndarray
    #: The neighbourhood's present size, s.
    size: float
    #: Whether the neighbourhood falls with the square of the distance on the grid.
    squared: bool

    def activate(self, points: np.ndarray) -> np.ndarray:
        """Equations 1–3: h, of shape (n, units), in the precision of `points`."""
        prototypes = self.prototypes.astype(points.dtype)
        centre = prototypes.mean(axis=0)  # so that columns far from zero keep their digits
        prototypes -= centre
        points = points - centre
        closeness = (2 * points) @ prototypes.T
        closeness -= np.einsum("ud,ud->u", prototypes, prototypes)
        lattice = _lattice(self.grid, self.squared)
        around = np.zeros((len(points), len(lattice.places) * WIDTH), np.float32)
        kernels.neighbourhoods(lattice, closeness.argmax(axis=1), np.float32(self.size), around)
        closeness -= np.einsum("nd,nd->n", points, points)[:, None]
        np.exp(np.clip(closeness, EXP_FLOOR, 0, out=closeness), out=closeness)
        closeness *= around[:, : self.grid.n_units]
        return closeness


def propagate(
    points: np.ndarray, layers: list[RadialLayer], weights: np.ndarray | None = None
) -> np.ndarray:
    """The last layer's activations, times `weights` if given, for a few rows at a time."""
    if not layers:
        return points
    step = max(_BLOCK_CELLS // max(layer.grid.n_units for layer in layers), 256)
    parts = []
    for start in range(0, len(points), step):
        part = points[start : start + step]
        for layer in layers:
            part = layer.activate(part)
        parts.append(part if weights is None else part @ weights)
    return np.concatenate(parts)


class Learner:
    """Map layers and an output layer, held as the kernels want them while they learn.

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
        self._given, self._sizes = layers, [layer.size for layer in layers]
        self._layers = tuple(
            kernels.Layer(
                _lattice(layer.grid, layer.squared),
                _tiled(layer.prototypes),
                *(_room(layer.grid.n_units) for _ in range(3)),
            )
            for layer in layers
        )
        self._head = kernels.OutputLayer(
            _tiled(weights),
            _tiled(thresholds[:, None], kernels.FAR).ravel(),
            _room(len(thresholds)),
            _room(len(thresholds)),
            np.float32(rate),
            softmax,
            regulates,
        )
        #: How many weights one row may touch.
        self.n_weights = weights.size + sum(layer.prototypes.size for layer in layers)

    def learn(
        self, points: np.ndarray, targets: np.ndarray, sizes: np.ndarray, rates: np.ndarray
    ) -> float:
        """Learn from rows in turn, and return the sum of their losses.

        `sizes` is s, of shape (layers, n), and `rates` is η2, of shape (n,).
        """
        arrays = [np.ascontiguousarray(a, np.float32) for a in (points, targets, sizes, rates)]
        self._sizes = sizes[:, -1].tolist()
        stack = self._layers if len(self._layers) > 1 else None
        return kernels.learn(self._layers[0], stack, self._head, *arrays)

    @property
    def layers(self) -> list[RadialLayer]:
        """The map layers as they now stand."""
        return [
            replace(given, prototypes=_untiled(held.prototypes, given.grid.n_units), size=size)
            for given, held, size in zip(self._given, self._layers, self._sizes, strict=True)
        ]

    @property
    def output(self) -> tuple[np.ndarray, np.ndarray]:
        """The output weights and thresholds as they now stand."""
        weights = _untiled(self._head.weights, self._given[-1].grid.n_units)
        return weights, self._head.thresholds[: weights.shape[1]].copy()
