"""What every estimator shares: its settings, its fitted state, and placing rows on its map."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from crsom.core import cluster
from crsom.core.columns import listing, precision
from crsom.core.encoding import Encoding
from crsom.core.errors import InputError
from crsom.core.files import PathLike
from crsom.core.grid import Grid
from crsom.core.modelfile import write_model
from crsom.core.monitor import Monitor, Snapshot, progress_bar
from crsom.core.rows import Rows, is_distributed, sample_size, spread_over
from crsom.core.search import Search
from crsom.core.settings import check_number
from crsom.core.targets import labelled, read_weights
from crsom.core.threads import in_order, serial_blas

_REFERENCE_ROWS = 10_000
_REMEMBERED_ROWS = 2_000


class Landing(NamedTuple):
    """Where rows land on a map. Each field has one entry for each row."""

    winner: np.ndarray
    runner_up: np.ndarray
    #: From the row to its winner's prototype.
    distance: np.ndarray
    #: (n, 2)
    position: np.ndarray


class MapEstimator(TransformerMixin, BaseEstimator, ABC):
    """A model with a map. Every estimator has these settings, attributes and methods.

    Parameters
    ----------
    grid : "auto" or (rows, columns)
        The size of the map.
    topology : {"rectangular", "hexagonal"}
    wrap : bool
        Whether opposite edges of the map touch.
    epochs : "auto" or number
        Passes over the training rows.
    scale : "auto", None or (low, high)
        "auto" standardises numbers and tames outliers, None takes them as they are, and a pair
        maps each column's range onto it.
    snapshots : int
        How many copies of the model to keep from along its training.
    n_jobs : int or None
        Threads for work on blocks of rows. None takes as many as BLAS may use. Results do not
        depend on it.
    random_state : int, generator or None
    verbose : bool
        Whether to show a progress bar on standard error.

    Attributes
    ----------
    grid_ : (rows, columns)
    geometry_ : Grid
        The units' coordinates and neighbours.
    prototypes_ : ndarray of shape (units, dimensions)
    weights_ : dict of ndarray
        Everything that training learned, the prototypes included.
    encoding_ : Encoding
        How the columns are read; see its `kinds` and `ignored`.
    history_ : dict of lists
        The learning curves: "epoch", "loss" and any other measures.
    snapshots_ : list of Snapshot
        Each has a `progress` from 0 to 1 and a fitted `model`. They are not saved to files.
    unit_hits_ : ndarray of shape (units,)
        How many training rows each unit wins, counted on a sample of a large table.
    distances_ : ndarray of shape (101,)
        The percentiles of those rows' distances to their winners.
    """

    grid: Any
    topology: str
    wrap: bool
    epochs: Any
    scale: Any
    snapshots: int
    n_jobs: int | None
    random_state: Any
    verbose: bool

    encoding_: Encoding
    geometry_: Grid
    weights_: dict[str, np.ndarray]
    history_: dict[str, list[float]]
    snapshots_: list[Snapshot]
    unit_hits_: np.ndarray
    distances_: np.ndarray

    @property
    def grid_(self) -> tuple[int, int]:
        return self.geometry_.shape

    @property
    def prototypes_(self) -> np.ndarray:
        return self.weights_["prototypes"]

    @prototypes_.setter
    def prototypes_(self, prototypes: np.ndarray) -> None:
        replacement = np.array(prototypes, np.float32).reshape(self.prototypes_.shape)
        self.weights_ = {**self.weights_, "prototypes": replacement}

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_.columns.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.encoding_.columns.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.encoding_.columns.names, dtype=object)

    def transform(self, X: Any) -> np.ndarray:
        """Each row's position (x, y) on the map, of shape (n, 2). Labels play no part in it."""

        def place(features: np.ndarray, search: Search) -> np.ndarray:
            points = self._embed(features)
            return self._position(points, search.nearest(points)[0])

        return self._search_blocks(X, place)

    def winner(self, X: Any) -> np.ndarray:
        """The index of each row's winning unit, counted row by row, of shape (n,)."""
        return self._search_blocks(X, lambda block, search: search.nearest(self._embed(block))[0])

    def novelty(self, X: Any) -> np.ndarray:
        """How unlike the training rows each row is, of shape (n,).

        It is the distance to the winner's prototype, scaled so that 95% of training rows score
        below 1.
        """
        return self.novelty_at(self.locate(X).distance)

    def novelty_at(self, distance: np.ndarray) -> np.ndarray:
        """The novelty of rows at these distances from their winners."""
        return distance / max(float(self.distances_[95]), 1e-12)

    def locate(self, X: Any) -> Landing:
        """Each row's winner, runner-up, distance to the winner and position, in one pass."""

        def land(features: np.ndarray, search: Search) -> Landing:
            points = self._embed(features)
            winner, runner_up = search.nearest(points, 2)
            distance = search.distance(points, winner)
            return Landing(winner, runner_up, distance, self._position(points, winner))

        return Landing(*self._search_blocks(X, land))

    def codebook(self) -> pd.DataFrame:
        """The prototypes in the user's own columns and units, one row for each unit."""
        check_is_fitted(self)
        if not self.has_codebook:
            raise InputError(
                "This model's prototypes are in a learned space. crsom.explore(...).units "
                "describes each unit by the rows that land on it."
            )
        return self.encoding_.decode(self.prototypes_).rename_axis("unit")

    @property
    def has_codebook(self) -> bool:
        """Whether the prototypes lie among the user's columns, not in a learned space."""
        return True

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s two columns."""
        check_is_fitted(self)
        return np.array(["map_x", "map_y"], dtype=object)

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which holds no training rows. `crsom.load` opens it."""
        check_is_fitted(self)
        write_model(self, path)

    @abstractmethod
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of `weights_`, against which a loaded file is checked."""

    def _embed(self, features: np.ndarray) -> np.ndarray:
        """Features as points in the prototypes' space, in the same precision."""
        return features

    def _position(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        return self.geometry_.coordinates[winner].astype(points.dtype)

    def _rows(self, X: Any) -> Rows:
        """Check rows that are given to a fitted model."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        rows = Rows.of(X)
        by_name = rows.names is not None and self.encoding_.columns.named
        if not by_name and rows.width != self.n_features_in_:
            raise InputError(
                f"X has {rows.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows

    def _blocks(self, X: Any, compute: Callable[[np.ndarray], Any]) -> Any:
        """Join what `compute` gives (an array, or a tuple of them) for each block's features."""
        if is_distributed(X):
            check_is_fitted(self)
            dtype = precision(set(X.dtypes) if hasattr(X, "columns") else [X.dtype])
            example = compute(np.zeros((1, self.encoding_.width), dtype))
            return cluster.over_blocks(X, lambda block: self._blocks(block, compute), example)
        rows = self._rows(X)
        if len(rows) == 1:  # too little work for BLAS to thread, so spare the cost of limiting it
            return compute(self.encoding_.encode(rows, slice(0, 1)))
        spans = rows.spans(self.encoding_.width)
        parts = list(
            in_order(lambda s: compute(self.encoding_.encode(rows, s)), spans, self.n_jobs)
        )
        if isinstance(parts[0], tuple):
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        return np.concatenate(parts)

    def _search_blocks(self, X: Any, compute: Callable[[np.ndarray, Search], Any]) -> Any:
        """`_blocks`, with one search prepared for all of them."""
        searches: dict[np.dtype, Search] = {}

        def with_search(features: np.ndarray) -> Any:
            if features.dtype not in searches:
                searches[features.dtype] = Search(self.prototypes_, features.dtype)
            return compute(features, searches[features.dtype])

        return self._blocks(X, with_search)

    @contextmanager
    def _training(self, *, resume: bool) -> Iterator[Monitor]:
        """Run a fit that either ends with a sound model or leaves the estimator as it was.

        With `resume` the block goes on from a copy of the present weights. Otherwise it must set
        `encoding_`, `geometry_` and `weights_`.
        """
        check_number("epochs", self.epochs, 1e-3, auto=True)
        check_number("snapshots", self.snapshots, 0, 1000, whole=True)
        if self.n_jobs is not None:
            check_number("n_jobs", abs(self.n_jobs), 1, whole=True)
        before = dict(vars(self))
        try:
            self.weights_ = copy.deepcopy(self.weights_) if resume else {}
            self.history_ = {k: list(v) for k, v in self.history_.items()} if resume else {}
            with serial_blas, progress_bar(self.verbose) as show:
                monitor = Monitor(self.history_, self.snapshots, self._frozen, show)
                yield monitor
            self.snapshots_ = monitor.snapshots
            for snapshot in self.snapshots_:  # novelty in a snapshot is on the final map's scale
                snapshot.model.unit_hits_ = self.unit_hits_
                snapshot.model.distances_ = self.distances_
        except BaseException:
            self.__dict__ = before
            raise

    def _settle(self, rows: Rows, *, resume: bool) -> None:
        """End a fit: refuse one that diverged, and note where the training rows land."""
        if not all(np.abs(weights).max(initial=0) < 1e18 for weights in self.weights_.values()):
            raise InputError('Training diverged. Lower the learning rates, or use scale="auto".')
        size = min(sample_size(rows.width), _REFERENCE_ROWS)
        landing = self.locate(rows.subset(spread_over(len(rows), size)))
        hits = np.bincount(landing.winner, minlength=self.geometry_.n_units).astype(np.float64)
        distances = np.percentile(landing.distance.astype(np.float64), np.arange(101))
        if resume:
            # Earlier rows fade, so that "the training rows" of a stream are its recent ones.
            earlier = self.unit_hits_ * np.exp(-len(rows) / _REMEMBERED_ROWS)
            distances = np.average([self.distances_, distances], 0, [earlier.sum(), hits.sum()])
            hits += earlier
        self.unit_hits_, self.distances_ = hits, distances

    def _on_worker(self, step: Callable[[Any, Any], None], given: Any) -> None:
        """Run `step(model, given)` where the Dask task `given` is held, and take what it learns."""
        learned = cluster.task(MapEstimator._state_after, cluster.shared(self), step, given)
        self.__dict__.update(*cluster.compute(learned))

    def _state_after(self, step: Callable[[Any, Any], None], given: Any) -> dict[str, Any]:
        with serial_blas:
            step(model := copy.copy(self), given)
        return {k: v for k, v in vars(model).items() if k.endswith("_") and k != "history_"}

    def _frozen(self) -> Self:
        frozen = copy.copy(self)
        frozen.weights_ = copy.deepcopy(self.weights_)
        frozen.history_ = copy.deepcopy(self.history_)
        frozen.snapshots_ = []
        return frozen

    def __sklearn_is_fitted__(self) -> bool:
        return "weights_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class MapPredictor(MapEstimator):
    """A map whose model also has outputs: class probabilities, or values."""

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """(n, outputs) for rows that `encoding_` has already turned into features."""
        return self._output(self._embed(features))

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, np.ndarray, np.ndarray]:
        """The rows that have a target, with their targets and weights."""
        rows = self._rows(X)
        index, y = labelled(y, len(rows), getattr(self, "unlabelled", None))
        return rows.subset(index), y, read_weights(sample_weight, len(rows))[index]

    @abstractmethod
    def _output(self, points: np.ndarray) -> np.ndarray:
        """(n, outputs) for points in the prototypes' space, in the same precision."""


class ClassPredictor(ClassifierMixin, MapPredictor):
    """A map that predicts classes.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    unit_proba_ : ndarray of shape (units, classes)
        Each unit's class probabilities: the colours of the map.
    """

    classes_: np.ndarray

    @property
    @abstractmethod
    def unit_proba_(self) -> np.ndarray: ...

    def _kept_classes(self, classes: Any) -> np.ndarray:
        """The classes of a model that goes on training; any that are given must be the same."""
        if classes is not None and set(classes) != set(self.classes_):
            raise InputError(
                "classes is not the same as on the first call to partial_fit: it must stay "
                f"{listing(self.classes_.tolist())}."
            )
        return self.classes_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        return super().score(*self._scored(X, y, sample_weight))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each of `classes_`, of shape (n, classes)."""
        return self._blocks(X, self.outputs)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class, of shape (n,)."""
        return self._blocks(X, lambda features: self.classes_[self.outputs(features).argmax(1)])
