"""A model that is not ours gets the whole report, with its own predictions."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import crsom

SMALL = {"budget": 60_000}


def customers(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "calls": rng.poisson(1.8, count),
            "monthly bill": rng.uniform(20, 120, count).round(2),
            "plan": pd.Categorical(rng.choice(["monthly", "yearly", "trial"], count)),
            "age": rng.integers(18, 80, count),
        }
    )
    causes = X.eval("calls >= 4 or (`monthly bill` >= 80 and plan == 'monthly')")
    return X, pd.Series(np.where(rng.random(count) < 0.05 + 0.8 * causes, "yes", "no"), name="left")


(X, y), (NEW, NEW_Y) = customers(1_500, 0), customers(400, 1)


def on_raw_columns(estimator):
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), remainder=StandardScaler())
    return make_pipeline(columns, estimator)


@pytest.fixture(scope="module")
def booster():
    return LGBMClassifier(n_estimators=40, num_leaves=6, n_jobs=1, verbose=-1).fit(X, y)


@pytest.fixture(scope="module")
def report(booster):
    return crsom.explore(booster, NEW, NEW_Y, train=(X, y), **SMALL)


def test_the_predictions_are_the_models_own_and_only_held_out_rows_are_scored(booster, report):
    everything = pd.concat([NEW, X])
    assert (report.probabilities.to_numpy() == booster.predict_proba(everything)).all()
    assert (report.rows["predicted"] == booster.predict(everything)).all()
    assert (report.model.predict_proba(NEW) == booster.predict_proba(NEW)).all()
    risk = booster.predict_proba(NEW)[:, 1]
    assert report.scores.loc["auc", "model"] == pytest.approx(roc_auc_score(NEW_Y == "yes", risk))
    assert report.rows.query("split == 'training'")["suspicion"].isna().all()


def test_the_clusters_are_the_causes_and_the_whole_report_works(report):
    at_risk = " ".join(report.clusters.query("outcome > 0.6")["name"])
    assert all(cause in at_risk for cause in ("calls ≥ 4", "bill ≥ 80", "plan = monthly"))
    assert set(report.interactions.iloc[0, :2]) == {"monthly bill", "plan"}
    assert report.relevance.index[-1] == "age"
    assert crsom.metrics.map_fidelity(report.model, NEW) > 0.97
    assert "LGBMClassifier" in report.to_html()


def test_new_rows_are_checked_for_drift(report):
    changed = crsom.explore(report.model, NEW.assign(age=NEW["age"] + 40)).changed_columns
    assert changed.index.tolist() == ["age"]


def exact_shapley(function, row, background):
    def worth(players):
        return function(background.assign(**{name: row[name] for name in players})).mean()

    values, count = dict.fromkeys(background, 0.0), background.shape[1]
    for name, size in itertools.product(background, range(count)):
        for others in itertools.combinations(background.columns.drop(name), size):
            values[name] += (worth([*others, name]) - worth(others)) / math.comb(count - 1, size)
    return pd.Series(values) / count


def test_contributions_are_shapley_values_and_an_unused_column_has_none():
    def premium(table):
        monthly = table["plan"] == "monthly"
        return table["calls"] ** 2 + monthly * table["monthly bill"] / 10

    model = crsom.explore(premium, X).model
    parts = model.contributions(NEW[:12])
    exact = pd.DataFrame([exact_shapley(premium, row, X) for _, row in NEW[:12].iterrows()])
    assert np.corrcoef(parts.to_numpy().ravel(), exact.to_numpy().ravel())[0, 1] > 0.99
    assert (parts["age"] == 0).all()
    assert (parts.sum(axis=1) + model.base_value_).tolist() == pytest.approx(
        list(premium(NEW[:12]))
    )
    assert model.contributions(NEW[3:4]).iloc[0].tolist() == pytest.approx(list(parts.iloc[3]))


def test_a_report_keeps_to_its_budget_and_without_labels_claims_no_accuracy():
    asked = []

    def risk(table):
        asked.append(len(table))
        return 1 / (1 + np.exp(3 - table["calls"] - table["age"] / 50))

    report = crsom.explore(risk, X, budget=100_000)
    report.to_html()
    assert 20_000 < sum(asked) < 100_000
    assert "what risk predicts for 1,500 rows" in report.verdict
    assert "nothing is said of its accuracy" in report.verdict
    assert "r2" not in report.scores.index


@pytest.mark.parametrize(
    "model",
    [
        on_raw_columns(RandomForestClassifier(20, min_samples_leaf=5, random_state=0)),
        on_raw_columns(SVC()),
        FixedThresholdClassifier(on_raw_columns(LogisticRegression()), threshold=0.3),
    ],
    ids=["forest", "no probabilities", "threshold"],
)
def test_a_pipeline_is_explained_in_raw_columns_and_left_as_it_was(model):
    before = pickle.dumps(model.fit(X[:600], y[:600]))
    report = crsom.explore(model, NEW.assign(name="anon"), NEW_Y, **SMALL)
    assert (report.rows["predicted"] == model.predict(NEW)).all()
    assert (report.model.predict(X) == model.predict(X)).all()
    assert list(report.model.contributions(NEW[:2])) == list(X)
    assert "include the training rows" not in report.verdict
    assert pickle.dumps(model) == before


def test_a_regressor_of_arrays_is_given_arrays():
    table = np.random.default_rng(0).normal(size=(800, 3))
    model = HistGradientBoostingRegressor(max_iter=20).fit(table, 1e6 * table[:, 1])
    report = crsom.explore(model, table, 1e6 * table[:, 1], held_out=False, **SMALL)
    assert (report.model.predict(table) == model.predict(table)).all()
    assert report.relevance.index[0] == "x1"
    assert "nothing is said of its accuracy" in report.verdict


def test_a_function_of_probabilities_is_scored_as_a_classifier(booster):
    report = crsom.explore(lambda table: booster.predict_proba(table)[:, 1], NEW, NEW_Y, **SMALL)
    assert (report.rows["predicted"] == booster.predict(NEW)).all()


@pytest.mark.parametrize("encoder", [LGBMClassifier(n_jobs=1, verbose=-1), LogisticRegression()])
def test_an_unfitted_encoder_is_cloned_and_fitted_even_if_it_cannot_read_text(encoder):
    model = crsom.MapClassifier(encoder=encoder).fit(X[:500].astype({"plan": str}), y[:500])
    assert not hasattr(encoder, "classes_")
    assert roc_auc_score(NEW_Y == "yes", model.predict_proba(NEW)[:, 1]) > 0.75
    assert set(model.predict(NEW)) == {"no", "yes"}


def test_a_foreign_model_is_pickled_and_not_saved(report, tmp_path):
    again = pickle.loads(pickle.dumps(report.model))
    assert (again.transform(NEW) == report.model.transform(NEW)).all()
    for write in report.model.save, report.model.to_onnx:
        with pytest.raises(crsom.InputError, match="LGBMClassifier"):
            write(tmp_path / "model")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda table: table["absent"], "<lambda>, on 400 rows of 4 columns, raised KeyError"),
        (lambda table: np.ones(3), r"returned the shape \(3,\)"),
        (lambda table: table["plan"], "other than finite numbers"),
        (LogisticRegression(), r"LogisticRegression.predict, on 400 rows .* NotFittedError"),
        ("model.pkl", "must have a predict method or be a function"),
    ],
)
def test_a_call_that_fails_is_named(model, message):
    with pytest.raises(crsom.InputError, match=message):
        crsom.explore(model, NEW)
