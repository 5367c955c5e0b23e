"""Each network in an ONNX graph.

Their plain NumPy is traced as it stands. Only what their kernels do is written again here.
"""

from typing import Any, cast

import numpy as np

from crsom.errors import InputError
from crsom.lattice import soft_winner
from crsom.networks.kohonen import Network
from crsom.networks.mixture import MixtureMap
from crsom.networks.reason_map import Encoder, ReasonMap
from crsom.onnx.match import Match, Traced
from crsom.predictors.ensemble.members import TableProjector
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.trees.forest import Forest

# Trees are looked up this many at a time, which bounds the memory that a row takes.
_TREES_AT_ONCE = 128


def traced(network: Network, features: Any) -> Traced:
    if isinstance(network, ReasonMap):
        logits, points = _encoded(network.encoder, features)
        match = Match(network.prototypes, points)
        mixed = _activation(match, network.sharpness) @ network.intercepts
        outputs: Any = network.encoder.objective.outputs(mixed + network.slope * logits)
    elif isinstance(network, MixtureMap):
        points = features
        if fixed := network.encoder:
            given = _inputs(fixed.perceptron, features)
            points = given @ fixed.linear + _logits(fixed.perceptron, given)
        match = Match(network.prototypes, points)
        mixed = _activation(match, network.sharpness) @ network.weights["table"]
        outputs = network.units.outputs(mixed, network.temperature)
    elif type(network) is Network:
        match = Match(network.prototypes, features)
        return Traced(match, match.winner.rows_of(network.grid.coordinates))
    else:
        raise InputError("Only MapClassifier, MapRegressor and SOM can be exported.")
    return Traced(match, _position(network, match), outputs)


def _encoded(encoder: Encoder, features: Any) -> tuple[Any, Any]:
    """`Encoder.__call__`."""
    tables, projection = cast(TableProjector, encoder.projector), encoder.projection
    ensemble, width = tables.ensemble, encoder.objective.width
    found: Any = np.zeros((1, width + projection.of_reasons.shape[2]), np.float32)
    for forest, table in zip(ensemble.forests, tables.leaf_tables, strict=True):
        found = _look_up(forest, features, table, found)
    logits = encoder.objective.prior.astype(np.float64)
    if ensemble.linear:
        found = found + ensemble.linear.straightened(features) @ tables.linear_table
        logits = logits + ensemble.shares[0] * ensemble.linear.intercept
    logits = logits + found[:, :width]
    if ensemble.shares[2]:
        of_perceptron = _logits(ensemble.perceptron, _inputs(ensemble.perceptron, features))
        logits = logits + ensemble.shares[2] * of_perceptron
    points = features @ projection.of_features + projection.offset
    points += encoder.objective.coordinates(logits) @ projection.of_outputs
    reasons_to_the_front = np.eye(found.shape[1], points.shape[1], -width, np.float32)
    return logits, points + found @ reasons_to_the_front


def _look_up(forest: Forest, features: Any, table: np.ndarray, total: Any) -> Any:
    """`total`, plus each row's entries in `table`. As in the kernel, both are in float32."""
    features, bits = (
        features.astype(np.float32),
        2 ** np.arange(forest.split_features.shape[1], dtype="f4"),
    )
    for start in range(0, len(table), _TREES_AT_ONCE):
        trees = slice(start, start + _TREES_AT_ONCE)
        count, leaves, width = table[trees].shape
        answers = features.take(forest.split_features[trees].T, 1) > forest.thresholds[trees].T
        leaf = (bits @ answers).astype(np.int64) + leaves * np.arange(count)
        total = total + leaf.rows_of(table[trees].reshape(-1, width)).sum(1)
    return total


def _inputs(perceptron: Perceptron, features: Any) -> Any:
    """`Perceptron.inputs`."""
    weights = perceptron.weights
    centred = features - weights["centre"]
    parts = [np.concatenate([centred, centred @ weights["axes"]], 1)]
    if len(sources := weights["ramp_sources"]):
        left, slope, level = weights["ramps"]
        parts.append(np.clip((parts[0][:, sources] - left) * slope, 0, 1) - level)
    return np.concatenate(parts, 1) * inputs.gains(weights)


def _logits(perceptron: Perceptron, given: Any) -> Any:
    return perceptron.hidden(given) @ perceptron.weights["output"] + perceptron.weights["offset"]


def _activation(match: Match, sharpness: float) -> Any:
    scores = sharpness * match.nearness
    return scores.apply("Softmax", like=scores.like, axis=1)


def _position(network: ReasonMap | MixtureMap, match: Match) -> Any:
    """`soft_winner.position`, with all that depends on the winner alone looked up."""
    grid, winner = network.grid, match.winner
    near = np.column_stack([np.arange(grid.n_units), grid.around])
    steps = grid.offset(grid.coordinates[:, None], grid.coordinates[near])
    units, real = winner.rows_of(near.astype(np.int32)), winner.rows_of((near >= 0).astype(float))
    nearness = match.nearness.apply("GatherElements", units, like=real.like, axis=1)
    further = (nearness[:, :1] - nearness) * real
    usual = further.sum(1, keepdims=True) / (real.sum(1, keepdims=True) - 1)
    shares: Any = np.exp(-further / (network.blur * usual + 1e-30)) * real
    step = (shares[:, None] * winner.rows_of(steps.swapaxes(1, 2))).sum(2)
    step /= shares.sum(1, keepdims=True)
    if grid.hexagonal:
        reach = np.sqrt((step * step).sum(1, keepdims=True))
    else:
        reach = abs(step).max(1, keepdims=True)
    step *= soft_winner.CELL_REACH / np.maximum(reach, soft_winner.CELL_REACH)
    return winner.rows_of(grid.coordinates) + step
