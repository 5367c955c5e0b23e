"""On a real cluster: two worker processes on loopback, with partitions sorted by class."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1

import crsom
from crsom.data.pairing import paired
from crsom.fitting import replicas
from crsom.runtime.training_log import TrainingLog

distributed = pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

ALL = make_classification(
    16_000, 12, n_informative=8, n_classes=4, class_sep=2.5, flip_y=0, random_state=0
)
ORDER = np.argsort(ALL[1][:8000], kind="stable")
X, Y, X_TEST, Y_TEST = ALL[0][ORDER], ALL[1][ORDER], ALL[0][8000:], ALL[1][8000:]


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def one_process():
    return crsom.MapClassifier(quick=True, random_state=0).fit(X, Y).score(X_TEST, Y_TEST)


@pytest.fixture
def small_sample(monkeypatch):
    """Makes these tables larger than one worker's sample, so that replicas train, in few rounds."""
    monkeypatch.setattr(replicas, "sample_rows", lambda width: 3_000)
    monkeypatch.setattr(replicas, "_FEWEST_ROUNDS", 12)


def spread(array):
    return da.from_array(array, chunks=(1000, *array.shape[1:]))


@pytest.mark.usefixtures("small_sample")
def test_replicas_match_one_process_and_no_rows_reach_the_client(client, one_process, monkeypatch):
    def guarded(values):
        assert os.getpid() != home, "rows were computed on the client"
        return values

    home, fetched, gather = os.getpid(), [], client.gather
    monkeypatch.setattr(
        client, "gather", lambda *a, **k: fetched.append(gather(*a, **k)) or fetched[-1]
    )
    table = spread(X).map_blocks(guarded, meta=X[:0])
    model = crsom.MapClassifier(quick=True, random_state=0).fit(table, spread(Y))
    monkeypatch.undo()
    assert model.score(X_TEST, Y_TEST) >= one_process - 0.005
    sent = distributed.protocol.pickle.dumps(fetched, protocol=4)
    assert model.prototypes_[0].tobytes() in sent
    assert not any(row[:1].tobytes() in sent for row in X[::400])

    lazy = model.predict(spread(X_TEST))
    assert isinstance(lazy, da.Array)
    assert_array_equal(lazy.compute(), model.predict(X_TEST))
    assert_allclose(model.novelty(spread(X_TEST)).compute(), model.novelty(X_TEST))


@pytest.mark.usefixtures("small_sample")
def test_a_worker_may_be_lost_in_the_middle(client, one_process, monkeypatch):
    record, victims = TrainingLog.record, list(client.run(os.getpid).values())[:1]

    def kill_once(log, epoch, **measures):
        record(log, epoch, **measures)
        if victims and epoch > 10:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(TrainingLog, "record", kill_once)
    before = set(client.nthreads())
    model = crsom.MapClassifier(quick=True, random_state=0).fit(spread(X), spread(Y))
    assert not before <= set(client.nthreads())
    assert model.score(X_TEST, Y_TEST) >= one_process - 0.005
    client.wait_for_workers(2, 60)


def test_a_raw_dataframe_with_an_empty_partition(client):
    numbers, y = make_friedman1(3000, random_state=0)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(kind=["a", "b", "c"] * 1000)
    frame["y"] = y + 5 * (frame["kind"] == "b")
    table = dd.from_pandas(frame, npartitions=6).map_partitions(lambda part: part.loc[500:])
    model = crsom.MapRegressor(quick=True, random_state=0).fit(table.drop(columns="y"), table["y"])
    assert model.score(frame[:500], frame["y"][:500]) > 0.95
    assert_allclose(model.transform(table).compute(), model.transform(frame[500:]))


def test_rows_keep_their_targets_through_shuffles_from_peer_to_peer(client):
    frame = pd.DataFrame({"key": range(800), "x": X[:800, 0], "y": 3 * X[:800, 0]})
    sides = frame, frame[["key"]][::-1]
    merged = dd.merge(*(dd.from_pandas(side, npartitions=4) for side in sides), on="key")
    rechunked = da.from_array(frame[["x"]].to_numpy(), 100).rechunk(150, method="p2p")
    for table, y in (merged[["x"]], merged["y"]), (rechunked, frame["y"]):
        own, (cut,) = paired(table, {"y": y})
        rows, targets = client.compute([own.blocks, cut], sync=True)
        assert_allclose(np.concatenate(targets), 3 * np.concatenate(rows)[:, 0])
    with pytest.raises(crsom.InputError, match="same Dask shuffle"):
        paired(merged[["x"]], {"y": frame["y"]})


def test_the_batch_som_equals_the_one_trained_in_one_process(client):
    local = crsom.SOM((8, 8), epochs=3, random_state=0).fit(X)
    remote = crsom.SOM((8, 8), epochs=3, random_state=0).fit(spread(X))
    assert_allclose(remote.prototypes_, local.prototypes_, atol=1e-3)


def test_a_model_that_cannot_be_distributed_refuses_to_gather_the_rows(client):
    for model in crsom.RRBFClassifier(), crsom.SOM(mode="online"):
        with pytest.raises(crsom.InputError, match="Dask"):
            model.fit(spread(X), spread(Y))


def test_a_lazy_prediction_is_that_of_the_model_as_it_was(client):
    model = crsom.MapClassifier((4, 4), epochs=1, random_state=0).fit(X[::20], Y[::20])
    lazy, expected = model.predict(spread(X)), model.predict(X)
    model.fit(X[::20], 3 - Y[::20])
    assert_array_equal(lazy.compute(), expected)
