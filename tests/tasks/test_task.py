import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.workflow.labels import Labels

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0.5, 1.5] * 9, "classification"),
        ([1, 2, 3, None] * 9, "classification"),
        (list(range(26)) * 9, "classification"),
        ([0.5, 1.5, 2.5] * 9, "regression"),
        ([3, 9, 14, 20, 41, 50], "regression"),
        (RNG.poisson(30, 2000), "regression"),
    ],
)
def test_numbers_are_classes_only_if_they_look_like_codes(values, kind):
    assert Labels.read(pd.Series(values, name="y")).target.kind == kind
    X = RNG.normal(size=(len(values), 2))
    units = crsom.explore(crsom.SOM((2, 2)).fit(X), X, pd.Series(values)).units
    assert units.columns.str.startswith("share_").any() == (kind == "classification")


def test_prices_are_not_offered_as_classes():
    prices, ages = pd.Series(np.arange(500) * 100), pd.Series(np.arange(500) % 40 + 20)
    assert not Labels.read(prices).guesses
    assert "--task classification" in Labels.read(ages).guesses[0].remedy


@pytest.mark.parametrize(
    "relabel",
    [
        lambda y: pd.cut(y, 3),
        lambda y: pd.to_datetime(y, unit="D"),
        lambda y: pd.to_datetime(y, unit="D").dt.date,
        lambda y: pd.to_datetime(y * 40, unit="D").dt.to_period("M"),
    ],
)
def test_labels_of_any_type_are_fitted_scored_and_saved(wine_table, tmp_path, relabel):
    X, y = wine_table[0], relabel(wine_table[1])
    crsom.MapClassifier(random_state=0).fit(X, y).save(tmp_path / "m.crsom")
    model = crsom.load(tmp_path / "m.crsom")
    assert model.score(X, y) == np.mean(model.predict(X) == y.to_numpy(object)) > 0.9
