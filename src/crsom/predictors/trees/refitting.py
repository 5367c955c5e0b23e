"""Refitting the leaves of trees that were grown on a sample, so that they learn from every row.

The loss's gradient in a leaf's value is a sum over rows, so one pass adds it up over the blocks or
partitions of a table, in any order. The leaves then take a Newton step together, with that gradient
and the sample's Hessian. This is a subsampled Newton method (Erdogdu and Montanari, 2015).
"""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from crsom.predictors.examples import Examples, Sample
from crsom.predictors.trees.forest import Forest
from crsom.predictors.trees.isotonic import make_monotone
from crsom.runtime.compiled import kernel
from crsom.tasks.objective import Objective

# The Newton system is solved by one sweep of block coordinate descent over the trees, with steps of
# this size and this L2 penalty. An exact solution would amplify the error in the sample's Hessian.
_LEARNING_RATE, _PENALTY = 0.6, 20.0
_LENGTHS = 1.0, 0.5, 0.25, 0.0
# The sample's leaves are held for this many trees at a time.
_HELD_TREES = 128


@kernel
def _add_by_leaf(leaves: np.ndarray, terms: np.ndarray, sums: np.ndarray) -> None:
    for tree in range(len(leaves)):
        leaf, of_tree = leaves[tree], sums[tree]
        for k in range(terms.shape[1]):
            for row in range(len(leaf)):
                of_tree[leaf[row], k] += terms[row, k]


def _leaf_sums(leaves: np.ndarray, terms: np.ndarray, n_leaves: int) -> np.ndarray:
    """(trees, n_leaves, width): each leaf's sum of its rows' `terms`."""
    sums = np.zeros((len(leaves), n_leaves, terms.shape[1]), np.float32)
    _add_by_leaf(leaves, terms, sums)
    return sums


def _gradients(
    forests: list[Forest], objective: Objective, features: np.ndarray, encoded: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    logits = objective.prior + sum(forest.logits(features) for forest in forests)
    return objective.gradients(logits, encoded)


def leaf_residuals(
    forests: list[Forest], objective: Objective, examples: Examples, spans: list[slice]
) -> np.ndarray:
    """Sum the weighted residuals in every leaf, over these `spans` of rows.

    The result is flat, and ends with the rows' total weight. Results for other rows add to it.
    """

    def of_block(span: slice) -> np.ndarray:
        features, truth = examples.features.take(span), examples.truth[span]
        weights = (examples.weights[span] * objective.known(truth)).astype(np.float32)
        residual, _ = _gradients(forests, objective, features, objective.encoded(truth))
        residual *= weights[:, None]
        sums = [_leaf_sums(f.leaves(features), residual, f.cover.shape[1]) for f in forests]
        return np.concatenate([*sums, weights.sum()], axis=None, dtype=float)

    return reduce(add, map(of_block, spans))


def refit_leaves(forests: list[Forest], sample: Sample, residuals: np.ndarray) -> list[Forest]:
    """Return the forests after a Newton step, given the `leaf_residuals` of the whole table.

    Trees that can fit their sample exactly make it a poor guide to the Hessian, and the step may
    then overshoot. So its length is chosen on the validation rows.
    """
    stepped = _newton_step(forests, sample, residuals)
    before, after = sample.validation_logits(forests), sample.validation_logits(stepped)
    length = min(_LENGTHS, key=lambda length: sample.loss(before + length * (after - before)))
    pairs = zip(forests, stepped, strict=True)
    return [replace(a, values=a.values + length * (b.values - a.values)) for a, b in pairs]


def _newton_step(forests: list[Forest], sample: Sample, residuals: np.ndarray) -> list[Forest]:
    weights, refitted = sample.training_weights(0), []
    _, hessian = _gradients(forests, sample.objective, sample.features, sample.encoded)
    hessian *= weights[:, None]
    # By how much the steps so far have lowered each row's residual, to first order.
    explained, edges = np.zeros_like(hessian), np.cumsum([f.values.size for f in forests])
    scaled = residuals * (weights.sum() / residuals[-1])
    for forest, flat in zip(forests, np.split(scaled, edges), strict=False):
        values, sums = forest.values.copy(), flat.reshape(forest.values.shape)
        arrays = forest.split_features, forest.thresholds, forest.values, forest.cover
        for tree, old in enumerate(forest.values):
            if not (at := tree % _HELD_TREES):
                held = (array[tree : tree + _HELD_TREES] for array in arrays)
                leaves = Forest(*held).leaves(sample.features)
                hessians = _leaf_sums(leaves, hessian, len(old))
            left = sums[tree] - _leaf_sums(leaves[at, None], explained, len(old))[0]
            values[tree] += _LEARNING_RATE * left / (hessians[at] + _PENALTY)
            signs = sample.signs[forest.split_features[tree]]
            make_monotone(values[tree, :, 0], hessians[at, :, 0], signs)
            explained += hessian * (values[tree] - old).take(leaves[at], 0)
        refitted.append(replace(forest, values=values))
    return refitted
