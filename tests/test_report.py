import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import crsom
from crsom import InputError, explore


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    y = pd.Series(np.resize(["ash", "elm", "oak"], 150), name="tree")
    X = pd.DataFrame(
        {
            "height": 20.0 + 10 * (y == "oak") + rng.normal(size=150),
            "soil": np.where(y == "ash", "clay", rng.choice(["sand", "loam"], 150)),
            "planted": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=150), "D"),
            "hits": np.where(rng.random(150) < 0.1, np.nan, rng.normal(size=150)),
        }
    )
    X.index = y.index = pd.Index([f"t{i}" for i in range(150)], name="tag")
    return X, y


@pytest.fixture(scope="module")
def model(table):
    return crsom.MapClassifier(grid=(5, 6), epochs=60, random_state=0).fit(*(t[30:] for t in table))


@pytest.fixture(scope="module")
def report(table, model):
    X, y = table
    return explore(model, X[:30], y[:30], train=(X[30:], y[30:]))


def test_held_out_rows_are_the_models_own_answers_under_the_users_index(table, model, report):
    (X, y), rows = table, report.rows
    assert rows.index.equals(X.index)
    assert rows["split"].tolist() == ["held-out"] * 30 + ["training"] * 120
    assert rows["label"].tolist() == y.tolist()
    np.testing.assert_allclose(rows["novelty"], model.novelty(X))
    assert rows["suspicion"].between(0, 1).all()
    X, rows = X[:30], rows[:30]
    assert rows["unit"].tolist() == model.winner(X).tolist()
    assert rows["predicted"].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(rows[["map_x", "map_y"]], model.transform(X))
    np.testing.assert_allclose(rows["confidence"], model.predict_proba(X).max(axis=1))


def test_units_are_described_in_the_users_columns_and_units(report):
    units = report.units
    assert (units["hits"].sum(), units["training_hits"].sum()) == (30, 120)
    busiest = units.sort_values("training_hits").groupby("predicted").last()
    assert busiest.loc["oak", "height"] == pytest.approx(30, abs=2)
    assert busiest.loc["ash", "soil"] == "clay"
    assert busiest.loc["ash", "share_ash"] > 0.8
    assert busiest["planted"].dt.year.between(2020, 2022).all()
    assert "typical_hits" in units  # the user's column does not displace ours


def test_rows_are_explained_by_label_or_by_mask(report):
    by_mask = report.explain(report.rows.index.isin(["t0", "t3"]))
    pd.testing.assert_frame_equal(report.explain(["t0", "t3"]), by_mask)
    assert by_mask.loc["soil", ["level", "selected"]].tolist() == ["clay", 1.0]
    with pytest.raises(InputError, match="No row has the index 'nope'"):
        report.explain("nope")


def test_the_summary_is_plain_data(table, model, report):
    summary = json.loads(json.dumps(report.summary, allow_nan=False))
    assert (summary["rows"], summary["chance"], summary["beats_chance"]) == (30, 1 / 3, True)
    assert explore(model, table[0][:30], table[1][:30]).summary["linear"] is None


def test_new_rows_get_drift_in_place_of_a_score(table, model):
    X = table[0][:60]
    assert explore(model, X).summary.keys() == {"role", "rows", "drift", "verdict"}
    assert "look like the training rows" in explore(model, X).verdict
    changed = explore(model, X.assign(height=90, hits=50))
    assert changed.verdict.startswith("Columns 'height', 'hits' have changed since training.")
    assert changed.summary["drift"] > 0.9


def test_missing_labels_are_not_scored_and_unseen_ones_are_wrong(table, model):
    X, y = table[0][:30], table[1][:30].to_numpy(object)
    y[:3] = [None, " ", "yew"]
    report = explore(model, X, y)
    assert report.summary["rows"] == 28
    assert report.summary["accuracy"] == np.mean(model.predict(X)[2:] == y[2:])
    assert report.rows["label"].isna().sum() == 2
    assert "yew" not in report.rows["predicted"].tolist()


MODELS = {
    "hexagonal": lambda X, y: crsom.RRBFClassifier(grid=(7, 4), topology="hexagonal").fit(X, y),
    "chain": lambda X, y: crsom.SOM(grid=(1, 9), snapshots=3).fit(X),
    "torus": lambda X, y: crsom.SOM(grid=(4, 4), topology="hexagonal", wrap=True).fit(X),
    "autoencoder": lambda X, y: crsom.RRBFAutoencoder(grid=(1, 2), epochs=3).fit(X),
    "layer": lambda X, y: crsom.SRRBFClassifier(grid=[(4, 4), (3, 3)], epochs=9).fit(X, y).layer(0),
    "two values": lambda X, y: crsom.MapRegressor(grid=(4, 4), epochs=5, snapshots=2).fit(X, y),
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_can_be_explored(table, kind):
    X, y = table
    y = X[["height", "height"]].set_axis(["a", "b"], axis=1) if kind == "two values" else y
    model = MODELS[kind](X[30:], y[30:])
    for report, count in [
        (explore(model, X[:30], y[:30], train=(X[30:], y[30:])), 150),
        (explore(model, X[:1], y[:1]), 1),
        (explore(model, X[:30]), 30),
    ]:
        assert (len(report.rows), len(report.units)) == (count, model.geometry_.n_units)
        assert set(report.relevance.index) == set(report.explain("t0").index) == set(X)
        assert report.scores.loc["drift", "model"] == report.summary["drift"]
        assert "no rows" in report.to_html(rows=False)
        assert "holds the table" in report.to_html()


def test_a_sparse_matrix_gives_the_dense_ones_report():
    X = np.random.default_rng(0).poisson(0.5, (60, 6)).astype(float)
    model = crsom.SOM(grid=(3, 3), random_state=0).fit(X)
    assert explore(model, sparse.csr_array(X)).to_html() == explore(model, X).to_html()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["ash"]}, "inconsistent numbers of samples"),
        ({"y": [1] * 150}, "None of the labels 1 is among"),
        ({"X": pd.DataFrame({"height": [1.0]})}, "lacks columns"),
        ({"id_column": "name"}, "not a column of X"),
        ({"image_shape": (3, 3)}, "needs 9 number columns"),
        ({"groups": [1, 2]}, "groups has 2 entries"),
        ({"model": object()}, "must have a predict method"),
    ],
)
def test_a_mistake_is_named_at_once(table, model, change, message):
    with pytest.raises(InputError, match=message):
        explore(**({"model": model, "X": table[0]} | change))


def test_saving_goes_by_the_suffix(report, tmp_path):
    for name, start in {
        "a.HTML": b"<!doc",
        "a.png": b"\x89PNG",
        "a.svg": b"<?xml",
        "a.pdf": b"%PDF",
    }.items():
        report.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    (tmp_path / "a.csv").write_text("kept")
    with pytest.raises(InputError, match="must end in"):
        report.save(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "kept"


def test_writing_the_page_does_not_import_matplotlib():
    script = (
        "import sys, numpy, crsom; X = numpy.eye(6)\n"
        "crsom.explore(crsom.SOM(grid=(2, 2)).fit(X), X).to_html()\n"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
