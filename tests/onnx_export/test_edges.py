"""Exports on the batches that are easy to get wrong: empty ones, and those with padded text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom

pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """A model whose levels were padded in training, its rows, and a function that serves rows."""
    rng = np.random.default_rng(0)
    colours = ["red\t", "blue\xa0", "dark\xa0green", "\t pink \t\r\n", "a\tb"]
    X = pd.DataFrame(
        {
            "colour": rng.choice(colours, 400),
            "travel": rng.choice(
                ["bus\t;train", "train\xa0;bus", "bus", "train\t", "bus;train"], 400
            ),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=400), "D"),
        }
    )
    weekend, by_bus = X["day"].dt.day_of_week > 4, X["travel"].str.contains("bus")
    y = X["colour"].map(colours.index) + 3 * weekend * by_bus
    model = crsom.MapRegressor((6, 6), quick=True, random_state=0).fit(X, y)
    model.to_onnx(path := tmp_path_factory.mktemp("onnx") / "model.onnx")
    session = onnxruntime.InferenceSession(path)

    def serve(rows):
        feed = {name: rows[name].to_numpy(object) for name in ("colour", "travel")}
        seconds = (rows["day"] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        return session.run(["prediction", "novelty", "position"], feed | {"day": seconds})

    return model, X, serve


def test_levels_that_are_padded_with_any_white_space_are_read_as_in_python(export):
    model, X, serve = export
    rows = X[:60].copy()
    rows.loc[:5, "colour"] = ["red", "dark green\t", "\t", "", "red\tblue", "grey\xa0"]
    prediction, novelty, _ = serve(rows)
    assert model.encoding_.kinds["travel"] == "checklist"
    assert_allclose(prediction, model.predict(rows), atol=1e-4)
    assert_allclose(novelty, model.novelty(rows), atol=1e-4)


def test_an_empty_batch_gets_empty_answers(export):
    _, X, serve = export
    assert [answer.shape for answer in serve(X[:0])] == [(0,), (0,), (0, 2)]
