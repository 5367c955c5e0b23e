"""What the two classifiers share: labels as targets, probabilities, and the map's colours."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.errors import DataWarning, InputError
from crsom.estimators.supervised import ClassPredictor
from crsom.fitting.summaries import count_units, with_sampling_explainer
from crsom.lattice.online_training import STREAM_ROWS, OnlineTraining
from crsom.model.state import Model
from crsom.monitoring.profile import Profile
from crsom.networks.radial import RadialNetwork
from crsom.rrbf import defaults
from crsom.rrbf.restricted import RestrictedNetwork
from crsom.runtime.settings import generator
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

    Attributes
    ----------
    unit_proba_ : ndarray of shape (units, classes)
        The mean prediction for the training rows that each unit wins. A unit that wins none has
        the prediction for its own prototype.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of X, an array or a DataFrame, and their labels y."""
        return self._fit(X, y, None, stream=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call lays the map out; give it all the `classes` if its rows may lack some. Later
        calls make one pass (or `epochs`) at the last bandwidth.
        """
        return self._fit(X, y, classes, stream=True)

    def _fit(self, X: Any, y: Any, classes: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        rows = self._training_rows(X, resume=resume)
        target = Classes.to_train(y, classes, None, self._target if resume else None)
        target = target.with_threshold(self.positive, self.threshold)
        rows, codes = _labelled(rows, target.encode(y, len(rows)))
        one_hot = target.encoded(np.arange(target.n_outputs))

        def teacher(index: np.ndarray, points: np.ndarray) -> np.ndarray:
            return one_hot.take(codes[index], axis=0)

        with self._training(resume=resume) as log:
            n_rows = max(len(rows), STREAM_ROWS * stream)
            grids = self._grids(n_rows)
            one_map = defaults.classifier(n_rows, target.n_outputs, self._link == "softmax")
            recipe = one_map if len(grids) == 1 else defaults.STACK
            earlier = grown_for(self.model_, rows) if resume else None
            features = self._features(rows, recipe, earlier)
            training = OnlineTraining(features, teacher, generator(self.random_state), log)
            if earlier:
                network = self._learn(cast(RadialNetwork, earlier.network), training)
                model = replace(earlier, network=network)
            else:
                network = self._grow(grids, target.n_outputs, recipe, training)
                model = Model(features.encoding, network, target)
            log.snapshots = [(at, _coloured(model, net, rows).network) for at, net in log.snapshots]
            with_explainer = with_latest_explainer if earlier else with_sampling_explainer
            self._store(_coloured(with_explainer(model, rows), network, rows), log)
        return self


def _coloured(model: Model, network: RadialNetwork, rows: Rows) -> Model:
    """Return `model` with this network, and with its summaries made or updated from `rows`.

    Those are the profile, and each map's unit counts and colours.
    """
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
    profile = faded_profile(model, rows) if model.profile else Profile.learn(model.encoding, rows)
    return replace(model, network=network, unit_counts=unit_counts, profile=profile)


def _labelled(rows: Rows, codes: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Leave out the rows without a label, with a warning."""
    missing = np.count_nonzero(codes == UNLABELLED)
    if not missing:
        return rows, codes
    if missing == len(rows):
        raise InputError("None of these rows has a label.")
    message = f"Left out of training: {missing:,} of {len(rows):,} rows, which have no label."
    warnings.warn(message, DataWarning, stacklevel=4)
    kept = np.flatnonzero(codes != UNLABELLED)
    return rows.subset(kept), codes[kept]
