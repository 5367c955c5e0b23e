"""Tables that are longer than the sample on which the trees are grown."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crsom
from crsom.data import encoding
from crsom.data.encoding import Encoding
from crsom.data.features import Features
from crsom.data.rows import Rows
from crsom.predictors.ensemble import recipe, training
from crsom.predictors.examples import Examples
from crsom.predictors.trees.forest import Forest
from crsom.predictors.trees.refitting import _newton_step, leaf_residuals, refit_leaves
from crsom.tasks.classes.log_loss import LogLoss

SAMPLE, ROWS = 4_000, 60_000


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(recipe, "_SAMPLE_ROWS", SAMPLE)
    monkeypatch.setattr(recipe, "_TRIAL_ROWS", SAMPLE)


def steps(count, seed):
    """Return rows, their true means, which are sums of steps, and noisy targets."""
    rng = np.random.default_rng(seed)
    X = rng.integers(16, size=(count, 6)).astype("f4")
    heights = np.random.default_rng(0).normal(0, 0.3, (6, 16))
    mean = heights[np.arange(6), X.astype(int)].sum(axis=1) + (X[:, 0] > 7) * (X[:, 1] > 4)
    return X, mean, mean + rng.normal(size=count)


def trees_alone(model, X):
    features = model.encoding_.encode(model.read(X), slice(0, len(X)))
    forests = model.model_.network.encoder.predictor.forests
    return sum(forest.logits(features) for forest in forests)[:, 0]


def test_leaves_add_up_their_labelled_rows_weighted_residuals():
    rng = np.random.default_rng(0)
    rows = Rows.of(rng.normal(size=(300, 4))).parsed()
    truth, weights = rng.integers(-1, 3, size=300), rng.random(300)
    examples = Examples(Features(rows, Encoding.learn(rows, "auto")), truth, weights)
    objective, X = LogLoss(np.ones(3), np.ones(3) / 3), examples.features.take(slice(0, 300))
    values = rng.normal(size=(5, 4, 3)).astype("f4")
    splits, thresholds = rng.integers(4, size=(5, 2), dtype="i4"), np.zeros((5, 2), "f4")
    forest = Forest(splits, thresholds, values, np.full((5, 4), 0.25, "f4"))

    expected, leaves = np.zeros((5, 4, 3)), (X[:, splits] > 0) @ [1, 2]
    for leaf, label, weight in zip(leaves, truth, weights, strict=True):
        odds = np.exp(values[range(5), leaf].sum(axis=0))
        if label >= 0:
            expected[range(5), leaf] += weight * (np.eye(3)[label] - odds / odds.sum())
    sums = leaf_residuals([forest], objective, examples, [slice(0, 70), slice(70, 300)])
    assert_allclose(sums, [*expected.ravel(), weights[truth >= 0].sum()], atol=1e-3)


def test_the_trees_gain_from_rows_beyond_their_sample_however_those_are_sorted():
    (X, _, y), (new, mean, _) = steps(ROWS, 1), steps(5_000, 2)
    order = np.argsort(y)
    whole = crsom.MapRegressor(epochs=4, random_state=0).fit(X[order], y[order])
    sampled = crsom.MapRegressor(quick=True, random_state=0).fit(X[:SAMPLE], y[:SAMPLE])
    long, short = (1 - np.corrcoef(trees_alone(m, new), mean)[0, 1] ** 2 for m in (whole, sampled))
    assert long < short / 2


def test_refitting_never_raises_the_validation_loss(monkeypatch):
    def watched(forests, sample, residuals):
        steps = (
            forests,
            _newton_step(forests, sample, residuals),
            refit_leaves(forests, sample, residuals),
        )
        losses.extend(sample.loss(sample.validation_logits(step)) for step in steps)
        return steps[-1]

    monkeypatch.setattr(training, "refit_leaves", watched)
    X, losses = np.random.default_rng(0).integers(30, size=(ROWS // 4, 6)), []
    y = (X[:, 0] > 9) * (X[:, 1] > 18) + (X[:, 2] > 6) + X[:, 3:].sum(axis=1) % 7 / 200
    crsom.MapRegressor(encoder=(8,), clusters=1, random_state=0).fit(X, y)
    grown, overshot, refitted = losses
    assert refitted <= grown < overshot


def test_refitted_trees_are_monotone_and_the_same_on_any_number_of_threads():
    X, _, y = steps(ROWS // 3, 1)
    y += X[:, 0] / 3
    settings = {"monotonic_cst": [1, 0, 0, 0, 0, 0], "epochs": 4, "random_state": 0}
    one, two = (crsom.MapRegressor(n_jobs=n, **settings).fit(X, y) for n in (1, 2))
    assert_array_equal(one.predict(X[:500]), two.predict(X[:500]))
    path = [trees_alone(one, np.column_stack([[at] * 500, X[:500, 1:]])) for at in range(16)]
    assert np.diff(path, axis=0).min() >= -1e-5
    assert np.ptp(path, axis=0).mean() > 0.1


def test_the_perceptron_trains_beyond_its_trial_only_where_it_adds_to_the_trees():
    rng, full = np.random.default_rng(0), recipe.auto_epochs(ROWS // 4)
    X = rng.integers(100, size=(ROWS // 4, 6)) / 100
    smooth = np.sin(3 * X.sum(axis=1)) + rng.normal(0, 0.1, len(X))
    rough = rng.normal(size=25)[(X[:, 0] * 25).astype(int)] + rng.normal(0, 0.1, len(X))
    epochs = [
        crsom.MapRegressor(encoder=(32, 32), random_state=0).fit(X, y).history_["epoch"][-1]
        for y in (smooth, rough)
    ]
    assert epochs[0] > full / 2
    assert epochs[1] < full / 2.5


@pytest.mark.parametrize("kind", ["frame", "dask", "groups"])
def test_large_levels_get_their_means_from_every_row_unless_they_may_be_groups(kind, monkeypatch):
    monkeypatch.setattr(encoding, "INSPECTED_ROWS", SAMPLE)
    monkeypatch.setattr("crsom.fitting.replicas.sample_rows", lambda width: SAMPLE)
    rng = np.random.default_rng(0)
    level = rng.choice(40, 30_000, p=[0.99 / 39] * 39 + [0.01])
    X = pd.DataFrame({"shop": [f"s{at:02}" for at in level], "x": rng.normal(size=len(level))})
    y = pd.Series(rng.normal(size=40)[level] + rng.normal(size=len(level)))
    table, groups = (X, y), np.arange(len(y)) // 3 if kind == "groups" else None
    if kind == "dask":
        dd = pytest.importorskip("dask.dataframe")
        table = dd.from_pandas(X, npartitions=3), dd.from_pandas(y, npartitions=3)
    model = crsom.MapRegressor(epochs=0.2, clusters=1, random_state=0).fit(*table, groups=groups)
    (effects,) = model.encoding_.derived
    means = pd.Series(effects.table[:, 1], effects.levels)
    errors = (means - (y.groupby(X["shop"]).mean() - y.mean()) / y.std()).to_numpy()
    # A cluster leaves the validation rows out, and the last level is too small to be replaced.
    assert (errors[:-1].std() < 0.015) == (kind != "groups")
    assert abs(errors[39]) > 1e-3


def test_a_dask_table_is_learned_from_a_few_labelled_rows(monkeypatch):
    da = pytest.importorskip("dask.array")
    monkeypatch.setattr("crsom.fitting.replicas.sample_rows", lambda width: SAMPLE)
    monkeypatch.setattr("crsom.fitting.replicas._SHARD_CELLS", 1_000)
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    y = np.where(np.arange(len(X)) % 200 == 0, X[:, 0], np.nan)
    model = crsom.MapRegressor(random_state=0).fit(da.from_array(X, 5_000), da.from_array(y, 5_000))
    assert model.score(X, X[:, 0]) > 0.8
