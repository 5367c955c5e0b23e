"""The softmax network of the 2019 paper, with one map layer or several."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from crsom.core.grid import Grid
from crsom.core.rows import Rows
from crsom.core.settings import check_number
from crsom.rrbf.classes import RestrictedClassifier
from crsom.rrbf.network import MapLayer, propagate


class SRRBFClassifier(RestrictedClassifier):
    """The softmax restricted radial basis function network, trained on cross-entropy.

    Its other settings and attributes are those of `crsom.rrbf.base.RestrictedNetwork` and
    `crsom.core.base.MapEstimator`. The "loss" in `history_` is the cross-entropy for each row.

    Attributes
    ----------
    geometries_ : list of Grid
        Each layer's grid, from the input upward.
    depth_ : int
        Which layer is this estimator's map. In `weights_` the others are "layer_0", and so on.
    landings_ : list of tuples
        Each layer's `unit_hits_`, `distances_` and `unit_proba_`.

    Parameters
    ----------
    grid : "auto", "sqrt", (rows, columns) or a list of these
        A list stacks maps, each reading the activations of the one before. The network grows by a
        layer at a time, training all that it has for `epochs` each time. The estimator's own map is
        the last, and `layer` gives the others.
    """

    geometries_: list[Grid]
    depth_: int
    landings_: list[tuple[np.ndarray, ...]]
    _softmax = True

    def __init__(
        self,
        grid: Any = "auto",
        *,
        output_rate: Any = "auto",
        map_rate: Any = "auto",
        neighbourhood: Any = "auto",
        start: str = "auto",
        topology: str = "rectangular",
        wrap: bool = False,
        epochs: Any = "auto",
        scale: Any = "auto",
        snapshots: int = 0,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.grid = grid
        self.output_rate = output_rate
        self.map_rate = map_rate
        self.neighbourhood = neighbourhood
        self.start = start
        self.topology = topology
        self.wrap = wrap
        self.epochs = epochs
        self.scale = scale
        self.snapshots = snapshots
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def layer(self, index: int) -> Self:
        """This network with the map of layer `index` as its own; 0 is next to the input.

        It predicts as the whole network does, and places rows, plots and explores on that map.
        """
        check_is_fitted(self)
        count = len(self.geometries_)
        check_number("The layer", index, -count, count - 1, whole=True)
        view = self._showing(index % count)
        view.snapshots_ = [replace(s, model=s.model.layer(index)) for s in self.snapshots_]
        return view

    @property
    def layers_(self) -> list[MapLayer]:
        parts = zip(self.geometries_, self._names, self.sizes_, strict=True)
        return [MapLayer(grid, self.weights_[name], size, False) for grid, name, size in parts]

    @property
    def has_codebook(self) -> bool:
        return self.depth_ == 0

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        widths = [self.encoding_.width, *(grid.n_units for grid in self.geometries_)]
        maps = {name: (widths[at + 1], widths[at]) for at, name in enumerate(self._names)}
        return {**maps, "output": (widths[-1], self._n_outputs), "thresholds": (self._n_outputs,)}

    @property
    def _names(self) -> list[str]:
        depths = range(len(self.geometries_))
        return ["prototypes" if depth == self.depth_ else f"layer_{depth}" for depth in depths]

    def _grids(self, n_rows: int) -> list[Grid]:
        listed = isinstance(self.grid, list | tuple) and len(self.grid) > 0
        stacked = listed and isinstance(self.grid[0], list | tuple | str)
        return [self._grid(grid, n_rows) for grid in (self.grid if stacked else [self.grid])]

    def _hold(
        self, layers: list[MapLayer], output: np.ndarray, thresholds: np.ndarray, depth: int = -1
    ) -> None:
        self.geometries_ = [layer.grid for layer in layers]
        self.sizes_ = [layer.size for layer in layers]
        self.depth_ = depth % len(layers)
        self.geometry_ = self.geometries_[depth]
        maps = {name: layer.prototypes for name, layer in zip(self._names, layers, strict=True)}
        self.weights_ = {**maps, "output": output, "thresholds": thresholds}

    def _showing(self, depth: int) -> Self:
        view = copy.copy(self)
        view._hold(self.layers_, self.weights_["output"], self.weights_["thresholds"], depth)
        if self.landings_:
            view.unit_hits_, view.distances_, view.colours_ = self.landings_[depth]
        return view

    def _settle(self, rows: Rows, *, resume: bool) -> None:
        if not resume:
            self.landings_ = []
        views = [self._showing(depth) for depth in range(len(self.geometries_))]
        for view in views:
            RestrictedClassifier._settle(view, rows, resume=resume)
        self.landings_ = [(view.unit_hits_, view.distances_, view.colours_) for view in views]
        self.unit_hits_, self.distances_, self.colours_ = self.landings_[-1]

    def _embed(self, features: np.ndarray) -> np.ndarray:
        return propagate(features, self.layers_[: self.depth_])

    def _output(self, points: np.ndarray) -> np.ndarray:
        return self._probabilities(points, self.layers_[self.depth_ :])
