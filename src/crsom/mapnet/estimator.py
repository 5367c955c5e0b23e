"""What the classifier and the regressor share: fitting, going on, and following a stream."""

from abc import abstractmethod
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from crsom.core.base import MapPredictor
from crsom.core.columns import Columns
from crsom.core.encoding import Encoding, Features
from crsom.core.errors import InputError
from crsom.core.grid import Grid
from crsom.core.monitor import Monitor
from crsom.core.rows import Rows
from crsom.core.settings import check_number, generator
from crsom.core.split import bundles, hold_out, row_keys
from crsom.mapnet import layer
from crsom.mapnet.contexts import Context
from crsom.mapnet.examples import Examples
from crsom.mapnet.importance import importances
from crsom.mapnet.inputs import Weights
from crsom.mapnet.network import Network
from crsom.mapnet.recipe import Recipe, auto_side
from crsom.mapnet.selection import Judge
from crsom.mapnet.stream import Stream
from crsom.mapnet.trainer import ORDERED, Trainer

# With more labelled rows than this, the flexible trial is worth keeping rather than repeating.
_SMALL_TABLE = 2_000
_MOST_HELD_OUT = 3_000
_FEWEST_HELD_OUT = 5
# The trials are judged at this share of their training; the rest of it then takes in every row.
_JUDGED = 0.85
_NEGLIGIBLE = 0.1
# A stream's network is sized for at least this many rows, however few come first.
_STREAM_ROWS = 5_000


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
    """

    encoder: Any
    warm_start: bool

    feature_importances_: np.ndarray
    restraint_: float
    temperature_: float
    recipe_: dict[str, Any]

    _chosen: tuple[Recipe, float, float] | None = None
    _stream: Stream | None = None

    @abstractmethod
    def _context(self) -> Context:
        """The context of the targets that were read last."""

    @abstractmethod
    def _read_targets(
        self, y: Any, weights: np.ndarray, *, resume: bool, classes: Any = None
    ) -> np.ndarray:
        """Take note of `y`, and return it as the context's targets."""

    @abstractmethod
    def _start_values(self) -> np.ndarray:
        """(outputs,): the values of a unit that knows nothing."""

    def _draw_weights(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How often each row is drawn. Rows without a target fill at most half of a batch."""
        known = self._context().known(targets)
        labelled, unlabelled = weights[known].sum(), weights[~known].sum()
        if unlabelled > labelled > 0:
            return np.where(known, weights, weights * (labelled / unlabelled))
        return weights

    def _strata(self, targets: np.ndarray) -> np.ndarray:
        return self._context().known(targets).astype(np.int8)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array, memory map, sparse matrix or DataFrame of shape (n, columns)
            A DataFrame may be raw: text, booleans, dates and missing values are all handled.
        y : array of shape (n,), or (n, outputs) for regression
            Rows whose target is missing still shape the map.
        sample_weight : array of shape (n,), optional
        groups : array of shape (n,), optional
            Rows of one group, such as a patient, stay on one side of the inner split.
        """
        resume = self.warm_start and self.__sklearn_is_fitted__()
        rows = self._rows(X) if resume else Rows.of(X)
        with self._training(resume=resume) as monitor:
            self._stream, rng = None, generator(self.random_state)
            weights = _read_weights(sample_weight, len(rows))
            targets = self._read_targets(y, weights, resume=resume)
            if resume:
                examples = self._examples(rows, targets, weights, self.encoding_.woken(rows))
                recipe = replace(Recipe(**self.recipe_), steps=self._recipe(examples).steps)
                trainer = Trainer(self._network(self.weights_), self._timed(recipe, rows), rng)
                steps = None if self.epochs == "auto" else trainer.recipe.steps
                trainer.run(examples, ORDERED, steps=steps, monitor=monitor)
            else:
                examples = self._select_and_train(rows, targets, weights, groups, rng, monitor)
            self._conclude(examples, rng, monitor, resume=resume)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        resume = self.__sklearn_is_fitted__()
        rows = self._rows(X) if resume else Rows.of(X)
        with self._training(resume=resume) as monitor:
            weights = _read_weights(sample_weight, len(rows))
            targets = self._read_targets(y, weights, resume=resume, classes=classes)
            encoding = self.encoding_.woken(rows) if resume else Encoding.learn(rows, self.scale)
            examples = self._examples(rows, targets, weights, encoding)
            rng = self._stream.trainer.rng if self._stream else generator(self.random_state)
            if not resume:
                encoding.announce(len(rows))
                size = max(len(rows), _STREAM_ROWS)
                self._set_grid(size)
                self.restraint_, self.temperature_ = 0.0, 1.0
                recipe = Recipe.flexible(size, size, encoding.width, self._widths())
                recipe = replace(recipe, steps=self._recipe(examples).steps)
                self._begin(examples, self._timed(recipe, rows), rng).run(examples, monitor=monitor)
            network = self._network(self.weights_)
            self._stream = self._stream or Stream(Trainer(network, Recipe(**self.recipe_), rng))
            if resume:
                self.temperature_ = self._stream.retemper(network, examples, self.temperature_)
                self._stream.learn(network, examples, self.epochs, monitor)
            self._stream.remember(examples)
            self._conclude(examples, rng, monitor, resume=resume)
        return self

    def refitter(self) -> Self:
        """An unfitted copy for quick cross-validation: it reuses this model's choices."""
        recipe = Recipe(**self.recipe_)
        recipe = replace(recipe, steps=max(min(recipe.steps, 120), recipe.steps // 3))
        copy = clone(self).set_params(epochs="auto", snapshots=0, verbose=False)
        copy._chosen = recipe, self.restraint_, self.temperature_
        return copy

    def _select_and_train(
        self,
        rows: Rows,
        targets: np.ndarray,
        weights: np.ndarray,
        groups: Any,
        rng: np.random.Generator,
        monitor: Monitor,
    ) -> Examples:
        """Try both recipes on part of the rows, judge them on the rest, then train on all."""
        self._set_grid(len(rows))
        self.restraint_, self.temperature_ = self._chosen[1:] if self._chosen else (0.0, 1.0)
        held = np.zeros(len(rows), bool)
        if not self._chosen:
            held = self._hold_out(rows, targets, groups, rng)
        judged = np.flatnonzero(held & self._context().known(targets) & (weights > 0))
        if len(judged) >= _FEWEST_HELD_OUT and weights[~held].any():
            inner = Encoding.learn(rows.subset(np.flatnonzero(~held)), self.scale)
            examples = self._examples(rows, targets, weights, inner)
            trial, outputs = examples.without(held), []
            flexible = self._recipe(trial)
            for recipe, watcher in (flexible.restrained(1), None), (flexible, monitor):
                trainer = self._begin(trial, recipe, rng)
                passes = trainer.run(trial, stop=_JUDGED, monitor=watcher)
                outputs.insert(0, examples.outputs(trainer.network.outputs, judged))
            judge = Judge(self._context(), targets[judged], self._worth(targets, weights)[judged])
            restraint, temperatures = judge.blend(outputs)
            if held.mean() < 0.2 and restraint < _NEGLIGIBLE:
                self.temperature_ = temperatures[0]
                inner.announce(len(rows))
                trainer.run(examples, _JUDGED, monitor=monitor, passes=passes)
                return examples
            self.restraint_ = restraint
            self.temperature_ = float(np.interp(restraint, [0, 1], temperatures))
            monitor.restart()
            del examples, trial
        examples = self._examples(rows, targets, weights, Encoding.learn(rows, self.scale))
        self.encoding_.announce(len(rows))
        recipe = self._timed(self._recipe(examples).restrained(self.restraint_), rows)
        self._begin(examples, self._chosen[0] if self._chosen else recipe, rng).run(
            examples, monitor=monitor
        )
        return examples

    def _hold_out(
        self, rows: Rows, targets: np.ndarray, groups: Any, rng: np.random.Generator
    ) -> np.ndarray:
        labelled = np.count_nonzero(self._context().known(targets))
        share = 1 / 3 if labelled <= _SMALL_TABLE else min(0.12, _MOST_HELD_OUT / labelled)
        ignored = sorted(set(range(rows.width)) - set(Columns.learn(rows).order))
        return hold_out(bundles(row_keys(rows, ignored), groups), self._strata(targets), share, rng)

    def _worth(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How much each row counts when a model is judged."""
        return weights

    def _examples(
        self, rows: Rows, targets: np.ndarray, weights: np.ndarray, encoding: Encoding
    ) -> Examples:
        """Adopt `encoding`, and read `rows` through it."""
        self.encoding_ = encoding
        return Examples(Features(rows, encoding), targets, self._draw_weights(targets, weights))

    def _widths(self) -> Any:
        if self.encoder is None or self.encoder == "auto":
            return self.encoder
        if not isinstance(self.encoder, tuple | list) or not self.encoder:
            raise InputError(f'encoder must be "auto", None or layer sizes, not {self.encoder!r}.')
        for width in self.encoder:
            check_number("A layer's size", width, 1, 10_000, whole=True)
        return tuple(self.encoder)

    def _recipe(self, examples: Examples) -> Recipe:
        features = examples.features
        labelled = max(np.count_nonzero(self._context().known(examples.targets)), 1)
        recipe = Recipe.flexible(len(features), int(labelled), features.width, self._widths())
        return self._timed(recipe, features.rows)

    def _timed(self, recipe: Recipe, rows: Rows) -> Recipe:
        """`recipe`, with the number of epochs that the user asked for, if any."""
        if self.epochs == "auto":
            return recipe
        return replace(recipe, steps=max(round(self.epochs * len(rows) / recipe.batch), 1))

    def _set_grid(self, n_rows: int) -> None:
        side = auto_side(n_rows, len(self._start_values()))
        self.geometry_ = Grid.of(self.grid, self.topology, self.wrap, side)

    def _begin(self, examples: Examples, recipe: Recipe, rng: np.random.Generator) -> Trainer:
        """Start the model's weights afresh, and return their trainer."""
        self.recipe_, network = asdict(recipe), self._network(self.weights_)
        network.start(examples, self._start_values(), recipe, rng)
        return Trainer(network, recipe, rng)

    def _conclude(
        self, examples: Examples, rng: np.random.Generator, monitor: Monitor, *, resume: bool
    ) -> None:
        self._settle(examples.features.rows, resume=resume)
        found = importances(self._network(self.weights_), examples, rng)
        self.feature_importances_ = found
        monitor.reach(1.0)

    def _network(self, weights: Weights) -> Network:
        return Network(weights, self.geometry_, self._context())

    @property
    def has_codebook(self) -> bool:
        return not self.recipe_["widths"]

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        sizes = self.encoding_.width, len(self._start_values())
        return self._network(self.weights_).shapes(*sizes, Recipe(**self.recipe_))

    def _embed(self, features: np.ndarray) -> np.ndarray:
        return self._network(self.weights_).embed(features)

    def _position(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        sharpness = self._network(self.weights_).sharpness
        return layer.position(self.geometry_, self.prototypes_, points, sharpness, winner)

    def _output(self, points: np.ndarray) -> np.ndarray:
        return self._finish(self._network(self.weights_).mix(points))

    def _finish(self, mixed: np.ndarray) -> np.ndarray:
        """The network's outputs, or its units', as users get them."""
        return self._context().calibrate(mixed, self.temperature_)


def _read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows, np.float32)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError("Sample weights must be finite and not negative, nor all be zero.")
    return weights / weights[weights > 0].mean()
