"""A network's weights, the layout in which kernels train them, and its forward pass."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from crsom.core.compiled import EXP_FLOOR
from crsom.core.grid import Grid
from crsom.rrbf import kernels

_FAR = np.float32(1e9)
_TILE_CELLS = 1 << 17


def _padded(array: np.ndarray, *multiples: int) -> np.ndarray:
    """A float32 copy, grown with zeros to a multiple along each axis, that starts a cache line."""
    shape = [-(-size // step) * step for size, step in zip(array.shape, multiples, strict=True)]
    room = np.zeros(math.prod(shape) + kernels.LANES, np.float32)
    start = -room.ctypes.data // room.itemsize % kernels.LANES
    padded = room[start : start + math.prod(shape)].reshape(shape)
    padded[tuple(map(slice, array.shape))] = array
    return padded


@lru_cache(maxsize=16)
def _lattice(grid: Grid, squared: bool) -> kernels.Lattice:
    places = _padded(grid.coordinates.T, 3, kernels.LANES)
    places[:, grid.n_units :] = [[-_FAR], [-_FAR], [np.finfo(np.float32).max]]
    width, height = grid.period.astype(np.float32) if grid.wrap else (2 * _FAR, 2 * _FAR)
    return kernels.Lattice(places, width, height, grid.columns, bool(squared))


@dataclass(frozen=True)
class MapLayer:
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
        around = np.zeros((len(points), lattice.places.shape[1]), np.float32)
        kernels.neighbourhoods(lattice, closeness.argmax(axis=1), np.float32(self.size), around)
        closeness -= np.einsum("nd,nd->n", points, points)[:, None]
        np.exp(np.clip(closeness, EXP_FLOOR, 0, out=closeness), out=closeness)
        closeness *= around[:, : self.grid.n_units]
        return closeness


def propagate(
    points: np.ndarray, layers: list[MapLayer], weights: np.ndarray | None = None
) -> np.ndarray:
    """The last layer's activations, times `weights` if given, for a few rows at a time."""
    if not layers:
        return points
    step = max(_TILE_CELLS // max(layer.grid.n_units for layer in layers), 256)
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
    layers : list of MapLayer
        From the input upward.
    weights : ndarray of shape (units, outputs)
    thresholds : ndarray of shape (outputs,)
    rate, softmax, regulates
        As in `kernels.Head`.
    """

    def __init__(
        self,
        layers: list[MapLayer],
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
                _padded(layer.prototypes.T, kernels.GROUP, kernels.LANES),
                *_padded(np.zeros((4, layer.grid.n_units)), 1, kernels.LANES),
            )
            for layer in layers
        )
        self._head = kernels.Head(
            _padded(weights.T, 1, kernels.LANES),
            thresholds.astype(np.float32),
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
        if points.shape[1] % kernels.GROUP:
            points = _padded(points, 1, kernels.GROUP)
        arrays = [np.ascontiguousarray(a, np.float32) for a in (points, targets, sizes, rates)]
        self._sizes = sizes[:, -1].tolist()
        return kernels.learn(self._layers, self._head, *arrays, self._head.thresholds.copy())

    @property
    def layers(self) -> list[MapLayer]:
        """The map layers as they now stand."""
        layers = []
        for given, held, size in zip(self._given, self._layers, self._sizes, strict=True):
            units, dimensions = given.prototypes.shape
            prototypes = held.prototypes[:dimensions, :units].T.copy()
            layers.append(replace(given, prototypes=prototypes, size=size))
        return layers

    @property
    def output(self) -> tuple[np.ndarray, np.ndarray]:
        """The output weights and thresholds as they now stand."""
        units = self._given[-1].grid.n_units
        return self._head.weights[:, :units].T.copy(), self._head.thresholds.copy()
