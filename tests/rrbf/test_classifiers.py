import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.model_selection import cross_val_score, train_test_split

import crsom
from crsom import SOM, DataWarning, InputError, RRBFClassifier, SRRBFClassifier
from crsom.evaluate.separation import semantic_relevance_index
from crsom.lattice.online_rule import Learner
from crsom.rrbf import floating_teacher

pytestmark = pytest.mark.filterwarnings("ignore:Left out of the model")
both = pytest.mark.parametrize("kind", [RRBFClassifier, SRRBFClassifier])
IRIS, WINE, DIGITS = (load(return_X_y=True) for load in (load_iris, load_wine, load_digits))


def median_sri(model, X, y, runs=7):
    places = (model.set_params(random_state=seed).fit(X, y).transform(X) for seed in range(runs))
    return np.median([semantic_relevance_index(X, y, each, scale=(0, 1)) for each in places])


@both
@pytest.mark.parametrize(("data", "floor"), [(IRIS, 0.93), (WINE, 0.93), (DIGITS, 0.9)])
def test_the_defaults_are_accurate_on_raw_tables(kind, data, floor):
    assert cross_val_score(kind(random_state=0), *data).mean() >= floor


@both
def test_the_defaults_learn_on_784_columns(kind):
    X, y = make_blobs(600, 784, centers=10, cluster_std=25, random_state=0)
    model = kind((10, 10), epochs=10, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.9


@both
@pytest.mark.parametrize("data", [IRIS, WINE])
def test_the_defaults_separate_classes_twice_as_well_as_a_som(kind, data):
    assert median_sri(kind(), *data) > 2 * median_sri(SOM(), *data)


def test_the_published_setting_comes_within_a_factor_of_two_of_table_one_on_wine():
    # One stray row changes a run's SRI severalfold, so the median needs many runs.
    assert 22.88 / 2 < median_sri(RRBFClassifier.as_published(), *WINE, runs=41) < 22.88 * 2


def test_the_published_setting_has_the_papers_size_and_schedule_and_takes_overrides():
    model = RRBFClassifier.as_published(hidden="som", map_rate=0.1).fit(*WINE)
    assert (model.grid_, model.hidden, model.map_rate) == ((13, 13), "som", 0.1)
    assert model.history_["epoch"][-1] == pytest.approx(30_000 / 178)
    assert model.sizes_ == pytest.approx([0.01])


def test_the_baselines_maps_owe_nothing_to_the_labels():
    X, y = IRIS
    for hidden, same in [("som", True), ("random", True), ("crsom", False)]:
        maps = [
            RRBFClassifier(hidden=hidden, snapshots=2, random_state=0).fit(X, labels)
            for labels in (y, np.roll(y, 25))
        ]
        assert np.array_equal(maps[0].prototypes_, maps[1].prototypes_) == same
        start = maps[0].snapshots_[0].model.prototypes_
        assert np.array_equal(start, maps[0].prototypes_) == (hidden == "random")


@both
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("wrap", [False, True])
def test_the_colour_under_a_row_is_its_prediction_on_any_grid(kind, topology, wrap):
    X, X_test, y, y_test = train_test_split(*WINE, random_state=0)
    model = kind((8, 11), topology=topology, wrap=wrap, random_state=0).fit(X, y)
    colours = model.unit_proba_
    np.testing.assert_allclose(colours.sum(axis=1), 1)
    assert np.mean(colours.argmax(axis=1)[model.winner(X_test)] == model.predict(X_test)) > 0.95
    assert model.score(X_test, y_test) > 0.9


@both
def test_rows_without_a_label_are_left_out_with_a_warning(kind):
    X, y = IRIS
    labels = np.array(["a", "b", "c"], object)[y]
    labels[::3] = None
    with pytest.warns(DataWarning, match="50 of 150 rows"):
        model = kind(random_state=0).fit(X, labels)
    kept = np.arange(150) % 3 > 0
    expected = kind(random_state=0).fit(X[kept], labels[kept])
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


@both
def test_digits_in_ten_chunks_come_within_two_points_of_one_fit(kind):
    X, X_test, y, y_test = train_test_split(*DIGITS, random_state=0)
    streamed = kind(random_state=0)
    for chunk in np.array_split(np.arange(len(y)), 10) * 15:
        streamed.partial_fit(X[chunk], y[chunk], classes=range(10))
    whole = kind(random_state=0).fit(X, y)
    assert streamed.score(X_test, y_test) > whole.score(X_test, y_test) - 0.02


def test_a_stream_refuses_a_new_class_and_stays_as_it_was():
    X, y = IRIS
    model = RRBFClassifier(random_state=0).partial_fit(X[:100], y[:100])
    before = model.predict_proba(X)
    with pytest.raises(InputError, match="not among the classes"):
        model.partial_fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_each_layer_of_a_stack_is_a_map_that_predicts_as_the_whole_network_does():
    X, X_test, y, y_test = train_test_split(*WINE, random_state=0)
    model = SRRBFClassifier([(12, 12), (8, 8)], snapshots=2, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.9
    np.testing.assert_array_equal(model.layer(-1).winner(X), model.winner(X))
    for depth, shape in enumerate([(144, 13), (64, 144)]):
        layer = model.layer(depth)
        assert (layer.prototypes_.shape, layer.has_codebook) == (shape, depth == 0)
        assert layer.snapshots_[0].model.prototypes_.shape == shape
        np.testing.assert_allclose(layer.predict_proba(X_test), model.predict_proba(X_test))
        hits = np.bincount(layer.winner(X), minlength=shape[0])
        np.testing.assert_array_equal(layer.unit_hits_, hits)
        assert np.mean(layer.unit_proba_.argmax(axis=1)[layer.winner(X)] == model.predict(X)) > 0.9
        assert len(crsom.explore(layer, X_test, y_test).units) == shape[0]
    with pytest.raises(InputError, match="layer"):
        model.layer(2)


def test_under_the_floating_teacher_the_rrbf_moves_its_nearest_units_as_a_som_does():
    X, y = IRIS
    settings = {"start": "spread", "neighbourhood": (2, 1), "epochs": 1, "random_state": 0}
    model = RRBFClassifier((5, 5), **settings).fit(X, y)
    # Trained weights are nearly singular, since one class's error is the others' reversed.
    model.weights_["output"] = np.random.default_rng(0).normal(0, 1, (25, 3)).astype(np.float32)
    target, units = floating_teacher(model, X[70:71])
    assert units[0] == model.winner(X[70:71])

    def moves(regulates):
        output_layer = model.weights_["output"], model.weights_["thresholds"]
        learner = Learner(model.layers_, *output_layer, regulates=regulates)
        point = model.encoding_.encode(model.read(X), slice(70, 71))
        learner.learn(point, target[None], np.array([model.sizes_]), np.array([0.1]))
        return learner.layers[0].prototypes - model.prototypes_

    np.testing.assert_allclose(moves(True)[units], moves(False)[units], atol=1e-5)
    assert not np.allclose(moves(True), moves(False), atol=1e-3)
