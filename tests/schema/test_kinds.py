"""Durations, times of day and ticked options: what is taken for each, and what a model reads."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom
from crsom.schema import Notes, Schema
from crsom.schema.kinds.number import Number

pytestmark = pytest.mark.filterwarnings("error::crsom.DataWarning")


def read(cells, name="x"):
    """The column, and its values."""
    [column] = Schema.learn(frame := pd.DataFrame({name: cells}), Notes()).columns
    return column, column.parse(frame[name], Notes())


def features(model, **columns):
    return model.encoding_.encode(model.read(pd.DataFrame(columns)), slice(None))


@pytest.mark.parametrize(
    "cells",
    [
        ["2h 50m", "45m", "26h"],
        ["2 hrs 50 mins", "45 minutes", "1 day, 2 hours"],
        ["2:50:00", "0:45:00", "26:00:00"],
        ["0 days 02:50:00", "0 days 00:45:00", "1 day, 2:00:00"],
        ["2:50:00", "45:00", "26:00:00"],
        ["PT2H50M", "PT45M", "P1DT2H"],
        [timedelta(minutes=minutes) for minutes in (170, 45, 1560)],
    ],
)
def test_durations_in_their_usual_spellings(cells):
    column, values = read([*cells, None])
    assert (column.kind, values.dtype) == ("duration", "timedelta64[us]")
    assert_allclose(column.numbers(values)[:, 0], np.array([170, 45, 1560, np.nan]) * 60)


def test_a_duration_in_two_parts_is_minutes_and_seconds_unless_its_name_says_hours():
    assert read(["3:45", "41:30"], "lap")[1][0] == pd.Timedelta("3min 45s")
    assert read(["3:45", "41:30"], "hours worked")[1][0] == pd.Timedelta("3h 45min")


@pytest.mark.parametrize(
    "cells",
    [
        ["20:56", "00:05", "12:00"],
        ["8:56 PM", "12:05 am", "12 p.m."],
        ["20:56:00", "0:05:00", "12:00:00"],
        [time(20, 56), time(0, 5), time(12)],
    ],
)
def test_times_of_day_in_their_usual_spellings(cells):
    column, values = read(cells)
    assert column.kind == "time"
    assert (values / pd.Timedelta("1min")).tolist() == [20 * 60 + 56, 5, 720]


@pytest.mark.parametrize(
    ("cells", "name", "kind"),
    [
        (["3:26:23", "2:10:00", "4:01:59"], "finish", "duration"),
        (["9:26:23", "12:10:00", "14:01:59"], "finish", "time"),
        (["9:26:23", "12:10:00", "14:01:59"], "elapsed", "duration"),
        (["3:15 AM", "2:10 AM"], "woke", "time"),
        (["45 m", "3 m", "12 m"], "depth", "number"),
        (["1:2", "1:10", "1:100"], "dilution", "category"),
    ],
)
def test_durations_times_and_their_lookalikes_are_told_apart(cells, name, kind):
    assert read(cells * 3, name)[0].kind == kind


def test_a_model_sees_that_the_day_is_a_circle():
    model = crsom.SOM((2, 2)).fit(pd.DataFrame({"at": [f"{hour}:30" for hour in range(24)]}))
    late, early, later = features(model, at=["23:59", "00:01", "00:03"])
    assert np.linalg.norm(late - early) == pytest.approx(np.linalg.norm(early - later), rel=0.01)
    decoded = model.encoding_.decode(features(model, at=["23:59", "06:10"]))["at"]
    assert decoded.tolist() == [pd.Timedelta("23h 59min"), pd.Timedelta("6h 10min")]


def test_a_number_column_still_takes_timedeltas_as_seconds():
    cells = pd.Series(pd.to_timedelta(["2min", None]))
    assert Number("x").parse(cells, Notes()).fillna(-1).tolist() == [120, -1]


@pytest.mark.parametrize("cells", [["2h 5m", "3m"], ["20:56", "09:00"]])
def test_plain_numbers_are_refused_where_times_were_learned(cells):
    model = crsom.SOM((2, 2)).fit(pd.DataFrame({"x": cells * 5}))
    with pytest.raises(crsom.InputError, match="'x' should hold"):
        model.winner(pd.DataFrame({"x": [125, 3, 60]}))


ANSWERS = ["bus;tram", "tram", "bike;bus;tram", "bus", "Bus;bike", "tram;bike", "bike"] * 3


@pytest.mark.parametrize("between", [";", ", ", " | "])
def test_each_option_that_two_rows_tick_is_an_indicator(between):
    cells = [answer.replace(";", between) for answer in [*ANSWERS, "bus;my parts canoe"]]
    column, values = read([*cells, "", None])
    assert column.learn(values).options == ("bike", "bus", "tram")
    assert values[-2:].isna().all()
    rows, options = column.indicators(values.iloc[[0, 4, -3, -1]])
    assert list(zip(rows, options, strict=True)) == [(0, 1), (0, 2), (1, 0), (1, 1), (2, 1)]


def test_new_answers_match_in_any_order_case_or_separator(tmp_path):
    crsom.SOM((2, 2)).fit(pd.DataFrame({"x": ANSWERS})).save(tmp_path / "m.crsom")
    model = crsom.load(tmp_path / "m.crsom")
    encoded = features(model, x=["bus;tram", "Tram, bus", "tram;ferry;bus", None])
    assert model.encoding_.decode(encoded).x.fillna("").tolist() == ["bus;tram"] * 3 + [""]
    with pytest.warns(crsom.DataWarning, match="'x' has none of the options"):
        features(model, x=["ferry"])


def remarks(count, ending):
    rng = np.random.default_rng(0)
    words = ["late", "fine", "box", "was", "the", "very", "broken", "thanks", "again", "not"]
    clauses = (rng.choice(words, (rng.integers(1, 4), 4)) for _ in range(count))
    return [", ".join(map(" ".join, parts)) + ending for parts in clauses]


@pytest.mark.parametrize(
    "cells",
    [
        ["Lyon, France", "Nice, France", "Graz, Austria", "Linz, Austria", "France"] * 9,
        ["Yes, often", "Yes, rarely", "No, never", "No, rarely", "Unsure"] * 9,
        [f"{last}, {first}" for last in ("Li", "Roy", "Diaz") for first in ("Al", "Bo", "Cy")] * 3,
        [f"{a}, {b}." for a in ("slow", "cheap", "loud") for b in ("slow", "cheap", "loud")] * 3,
        remarks(300, ""),
        remarks(5_000, "."),
    ],
)
def test_commas_alone_make_no_checklist(cells):
    assert read(cells)[0].kind in ("category", "id", "text")


def test_sentences_lose_only_their_outer_spaces():
    cells = [f"Cafe\u0301\xa0{at},  two\nlines" for at in range(30)]
    assert read([f" {cell} " for cell in cells])[1].tolist() == cells


@pytest.mark.parametrize("keep", [[], ["at"]])
def test_the_new_kinds_go_through_a_whole_job_and_a_time_can_order_it(tmp_path, keep):
    at = np.arange(84)
    table = pd.DataFrame(
        {
            "at": [f"{8 + n // 6:02}:{n % 6}0" for n in at],
            "took": [f"{n % 5}h {n % 7}m" for n in at],
            "ticks": ANSWERS * 4,
            "y": np.array(["a", "b"])[at % 2],
        }
    )
    options = {"order": "at", "keep": keep, "grid": (3, 3), "epochs": 5, "out": tmp_path / "m.html"}
    model = crsom.map_table(table, "y", **options).model
    assert [*model.encoding_.kinds.values()] == ["time"] * len(keep) + ["duration", "checklist"]
    assert len(model.predict(table)) == len(table)
