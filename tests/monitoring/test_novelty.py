import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom


def patients(count, seed):
    """Only the dose bears on the outcome, and every row comes from one ward."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.normal(5, 1, count),
            "age": rng.integers(20, 80, count),
            "income": rng.lognormal(10, 0.7, count),
            "site": rng.choice(["north", "south", "east"], count),
            "ward": 3,
        }
    )
    return X, X["dose"] + rng.normal(0, 0.3, count) > 5


@pytest.fixture(scope="module", params=[crsom.MapClassifier, crsom.SOM, crsom.SRRBFClassifier])
def model(request):
    with pytest.warns(crsom.DataWarning, match="ward"):
        return request.param(random_state=0).fit(*patients(400, 0))


def test_about_one_fresh_row_in_twenty_is_novel(model):
    assert 0.02 < np.mean(model.novelty(patients(2_000, 1)[0]) > 1) < 0.09


def test_keeping_rows_to_their_rules_districts_does_not_make_them_novel():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000, 5))
    y = X.sum(axis=1) + rng.normal(0, 0.3, len(X))
    model = crsom.MapRegressor(clusters=12, random_state=0).fit(X[:1_000], y[:1_000])
    assert 0.02 < np.mean(model.novelty(X[1_000:]) > 1) < 0.06


@pytest.mark.parametrize("kind", [crsom.MapClassifier, crsom.SOM])
def test_a_small_wide_table_does_not_make_fresh_rows_novel(kind):
    shares = []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(560, 40))
        model = kind(random_state=seed).fit(X[:60], X[:60, 0] > 0)
        shares.append(np.mean(model.novelty(X[60:]) > 1))
    assert 0.01 < np.mean(shares) < 0.1


@pytest.mark.parametrize(
    "cell", [{"dose": 1e9}, {"age": -30}, {"income": 1e9}, {"site": "moon"}, {"ward": 1e9}]
)
def test_a_row_with_an_impossible_cell_is_novel_in_any_column(model, cell):
    assert (model.novelty(patients(50, 1)[0].assign(**cell)) > 1).all()


def test_an_empty_row_is_novel(model):
    assert model.novelty(patients(1, 1)[0].map(lambda _: np.nan)) > 1


def test_a_rows_novelty_does_not_depend_on_its_batch(model):
    X = patients(5, 1)[0].assign(age=[30, 40, 900, np.nan, 50])
    alone = [model.novelty(X[at : at + 1])[0] for at in range(len(X))]
    assert_allclose(alone, model.novelty(X), rtol=1e-4)


@pytest.mark.parametrize("chunk_rows", [20, 300])
def test_rows_that_a_stream_has_trained_on_are_no_longer_novel(chunk_rows):
    rng = np.random.default_rng(0)

    def rows(count, level):
        return rng.normal(size=(count, 3)) + np.array([level, 0, 0])

    model = crsom.SOM(random_state=0).partial_fit(rows(300, 0))
    assert (model.novelty(rows(100, 40)) > 1).all()
    for _ in range(600 // chunk_rows):
        model.partial_fit(rows(chunk_rows, 40))
    assert np.mean(model.novelty(rows(300, 40)) > 1) < 0.1


def test_rows_that_fall_on_a_few_points_are_not_all_novel():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(["cook", "clerk", "nurse"], 1_200), "x": rng.random(1_200)})
    model = crsom.MapClassifier(random_state=0).fit(X[:600], X["job"][:600] == "cook")
    assert np.mean(model.novelty(X[600:]) > 1) < 0.1
