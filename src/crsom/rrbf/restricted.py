"""What the papers' networks share: maps under an output layer, trained one row at a time."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.features import Features
from crsom.data.rows import Rows
from crsom.estimators.base import MapEstimator
from crsom.lattice.batch_rule import START_ROWS
from crsom.lattice.grid import Grid
from crsom.lattice.online_rule import Learner, RadialLayer, propagate
from crsom.lattice.online_training import OnlineTraining, Schedule, Span, read_bandwidths
from crsom.model.state import Model
from crsom.networks.radial import RadialNetwork
from crsom.rrbf import defaults
from crsom.rrbf.defaults import Defaults
from crsom.rrbf.starts import STARTS, first_prototypes
from crsom.runtime.settings import check_choice, check_number


@dataclass(eq=False, repr=False, kw_only=True)
class RestrictedNetwork(MapEstimator):
    """A network of restricted radial basis functions. The papers' estimators share these settings.

    Parameters
    ----------
    grid : "auto", "sqrt" or (rows, columns)
        "sqrt" is the papers' square of side ⌊√rows⌋; "auto" keeps that side between 6 and 20,
        and a tuned classifier also keeps it within 12 + rows / 400.
    output_rate, map_rate : "auto" or float
        The learning rates η1, of the output layer, and η2, of the prototypes.
    neighbourhood : "auto" or (start, end)
        The bandwidths s_0 and s_end of the neighbourhood exp(−g / s). Prediction uses the last,
        unless it is "auto" and tuning chooses another.
    start : {"auto", "huddled", "ordered", "origin", "spread"}
        Where the prototypes start: together just outside the rows, on a rough Kohonen map of them,
        together at zero, or at random among them. "auto" is "huddled" for a small classification
        problem on one map (if it is tuned, only for a clean one), "spread" for a random map, and
        otherwise "ordered".

    Attributes
    ----------
    weights_ : dict of ndarray
        "prototypes" (w), "output" (v, units × outputs) and "thresholds" (θ). A tuned classifier
        may add "relevance": a factor on each feature, which the prototypes include.
    sizes_ : list of float
        The neighbourhood's bandwidth in each map layer.
    auto_rates_ : (η1, η2)
        What "auto" stands for on this table. After tuning, these are the rates for `partial_fit`.
    """

    output_rate: Any = "auto"
    map_rate: Any = "auto"
    neighbourhood: Any = "auto"
    start: str = "auto"

    # The 2015 classifier has these as settings; the other networks keep to these values.
    hidden = "crsom"
    squared = False
    steps = cast(int | None, None)
    #: The output layer's activation, as in `RadialNetwork.link`.
    _link: ClassVar[str]

    @property
    def _network(self) -> RadialNetwork:
        return cast(RadialNetwork, self.model_.network)

    @property
    def layers_(self) -> list[RadialLayer]:
        """The map layers, from the input upward."""
        return self._network.layers

    @property
    def sizes_(self) -> list[float]:
        return self._network.sizes

    @property
    def auto_rates_(self) -> tuple[float, ...]:
        return self._network.rates

    @property
    def has_codebook(self) -> bool:
        """Whether this map reads the user's columns, and not the activations of another map."""
        return self._network.depth == 0

    def codebook(self) -> pd.DataFrame:
        """The prototypes in the user's own columns and units, one row for each unit."""
        if (relevance := self._network.relevance) is None or not self.has_codebook:
            return super().codebook()
        return self.encoding_.decode(self.prototypes_ / relevance).rename_axis("unit")

    def _features(self, rows: Rows, recipe: Defaults, earlier: Model | None) -> Features:
        """Check the settings, and learn the encoding unless an `earlier` model has one."""
        check_choice("hidden", self.hidden, "crsom", "som", "random")
        check_choice("start", self.start, "auto", *STARTS)
        check_choice("squared", self.squared, False, True)
        check_number("output_rate", self.output_rate, auto=True)
        check_number("map_rate", self.map_rate, auto=True)
        if self.steps is not None:
            check_number("steps", self.steps, 1, whole=True)
        if earlier:
            return Features(rows, earlier.encoding)
        encoding = Encoding.learn(rows, self.scale, norm=recipe.norm)
        encoding.announce()
        return Features(rows, encoding)

    def _grids(self, n_rows: int, tuned: bool = False) -> list[Grid]:
        """Return each layer's grid, from the input upward."""
        return [self._grid(self.grid, n_rows, tuned)]

    def _grid(self, grid: Any, n_rows: int, tuned: bool) -> Grid:
        if isinstance(grid, str) and grid == "sqrt":
            return Grid.of("auto", self.topology, self.wrap, math.isqrt(n_rows))
        return Grid.of(grid, self.topology, self.wrap, defaults.side(n_rows, tuned))

    def _steps(self, n_rows: int, recipe: Defaults | None) -> int:
        if self.epochs != "auto":
            return math.ceil(self.epochs * n_rows)
        return (self.steps or defaults.steps(n_rows, recipe.effort)) if recipe else n_rows

    def _bandwidths(self, grid: Grid, recipe: Defaults) -> Span:
        first, last = recipe.bandwidths
        return read_bandwidths(self.neighbourhood, (first * max(grid.shape), last))

    def _grow(
        self, grids: list[Grid], n_outputs: int, recipe: Defaults, training: OnlineTraining
    ) -> RadialNetwork:
        """Train a new network layer by layer. Each new map is put on top, under new outputs."""
        layers: list[RadialLayer] = []
        auto_start = "spread" if self.hidden == "random" else recipe.start
        start = auto_start if self.start == "auto" else self.start
        for grid in grids:
            bandwidth = self._bandwidths(grid, recipe)[0]
            sample = propagate(training.scaled(training.features.sample(START_ROWS)), layers)
            prototypes = first_prototypes(start, grid, sample, training.rng)
            output = np.zeros((grid.n_units, n_outputs), np.float32)
            layers.append(RadialLayer(grid, prototypes, bandwidth, self.squared))
            network = RadialNetwork.of(layers, output, output[0].copy(), self._link, recipe.rates)
            # Learning curves and snapshots are of the whole network, so they wait for its top map.
            is_top = len(layers) == len(grids)
            network = self._learn(network, training if is_top else training.without_log(), recipe)
            layers = network.layers
        return network

    def _learn(
        self, network: RadialNetwork, training: OnlineTraining, recipe: Defaults | None = None
    ) -> RadialNetwork:
        """Train every layer. With a `recipe` the top map is new, and its bandwidth shrinks."""
        bandwidths = [(bandwidth, bandwidth) for bandwidth in network.sizes]
        bandwidths[-1] = self._bandwidths(network.grid, recipe) if recipe else bandwidths[-1]
        rates = zip((self.output_rate, self.map_rate), network.rates, strict=True)
        output_rate, map_rate = (auto if rate == "auto" else rate for rate, auto in rates)
        if self.hidden == "random":
            map_rate = 0.0
        elif self.hidden == "som" and self.map_rate == "auto":
            map_rate = defaults.KOHONEN_RATE
        steps = self._steps(len(training.features), recipe)
        output, thresholds = network.weights["output"], network.weights["thresholds"]
        softmax, regulates = self._link == "softmax", self.hidden != "som"
        learner = Learner(network.layers, output, thresholds, output_rate, softmax, regulates)

        def learned() -> RadialNetwork:
            new = RadialNetwork.of(
                learner.layers, *learner.output, self._link, network.rates, training.relevance
            )
            return replace(new, ranges=network.ranges, layer_colours=network.layer_colours)

        training.run(learner, Schedule(steps, bandwidths, (map_rate, map_rate)), learned)
        return learned()
