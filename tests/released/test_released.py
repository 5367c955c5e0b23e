"""Models saved by each format version, which every later version must open whole.

A version's folder holds `rows.csv` and, for each model, its file and what it gave for those rows.
Never write these files again: they stand for the ones that users have.
"""

from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

import crsom
from crsom.model.migrations import FORMAT_VERSION

MODELS = sorted(Path(__file__).parent.glob("*/*.crsom"))


def outputs(model, X, version):
    found = {"position": model.transform(X), "novelty": model.novelty(X)}
    for method in "predict", "predict_proba", "reconstruct":
        if hasattr(model, method):
            found[method] = getattr(model, method)(X)
    if version > 1:
        found["cluster"] = model.cluster(X)
        if hasattr(model, "contributions"):
            found["contribution"] = model.contributions(X).to_numpy()
    if version > 2 and getattr(model.model_, "spread", None):
        found["interval"] = model.predict_interval(X)
    parts = (pd.DataFrame(part).add_prefix(f"{name}_") for name, part in found.items())
    return pd.concat(parts, axis=1)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_kind_of_estimator_is_kept(version):
    kinds = {name for name in crsom.__all__ if hasattr(getattr(crsom, name), "fit")}
    own = [path for path in MODELS if path.parent.name == str(version)]
    assert {type(crsom.load(path)).__name__ for path in own} == kinds


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_gives_the_same_outputs_and_can_be_explored_and_trained(path):
    table = pd.read_csv(path.with_name("rows.csv"))
    model = crsom.load(path)
    X, y = table.iloc[:, :-2], table["amount" if "Regressor" in path.stem else "kind"]
    expected = pd.read_csv(path.with_suffix(".csv"))
    found = outputs(model, X[: len(expected)], int(path.parent.name))
    found = pd.read_csv(StringIO(found.to_csv()))[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-4, atol=1e-5)
    if times := {"exposure", "duration"}.intersection(model.model_.fitted_with):
        # A model of rates counts the rows of one kind over the years, and takes no partial_fit.
        report = crsom.explore(model, X, table["kind"] == "b", **dict.fromkeys(times, X["years"]))
        assert len(report.rows) == len(X)
        return
    assert len(crsom.explore(model, X, y).rows) == len(X)
    assert model.partial_fit(X, y).history_["epoch"][-1] > crsom.load(path).history_["epoch"][-1]
