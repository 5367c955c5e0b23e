"""The translation into ONNX of each network.

A network's plain NumPy code is traced as it stands. Only what its Numba kernels do is written again
here.
"""

from typing import Any

import numpy as np

from crsom.lattice import soft_winner
from crsom.lattice.search import BARRED_DISTANCE
from crsom.networks.kohonen import Network
from crsom.networks.mixture import MixtureMap
from crsom.networks.radial import RadialNetwork
from crsom.networks.reason_map import ReasonMap
from crsom.onnx.tensor import Tensor
from crsom.predictors.perceptron.inputs import with_ramps
from crsom.predictors.predictor import Weights
from crsom.predictors.trees.forest import Forest, look_up

# Trees are looked up this many at a time, which bounds the memory that a row takes.
_TREES_AT_ONCE = 128


class Match:
    """The search for each point's winner: the unit whose prototype is nearest."""

    def __init__(self, prototypes: np.ndarray, points: Any, barred: Any = None) -> None:
        # Centring on the prototypes' mean keeps the precision of columns that are far from zero.
        mean = prototypes.mean(axis=0, dtype=np.float64)
        self._centred = points.constant(prototypes, np.float64) - mean
        self._points = points - mean
        bias = np.square(prototypes - mean).sum(axis=1)
        #: (n, units): −‖z − w_j‖², except for a term that is the same for every unit.
        self.nearness: Any = self._points @ (2 * self._centred).T - bias
        allowed = self.nearness if barred is None else self.nearness - BARRED_DISTANCE * barred
        self.winner: Tensor = allowed.argmax(1)

    @property
    def distance(self) -> Any:
        """(n,): each point's distance from its winner's prototype."""
        difference = self.winner.rows_of(self._centred) - self._points
        return np.sqrt((difference * difference).sum(1))


def traced(network: Network, features: Any, barred: Any) -> tuple[Match, Tensor, Tensor | None]:
    """Trace a network. Returns the winners, the map positions, and the outputs if it has any."""
    if isinstance(network, ReasonMap):
        logits, points = network.encoder(features)
        match = Match(network.prototypes, points, barred)
        mixed = _activation(match, network.sharpness) @ network.intercepts
        outputs: Any = network.encoder.objective.outputs(mixed + network.slope * logits)
    elif isinstance(network, MixtureMap):
        match = Match(network.prototypes, network.embed(features))
        mixed = _activation(match, network.sharpness) @ network.weights["table"]
        outputs = network.units.outputs(mixed, network.temperature)
    elif isinstance(network, RadialNetwork):
        match, outputs = _radial(network, features)
    else:
        match, outputs = Match(network.prototypes, features), None
    if isinstance(network, ReasonMap | MixtureMap):
        return match, _position(network, match), outputs
    return match, match.winner.rows_of(network.grid.coordinates), outputs


def _radial(network: RadialNetwork, features: Any) -> tuple[Match, Any]:
    """Return the search for winners on the network's shown map, and its class probabilities."""
    points, matches = features if network.relevance is None else features * network.relevance, []
    for layer in network.layers:
        matches.append(match := Match(layer.prototypes, points))
        # The nearness lacks each row's own term of −‖x − w‖², which the winner's distance supplies.
        excess = match.nearness.max(1, keepdims=True) - match.nearness
        sigma = match.winner.rows_of(layer.neighbourhoods(np.arange(layer.grid.n_units)))
        points = np.exp(-excess - match.distance[:, None] ** 2) * sigma
    sums = points @ network.weights["output"] - network.weights["thresholds"]
    if network.link != "softmax":  # Normalised sigmoids are the softmax of their logarithms.
        sums = np.minimum(sums, 0) - np.log(1 + np.exp(-abs(sums)))
    return matches[network.shown], sums.apply("Softmax", like=sums.like, axis=1)


@look_up.register
def _look_up(features: Tensor, forest: Forest) -> Any:
    """Add up the entries at each row's leaves, in float32 as the kernel does.

    The trees are oblivious, so a leaf's number is the binary number that its splits spell.
    """
    features, total = features.astype(np.float32), np.float32(0)
    bits = 2 ** np.arange(forest.split_features.shape[1], dtype=np.float32)
    for start in range(0, len(forest.values), _TREES_AT_ONCE):
        entries = forest.values[trees := slice(start, start + _TREES_AT_ONCE)]
        count, leaves, width = entries.shape
        is_above = features.take(forest.split_features[trees].T, 1) > forest.thresholds[trees].T
        leaf = (bits @ is_above).astype(np.int64) + leaves * np.arange(count)
        total = total + leaf.rows_of(entries.reshape(-1, width)).sum(1)
    return total


@with_ramps.register
def _with_ramps(rows: Tensor, weights: Weights, gains: np.ndarray) -> Any:
    parts: list[Any] = [rows]
    if len(sources := weights["ramp_sources"]):
        left, slope, level = weights["ramps"]
        parts.append(np.clip((rows[:, sources] - left) * slope, 0, 1) - level)
    return np.concatenate(parts, 1) * gains


def _activation(match: Match, sharpness: float) -> Any:
    """(n, units): the softmax of the negative squared distances, times the `sharpness`."""
    scores = sharpness * match.nearness
    return scores.apply("Softmax", like=scores.like, axis=1)


def _position(network: ReasonMap | MixtureMap, match: Match) -> Any:
    """Trace `soft_winner.position`. Whatever depends only on the winner is looked up in a table."""
    grid, winner = network.grid, match.winner
    near = np.column_stack([np.arange(grid.n_units), grid.around])
    steps = grid.offset(grid.coordinates[:, None], grid.coordinates[near])
    # A unit at the map's edge lacks some neighbours, which are marked -1.
    units, exists = winner.rows_of(near.astype(np.int32)), winner.rows_of((near >= 0).astype(float))
    nearness = match.nearness.apply("GatherElements", units, like=exists.like, axis=1)
    excess = np.maximum(nearness[:, :1] - nearness, 0) * exists
    typical = excess.sum(1, keepdims=True) / (exists.sum(1, keepdims=True) - 1)
    shares: Any = np.exp(-excess / (network.blur * typical + 1e-30)) * exists
    step = (shares[:, None] * winner.rows_of(steps.swapaxes(1, 2))).sum(2)
    step /= shares.sum(1, keepdims=True)
    if grid.hexagonal:
        length = np.sqrt((step * step).sum(1, keepdims=True))
    else:
        length = abs(step).max(1, keepdims=True)
    step *= soft_winner.CELL_REACH / np.maximum(length, soft_winner.CELL_REACH)
    return winner.rows_of(grid.coordinates) + step
