import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import procrustes
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crsom import InputError, MapClassifier, metrics
from crsom.datasets import make_churn

pytestmark = pytest.mark.usefixtures("no_notes")


def similarity(first, second):
    return 1 - procrustes(first, second)[2]


@pytest.fixture(scope="module")
def digits(digits_table):
    return train_test_split(*digits_table, random_state=0, stratify=digits_table[1])


@pytest.fixture(scope="module")
def digits_model(digits):
    with pytest.warns(UserWarning, match="constant"):
        return MapClassifier(random_state=0).fit(digits[0], digits[2])


def test_the_map_is_accurate_ordered_and_is_the_model(digits_model, digits):
    _, X, _, y = digits
    assert digits_model.score(X, y) >= 0.97
    assert metrics.map_fidelity(digits_model, X) >= 0.97
    assert metrics.topographic_error(digits_model, X) <= 0.1
    assert 1 <= np.mean(metrics.territory_counts(digits_model)) <= 1.2


def test_random_labels_get_no_confidence():
    rng = np.random.default_rng(0)
    model = MapClassifier(random_state=0).fit(rng.normal(size=(400, 50)), rng.integers(2, size=400))
    assert model.predict_proba(rng.normal(size=(500, 50))).max(axis=1).mean() < 0.6


def test_noise_columns_cost_little_and_rank_last(wine_table):
    rng, y = np.random.default_rng(0), np.arange(1150) % 3
    wines = wine_table[0].groupby(wine_table[1])
    X = rng.normal(wines.mean().to_numpy()[y], wines.std().to_numpy()[y])
    X = np.hstack([X, rng.normal(size=(len(X), 100))])
    model = MapClassifier(random_state=0).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) >= 0.95
    importances = model.feature_importances_
    assert importances.shape == (113,)
    assert np.argsort(-importances)[:5].max() < 13


def test_a_class_of_one_in_a_hundred_has_a_territory_and_honest_odds():
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.01
    X = rng.normal(size=(6000, 5)) + 2 * y[:, None]
    model = MapClassifier(random_state=0).fit(X[:3000], y[:3000])
    odds = model.predict_proba(X[3000:])
    assert metrics.territory_counts(model)[True] >= 1
    assert log_loss(y[3000:], odds) < log_loss(y[3000:], np.full(3000, y.mean())) / 2
    assert odds[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)


def test_weights_move_the_odds_as_repeating_rows_would():
    X, y = np.random.default_rng(0).normal(size=(900, 2)), np.arange(900) % 4 == 0
    weights = np.where(y, 9.0, 1)
    for model, share in [
        (MapClassifier(random_state=0).fit(X, y), 0.25),
        (MapClassifier(class_weight="balanced", random_state=0).fit(X, y), 0.5),
        (MapClassifier(class_weight={True: 9}, random_state=0).fit(X, y), 0.75),
        (MapClassifier(random_state=0).fit(X, y, sample_weight=weights), 0.75),
    ]:
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(share, abs=0.04)


def test_rows_of_zero_weight_teach_nothing():
    X, y = make_blobs(300, centers=2, random_state=1)
    weights = np.arange(300) < 100
    model = MapClassifier(random_state=0).fit(X, np.where(weights, y, 1 - y), sample_weight=weights)
    assert model.score(X, y) > 0.98


def test_groups_stop_near_copies_from_passing_for_skill():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 6
    X = rng.normal(size=(100, 20))[groups] + 0.01 * rng.normal(size=(600, 20))
    y, new = rng.integers(2, size=100)[groups], rng.normal(size=(300, 20))
    models = (MapClassifier(random_state=0).fit(X, y, groups=g) for g in (None, groups))
    ungrouped, grouped = (model.predict_proba(new).max(axis=1).mean() for model in models)
    assert grouped < 0.7 < ungrouped


def test_compactness_draws_classes_into_islands(wine_table):
    X, y = wine_table
    models = [MapClassifier(compactness=c, random_state=0).fit(X, y) for c in (0, 0.4, 1)]
    used = [len(set(model.winner(X))) for model in models]
    assert used[0] > 1.5 * used[1] > 3 * used[2]
    assert min(model.score(X, y) for model in models) > 0.97


@pytest.mark.parametrize("scale", ["auto", None])
def test_without_an_encoder_the_prototypes_are_rows_in_the_users_units(scale):
    X, y = make_blobs(300, centers=[[100, 0], [160, 0], [130, 50]], cluster_std=8, random_state=0)
    X = pd.DataFrame(X, columns=["a", "b"])
    model = MapClassifier(encoder=None, scale=scale, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.98
    assert np.abs(model.codebook().to_numpy()[model.winner(X)] - X).mean().max() < 5


def test_a_warm_start_keeps_the_layout(digits_model, digits):
    X, X_test, y, y_test = digits
    model = MapClassifier(warm_start=True, quick=True, random_state=0).fit(X[:150], y[:150])
    before, score = model.transform(X), model.score(X_test, y_test)
    warm, cold = model.fit(X, y).transform(X), digits_model.transform(X)
    assert similarity(before, warm) > 0.7
    assert np.abs(warm - before).mean() < np.abs(cold - before).mean() / 2
    assert model.score(X_test, y_test) > score + 0.02
    assert np.diff(model.history_["epoch"]).min() > 0


def test_twice_the_epochs_give_a_similar_layout():
    X = make_churn(1_500).drop(columns="customer")
    y = X.pop("churn")
    models = (MapClassifier(epochs=epochs, quick=True, random_state=0) for epochs in (30, 60))
    short, long = (model.fit_transform(X, y) for model in models)
    assert similarity(short, long) > 0.9


def test_a_class_left_out_of_training_is_novel(digits):
    X, X_test, y, y_test = digits
    novelty = MapClassifier(quick=True, random_state=0).fit(X[y != 4], y[y != 4]).novelty(X_test)
    assert roc_auc_score(y_test == 4, novelty) > 0.85


def test_unlabelled_rows_cost_nothing_when_labels_are_few(digits):
    X, X_test, y, y_test = digits
    gains = []
    for seed in range(5):
        few = train_test_split(np.arange(len(y)), train_size=100, stratify=y, random_state=seed)[0]
        labels = np.full(len(y), None)
        labels[few] = y[few]
        with_rest = MapClassifier(random_state=seed).fit(X, labels)
        without = MapClassifier(random_state=seed).fit(X[few], y[few])
        assert with_rest.unit_hits_.sum() == len(X)
        gains.append(with_rest.score(X_test, y_test) - without.score(X_test, y_test))
    assert np.mean(gains) > -0.01


def test_pixels_do_not_pass_for_codes_when_rows_are_few(digits):
    X, _, y, _ = digits
    assert not MapClassifier(epochs=1, random_state=0).fit(X[:100], y[:100]).encoding_.derived


def test_minus_one_is_a_class_unless_the_user_says_otherwise():
    X, y = np.arange(12.0)[:, None], [-1, 0, 1] * 4
    assert MapClassifier(epochs=1).fit(X, y).classes_.tolist() == [-1, 0, 1]
    assert MapClassifier(epochs=1, unlabelled=-1).fit(X, y).classes_.tolist() == [0, 1]
    labels = ["None", "NA", None, np.nan, " ", "NA"] * 2
    assert MapClassifier(epochs=1).fit(X, labels).classes_.tolist() == ["NA", "None"]


def test_ten_chunks_passed_over_repeatedly_come_near_one_fit(digits_model, digits):
    X, X_test, y, y_test = digits
    model, layouts = MapClassifier(random_state=0), []
    for _ in range(5):
        for chunk in np.array_split(np.arange(len(y)), 10):
            model.partial_fit(X[chunk], y[chunk], classes=range(10))
        layouts.append(model.transform(X_test))
    assert model.score(X_test, y_test) >= digits_model.score(X_test, y_test) - 0.02
    assert similarity(layouts[0], layouts[-1]) > 0.9


def test_a_stream_takes_up_a_late_class_and_a_column_that_starts_to_vary():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)) * (np.arange(3000)[:, None] >= [0, 300])
    y = np.where(X[:, 1] > 0.7, "late", np.where(X[:, 0] > 0, "a", "b"))
    model = MapClassifier(random_state=0)
    for chunk in np.split(np.arange(3000), 10):
        model.partial_fit(X[chunk], y[chunk], classes=["a", "b", "late"])
    assert model.score(X, y) > 0.95
    with pytest.raises(InputError, match="'other' are not among the classes"):
        model.partial_fit(X[:1], ["other"])


def test_it_works_in_a_grid_search_with_text_labels(wine_table):
    X, y = wine_table[0], wine_table[1].map({0: "a", 1: "b", 2: "c"})
    pipeline = make_pipeline(StandardScaler(), MapClassifier(epochs=20, random_state=0))
    search = GridSearchCV(pipeline, {"mapclassifier__grid": [(4, 4), (6, 6)]}, cv=2).fit(X, y)
    odds = search.predict_proba(X)
    assert_allclose(odds.sum(axis=1), 1)
    assert_array_equal(search.classes_[odds.argmax(axis=1)], search.predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"compactness": 2}, "compactness must be a number from 0 to 1"),
        ({"encoder": "deep"}, "encoder must be"),
        ({"epochs": 0}, "epochs must be"),
        ({"scale": "standard"}, "scale must be"),
        ({"class_weight": {"x": 2}}, "class_weight has 'x'"),
    ],
)
def test_a_bad_setting_is_named(wine_table, settings, message):
    with pytest.raises(InputError, match=message):
        MapClassifier(**settings).fit(*wine_table)


def test_a_label_that_follows_from_one_category_is_learnt():
    shop = np.arange(600) % 100
    X, y = pd.DataFrame({"shop": [f"s{n}" for n in shop]}), shop % 3
    assert MapClassifier(random_state=0).fit(X, y).score(X, y) > 0.98


def test_rows_one_at_a_time_do_not_undo_a_fit(digits_model, digits):
    X, X_test, y, y_test = digits
    model = copy.deepcopy(digits_model)
    for row in range(20):
        model.partial_fit(X[[row]], y[[row]])
    assert model.score(X_test, y_test) >= digits_model.score(X_test, y_test) - 0.02


def test_confidence_follows_the_labels_through_warm_starts_and_a_first_chunk():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 600, 20))
    noise = rng.integers(2, size=600)
    model = MapClassifier(warm_start=True, random_state=0)
    for fitted in model.fit(X, noise).fit(X, noise), clone(model).partial_fit(X, noise):
        assert fitted.predict_proba(new).max(axis=1).mean() < 0.6
    assert log_loss(new[:, 0] > 0, model.fit(X, X[:, 0] > 0).predict_proba(new)) < 0.25
    with pytest.raises(InputError, match="keep its grid"):
        model.set_params(grid=(3, 3)).fit(X, noise)


def test_wild_rows_of_zero_weight_do_not_set_the_scale(wine_table):
    X, y = wine_table
    model = MapClassifier(random_state=0).fit(
        pd.concat([X, X * 1e3]), np.tile(y, 2), sample_weight=np.repeat([1, 0], len(y))
    )
    assert model.score(X, y) > 0.98


def test_a_stream_sorted_by_class_is_learnt(digits):
    X, X_test, y, y_test = digits
    model = MapClassifier(random_state=0)
    for chunk in np.array_split(np.argsort(y, kind="stable"), 10):
        model.partial_fit(X[chunk], y[chunk], classes=range(10))
    assert model.score(X_test, y_test) > 0.85


def test_the_score_leaves_out_rows_without_a_label(digits_model, digits):
    _, X, _, y = digits
    gappy = [None] * 100 + y[100:].tolist()
    assert digits_model.score(X, gappy) == digits_model.score(X[100:], y[100:])
