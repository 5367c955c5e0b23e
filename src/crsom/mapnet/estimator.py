"""What the classifier and the regressor share: the ways to train them, and their outputs."""

from abc import abstractmethod
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from crsom.core import cluster
from crsom.core.base import MapPredictor
from crsom.core.encoding import Encoding
from crsom.core.errors import InputError
from crsom.core.grid import Grid
from crsom.core.monitor import Monitor
from crsom.core.rows import Rows, is_distributed
from crsom.core.settings import check_number, generator
from crsom.core.targets import read_weights, require_target
from crsom.mapnet import layer, replicas
from crsom.mapnet.context import Context
from crsom.mapnet.examples import Examples
from crsom.mapnet.fitting import Fitting, Table
from crsom.mapnet.importance import importances
from crsom.mapnet.inputs import Weights
from crsom.mapnet.network import Network
from crsom.mapnet.recipe import Recipe, auto_side
from crsom.mapnet.selection import Choice
from crsom.mapnet.stream import STREAM_ROWS, Stream
from crsom.mapnet.trainer import Trainer

_FEWEST_REFIT_STEPS = 70


class MapNetwork(MapPredictor):
    """The default network, for any context.

    Parameters
    ----------
    encoder : "auto", tuple of int or None
        The sizes of the encoder's hidden layers. None leaves the encoder out, so that the
        prototypes lie among the user's own columns (see `codebook`), at a cost in accuracy.
    warm_start : bool
        Whether `fit` goes on from the fitted map, keeping its layout and its column encoding.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (columns,)
        How much the network relies on each of the user's columns. They sum to 1.
    restraint_ : float
        From 0, if held-out rows called for a flexible encoder, to 1 for a nearly linear one.
    temperature_ : float
        How far the outputs are trusted, from 0 (not at all) through 1 (as they are).
    recipe_ : dict
        The sizes and rates that were derived from the table.
    """

    encoder: Any
    warm_start: bool

    feature_importances_: np.ndarray
    restraint_: float
    temperature_: float
    recipe_: dict[str, Any]

    _chosen: tuple[Recipe, Choice] | None = None
    _stream: Stream | None = None

    @abstractmethod
    def _learn_target(self, y: Any, weights: np.ndarray, resume: bool, classes: Any = None) -> int:
        """Take note of what `y` holds, and return the number of outputs."""

    @abstractmethod
    def _encode_target(self, y: Any, n_rows: int) -> np.ndarray:
        """`y` as the context's targets."""

    @staticmethod
    @abstractmethod
    def _digest(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A few weighted targets from which `_learn_target` learns the same as from all of `y`."""

    @abstractmethod
    def _context(self) -> Context: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array, memory map, sparse matrix or DataFrame of shape (n, columns)
            A DataFrame may be raw: text, booleans, dates and missing values are all handled. A
            Dask array or DataFrame is trained on where it is.
        y : array of shape (n,), or (n, outputs) for regression
            Rows whose target is missing still shape the map.
        sample_weight : array of shape (n,), optional
        groups : array of shape (n,), optional
            Rows of one group, such as a patient, stay on one side of the inner split.
        """
        resume = self.warm_start and self.__sklearn_is_fitted__()
        with self._training(resume=resume) as monitor:
            self._stream = None
            if is_distributed(X) and not resume:
                self._fit_on_cluster(cluster.Partitions.of(X), y, sample_weight, groups, monitor)
                return self
            table, fitting = self._prepare(X, y, sample_weight, resume, groups=groups)
            if resume:
                examples = fitting.examples(table, self.encoding_)
                trainer = Trainer(self._network, Recipe(**self.recipe_), fitting.rng)
                choice = Choice(self.restraint_, self.temperature_)
                self.temperature_ = fitting.train_on(trainer, examples, table, choice, monitor)
            elif self._chosen:
                recipe, (self.restraint_, self.temperature_) = self._chosen
                examples = fitting.examples(table, Encoding.learn(table.rows, self.scale))
                fitting.begin(examples, recipe).run(examples, monitor=monitor)
            else:
                examples, choice = fitting.train(table, monitor)
                self.restraint_, self.temperature_ = choice
            self._conclude(examples, fitting.rng, resume)
            monitor.reach(1.0)
        return self

    def refitter(self) -> Self:
        """An unfitted copy for quick cross-validation: it reuses this model's choices."""
        recipe = Recipe(**self.recipe_)
        steps = min(recipe.steps, _FEWEST_REFIT_STEPS + recipe.steps // 6)
        quick = clone(self).set_params(snapshots=0, verbose=False)
        quick._chosen = replace(recipe, steps=steps), Choice(self.restraint_, self.temperature_)
        return quick

    def _take_weights(self, weights: Weights, X: Any, y: Any, classes: Any = None) -> Self:
        """Become the map, with no encoder, that was trained elsewhere on the rows X and y."""
        with self._training(resume=False):
            table, fitting = self._prepare(X, y, None, False, classes)
            self.encoding_, self.weights_ = Encoding.learn(table.rows, self.scale), weights
            examples = fitting.examples(table, self.encoding_)
            self.recipe_ = asdict(fitting.recipe(examples))
            self._conclude(examples, fitting.rng, False)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        # Taken off first, so that a chunk that fails leaves no spoiled moments behind.
        resume, stream, self._stream = self.__sklearn_is_fitted__(), self._stream, None
        with self._training(resume=resume) as monitor:
            table, fitting = self._prepare(X, y, sample_weight, resume, classes, STREAM_ROWS)
            encoding = self.encoding_ if resume else Encoding.learn(table.rows, self.scale)
            examples = fitting.examples(table, encoding)
            if resume:
                stream = stream or Stream(self._network, Recipe(**self.recipe_), fitting.rng)
                self.temperature_ = stream.retemper(self._network, examples, self.temperature_)
                stream.learn(self._network, examples, self.epochs, monitor)
            else:
                self.temperature_ = min(fitting.trials(table)[0].temperature, 1)
                recipe = fitting.recipe(examples, n_rows=max(len(table.rows), STREAM_ROWS))
                recipe = replace(recipe, steps=fitting.recipe(examples).steps)
                fitting.begin(examples, recipe).run(examples, monitor=monitor)
                stream = Stream(self._network, recipe, fitting.rng)
            self._conclude(examples, fitting.rng, resume)
            monitor.reach(1.0)
            stream.remember(examples)
            self._stream = stream
        return self

    def _fit_on_cluster(
        self, table: cluster.Partitions, y: Any, sample_weight: Any, groups: Any, monitor: Monitor
    ) -> None:
        require_target(y)
        given = {"y": y, "sample_weight": sample_weight, "groups": groups}
        columns = [table.beside(column, name) for name, column in given.items()]
        digests = cluster.compute(
            *(
                cluster.task(self._digest, part, cluster.task(read_weights, weights, size))
                for part, weights, size in zip(columns[0], columns[1], table.sizes, strict=True)
            )
        )
        labels, weights = map(np.concatenate, zip(*digests, strict=True))
        fitting = self._start(labels, weights, len(table))
        sample, choice = replicas.train(fitting, table, columns, self._read, monitor)
        self.restraint_, self.temperature_ = choice
        self.encoding_.announce(len(table))
        self._on_worker(MapNetwork._measure_sample, sample)
        monitor.reach(1.0)

    def _measure_sample(self, sample: Table) -> None:
        fitting = self._fitting()
        self._measure(fitting.examples(sample, self.encoding_), fitting.rng, resume=False)

    def _read(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        return self._encode_target(y, n_rows), read_weights(sample_weight, n_rows)

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        resume: bool,
        classes: Any = None,
        fewest_rows: int = 0,
        groups: Any = None,
    ) -> tuple[Table, Fitting]:
        """Check the input, and set everything that comes before the weights."""
        rows = self._rows(X) if resume else Rows.of(X)
        weights = read_weights(sample_weight, len(rows))
        if not weights.any():
            raise InputError("Every sample weight is zero.")
        if groups is not None and len(groups := np.ravel(groups)) != len(rows):
            raise InputError(f"groups has {len(groups)} entries for {len(rows)} rows.")
        if resume:
            self._learn_target(y, weights, True, classes)
            fitting = self._fitting()
            grid = self.grid_ if isinstance(self.grid, str) else self.grid
            same_grid = Grid.of(grid, self.topology, self.wrap, 0) == self.geometry_
            if not same_grid or fitting.encoder not in ("auto", self.recipe_["widths"]):
                raise InputError(
                    "A model that goes on training must keep its grid and its encoder."
                )
        else:
            fitting = self._start(y, weights, max(len(rows), fewest_rows), classes)
        table = Table(rows, self._encode_target(y, len(rows)), weights, groups).weighty()
        if resume:
            self.encoding_ = self.encoding_.woken(table.rows)
        return table, fitting

    def _start(self, y: Any, weights: np.ndarray, n_rows: int, classes: Any = None) -> Fitting:
        side = auto_side(n_rows, self._learn_target(y, weights, False, classes))
        self.geometry_ = Grid.of(self.grid, self.topology, self.wrap, side)
        self.restraint_, self.temperature_ = Choice()
        return self._fitting()

    def _fitting(self) -> Fitting:
        widths = self.encoder
        if isinstance(widths, tuple | list) and widths:
            widths = tuple(widths)
            for width in widths:
                check_number("A layer's size", width, 1, 10_000, whole=True)
        elif widths not in (None, "auto"):
            raise InputError(f'encoder must be "auto", None or layer sizes, not {widths!r}.')
        rng, context = generator(self.random_state), self._context()
        return Fitting(context, self.geometry_, widths, self.epochs, self.scale, rng, self._adopt)

    def _adopt(self, encoding: Encoding, trainer: Trainer) -> None:
        self.encoding_, self.weights_ = encoding, trainer.network.weights
        self.recipe_ = asdict(trainer.recipe)

    def _conclude(self, examples: Examples, rng: np.random.Generator, resume: bool) -> None:
        if not resume:
            self.encoding_.announce(len(examples.features))
        self._measure(examples, rng, resume=resume)

    def _measure(self, examples: Examples, rng: np.random.Generator, *, resume: bool) -> None:
        self._settle(examples.features.rows, resume=resume)
        found = importances(self._network, examples, rng)
        if resume:  # a small chunk counts for little
            share = min(len(examples.features) / self.unit_hits_.sum(), 1)
            found = share * found + (1 - share) * self.feature_importances_
        self.feature_importances_ = found

    @property
    def _network(self) -> Network:
        return Network(self.weights_, self.geometry_, self._context())

    @property
    def has_codebook(self) -> bool:
        return not self._network.has_encoder

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return self._network.shapes(self.encoding_.width, Recipe(**self.recipe_))

    def _embed(self, features: np.ndarray) -> np.ndarray:
        return self._network.embed(features)

    def _position(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        return layer.position(self.geometry_, self.prototypes_, points, winner)

    def _output(self, points: np.ndarray) -> np.ndarray:
        return self._finish(self._network.mix(points))

    def _finish(self, mixed: np.ndarray) -> np.ndarray:
        """The network's outputs, or its units', as users get them."""
        return self._context().calibrate(mixed, self.temperature_)
