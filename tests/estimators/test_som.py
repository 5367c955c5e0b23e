import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

from crsom import SOM
from crsom.lattice.batch_rule import Statistics
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.metrics import quantization_error, topographic_error


@pytest.mark.parametrize("grid", [Grid(4, 5), Grid(4, 5, "hexagonal", wrap=True)], ids=str)
def test_a_batch_round_takes_neighbourhood_means_from_statistics_that_add_up(grid):
    rng = np.random.default_rng(0)
    rows, prototypes = rng.random((90, 3), np.float32), rng.random((20, 3), np.float32)
    distances = np.linalg.norm(rows[:, None] - prototypes, axis=2)
    shares = np.exp(-(grid.distance(np.arange(20)[:, None], distances.argmin(axis=1)) ** 2) / 1.5)
    statistics = Statistics.of(rows[:25], prototypes) + Statistics.of(rows[25:], prototypes)
    moved = statistics.moved(prototypes, Neighbourhood(grid, 1.5))
    np.testing.assert_allclose(moved, shares @ rows / shares.sum(axis=1)[:, None], atol=1e-5)
    assert statistics.distance == pytest.approx(distances.min(axis=1).sum(), rel=1e-5)


@pytest.mark.parametrize("mode", ["batch", "online"])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_a_map_unfolds_over_a_square(mode, topology):
    X = np.random.default_rng(0).random((3000, 2))
    model = SOM((10, 10), mode=mode, topology=topology, scale=None, random_state=0).fit(X)
    assert topographic_error(model, X) < 0.1
    assert quantization_error(model, X) < 0.048  # a perfect lattice has 0.038


@pytest.mark.parametrize("mode", ["batch", "online"])
def test_a_wrapped_chain_closes_round_a_ring(mode):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 1000)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    chain = SOM((1, 24), mode=mode, wrap=True, scale=None, random_state=0).fit(X).prototypes_
    assert np.linalg.norm(chain - np.roll(chain, 1, axis=0), axis=1).max() < 0.45


def test_the_batch_map_is_the_same_on_one_thread_or_two():
    X, _ = make_blobs(40_000, 3, random_state=0)
    one, two = (SOM((6, 6), n_jobs=n, random_state=0).fit(X).prototypes_ for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.filterwarnings("ignore::crsom.DataWarning")
def test_chunks_give_nearly_as_good_a_map_as_one_fit():
    X, _ = load_digits(return_X_y=True)
    streamed = SOM((12, 12), scale=None, random_state=0)
    for chunk in np.array_split(X, 10) * 5:
        streamed.partial_fit(chunk)
    whole = SOM((12, 12), scale=None, random_state=0).fit(X)
    assert quantization_error(streamed, X) < 1.05 * quantization_error(whole, X)
