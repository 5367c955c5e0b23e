import numpy as np
import pytest
from numpy.testing import assert_allclose

from crsom import InputError
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, shrink

GRIDS = [
    Grid(4, 5),
    Grid(4, 5, wrap=True),
    Grid(11, 7, "hexagonal"),
    Grid(4, 5, "hexagonal", True),
    Grid(1, 9, "hexagonal"),
    Grid(2, 2, wrap=True),
]


def all_distances(grid):
    units = np.arange(grid.n_units)
    return grid.distance(units[:, None], units)


@pytest.mark.parametrize("shape", [(11, 7), (7, 11)])
def test_inner_hexagons_have_six_neighbours_at_distance_one(shape):
    counts = np.isclose(all_distances(Grid(*shape, "hexagonal")), 1).sum(axis=1).reshape(shape)
    assert (counts[1:-1, 1:-1] == 6).all()


@pytest.mark.parametrize(("topology", "sides"), [("rectangular", 4), ("hexagonal", 6)])
def test_a_wrapped_grid_has_no_edge(topology, sides):
    assert (np.bincount(Grid(4, 5, topology, True).sides.ravel()) == sides).all()


@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_around_lists_each_touching_unit_once(grid):
    for unit, distances in enumerate(all_distances(grid)):
        touching = np.flatnonzero((distances > 0) & (distances < 1.5))
        assert sorted(grid.around[unit][grid.around[unit] >= 0]) == touching.tolist()


@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_the_factored_neighbourhood_equals_the_full_matrix(grid):
    values = np.random.default_rng(0).random((grid.n_units, 3), np.float32)
    weights = np.exp(-(all_distances(grid) ** 2) / 3)
    expected = weights @ values / weights.sum(axis=1, keepdims=True)
    assert_allclose(Neighbourhood(grid, 3).average(values), expected, atol=1e-5)


def test_the_bandwidth_shrinks_geometrically_and_then_stays():
    assert_allclose(shrink(200, 0.02, np.array([0, 0.5, 1, 2])), [200, 2, 0.02, 0.02])


@pytest.mark.parametrize(
    ("grid", "topology", "message"),
    [
        ((1, 1), "rectangular", "two units"),
        ((200, 200), "rectangular", "limit is 10,000"),
        (7, "rectangular", "rows, columns"),
        ((3, 4), "hexagonal", "even number of rows"),
        ((4, 4), "round", "topology"),
    ],
)
def test_an_impossible_grid_is_refused(grid, topology, message):
    with pytest.raises(InputError, match=message):
        Grid.of(grid, topology, True, 10)
