import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crsom import MapClassifier, MapRegressor

NEW = ["predicted", "confidence", "cluster", "map_x", "map_y", "novelty"]


@pytest.fixture
def model(crsom, table):
    fitted = MapClassifier((4, 4), epochs=30, random_state=0)
    fitted.fit(table.drop(columns="tree"), table.tree).save("m.crsom")
    return fitted


def written(run):
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out), dtype=str, keep_default_na=False)


def test_chunks_keep_the_users_rows_and_get_the_models_answers(crsom, model, table, monkeypatch):
    monkeypatch.setattr("crsom.tables.sources.BLOCK_ROWS", 25)
    theirs = table.assign(site=table.site.str.upper(), code="007").rename(columns=str.title)
    theirs.iloc[:, ::-1].to_csv("new.csv", sep=";", decimal=",", index=False)
    output = written(crsom("predict", "m.crsom", "new.csv"))
    pd.testing.assert_frame_equal(output.iloc[:, :5], pd.read_csv("new.csv", sep=";", dtype=str))
    assert list(output)[5:] == NEW
    assert list(output.predicted) == list(model.predict(table))
    wanted = [
        model.predict_proba(table).max(axis=1),
        model.cluster(table),
        *model.transform(table).T,
        model.novelty(table),
    ]
    np.testing.assert_allclose(output[NEW[1:]].astype(float).T, wanted, atol=1e-4)


def test_a_users_column_called_predicted_survives(crsom, model, table):
    table.assign(Predicted="mine").to_csv("new.csv", index=False)
    run = crsom("predict", "m.crsom", "new.csv", "--probabilities")
    output = written(run)
    assert set(output.Predicted) == {"mine"}
    assert list(output.predicted_2) == list(model.predict(table))
    assert list(output)[-3:] == ["p_ash", "p_elm", "p_oak"]
    assert run.err.count("'predicted_2'") == 1


def test_odd_cells_are_kept_and_named(crsom, model):
    Path("new.csv").write_text("length,mass,site,remark\n1,oops,west,=1+1\n2,3,east,\n,,east,x\n")
    run = crsom("predict", "m.crsom", "new.csv")
    assert written(run).iloc[0, :4].tolist() == ["1", "oops", "west", "'=1+1"]
    assert "'oops': line 2" in run.err
    assert "does not know in 1 row, such as 'west'" in run.err


def test_the_report_shows_drift_on_a_bounded_sample(crsom, model, table, monkeypatch):
    monkeypatch.setattr("crsom.workflow.predicting._REPORTED_ROWS", 50)
    table.assign(mass=table.mass + 30, length=-20).to_csv("new.csv", index=False)
    run = crsom("predict", "m.crsom", "new.csv", "--out", "out.csv", "--report", "new.html")
    assert len(pd.read_csv("out.csv")) == 120
    page = Path("new.html").read_text()
    assert "a sample of 50 rows" in page
    assert "Their drift" in page
    assert "look like" not in run.err


def test_a_changed_column_is_always_named(crsom, model, table):
    table.to_csv("same.csv", index=False)
    table.assign(length=1e6, mass=table.mass + 2).to_csv("new.csv", index=False)
    assert "found no change" in crsom("predict", "m.crsom", "same.csv").err
    messages = crsom("predict", "m.crsom", "new.csv").err
    assert messages.count("'length' is far above") == 1
    assert "'mass' has shifted" in messages
    assert "no change" not in messages


def test_a_column_that_breaks_midway_is_named_before_the_end(crsom, model, table, monkeypatch):
    monkeypatch.setattr("crsom.tables.sources.BLOCK_ROWS", 30)
    late = table.assign(mass=table.mass.mask(table.index >= 55, 1e6)).to_csv(index=False)
    Path("new.csv").write_text(late)
    messages = crsom("predict", "m.crsom", "new.csv").err.splitlines()
    midway, whole = (line for line in messages if "'mass' is far above" in line)
    assert "31% of the rows (rows 34 to 65)" in midway
    assert "54% of the rows (rows 1 to 120)" in whole


@pytest.mark.parametrize("scored", [(), ("--target", "tree")])
def test_the_report_leads_with_the_changed_column(crsom, model, table, scored):
    table[::2].assign(mass=np.nan).to_csv("new.csv", index=False)
    run = crsom("predict", "m.crsom", "new.csv", "--report", "new.html", "--no-rows", *scored)
    assert "\nColumn 'mass' has changed since training." in run.err
    assert ("held-out accuracy" in run.err) == bool(scored)
    assert "is empty in 100% of the rows" in Path("new.html").read_text()


def test_true_labels_give_a_score(crsom, model, table):
    new = table[::2]
    new.assign(tree=new.tree.str.title()).to_csv("new.csv", index=False)
    run = crsom("predict", "m.crsom", "new.csv", "--target", "TREE")
    assert f"{np.mean(model.predict(new) == new.tree):.0%} held-out accuracy" in run.err


def test_a_model_of_arrays_takes_columns_in_order(crsom, table):
    X = table[["length", "mass"]].to_numpy()
    model = MapRegressor((4, 4), epochs=5, random_state=0).fit(X, 2 * X)
    model.save("m.crsom")
    table[["length", "mass"]].to_csv("new.csv", index=False)
    output = written(crsom("predict", "m.crsom", "new.csv"))
    np.testing.assert_allclose(
        output[["predicted_1", "predicted_2"]].astype(float), model.predict(X)
    )
    table.to_csv("new.csv", index=False)
    assert "2 columns without names" in crsom("predict", "m.crsom", "new.csv").error


def test_a_late_fault_leaves_the_old_output_whole(crsom, model, table, monkeypatch):
    monkeypatch.setattr("crsom.tables.sources.BLOCK_ROWS", 25)
    Path("new.csv").write_text(table.to_csv(index=False) + "1,2,3,4,5,6\n")
    Path("out.csv").write_text("old")
    assert "Line 122" in crsom("predict", "m.crsom", "new.csv", "--out", "out.csv").error
    assert Path("out.csv").read_text() == "old"


def test_a_missing_column_is_named(crsom, model, table):
    table.rename(columns={"mass": "mas"}).to_csv("new.csv", index=False)
    assert "'mass'. Did you mean 'mas'" in crsom("predict", "m.crsom", "new.csv").error
