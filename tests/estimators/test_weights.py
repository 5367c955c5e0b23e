"""Sample weights say how much a row matters, and counts how many cases it stands for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from crsom import DataWarning, InputError, MapClassifier, MapRegressor
from crsom.data import weighting


def contingency_table():
    risks = np.linspace(0.05, 0.6, 12)
    X = pd.DataFrame({"ward": np.repeat(list("abcd"), 3), "age": ["young", "mid", "old"] * 4})
    counts = np.rint(300 * np.append(risks, 1 - risks))
    return pd.concat([X, X], ignore_index=True), np.repeat([1, 0], 12), counts, risks


def test_counts_give_the_model_of_the_repeated_rows():
    X, y, counts, risks = contingency_table()
    index = np.repeat(np.arange(24), counts.astype(int))
    counted = MapClassifier(random_state=0).fit(X, y, counts=counts).predict_proba(X[:12])
    repeated = MapClassifier(random_state=0).fit(X.iloc[index], y[index]).predict_proba(X[:12])
    assert_array_equal(counted, repeated)
    assert_allclose(counted[:, 1], risks, atol=0.04)


def test_huge_counts_are_written_out_as_a_bounded_number_of_rows(monkeypatch):
    monkeypatch.setattr(weighting, "MOST_CASES", 100)
    counts = np.array([1e9, 3, 0, 5e8])
    index, cases = weighting.Weighting.read(4, counts=counts).cases()
    assert len(index) <= 104
    assert_allclose(np.bincount(index, cases.weights), counts)


def test_weights_that_look_like_counts_get_a_warning_and_add_no_evidence():
    X, y, counts, _ = contingency_table()
    with pytest.warns(DataWarning, match="counts="):
        model = MapClassifier(random_state=0).fit(X, y, sample_weight=counts)
    scaled = MapClassifier(random_state=0).fit(X, y, sample_weight=counts / 1024)
    assert_allclose(model.predict_proba(X), scaled.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("column", ["store", "remark"])
def test_rows_of_negligible_weight_spoil_neither_levels_nor_words(column):
    rng = np.random.default_rng(0)
    count = 200 if column == "store" else 40
    code, effects = rng.integers(count, size=5000), rng.normal(size=count)
    filler = rng.choice(["very", "quite", "so", "rather", "not", "too"], (5000, 6))
    remarks = [f"{' '.join(words)} item{at}" for words, at in zip(filler, code, strict=True)]
    X = pd.DataFrame({"store": [f"s{at}" for at in code], "remark": remarks})[[column]]
    X["x"] = rng.normal(size=5000)
    y, spoiled = effects[code] + 0.2 * rng.normal(size=5000), np.arange(4000) % 2 == 0
    given = np.where(spoiled, -3 * y[:4000], y[:4000])
    scores = [
        r2_score(y[4000:], MapRegressor(random_state=0).fit(X[:4000], given, w).predict(X[4000:]))
        for w in (np.where(spoiled, 0, 1), np.where(spoiled, 1e-6, 1))
    ]
    assert scores[0] > 0.85
    assert scores[1] > scores[0] - 0.02


@pytest.mark.parametrize("keyword", weighting.KEYWORDS)
@pytest.mark.parametrize(("bad", "fault"), [(-1, "is negative"), (np.nan, "is missing")])
def test_an_unusable_weight_is_refused_with_its_column_and_row(keyword, bad, fault):
    values = pd.Series([1.0, 2, bad, 1], list("abcd"), name="years")
    with pytest.raises(InputError, match=rf"{keyword} \(column 'years'\) {fault}.* in row c"):
        MapRegressor().fit(np.eye(4), [0, 1, 1, 0], **{keyword: values})


def test_a_count_must_be_whole():
    with pytest.raises(InputError, match="counts is not a whole number in row 1"):
        MapClassifier().fit(np.eye(3), [0, 1, 1], counts=[1, 0.5, 2])
