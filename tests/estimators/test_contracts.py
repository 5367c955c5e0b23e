"""What scikit-learn, and its users, expect of a target and of a fitted estimator's settings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_predict

import crsom

X = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 2)), columns=["a", "b"])
ANSWERS = np.where(X.a > 0.5, "yes", "no")
GRADES = ["low", "medium", "high"]


def classifier(**settings):
    return crsom.MapClassifier((4, 4), epochs=20, quick=True, random_state=0, **settings)


@pytest.mark.parametrize("model", [classifier(), crsom.RRBFClassifier(epochs=20, random_state=0)])
def test_an_ordered_target_has_the_right_auc(model):
    y = pd.cut(X.a, [-9, 0, 9], labels=["low", "high"])
    assert get_scorer("roc_auc")(model.fit(X, y), X, y) > 0.95


def test_ordered_classes_are_sorted_in_every_array_and_shown_in_their_own_order(tmp_path):
    y = pd.cut(X.a, [-9, -1, 0.2, 9], labels=GRADES)
    classifier(class_weight={"high": 2}).fit(X, y).save(tmp_path / "m")
    model = crsom.load(tmp_path / "m")
    probabilities = model.predict_proba(X)
    assert model.classes_.tolist() == sorted(GRADES)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()
    assert_allclose(model.unit_proba_[model.winner(X)].mean(0), probabilities.mean(0), atol=0.05)
    assert model.class_weight_.argmax() == 0
    reasons = model.contributions(X, towards="high").sum(axis=1)
    assert_allclose(model.base_value_[0] + reasons, probabilities[:, 0], atol=1e-4)
    report = crsom.explore(model, X, y)
    assert list(report.classes.index) == GRADES
    assert_allclose(report.probabilities[model.classes_], probabilities, atol=1e-6)

    onnxruntime = pytest.importorskip("onnxruntime")
    model.to_onnx(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    served = session.run(["probabilities", "prediction"], {c: X[c].to_numpy() for c in X})
    assert_allclose(served[0], probabilities, atol=1e-4)
    assert (served[1] == model.predict(X)).all()
    assert session.get_modelmeta().custom_metadata_map["classes"] == '["high", "low", "medium"]'


@pytest.mark.filterwarnings("error::crsom.DataWarning")
def test_a_positive_class_survives_wrappers_that_number_the_labels():
    model = classifier(positive="yes")
    risks = cross_val_predict(model, X, ANSWERS, cv=2, method="predict_proba")[:, 1]
    assert np.mean((risks > 0.5) == (ANSWERS == "yes")) > 0.9
    assert VotingClassifier([("map", model)]).fit(X, ANSWERS).score(X, ANSWERS) > 0.9
    with pytest.raises(crsom.InputError, match="'yes' is not among"):
        model.fit(X, np.where(X.a > 0, "up", "down"))
    with pytest.warns(crsom.DataWarning, match="taken to be the rarer"):
        model.set_params(threshold=0.2).fit(X, (X.a > 1) * 1)


def test_a_positive_class_may_be_set_for_the_next_fit():
    model = classifier().fit(X, ANSWERS).set_params(positive=1, threshold=0.01)
    with pytest.raises(crsom.InputError, match="1 is not among"):
        model.predict(X)
    flagged = model.fit(X, y := (X.a > -0.5) * 1).predict(X)
    assert (flagged == (model.predict_proba(X)[:, 1] >= 0.01)).all()
    assert flagged.mean() > y.mean()


@pytest.mark.parametrize("kind", [crsom.MapClassifier, crsom.MapRegressor])
def test_a_target_that_cannot_be_used_gets_one_message(kind):
    model = kind((3, 3), epochs=1, quick=True).fit(X, (X.a > 0) * 1)
    with pytest.raises(crsom.InputError, match="nothing to score"):
        model.score(X, np.full(len(X), np.nan))
    survival = np.rec.fromarrays([X.a > 0, X.b.abs()], names=["event", "time"])
    for method in model.score, model.fit:
        with pytest.raises(crsom.InputError, match="structured array of 'event', 'time'"):
            method(X, survival)


def test_a_target_in_dollars_is_read_as_a_column_would_be():
    amounts = (5_000 + 1_000 * X.a).round(2)
    written = amounts.map("${:,.2f}".format).mask(X.index == 0)
    model = crsom.MapRegressor((4, 4), epochs=20, quick=True, random_state=0).fit(X, written)
    assert model.score(X, written.tolist()) == model.score(X[1:], amounts[1:]) > 0.95
    with pytest.raises(crsom.InputError, match="should hold numbers, not 'no'"):
        model.fit(X, np.sort(ANSWERS))


def test_a_fitted_model_follows_a_new_number_of_clusters(make, tmp_path):
    model = make().fit(X, np.digitize(X.a + X.b, [-1, 0, 1]))
    for count in 2, 3:
        model.set_params(clusters=count).save(tmp_path / "m")
        assert len({*model.cluster(X)}) == len({*crsom.load(tmp_path / "m").cluster(X)}) == count
