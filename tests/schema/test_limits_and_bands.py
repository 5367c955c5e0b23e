"""Censored measurements, bands of numbers, and a spreadsheet's errors among levels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.errors import DataWarning
from crsom.schema import Notes, Schema

pytestmark = pytest.mark.filterwarnings("error::crsom.DataWarning")

RELEASED = Path(__file__).parents[1] / "released"
MEASURED = [f"{1 + at / 8}" for at in range(20)]


def parsed(cells):
    """The column's kind, its values, and the notes."""
    [column] = Schema.learn(frame := pd.DataFrame({"x": cells}), notes := Notes()).columns
    return column.kind, column.parse(frame.x, notes), " ".join(notes.sentences(True))


@pytest.mark.parametrize("times", [1, 60])
@pytest.mark.parametrize("unit", ["", " mg"])
def test_censored_cells_are_read_at_their_limits_however_many_they_are(times, unit):
    kind, values, note = parsed([x + unit for x in MEASURED + ["<0.3", "> 4", "≤0,5"] * times])
    assert (kind, values[20:].tolist()) == ("number", [0.3, 4, 0.5] * times)
    assert "censored cells at their limits, such as '<0.3" in note
    assert "blanked" not in note


def test_a_model_tells_low_censored_cells_from_high_ones_and_saves_that(tmp_path):
    level = np.random.default_rng(0).uniform(0, 5, 300).round(2)
    X = pd.DataFrame({"x": np.select([level < 1, level > 4], ["<1", ">4"], level.astype(str))})
    with pytest.warns(DataWarning, match="censored"):
        crsom.MapClassifier((3, 3), random_state=0).fit(X, level > 2.5).save(tmp_path / "m.crsom")
    with pytest.warns(DataWarning, match="censored"):
        risks = crsom.load(tmp_path / "m.crsom").predict_proba(pd.DataFrame({"x": ["<1", ">4"]}))
    assert risks[0, 1] < 0.1 < 0.9 < risks[1, 1]


@pytest.mark.parametrize("version", "12")
def test_a_released_model_goes_on_blanking_censored_cells(version):
    model = crsom.load(RELEASED / version / "MapClassifier.crsom")
    X = pd.read_csv(RELEASED / version / "rows.csv").iloc[:20, :-2]
    name = next(name for name, kind in model.encoding_.kinds.items() if kind == "number")
    censored, blank = (X.astype({name: object}) for _ in range(2))
    censored.loc[0, name], blank.loc[0, name] = f"<{X[name].min()}", np.nan
    with pytest.warns(DataWarning, match="blanked"):
        assert np.array_equal(model.predict_proba(censored), model.predict_proba(blank))


BANDS = [
    ["90-99", "100-109", "500-509", "1000-1009"],
    ["<5", "5-9", "10–14", "15+"],
    ["0", "1", "2", ">2"],
    ["<=50K", ">50K"],
    ["Under 18", "18 to 24 years", "25 to 64 years", "65 and over"],
    ["Less than $5,000", "$5,000-$9,999", "$10,000 to $24,999", "$25,000 or more"],
    ["$5k-$9k", "$10k-$99k", "$100k+"],
    ["(-inf, -1.5]", "(-1.5, 2.0]", "(2.0, 10.0]", "(10.0, inf]"],
    ["[0,100)", "[100,900)", "[900,1e+03]"],
    ["-20--11", "-10--1", "0-9"],
    ["15-24", "25-39", "40-"],
    ["< 15k", "15-25k", "> 25k"],
    ["0-9%", "10-49%", "50-100%"],
    ["1-4 weeks", "5-12 weeks", "13+ weeks"],
]


@pytest.mark.parametrize("bands", BANDS, ids="|".join)
def test_bands_are_ordered_levels_in_a_frame_and_in_a_file(bands, tmp_path):
    cells = [*bands[::-1] * 15, None]
    pd.DataFrame({"n": 1, "x": cells}).to_csv(tmp_path / "t.csv", index=False)
    stored = parsed(pd.Categorical(cells))[1]
    for values in parsed(cells)[1], stored, crsom.read_table(tmp_path / "t.csv").x:
        assert values.dtype == pd.CategoricalDtype(bands, ordered=True)
        assert values.dropna().tolist() == cells[:-1]


@pytest.mark.parametrize(
    "levels",
    [
        ["1-0", "2-1", "0-3"],
        ["1-5", "3-8", "9-12"],
        ["1-5 years", "6-11 months"],
        ["18-29", "30-44", "unknown"],
        ["007", "010", "123"],
        ["A-1", "A-2"],
    ],
    ids="|".join,
)
def test_other_levels_have_no_order(levels):
    kind, values, _ = parsed(levels * 15)
    assert (kind, values.cat.ordered) == ("category", False)


def test_a_spreadsheets_error_is_no_level():
    _, values, note = parsed(["oak", "#REF!", "elm"] * 5)
    assert (list(values.cat.categories), values.isna().sum()) == (["elm", "oak"], 5)
    assert "'#REF!': rows 1, 4" in note
