"""A single row takes a shorter way through the parser, which must give the same answers."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom

pytestmark = pytest.mark.filterwarnings("ignore::crsom.DataWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "plan": rng.choice(np.array(["gold", "Silver", "tin", None], object), 600),
        "store": pd.Categorical([f"s{at}" for at in rng.integers(50, size=600)]),
        "grade": pd.Categorical(rng.integers(3, size=600)),
        "member": rng.random(600) < 0.5,
        "visits": pd.array(rng.choice([1, 2, 5, None], 600), "Int64"),
        "spend": rng.normal(size=600).astype(np.float32),
        "rare": pd.arrays.SparseArray(rng.choice([0.0, 0.0, 4.0], 600), fill_value=np.float64(0)),
        "wait": pd.to_timedelta(rng.integers(4000, size=600), "s"),
        "opened": "2020-02-02",
        "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=600), "D"),
    }
)
Y = (X.plan == "gold") + X.store.cat.codes % 3 + X.spend + X.member + X.joined.dt.day_of_week
Y += np.asarray(X.rare) + X.grade.cat.codes + X.wait.dt.total_seconds() / 2000


@pytest.fixture(scope="module")
def model():
    return crsom.MapRegressor(random_state=0, quick=True).fit(X, Y)


@pytest.mark.parametrize("types", [{}, object, {"joined": "M8[ns]", "member": "boolean"}, str])
def test_each_row_alone_gets_what_it_gets_in_a_batch(model, types):
    new = X[:16].copy()
    new.loc[:3, "plan"], new.loc[4, "joined"] = ["silver ", "N/A", "lead", ""], pd.NaT
    new = new.astype(types).mask(new.isna()) if types is str else new.astype(types)
    for method in model.predict, model.novelty, model.cluster, model.predict_interval:
        alone = np.concatenate([method(new[at : at + 1]) for at in range(len(new))])
        assert_allclose(alone, method(new), atol=1e-9)
    assert crsom.explore(model, new[9:10]).rows["cluster"].item() == model.cluster(new)[9]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("rare", np.nan, "'rare' is empty"),
        ("rare", 1e6, "'rare' is far above"),
        ("rare", -1e6, "'rare' is far below"),
        ("joined", pd.NaT, "'joined' is empty"),
        ("visits", None, None),
        ("plan", None, None),
    ],
)
def test_a_broken_cell_in_a_single_row_is_warned_of(model, column, cell, message):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(X[:1].assign(**{column: cell}))
    assert [message in str(each.message) for each in caught] == [True] * bool(message)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-05T10:30:00.5Z",
        "2024-03-05 23:00+02:00",
        "25/03/2024",
        "Mar 5, 2024",
        "soon",
        pd.Timestamp("2024-03-05 23:30", tz="Asia/Tokyo"),
    ],
)
def test_a_date_in_any_writing_is_read_alike_alone_and_in_a_batch(model, cell):
    new = X[:2].assign(joined=cell)
    assert_allclose(model.predict(new[:1]), model.predict(new)[:1], atol=1e-9)


def test_a_single_row_that_lacks_a_category_is_imputed():
    som = crsom.SOM(random_state=0, epochs=2).fit(X[["plan", "spend"]])
    filled = som.impute(pd.DataFrame({"plan": [np.nan], "spend": [1.0]}))
    assert filled["plan"].item() in {"gold", "Silver", "tin"}


def test_a_row_that_was_read_does_not_follow_later_edits(model):
    row = X[:1].copy()
    read = model.read(row)
    row["spend"] = 99.0
    assert read.table["spend"].item() == X["spend"][0]
