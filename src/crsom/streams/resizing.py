"""Resizing a trained network, so that it reads the features of an encoding that has grown."""

from dataclasses import replace

import numpy as np

from crsom.clusters.partition import Partition
from crsom.data.rows import Rows
from crsom.explain.sampling import SamplingExplainer
from crsom.model.state import Model
from crsom.networks.kohonen import Network
from crsom.networks.mixture import FixedEncoder, MixtureMap
from crsom.networks.radial import RadialNetwork, weights_name
from crsom.predictors.ensemble.linear import Linear
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.perceptron.forward import Perceptron
from crsom.streams.growth import Growth


def grown_for(model: Model, rows: Rows) -> Model:
    """Return the model, with its encoding and its network grown to cover a chunk's `rows`."""
    return grown_model(model, growth) if (growth := Growth.of(model.encoding, rows)) else model


def grown_model(model: Model, growth: Growth) -> Model:
    """Resize a model. For a `ReasonMap`, use `grown_ensemble`, and then lay it out again."""
    explainer = None
    if isinstance(old := model.explainer, SamplingExplainer):
        means, spreads = growth.points(old.means), growth.carried(old.spreads, 1)
        explainer = replace(old, means=means, spreads=spreads)
    if isinstance(clustering := model.clustering, Partition):
        centres = growth.points(clustering.centres)
        model = replace(model, clustering=replace(clustering, centres=centres))
    if model.sample is not None:
        model = replace(model, sample=growth.points(model.sample))
    network = _grown_network(model.network, growth)
    return replace(model, encoding=growth.new, network=network, explainer=explainer)


def _grown_network(network: Network, growth: Growth) -> Network:
    if isinstance(network, RadialNetwork):
        return _grown_radial(network, growth)
    if isinstance(network, MixtureMap) and (encoder := network.encoder):
        perceptron = _grown_perceptron(encoder.perceptron, growth)
        linear = _grown_inputs(encoder.linear, growth)
        return replace(network, encoder=FixedEncoder(perceptron, linear))
    prototypes = growth.points(network.prototypes)
    return replace(network, weights=network.weights | {"prototypes": prototypes})


def _grown_radial(network: RadialNetwork, growth: Growth) -> RadialNetwork:
    first, ranges = weights_name(0, network.shown), network.ranges
    weights = network.weights | {first: growth.points(network.weights[first])}
    if (old := network.relevance) is not None:  # A new feature gets the mean relevance.
        weights["relevance"] = new = np.append(old, old.mean())[growth.origins]
        weights[first] = growth.points(network.weights[first] / old) * new
    if ranges is not None:  # An autoencoder's outputs are the features too.
        ranges = growth.points(ranges)
        weights["output"] = growth.carried(weights["output"], 1)
        weights["thresholds"] = growth.carried(weights["thresholds"])
    return replace(network, weights=weights, ranges=ranges)


def grown_ensemble(ensemble: Ensemble, growth: Growth) -> Ensemble:
    """Resize an ensemble. If any feature has changed its meaning, only the perceptron is kept."""
    old, moved = ensemble if growth.only_adds else ensemble.perceptron_only(), growth.destinations
    linear, trend = (line and _grown_linear(line, growth) for line in (old.linear, old.trend))
    forests = [replace(each, split_features=moved[each.split_features]) for each in old.forests]
    perceptron = _grown_perceptron(old.perceptron, growth)
    return Ensemble(linear, forests, perceptron, old.shares, growth.new.owners, trend)


def _grown_linear(line: Linear, growth: Growth) -> Linear:
    return Linear(growth.carried(line.squash, 1), growth.carried(line.coefficients), line.intercept)


def _grown_perceptron(perceptron: Perceptron, growth: Growth) -> Perceptron:
    """Resize a perceptron. New features start with weights of zero, so no output changes."""
    old = perceptron.weights
    new = {name: growth.carried(old[name]) for name in ("centre", "axes")}
    new |= {name: _grown_inputs(old[name], growth) for name in ("relevance", "hidden_0")}
    # All features share one gain. The gains of the derived inputs follow theirs.
    gains = old["gains"]
    new["gains"] = np.concatenate([np.full(growth.new.width, gains[0]), gains[growth.old.width :]])
    new["ramp_sources"] = growth.destinations.astype(np.uint32)[old["ramp_sources"]]
    return Perceptron(old | new)


def _grown_inputs(weights: np.ndarray, growth: Growth) -> np.ndarray:
    """Resize weights whose first rows are the features', and whose others are derived inputs'."""
    of_features, of_derived = np.split(weights, [growth.old.width])
    return np.concatenate([growth.carried(of_features), of_derived])
