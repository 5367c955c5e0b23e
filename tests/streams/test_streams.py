"""Streams and warm starts follow what the first rows did not show."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom
from crsom import SOM, MapClassifier, MapRegressor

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
    assert_explained(model, X[::3] - np.outer(np.arange(40), [explained, 0, 0]))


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
    assert len(set(model.cluster(X))) > 1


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
