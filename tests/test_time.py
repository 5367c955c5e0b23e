"""Dates mean what their writers meant, and a table whose dates matter is tested on its latest."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom
from crsom.schema.kinds import date as dates

pytestmark = pytest.mark.usefixtures("no_notes")

RNG = np.random.default_rng(0)
RELEASED = Path(__file__).parent / "released" / "2"
HOURS = pd.to_timedelta(RNG.integers(24 * 300, size=800), "h")
MOMENTS = pd.Series(pd.Timestamp("2024-01-01", tz="America/Los_Angeles") + HOURS)
DAYS = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=500), "x": RNG.normal(size=500)})


def read(model, table, name):
    return model.read(table).table[name].iloc[0]


@pytest.mark.parametrize(
    "written",
    [MOMENTS, MOMENTS.astype(str), MOMENTS.dt.strftime("%d/%m/%Y %I:%M %p GMT%z")],
    ids=["typed", "ISO", "day first"],
)
def test_evenings_are_the_local_clocks_in_predictions_rules_and_onnx(written, tmp_path):
    X, local = pd.DataFrame({"at": written}), MOMENTS.dt.tz_localize(None)
    y = local.dt.hour >= 18
    model = crsom.MapClassifier((6, 6), quick=True, random_state=0).fit(X, y)
    assert model.score(pd.DataFrame({"at": local}), y) > 0.98
    clusters = crsom.explore(model, X, y).clusters
    assert "≥ 18:00" in " ".join(clusters["name"])
    for number, rule in clusters["rule"].items():
        assert X.query(rule).index.equals(X.index[model.cluster(X) == number])

    onnxruntime = pytest.importorskip("onnxruntime")
    model.to_onnx(tmp_path / "m.onnx")
    feed = {"at": (local - pd.Timestamp(0)).dt.total_seconds().to_numpy()}
    [served] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["probabilities"], feed)
    assert_allclose(served, model.predict_proba(X), atol=1e-4)


def test_the_century_is_that_of_training_whenever_rows_are_read(tmp_path, monkeypatch):
    def set_year(year):
        today = classmethod(lambda cls: cls(year, 6, 1))
        monkeypatch.setattr(dates, "date", type("Day", (date,), {"today": today}))

    table = pd.DataFrame({"birth_date": [f"15/03/{year}" for year in range(27, 90)]})
    set_year(2026)
    crsom.SOM((2, 2)).fit(table).save(tmp_path / "m")
    set_year(2030)
    assert read(crsom.load(tmp_path / "m"), table, "birth_date").year == 1927
    assert read(crsom.SOM((2, 2)).fit(table), table, "birth_date").year == 2027


def test_a_released_model_goes_on_reading_times_in_utc(tmp_path):
    rows = pd.read_csv(RELEASED / "rows.csv")[:3].assign(day="2021-01-01 22:00-08:00")
    crsom.load(RELEASED / "MapRegressor.crsom").save(tmp_path / "m")
    model = crsom.load(tmp_path / "m")
    for table in rows, rows.assign(day=pd.to_datetime(rows.day)):
        assert read(model, table, "day") == pd.Timestamp(2021, 1, 2, 6)


def test_the_calendar_of_the_order_is_used_unless_it_is_dropped():
    table = DAYS.assign(y=10 * (DAYS.day.dt.day_of_week > 4) + DAYS.x / 10)
    report = crsom.map_table(table, "y", order="day", grid=(4, 4))
    assert report.summary["r2"] > 0.98
    assert "latest" not in report.summary
    report = crsom.map_table(table, "y", order="day", drop="day", epochs=1)
    assert list(report.model.feature_names_in_) == ["x"]
    assert report.rows.index[report.rows.split == "held-out"].min() == 400


@pytest.mark.parametrize(
    ("effect", "is_scored", "is_worse"),
    [
        (10 * np.sin(np.arange(500) ** 2 / 12_000), True, True),
        (10 * (DAYS.day.dt.day_of_week > 4), True, False),
        (10 * DAYS.x + RNG.normal(0, 3, 500), False, False),
    ],
    ids=["wandering", "weekly", "timeless"],
)
def test_a_table_whose_dates_matter_is_also_scored_on_its_latest_rows(effect, is_scored, is_worse):
    report = crsom.map_table(DAYS.assign(y=effect + DAYS.x), "y", grid=(4, 4))
    assert report.summary["r2"] > 0.8
    assert (
        ("scored on the latest 80" in report.verdict) == ("latest" in report.summary) == is_scored
    )
    assert ("clearly worse on the latest rows" in report.verdict) == is_worse
    assert "gives the target away" not in " ".join(report.notes)
