"""The trees and the linear model against slow, obvious references."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

from crsom.predictors.ensemble import linear
from crsom.predictors.examples import Folds, Sample
from crsom.predictors.trees import binning, growing
from crsom.predictors.trees.forest import MAX_DEPTH, Forest, joined
from crsom.tasks.values.deviance import Deviance


def sample_of(features, targets):
    """The first quarter of the rows validate the only copy."""
    objective = Deviance(np.array([[0.0], [1]]), np.array([[-99.0], [99]]))
    count = len(features)
    folds = Folds(np.where(np.arange(count) < count // 4, 0, -1), 1, np.arange(count))
    features, encoded = features.astype("f4"), targets[:, None].astype("f4")
    weights, signs = np.ones(count, "f4"), np.zeros(features.shape[1], np.int8)
    return Sample(objective, np.arange(count), features, encoded, weights, folds, signs)


def walk(forest, row):
    total = 0
    for split_features, thresholds, values in zip(
        forest.split_features, forest.thresholds, forest.values, strict=True
    ):
        total += values[(row[split_features] > thresholds) @ 2 ** np.arange(len(split_features))]
    return total


def test_tree_shapley_values_are_the_mean_gains_over_every_order_and_training_row():
    rng = np.random.default_rng(0)
    owners = np.array([0, 1, 1, 2, 3])  # two features of one column are one player
    rows, training = rng.normal(size=(3, 5)).astype("f4"), rng.normal(size=(20, 5)).astype("f4")
    split_features, thresholds = (
        rng.integers(5, size=(6, 4)),
        rng.normal(0, 0.5, (6, 4)).astype("f4"),
    )
    leaves = (training[:, split_features] > thresholds) @ 2 ** np.arange(4)
    cover = np.array([np.bincount(leaf, minlength=16) / 20 for leaf in leaves.T], "f4")
    forest = Forest(split_features, thresholds, rng.normal(size=(6, 16, 2)).astype("f4"), cover)

    def payoff(row, players):
        mixed = np.where(np.isin(owners, players), row, training)
        return np.mean([walk(forest, hybrid) for hybrid in mixed], axis=0)

    expected = np.zeros((3, 4, 2))
    for row, of_row in zip(rows, expected, strict=True):
        for order in permutations(range(4)):
            path = [payoff(row, order[:size]) for size in range(5)]
            of_row[list(order)] += np.diff(path, axis=0) / 24

    logits, shapley = forest.logits(rows), np.zeros((3, 4, 2), "f4")
    forest.add_shapley(rows, forest.shapley_table(owners), owners, shapley)
    assert_allclose(logits, [walk(forest, row) for row in rows], atol=1e-5)
    assert_allclose(shapley, expected, atol=1e-5)


def test_the_best_cut_is_the_best_of_all_cuts():
    rng = np.random.default_rng(0)
    bins, leaf = rng.integers([[9], [4]], size=(2, 200)).astype(np.uint8)
    gradient_pairs = np.column_stack([rng.normal(bins > 5), rng.random(200)]).astype("f4")

    def score(cut):
        sums = [gradient_pairs[2 * leaf + (bins > cut) == part].sum(axis=0) for part in range(8)]
        return sum(gradient**2 / (hessian + 1) for gradient, hessian in sums)

    cut, best = growing._best_split(
        bins, leaf, gradient_pairs, 9, 4, np.float32(1), np.empty(72, "f4"), 0
    )
    assert cut == max(range(8), key=score)
    assert best == pytest.approx(score(cut), rel=1e-4)


def test_a_step_gives_each_leaf_its_newton_value():
    rng = np.random.default_rng(0)
    bins, tree = rng.integers(6, size=(3, 80)).astype(np.uint8), np.array([[2, 0], [1, 3]], "i4")
    residual, hessian = rng.normal(size=(80, 2)).astype("f4"), rng.random((80, 2), "f4")
    weights, leaf = rng.random(80, "f4"), (bins[2] > 1) + 2 * (bins[0] > 3)
    values, cover, logits = np.zeros((4, 2), "f4"), np.zeros(4, "f4"), np.zeros((80, 2), "f4")
    unused = growing.StageData(*[0] * len(growing.StageData._fields))
    stage = unused._replace(bins=bins, weights=weights, learning_rate=0.5, penalty=2.0)
    stage = stage._replace(signs=np.zeros(3, np.int8))
    growing._take_step(stage, tree, residual, hessian, values, cover, logits)
    members = (leaf == np.arange(4)[:, None]) * weights
    assert_allclose(values, 0.5 * members @ residual / (members @ hessian + 2), rtol=1e-4)
    assert_allclose(cover, members.sum(axis=1), rtol=1e-4)
    assert_allclose(logits, values[leaf])


def test_bins_are_the_counts_of_thresholds_below():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=800), rng.integers(3, size=800), np.ones(800)])
    binned = binning.Binned(sample := sample_of(features, features[:, 0]))
    for at, column in enumerate(sample.features.T):
        thresholds = binned.thresholds[at, : binned.n_bins[at] - 1]
        assert (binned.bins[at] == (column[:, None] > thresholds).sum(axis=1)).all()
    assert binned.thresholds[1, :2].tolist() == [0.5, 1.5]
    assert np.bincount(binned.bins[0]).max() <= 9


def test_conjugate_gradients_are_the_components_of_partial_least_squares():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(80, 12)) @ rng.normal(size=(12, 12))
    sample = sample_of(features, targets := features[:, 0] + rng.normal(size=80))
    problem = linear._LeastSquares(sample, np.zeros((2, 12), "f4"))
    path = list(linear._partial_least_squares(problem))
    for count in 1, 2, 5:
        expected = PLSRegression(count, scale=False).fit(features[20:], targets[20:]).coef_[0]
        assert_allclose(path[count - 1].ravel() / problem._scale, expected, atol=1e-3)


def test_joined_forests_of_any_depths_give_the_sum_of_their_logits():
    rng, forests = np.random.default_rng(0), []
    for depth in range(1, MAX_DEPTH + 1):
        splits = rng.integers(5, size=(11, depth)), rng.normal(size=(11, depth)).astype("f4")
        values = rng.normal(size=(11, 1 << depth, 35)).astype("f4")
        forests.append(Forest(*splits, values, np.ones(values.shape[:2], "f4")))
    rows = rng.normal(size=(20, 5)).astype("f4")
    expected = [sum(walk(forest, row) for forest in forests) for row in rows]
    assert_allclose(joined(forests).logits(rows), expected, atol=1e-4)
