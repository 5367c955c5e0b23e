"""What every estimator promises."""

import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

import crsom
from crsom.runtime.training_log import TrainingLog

pytestmark = pytest.mark.usefixtures("no_notes")

REPEATED_ROWS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "weights set how often rows are drawn"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_pass(make):
    check_estimator(make(epochs="auto"), expected_failed_checks=REPEATED_ROWS)


def test_rows_are_placed_without_their_labels(make, raw_table):
    assert_array_equal(
        make().fit_transform(*raw_table), make().fit(*raw_table).transform(raw_table[0])
    )


def test_a_row_lies_in_its_winners_cell(make, raw_table):
    model = make(grid=(5, 7), topology="hexagonal").fit(*raw_table)
    gaps = model.transform(raw_table[0])[:, None] - model.geometry_.coordinates
    assert_array_equal(np.linalg.norm(gaps, axis=2).argmin(axis=1), model.winner(raw_table[0]))


def test_gaps_empty_rows_and_new_categories_give_finite_results(make, raw_table):
    X, y = raw_table
    X = X.assign(empty=np.nan).mask(np.random.default_rng(0).random((120, 6)) < 0.1)
    X.iloc[0] = None
    assert np.isfinite(make().fit(X, y).novelty(X.assign(colour="mauve"))).all()


@pytest.mark.parametrize("count", [2, 20])
def test_a_few_rows_on_many_units_for_one_epoch_give_a_finite_model(make, count):
    X = np.random.default_rng(0).normal(size=(count, 3))
    model = make(grid=(10, 10), epochs=1).fit(X, np.arange(count) % 2)
    assert np.isfinite(model.prototypes_).all()
    assert np.isfinite(getattr(model, "unit_proba_", 0)).all()


def test_an_all_constant_table_is_refused(make):
    with pytest.raises(crsom.InputError, match="No column is left"):
        make().fit(np.ones((10, 3)), np.arange(10) % 2)


def test_the_seed_decides_the_model_whatever_the_threads_and_snapshots(make):
    X = np.random.default_rng(0).normal(size=(20_000, 60)).astype(np.float32)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    one = make(grid=(6, 6), epochs=1, n_jobs=1).fit(X, X[:, 0] > 0)
    two = make(grid=(6, 6), epochs=1, n_jobs=2, snapshots=4).fit(X, X[:, 0] > 0)
    assert_array_equal(one.transform(X), two.transform(X))
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert [two.snapshots_[0].progress, two.snapshots_[-1].progress] == [0, 1]
    assert_array_equal(two.snapshots_[-1].model.winner(X), one.winner(X))


def test_an_interrupted_fit_leaves_the_model_as_it_was(make, raw_table, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    model = make().fit(*raw_table)
    before = model.novelty(raw_table[0])
    monkeypatch.setattr(TrainingLog, "record", interrupt)
    for method in model.fit, model.partial_fit:
        with pytest.raises(KeyboardInterrupt):
            method(raw_table[0].iloc[:50], raw_table[1][:50])
        assert_array_equal(model.novelty(raw_table[0]), before)


def test_a_sparse_matrix_is_never_made_dense(make):
    X = sparse.random(40_000, 2_000, 0.001, "csr", np.float32, np.random.default_rng(0))
    model = make(grid=(3, 3), epochs=0.05)
    tracemalloc.start()
    model.fit(X, np.arange(40_000) % 2).winner(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 2_000 * 4


def fitted_positions(_):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 60)))
    model = crsom.MapClassifier(epochs=0.5, n_jobs=2, random_state=0)
    return model.fit(X, X[0] > 0).transform(X)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_workers_get_the_same_model():
    expected = fitted_positions(0)
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(fitted_positions, range(2)))
    if hasattr(os, "fork"):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            found += pool.map_async(fitted_positions, [0]).get(120)
    for positions in found:
        assert_array_equal(positions, expected)


def test_it_works_without_the_extras_and_with_nowhere_to_cache_kernels():
    script = """
import sys
class NoExtras:
    def find_spec(self, name, *_):
        if name in ("torch", "dask", "distributed"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoExtras())
from numba.core import caching
caching.CacheImpl._locator_classes = []  # what Numba is left with when no folder is writable
import crsom
crsom.SOM((2, 2), epochs=1).fit([[0], [1], [2]])
try:
    crsom.torch
except ImportError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "torch extra" in done.stdout
