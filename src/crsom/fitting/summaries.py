"""Summarising the training rows for a trained network: its unit counts, profile and explainer."""

from dataclasses import replace

import numpy as np

from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.errors import InputError
from crsom.explain.choices import learn_choices
from crsom.explain.related import related_columns
from crsom.explain.sampling import SamplingExplainer
from crsom.model.state import Model
from crsom.monitoring.profile import Profile
from crsom.monitoring.unit_counts import UnitCounts
from crsom.networks.kohonen import Network

_COUNTED_ROWS = 10_000
#: A network that is explained by sampling keeps a summary of this many rows.
BACKGROUND_ROWS = 1_000


def summarised(model: Model, rows: Rows) -> Model:
    """The model with the unit counts and the profile of its training `rows`."""
    profile = Profile.learn(model.encoding, rows)
    return replace(model, unit_counts=[count_units(model, rows)], profile=profile)


def count_units(model: Model, rows: Rows) -> UnitCounts:
    """Where a sample of the training `rows` lands."""
    network = model.network
    refuse_diverged(network)
    width = max(rows.width, network.prototypes.shape[1])
    sample = rows.subset(sample_positions(len(rows), min(sample_size(width), _COUNTED_ROWS)))
    points = model.over_blocks(sample, network.embed, None)
    return UnitCounts.of(network, points, model.barred(sample), rows.drawn_from or len(rows))


def refuse_diverged(network: Network) -> None:
    """Raise if training has left any weight huge, or not a number."""
    if not all(np.abs(weights).max(initial=0) < 1e18 for weights in network.weights.values()):
        raise InputError('Training diverged. Lower the learning rates, or use scale="auto".')


def with_sampling_explainer(model: Model, rows: Rows) -> Model:
    """The model, ready to explain its outputs against these training `rows`."""
    index = sample_positions(len(rows), min(BACKGROUND_ROWS, sample_size(model.encoding.width)))
    features = model.encoding.encode(rows, index).astype(np.float32)
    explainer = SamplingExplainer.learn(
        features, model.network.outputs(features), np.ones(len(index))
    )
    equal = np.ones(len(model.encoding.schema.names))
    related = related_columns(model.encoding, rows, equal)
    choices = learn_choices(model.encoding, rows, related, equal)
    return replace(model, explainer=explainer, clustering=None, related=related, choices=choices)
