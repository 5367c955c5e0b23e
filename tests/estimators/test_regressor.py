import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

from crsom import InputError, MapRegressor

X, Y = make_friedman1(1500, noise=0.5, random_state=0)
TRAIN, TEST = slice(1000), slice(1000, None)


def test_the_winners_value_alone_is_nearly_as_good_as_the_prediction():
    model = MapRegressor(random_state=0).fit(X[TRAIN], Y[TRAIN])
    score = model.score(X[TEST], Y[TEST])
    assert score > 0.95
    assert r2_score(Y[TEST], model.unit_values_[model.winner(X[TEST])]) > score - 0.03
    assert model.feature_importances_[:5].min() > model.feature_importances_[5:].max()


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_predictions_have_the_shape_of_the_target(shape):
    model = MapRegressor((4, 4), epochs=2).fit(
        X[:60], X[:60, : sum(shape) or 1].reshape(60, *shape)
    )
    assert model.predict(X[:7]).shape == (7, *shape)
    assert model.unit_values_.shape == (16, *shape)


def test_outputs_of_any_size_with_gaps_are_all_learnt():
    sizes = [1e-200, 1e200]
    gappy = np.where(np.random.default_rng(0).random((1500, 2)) < 0.3, np.nan, X[:, :2] * sizes)
    predicted = (
        MapRegressor(quick=True, random_state=0).fit(X[TRAIN], gappy[TRAIN]).predict(X[TEST])
    )
    assert r2_score(X[TEST, :2], predicted / sizes, multioutput="raw_values").min() > 0.95


def test_a_target_of_noise_is_predicted_as_its_mean():
    noise = np.random.default_rng(0).normal(size=1500)
    assert (
        MapRegressor(random_state=0).fit(X[:400], noise[:400]).score(X[TEST], noise[TEST]) > -0.03
    )


@pytest.mark.parametrize("value", [0.0, 7.3])
def test_a_constant_target_is_predicted(value):
    predicted = MapRegressor(epochs=5, random_state=0).fit(X[:50], np.full(50, value)).predict(X)
    assert predicted == pytest.approx(value, abs=1e-3)


def test_a_stream_follows_a_drifting_target():
    model = MapRegressor((8, 8), random_state=0).partial_fit(X[:300], X[:300, 0])
    for _ in range(5):
        model.partial_fit(X[TRAIN], X[TRAIN, 1])
    assert model.score(X[TEST], X[TEST, 1]) > 0.9


def test_a_stream_whose_target_starts_constant_takes_its_scale_later():
    model = MapRegressor((8, 8), random_state=0).partial_fit(X[:200], np.zeros(200))
    for _ in range(6):
        model.partial_fit(X[TRAIN], 1000 * X[TRAIN, 0])
    assert model.score(X[TEST], 1000 * X[TEST, 0]) > 0.8


def test_a_wild_chunk_is_refused_and_the_stream_goes_on():
    model = MapRegressor((8, 8), random_state=0).partial_fit(X[:300], Y[:300])
    with pytest.raises(InputError, match="a million spreads"):
        model.partial_fit(X[:300], np.full(300, 1e30))
    assert model.partial_fit(X[TRAIN], Y[TRAIN]).score(X[TEST], Y[TEST]) > 0.8
