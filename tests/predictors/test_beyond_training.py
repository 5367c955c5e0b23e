"""Predictions for dates and levels that training never saw."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import crsom
from crsom import MapClassifier, MapRegressor

pytestmark = pytest.mark.filterwarnings("ignore::crsom.DataWarning")
RNG, STEPS = np.random.default_rng(0), np.arange(1_200)
DAYS = pd.DataFrame(
    {"day": pd.date_range("2021-01-01", periods=1_200), "x": RNG.normal(size=1_200)}
)
REST = 10 * DAYS.x + 15 * (DAYS.day.dt.day_of_week > 4) + RNG.normal(0, 3, 1_200)


def onnx_outputs(model, folder, name, **inputs):
    model.to_onnx(folder / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(folder / "model.onnx")
    return session.run([name], inputs)[0]


@pytest.mark.parametrize(
    "y",
    [100 + STEPS / 5 + REST, 100 - STEPS / 5 + REST, np.exp(STEPS / 400 + REST / 12)],
    ids=["rising", "falling", "growing"],
)
def test_a_steady_trend_is_carried_on_in_a_file_in_onnx_and_in_a_stream(y, tmp_path):
    MapRegressor(random_state=0).fit(DAYS[:900], y[:900]).save(tmp_path / "model.crsom")
    model, later = crsom.load(tmp_path / "model.crsom"), DAYS[900:]
    assert model.score(later, y[900:]) > 0.8
    assert model.predict(later).mean() == pytest.approx(y[900:].mean(), rel=0.1)
    assert model.contributions(later).abs().mean().idxmax() == "day"
    seconds = later.day.to_numpy("datetime64[s]").astype(float)
    exported = onnx_outputs(model, tmp_path, "prediction", day=seconds, x=later.x.to_numpy())
    assert_allclose(exported.ravel(), model.predict(later), rtol=1e-3)
    assert model.partial_fit(DAYS[900:1_000], y[900:1_000]).score(DAYS[1_000:], y[1_000:]) > 0.8


def test_the_baseline_carries_it_on_too():
    report = crsom.map_table(DAYS.assign(y=STEPS / 5 + REST), "y", order="day", grid=(4, 4))
    assert report.summary["r2"] > 0.85
    assert report.summary["linear"] > 0.7


@pytest.mark.parametrize("effect", [80.0 * (STEPS > 400), np.minimum(STEPS, 500) / 5])
def test_a_step_or_a_trend_that_has_stopped_is_not(effect):
    model = MapRegressor(random_state=0).fit(DAYS[:900], (effect + REST)[:900])
    assert model.predict(DAYS[900:]).mean() == pytest.approx((effect + REST)[900:].mean(), abs=5)


def test_a_column_that_grows_with_time_is_not_taken_for_a_trend():
    X = DAYS.assign(price=STEPS / 5 + 10 * np.random.default_rng(1).normal(size=1_200))[:900]
    model = MapRegressor(random_state=0).fit(X, X.price + REST[:900])
    later = X.assign(day=X.day + pd.Timedelta(weeks=130))
    assert model.predict(later).mean() == pytest.approx(model.predict(X).mean(), abs=10)


@pytest.mark.parametrize(
    ("risks", "gap_risk"),
    [
        ([0.999, 0.001, 0.001, 0.001], None),
        ([0.7, 0.1, 0.1, 0.1], None),
        ([0.05, 0.15, 0.3, 0.2], 0.95),
        ([0.05, 0.45], 0.95),
        (np.linspace(0.02, 0.5, 50), 0.95),
    ],
    ids=["decisive", "one risky", "telling gap", "two levels", "many levels"],
)
def test_an_unseen_level_gets_about_the_mean_over_the_levels(risks, gap_risk, tmp_path):
    rng = np.random.default_rng(0)
    level, x = rng.integers(len(risks), size=2_000), rng.normal(size=2_000)
    is_gap = rng.random(2_000) < (0.1 if gap_risk else 0)
    risk = np.where(is_gap, gap_risk or 0, np.take(risks, level))
    y = rng.random(2_000) < expit(np.log(risk / (1 - risk)) + 0.7 * x)
    X = pd.DataFrame({"plan": pd.Series(level).map("plan {}".format).mask(is_gap), "x": x})
    model = MapClassifier(quick=True, random_state=0).fit(X, y)
    unseen = model.predict_proba(X.assign(plan="new"))
    assert unseen[:, 1].mean() == pytest.approx(y[~is_gap].mean(), abs=0.08)
    assert not gap_risk or model.predict_proba(X[is_gap])[:, 1].mean() > 0.8
    inputs = {"plan": np.full(2_000, "new", object), "x": x}
    assert_allclose(onnx_outputs(model, tmp_path, "probabilities", **inputs), unseen, atol=1e-3)


def test_so_it_does_among_many_classes_and_until_a_stream_learns_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice([*"aaabbc"], 900), "x": rng.normal(size=900)})
    model, new = MapClassifier(random_state=0).fit(X, X.plan), X.assign(plan="d")
    assert_allclose(model.predict_proba(new).mean(axis=0), [1 / 2, 1 / 3, 1 / 6], atol=0.1)
    model.fit(X, y := X.plan.mask(X.x > 1.5, "b"))
    for _ in range(4):
        model.partial_fit(pd.concat([X[:300], new[:300]]), [*y[:300], *"c" * 300])
    assert (model.predict(new) == "c").mean() > 0.9
