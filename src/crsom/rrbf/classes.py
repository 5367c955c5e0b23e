"""What the two classifiers share: labels as targets, probabilities, and the map's colours."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Self, cast

import numpy as np

from crsom.data.groups import read_groups
from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.data.weighting import Weighting
from crsom.errors import DataWarning, InputError
from crsom.estimators.supervised import ClassPredictor
from crsom.fitting.summaries import count_units, refuse_diverged, with_sampling_explainer
from crsom.lattice.online_training import STREAM_ROWS, OnlineTraining, read_bandwidths
from crsom.model.state import Model
from crsom.monitoring.profile import Profile
from crsom.networks.radial import RadialNetwork
from crsom.predictors.examples import TrainingSet
from crsom.rrbf import defaults
from crsom.rrbf.defaults import Defaults
from crsom.rrbf.restricted import RestrictedNetwork
from crsom.rrbf.tuning import BANDWIDTHS, Tuner
from crsom.runtime.deferred import Deferred, deferred
from crsom.runtime.settings import check_choice, generator
from crsom.streams.resizing import grown_for
from crsom.streams.summaries import faded_counts, faded_profile, with_latest_explainer
from crsom.tasks import UNLABELLED, Classes

# A unit's colour is its mean prediction, over a sample of at most this many training rows.
_COLOURING_ROWS = 5000
# In a stream, a unit's earlier colour counts for at most this many new rows.
_COLOUR_MEMORY = 5.0


@dataclass(eq=False, repr=False, kw_only=True)
class RestrictedClassifier(ClassPredictor, RestrictedNetwork):
    """A restricted network with one output for each class.

    Parameters
    ----------
    tune : bool
        Whether `fit` scales the columns by their relevance, and fits the output layer to
        convergence, with a penalty and a last bandwidth that are chosen on validation rows. False
        gives the printed algorithm alone. A `scale` or a `neighbourhood` of your own is kept.

    Attributes
    ----------
    unit_proba_ : ndarray of shape (units, classes)
        The mean prediction for the training rows that each unit wins. A unit that wins none has
        the prediction for its own prototype.
    """

    tune: bool = True

    # When scikit-learn routes metadata, this passes a splitter's groups on to the inner split too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from the rows of X, an array or a DataFrame, and their labels y.

        Parameters
        ----------
        sample_weight : array of shape (n,), optional
            Rows are presented in proportion to these. A weight of 0 leaves a row out.
        groups : array of shape (n,), optional
            Rows of one group, such as a patient, stay on one side of the validation split.
        """
        return self._fit(X, y, sample_weight, groups, None, stream=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows by the printed rule, keeping the layout. Nothing is tuned.

        The first call lays the map out; give it all the `classes` if its rows may lack some. Later
        calls make one pass (or `epochs`) at the last bandwidth.
        """
        return self._fit(X, y, sample_weight, None, classes, stream=True)

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, classes: Any, stream: bool) -> Self:
        check_choice("tune", self.tune, False, True)
        resume, tuned = stream and self.__sklearn_is_fitted__(), self.tune and not stream
        rows = self._training_rows(X, resume=resume)
        target = Classes.to_train(y, classes, None, self._target if resume else None)
        target = target.with_threshold(self.positive, self.threshold)
        weighting = Weighting.read(len(rows), sample_weight=weights)
        weights, groups = weighting.weights, read_groups(groups, len(rows))
        table = _usable(TrainingSet(rows, target.encode(y, len(rows)), weights, groups))
        rows, n_classes, softmax = table.rows, target.n_outputs, self._link == "softmax"
        # The labels are read in random order, so they are made small enough to stay in cache.
        labels = table.truth.astype(np.min_scalar_type(n_classes))
        one_hot = target.encoded(np.arange(n_classes)).astype(np.float32)

        def teacher(index: np.ndarray, points: np.ndarray) -> np.ndarray:
            return one_hot.take(labels.take(index), axis=0)

        with self._training(resume=resume) as log:
            n_rows = max(len(rows), STREAM_ROWS * stream)
            grids = self._grids(n_rows, tuned)
            recipe = defaults.classifier(n_rows, n_classes, len(grids), softmax)
            earlier = grown_for(self.model_, rows) if resume else None
            features = self._features(rows, recipe, earlier)
            uneven = table.weights if np.ptp(table.weights) else None
            training = OnlineTraining(features, teacher, generator(self.random_state), log, uneven)
            grow = partial(self._grow, grids, n_classes)
            if earlier:
                network = cast(RadialNetwork, earlier.network)
                network = self._learn(network, replace(training, relevance=network.relevance))
            elif tuned:
                network = self._tuned(Tuner(table, training, grow, n_classes), recipe)
                log.snapshots[-1:] = [(1.0, network)] * bool(log.snapshots)
            else:
                network = grow(recipe, training)
            model = earlier or Model(features.encoding, network, target)
            model = model.noting(weighting, groups)
            model = replace(model, network=network)
            log.snapshots = [(at, _coloured(model, net, rows).network) for at, net in log.snapshots]
            if earlier:
                model = _coloured(with_latest_explainer(model, rows), network, rows)
                self._store(model, log, profile=faded_profile(model, rows))
            else:
                self._store(model, log, **_deferred_summaries(model, network, rows.detached()))
        return self

    def _tuned(self, tuner: Tuner, untuned: Defaults) -> RadialNetwork:
        """Train a network, tuning what the user has not set."""
        last = read_bandwidths(self.neighbourhood, untuned.bandwidths)[1]
        if self.hidden != "crsom":  # A baseline's map must owe nothing to the labels.
            return tuner.network([untuned], [last])
        recipes = defaults.to_tune(untuned, self._link == "softmax", self.scale == "auto")
        return tuner.network(recipes, BANDWIDTHS if self.neighbourhood == "auto" else [last])


def _deferred_summaries(model: Model, network: RadialNetwork, rows: Rows) -> dict[str, Any]:
    """Return a new model's summaries of its training `rows`, each to be made when it is needed."""
    refuse_diverged(network)
    coloured = cache(partial(_coloured, model, network, rows))
    colours = deferred(lambda: coloured().network, "layer_colours")
    return {
        "network": replace(network, **colours),
        "profile": Deferred(partial(Profile.learn, model.encoding, rows)),
        **deferred(coloured, "unit_counts"),
        **deferred(
            partial(with_sampling_explainer, model, rows), "explainer", "related", "choices"
        ),
    }


def _coloured(model: Model, network: RadialNetwork, rows: Rows) -> Model:
    """Return `model` with this network, and each map's counts and colours updated by `rows`."""
    sample = rows.subset(sample_positions(len(rows), min(sample_size(rows.width), _COLOURING_ROWS)))
    outputs, unit_counts, colours = replace(model, network=network).outputs(sample), [], []
    for depth in range(len(network.grids)):
        view = replace(model, network=network.showing(depth))
        earlier = view.counts if model.unit_counts else None
        counts = count_units(view, rows)
        unit_counts.append(faded_counts(earlier, counts, len(rows)) if earlier else counts)
        # A unit that wins no row is left with this slight weight on its prototype's prediction.
        sums = 1e-6 * view.network.output(view.network.prototypes).astype(np.float64)
        if earlier:
            sums += np.minimum(earlier.hits, _COLOUR_MEMORY)[:, None] * network.layer_colours[depth]
        np.add.at(sums, view.locate(sample).winner, outputs)
        colours.append(sums / sums.sum(axis=1, keepdims=True))
    network = replace(network, layer_colours=colours)
    return replace(model, network=network, unit_counts=unit_counts)


def _usable(table: TrainingSet) -> TrainingSet:
    """Leave out the rows of zero weight and, with a warning, those without a label.

    The weights are scaled so that the largest is 1.
    """
    if not table.weights.any():
        raise InputError("Every sample weight is zero.")
    table = table._replace(weights=(table.weights / table.weights.max()).astype("f4")).nonzero()
    missing, count = np.count_nonzero(table.truth == UNLABELLED), len(table.rows)
    if not missing:
        return table
    if missing == count:
        raise InputError("None of these rows has a label.")
    message = f"Left out of training: {missing:,} of {count:,} rows, which have no label."
    warnings.warn(message, DataWarning, stacklevel=4)
    return table.subset(np.flatnonzero(table.truth != UNLABELLED))
