"""The manual's code and the examples, run as they are written."""

import re
import shlex
import tomllib
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import crsom
from crsom.cli import main
from examples import drift

matplotlib.use("agg")
pytestmark = pytest.mark.usefixtures("no_notes")

ROOT = Path(__file__).parents[1]
# These pages have tests of their own, which check what the examples find.
EXAMPLES, ANY_MODEL, ACTING = WORKED = [
    ROOT / f"docs/{name}.md" for name in ("examples", "any-model", "acting")
]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def reader(tmp_path, monkeypatch, wine_table):
    """A folder with the files that the pages name, and the variables of the first page."""
    monkeypatch.chdir(tmp_path)
    X, y = (part.rename(index="sample-{}".format) for part in wine_table)
    for name in "wine.csv", "survey.csv", "large.csv.gz":
        X.assign(**{"cultivar" if name == "wine.csv" else "species": y}).to_csv(name, index=False)
    X.to_csv("new.csv", index=False)
    names = "X_train", "X_test", "y_train", "y_test"
    split = dict(zip(names, train_test_split(X, y, random_state=0), strict=True))
    model = crsom.MapClassifier(random_state=0).fit(split["X_train"], split["y_train"])
    return split | {"X": X, "y": y, "model": model, "crsom": crsom, "np": np}


def run(page, names):
    for block in blocks(page, "python"):
        if "import torch" in block:
            pytest.importorskip("torch")
        exec(compile(block, page.name, "exec"), names)
    return names


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p not in WORKED], ids=lambda p: p.name
)
def test_a_pages_python_runs(page, reader):
    run(page, reader)


@pytest.mark.parametrize("mixed", [False, True], ids=["make_churn", "with dates and gaps"])
def test_the_serving_recipe_gives_pythons_answers(mixed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = crsom.datasets.make_churn(600)
    y = X.pop("churn")
    if mixed:
        X["idle"] = pd.to_timedelta(X.pop("days_since_login"), "D")
        X["joined"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(X["age"], "D")
        X = X.astype({"devices": "Int64", "region": "category", "paperless": "boolean"})
        X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    model = crsom.MapClassifier(quick=True, random_state=0).fit(X[:500], y[:500])
    served = run(ROOT / "docs/serving.md", {"model": model, "X_test": X[500:]})
    assert served["prediction"].tolist() == model.predict(X[500:]).tolist()
    np.testing.assert_allclose(served["novelty"], model.novelty(X[500:]), atol=1e-4)


def test_the_worked_examples_find_what_was_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = run(EXAMPLES, {})
    planted = {"support_calls", "bill", "days_since_login"}
    assert {name.split()[0] for name in found["causes"]["name"]} - {"contract"} <= planted
    assert len(found["causes"]) == 3
    assert set(found["main_reason"].value_counts().index[:3]) == planted
    assert crsom.load("churn.crsom").threshold == 0.2

    assert found["study"].summary["beats_chance"]
    assert set(found["study"].relevance.index[:2]) < {f"gene_{n}" for n in range(1, 11)}
    assert "no better than chance" in found["control"].verdict

    names = " ".join(found["support"].clusters["name"])
    assert "= Saturday or Sunday" in names
    assert "mentions refund" in names


def test_the_maps_of_other_models_find_the_causes_the_change_and_the_effect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run(ANY_MODEL, {})
    report, X_test = names["report"], names["X_test"]
    assert (report.model.predict_proba(X_test) == names["new"].predict_proba(X_test)).all()
    causes = " ".join(report.clusters.query("outcome > 0.5")["name"])
    assert all(f"{name} ≥" in causes for name in ("support_calls", "bill", "days_since_login"))

    changed = names["disagreement"].clusters.query("abs(predicted) > 0.2")
    assert len(changed)
    assert changed["name"].str.contains("days_since_login").all()

    helped = names["uplift"].clusters.query("predicted > 0.2")
    targeted = names["uplift"].rows["cluster"].isin(helped.index)
    planted = names["X"].eval("contract == 'monthly' and bill > 90")
    assert (targeted & planted).sum() > 0.9 * (targeted | planted).sum()


def test_the_credit_example_answers_the_committees_three_questions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run(ACTING, {})
    model, refused, changed = names["model"], names["refused"], names["changed"]
    assert Path("committee.html").stat().st_size
    assert (np.diff(names["risks"]) >= 0).all()
    assert names["risks"][-1] > names["risks"][0] + 0.2

    assert len(changed) > len(refused) / 2
    assert (model.predict(changed) == "repaid").all()
    before, varied = refused.loc[changed.index], ["amount", "debt"]
    assert (changed[varied] <= before[varied]).all(axis=None)
    assert changed.drop(columns=varied).equals(before.drop(columns=varied))

    assert "age" not in model.feature_names_in_
    assert names["by_age"]["bias_high"].iloc[0] < 0
    assert names["report"].weak_spots["name"][0].startswith("age <")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_a_pages_commands_run(page, reader):
    for line in "".join(blocks(page, "console")).splitlines():
        assert main(shlex.split(line.removeprefix("$ crsom "))) == 0
    assert Path("predictions.csv").read_text().count("\n") == len(reader["X"]) + 1


def test_the_picture_of_the_architecture_has_the_layers_that_are_enforced():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    (picture,) = blocks(ROOT / "CONTRIBUTING.md", "text")
    drawn = re.findall(r"^\w+(?: \| \w+)*", picture, re.M)
    assert drawn == project["tool"]["importlinter"]["contracts"][0]["layers"]


def test_the_drift_example_shows_a_following_map_ahead_of_a_frozen_one(tmp_path):
    frozen, following = drift.main(tmp_path / "drift.gif", frames=6)
    assert following > frozen + 0.1
    assert (tmp_path / "drift.gif").read_bytes().startswith(b"GIF")


def test_the_convolutional_example_writes_its_report(tmp_path):
    pytest.importorskip("torch")
    from examples import fashion_convnet

    y = np.arange(256) % 10
    X = np.random.default_rng(0).integers(256, size=(256, 784))
    fashion_convnet.main(X, y, X, y, 1, tmp_path / "map.html")
    assert "Fashion-MNIST" in (tmp_path / "map.html").read_text("utf-8")
