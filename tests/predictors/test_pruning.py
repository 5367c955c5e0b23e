"""A column with no effect is not a reason."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from crsom import MapClassifier, MapRegressor
from crsom.predictors.trees.forest import Forest

CAUSES = ["age", "severity", "spend"]


def redundant_table(seed, count=3_000):
    """Two trios of columns have no effect, and any two of a trio determine its third."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 3)), columns=CAUSES)
    state = rng.integers(3, size=count)
    X = X.assign(has_app=state > 0, logged_in=state > 1, state=np.take(["no", "out", "in"], state))
    X[["home", "away"]] = rng.poisson(5, (count, 2))
    return X.assign(total=X.home + X.away), rng.random(count) < expit(X[CAUSES] @ [1, 1.5, -1])


@pytest.mark.parametrize("seed", range(2))
def test_redundant_columns_get_no_contributions_that_cancel(seed):
    X, y = redundant_table(seed)
    sizes = MapClassifier(random_state=seed).fit(X, y).contributions(X[:300]).abs().sum()
    assert sizes[CAUSES].sum() > 0.95 * sizes.sum()


def test_a_stream_gives_them_little_although_it_has_only_a_perceptron():
    X, y = redundant_table(0)
    sizes = MapClassifier(random_state=0).partial_fit(X, y).contributions(X[:300]).abs().sum()
    assert sizes[CAUSES].sum() > 0.8 * sizes.sum()


def test_columns_that_correlate_with_a_cause_are_not_given_its_credit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 1)) + 0.7 * rng.normal(size=(3_000, 20))
    y = (X[:, :2] > 0).sum(axis=1) + rng.normal(size=3_000)
    sizes = np.abs(MapRegressor(random_state=0).fit(X, y).contributions(X[:300])).sum(axis=0)
    assert np.sum(sizes[:2]) > 0.9 * np.sum(sizes)


def test_many_faint_effects_are_kept():
    X, new = np.random.default_rng(0).normal(size=(2, 1_000, 40))
    y = X.sum(axis=1) + 8 * np.random.default_rng(1).normal(size=1_000)
    assert MapRegressor(random_state=0).fit(X, y).score(new, new.sum(axis=1)) > 0.85


def test_a_pruned_split_gives_the_mean_of_its_leaves_by_cover():
    values, cover = np.float32([[[1], [2], [4], [8]]]), np.float32([[0.1, 0.3, 0.2, 0.4]])
    forest = Forest(np.array([[0, 1]]), np.zeros((1, 2), "f4"), values, cover)
    pruned, rows = (
        forest.without(np.array([True, False]), np.zeros(2, np.int8)),
        np.float32([[-1, -1], [1, -1], [1, 1]]),
    )
    logits = pruned.logits(rows)
    assert_allclose(logits[:, 0], [1.75, 1.75, 4 / 0.6], rtol=1e-6)
