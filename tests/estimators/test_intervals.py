"""Prediction intervals: their coverage, their width, and every way of getting them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom
from crsom import InputError, MapRegressor


def table(n_rows, seed=0):
    """The noise is large for one kind of row, which has no effect on the mean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "kind": rng.choice(["calm", "wild"], n_rows)})
    return X, 2 * X.x.to_numpy() + np.where(X.kind == "wild", 2, 0.3) * rng.normal(size=n_rows)


def inside(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


@pytest.fixture(scope="module")
def model():
    return MapRegressor(random_state=0).fit(*table(4000))


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_each_kind_of_row_is_covered_as_asked(model, coverage):
    X, y = table(8000, 1)
    covered = pd.Series(inside(model.predict_interval(X, coverage), y)).groupby(X.kind).mean()
    assert_allclose(covered, coverage, atol=0.1 * np.sqrt(coverage * (1 - coverage)))


def test_the_width_follows_a_column_that_moves_only_the_noise(model):
    X, _ = table(500, 1)
    widths = pd.Series(np.diff(model.predict_interval(X))[:, 0]).groupby(X.kind).median()
    assert_allclose(widths, 2 * 1.645 * np.array([0.3, 2]), rtol=0.15)


def test_a_saved_and_an_exported_model_give_the_same_intervals(model, tmp_path):
    runtime, (X, _) = pytest.importorskip("onnxruntime"), table(300, 1)
    model.save(tmp_path / "m.crsom")
    assert_allclose(crsom.load(tmp_path / "m.crsom").predict_interval(X), model.predict_interval(X))
    model.to_onnx(tmp_path / "m.onnx", coverage=0.8)
    feed = {"x": X.x.to_numpy(), "kind": X.kind.to_numpy(object)}
    (ends,) = runtime.InferenceSession(tmp_path / "m.onnx").run(["interval"], feed)
    assert_allclose(ends, model.predict_interval(X, 0.8), atol=1e-3)


def test_a_range_keeps_to_a_floor_and_a_cap():
    X, y = table(3000)
    y = np.clip(y, 0, 3)
    ends = MapRegressor(random_state=0).fit(X[:2000], y[:2000]).predict_interval(X[2000:])
    assert (ends.min(), ends.max()) == (0, 3)
    assert inside(ends, y[2000:]).mean() > 0.88


def test_groups_widen_the_ranges_to_what_new_groups_need():
    rng = np.random.default_rng(0)
    group = np.arange(6000) // 10
    X = rng.normal(size=(600, 5))[group] + 0.01 * rng.normal(size=(6000, 5))
    y = X[:, 0] + rng.normal(size=600)[group] + 0.1 * rng.normal(size=6000)
    model = MapRegressor(random_state=0).fit(X[:3000], y[:3000], groups=group[:3000])
    assert inside(model.predict_interval(X[3000:]), y[3000:]).mean() == pytest.approx(0.9, abs=0.05)


def test_each_output_has_its_own_range():
    X, y = table(3000)
    Y = np.column_stack([y, 100 + 50 * X.x + np.random.default_rng(1).normal(0, 20, 3000)])
    ends = MapRegressor(random_state=0).fit(X[:1500], Y[:1500]).predict_interval(X[1500:])
    assert ends.shape == (1500, 2, 2)
    assert_allclose(inside(ends, Y[1500:]).mean(axis=0), 0.9, atol=0.035)


@pytest.mark.parametrize("way", ["no encoder", "stream"])
def test_other_ways_of_training_give_intervals_too(way):
    (X, y), model = table(5000), MapRegressor(random_state=0)
    if way == "stream":
        for start in range(0, 3000, 500):
            model.partial_fit(X[start : start + 500], y[start : start + 500])
    else:
        model.set_params(encoder=None).fit(X[:3000], y[:3000])
    assert inside(model.predict_interval(X[3000:]), y[3000:]).mean() == pytest.approx(
        0.9, abs=0.035
    )


def test_what_cannot_be_given_is_refused(model):
    X, y = table(12)
    with pytest.raises(InputError, match="coverage must be"):
        model.predict_interval(X, 90)
    with pytest.raises(InputError, match="at least 19 rows"):
        MapRegressor().fit(X, y).predict_interval(X)


def test_ranges_are_widened_for_later_rows_when_the_table_has_an_order():
    """Each week has a level of its own, which can be learned for the past and not the future."""
    rng, day = np.random.default_rng(0), np.arange(3500) // 5
    frame = pd.DataFrame({"day": np.datetime64("2020-01-01") + day, "x": rng.normal(size=3500)})
    frame["y"] = frame.x + rng.normal(size=100)[day // 7] + 0.2 * rng.normal(size=3500)
    report = crsom.map_table(frame, "y", order="day")
    assert report.summary["coverage"] > 0.8
    assert any("times as wide" in note for note in report.notes)
    plain = MapRegressor(random_state=0).fit(frame[["day", "x"]][:2800], frame.y[:2800])
    assert inside(plain.predict_interval(frame[2800:]), frame.y[2800:]).mean() < 0.7
