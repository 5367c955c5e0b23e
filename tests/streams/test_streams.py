"""Streams and warm starts follow what the first rows did not show."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom
from crsom import SOM, MapClassifier, MapRegressor
from crsom.explain.explainer import Query
from crsom.metrics import map_fidelity

pytestmark = pytest.mark.usefixtures("no_notes")
either_network = pytest.mark.parametrize("encoder", ["auto", None])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_explained(model, X):
    """Reasons add up to the output, and clusters part the rows. Returns the leading column."""
    if isinstance(model, MapClassifier):
        reasons, base = model.contributions(X, towards=True), model.base_value_[1]
        output = model.predict_proba(X)[:, 1]
    else:
        reasons, base, output = model.contributions(X), model.base_value_, model.predict(X)
    assert_allclose(reasons.sum(axis=1) + base, output, atol=1e-3)
    assert len(set(model.cluster(X))) > 1
    return reasons.abs().mean().idxmax()


@either_network
@pytest.mark.parametrize("explained", [False, True], ids=["unexplained", "with a column"])
def test_a_target_that_rises_from_0_to_100_is_followed(encoder, explained, rng):
    model = MapRegressor((8, 8), encoder=encoder, random_state=0)
    for level in range(5, 100, 10):
        X = rng.normal(size=(120, 3)) + np.array([level * explained, 0, 0])
        model.partial_fit(X, y := level + 2 * X[:, 1])
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=5 if explained else 0.5)
    assert explained or model.score(X, y) > 0.8
    assert_explained(model, X[::3] - np.outer(np.arange(0, 80, 2), [explained, 0, 0]))


def curve(rng, count):
    X = rng.normal(size=(count, 4))
    return X, 2 * X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 1] * X[:, 2] / 2 + rng.normal(0, 0.3, count)


@pytest.fixture(scope="module", params=["auto", None])
def fitted(request):
    model = MapRegressor((10, 10), encoder=request.param, quick=True, random_state=0)
    return model.fit(*curve(np.random.default_rng(1), 1_200))


def remainder(model, X):
    """The part of the first output that the Shapley values miss, before it is shared out.

    It is a root mean square, in standard deviations of that output.
    """
    state = model.model_
    features = state.over_blocks(X, lambda features: features.astype(np.float32), None)
    first, outputs = np.zeros(len(X), np.intp), state.outputs(X)[:, 0]
    query = Query(state.network, state.encoding, features, state.outputs(X), first)
    parts = state.explainer.estimate(query)
    return np.sqrt(np.mean((outputs - state.explainer.base[0] - parts.sum(1)) ** 2)) / outputs.std()


def test_little_of_a_value_is_left_to_share_out_after_a_fit(fitted, rng):
    assert remainder(fitted, curve(rng, 100)[0]) < 0.1


@either_network
def test_little_of_a_probability_is_left_to_share_out_after_a_fit_or_a_stream(encoder, rng):
    X, y = curve(rng, 900)
    model = MapClassifier((8, 8), encoder=encoder, quick=True, random_state=0)
    assert remainder(model.fit(X[:600], y[:600] > 0), X[:100]) < 0.1
    for part in np.split(np.arange(600, 900), 6):
        assert remainder(model.partial_fit(X[part], y[part] > 1), X[:100]) < 0.25


@pytest.mark.parametrize("sizes", [[8], [30], [299], [300], [1] * 9, [5] * 3, [0, 10]], ids=str)
def test_a_target_that_rises_by_100_after_a_fit_is_followed_in_chunks_of_any_size(
    fitted, sizes, rng
):
    """A size of 0 stands for a chunk from before the rise, which leaves rows to replay."""
    model, rise = copy.deepcopy(fitted), 100
    for size in sizes:
        X, y = curve(rng, size or 400)
        model.partial_fit(X, y + rise * bool(size))
    X, y = curve(rng, 200)
    assert model.score(X, y + rise) > 0.7
    assert model.base_value_ == pytest.approx(rise, abs=0.6)
    assert np.abs(np.mean(model.contributions(X[:100]), axis=0)).max() < 0.6
    assert map_fidelity(model, X) > map_fidelity(fitted, X) - 0.1
    assert remainder(model, X[:100]) < 0.15


def test_reasons_follow_a_small_chunk_that_changes_more_than_the_mean(rng):
    X, y = curve(rng, 1_300)
    model = MapRegressor((10, 10), quick=True, random_state=0).fit(X[100:], np.exp(y[100:] / 2))
    model.partial_fit(X := X[:100], np.exp(y[:100] / 2) + 100)
    assert model.base_value_ == pytest.approx(model.predict(X).mean(), abs=0.1)
    assert map_fidelity(model, X) > 0.8
    assert remainder(model, X) < 0.3


def test_one_wild_target_in_a_stream_changes_no_prediction(rng):
    X, y = curve(rng, 400)
    model = MapRegressor((6, 6), random_state=0).partial_fit(X, y)
    before = model.predict(X)
    assert_allclose(model.partial_fit(X[:1], [1_000]).predict(X), before)


@either_network
def test_a_model_that_was_fitted_on_groups_remembers_it_through_a_stream(encoder, rng):
    X, y = curve(rng, 300)
    model = MapRegressor((6, 6), encoder=encoder, quick=True, random_state=0)
    assert model.fit(X, y, groups=np.arange(300) // 3).partial_fit(X, y).model_.fitted_with == [
        "groups"
    ]


def test_a_target_that_creeps_from_0_to_100_is_followed(rng):
    model = MapRegressor((6, 6), random_state=0)
    for level in np.split(np.linspace(0, 100, 1_000), 20):
        X = rng.normal(size=(50, 3))
        model.partial_fit(X, y := level + 2 * X[:, 1])
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=3)


def test_a_rise_that_a_column_explains_leaves_the_earlier_range_as_it_was(rng):
    model = MapRegressor((8, 8), random_state=0)
    for start in range(3):
        X = rng.random((200, 2)) + np.array([start, 0])
        model.partial_fit(X, X[:, 0])
    assert model.predict([[0.5, 0.5], [2.5, 0.5]]) == pytest.approx([0.5, 2.5], abs=0.15)


def test_a_border_beyond_the_first_chunks_range_is_learnt(rng):
    model = MapClassifier((6, 6), random_state=0)
    for most in [1] + [100] * 8:
        X = rng.random((300, 2)) * [most, 1]
        model.partial_fit(X, X[:, 0] > 60, classes=[False, True])
    assert model.score(X, X[:, 0] > 60) > 0.93
    assert assert_explained(model, X[:40]) == "x0"


@either_network
def test_a_warm_start_follows_a_wider_range(encoder, rng):
    X = rng.uniform(0, 100, (400, 2))
    model = MapRegressor(encoder=encoder, warm_start=True, quick=True, random_state=0)
    model.fit(X / 10, X[:, 0] / 10).fit(X, X[:, 0])
    assert model.score(X, X[:, 0]) > 0.98
    assert model.predict(X).max() > 90
    assert assert_explained(model, X[:40]) == "x0"


#: Each column's cells in the first chunk, in later rows, and in later rows of the other class.
LATE = {
    "a constant boolean": ([False], [False], True),
    "a third level": (["p", "q"], ["p", "q"], "new"),
    "a fourth level": (["p", "q", "r"], ["p", "q", "r"], "new"),
    "an empty column": ([None], ["p", "q"], "new"),
    "gaps": ([-1.0, 0.0, 1.0], [-1.0, 0.0, 1.0], np.nan),
}


def chunk(rng, usual, mark=None, count=200):
    y = rng.random(count) < 0.4
    cells = [
        mark if positive and mark is not None else usual[rng.integers(len(usual))] for positive in y
    ]
    return pd.DataFrame({"noise": rng.normal(size=count), "late": cells}), y


@either_network
@pytest.mark.parametrize("late", LATE)
def test_what_first_comes_in_a_later_chunk_is_learnt(encoder, late, rng, tmp_path):
    first, usual, mark = LATE[late]
    model = MapClassifier((6, 6), encoder=encoder, random_state=0).partial_fit(*chunk(rng, first))
    for _ in range(3):
        model.partial_fit(*chunk(rng, usual, mark))
    model.save(tmp_path / "model.crsom")
    X, y = chunk(rng, usual, mark)
    assert crsom.load(tmp_path / "model.crsom").score(X, y) > 0.97
    assert model.predict_proba(X)[y, 1].mean() > 0.65
    assert assert_explained(model, X[:40]) == "late"


@either_network
@pytest.mark.parametrize("late", ["a constant boolean", "a third level"])
def test_a_regressor_learns_what_first_comes_in_a_later_chunk(encoder, late, rng):
    first, usual, mark = LATE[late]
    model, (X, _) = MapRegressor((6, 6), encoder=encoder, random_state=0), chunk(rng, first)
    model.partial_fit(X, X["noise"])
    for _ in range(4):
        X, y = chunk(rng, usual, mark)
        model.partial_fit(X, X["noise"] + 5 * y)
    X, y = chunk(rng, usual, mark)
    assert model.score(X, X["noise"] + 5 * y) > 0.9
    assert assert_explained(model, X[:40]) == "late"


@pytest.mark.parametrize("late", ["a constant boolean", "a third level"])
def test_a_som_gives_units_to_what_first_comes_in_a_later_chunk(late, rng):
    first, usual, mark = LATE[late]
    model = SOM((6, 6), random_state=0).partial_fit(chunk(rng, first)[0])
    for _ in range(5):
        model.partial_fit(chunk(rng, usual, mark)[0])
    X, y = chunk(rng, usual, mark)
    assert np.mean((model.codebook()["late"].to_numpy()[model.winner(X)] == str(mark)) == y) > 0.9
    assert np.mean(model.novelty(X) > 1) < 0.15
    assert len(set(model.set_params(clusters=2).cluster(X))) == 2


def test_a_som_follows_a_column_that_rises_from_0_to_100(rng):
    model = SOM((6, 6), random_state=0)
    for level in range(5, 100, 10):
        model.partial_fit(X := rng.normal(size=(200, 2)) + np.array([level, 0]))
    assert model.codebook().to_numpy()[model.winner(X), 0].mean() == pytest.approx(95, abs=10)


@either_network
@pytest.mark.parametrize("late", ["a constant boolean", "a third level"])
def test_a_warm_start_learns_the_columns_again(encoder, late, rng):
    first, usual, mark = LATE[late]
    model = MapClassifier((6, 6), encoder=encoder, warm_start=True, random_state=0)
    model.fit(*chunk(rng, first)).fit(*chunk(rng, usual, mark))
    X, y = chunk(rng, usual, mark)
    assert model.score(X, y) > 0.97
    assert assert_explained(model, X[:40]) == "late"
