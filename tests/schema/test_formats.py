"""New cells are read in the unit and format of training, or refused by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom
from crsom.cli import main

pytestmark = pytest.mark.filterwarnings("error::crsom.DataWarning")

SPREAD = np.linspace(0, 1, 60)
TRAINED = {
    "kilos": [f"{x:.1f} kg" for x in 2 + 7 * SPREAD],
    "percent": [f"{x:.0f}%" for x in 5 + 90 * SPREAD],
    "rates": [f"{x:.2f}%" for x in 10 ** (3 * SPREAD - 1)],
    "dollars": [f"${x:,.0f}" for x in 10 + 300 * SPREAD],
    "shares": (0.05 + 0.9 * SPREAD).round(2),
    "decimals": (2 + 7 * SPREAD).round(3),
    "thousands": (1200 + 8000 * SPREAD).astype(int),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Saved models of each column, trained on a frame and on a file."""
    folder = tmp_path_factory.mktemp("formats")
    for name, cells in TRAINED.items():
        table = pd.DataFrame({"x": cells, "n": np.arange(60) % 7})
        table.to_csv(folder / "t.csv", index=False)
        crsom.SOM((2, 2), random_state=0).fit(table).save(folder / f"frame-{name}")
        crsom.map_table(folder / "t.csv", grid=(2, 2), keep="x", save=folder / f"file-{name}")
    return folder


@pytest.fixture(params=["frame", "file"])
def novelty(request, models, tmp_path, capfd):
    """The novelty of some cells, by `novelty` or by `crsom predict`; and of some values."""

    def of(trained, cells, values=None):
        path, table = models / f"{request.param}-{trained}", pd.DataFrame({"x": cells, "n": 3})
        model = crsom.load(path)
        if request.param == "frame":
            scores = model.novelty(table)
        else:
            table.to_csv(tmp_path / "new.csv", index=False)
            if main(["predict", *map(str, (path, tmp_path / "new.csv", "--out", tmp_path / "o"))]):
                raise crsom.InputError(capfd.readouterr().err)
            scores = pd.read_csv(tmp_path / "o").novelty
        return scores, values and model.novelty(np.array([[value, 3] for value in values]))

    return of


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize(
    ("trained", "cell"),
    [
        ("kilos", "5200 g"),
        ("kilos", "5200g"),
        ("kilos", 5200),
        ("percent", 0.55),
        ("percent", "0.55"),
        ("dollars", "€100"),
        ("decimals", "4,143"),
        ("decimals", "4143 g"),
        ("thousands", 6.657),
        ("thousands", "6.657"),
    ],
)
def test_another_unit_or_format_is_refused_by_name(novelty, trained, cell, rows):
    with pytest.raises(crsom.InputError, match="Column 'x'"):
        novelty(trained, [cell] * rows)


def test_a_batch_of_fractions_is_refused_even_if_each_could_be_a_percentage(novelty):
    with pytest.raises(crsom.InputError, match="Column 'x'"):
        novelty("rates", np.linspace(0.1, 0.12, 30) * 0.9)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("trained", "cells", "values"),
    [
        ("kilos", [5.2, 3], [5.2, 3]),
        ("kilos", ["5,2 kg", "3"], [5.2, 3]),
        ("percent", [55, 0], [55, 0]),
        ("percent", ["0.5%"], [0.5]),
        ("rates", [0.55], [0.55]),
        ("dollars", ["$1,200"], [1200]),
        ("dollars", ["100 USD", "40000"], [100, 40_000]),
        ("shares", ["55%", "0.2"], [0.55, 0.2]),
        ("decimals", ["4,143", "2,5"], [4.143, 2.5]),
        ("decimals", [4143.0], [4143]),
        ("thousands", ["6,657"], [6657]),
        ("thousands", ["6.657", "7.000,5"], [6657, 7000.5]),
        ("thousands", [6657.5, 7], [6657.5, 7]),
    ],
)
def test_what_is_not_in_doubt_is_read_rightly(novelty, trained, cells, values):
    assert_allclose(*novelty(trained, cells, values), atol=1e-3, rtol=1e-5)


@pytest.mark.parametrize(("mark", "cell"), [(",", "6657"), (".", "6.6570")])
def test_the_option_settles_a_doubtful_mark(models, tmp_path, mark, cell):
    (tmp_path / "new.csv").write_text("x,n\n6.657,3\n")
    paths = map(str, (models / "file-thousands", tmp_path / "new.csv", "--out", tmp_path / "o"))
    assert main(["predict", *paths, "--decimal", mark]) == 0
    expected = crsom.load(models / "file-thousands").novelty(pd.DataFrame({"x": [cell], "n": 3}))
    assert_allclose(pd.read_csv(tmp_path / "o").novelty, expected, atol=1e-3)


def test_a_magnitude_is_kept_only_in_half_powers_of_ten_and_ignores_a_wild_cell(tmp_path):
    table = pd.DataFrame({"x": [*TRAINED["thousands"], 10**9]})
    crsom.SOM((2, 2)).fit(table).save(tmp_path / "m")
    [column] = crsom.load(tmp_path / "m").encoding_.schema.columns
    assert vars(column.magnitude) == {"low": 3, "middle": 3.5, "high": 4, "whole": True}


def test_a_small_percentage_is_read_if_training_had_its_like():
    cells = [f"{x:.1f}%" for x in [0.1, 0.2, *np.linspace(5, 90, 300)]]
    model = crsom.SOM((2, 2)).fit(pd.DataFrame({"x": cells}))
    assert model.read(pd.DataFrame({"x": [0.2]})).table["x"].tolist() == [0.2]


def test_the_order_of_day_and_month_is_kept_only_for_dates_that_are_written_alike():
    def read(trained, cell):
        model = crsom.SOM((2, 2)).fit(pd.DataFrame({"day": [trained.format(n) for n in range(9)]}))
        return str(model.read(pd.DataFrame({"day": [cell]})).table["day"][0].date())

    assert read("12/2{}/2022", "01/12/2022") == "2022-01-12"
    assert read("12/2{}/2022", "01.12.2022") == "2022-12-01"
    with pytest.raises(crsom.InputError, match="day or the month first"):
        read("2{}.12.2022", "01/12/2022")


@pytest.mark.parametrize(("form", "kind"), [("{:02}:{:02}", "time"), ("{1}h {0}m", "duration")])
def test_times_and_durations_stay_what_they_were_in_the_file(tmp_path, form, kind):
    cells = [form.format(n % 24, n % 60) for n in range(100)]
    pd.DataFrame({"at": cells, "x": SPREAD[np.arange(100) % 60]}).to_csv(
        tmp_path / "t", index=False
    )
    assert crsom.SOM((2, 2)).fit(crsom.read_table(tmp_path / "t")).encoding_.kinds["at"] == kind
