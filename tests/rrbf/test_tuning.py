"""What tuning adds to the papers' classifiers, and their sample weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import crsom
from crsom import InputError, RRBFClassifier, SRRBFClassifier
from crsom.rrbf.output_layer import ridge_path
from crsom.rrbf.relevance import feature_relevance

both = pytest.mark.parametrize("kind", [RRBFClassifier, SRRBFClassifier])
WINE = load_wine(return_X_y=True)


def noisy(count, seed):
    """Ten columns, of which two set the odds of a class."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 10))
    return X, rng.logistic(size=count) < 1.5 * X[:, 0] - X[:, 1] - 1


def loss_over_shares(model, X, y):
    return log_loss(y, model.predict_proba(X)) / log_loss(y, np.full(len(y), y.mean()))


@both
def test_on_a_noisy_table_they_near_logistic_regression_and_keep_to_their_colours(kind):
    train, test = noisy(1500, 0), noisy(4000, 1)
    tuned, printed = (kind(tune=tune, random_state=0).fit(*train) for tune in (True, False))
    linear = loss_over_shares(LogisticRegression().fit(*train), *test)
    assert loss_over_shares(tuned, *test) < 1.05 * linear
    assert loss_over_shares(printed, *test) > 1.1 * linear
    assert crsom.metrics.map_fidelity(tuned, test[0]) > 0.93


@both
@pytest.mark.parametrize("count", [60, 800])
def test_on_pure_noise_they_predict_the_class_shares(kind, count):
    (X, _), (_, y), test = noisy(count, 0), noisy(count, 1), (noisy(4000, 2)[0], noisy(4000, 3)[1])
    model = kind(random_state=0).fit(X, y)
    assert log_loss(test[1], model.predict_proba(test[0])) < 1.01 * log_loss(
        test[1], np.full(4000, y.mean())
    )


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_duplicates_and_groups_are_kept_on_one_side_of_the_validation_split(jitter):
    groups = np.arange(600) % 150
    X = noisy(150, 0)[0][groups] + jitter * noisy(600, 1)[0]
    y, new = noisy(150, 2)[1][groups], noisy(1000, 3)[0]
    model = SRRBFClassifier(random_state=0).fit(X, y, groups=groups if jitter else None)
    assert model.predict_proba(new)[:, 1].std() < 0.05
    if jitter:  # Without the groups, a row's near copies make the noise look learnable.
        assert model.fit(X, y).predict_proba(new)[:, 1].std() > 0.1


def test_map_table_tunes_with_its_groups():
    groups = np.arange(600) % 150
    X = pd.DataFrame(noisy(150, 0)[0][groups] + 0.01 * noisy(600, 1)[0]).add_prefix("x")
    table = X.assign(y=noisy(150, 2)[1][groups], animal=groups)
    model = crsom.map_table(table, "y", model="srrbf", group="animal").model
    assert model.predict_proba(X)[:, 1].std() < 0.1


@both
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_a_small_clean_table_gets_islands_and_a_noisy_one_a_full_map(kind, load):
    X, y = load(return_X_y=True)
    assert np.mean(kind(random_state=0).fit(X, y).unit_hits_ > 0) < 0.35
    labels = np.where(np.arange(len(y)) % 3, y, (y + 1) % 3)
    assert np.mean(kind(random_state=0).fit(X, labels).unit_hits_ > 0) > 0.5


def test_relevance_finds_columns_that_matter_only_together():
    X = noisy(1000, 0)[0].astype(np.float32)
    targets = np.eye(2, dtype=np.float32)[(X[:, 3] * X[:, 7] > 0).astype(int)]
    relevance = feature_relevance(X, targets, np.ones(1000), np.random.default_rng(0))
    assert relevance[[3, 7]].min() > 2 * np.delete(relevance, [3, 7]).max()
    assert (X * relevance).var(axis=0).sum() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("softmax", [True, False])
def test_the_output_layer_minimises_the_penalised_cross_entropy(softmax):
    rng = np.random.default_rng(0)
    activations, weights = rng.random((200, 6), np.float32), rng.random(200)
    labels = (4 * activations[:, :3] + rng.gumbel(size=(200, 3))).argmax(axis=1)
    targets, shares = np.eye(3, dtype=np.float32)[labels], weights / weights.sum()
    variance = shares @ np.square(activations - shares @ activations).sum(axis=1)

    def loss(flat):
        output, thresholds = flat[:-3].reshape(6, 3), flat[-3:]
        sums = activations @ output - thresholds
        logs = (
            targets * log_softmax(sums, axis=1) if softmax else log_expit(sums * (2 * targets - 1))
        )
        return -shares @ logs.sum(axis=1) + variance / 200 * np.sum(output**2) / 2

    *_, (output, thresholds) = ridge_path(activations, targets, weights, softmax, [30, 1])
    fitted = np.append(output, thresholds).astype(float)
    assert loss(fitted) < minimize(loss, fitted).fun + 2e-3


def test_settings_that_the_user_gives_are_kept_and_the_rest_are_tuned():
    train, test = noisy(800, 0), noisy(2000, 1)
    for settings in {"grid": (5, 9)}, {"neighbourhood": (6, 1.5)}, {"scale": (0, 1)}:
        model = SRRBFClassifier(random_state=0, **settings).fit(*train)
        assert (model.grid_ == (5, 9)) == ("grid" in settings)
        assert (model.sizes_ == [1.5]) == ("neighbourhood" in settings)
        assert ("relevance" not in model.weights_) == ("scale" in settings)
        assert loss_over_shares(model, *test) < 0.85
    assert not RRBFClassifier.as_published().tune
    with pytest.raises(InputError, match="tune"):
        SRRBFClassifier(tune="yes").fit(*train)


def test_a_very_large_map_shares_output_weights_between_neighbours():
    model = SRRBFClassifier((40, 40), epochs=3, random_state=0).fit(*noisy(2500, 0))
    assert len(np.unique(model.weights_["output"], axis=0)) <= 800
    assert loss_over_shares(model, *noisy(2000, 1)) < 0.8


def test_the_codebook_is_in_the_users_units_whatever_a_columns_relevance():
    X, y = noisy(1000, 0)
    table = pd.DataFrame(100 + 10 * X).add_prefix("x")
    model = SRRBFClassifier(random_state=0).fit(table, y)
    assert model.has_codebook and np.ptp(np.log(model.weights_["relevance"])) > 1
    assert_array_equal(model.winner(model.codebook()), np.arange(len(model.prototypes_)))


@both
def test_a_tuned_network_goes_on_learning_without_losing_what_tuning_won(kind):
    def table(count, seed, levels):
        X, y = noisy(count, seed)
        return pd.DataFrame(X).add_prefix("x").assign(level=np.resize(levels, count)), y

    model, test = kind(random_state=0).fit(*table(600, 0, list("abc"))), table(3000, 1, list("ab"))
    before, width = loss_over_shares(model, *test), model.encoding_.width
    model.partial_fit(*table(2000, 2, list("abcd")))
    assert len(model.weights_["relevance"]) == width + 1
    assert loss_over_shares(model, *test) < 1.01 * before


@both
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_zero_weight_leaves_a_row_out_and_the_weights_scale_does_not_matter(kind, method):
    X, y = WINE
    weights = np.arange(len(y)) % 3 * 1.0

    def fitted(rows, weights):
        model = kind(epochs=20, random_state=0)
        return getattr(model, method)(X[rows], y[rows], sample_weight=weights[rows])

    expected = fitted(weights > 0, weights).predict_proba(X)
    for factor in 1, 1e-50, 3e50:
        assert_allclose(fitted(slice(None), factor * weights).predict_proba(X), expected)
    with pytest.raises(InputError, match="zero"):
        fitted(slice(None), 0 * weights)


@pytest.mark.parametrize("tune", [True, False])
def test_weights_set_the_odds_that_are_learned(tune):
    X, y = noisy(1000, 0)[0], np.arange(1000) % 2
    model = SRRBFClassifier((4, 4), tune=tune, random_state=0).fit(X, y, sample_weight=1 + 3 * y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.8, abs=0.01 if tune else 0.12)


def test_a_weak_signal_is_not_given_up_for_the_fidelity_of_a_flat_map():
    def table(count, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(count, 6)) + rng.normal(size=(count, 1))
        return X, rng.logistic(size=count) < X @ np.resize([0.5, -0.5], 6) + 0.4

    def gain(kind):
        models = (kind(random_state=seed).fit(*table(300, seed)) for seed in range(6))
        return 1 - np.mean([loss_over_shares(model, *table(3000, 9)) for model in models])

    assert gain(SRRBFClassifier) > gain(LogisticRegression) / 2
