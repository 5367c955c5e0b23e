"""What the classifier and the regressor share: their settings, and the ways to train them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import clone, is_classifier

from crsom.data.groups import read_groups
from crsom.data.monotone import read_constraints
from crsom.data.rows import Rows, is_distributed
from crsom.data.weighting import Weighting, take_rows
from crsom.errors import InputError, listing
from crsom.estimators.supervised import MapPredictor
from crsom.fitting import mixture_descent as mixture
from crsom.fitting import replicas
from crsom.fitting.default_network import TrainingPlan, objective_of
from crsom.foreign.adopting import fitted_copy, simulated_truth, target_of
from crsom.foreign.calling import ForeignModel
from crsom.foreign.mapping import foreign_model, map_foreign
from crsom.lattice.grid import Grid
from crsom.model.state import Model
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.ensemble.recipe import auto_side
from crsom.predictors.examples import Folds, TrainingSet
from crsom.runtime.settings import check_choice, check_number, generator
from crsom.runtime.training_log import TrainingLog
from crsom.schema import Schema
from crsom.streams.replay import STREAM_ROWS, Stream
from crsom.tasks import Classes, Rates, Target
from crsom.tasks.objective import Objective
from crsom.tasks.rates.targets import over_time
from crsom.tasks.target import check_length


@dataclass(eq=False, repr=False, kw_only=True)
class MapNetwork(MapPredictor, ABC):
    """The default network, for any task.

    Parameters
    ----------
    encoder : "auto", tuple of int, None or estimator
        The sizes of the perceptron's hidden layers. None leaves the whole encoder out, so that the
        prototypes lie among the user's own columns (see `codebook`), at a cost in accuracy. Or
        give any unfitted scikit-learn-style estimator: a copy is fitted, and makes the predictions.
    monotonic_cst : dict, optional
        1 for each column with which the predicted value, or the risk of the `positive` class, may
        only rise, and -1 for each with which it may only fall, whatever the other columns hold.
        A list with 1, -1 or 0 for every column serves too. It needs two classes or one output, and
        columns of numbers, durations, yes and no, or ordered categories.
    warm_start : bool
        Whether `fit` keeps the layout of the fitted map.
    quick : bool
        Whether a table of a few thousand rows is fitted once, with a part held out, and not
        cross-validated. That takes half the time, and loses a little accuracy.

    Attributes
    ----------
    members_ : dict
        How far the "linear" model, the "trees" and the "perceptron" are each trusted.
    temperature_ : float
        Their sum: from 0, if held-out rows showed that they learned nothing, to about 1. A steady
        trend in a date is fitted before them, and is not counted.
    restraint_ : float
        The linear model's share of it.
    """

    encoder: Any = "auto"
    monotonic_cst: Any = None
    warm_start: bool = False
    quick: bool = False
    # Only the classifier has this as a setting.
    compactness = 0.0
    # Each subclass has this as a setting, with a default of its own.
    unlabelled = cast(Any, None)

    _stream: Stream | None = field(default=None, init=False)
    # When scikit-learn routes metadata, this passes a splitter's groups on to the inner split too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    @property
    def members_(self) -> dict[str, float]:
        if not isinstance(network := self.model_.network, ReasonMap) or foreign_model(self.model_):
            return {}
        shares = cast(Ensemble, network.encoder.predictor).shares
        return dict(zip(("linear", "trees", "perceptron"), shares, strict=True))

    @property
    def temperature_(self) -> float:
        return getattr(self.model_.network, "temperature", sum(self.members_.values()))

    @property
    def restraint_(self) -> float:
        return self.members_.get("linear", 0.0) / (self.temperature_ or 1)

    @property
    def _objective(self) -> Objective:
        return objective_of(self.model_)

    @abstractmethod
    def _learn_target(self, y: Any, resume: bool, classes: Any = None) -> Target:
        """Return the target that `y` holds. With `resume`, it continues the fitted one."""

    @abstractmethod
    def _learn_objective(
        self, target: Any, truth: np.ndarray, weights: np.ndarray, resume: bool
    ) -> Objective:
        """Return the objective to train on. With `resume`, it continues the fitted one."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, counts: Any = None
    ) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array, memory map, sparse matrix or DataFrame of shape (n, columns)
            A DataFrame may be raw: text, booleans, dates and missing values are all handled. A
            Dask array or DataFrame is trained on where it is.
        y : array of shape (n,), or (n, outputs) for regression
            Rows whose target is missing still shape the map.
        sample_weight : array of shape (n,), optional
            How much each row matters. Only their ratios count, so they add no evidence.
        groups : array of shape (n,), optional
            Rows of one group, such as a patient, stay on one side of the inner split.
        counts : array of shape (n,), optional
            How many cases each row stands for. The model is that of the rows repeated so often.
        """
        return self._fit(X, y, groups, sample_weight=sample_weight, counts=counts)

    def _fit(self, X: Any, y: Any, groups: Any, **arrays: Any) -> Self:
        earlier = self.model_ if self.warm_start and self.__sklearn_is_fitted__() else None
        with self._training(resume=bool(earlier)) as log:
            if is_distributed(X) and not (earlier or self._is_foreign):
                model = self._train_distributed(X, y, groups, arrays, log)
            else:
                weighting = Weighting.read(len(X := Rows.of(X)), **arrays)
                weighting.warn()
                model = self._train_in_memory(X, y, weighting, groups, log, earlier)
                model = model.noting(weighting, groups)
            if not self._is_foreign:  # A foreign model may use what the map leaves out.
                model.encoding.announce()
        self._store(model, log)
        self._stream = None
        return self

    def _train_in_memory(
        self,
        rows: Rows,
        y: Any,
        weighting: Weighting,
        groups: Any,
        log: TrainingLog,
        earlier: Model | None,
    ) -> Model:
        if "counts" in weighting.arrays and y is not None:
            check_length(len(y), len(rows))
            groups, (index, weighting) = read_groups(groups, len(rows)), weighting.cases()
            rows, y, groups = (take_rows(part, index) for part in (rows, y, groups))
        if self._is_foreign:
            return self._map_foreign(rows, y, weighting)
        table, plan = self._prepare(rows, y, weighting, groups)
        if earlier:
            self._check_unchanged()
            earlier.encoding.read(table.rows)  # This refuses a table that lacks a column.
            plan = replace(plan, grid=earlier.network.grid)
        return self._train(plan, table, log, earlier)

    @property
    def _is_foreign(self) -> bool:
        return self.is_frozen or hasattr(self.encoder, "fit")

    @property
    def is_frozen(self) -> bool:
        """Whether the predictions are those of a model that was fitted elsewhere."""
        return isinstance(self.encoder, ForeignModel)

    def _map_foreign(self, X: Any, y: Any, weighting: Weighting) -> Model:
        if self.warm_start or getattr(self, "class_weight", None) or self.monotonic_cst is not None:
            settings = "class_weight, monotonic_cst or warm_start"
            raise InputError(f"With an estimator as encoder, set {settings} on that.")
        if weighting.time is not None:
            raise InputError("An estimator as encoder takes no exposure or duration.")
        if not (foreign := self.encoder if self.is_frozen else None):
            table, plan = self._prepare(X, y, weighting, None)
            foreign, target = fitted_copy(self.encoder, table, plan.target), plan.target
        rows = self._training_rows(X, resume=False)
        outputs, weights = foreign.outputs(foreign.frame(rows)), weighting.weights
        target = target_of(foreign, rows, outputs) if self.is_frozen else target
        table = TrainingSet(rows, simulated_truth(target, outputs), weights).nonzero()
        return map_foreign(self._plan(target, table, len(rows), resume=False), foreign, table)

    def _predictions(self, rows: Any) -> np.ndarray:
        foreign, threshold = self.encoder, getattr(self, "threshold", None)
        if self.is_frozen and hasattr(foreign.model, "predict") and foreign.threshold == threshold:
            return foreign.call("predict", foreign.frame(self.read(rows)))
        return super()._predictions(rows)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        if self._is_foreign:
            raise InputError("partial_fit cannot train an estimator that is given as the encoder.")
        if self.__sklearn_is_fitted__() and isinstance(self._target, Rates):
            raise InputError("partial_fit cannot go on training a model of rates.")
        weighting = Weighting.read(len(X := Rows.of(X)), sample_weight=sample_weight)
        # The stream is detached first, so that a chunk that fails leaves none half updated.
        resume, stream, self._stream = self.__sklearn_is_fitted__(), self._stream or Stream(), None
        with self._training(resume=resume) as log:
            table, plan = self._prepare(X, y, weighting, None, STREAM_ROWS, resume, classes)
            if resume:
                model = stream.follow(plan, self.model_, table, log)
            else:  # Only the perceptron can learn from later chunks, so it is trained alone.
                model = self._train(plan, stream.with_replay(table), log, perceptron_only=True)
                model.encoding.announce()
        self._store(model.noting(weighting, None, self.model_ if resume else None), log)
        self._stream = stream
        return self

    @staticmethod
    def _train(
        plan: TrainingPlan,
        table: TrainingSet,
        log: TrainingLog,
        earlier: Model | None = None,
        *,
        perceptron_only: bool = False,
    ) -> Model:
        folds = Folds.of(table, plan.objective, plan.quick, plan.rng)
        examples = plan.examples(table)
        if plan.encoder is None:
            return mixture.train(plan, examples, folds, log, earlier)
        recipe = plan.recipe(table.truth, examples.features.width)
        return plan.train(
            examples, folds, recipe, log, earlier=earlier, perceptron_only=perceptron_only
        )

    def _train_distributed(
        self, X: Any, y: Any, groups: Any, arrays: dict[str, Any], log: TrainingLog
    ) -> Model:
        inputs = {"sample_weight": arrays.pop("sample_weight"), "groups": groups}
        if given := [key for key, values in arrays.items() if values is not None]:
            raise InputError(f"A fit on a Dask table takes no {given[0]}. Use a memory map.")
        rng, unfitted = generator(self.random_state), clone(self)
        unfitted.set_params(random_state=int(rng.integers(2**31)))
        kind = {"by_class": is_classifier(self), "has_perceptron": self.encoder is not None}
        model = replicas.train(unfitted._prepare, self._train, X, y, inputs, log, rng, **kind)
        return replace(model, fitted_with=[key for key in inputs if inputs[key] is not None])

    def _prepare(
        self,
        X: Any,
        y: Any,
        weighting: Weighting,
        groups: Any,
        fewest_rows: int = 0,
        resume: bool = False,
        classes: Any = None,
    ) -> tuple[TrainingSet, TrainingPlan]:
        """Check the input and the settings, and plan for a table of at least `fewest_rows`."""
        rows, weights = self._training_rows(X, resume=resume), weighting.weights
        target = self._learn_target(y, resume, classes)
        if resume or self.unlabelled != "auto":
            truth = target.encode(y, len(rows))
        else:
            truth, guesses = target.screened(y, len(rows))
            rows = replace(rows, schema=rows.schema and rows.schema.noting(guesses))
        if weighting.time is not None:
            target = over_time(target, weighting)
            truth, weights = target.to_train(truth, weighting)
        table = TrainingSet(rows, truth, weights, read_groups(groups, len(rows))).nonzero()
        if resume:
            self._check_unchanged()
        return table, self._plan(target, table, max(len(rows), fewest_rows), resume=resume)

    def _plan(
        self, target: Target, table: TrainingSet, n_rows: int, *, resume: bool
    ) -> TrainingPlan:
        side = auto_side(n_rows, target.n_outputs)
        check_choice("quick", self.quick, False, True)
        return TrainingPlan(
            target,
            self._learn_objective(target, table.truth, table.weights, resume),
            self.geometry_ if resume else Grid.of(self.grid, self.topology, self.wrap, side),
            self.compactness,
            self._n_clusters,
            self.quick,
            self.n_jobs,
            self._checked_encoder(),
            self.epochs,
            self.scale,
            generator(self.random_state),
            self._monotone(target, table, resume),
        )

    def _monotone(self, target: Target, table: TrainingSet, resume: bool) -> dict[str, int]:
        """Check `monotonic_cst`, and return the direction of the logit in each of its columns."""
        schema = self.encoding_.schema if resume else cast(Schema, table.rows.schema)
        monotone = read_constraints(self.monotonic_cst, schema)
        if monotone and self.encoder is None:
            raise InputError("With encoder=None the map predicts, and cannot be kept monotone.")
        if monotone and target.n_outputs != 1 + isinstance(target, Classes):
            rule = f"The effect of {listing(monotone)} can be kept monotone only for two classes"
            raise InputError(f"{rule} or one output, and the target has {target.n_outputs}.")
        if isinstance(target, Classes) and not target.positive:  # The logit is the second class's.
            monotone = {name: -direction for name, direction in monotone.items()}
        if resume and monotone != self.encoding_.monotone:
            raise InputError("partial_fit must keep monotonic_cst, and its positive class.")
        return monotone

    def _checked_encoder(self) -> Any:
        if isinstance(self.encoder, tuple | list) and self.encoder:
            for width in self.encoder:
                check_number("A layer's size", width, 1, 10_000, whole=True)
            return tuple(self.encoder)
        if self.encoder not in (None, "auto") and not self._is_foreign:
            kinds = '"auto", None, layer sizes or an estimator'
            raise InputError(f"encoder must be {kinds}, not {self.encoder!r}.")
        return self.encoder

    def _check_unchanged(self) -> None:
        grid = self.grid_ if isinstance(self.grid, str) else self.grid
        same_grid = Grid.of(grid, self.topology, self.wrap, 0) == self.geometry_
        if not same_grid or (self.encoder is None) != self.has_codebook:
            raise InputError("A model that goes on training must keep its grid and its encoder.")
