import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crsom import load

# Unless it is told otherwise, the command cross-validates so small a table.
FIFTH = "--holdout", "0.2"


def test_a_table_becomes_a_scored_report(map_of, table):
    run = map_of(table.assign(sample_id=range(500, 620), flat=1), *FIFTH, "--save", "trees.crsom")
    results = run.json
    assert (results["rows"], results["task"], results["target"]) == (120, "classification", "tree")
    assert results["classes"] == {"ash": 40, "elm": 40, "oak": 40}
    kinds = ["number", "number", "category", "ignored", "ignored"]
    assert list(results["columns"].values()) == kinds
    assert (results["held_out"]["rows"], results["held_out"]["chance"]) == (
        24,
        pytest.approx(1 / 3),
    )
    assert results["held_out"]["accuracy"] > 0.7
    assert "sample_id" not in load("trees.crsom").feature_names_in_
    page = Path(results["report"]).read_text()
    assert results["report"] == "trees.map.html"
    assert "(an identifier)" in page
    assert run.err.count("(constant)") == 1
    assert "Warning" not in run.err


def test_the_demo_needs_no_file(crsom):
    results = crsom("demo", "wine", "--json").json
    assert results["held_out"]["accuracy"] > 0.9
    assert Path("wine.map.html").exists()


@pytest.mark.parametrize(
    ("choice", "target", "model", "task"),
    [
        ("default", "mass", "MapRegressor", "regression"),
        ("default", None, "SOM", "unsupervised"),
        ("som", "tree", "SOM", "unsupervised"),
        ("autoencoder", None, "RRBFAutoencoder", "unsupervised"),
        ("rrbf", "tree", "RRBFClassifier", "classification"),
        ("srrbf", "tree", "SRRBFClassifier", "classification"),
    ],
)
def test_each_model_maps_and_predicts(crsom, map_of, table, choice, target, model, task):
    results = map_of(table, "--model", choice, "--save", "m.crsom", target=target).json
    assert (results["model"], results["task"]) == (model, task)
    assert (results["held_out"] is None) == (task == "unsupervised")
    header = crsom("predict", "m.crsom", "trees.csv").out.splitlines()[0].split(",")
    assert header[4] == ("cluster" if task == "unsupervised" else "predicted")


def test_settings_reach_the_model(map_of, table):
    options = "--topology hexagonal --wrap --class-weight balanced --compactness 0.5 --seed 3"
    assert map_of(table, *options.split(), *FIFTH, "--save", "m.crsom").status == 0
    model = load("m.crsom")
    assert (model.topology, model.wrap, model.class_weight) == ("hexagonal", True, "balanced")
    assert (model.compactness, model.random_state, model.grid_) == (0.5, 3, (4, 4))


def test_the_targets_unit_does_not_change_the_score(map_of, table):
    frames = (table.assign(mass=table.mass * size) for size in (1, 1e300))
    plain, vast = (map_of(frame, *FIFTH, target="mass") for frame in frames)
    for measure, factor in [("r2", 1), ("linear", 1), ("rmse", 1e300)]:
        wanted = factor * plain.json["held_out"][measure]
        assert vast.json["held_out"][measure] == pytest.approx(wanted, rel=0.01)


def test_row_names_are_never_a_column_of_the_model(crsom, table):
    table.rename(index=lambda at: at % 3).to_csv("named.csv")
    results = crsom("map", "named.csv", "--id", "site", "--json").json
    assert results["columns"]["row_name"] == results["columns"]["site"] == "ignored"


def test_a_figure_is_written_by_its_suffix(map_of, table):
    assert map_of(table, *FIFTH, "--out", "map.SVG").status == 0
    assert "<svg" in Path("map.SVG").read_text()


def test_with_no_rows_held_out_the_score_is_cross_validated(map_of, table):
    results = map_of(table, "--holdout", "0", "--save", "m.crsom").json
    assert (results["held_out"], results["cross_validated"]["rows"]) == (None, 120)
    assert load("m.crsom").unit_hits_.sum() == 120


def test_rows_without_a_label_are_trained_on_and_not_scored(map_of, table):
    codes = table.tree.map({"ash": 0, "elm": 1, "oak": 2}).mask(table.index % 4 == 0, -1)
    frame = table.assign(tree=codes.mask(table.index % 4 == 1))
    run = map_of(frame, "--unlabelled", "-1", *FIFTH, "--save", "m.crsom")
    assert run.json["classes"] == {"0": 20, "1": 20, "2": 20}
    assert run.json["held_out"]["rows"] == 12
    assert "missing in 60 rows" in run.err
    assert load("m.crsom").unit_hits_.sum() == 108


def test_a_counter_cannot_make_noise_look_learnable(map_of, table):
    noise = table.assign(length=table.length.sample(frac=1, random_state=0).to_numpy(), mass=0)
    frame = noise.assign(n=range(1, 121))
    assert not map_of(frame).json["held_out"]["beats_chance"]
    assert map_of(frame, "--keep", "n").json["held_out"]["beats_chance"]


def test_a_test_table_is_read_as_the_training_one(map_of, table):
    test = pd.concat([table[::4], table[1:4]])
    test.assign(tree=test.tree.str.upper()).iloc[:, ::-1].to_csv("test.csv", sep=";", index=False)
    run = map_of(table[table.index % 4 > 0], "--test", "test.csv")
    assert run.json["held_out"]["rows"] == 30
    assert run.json["held_out"]["accuracy"] > 0.7
    assert "3 duplicate rows" in run.err
    assert "Every row" in map_of(table, "--test", "trees.csv").error


def test_options_name_columns_loosely_and_keep_them_from_the_model(map_of, table):
    frame = table.assign(plot=np.arange(120) % 10, day=np.arange(120) % 30, secret="swordfish")
    results = map_of(frame, "--group", "PLOT", "--drop", "Secret,site", target=" Tree").json
    assert [name for name, kind in results["columns"].items() if kind != "ignored"] == [
        "length",
        "mass",
        "day",
    ]
    assert "the latest by 'day'" in map_of(frame, "--order", "day").err


def test_a_report_without_rows_quotes_no_cell(map_of, table):
    frame = table.astype({"mass": object})
    frame.loc[5, "mass"] = "swordfish"
    for options, quoted in [((), True), (("--no-rows",), False)]:
        assert "swordfish" in map_of(frame, *FIFTH, *options).err
        assert ("swordfish" in Path("trees.map.html").read_text()) == quoted


def test_users_text_stays_text_in_the_terminal(map_of, table):
    names = {"ash": "[red]ash[/red]", "elm": "\x1b[2Jelm", "oak": ":smile:"}
    err = map_of(table.replace(names), *FIFTH).err
    assert all(text in err for text in ("[red]ash[/red]", r"\x1b[2Jelm", ":smile:"))
    assert "\x1b" not in err


@pytest.mark.parametrize("name", ["big.csv", "big.parquet"])
def test_a_large_file_is_kept_on_disk_and_gives_the_same_map(crsom, table, monkeypatch, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    (table.to_parquet if name.endswith("parquet") else table.to_csv)(name, index=False)
    command = "map", name, "--target", "tree", "--json", "--grid", "4", "--epochs", "30", *FIFTH
    in_memory = crsom(*command).json
    monkeypatch.setattr("crsom.workflow.loading.MOST_IN_MEMORY", 100)
    run = crsom(*command)
    assert "kept on disk" in run.err
    assert run.json["held_out"]["log_loss"] == pytest.approx(in_memory["held_out"]["log_loss"])
    monkeypatch.setattr("crsom.workflow.holdout._SAMPLE_ROWS", 20)
    run = crsom(*command)
    assert run.json["held_out"]["rows"] == 20
    assert "use 40 rows" in run.err


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'pandas', 'sklearn', 'numba'}"
    code = (
        f"import sys, crsom.cli as c; c.main(['map', '-h']); assert not {heavy} & set(sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    assert b"--target" in shown


def test_rising_and_falling_columns_reach_the_model_and_its_copies(map_of, table):
    table["tree"] = np.where(table["tree"] == "elm", "elm", "other")
    run = map_of(table, "--rising", "Length", "--falling", "mass", "--save", "trees.crsom")
    assert run.json["cross_validated"]["accuracy"] > 0.85
    assert load("trees.crsom").monotonic_cst == {"length": 1, "mass": -1}
    assert "contradict" not in run.err
    assert "contradict" in map_of(table, "--falling", "length").err
    assert "both rising and falling" in map_of(table, "--rising=mass", "--falling=mass").error
    assert "default model" in map_of(table, "--rising", "mass", "--model", "som").error
