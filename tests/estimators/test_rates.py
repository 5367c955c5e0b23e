"""Rates over an exposure, and hazards over censored durations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import CensoredData, ecdf
from sklearn.metrics import d2_tweedie_score

import crsom
from crsom import InputError, MapRegressor
from crsom.tasks.rates.survival import concordant_pairs, kaplan_meier


@pytest.fixture(scope="module")
def policies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, 9000), "town": rng.choice(list("abc"), 9000)})
    rate = 0.2 * np.where(X.age < 30, 3, 1) * np.where(X.town == "a", 2, 1)
    years = rng.uniform(0.05, 2, 9000) * np.where(X.age < 30, 0.4, 1)
    claims = rng.poisson(rate * years)
    model = MapRegressor(random_state=0).fit(X[:6000], claims[:6000], exposure=years[:6000])
    return model, X[6000:], claims[6000:], years[6000:], rate[6000:]


def test_predictions_are_rates_for_one_unit_of_exposure(policies):
    model, X, _, years, rate = policies
    predicted = model.predict(X)
    assert np.median(np.abs(predicted / rate - 1)) < 0.12
    assert predicted @ years == pytest.approx(rate @ years, rel=0.05)
    assert_allclose(model.base_value_ + model.contributions(X).sum(axis=1), predicted, atol=1e-4)


def test_the_score_is_the_share_of_the_deviance_and_needs_the_exposure(policies):
    model, X, claims, years, _ = policies
    expected = d2_tweedie_score(claims / years, model.predict(X), sample_weight=years, power=1)
    assert model.score(X, claims, exposure=years) == pytest.approx(expected)
    with pytest.raises(InputError, match="need their exposure"):
        model.score(X, claims)


def test_a_model_of_rates_is_saved_and_exported(policies, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model, X, *_ = policies
    model.save(tmp_path / "m.crsom")
    assert_allclose(crsom.load(tmp_path / "m.crsom").predict(X), model.predict(X))
    model.to_onnx(tmp_path / "m.onnx")
    feed = {"age": X.age.to_numpy(), "town": X.town.to_numpy(object)}
    (exported,) = runtime.InferenceSession(tmp_path / "m.onnx").run(["prediction"], feed)
    assert_allclose(exported, model.predict(X), rtol=1e-3)


def test_the_unit_of_exposure_and_of_amounts_only_scales_the_rates(policies):
    _, X, claims, years, _ = policies
    plain = MapRegressor(random_state=0).fit(X, claims, exposure=years).predict(X)
    scaled = MapRegressor(random_state=0).fit(X, claims * 512, exposure=years * 256).predict(X)
    assert_allclose(scaled, 2 * plain, rtol=1e-3)


def test_noise_gives_one_rate_for_all():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(3000, 8)), rng.uniform(0.01, 1, 3000)
    claims = rng.poisson(0.1 * years)
    predicted = MapRegressor(random_state=0).fit(X, claims, exposure=years).predict(X)
    assert_allclose(predicted, claims.sum() / years.sum(), rtol=0.15)


def test_a_short_follow_up_is_not_taken_for_safety():
    """Events come late, and those who entered late were censored before then."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=3000), "entry": rng.uniform(0, 9, 3000)})
    lifetime = 6 * (rng.exponential(size=3000) / np.exp(X.dose)) ** (1 / 3)
    time, event = np.minimum(lifetime, 10 - X.entry), lifetime < 10 - X.entry
    model = MapRegressor(random_state=0).fit(X, event, duration=time)
    plain_clock = MapRegressor(random_state=0).fit(X, event, exposure=time)
    assert model.feature_importances_[1] < plain_clock.feature_importances_[1] / 2
    assert model.score(X, event, duration=time) > 0.7


@pytest.mark.parametrize(
    ("y", "keywords", "message"),
    [
        ([0, 2, 1, 0], {"duration": [1, 2, 3, 4]}, "1 for an event"),
        ([0, -1, 1, 0], {"exposure": [1, 2, 3, 4]}, "never negative"),
        ([0, 0, 0, 0], {"exposure": [1, 2, 3, 4]}, "zero in every row"),
        ([0, 1, 1, 0], {"exposure": [1, 2, 3, 4], "duration": [1, 2, 3, 4]}, "not both"),
    ],
)
def test_a_target_that_is_no_rate_is_refused(y, keywords, message):
    with pytest.raises(InputError, match=message):
        MapRegressor().fit(np.eye(4), y, **keywords)


def censored_rows():
    rng = np.random.default_rng(0)
    return rng.integers(12, size=80) * 1.0, rng.random(80) < 0.6, rng.integers(1, 4, 80) * 1.0


def test_concordant_pairs_match_a_comparison_of_every_two_rows():
    (time, event, weights), risk = censored_rows(), np.random.default_rng(1).integers(9, size=80)
    expected = np.zeros((2, 80))
    for i in np.flatnonzero(event):
        for j in np.flatnonzero((time > time[i]) | ((time == time[i]) & ~event)):
            pair = np.array([(risk[i] > risk[j]) + (risk[i] == risk[j]) / 2, 1])
            expected[:, i] += weights[j] * pair
            expected[:, j] += weights[i] * pair
    assert_allclose(concordant_pairs(time, event, risk, weights), expected)


def test_kaplan_meier_matches_scipy_on_the_repeated_rows():
    (time, event, weights), at = censored_rows(), np.arange(0, 11, 0.5)
    index = np.repeat(np.arange(80), weights.astype(int))
    expected = ecdf(CensoredData.right_censored(time[index], ~event[index])).sf.evaluate(at)
    assert_allclose(kaplan_meier(time, event, weights, at), expected)
