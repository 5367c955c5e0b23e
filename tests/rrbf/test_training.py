"""What holds for all of the papers' estimators while they train, and afterwards."""

import _thread
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine

import crsom
from crsom import SOM, InputError, RRBFAutoencoder, RRBFClassifier, SRRBFClassifier

X, y = load_wine(return_X_y=True)


@pytest.fixture(
    params=[
        SOM(),
        SOM(mode="online"),
        RRBFClassifier(),
        RRBFAutoencoder(),
        SRRBFClassifier(),
        SRRBFClassifier([(8, 8), (6, 6)]),
    ],
    ids=str,
)
def model(request):
    return clone(request.param).set_params(random_state=0)


def assert_same_weights(one, other):
    assert one.weights_.keys() == other.weights_.keys()
    for name, weights in one.weights_.items():
        np.testing.assert_array_equal(weights, other.weights_[name])


def test_snapshots_follow_training_without_changing_it(model):
    watched = clone(model).set_params(snapshots=6).fit(X, y)
    assert_same_weights(watched, model.fit(X, y))
    assert watched.history_ == model.history_
    progress = [snapshot.progress for snapshot in watched.snapshots_]
    assert (len(progress), progress[0], progress[-1]) == (6, 0, 1)
    assert_same_weights(watched.snapshots_[-1].model, model)
    assert len({each.model.transform(X).tobytes() for each in watched.snapshots_}) >= 5


def test_the_loss_falls(model):
    loss = model.fit(X, y).history_["loss"]
    assert loss[-1] < 0.8 * loss[0]


@pytest.fixture
def ctrl_c():
    """A job that a shell starts in the background ignores Ctrl-C unless it asks for it."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield threading.Timer(0.1, _thread.interrupt_main)
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_stops_an_endless_fit_and_leaves_the_model_as_it_was(model, ctrl_c):
    before = model.fit(X, y).transform(X)
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        model.set_params(epochs=1e12).fit(X[::-1, :5], y)
    np.testing.assert_array_equal(model.transform(X), before)


def test_more_rows_leave_the_layout_in_place(model):
    before = model.partial_fit(X[::2], y[::2]).transform(X)
    prototypes = model.prototypes_
    after = model.partial_fit(X[1::2], y[1::2]).transform(X)
    assert not np.array_equal(model.prototypes_, prototypes)
    assert np.median(np.linalg.norm(after - before, axis=1)) <= 1


def test_a_loaded_model_goes_on_learning_as_the_saved_one_does(model, tmp_path):
    model.fit(X[::2], y[::2]).save(tmp_path / "model.crsom")
    loaded = crsom.load(tmp_path / "model.crsom").partial_fit(X[1::2], y[1::2])
    assert_same_weights(loaded, model.partial_fit(X[1::2], y[1::2]))


def test_sparse_and_memory_mapped_rows_give_the_same_model(model, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    model.set_params(epochs=5).fit(X, y)
    for table in (sparse.csr_array(X), np.load(tmp_path / "rows.npy", mmap_mode="r")):
        assert_same_weights(clone(model).fit(table, y), model)


@pytest.mark.parametrize(
    "setting",
    [
        {"neighbourhood": 3},
        {"neighbourhood": (3, 0)},
        {"map_rate": -1},
        {"grid": []},
        {"grid": [(4, 4), 4]},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(model, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        model.set_params(**setting).fit(X, y)


def test_a_diverging_fit_is_refused():
    with pytest.raises(InputError, match="diverged"):
        RRBFClassifier(hidden="som", map_rate=50, random_state=0).fit(X, y)


def test_the_autoencoder_reconstructs_new_rows_in_their_own_columns_and_units():
    table = pd.DataFrame(X).add_prefix("c").assign(kind=np.array(["a", "b", "c"])[y])
    train, test = table[::2], table[1::2]
    rebuilt = RRBFAutoencoder(random_state=0).fit(train).reconstruct(test)
    assert (rebuilt.kind == test.kind).mean() > 0.95
    numbers = test.drop(columns="kind")
    assert (((rebuilt[numbers.columns] - numbers) ** 2).mean() / numbers.var()).mean() < 0.5
