import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.inspection import partial_dependence

import crsom
from crsom.datasets import make_tickets
from crsom.metrics import column_drift
from crsom.monitoring.proportions import upper_tail

RELEASED = Path(__file__).parents[1] / "released" / "1"


def orders(count, seed):
    """The weight matters most, then the depot, and the rest not at all."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "code": [f"order {seed} {at}" for at in range(count)],
            "noise": rng.normal(size=count),
            "tip": np.where(rng.random(count) < 0.1, np.nan, rng.lognormal(size=count)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=count), "D"),
            "depot": rng.choice(["north", "south", "east"], count),
            "weight": rng.normal(50, 10, count),
        }
    )
    return X, X["weight"] + 10 * (X["depot"] == "north") + rng.normal(size=count)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("drift") / "orders.crsom"
    with pytest.warns(crsom.DataWarning, match="code"):
        crsom.MapRegressor(quick=True, random_state=0).fit(*orders(600, 0)).save(path)
    return crsom.load(path)


@pytest.mark.filterwarnings("ignore::crsom.DataWarning")
@pytest.mark.parametrize(
    ("column", "spoil", "reason", "broken"),
    [
        ("weight", lambda x: np.nan, "is empty in 100% of the rows, against 0%", True),
        ("weight", lambda x: x.mask(x.index < 20), "is empty in 10% of the rows", False),
        ("weight", lambda x: x * 1_000, "is far above its training range", True),
        ("weight", lambda x: x / 1_000, "is far below its training range", True),
        ("weight", lambda x: x.mask(x.index < 30, x * 1_000), "is far above", True),
        ("weight", lambda x: 50.0, "hardly varies any more", False),
        ("weight", lambda x: x + 45, "has left its usual range: it is above", True),
        ("tip", lambda x: x / 1_000, "has left its usual range: it is below", True),
        ("weight", lambda x: x + 7, "has shifted: it is above", False),
        ("tip", lambda x: x.fillna(1.0), "is empty in 0% of the rows", False),
        ("depot", lambda x: None, "is empty in 100%", True),
        ("depot", lambda x: x + " depot", "has values that the model does not know", True),
        ("depot", lambda x: x.replace("east", "north"), "has shifted: it has", False),
        ("day", lambda x: pd.NaT, "is empty in 100%", True),
        ("day", lambda x: pd.Timestamp("1970-01-01"), "is far before its training range", True),
        ("day", lambda x: pd.Timestamp("2025-01-01"), "is one and the same in 100%", False),
    ],
)
def test_the_changed_column_alone_is_named_with_its_change(model, column, spoil, reason, broken):
    X = orders(200, 1)[0]
    drift = column_drift(model, X.assign(**{column: spoil(X[column])}))
    assert drift.index[drift["drifted"]].tolist() == [column]
    assert drift["reason"].iloc[0].startswith(reason)
    assert drift["broken"].iloc[0] == broken


def test_important_columns_come_first(model):
    drift = column_drift(model, orders(200, 1)[0].assign(noise=np.nan, weight=np.nan))
    assert drift.index[:3].tolist() == ["weight", "noise", "depot"]
    assert drift.index[~drift["checked"]].tolist() == ["code"]


def test_a_report_is_all_clear_only_if_no_column_has_changed(model):
    X = orders(200, 1)[0]
    clear, changed = (crsom.explore(model, rows) for rows in (X, X.assign(noise=np.nan)))
    assert clear.changed_columns.empty
    assert clear.verdict.startswith("These rows look like")
    assert clear.verdict.endswith("No change was found in the 5 columns checked.")
    assert changed.changed_columns.index.tolist() == ["noise"]
    assert changed.verdict.startswith("Column 'noise' has changed")


@pytest.mark.parametrize("start", ["2024-11-01", "2027-03-01"])
def test_dates_that_carry_on_are_neither_drift_nor_novel(model, start):
    X = orders(200, 1)[0].assign(day=pd.date_range(start, periods=200, freq="4h"))
    assert not column_drift(model, X)["drifted"].any()
    assert np.mean(model.novelty(X) > 1) < 0.15
    assert (model.novelty(X.assign(day=pd.Timestamp("2124-01-01"))) > 1).all()


@pytest.mark.parametrize("width", [3, 400])
def test_untouched_batches_of_any_size_seldom_raise_an_alarm(width):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(15):
        X = rng.standard_t(3, (1_200, width))
        X[rng.random(X.shape) < 0.01] = np.nan
        som = crsom.SOM((2, 2), epochs=1, random_state=0).fit(X[:100])
        alarms += [column_drift(som, X[-size:])["drifted"].any() for size in (1, 10, 100, 1_100)]
    assert np.mean(alarms) < 0.05


@pytest.mark.parametrize("count", [1, 2_000])
def test_predict_warns_only_of_a_broken_column_that_matters(model, count):
    X = orders(count, 1)[0]
    with pytest.warns(crsom.DataWarning, match="'weight' is far above") as caught:
        model.predict(X.assign(weight=1_000 * X["weight"]))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.predict(X.assign(noise=np.nan, weight=X["weight"] + 5))


@pytest.fixture(scope="module")
def seasons():
    """A year's rows, and a model that leans on a seasonal column and on a long-tailed one."""
    rng, day = np.random.default_rng(0), np.arange(3_650) / 10
    warmth = 10 - 12 * np.cos(2 * np.pi * day / 365) + rng.normal(0, 0.2, len(day))
    X = pd.DataFrame({"day": day, "warmth": warmth, "spend": rng.lognormal(5, 2, len(day))})
    model = crsom.MapRegressor((6, 6), quick=True, random_state=0)
    return X, model.fit(X, warmth + day / 30 + 4 * np.log(X["spend"]))


@pytest.mark.filterwarnings("error::crsom.DataWarning")
@pytest.mark.parametrize("column", ["day", "warmth", "spend"])
def test_values_that_the_model_knows_are_a_shift_and_bring_no_warning(seasons, column):
    X, model = seasons
    ordered = X.sort_values(column)
    subsets = [ordered[:15], ordered[1_800:1_900], ordered[-15:]]
    sweep = [
        X[::40].assign(**{column: value})
        for value in np.linspace(*ordered[column].iloc[[0, -1]], 5)
    ]
    for rows in subsets + sweep:
        model.predict(rows)
        assert column_drift(model, rows).loc[column, ["drifted", "broken"]].tolist() == [
            True,
            False,
        ]
    model.predict(ordered[-1:])
    partial_dependence(model, X[::10], [column], percentiles=(0, 1), grid_resolution=5)
    with pytest.warns(crsom.DataWarning, match=f"'{column}' is far .*Do not trust"):
        model.predict(X[::40].assign(**{column: X[column][::40] * 1_000}))


@pytest.mark.parametrize("width", [1, 500], ids=["all rows profiled", "a sample profiled"])
def test_one_days_rows_may_all_have_one_date(width):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(10_100, width))).add_prefix("x")
    X["day"] = pd.date_range("2024-01-01", periods=101).repeat(100)
    som = crsom.SOM((2, 2), epochs=1, random_state=0).fit(X[:-100])
    assert not column_drift(som, X[-100:]).loc["day", "drifted"]


def test_one_timestamp_and_unknown_words_are_named_in_a_report():
    X, new = make_tickets(600), make_tickets(100, 1).drop(columns="hours")
    model = crsom.MapRegressor((6, 6), quick=True, random_state=0).fit(X[new.columns], X["hours"])
    assert not column_drift(model, new)["drifted"].any()
    reversed_words = new["message"].str[::-1]  # They are as long as before.
    report = crsom.explore(
        model, new.assign(opened=pd.Timestamp("2026-01-05 09:30"), message=reversed_words)
    )
    assert "'opened' is one and the same in 100% of its values" in report.verdict
    assert "'message' has no word that the model knows in" in report.verdict
    with pytest.warns(crsom.DataWarning, match="'message' has no word.*Do not trust"):
        model.predict(new.assign(message=reversed_words))


def test_a_stream_moves_what_counts_as_usual():
    rng = np.random.default_rng(0)

    def rows(level, colours):
        return pd.DataFrame({"x": rng.normal(level, 1, 400), "colour": rng.choice(colours, 400)})

    old, new = (0, ["red", "blue", "grey"]), (30, ["red", "blue", "pink", "grey"])
    som = crsom.SOM(random_state=0).partial_fit(rows(*old))
    assert column_drift(som, rows(*new))["drifted"].all()
    for _ in range(3):
        som.partial_fit(rows(*new))
    assert not column_drift(som, rows(*new))["drifted"].any()


@pytest.mark.filterwarnings("ignore::crsom.DataWarning")
def test_single_rows_of_a_stream_add_to_the_profile():
    X = orders(210, 0)[0].assign(constant=1)
    som = crsom.SOM(random_state=0).partial_fit(X[:200])
    for at in range(200, 210):
        som.partial_fit(X[at : at + 1])
    drift = column_drift(som, X.assign(weight=X["weight"] + 10))
    assert drift.index[drift["drifted"]].tolist() == ["weight"]


@pytest.mark.parametrize("name", ["MapClassifier", "MapRegressor", "SOM"])
def test_a_model_of_version_1_names_a_broken_column_and_asks_to_be_fitted_again(name):
    old, X = crsom.load(RELEASED / f"{name}.crsom"), pd.read_csv(RELEASED / "rows.csv").iloc[:, :-2]
    column = X.select_dtypes("float").columns[0]
    for rows, named in (X, []), (X.assign(**{column: 1e9}), [column]):
        with pytest.warns(crsom.DataWarning, match="Fit it again"):
            assert column_drift(old, rows).query("drifted").index.tolist() == named
    assert "look like" not in crsom.explore(old, X).verdict


@pytest.mark.parametrize("counts", [(3, 10, 1, 50), (40, 100, 20, 100), (1, 1, 0, 500)])
def test_the_p_value_of_a_rise_is_that_of_fishers_exact_test(counts):
    count, rows, training_count, training_rows = counts
    table = [[count, rows - count], [training_count, training_rows - training_count]]
    exact = fisher_exact(table, "greater").pvalue
    arrays = np.array([count, rows, training_count + 1, training_rows - training_count], float)
    assert upper_tail(*arrays[:, None])[0] == pytest.approx(exact)
