"""Which rows of a foreign model are scored, and how its answers are matched to them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor

import crsom

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.uniform(20, 80, 600), "region": RNG.integers(3, size=600)})
X.index = RNG.permutation(600)
Y = X.age + RNG.normal(0, 15, 600)


def test_answers_in_another_order_are_matched_by_their_index():
    def by_region(rows):
        return pd.concat([2 * group.age for _, group in rows.groupby("region")])

    report = crsom.explore(by_region, X, budget=20_000)
    assert_allclose(report.rows["predicted"], 2 * X.age)
    assert report.relevance.loc["region", "relevance"] < 1e-6
    for cluster in report.clusters.itertuples():
        assert cluster.predicted == pytest.approx(2 * X.query(cluster.rule).age.mean())


def test_training_rows_among_the_explored_ones_are_not_scored():
    tree = DecisionTreeRegressor().fit(X[:400], Y[:400])
    report = crsom.explore(tree, X[200:], Y[200:], train=(X[:400], Y[:400]), budget=20_000)
    assert report.summary["r2"] == pytest.approx(tree.score(X[400:], Y[400:]))
    assert any("X has 200 rows of train" in note for note in report.notes)


def test_a_model_of_rates_is_scored_with_the_exposure():
    years = RNG.uniform(0.1, 3, 600)
    claims = RNG.poisson(X.age / 50 * years)
    report = crsom.explore(lambda rows: rows.age / 50, X, claims, exposure=years, budget=20_000)
    assert report.summary["total"] == pytest.approx(X.age @ years / 50 / claims.sum())
    with pytest.raises(crsom.InputError, match="takes no duration"):
        crsom.explore(lambda rows: rows.age, X, claims > 0, duration=years, budget=20_000)


def test_the_units_of_long_tailed_predictions_have_their_rows_values():
    report = crsom.explore(lambda rows: np.exp(rows.age / 5), X, budget=20_000)
    assert crsom.metrics.map_fidelity(report.model, X) > 0.97
