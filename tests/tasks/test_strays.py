"""A quantity's far values are blanked only if they can hardly be real."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import crsom
from crsom.tasks.values.strays import AMBIGUOUS, CODE, DOUBTFUL, WILD, strays

pytestmark = pytest.mark.filterwarnings("error::crsom.DataWarning")

N = 300
X = pd.DataFrame(np.random.default_rng(0).random((N, 2)), columns=["a", "b"])
QUICK = {"grid": (4, 4), "epochs": 20}


def spoiled(value):
    """Readings from 0 to 60, of which every tenth is `value`."""
    return (60 * X.a).mask(X.index % 10 == 0, value).rename("y")


def regressor(**settings):
    return crsom.MapRegressor(quick=True, random_state=0, **QUICK, **settings)


@pytest.mark.parametrize(
    ("low", "high", "value", "rows", "verdict"),
    [
        (0.5, 3, -1, 200, None),
        (18, 90, -1, 20, None),
        (1_000, 1_100, 0, 20, None),
        (20, 200, -1_000, 20, AMBIGUOUS),
        (0, 60, -200, 20, AMBIGUOUS),
        (-10, 50, -200, 20, AMBIGUOUS),
        (0, 60, 998, 20, AMBIGUOUS),
        (0, 60, -999, 20, CODE),
        (0, 60, 9_999, 20, CODE),
        (0, 5_000, -999, 20, DOUBTFUL),
        (0, 60, 5_000, 20, DOUBTFUL),
        (0, 60, 5_000, 1, WILD),
    ],
)
def test_what_a_value_apart_from_the_others_is_taken_for(low, high, value, rows, verdict):
    values = np.append(np.linspace(low, high, 100), [value] * rows)
    assert strays(values) == ({value: verdict} if verdict else {})


def test_a_lost_bet_is_a_real_value():
    profit = (0.5 + 2.5 * X.a).mask(X.b < 2 / 3, -1)
    model = regressor().fit(X, profit)
    assert model.predict(X).mean() == pytest.approx(profit.mean(), abs=0.05)
    assert crsom.map_table(X.assign(y=profit), "y", **QUICK).rows["label"].count() == N


def test_nines_teach_nothing_but_are_scored_as_written(tmp_path):
    with pytest.warns(crsom.DataWarning, match="'y', -999 .* unknown in 30 rows.*unlabelled=None"):
        regressor().fit(X, y := spoiled(-999)).save(tmp_path / "m")
    model = crsom.load(tmp_path / "m")
    assert "-999" in model.guesses_[0]
    assert model.score(X, y.mask(y < 0)) > 0.95
    assert model.score(X, y) == pytest.approx(r2_score(y, model.predict(X)))
    assert regressor(unlabelled=None).fit(X, y).predict(X).mean() < -50


def test_an_estimator_keeps_an_ambiguous_value_and_warns():
    with pytest.warns(crsom.DataWarning, match="-200 .* is kept.*--unlabelled -200"):
        assert regressor().fit(X, spoiled(-200)).predict(X).mean() < 15
    assert regressor(unlabelled=-200).fit(X, spoiled(-200)).score(X, 60 * X.a) > 0.95


def test_map_table_stops_at_an_ambiguous_value_until_it_is_told():
    def labels(value, **options):
        return crsom.map_table(X.assign(y=spoiled(value)), "y", **QUICK, **options).rows["label"]

    with pytest.raises(crsom.InputError, match=r"--unlabelled -200\b.*--keep y"):
        labels(-200)
    assert labels(-200, unlabelled="-200").count() == labels(-999).count() == 270
    assert labels(-200, keep="y").count() == labels(-999, kinds={"y": "number"}).count() == N


def test_each_output_has_its_own_sentinels():
    y = pd.DataFrame({"coded": spoiled(-999), "real": (-2_000 * X.b).mask(X.index % 7 == 0, -999)})
    with pytest.warns(crsom.DataWarning, match="'coded'"):
        target = regressor().fit(X, y).model_.target
    assert np.isnan(target.encode(y, N)).sum(axis=0).tolist() == [30, 0]


def test_a_lone_wild_value_is_not_saved(tmp_path):
    with pytest.warns(crsom.DataWarning, match="87654"):
        model = regressor().fit(X, (60 * X.a).mask(X.index == 3, 87_654))
    model.save(tmp_path / "m")
    assert "wild" in model.guesses_[0]
    assert b"87654" not in (tmp_path / "m").read_bytes()
