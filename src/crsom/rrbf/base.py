"""What the papers' networks share: maps under an output layer, trained one row at a time."""

import math
import warnings
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_expit, softmax

from crsom.core.base import ClassPredictor, MapPredictor
from crsom.core.encoding import Encoding, Features
from crsom.core.errors import DataWarning, InputError
from crsom.core.grid import Grid
from crsom.core.monitor import Monitor
from crsom.core.rows import Rows
from crsom.core.settings import check_choice, check_number, generator
from crsom.core.targets import UNLABELLED, read_labels
from crsom.rrbf.network import Learner, MapLayer, propagate
from crsom.rrbf.online import Schedule, Span, Teacher, read_sizes, train_online

_SIDES = (6, 20)
# exp(−I) is informative only while squared distances are near 1, whatever the table's width.
_NORM = 1.0
_FIRST_SIZE_PER_SIDE = 2.0
_LAST_SIZE = 1.0
# "auto" makes this many epochs, within these numbers of rows, and never less than one epoch.
_EPOCHS = 50
_STEPS = (30_000, 150_000)
# Prototypes start this close together, as a share of the rows' own spread.
_JITTER = 0.01
_ORIGIN_JITTER = 0.01


class RestrictedNetwork(MapPredictor):
    """A network of restricted radial basis functions. The papers' estimators share these settings.

    Parameters
    ----------
    grid : "auto", "sqrt" or (rows, columns)
        "sqrt" is the papers' square of side ⌊√rows⌋; "auto" keeps that side between 6 and 20.
    output_rate, map_rate : float
        The learning rates η1, of the output layer, and η2, of the prototypes.
    neighbourhood : "auto" or (start, end)
        The sizes s_0 and s_end of the neighbourhood exp(−g / s). Prediction uses the last.

    Attributes
    ----------
    weights_ : dict of ndarray
        "prototypes" (w), "output" (v, units × outputs) and "thresholds" (θ).
    sizes_ : list of float
        The neighbourhood's size in each map layer.
    """

    output_rate: float
    map_rate: float
    neighbourhood: Any
    sizes_: list[float]

    # The 2015 classifier has these as settings; the other networks keep to these values.
    hidden = "crsom"
    start = "mean"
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

    def _features(self, rows: Rows, *, resume: bool) -> Features:
        """Check the settings, and learn or extend the encoding."""
        check_choice("hidden", self.hidden, "crsom", "som", "random")
        check_choice("start", self.start, "mean", "origin", "spread")
        check_choice("squared", self.squared, False, True)
        check_number("output_rate", self.output_rate)
        check_number("map_rate", self.map_rate)
        if self.steps is not None:
            check_number("steps", self.steps, 1, whole=True)
        if resume:
            self.encoding_ = self.encoding_.woken(rows)
        else:
            self.encoding_ = Encoding.learn(rows, self.scale, norm=_NORM)
            self.encoding_.announce(len(rows))
        return Features(rows, self.encoding_)

    def _grid(self, grid: Any, n_rows: int) -> Grid:
        side = math.isqrt(n_rows)
        if isinstance(grid, str) and grid == "sqrt":
            return Grid.of("auto", self.topology, self.wrap, side)
        return Grid.of(grid, self.topology, self.wrap, int(np.clip(side, *_SIDES)))

    def _sizes(self, grid: Grid) -> Span:
        return read_sizes(self.neighbourhood, (_FIRST_SIZE_PER_SIDE * max(grid.shape), _LAST_SIZE))

    def _steps(self, n_rows: int, *, resume: bool) -> int:
        if self.epochs != "auto":
            return math.ceil(self.epochs * n_rows)
        if resume:
            return n_rows
        return self.steps or max(int(np.clip(_EPOCHS * n_rows, *_STEPS)), n_rows)

    def _new_layer(self, grid: Grid, sample: np.ndarray, rng: np.random.Generator) -> MapLayer:
        noise = rng.uniform(-1, 1, (grid.n_units, sample.shape[1]))
        if self.start == "origin":
            prototypes = _ORIGIN_JITTER * noise
        elif self.start == "spread" or self.hidden == "random":
            prototypes = sample.mean(axis=0) + math.sqrt(3) * sample.std(axis=0) * noise
        else:
            prototypes = sample.mean(axis=0) + _JITTER * sample.std(axis=0) * noise
        return MapLayer(grid, prototypes.astype(np.float32), self._sizes(grid)[0], self.squared)

    def _grow(
        self,
        below: list[MapLayer],
        grid: Grid,
        features: Features,
        teacher: Teacher,
        rng: np.random.Generator,
        monitor: Monitor,
    ) -> None:
        """Put a new map and output layer on the trained layers `below`, and train them all."""
        top = self._new_layer(grid, propagate(features.sample(2000), below), rng)
        output = np.zeros((grid.n_units, self._n_outputs), np.float32)
        self._hold([*below, top], output, output[0].copy())
        self._learn(features, teacher, rng, monitor, resume=False)

    def _learn(
        self,
        features: Features,
        teacher: Teacher,
        rng: np.random.Generator,
        monitor: Monitor,
        *,
        resume: bool,
    ) -> None:
        """Shrink the top layer's neighbourhood while learning; with `resume`, keep its size."""
        layers = self.layers_
        sizes = [(layer.size, layer.size) for layer in layers]
        if not resume:
            sizes[-1] = self._sizes(layers[-1].grid)
        rate = 0.0 if self.hidden == "random" else self.map_rate
        schedule = Schedule(self._steps(len(features), resume=resume), sizes, (rate, rate))
        learner = Learner(
            layers,
            self.weights_["output"],
            self.weights_["thresholds"],
            self.output_rate,
            self._softmax,
            regulates=self.hidden != "som",
        )

        def publish() -> None:
            self._hold(learner.layers, *learner.output)

        train_online(learner, features, teacher, schedule, rng, monitor, publish)


class RestrictedClassifier(ClassPredictor, RestrictedNetwork):
    """A restricted network with one output for each class."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of X, an array or a DataFrame, and their labels y."""
        return self._fit(X, y, None, resume=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call is a `fit`; give it all the `classes` if its rows may lack some. Later calls
        make one pass (or `epochs`) at the last neighbourhood size.
        """
        if not self.__sklearn_is_fitted__():
            return self._fit(X, y, classes, resume=False)
        if classes is not None and set(classes) != set(self.classes_):
            raise InputError("classes is not the same as on the first call to partial_fit.")
        return self._fit(X, y, self.classes_, resume=True)

    @property
    def unit_proba_(self) -> np.ndarray:
        return self._output(self.prototypes_.astype(np.float64))

    @property
    def _n_outputs(self) -> int:
        return len(self.classes_)

    def _output(self, points: np.ndarray) -> np.ndarray:
        return self._probabilities(points, self.layers_)

    def _probabilities(self, points: np.ndarray, layers: list[MapLayer]) -> np.ndarray:
        sums = self._sums(points, layers)
        # Sigmoids are normalised through their logarithms, since all of them may round to zero.
        return softmax(sums if self._softmax else log_expit(sums), axis=1)

    def _grids(self, n_rows: int) -> list[Grid]:
        return [self._grid(self.grid, n_rows)]

    def _fit(self, X: Any, y: Any, classes: Any, *, resume: bool) -> Self:
        rng = generator(self.random_state)
        rows = self._rows(X) if resume else Rows.of(X)
        classes, codes = read_labels(y, len(rows), classes)
        if (codes == UNLABELLED).any():
            labelled = np.flatnonzero(codes != UNLABELLED)
            if not len(labelled):
                raise InputError("None of these rows has a label.")
            count = len(rows) - len(labelled)
            message = f"Left out of training: {count:,} of {len(rows):,} rows, which have no label."
            warnings.warn(message, DataWarning, stacklevel=3)
            rows, codes = rows.subset(labelled), codes[labelled]
        one_hot = np.eye(len(classes), dtype=np.float32)

        def teacher(index: np.ndarray, points: np.ndarray) -> np.ndarray:
            return one_hot.take(codes[index], axis=0)

        with self._training(resume=resume) as monitor:
            self.classes_ = classes
            if resume:
                self._learn(self._features(rows, resume=True), teacher, rng, monitor, resume=True)
            else:
                grids = self._grids(len(rows))
                features = self._features(rows, resume=False)
                for depth, grid in enumerate(grids):
                    # Curves and snapshots are of the whole network, so they wait for its top.
                    watcher = monitor if depth == len(grids) - 1 else _unwatched()
                    self._grow(self.layers_ if depth else [], grid, features, teacher, rng, watcher)
            self._settle(rows, resume=resume)
        return self


def _unwatched() -> Monitor:
    return Monitor({}, 0, lambda: None, lambda share: None)
