"""Signal is always found, and noise never."""

import numpy as np
import pandas as pd
import pytest

from crsom import DataWarning, MapClassifier, MapRegressor

SIGNALS = {
    "two of 300 columns": (300, lambda X: X[:, 0] + X[:, 1] > 0, 0.97),
    "a little of every column": (100, lambda X: X.sum(axis=1) > 0, 0.93),
    "exclusive or among 300 columns": (300, lambda X: X[:, 17] * X[:, 230] > 0, 0.95),
    "two thresholds": (200, lambda X: (X[:, 0] > 0.5) | (X[:, 1] < -1), 0.98),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_among_noise_columns_is_learnt(name):
    width, law, least = SIGNALS[name]
    X, new = np.random.default_rng(0).normal(size=(2, 3_000, width))
    assert MapClassifier(random_state=0).fit(X, law(X)).score(new, law(new)) >= least


def test_a_dozen_random_labels_get_no_confidence():
    rng = np.random.default_rng(0)
    fits = (
        MapClassifier(random_state=seed).fit(rng.normal(size=(12, 5)), np.arange(12) % 2)
        for seed in range(10)
    )
    assert np.mean([m.predict_proba(rng.normal(size=(99, 5))).max(axis=1) for m in fits]) < 0.6


@pytest.mark.parametrize("estimator", [MapClassifier, MapRegressor])
def test_groups_of_near_copies_are_no_more_evidence_than_single_rows(estimator):
    rng, groups, trusts = np.random.default_rng(0), np.arange(2_000) // 25, []
    for seed in range(5):
        X = rng.normal(size=(80, 20))[groups] + 0.01 * rng.normal(size=(2_000, 20))
        y = rng.integers(2, size=80)[groups]
        trusts.append(estimator(random_state=seed).fit(X, y, groups=groups).temperature_)
    assert np.mean(trusts) < 0.2


def test_a_seed_gives_one_model_on_any_number_of_threads():
    X = np.random.default_rng(0).normal(size=(600, 6))
    one, two = (
        MapRegressor(epochs=20, n_jobs=n, random_state=0).fit(X, X[:, 0] * X[:, 1]) for n in (1, 2)
    )
    assert (one.predict(X) == two.predict(X)).all()


@pytest.fixture
def line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000, 3))
    return X, pd.Series(50 + 10 * X[:, 0] + rng.normal(size=1_000), name="strength")


@pytest.mark.parametrize(("value", "rows"), [(-9999, [7]), (1e7, [7])])
def test_a_lone_wild_target_is_named_and_teaches_nothing(line, value, rows):
    X, y = line
    with pytest.warns(DataWarning, match=r"'strength'.*unknown.* 7"):
        model = MapRegressor(random_state=0).fit(
            X[:500], y[:500].mask(y.index[:500].isin(rows), value)
        )
    assert model.score(X[500:], y[500:]) > 0.98


def test_a_recurring_zero_and_a_cap_are_real_and_bound_the_predictions(line):
    X, y = line[0], (line[1] - 50).clip(0, 12)
    predicted = MapRegressor(random_state=0).fit(X[:500], y[:500]).predict(3 * X[500:])
    assert (predicted.min(), predicted.max()) == pytest.approx((0, 12), abs=0.01)
    assert ((predicted >= 0) & (predicted <= 12)).all()


def test_a_long_tail_is_missed_by_a_small_share():
    X = np.random.default_rng(0).normal(size=(3_000, 4))
    y = np.exp(3 * X[:, 0] + X[:, 1])
    predicted = (
        MapRegressor(quick=True, random_state=0).fit(X[:2_000], y[:2_000]).predict(X[2_000:])
    )
    assert predicted.min() > 0
    assert np.median(np.abs(predicted / y[2_000:] - 1)) < 0.15


def test_predictions_of_a_skewed_target_are_means_and_not_medians():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_000, 3))
    model = MapRegressor(quick=True, random_state=0).fit(
        X, np.exp(X[:, 0] + rng.normal(size=4_000))
    )
    assert np.mean(model.predict(X) / np.exp(X[:, 0] + 0.5)) == pytest.approx(1, abs=0.1)
