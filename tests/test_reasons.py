"""Contributions, and clusters of like reasons, through the public names."""

from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score, f1_score

import crsom
from crsom.model.queries import clustering_of

CAUSES = ["calls >= 4", "plan == 'travel' and roaming > 1", "`day minutes` > 270"]
PREDICTORS = [
    crsom.MapClassifier(random_state=0),
    crsom.MapClassifier(encoder=None, random_state=0),
    crsom.MapRegressor(random_state=0),
    crsom.RRBFClassifier(epochs=30, random_state=0),
    crsom.SRRBFClassifier(epochs=30, random_state=0),
]


def customers(count, seed):
    """Each leaves for one of three causes, or stays. The cause is -1 for none or several."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "calls": rng.poisson(1.6, count),
            "plan": rng.choice(["home", "travel", "work"], count),
            "roaming": rng.normal(size=count),
            "day minutes": rng.normal(180, 60, count).round(1),
            **{f"other_{at}": rng.normal(size=count) for at in range(4)},
        }
    )
    holds = np.array([X.eval(cause) for cause in CAUSES])
    y = np.where(holds.any(axis=0) ^ (rng.random(count) < 0.02), "left", "stayed")
    return X, y, np.where(holds.sum(axis=0) == 1, holds.argmax(axis=0), -1)


@pytest.fixture(scope="module")
def churn():
    return crsom.MapClassifier(random_state=0).fit(*customers(3_000, 0)[:2])


def shapley_values(output, row, training):
    """By the definition: the worth of every coalition, against every training row."""
    names, worth = list(training), {}
    for size in range(len(names) + 1):
        for own in combinations(names, size):
            worth[frozenset(own)] = output(training.assign(**row[list(own)])).mean()
    return [
        sum(
            (worth[others | {name}] - worth[others]) / comb(len(names) - 1, len(others))
            for others in worth
            if name not in others
        )
        / len(names)
        for name in names
    ]


@pytest.mark.parametrize("model", PREDICTORS, ids=repr)
def test_contributions_add_up_and_are_shapley_values(model, tmp_path):
    X, y, _ = customers(600, 0)
    X, regresses = X.iloc[:, :5].set_axis(np.arange(600) + 100), not hasattr(model, "predict_proba")
    model.fit(X, 10.0 * (y == "left") + X["roaming"] if regresses else y)
    rows, towards = X[:12], None if regresses else "left"
    output = model.predict if regresses else lambda table: model.predict_proba(table)[:, 0]

    found = model.contributions(rows, towards)

    assert (found.index.equals(rows.index), list(found)) == (True, list(X))
    assert_allclose(found.sum(axis=1) + np.ravel(model.base_value_)[0], output(rows), atol=1e-5)
    expected = [shapley_values(output, row, X) for _, row in rows.iterrows()]
    assert np.corrcoef(found.to_numpy().ravel(), np.ravel(expected))[0, 1] > 0.95
    model.save(tmp_path / "model.crsom")
    again = crsom.load(tmp_path / "model.crsom").contributions(rows[3:5], towards)
    assert_allclose(again, found[3:5], atol=1e-5)


def test_by_default_a_row_is_explained_towards_its_own_prediction(churn):
    X = customers(200, 1)[0]
    chances, found = churn.predict_proba(X), churn.contributions(X)
    base = churn.base_value_[chances.argmax(axis=1)]
    assert_allclose(found.sum(axis=1) + base, chances.max(axis=1), atol=1e-5)
    with pytest.raises(crsom.InputError, match="'gone'"):
        churn.contributions(X, towards="gone")


def test_the_top_reason_is_the_planted_cause(churn):
    X, _, cause = customers(1_000, 1)
    top = churn.contributions(X, "left").idxmax(axis=1)
    for at, names in enumerate([["calls"], ["plan", "roaming"], ["day minutes"]]):
        assert top[cause == at].isin(names).mean() > 0.95


def test_planted_causes_come_back_as_connected_clusters_with_true_rules(churn):
    X, y, cause = customers(2_000, 1)
    cluster, table = churn.cluster(X), crsom.explore(churn, X, y).clusters
    assert adjusted_rand_score(cause[cause >= 0], cluster[cause >= 0]) > 0.9
    assert table["rows"].tolist() == np.bincount(cluster).tolist()
    for at, planted in enumerate(CAUSES):
        own = table.loc[number := np.bincount(cluster[cause == at]).argmax()]
        picked = X.eval(own["rule"])
        assert f1_score(X.eval(planted), picked) > 0.8
        assert own["precision"] == pytest.approx(np.mean(cluster[picked] == number), abs=0.08)
        assert own["outcome"] == pytest.approx(np.mean(y[cluster == number] == "left"))
    labels, sides = clustering_of(churn.model_).unit_clusters, churn.geometry_.sides
    inner = sides[labels[sides[:, 0]] == labels[sides[:, 1]]]
    joined = coo_array((np.ones(len(inner)), inner.T), (len(labels),) * 2)
    assert connected_components(joined)[0] == len(table)


def test_another_seed_finds_the_same_clusters_and_a_number_can_be_asked_for(churn):
    (X, y, _), new = customers(3_000, 0), customers(1_000, 1)[0]
    other = crsom.MapClassifier(random_state=1).fit(X, y)
    assert adjusted_rand_score(churn.cluster(new), other.cluster(new)) > 0.9
    assert set(crsom.MapClassifier(clusters=7, random_state=0).fit(X, y).cluster(X)) == {*range(7)}


def test_a_som_predicts_its_clusters(wine_table, tmp_path):
    X, y = wine_table
    (som := crsom.SOM(clusters=3, random_state=0).fit(X)).save(tmp_path / "som.crsom")
    assert_array_equal(crsom.load(tmp_path / "som.crsom").predict(X), som.cluster(X))
    assert adjusted_rand_score(y, som.predict(X)) > 0.7


def test_a_district_that_no_rule_comes_close_to_is_given_none():
    X = np.random.default_rng(0).normal(size=(3_000, 40))
    model = crsom.MapRegressor(clusters=6, random_state=0).fit(X[:2_000], X[:2_000].sum(axis=1))
    table = crsom.explore(model, X[2_000:], X[2_000:].sum(axis=1)).clusters
    assert len(lacking := table[table["rule"] == ""]) >= 4
    assert lacking["name"].str.match("no clear mark|low x|high x").all()


def test_a_model_of_version_1_has_clusters_and_asks_to_be_refitted_for_reasons():
    folder = Path(__file__).parent / "released" / "1"
    model, X = crsom.load(folder / "MapClassifier.crsom"), pd.read_csv(folder / "rows.csv")
    assert len(set(model.cluster(X))) > 1
    with pytest.raises(crsom.InputError, match="Fit it again"):
        model.contributions(X)
