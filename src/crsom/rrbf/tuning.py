"""Settling on validation rows what the papers leave open. docs/papers.md gives the reasons.

A trial map is trained for each fold, without that fold's rows. Those rows choose the bandwidth that
the map is read with, and the output layer's penalty. Then one network is trained on all the rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import eye_array

from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import block_size
from crsom.data.scaling import LARGEST
from crsom.errors import InputError
from crsom.lattice.online_rule import propagate
from crsom.lattice.online_training import OnlineTraining
from crsom.networks.radial import RadialNetwork
from crsom.predictors.examples import Examples, Folds, TrainingSet
from crsom.rrbf.defaults import Defaults
from crsom.rrbf.output_layer import ridge_path
from crsom.rrbf.relevance import feature_relevance
from crsom.tasks.classes.log_loss import LogLoss

#: The bandwidths that a trained map may be read with. The narrow one keeps a row's prediction close
#: to its winner's colour, and the broad one makes predictions smooth.
BANDWIDTHS = 3.0, 100.0
# The ridge penalties run from one that leaves little but the class shares to one that is hardly
# felt. The search stops once the validation loss is this many times the least so far.
_PENALTIES, _PAST_THE_BEST = np.logspace(3, -4, 8), 1.02
# Folds are used until they hold this many validation rows.
_VALIDATION_ROWS = 600
# One point of fidelity is worth the first number of per cent of the log loss, but at most the
# second number of per cent of the gain over the class shares. A network that learned nothing has
# perfect fidelity, and must not win by it.
_FIDELITY_WEIGHT, _FIDELITY_GAIN = 1.25, 3
# A table is clean enough for islands if the loss is below this share of the class shares' loss.
_CLEAN = 0.3
# On a map of more units than this, neighbouring units share their output weights, which bounds the
# time and memory of fitting them.
_DISTINCT_WEIGHTS = 800
# The output layer is fitted to a sample of at most this many cells, and in a trial this many rows.
_SAMPLE_CELLS, _TRIAL_ROWS = 1 << 25, 10_000
# When a tuned network goes on learning, a row changes its own logits by about these shares of its
# error, through the output layer and through the map. The rates are found from this many rows.
_OUTPUT_STEP, _MAP_STEP, _RATE_ROWS = 0.01, 0.03, 500


class _Choice(NamedTuple):
    """A way to read a map, and how it did on the validation rows."""

    #: The loss, with a penalty for a lack of fidelity. The lowest score wins.
    score: float
    #: The log loss, as a share of that of the class shares.
    loss: float
    bandwidth: float
    penalty: float


class Tuner:
    """Trains a tuned network. `grow` trains a map by the printed rule, given a recipe and rows."""

    def __init__(
        self, table: TrainingSet, training: OnlineTraining, grow: Callable, n_classes: int
    ):
        counts = np.bincount(table.truth, table.weights, n_classes)
        objective = LogLoss(counts, counts / counts.sum())
        folds = Folds.of(table, objective, quick=False, rng=training.rng)
        examples = Examples(training.features, table.truth, table.weights)
        most = _SAMPLE_CELLS // max(_DISTINCT_WEIGHTS, training.features.width)
        self._sample = sample = examples.sample(objective, folds, most)
        self._targets = training.teacher(sample.index, sample.features)
        self._training, self._grow, self._class_shares = training, grow, objective.natural
        sampled = table.subset(sample.index)
        self._groups = linked_groups(row_keys(sampled.rows), sampled.groups)
        sizes = np.bincount(sample.folds.fold + 1)[1:]
        used = np.flatnonzero((sizes > 0) & (sizes.cumsum() - sizes < _VALIDATION_ROWS))
        #: For each fold in use, the weights of the table's rows in its trial.
        self._folds = {fold: table.weights * (folds.fold != fold) for fold in used.tolist()}

    def network(self, recipes: list[Defaults], bandwidths: Sequence[float]) -> RadialNetwork:
        """Train by the first recipe, or by the second, for islands, if the table is clean."""
        recipe, choice = recipes[0], self._choose(recipes[0], bandwidths)
        if recipes[1:] and choice.loss < _CLEAN:
            islands = self._choose(recipes[1], bandwidths)
            recipe, choice = (recipes[1], islands) if islands.loss < _CLEAN else (recipe, choice)
        # A stronger penalty converges quickly, and gives the chosen one a good start.
        rows, penalties = np.arange(len(self._targets)), (30 * choice.penalty, choice.penalty)
        *_, network = self._path(self._map(recipe), choice.bandwidth, rows, penalties)
        return replace(network, rates=_later_rates(network, self._sample.features[:_RATE_ROWS]))

    def _map(self, recipe: Defaults, fold: int | None = None) -> RadialNetwork:
        """Learn the features' relevance, and train a map, without the rows of any `fold`."""
        training, sample, weights = self._training, self._sample, self._sample.weights
        if fold is not None:
            training = replace(training.without_log(), weights=self._folds[fold])
            weights = sample.training_weights(fold)
        if recipe.relevance:
            relevance = feature_relevance(sample.features, self._targets, weights, training.rng)
            training = replace(training, relevance=relevance * recipe.norm**0.5)
        if not np.abs((network := self._grow(recipe, training)).prototypes).max() < LARGEST:
            raise InputError("Training diverged. Lower the learning rates.")
        return network

    def _path(
        self, network: RadialNetwork, bandwidth: float, rows: np.ndarray, penalties: Any
    ) -> Iterator[RadialNetwork]:
        """Yield `network` with this last bandwidth, and an output layer for each penalty."""
        network = replace(network, sizes=[*network.sizes[:-1], bandwidth])
        sample, targets, units = self._sample, self._targets[rows], network.grid.n_units
        kept = min(units, _DISTINCT_WEIGHTS)
        sharing = eye_array(kept, dtype="f4", format="csr")[np.arange(units) * kept // units]
        blocks = np.array_split(rows, len(rows) // block_size(sample.features.shape[1]) + 1)
        points = (network.embed(sample.features[block]) for block in blocks)
        activations = np.vstack([propagate(z, network.layers[-1:], sharing) for z in points])
        weights, softmax = sample.weights[rows], network.link == "softmax"
        for output, thresholds in ridge_path(activations, targets, weights, softmax, penalties):
            fitted = {"output": sharing @ output, "thresholds": thresholds}
            yield replace(network, weights=network.weights | fitted)

    def _choose(self, recipe: Defaults, bandwidths: Sequence[float]) -> _Choice:
        """Train a trial map for each fold, and find the best way to read them."""
        if not self._folds:  # There are too few rows to hold any out, so a middling choice is made.
            return _Choice(1, 1, bandwidths[0], 1)
        maps = {fold: self._map(recipe, fold) for fold in self._folds}
        return min(self._validate(maps, bandwidth) for bandwidth in bandwidths)

    def _validate(self, maps: dict[int, RadialNetwork], bandwidth: float) -> _Choice:
        """Find the penalty at which the folds' maps, read with `bandwidth`, have the least loss."""
        sample, paths, points = self._sample, [], []
        for fold, network in maps.items():
            rows = np.flatnonzero(sample.folds.fold != fold)
            rows = rows[:: len(rows) // _TRIAL_ROWS + 1]
            paths.append(self._path(network, bandwidth, rows, _PENALTIES))
            points.append(network.embed(sample.features[sample.validation_of(fold)]))
        rows, least = np.concatenate([sample.validation_of(fold) for fold in maps]), np.inf
        for penalty, *networks in zip(_PENALTIES, *paths, strict=True):
            outputs = np.concatenate(list(map(RadialNetwork.output, networks, points)))
            if (loss := self._loss(outputs, rows)) > _PAST_THE_BEST * least:
                break
            if loss < least:
                least, chosen, predicted, best = loss, penalty, outputs.argmax(axis=1), networks
        # A winner's colour is estimated by the prediction for its prototype.
        colours = [n.output(n.prototypes)[n.winners(z)] for n, z in zip(best, points, strict=True)]
        fidelity = np.average(np.vstack(colours).argmax(1) == predicted, 0, sample.weights[rows])
        weight = np.clip(-_FIDELITY_GAIN * math.log(least), 0, _FIDELITY_WEIGHT)
        return _Choice(least * math.exp(weight * (1 - fidelity)), least, bandwidth, chosen)

    def _loss(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        """Return a cautious estimate of the rows' log loss, over that of the class shares."""
        natural, weights = self._class_shares, self._sample.weights[rows]
        # One row's worth of label smoothing, so that a few faultless rows do not prove certainty.
        targets = (len(rows) * self._targets[rows] + natural) / (len(rows) + 1)
        baseline, shares = -targets @ np.log(natural), weights / weights.sum()
        gains = baseline + np.vecdot(targets, np.log(outputs.clip(1e-15)))
        # Two standard errors are taken off the gain, so that luck is not mistaken for skill. The
        # rows of a group are lucky together, so the error is the cluster-robust one.
        error = np.linalg.norm(np.bincount(self._groups[rows], shares * (gains - shares @ gains)))
        return 1 - (shares @ gains - 2 * error) / (shares @ baseline + 1e-12)


def _later_rates(network: RadialNetwork, features: np.ndarray) -> tuple[float, float]:
    """Return η1 and η2 for `partial_fit`, normalised by the size of the gradients that they scale.

    The rates that trained the map would be unstable with a broad neighbourhood or large weights.
    """
    squares = np.square(network.layers[-1].activate(network.embed(features))).mean(axis=0)
    of_map = float(squares @ np.square(network.weights["output"]).mean(axis=1))
    return _OUTPUT_STEP / (1 + float(squares.sum())), _MAP_STEP / (1 + of_map)
