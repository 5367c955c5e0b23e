"""A counterfactual turns the prediction, by few and round changes within what training saw."""

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.model.turning import changes_in_words

VARY = ["amount", "term", "surety"]


def applicants(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": rng.uniform(1_000, 30_000, count).round(2),
            "term": rng.choice([36, 60], count),
            "surety": rng.choice([" none", " house"], count),
            "bankrupt": rng.random(count) < 0.1,
        },
        index=np.arange(count) + 500,
    )
    return X.assign(cents=(X["amount"] * 100).astype(int))


def burden(X):
    return X["amount"] / X["term"] - 150 * (X["surety"] == " house") + 2_000 * X["bankrupt"]


X, NEW = applicants(2_000, 0), applicants(120, 1)


@pytest.fixture(scope="module")
def model():
    y = np.where(burden(X) > 350, "declined", "approved")
    return crsom.MapClassifier(random_state=0, quick=True).fit(X, y)


def test_each_answer_is_small_round_usual_and_turns_the_prediction(model):
    declined = NEW[model.predict(NEW) == "declined"]
    answers = model.counterfactuals(declined, vary=VARY, towards="approved")
    assert answers.index.tolist() == declined.index[~declined["bankrupt"]].tolist()
    assert (model.predict(answers) == "approved").all()
    assert answers.dtypes.equals(declined.dtypes)
    is_changed = answers != declined.loc[answers.index]
    assert (is_changed[VARY].sum(axis=1) == 1).all()
    assert not is_changed["bankrupt"].any()
    assert set(answers["term"]) <= {36, 60}
    assert set(answers["surety"]) <= {" none", " house"}
    smaller = answers[is_changed["amount"]]
    assert len(smaller) > 10
    assert (smaller["amount"] % 500 == 0).all()
    assert burden(smaller).min() > 280
    # The same amount in cents is related, and follows.
    assert (smaller["cents"] / 100).tolist() == pytest.approx(smaller["amount"].tolist(), abs=1_000)


def test_a_row_that_needs_no_change_has_none_and_by_default_each_is_turned(model):
    approved = NEW[model.predict(NEW) == "approved"]
    assert model.counterfactuals(approved, VARY, "approved").equals(approved)
    assert (model.predict(model.counterfactuals(approved, VARY)) == "declined").all()


def test_a_saved_model_gives_the_same_answers_and_says_when_there_is_none(model, tmp_path):
    model.save(tmp_path / "model.crsom")
    again = crsom.load(tmp_path / "model.crsom")
    assert again.counterfactuals(NEW, VARY).equals(model.counterfactuals(NEW, VARY))
    rows = NEW[:2].assign(
        amount=14_000.0, cents=1_400_000, term=36, surety=" none", bankrupt=[False, True]
    )
    words = changes_in_words(again.model_, again.read(rows), ["term"])
    assert words.tolist() == ["term 36 → 60", "no such change turns it"]


def test_a_foreign_regressor_is_brought_into_a_range_by_two_changes_if_one_cannot():
    def price(table):
        return 100.0 - 60 * ((table["term"] == 60) & (table["surety"] == " house"))

    rows = NEW.query("term == 36 and surety == ' none'").astype({"surety": "category"})
    model = crsom.explore(price, X, budget=20_000).model
    answers = model.counterfactuals(rows, VARY, towards=(None, 50))
    assert (price(answers) == 40).all()
    assert answers["amount"].equals(rows["amount"])


@pytest.mark.parametrize(
    ("vary", "towards", "message"), [(["age"], None, "'age'"), (VARY, "maybe", "'maybe'")]
)
def test_a_mistake_is_named(model, vary, towards, message):
    with pytest.raises(crsom.InputError, match=message):
        model.counterfactuals(NEW, vary, towards)


def test_a_column_that_is_computed_from_others_is_computed_again():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.integers(100, 400, 1500), "wage": rng.uniform(20, 90, 1500)})
    X["loan"], X["other"] = (X.price * rng.uniform(0.3, 1.2, 1500)).round(), rng.normal(size=1500)
    X["ratio"], X["log_wage"] = X.loan / X.price, np.log(X.wage)
    X["left"] = X.price - X.loan
    y = X.ratio - X.wage / 200 + 0.05 * rng.normal(size=1500) > 0.65
    model = crsom.MapClassifier(random_state=0).fit(X, y)
    flagged = X[model.predict(X)][:60]
    turned = model.counterfactuals(flagged, ["loan", "wage"])
    assert len(turned) > 55 and not model.predict(turned).any()
    assert (turned.loan != flagged.loan[turned.index]).any()
    expected = [turned.loan / turned.price, np.log(turned.wage), turned.price - turned.loan]
    np.testing.assert_allclose(turned[["ratio", "log_wage", "left"]].T, expected, 1e-4, 1e-3)
    with pytest.raises(crsom.InputError, match="'ratio' is computed from 'price', 'loan'"):
        model.counterfactuals(flagged, ["ratio", "wage"])
