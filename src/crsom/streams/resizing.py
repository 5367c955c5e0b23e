"""Resizing a trained network, so that it reads the features of an encoding that has grown."""

from dataclasses import replace

import numpy as np

from crsom.data.rows import Rows
from crsom.explain.sampling import SamplingExplainer
from crsom.model.state import Model
from crsom.networks.kohonen import Network
from crsom.networks.mixture import FixedEncoder, MixtureMap
from crsom.networks.radial import RadialNetwork, weights_name
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.perceptron.forward import Perceptron
from crsom.streams.growth import Growth


def ready_for(model: Model, rows: Rows) -> Model:
    """This model of prototypes among the features, with room for what is new in a chunk's `rows`."""
    return grown_model(model, growth) if (growth := Growth.of(model.encoding, rows)) else model


def grown_model(model: Model, growth: Growth) -> Model:
    """Any model but a map of reasons, which is laid out again after `grown_ensemble`."""
    explainer = None
    if isinstance(old := model.explainer, SamplingExplainer):
        means, spreads = growth.points(old.means), growth.carried(old.spreads, 1)
        explainer = replace(old, means=means, spreads=spreads)
    network = _grown_network(model.network, growth)
    return replace(model, encoding=growth.new, network=network, explainer=explainer)


def _grown_network(network: Network, growth: Growth) -> Network:
    if isinstance(network, RadialNetwork):
        return _grown_radial(network, growth)
    if isinstance(network, MixtureMap) and (encoder := network.encoder):
        perceptron = _grown_perceptron(encoder.perceptron, growth)
        return replace(
            network, encoder=FixedEncoder(perceptron, _grown_inputs(encoder.linear, growth))
        )
    prototypes = growth.points(network.prototypes)
    return replace(network, weights=network.weights | {"prototypes": prototypes})


def _grown_radial(network: RadialNetwork, growth: Growth) -> RadialNetwork:
    first, ranges = weights_name(0, network.shown), network.ranges
    weights = network.weights | {first: growth.points(network.weights[first])}
    if ranges is not None:
        ranges = growth.points(ranges)
        weights["output"] = growth.carried(weights["output"], 1)
        weights["thresholds"] = growth.carried(weights["thresholds"])
    return replace(network, weights=weights, ranges=ranges)


def grown_ensemble(ensemble: Ensemble, growth: Growth) -> Ensemble:
    """Reading the features of a grown encoding."""
    own = ensemble if growth.only_adds else ensemble.alone()
    places = np.flatnonzero(growth.origins >= 0)[np.argsort(growth.origins[growth.origins >= 0])]
    linear = own.linear and replace(
        own.linear,
        bends=growth.carried(own.linear.bends, 1),
        coefficients=growth.carried(own.linear.coefficients),
    )
    forests = [
        replace(forest, split_features=places[forest.split_features]) for forest in own.forests
    ]
    return Ensemble(
        linear, forests, _grown_perceptron(own.perceptron, growth), own.shares, growth.new.owners
    )


def _grown_perceptron(perceptron: Perceptron, growth: Growth) -> Perceptron:
    """Reading the features of a grown encoding. The new ones start with no say."""
    own, width = perceptron.weights, growth.old.width
    places = np.zeros(width, np.uint32)
    places[growth.origins[growth.origins >= 0]] = np.flatnonzero(growth.origins >= 0)
    weights = {name: growth.carried(own[name]) for name in ("centre", "axes")}
    weights |= {name: _grown_inputs(own[name], growth) for name in ("relevance", "hidden_0")}
    weights["gains"] = np.concatenate(
        [np.full(growth.new.width, own["gains"][0]), own["gains"][width:]]
    )
    return Perceptron(own | weights | {"ramp_sources": places[own["ramp_sources"]]})


def _grown_inputs(weights: np.ndarray, growth: Growth) -> np.ndarray:
    """`weights` whose first entries are the features'."""
    return np.concatenate(
        [growth.carried(weights[: growth.old.width]), weights[growth.old.width :]]
    )
