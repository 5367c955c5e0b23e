"""Exports, run in onnxruntime beside the models that they were made of."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crsom
from crsom.cli import main

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.usefixtures("no_notes")

RELEASED = Path(__file__).parents[1] / "released" / "1"
QUICK = {"random_state": 0, "epochs": 5}


def table(count, seed):
    """Every kind of column that can be exported, some that are left out, and a number to learn."""
    rng = np.random.default_rng(seed)
    town, store = rng.integers(40, size=count), rng.integers(20, size=count)
    when = pd.Timestamp("1968-01-01") + pd.to_timedelta(rng.integers(10**8, size=count), "s")
    ways = np.array(["bus", "by bike", "train"])
    X = pd.DataFrame(
        {
            "name": [f"person-{seed}-{at}" for at in range(count)],
            "size": rng.normal(1e9, 10, count),
            "gappy": np.where(rng.random(count) < 0.2, np.nan, rng.random(count)),
            "same": 7.0,
            "colour": rng.choice(["red", "dark green", "bleu pâle"], count),
            "open": rng.random(count) < 0.5,
            "grade": pd.Categorical(rng.choice([1, 2, 3], count)),
            "town": [f"town {at}" for at in town],
            "store": store + 100,
            "when": when,
            "wait": pd.to_timedelta(rng.integers(4000, size=count), "s"),
            "start": [f"{hour}:30" for hour in rng.integers(7, 24, size=count)],
            "travel": [";".join(rng.permutation(ways)[: rng.integers(1, 3)]) for _ in town],
        }
    )
    y = (X["size"] - 1e9) / 10 + (X["colour"] == "red") * X["open"] + 2 * (when.day_of_week > 4)
    return X, (y + 2 * (town % 2) + 3 * (store % 2)).to_numpy()


def spoiled(X):
    """Add gaps to every column, other spellings, and cells that training never had."""
    X = X.astype({"open": object, "grade": float, "store": float})
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    X.loc[0] = None
    X.loc[1:5, "colour"] = ["purple", "  red ", "DARK_GREEN", "N/A", "Bleu pa\u0302le"]
    X.loc[6:9, "travel"] = ["boat", "Bus | train", " by bike ;boat;", "None"]
    X.loc[10, ["town", "store", "grade"]] = "elsewhere", 100.5, 4
    X.loc[11, "size"] = 1e200
    X.loc[12:14, "when"] = pd.to_datetime(["2000-02-29", "1900-03-01", "2100-12-31"])
    return X


X, Y = table(500, 0)
NEW = spoiled(table(300, 1)[0])


def as_input(cells, kind):
    """Convert a column to the text or the floats that its ONNX input takes."""
    if kind == "tensor(string)":
        return np.array(["" if pd.isna(cell) else str(cell) for cell in cells], object)
    if cells.name == "start":
        cells = pd.to_timedelta(cells + ":00")
    if cells.name in ("when", "day"):
        cells = pd.to_datetime(cells) - pd.Timestamp(0)
    return np.asarray(cells.dt.total_seconds() if cells.dtype.kind == "m" else cells, float)


def served(path, rows):
    """Run the exported file on `rows`, and return its outputs by name."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    if isinstance(rows, np.ndarray):
        feed = {"X": rows.astype(float)}
    else:
        feed = {
            value.name: as_input(rows[value.name], value.type) for value in session.get_inputs()
        }
    names = [value.name for value in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def assert_agrees(model, rows, path):
    model.to_onnx(path)
    onnx.checker.check_model(path, full_check=True)
    outputs = served(path, rows)
    if isinstance(rows, pd.DataFrame):
        rows = rows.drop(columns=list(model.encoding_.ignored))
    close = {"position": model.transform(rows), "novelty": model.novelty(rows)}
    equal = {"cluster": model.cluster(rows)}
    if hasattr(model, "predict_proba"):
        close["probabilities"], equal["prediction"] = model.predict_proba(rows), model.predict(rows)
    if isinstance(model, crsom.MapRegressor):
        close["prediction"] = model.predict(rows)
    if model.model_.spread:
        close["interval"] = model.predict_interval(rows)
    assert outputs.keys() == close.keys() | equal.keys()
    for name, expected in close.items():
        assert outputs[name].shape == expected.shape
        assert_allclose(
            outputs[name], expected, rtol=1e-5, atol=1e-4, err_msg=name, equal_nan=False
        )
    for name, expected in equal.items():
        assert_array_equal(outputs[name], expected, err_msg=name)


def with_ensemble(model, **changes):
    network, model = model.model_.network, copy.copy(model)
    ensemble = replace(network.encoder.predictor, **changes)
    network = replace(network, encoder=replace(network.encoder, predictor=ensemble))
    model.model_ = replace(model.model_, network=network)
    return model


@pytest.fixture(scope="module")
def classifier():
    with pytest.warns(crsom.DataWarning, match="Left out"):
        model = crsom.MapClassifier(**QUICK).fit(X, np.where(Y > 4, "yes", "no"))
    # Every member gets a share, whatever training chose, so that the export of each is tested.
    return with_ensemble(model, shares=(0.3, 0.4, 0.3))


def test_a_classifier_with_every_member_and_kind_of_column_agrees(classifier, path):
    derived = {each.column for each in classifier.encoding_.derived}
    assert derived == {"town", "store", "when"}
    assert set(classifier.encoding_.kinds.values()) >= {"time", "duration", "checklist"}
    assert_agrees(classifier, NEW, path)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_any_number_of_forests_agrees(classifier, count, path):
    forests = classifier.model_.network.encoder.predictor.forests
    model = with_ensemble(classifier, forests=(3 * forests)[:count])
    assert len(model.model_.network.encoder.predictor.forests) == count
    assert_agrees(model, NEW[:60], path)


def test_a_row_is_answered_alone_as_it_is_among_others(classifier, path):
    classifier.to_onnx(path)
    batch = served(path, NEW)
    for row in 0, 20:
        for name, alone in served(path, NEW[row : row + 1]).items():
            assert alone.ravel() == pytest.approx(batch[name][row], abs=1e-6)


def test_the_predicted_class_honours_the_threshold(classifier, path):
    wary = copy.copy(classifier).set_params(positive="yes", threshold=0.1)
    assert (wary.predict(NEW) != classifier.predict(NEW)).any()
    assert_agrees(wary, NEW, path)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (crsom.MapClassifier(topology="hexagonal", wrap=True, quick=True), np.digitize(Y, [2, 4])),
        (crsom.MapClassifier(encoder=None, class_weight="balanced"), Y > 4),
        (crsom.MapRegressor(quick=True), np.column_stack([Y, -Y])),
        (crsom.MapRegressor(quick=True), np.exp(Y)),
        (crsom.MapRegressor(encoder=None, scale=(0, 1)), Y),
        (crsom.SOM(), None),
    ],
    ids=["three classes", "no encoder", "two outputs", "a long tail", "a range", "SOM"],
)
def test_other_models_agree(model, y, path):
    assert_agrees(model.set_params(**QUICK).fit(X, y), NEW.drop(index=11), path)


@pytest.mark.parametrize("model", [crsom.MapRegressor(quick=True), crsom.SOM(scale=None)])
def test_a_model_of_an_array_has_one_input(model, path):
    columns = ["gappy", "same", "store"]
    model.set_params(**QUICK).fit(X[columns].to_numpy(), Y)
    assert_agrees(model, NEW[columns].to_numpy(float), path)


def test_a_stream_that_has_met_new_levels_agrees(path):
    model = crsom.MapRegressor(**QUICK).partial_fit(
        X[X["colour"] == "red"], Y[X["colour"] == "red"]
    )
    assert_agrees(model.partial_fit(X, Y), NEW, path)


@pytest.mark.parametrize(
    "name", ["MapClassifier", "MapClassifier-no-encoder", "MapRegressor", "SOM"]
)
def test_a_released_model_agrees(name, path):
    assert_agrees(crsom.load(RELEASED / f"{name}.crsom"), pd.read_csv(RELEASED / "rows.csv"), path)


def test_the_inputs_are_the_used_columns_and_the_classes_are_named(classifier, path):
    classifier.to_onnx(path)
    written = onnx.load(path)
    assert [entry.name for entry in written.graph.input] == list(X.columns.drop(["name", "same"]))
    assert {entry.key: json.loads(entry.value) for entry in written.metadata_props} == {
        "classes": ["no", "yes"]
    }


def test_an_output_gives_way_to_a_column_of_its_name(path):
    rows = X[["gappy", "colour"]].set_axis(["constant_0", "position"], axis=1)
    (model := crsom.SOM(**QUICK).fit(rows)).to_onnx(path)
    assert_allclose(served(path, rows)["position_"], model.transform(rows))


def test_an_export_holds_no_identifier_and_no_single_rows_cell(path):
    rng = np.random.default_rng(0)
    rows = X[["name", "colour"]][:40].assign(salary=rng.uniform(2e4, 9e4, 40))
    rows.loc[0, "colour"] = "only-hers"
    y = rows["salary"] * rng.uniform(1, 2, 40)
    crsom.MapRegressor(**QUICK).fit(rows, y).to_onnx(path)
    written = path.read_bytes()
    assert b"dark green" in written
    assert b"person-" not in written
    assert b"only-hers" not in written
    cells = np.concatenate([rows["salary"], y])
    assert not any(cell.tobytes() in written for cell in [*cells, *cells.astype(np.float32)])


def test_free_text_is_refused_by_name_and_nothing_is_written(path):
    rng = np.random.default_rng(0)
    words = ["the", "soup", "was", "very", "good", "bad", "slow", "cold", "and", "cheap"]
    reviews = pd.Series([" ".join(rng.choice(words, 8)) for _ in range(120)])
    model = crsom.MapClassifier(quick=True, **QUICK)
    model.fit(X[["gappy"]][:120].assign(review=reviews), reviews.str.contains("good"))
    with pytest.raises(crsom.InputError, match=r"text.*'review'"):
        model.to_onnx(path)
    assert not path.exists()


def test_the_command_exports_and_refuses(path, capsys):
    assert main(["export", str(RELEASED / "SOM.crsom"), str(path)]) == 0
    assert "cluster" in served(path, pd.read_csv(RELEASED / "rows.csv"))
    assert main(["export", str(RELEASED / "RRBFClassifier.crsom"), str(path)]) == 0
    assert "probabilities" in served(path, pd.read_csv(RELEASED / "rows.csv"))
    assert main(["export", str(path), str(path)]) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_the_clusters_of_an_export_follow_every_kind_of_condition(path):
    rng, count = np.random.default_rng(0), 3_000
    rows = pd.DataFrame(
        {
            "debt": np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count).round(1)),
            "job": rng.choice(["fixed", "freelance", "none", "part time", None], count),
            "when": pd.Timestamp("2022") + pd.to_timedelta(rng.integers(730, size=count), "D"),
        }
    )
    y = 3 * rows["debt"].isna() + 2 * (rows["debt"] >= 0.5) + 2 * (rows["when"].dt.day_of_week > 4)
    model = crsom.MapRegressor(clusters=12, random_state=0).fit(
        rows, y + 2 * rows["job"].isin(["none", None])
    )
    rules = " ".join(crsom.explore(model, rows).clusters["rule"])
    assert all(part in rules for part in ("debt.isna()", "0.5", "day_of_week", "job.isna()")), rules
    assert_agrees(model, rows[:600], path)
