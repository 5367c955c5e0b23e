"""Scores for parts of the table, and the parts where a model is biased or worse."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score

import crsom


def people(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"debt": rng.normal(size=count), "age": rng.integers(18, 80, count)})
    return X.assign(region=rng.choice(["north", "south", "east", None], count)), rng


def risk(table):
    return expit(2 * table["debt"] - 1)


@pytest.fixture(scope="module")
def classifier():
    X, rng = people(3_000, 0)
    return crsom.MapClassifier(random_state=0).fit(X[["debt", "age"]], rng.random(3_000) < risk(X))


@pytest.fixture(scope="module")
def regressor():
    X, rng = people(3_000, 0)
    return crsom.MapRegressor(random_state=0).fit(X, 3 * X["debt"] + rng.normal(size=3_000))


def test_scores_by_a_column_that_the_model_never_saw_can_be_checked_by_filtering(classifier):
    X, rng = people(1_500, 1)
    y = pd.Series(rng.random(len(X)) < risk(X))
    report = crsom.explore(classifier, X, y)
    table, flagged = report.scores_by("region"), classifier.predict(X)
    assert table.index.tolist() == ["east", "north", "south", "(missing)"]
    for level, row in table.iterrows():
        rows = X["region"].fillna("(missing)") == level
        assert (row["rows"], row["actual"]) == pytest.approx((rows.sum(), y[rows].mean()))
        assert row["recall"] == pytest.approx(recall_score(y[rows], flagged[rows]))
        assert row["recall_low"] < row["recall"] < row["recall_high"] < row["recall"] + 0.12
    bands = report.scores_by("age")
    first = int(bands.index[0].removeprefix("< "))
    assert (len(bands), bands["rows"].iloc[0]) == (5, (X["age"] < first).sum())
    assert report.scores_by("cluster")["rows"].tolist() == report.clusters["rows"].tolist()
    with pytest.raises(crsom.InputError, match="'height'"):
        report.scores_by("height")


def test_a_bias_against_an_audited_group_is_named_as_a_rule(classifier):
    X, rng = people(2_500, 2)
    y = rng.random(len(X)) < np.where(X["region"] == "north", risk(X) / 3, risk(X))
    report = crsom.explore(classifier, X, y, audit=["region"])
    spot = report.weak_spots.iloc[0]
    assert (spot["fault"], "region = north" in spot["name"]) == ("biased", True)
    assert len(X.query(spot["rule"])) == spot["rows"]
    assert f"and {y[X.eval(spot['rule'])].mean():.0%} are" in report.verdict


def test_larger_errors_are_named(regressor):
    X, rng = people(2_000, 3)
    y = 3 * X["debt"] + rng.normal(size=len(X)) * np.where(X["region"] == "east", 3, 1)
    report = crsom.explore(regressor, X, y)
    assert report.weak_spots[["name", "fault"]].values.tolist() == [["region = east", "worse"]]
    errors = report.scores_by("region")
    assert errors.loc["east", "mae_low"] > 2 * errors.loc["north", "mae_high"]


@pytest.mark.parametrize("task", ["classes", "values"])
def test_a_sound_model_is_seldom_accused(classifier, regressor, task):
    accused = 0
    for seed in range(10, 30):
        X, rng = people(600, seed)
        y = rng.random(600) < risk(X) if task == "classes" else 3 * X["debt"] + rng.normal(size=600)
        model = classifier if task == "classes" else regressor
        accused += len(crsom.explore(model, X, y, audit=["region"]).weak_spots) > 0
    assert accused <= 1


def test_an_error_too_small_to_matter_is_no_weak_spot():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.uniform(10, 30, 1500), "shop": rng.choice(["a", "b"], 1500)})
    y = X.price + 0.001 * (rng.normal(size=1500) + 3 * (X.shop == "a"))
    assert crsom.explore(lambda rows: rows.price, X, y).weak_spots.empty
    assert len(crsom.explore(lambda rows: rows.price, X, y + (X.shop == "a")).weak_spots)
