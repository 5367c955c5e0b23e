import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.monitoring.profile import Profile

MODELS = [crsom.SOM((3, 3), random_state=0), crsom.RRBFClassifier(tune=False, random_state=0)]


@pytest.mark.parametrize("model", MODELS, ids=["SOM", "rRBF"])
def test_a_fit_leaves_its_profile_until_it_is_needed_and_learns_it_once(model, monkeypatch):
    X, calls, learn = np.random.default_rng(0).random((60, 3)), [], Profile.learn
    monkeypatch.setattr(Profile, "learn", lambda *rows: calls.append(1) or learn(*rows))
    model = copy.copy(model).fit(X, X[:, 0] > 0.5)
    model.transform(X)
    assert not calls
    model.novelty(X), model.predict(X), pickle.dumps(model)
    assert len(calls) == 1


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame])
@pytest.mark.parametrize("model", MODELS, ids=["SOM", "rRBF"])
def test_summaries_are_of_the_table_as_it_was_and_a_pickle_holds_no_row(model, wrap):
    X = np.random.default_rng(0).random((60, 3))
    expected = copy.copy(model).fit(wrap(X), y := X[:, 0] > 0.5).novelty(X)
    model = copy.copy(model).fit(table := wrap(X.copy()), y)
    table[:] = 7.0
    pickled = pickle.dumps(model)
    assert not any(cell.tobytes() in pickled for cell in X.ravel())
    for again in model, pickle.loads(pickled):
        np.testing.assert_array_equal(again.novelty(X), expected)
