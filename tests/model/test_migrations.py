from pathlib import Path

import numpy as np
import pandas as pd

import crsom
from crsom.model import file

RELEASED = Path(__file__).parents[1] / "released" / "2" / "MapRegressor.crsom"


def test_a_released_regressor_keeps_its_sentinels(monkeypatch):
    def with_sentinel(version, estimator, settings, state, migrate=file.migrate):
        state["target"]["unknown"] = [-1.0]
        return migrate(version, estimator, settings, state)

    monkeypatch.setattr(file, "migrate", with_sentinel)
    truth = crsom.load(RELEASED).model_.target.encode([-1, 2], 2)
    assert np.isnan(truth[:, 0]).tolist() == [True, False]


def test_a_released_model_goes_on_passing_over_lone_digits(tmp_path):
    crsom.load(RELEASED.with_name("MapClassifier.crsom")).save(tmp_path / "m")
    [words] = (
        each for each in crsom.load(tmp_path / "m").encoding_.derived if each.kind == "words"
    )
    pair = next(term for term in words.terms if " " in term)
    assert words.present(pd.Series([pair.replace(" ", " 5 ")]))[0, words.terms.index(pair)]
