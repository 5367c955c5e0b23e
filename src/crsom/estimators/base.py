"""What every estimator shares: scikit-learn's interface to a fitted `Model`."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows, is_distributed
from crsom.errors import InputError
from crsom.foreign.mapping import foreign_model
from crsom.lattice.grid import Grid
from crsom.lattice.search import Placement
from crsom.model.file import write_model
from crsom.model.queries import row_clusters, row_novelty
from crsom.model.state import Model
from crsom.onnx.export import write_onnx
from crsom.predictors.predictor import Weights
from crsom.predictors.spread import COVERAGE, MOST_COVERAGE
from crsom.runtime.files import PathLike
from crsom.runtime.settings import check_number
from crsom.runtime.threads import serial_blas
from crsom.runtime.training_log import History, TrainingLog, progress_bar
from crsom.schema.guesses import sentences


@dataclass(frozen=True)
class Snapshot:
    """The model as it stood during training."""

    #: The share of training done, from 0 to 1.
    progress: float
    #: A fitted estimator that places and predicts rows like any other.
    model: Any


@dataclass(eq=False, repr=False, kw_only=True)
class MapEstimator(TransformerMixin, BaseEstimator):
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
    kinds : dict, optional
        The kinds of some columns, such as ``{"zip": "category"}``, which overrule `guesses_`. They
        are those of `read_table`. An array's columns are named by their positions.
    clusters : "auto" or int
        How many connected clusters to cut the map into: of like reasons or, for a map without
        labels, of like rows. For a `SOM`, "auto" gives the distinct groups, or one cluster.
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
        The network's weights, the prototypes included.
    encoding_ : Encoding
        How the columns are read; see its `kinds` and `ignored`.
    guesses_ : list of str
        What was decided about the columns without being asked for, and how to overrule it.
    history_ : dict of lists
        The learning curves: "epoch", "loss" and any other measures.
    snapshots_ : list of Snapshot
        Each has a `progress` from 0 to 1 and a fitted `model`. They are not saved to files.
    unit_hits_ : ndarray of shape (units,)
        How many training rows each unit wins, counted on a sample of a large table.
    distances_ : ndarray of shape (101,)
        The percentiles of those rows' distances to their winners.
    """

    # scikit-learn reads the settings from the constructor, which `dataclass` writes.
    grid: Any = field(default="auto", kw_only=False)
    topology: str = "rectangular"
    wrap: bool = False
    epochs: Any = "auto"
    scale: Any = "auto"
    kinds: Any = None
    clusters: Any = "auto"
    snapshots: int = 0
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False
    snapshots_: list[Snapshot] = field(init=False)

    @cached_property
    def model_(self) -> Model:
        """All that was learned. It is replaced whole, so a fit that fails leaves it as it was."""
        # Fitting assigns the attribute, which hides this function. So only an estimator that is
        # not fitted gets here, from whichever method first needs the model.
        return check_is_fitted(self)  # This raises scikit-learn's NotFittedError.

    @property
    def encoding_(self) -> Encoding:
        return self.model_.encoding

    @property
    def guesses_(self) -> list[str]:
        # A foreign model reads the table in its own way, and may use what the map leaves out.
        return [] if foreign_model(self.model_) else sentences(self.encoding_.guesses)

    @property
    def geometry_(self) -> Grid:
        return self.model_.network.grid

    @property
    def grid_(self) -> tuple[int, int]:
        return self.geometry_.shape

    @property
    def weights_(self) -> Weights:
        return self.model_.network.weights

    @property
    def prototypes_(self) -> np.ndarray:
        return self.model_.network.prototypes

    @prototypes_.setter
    def prototypes_(self, prototypes: np.ndarray) -> None:
        prototypes = np.array(prototypes, np.float32).reshape(self.prototypes_.shape)
        network = replace(self.model_.network, weights=self.weights_ | {"prototypes": prototypes})
        self.model_ = replace(self.model_, network=network)

    @property
    def history_(self) -> History:
        return self.model_.history

    @property
    def unit_hits_(self) -> np.ndarray:
        return self.model_.counts.hits

    @property
    def distances_(self) -> np.ndarray:
        return self.model_.counts.distances

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_.schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.encoding_.schema.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.encoding_.schema.names, dtype=object)

    @property
    def has_codebook(self) -> bool:
        """Whether the prototypes lie among the user's columns, not in a learned space."""
        return self.model_.network.has_codebook

    def transform(self, X: Any) -> np.ndarray:
        """Each row's position (x, y) on the map, of shape (n, 2). Labels play no part in it."""
        rows, network = self._checked(X), self.model_.network
        return self.model_.over_points(
            rows, lambda z, barred: network.position(z, network.winners(z, barred)), self.n_jobs
        )

    def winner(self, X: Any) -> np.ndarray:
        """The index of each row's winning unit, counted row by row, of shape (n,)."""
        return self.model_.over_points(self._checked(X), self.model_.network.winners, self.n_jobs)

    def cluster(self, X: Any) -> np.ndarray:
        """Each row's cluster, of shape (n,). They are numbered from 0, the largest first."""
        rows, model = self._checked(X), self.model_.completed

        def of_block(features: np.ndarray, block: Rows) -> np.ndarray:
            return row_clusters(model, block, model.network.winners(model.network.embed(features)))

        return model.over_rows(rows, of_block, self.n_jobs)

    def novelty(self, X: Any) -> np.ndarray:
        """How unlike the training rows each row is, of shape (n,).

        About 5% of fresh rows like them score above 1. So does any row that is far from the map,
        has an impossible cell or is mostly empty.
        """
        return row_novelty(self.model_, self._checked(X), self.n_jobs)

    def locate(self, X: Any) -> Placement:
        """Each row's winner, runner-up, distance to the winner and position, in one pass."""
        return self.model_.locate(self._checked(X), self.n_jobs)

    def codebook(self) -> pd.DataFrame:
        """The prototypes in the user's own columns and units, one row for each unit."""
        if not self.has_codebook:
            raise InputError(
                "This model's prototypes are in a learned space. crsom.explore(...).units "
                "describes each unit by the rows that land on it."
            )
        return self.encoding_.decode(self.prototypes_).rename_axis("unit")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s two columns."""
        check_is_fitted(self)
        return np.array(["map_x", "map_y"], dtype=object)

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which holds no training rows. `crsom.load` opens it."""
        kind, model = type(self), self._own_model("saved")
        if not kind.__module__.startswith("crsom."):
            raise InputError(
                f"A model file holds no code, so crsom.load could not make a {kind.__name__}. "
                "Pickle a subclass instead."
            )
        write_model(path, kind.__name__, self.get_params(), model.completed)

    def to_onnx(self, path: PathLike, coverage: float = COVERAGE) -> None:
        """Write the model as an ONNX graph. This needs the `onnx` extra.

        The graph has an input for each column that the model uses, or one input "X" if it was
        fitted on an array of numbers. Its outputs are "position", "cluster" and "novelty", with
        "prediction" if there is a target and "probabilities" if that has classes. A regressor
        also has "interval", which is `predict_interval` at this `coverage`.

        Raises
        ------
        InputError
            If the model uses a kind of column that cannot be exported, such as free text.
        """
        check_number("coverage", coverage, 0.01, MOST_COVERAGE)
        write_onnx(self._own_model("exported"), type(self).__name__, path, coverage)

    def _own_model(self, action: str) -> Model:
        if foreign := foreign_model(self.model_):
            raise InputError(f"A map of a {foreign.name} cannot be {action}. Pickle it instead.")
        return self.model_

    def read(self, X: Any) -> Rows:
        """X, parsed as this model's columns. Any method takes the result without parsing again."""
        return self.encoding_.read(self._checked(X))

    def _checked(self, X: Any, stacklevel: int = 3) -> Any:
        """Check that the columns of X line up with the fitted model's, and return its rows."""
        schema, name = self.encoding_.schema, type(self).__name__
        if is_distributed(X) or (rows := Rows.of(X)).schema:
            return X
        if rows.names is not None and schema.named:
            return rows
        # The messages are worded as scikit-learn's are, which its estimator checks require.
        if rows.width != self.n_features_in_:
            expected = f"{name} is expecting {self.n_features_in_} features as input"
            raise InputError(f"X has {rows.width} features, but {expected}.")
        names = schema.names if schema.named else () if rows.names is None else rows.names
        if any(str(column) != str(position) for position, column in enumerate(names)):
            has, fitted = ("does not have valid", "with") if schema.named else ("has", "without")
            message = f"X {has} feature names, but {name} was fitted {fitted} feature names."
            warnings.warn(f"{message} Columns are matched by position.", stacklevel=stacklevel)
        return rows

    def _screened(self, X: Any) -> Any:
        """Check rows that are to be predicted, and warn if an important column is broken."""
        if is_distributed(rows := self._checked(X, stacklevel=4)):
            return rows
        self.model_.detector.warn(rows := self.encoding_.read(rows))
        return rows

    def _training_rows(self, X: Any, *, resume: bool) -> Rows:
        return self.read(X) if resume else Rows.of(X).parsed(self.kinds)

    @contextmanager
    def _training(self, *, resume: bool) -> Iterator[TrainingLog]:
        """Check the shared settings, and yield the log that training reports to."""
        check_number("epochs", self.epochs, 1e-3, auto=True)
        check_number("clusters", self.clusters, 1, whole=True, auto=True)
        check_number("snapshots", self.snapshots, 0, 1000, whole=True)
        if self.n_jobs is not None:
            check_number("n_jobs", abs(self.n_jobs), 1, whole=True)
        with serial_blas, progress_bar(self.verbose) as show:
            yield TrainingLog(self.history_ if resume else {}, self.snapshots, show)

    def _store(self, model: Model, log: TrainingLog, **summaries: Any) -> None:
        """Keep the result of training, with any deferred `summaries`.

        A snapshot's novelty is on the final map's scale.
        """
        self.model_ = replace(model, history=log.history, n_clusters=self._n_clusters, **summaries)
        unclustered = {"clustering": None, "sample": None}
        self.snapshots_ = [
            Snapshot(at, self._with_model(network=network, **(unclustered if at < 1 else {})))
            for at, network in log.snapshots
        ]

    def _with_model(self, **changes: Any) -> Self:
        """Return a copy of this estimator, without snapshots, whose model has some `changes`."""
        other = copy.copy(self)
        other.model_, other.snapshots_ = replace(self.model_, **changes), []
        return other

    @property
    def _n_clusters(self) -> int | None:
        is_count = isinstance(self.clusters, int | np.integer) and self.clusters > 0
        return int(self.clusters) if is_count else None

    def __setattr__(self, name: str, value: Any) -> None:
        """A fitted model follows a new number of clusters at once."""
        super().__setattr__(name, value)
        if name == "clusters" and self.__sklearn_is_fitted__():
            self.model_ = replace(self.model_, n_clusters=self._n_clusters)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
