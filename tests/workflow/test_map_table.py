import json

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.cli import main


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    ill = np.repeat(rng.random(40) < 0.5, 5)
    return pd.DataFrame(
        {
            "n": np.arange(200),
            "patient": np.repeat([f"P{at}" for at in range(40)], 5),
            "day": pd.date_range("2024-01-01", periods=200),
            "fever": (rng.normal(size=200) + 2 * ill).round(2),
            "pulse": rng.normal(size=200).round(2),
            "code": np.where(ill, "x", "y"),
            "ill": ill,
        },
        index=[f"visit {at}" for at in range(200)],
    )


def test_python_gets_what_the_command_line_does(visits, tmp_path, capfd):
    visits.to_csv(path := tmp_path / "visits.csv", index=False)
    options = ["--target", "ill", "--group", "patient", "--out", str(tmp_path / "map.html")]
    assert main(["map", str(path), *options, "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    for table in visits, path:
        report = crsom.map_table(table, target="ill", group="patient")
        assert report.notes == printed["notes"]
        assert report.summary == printed["held_out"]
    assert {"n", "code", "patient"}.isdisjoint(report.model.feature_names_in_)
    assert capfd.readouterr() == ("", "")


def test_a_frames_index_and_labels_are_kept_and_the_frame_is_untouched(visits):
    before = visits.copy()
    report = crsom.map_table(visits, target="ILL", order="day", drop="patient")
    assert report.rows.index[report.rows.split == "held-out"].tolist() == list(visits.index[160:])
    assert report.model.predict(visits).dtype == bool
    pd.testing.assert_frame_equal(visits, before)


@pytest.mark.parametrize("named", [False, True])
def test_a_files_rows_are_numbered_as_read_table_numbers_them(visits, tmp_path, named):
    visits.to_csv(path := tmp_path / "visits.csv", index=named)
    report = crsom.map_table(path, "ill", holdout=0.2, epochs=1)
    joined = report.rows.join(crsom.read_table(path, target="ill"))
    assert (joined["label"] == joined["ill"]).all()
    assert joined["n"].sort_values().tolist() == list(range(200))


def test_a_second_frame_is_scored_and_files_are_written_on_request(visits, tmp_path):
    paths = {"out": tmp_path / "map.png", "save": tmp_path / "model.crsom"}
    report = crsom.map_table(visits[:150], "ill", test=visits[150:], drop=["patient"], **paths)
    assert report.summary["rows"] == 50
    assert (
        crsom.load(paths["save"]).score(visits[150:], visits.ill[150:])
        == report.summary["accuracy"]
    )
    assert paths["out"].read_bytes().startswith(b"\x89PNG")


def test_counted_rows_of_a_test_table_are_not_scored_on_groups_in_training(visits):
    table = visits[["patient", "fever", "pulse", "ill"]].assign(cases=2)
    report = crsom.map_table(table[:152], "ill", test=table[152:], group="patient", count="cases")
    assert "The test table has 6 rows of groups in training. They are not scored." in report.notes
    assert report.summary["rows"] == 90
