"""A constrained column never moves a prediction the wrong way."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import crsom
from crsom import DataWarning, InputError, MapClassifier, MapRegressor
from crsom.predictors.trees.isotonic import make_monotone

GRADES = pd.CategoricalDtype(["poor", "fair", "good", "best"], ordered=True)
SWEEPS = {
    "debt": np.r_[-1e4, np.linspace(-4, 4, 30), 1e4],
    "store": np.arange(-1, 22),
    "grade": pd.Categorical(GRADES.categories, dtype=GRADES),
    "owner": np.array([False, True]),
}
pytestmark = pytest.mark.filterwarnings("ignore::crsom.DataWarning")


def table(rng, count):
    """No column's effect is monotone, and they interact, so every constraint binds."""
    X = pd.DataFrame(rng.normal(size=(count, 4)), columns=["debt", "age", "noise", "twin"])
    X = X.assign(twin=X.debt + 0.3 * X.twin, store=rng.integers(20, size=count))
    X["grade"] = pd.Categorical.from_codes(rng.integers(4, size=count), dtype=GRADES)
    X["owner"], X["town"] = rng.random(count) < 0.4, rng.choice(["a", "b", "c"], count)
    score = X.debt * X.age + np.sin(3 * X.debt) + np.sin(X.store**2) + X.owner * X.age
    score += X.grade.cat.codes % 2 * X.age
    return X.assign(debt=X.debt.mask(rng.random(count) < 0.05)), score.to_numpy()


def steps(predict, X, name):
    """(rows, steps): the changes in each row's prediction as one column is swept."""
    swept = X.loc[X.index.repeat(len(values := SWEEPS[name]))].reset_index(drop=True)
    swept[name] = values[np.arange(len(swept)) % len(values)]
    return np.diff(predict(swept).reshape(len(X), -1))


def assert_monotone(predict, directions, rng):
    X = table(rng, 60)[0]
    X["age"] *= rng.choice([1, 30], len(X))
    moves = [direction * steps(predict, X, name) for name, direction in directions.items()]
    largest = max(move.max() for move in moves)
    assert largest > 1e-3
    assert min(move.min() for move in moves) > -1e-5 * max(largest, 1)  # It is float32's rounding.


@pytest.mark.parametrize("seed", range(6))
def test_no_sweep_goes_the_wrong_way_after_a_fit_a_file_or_a_stream(seed, tmp_path):
    rng = np.random.default_rng(seed)
    directions = dict(zip(SWEEPS, rng.choice([-1, 1], len(SWEEPS)).tolist(), strict=True))
    X, score = table(rng, 2_400)
    settings = {"monotonic_cst": directions, "random_state": seed, "quick": True}
    if seed % 3:
        model, y = MapRegressor(**settings), score if seed % 3 == 1 else np.exp(score / 2)
    else:
        model, y = MapClassifier(positive=seed % 2, **settings), (score > 0).astype(int)

    def predict(X):
        return model.predict(X) if seed % 3 else model.predict_proba(X)[:, seed % 2]

    (model.fit if seed < 4 else model.partial_fit)(X[:1_200], y[:1_200])
    assert_monotone(predict, directions, rng)
    model.save(tmp_path / "model.crsom")
    model = crsom.load(tmp_path / "model.crsom")
    model.partial_fit(X[1_200:1_800], y[1_200:1_800])
    assert_monotone(predict, directions, rng)
    model.partial_fit(X[1_800:].assign(town="d", age=X.age + 9), y[1_800:])
    assert_monotone(predict, directions, rng)


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = table(rng, 3_000)[0]
    logits = X.debt.fillna(0).clip(0) * (1 + (X.age > 0)) - 0.5 * X.grade.cat.codes - 0.5 * X.owner
    return X, np.where(rng.random(len(X)) < expit(logits - 1), "default", "repaid")


def test_true_constraints_cost_nothing_get_no_warning_and_hold_in_onnx(loans, tmp_path):
    (X, y), directions = loans, {"debt": 1, "grade": -1, "owner": -1}
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "No direction is set for 'twin'")
        model = MapClassifier(monotonic_cst=directions, random_state=0).fit(X[:1_500], y[:1_500])
    free = MapClassifier(random_state=0).fit(X[:1_500], y[:1_500])
    is_true = y[1_500:, None] == model.classes_
    loss, free_loss = (-np.log(m.predict_proba(X[1_500:])[is_true]).mean() for m in (model, free))
    assert loss < 1.01 * free_loss

    runtime = pytest.importorskip("onnxruntime")
    model.to_onnx(tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")

    def risk(X):
        inputs = {
            each.name: X[each.name].astype(str if "string" in each.type else float).to_numpy()
            for each in session.get_inputs()
        }
        return session.run(["probabilities"], inputs)[0][:, 0]

    assert_allclose(risk(X[:50]), model.predict_proba(X[:50])[:, 0], atol=1e-4)
    assert_monotone(risk, directions, np.random.default_rng(0))


@pytest.mark.parametrize("law", [np.negative, np.abs])
def test_a_constraint_that_the_rows_contradict_is_named(law):
    X = np.random.default_rng(0).normal(size=(1_000, 3))
    y = law(X[:, 0]) + X[:, 1] + np.random.default_rng(1).normal(size=1_000)
    with pytest.warns(DataWarning, match="contradict the direction that is set for 'x0',"):
        model = MapRegressor(monotonic_cst=[1, 1, 0], random_state=0).fit(X, y)
    assert np.corrcoef(model.predict(X), X[:, 1])[0, 1] > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": {"town": 1}}, "'town'.*unordered category"),
        ({"monotonic_cst": {"town": 1}, "kinds": {"town": "text"}}, "'town'.*text"),
        ({"monotonic_cst": {"dept": 1}}, "'dept', which the model is not given"),
        ({"monotonic_cst": {"debt": 2}}, "1, -1 or 0 for 'debt'"),
        ({"monotonic_cst": [1, 0]}, "one for each"),
        ({"monotonic_cst": {"debt": 1}, "encoder": None}, "encoder=None"),
        ({"monotonic_cst": {"debt": 1}, "encoder": LogisticRegression()}, "monotonic_cst"),
    ],
)
def test_a_constraint_that_cannot_be_kept_is_refused(loans, settings, message):
    with pytest.raises(InputError, match=message):
        MapClassifier(**settings).fit(*loans)


def test_so_is_one_on_many_classes_or_outputs_or_one_that_comes_in_the_middle_of_a_stream(loans):
    X, y = loans[0][:200], loans[1][:200]
    for estimator, many in (MapClassifier, X.town), (MapRegressor, X[["age", "noise"]]):
        with pytest.raises(InputError, match=r"'debt'.*two classes or one output"):
            estimator(monotonic_cst={"debt": 1}).fit(X, many)
    with pytest.raises(InputError, match="must keep monotonic_cst"):
        MapClassifier().fit(X, y).set_params(monotonic_cst={"debt": 1}).partial_fit(X, y)


def test_a_tree_is_put_in_order_across_every_level_that_has_a_sign():
    rng = np.random.default_rng(0)
    for signs in rng.integers(-1, 2, size=(50, 5), dtype=np.int8):
        values = rng.normal(size=32).astype("f4")
        make_monotone(values, rng.exponential(size=32).astype("f4") ** 3, signs)
        cube = values.reshape([2] * 5).T
        assert all((sign * np.diff(cube, axis=at) >= 0).all() for at, sign in enumerate(signs))
    make_monotone(pair := np.float32([4, 0]), np.float32([3, 1]), np.int8([1]))
    assert pair.tolist() == [3, 3]


def test_a_free_twin_of_a_constrained_column_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.uniform(10, 90, 400), "age": rng.normal(size=400)})
    y = X.income + rng.normal(0, 10, 400)
    with pytest.warns(DataWarning, match="No direction is set for 'square'"):
        MapRegressor(monotonic_cst={"income": 1}).fit(X.assign(square=X.income**2), y)


def test_a_rate_is_monotone_too():
    rng = np.random.default_rng(0)
    (X, score), years = table(rng, 1_500), rng.uniform(0.5, 2, 1_500)
    model = MapRegressor(monotonic_cst={"debt": 1, "grade": -1}, quick=True, random_state=0)
    model.fit(X, rng.poisson(years * np.exp(score / 3 + X.debt.fillna(0) / 3)), exposure=years)
    assert_monotone(model.predict, model.monotonic_cst, rng)
