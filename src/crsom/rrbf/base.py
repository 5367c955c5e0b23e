"""What the papers' networks share: maps under an output layer, trained one row at a time."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from crsom.core.base import MapPredictor
from crsom.core.encoding import Encoding, Features
from crsom.core.grid import Grid
from crsom.core.rows import Rows
from crsom.core.settings import check_choice, check_number
from crsom.rrbf import defaults
from crsom.rrbf.defaults import Recipe
from crsom.rrbf.network import Learner, MapLayer, propagate
from crsom.rrbf.online import Lesson, Schedule, Span, read_sizes
from crsom.rrbf.starts import START_ROWS, STARTS, first_prototypes


class RestrictedNetwork(MapPredictor):
    """A network of restricted radial basis functions. The papers' estimators share these settings.

    Parameters
    ----------
    grid : "auto", "sqrt" or (rows, columns)
        "sqrt" is the papers' square of side ⌊√rows⌋; "auto" keeps that side between 6 and 20.
    output_rate, map_rate : "auto" or float
        The learning rates η1, of the output layer, and η2, of the prototypes.
    neighbourhood : "auto" or (start, end)
        The sizes s_0 and s_end of the neighbourhood exp(−g / s). Prediction uses the last.
    start : {"auto", "huddled", "ordered", "origin", "spread"}
        Where the prototypes start: together just outside the rows, on a rough Kohonen map of them,
        together at zero, or at random among them. "auto" is "huddled" for a small classification
        problem on one map, "spread" for a random map, and otherwise "ordered".

    Attributes
    ----------
    weights_ : dict of ndarray
        "prototypes" (w), "output" (v, units × outputs) and "thresholds" (θ).
    sizes_ : list of float
        The neighbourhood's size in each map layer.
    auto_rates_ : (η1, η2)
        What "auto" stands for on this table.
    """

    output_rate: Any
    map_rate: Any
    neighbourhood: Any
    start: str
    sizes_: list[float]
    auto_rates_: tuple[float, float]

    # The 2015 classifier has these as settings; the other networks keep to these values.
    hidden = "crsom"
    squared = False
    steps: int | None = None
    _softmax: ClassVar[bool] = False

    @property
    def layers_(self) -> list[MapLayer]:
        """The map layers, from the input upward."""
        return [MapLayer(self.geometry_, self.prototypes_, self.sizes_[0], self.squared)]

    @property
    @abstractmethod
    def _n_outputs(self) -> int: ...

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "prototypes": (self.geometry_.n_units, self.encoding_.width),
            "output": (self.geometry_.n_units, self._n_outputs),
            "thresholds": (self._n_outputs,),
        }

    def _hold(self, layers: list[MapLayer], output: np.ndarray, thresholds: np.ndarray) -> None:
        """Make these layers the model's own."""
        self.geometry_, self.sizes_ = layers[-1].grid, [layer.size for layer in layers]
        self.weights_ = {
            "prototypes": layers[-1].prototypes,
            "output": output,
            "thresholds": thresholds,
        }

    def _sums(self, points: np.ndarray, layers: list[MapLayer]) -> np.ndarray:
        """Σ v h − θ, of shape (n, outputs), for points that enter the first of `layers`."""
        return propagate(points, layers, self.weights_["output"]) - self.weights_["thresholds"]

    def _features(self, rows: Rows, recipe: Recipe | None) -> Features:
        """Check the settings, and learn the encoding; with no `recipe`, extend the present one."""
        check_choice("hidden", self.hidden, "crsom", "som", "random")
        check_choice("start", self.start, "auto", *STARTS)
        check_choice("squared", self.squared, False, True)
        check_number("output_rate", self.output_rate, auto=True)
        check_number("map_rate", self.map_rate, auto=True)
        if self.steps is not None:
            check_number("steps", self.steps, 1, whole=True)
        if recipe is None:
            self.encoding_ = self.encoding_.woken(rows)
        else:
            self.encoding_ = Encoding.learn(rows, self.scale, norm=recipe.norm)
            self.encoding_.announce(len(rows))
        return Features(rows, self.encoding_)

    def _grids(self, n_rows: int) -> list[Grid]:
        """Each layer's grid, from the input upward."""
        return [self._grid(self.grid, n_rows)]

    def _grid(self, grid: Any, n_rows: int) -> Grid:
        side = math.isqrt(n_rows)
        if isinstance(grid, str) and grid == "sqrt":
            return Grid.of("auto", self.topology, self.wrap, side)
        return Grid.of(grid, self.topology, self.wrap, int(np.clip(side, *defaults.SIDES)))

    def _steps(self, n_rows: int, *, resume: bool) -> int:
        if self.epochs != "auto":
            return math.ceil(self.epochs * n_rows)
        if resume:
            return n_rows
        return self.steps or defaults.steps(n_rows)

    def _grow(self, grids: list[Grid], recipe: Recipe, lesson: Lesson) -> None:
        """Train a new network. Each map joins under new outputs once those below are trained."""
        layers: list[MapLayer] = []
        self.auto_rates_ = recipe.rates
        auto_start = "spread" if self.hidden == "random" else recipe.start
        start = auto_start if self.start == "auto" else self.start
        for grid in grids:
            feeds = len(layers) + 1 < len(grids)
            auto = recipe.first_size_per_side * max(grid.shape), recipe.last_size
            sizes = read_sizes(self.neighbourhood, auto)
            sample = propagate(lesson.features.sample(START_ROWS), layers)
            prototypes = first_prototypes(start, grid, sample, lesson.rng)
            output = np.zeros((grid.n_units, self._n_outputs), np.float32)
            top = MapLayer(grid, prototypes, sizes[0], self.squared)
            self._hold([*layers, top], output, output[0].copy())
            # Curves and snapshots are of the whole network, so they wait for its top.
            self._learn(lesson.unwatched() if feeds else lesson, sizes)
            layers = self.layers_

    def _learn(self, lesson: Lesson, top_sizes: Span | None = None) -> None:
        """Train every layer. Only the top's neighbourhood shrinks, and only in a new network."""
        layers = self.layers_
        sizes = [(layer.size, layer.size) for layer in layers]
        sizes[-1] = top_sizes or sizes[-1]
        asked = zip((self.output_rate, self.map_rate), self.auto_rates_, strict=True)
        output_rate, map_rate = (auto if rate == "auto" else rate for rate, auto in asked)
        if self.hidden == "random":
            map_rate = 0.0
        elif self.hidden == "som" and self.map_rate == "auto":
            map_rate = defaults.KOHONEN_RATE
        steps = self._steps(len(lesson.features), resume=top_sizes is None)
        learner = Learner(
            layers,
            self.weights_["output"],
            self.weights_["thresholds"],
            output_rate,
            self._softmax,
            regulates=self.hidden != "som",
        )

        def publish() -> None:
            self._hold(learner.layers, *learner.output)

        lesson.run(learner, Schedule(steps, sizes, (map_rate, map_rate)), publish)
