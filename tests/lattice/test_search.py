import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

from crsom.data.pca import principal_axes
from crsom.lattice.search import Search
from crsom.runtime.threads import in_order


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("width", "units"), [(1, 2), (4, 37), (7, 400), (70, 100)])
@pytest.mark.parametrize("offset", [0, 1000])
def test_the_search_finds_the_two_nearest_units(dtype, width, units, offset):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(1500, width)) + offset).astype(dtype)
    prototypes = (rng.normal(size=(units, width)) + offset).astype(np.float32)
    search, distances = Search(prototypes, points.dtype), cdist(points, prototypes)
    nearest = search.nearest(points, 2)
    assert (nearest[0] != nearest[1]).all()
    reached = np.take_along_axis(distances, nearest.T, axis=1)
    assert_allclose(reached, np.sort(distances)[:, :2], atol=1e-2 if offset else 1e-5)
    assert_allclose(search.distance(points, nearest[0]), reached[:, 0], atol=1e-5)


def test_a_tie_goes_to_the_first_unit():
    nearest = Search(np.ones((40, 3), np.float32), np.dtype("f4")).nearest(
        np.zeros((2, 3), "f4"), 2
    )
    assert_array_equal(nearest, [[0, 0], [1, 1]])


def test_principal_axes_match_the_singular_vectors():
    points = np.random.default_rng(0).normal(size=(500, 40)) * 0.7 ** np.arange(40)
    axes, spreads = principal_axes(points.astype(np.float32), 3)
    _, sizes, expected = np.linalg.svd(points - points.mean(axis=0))
    assert_allclose(np.abs(expected[:3] @ axes), np.eye(3), atol=1e-3)
    assert_allclose(spreads, sizes[:3] / np.sqrt(500), rtol=1e-3)


def test_work_on_threads_keeps_its_order_and_gives_blas_back():
    before, names = threadpool_info(), set()

    def work(item):
        names.add(threading.current_thread().name)
        return item * 2

    assert list(in_order(work, range(50), 2)) == list(range(0, 100, 2))
    assert threading.current_thread().name not in names
    assert threadpool_info() == before
