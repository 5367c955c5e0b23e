import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import crsom
from crsom.runtime.records import from_state, record, to_state


def outputs(model, X):
    methods = ("transform", "winner", "novelty", "predict", "predict_proba")
    return [getattr(model, name)(X) for name in methods if hasattr(model, name)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory, wine_table):
    path = tmp_path_factory.mktemp("model") / "wine.crsom"
    crsom.MapClassifier(epochs=5, random_state=0).fit(*wine_table).save(path)
    return path


def rewritten(path, folder, name, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(folder / "other.crsom", "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return folder / "other.crsom"


@settings(
    max_examples=3,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    grid=st.tuples(st.sampled_from([2, 4, 6]), st.integers(1, 7)),
    topology=st.sampled_from(["rectangular", "hexagonal"]),
    wrap=st.booleans(),
    scale=st.sampled_from(["auto", (0, 1)]),
)
def test_any_model_survives_saving_and_trains_on(
    make, raw_table, tmp_path, grid, topology, wrap, scale
):
    X, y = raw_table
    model = make(grid=grid, topology=topology, wrap=wrap, scale=scale).fit(X, y)
    model.save(tmp_path / "m.crsom")
    for again in crsom.load(tmp_path / "m.crsom"), pickle.loads(pickle.dumps(model)):
        assert again.get_params() == model.get_params()
        assert again.history_ == model.history_
        for actual, expected in zip(outputs(again, X), outputs(model, X), strict=True):
            assert_array_equal(actual, expected, strict=True)
        trained_on = outputs(again.partial_fit(X, y), X)
        assert not all(map(np.array_equal, trained_on, outputs(model, X)))


def test_a_new_process_predicts_the_same(saved, wine_table, tmp_path):
    script = (
        "import sys, crsom, numpy; from sklearn.datasets import load_wine;"
        "numpy.save(sys.argv[2], crsom.load(sys.argv[1]).predict_proba(load_wine().data))"
    )
    subprocess.run([sys.executable, "-c", script, saved, tmp_path / "p.npy"], check=True)
    assert_array_equal(np.load(tmp_path / "p.npy"), crsom.load(saved).predict_proba(wine_table[0]))


def test_neither_a_file_nor_a_pickle_grows_with_a_streams_rows(tmp_path):
    X = np.random.default_rng(0).normal(size=(15_000, 40))
    model, sizes = crsom.MapClassifier(epochs=1, random_state=0), []
    for rows in X[:2_000], X:
        model.partial_fit(rows, rows[:, 0] > 0).save(tmp_path / "m.crsom")
        model.contributions(rows[:1])  # This fills a cache of a fixed size.
        sizes.append([(tmp_path / "m.crsom").stat().st_size, len(pickle.dumps(model))])
    assert np.diff(sizes, axis=0).max() < 5_000  # The clusters' rules vary in length.


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_file_cut_short_or_with_a_flipped_bit_is_refused(saved, tmp_path, share):
    content = bytearray(saved.read_bytes())
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with zipfile.ZipFile(saved) as file:  # Some bytes of a header are never read.
        member = file.infolist()[int(share * len(file.infolist()))]
    content[member.header_offset + len(member.FileHeader()) + member.compress_size // 2] ^= 4
    (tmp_path / "flipped").write_bytes(content)
    for name in "cut", "flipped":
        with pytest.raises(crsom.InputError, match="damaged or cut short"):
            crsom.load(tmp_path / name)


def test_foreign_and_missing_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=np.ones(3))
    (tmp_path / "pickle").write_bytes(pickle.dumps({}))
    for name in "arrays.npz", "pickle":
        with pytest.raises(crsom.InputError, match="not a crsom model"):
            crsom.load(tmp_path / name)
    with pytest.raises(crsom.InputError, match="no model file"):
        crsom.load(tmp_path / "absent")


def test_a_newer_file_asks_for_an_upgrade(saved, tmp_path):
    def newer(text):
        return json.dumps(json.loads(text) | {"version": 99})

    with pytest.raises(crsom.InputError, match=r"version 99.*Upgrade"):
        crsom.load(rewritten(saved, tmp_path, "model.json", newer))


@pytest.mark.parametrize(
    ("shape", "length", "message"),
    [((10**7, 10**7), 64, "claims a size"), ((4, 4), 64, "does not fit its weights")],
)
def test_arrays_of_an_absurd_or_wrong_size_are_refused(saved, tmp_path, shape, length, message):
    entry = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(entry, header)
    content = entry.getvalue() + bytes(length)
    with pytest.raises(crsom.InputError, match=message):
        crsom.load(rewritten(saved, tmp_path, "network.weights.prototypes.npy", lambda _: content))


def test_a_full_disk_leaves_the_old_file_whole(saved, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    model, path = crsom.load(saved), tmp_path / "m.crsom"
    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def _set(tree, path, value):
    """Change or, for None, delete one entry in the state of a model.json."""
    for key in path[:-1]:
        tree = dict(tree.get("dict", tree))[key]
    kept = [pair for pair in tree["dict"] if pair[0] != path[-1]]
    tree["dict"] = kept if value is None else [*kept, [path[-1], value]]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["target", "labels"], None, "labels is missing"),
        (["target", "labels"], {"labels": ["a", "b"]}, "does not fit"),
        (["network", "slope"], float("nan"), "slope is nan"),
        (["network", "grid", "rows"], "12", "rows is '12'"),
        (["encoding", "gapped"], [99], "does not fit"),
    ],
)
def test_a_file_with_missing_or_impossible_state_is_refused(saved, tmp_path, path, value, message):
    def change(text):
        _set((header := json.loads(text))["state"], path, value)
        return json.dumps(header)

    with pytest.raises(crsom.InputError, match=message):
        crsom.load(rewritten(saved, tmp_path, "model.json", change))


def test_a_subclass_is_refused_when_it_is_saved(wine_table, tmp_path):
    class Mine(crsom.SOM):
        pass

    with pytest.raises(crsom.InputError, match="could not make a Mine"):
        Mine((2, 2)).fit(wine_table[0]).save(tmp_path / "m.crsom")
    assert not list(tmp_path.iterdir())


def test_a_renamed_attribute_keeps_its_name_in_the_file():
    @record("rows columns")
    class Before:
        rows: int
        columns: int

    @record("rows=height columns=width")
    class After:
        width: int
        height: int

    assert from_state(After, to_state(Before(2, 3)), "grid") == After(width=3, height=2)
    assert to_state(After(width=3, height=2)) == {"rows": 2, "columns": 3}
    with pytest.raises(TypeError, match="height"):

        @record("rows")
        class Unnamed:
            height: int


def test_a_pickle_holds_no_table_that_predicting_has_cached(wine_table, tmp_path):
    (X, y), model = wine_table, crsom.MapClassifier(random_state=0)
    model.fit(X, y).save(tmp_path / "m.crsom")
    fresh = len(pickle.dumps(crsom.load(tmp_path / "m.crsom")))
    outputs(model, X), model.contributions(X)
    assert len(pickle.dumps(model)) < 1.1 * fresh
