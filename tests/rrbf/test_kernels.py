import numpy as np
import pytest

from crsom.lattice.grid import Grid
from crsom.lattice.online_rule import Learner, RadialLayer, propagate
from tests.rrbf.equations import random_network

GRIDS = [
    Grid(5, 7),
    Grid(1, 9),
    Grid(24, 9),  # tall, so that a narrow neighbourhood skips most tiles
    Grid(24, 9, wrap=True),
    Grid(23, 7, "hexagonal"),
    Grid(24, 7, "hexagonal", wrap=True),
]


def layers_of(network, bandwidths):
    parts = zip(network.grids, network.prototypes, bandwidths, strict=True)
    return [
        RadialLayer(grid, w.astype(np.float32), bandwidth, network.squared)
        for grid, w, bandwidth in parts
    ]


def learner_of(network, output_rate, regulates=True):
    layers = layers_of(network, [1.0] * len(network.grids))
    output_layer = network.weights, network.thresholds, output_rate
    return Learner(layers, *output_layer, network.softmax, regulates)


def step(learner, x, target, bandwidths, map_rate):
    return learner.learn(x[None], target[None], np.array(bandwidths)[:, None], np.array([map_rate]))


@pytest.mark.parametrize("grid", GRIDS, ids=str)
@pytest.mark.parametrize(
    ("outputs", "softmax", "regulates", "squared"),
    [
        pytest.param(3, False, True, False, id="rRBF"),
        pytest.param(3, False, True, True, id="rRBF with squared distances"),
        pytest.param(3, False, False, False, id="rRBF on a SOM"),
        pytest.param(40, False, True, False, id="more sigmoids than a tile holds"),
        pytest.param(3, True, True, False, id="S-rRBF"),
        pytest.param(40, True, True, False, id="more classes than a tile holds"),
        pytest.param(0, False, False, True, id="SOM"),
    ],
)
def test_every_step_follows_the_equations(grid, outputs, softmax, regulates, squared):
    rng = np.random.default_rng(0)
    network = random_network([grid], 5, outputs, rng, softmax=softmax, squared=squared)
    stepwise, at_once = (learner_of(network, 0.3, regulates) for _ in range(2))
    rows, bandwidths = rng.normal(0, 0.3, (30, 5)), np.geomspace(20, 0.05, 30)
    targets = np.eye(outputs)[rng.integers(outputs, size=30)] if outputs else rows[:, :0]
    for x, target, bandwidth in zip(rows, targets, bandwidths, strict=True):
        distance = np.sqrt(network.layer(0, x, bandwidth)[0].min())
        expected = network.loss(x, target, [bandwidth]) if outputs else distance
        assert step(stepwise, x, target, [bandwidth], 0.2) == pytest.approx(expected, abs=1e-4)
        network.learn(x, target, bandwidth, 0.3, 0.2, regulates)
        np.testing.assert_allclose(stepwise.layers[0].prototypes, network.prototypes[0], atol=1e-5)
        np.testing.assert_allclose(stepwise.output[0], network.weights, atol=1e-5)
        np.testing.assert_allclose(stepwise.output[1], network.thresholds, atol=1e-5)
    # In one call, each row's move is made during the next row's search.
    at_once.learn(rows, targets, bandwidths[None], np.full(30, 0.2))
    np.testing.assert_array_equal(at_once.layers[0].prototypes, stepwise.layers[0].prototypes)


def slopes(loss, array):
    gradient = np.empty_like(array)
    for index in np.ndindex(array.shape):
        value = array[index]
        array[index] = value + 1e-6
        above = loss()
        array[index] = value - 1e-6
        gradient[index] = (above - loss()) / 2e-6
        array[index] = value
    return gradient


@pytest.mark.parametrize(
    ("grids", "bandwidths", "softmax"),
    [
        ([Grid(3, 4)], [1.5], False),
        ([Grid(3, 4)], [1.5], True),
        ([Grid(17, 4), Grid(3, 2, "hexagonal")], [0.3, 2.0], True),
        ([Grid(3, 4), Grid(17, 4)], [1.0, 0.3], True),
        ([Grid(3, 4), Grid(3, 3), Grid(2, 3)], [1.0, 0.7, 2.0], True),
    ],
)
def test_each_update_descends_the_gradient_of_the_loss(grids, bandwidths, softmax):
    rng = np.random.default_rng(1)
    network = random_network(grids, 3, 3, rng, softmax=softmax)
    learner, target = learner_of(network, 1.0), np.eye(3)[1]
    # A first step leaves its traces in the buffers.
    step(learner, rng.normal(0, 0.3, 3), target, bandwidths, 0.0)
    network.weights, network.thresholds = (part.astype(float) for part in learner.output)
    x = rng.normal(0, 0.3, 3)
    step(learner, x, target, bandwidths, 2.0)  # equation 13 leaves out the gradient's factor 2
    before = [*network.prototypes, network.weights, network.thresholds]
    after = [*(layer.prototypes for layer in learner.layers), *learner.output]
    for old, new in zip(before, after, strict=True):
        expected = slopes(lambda: network.loss(x, target, bandwidths), old)
        assert np.abs(expected).max() > 5e-4  # a hundred times the tolerance
        np.testing.assert_allclose(old - new, expected, atol=5e-6)


@pytest.mark.parametrize(("label", "direction"), [(0, -1), (1, 1)], ids=["attracts", "repels"])
def test_a_row_attracts_a_winner_that_speaks_for_its_class_and_repels_one_that_does_not(
    label, direction
):
    x, prototypes = np.zeros(2), np.array([[0.3, 0.4], [3.0, 3.0]])
    votes = np.array([[1.0, -1.0], [0.0, 0.0]])
    layer = RadialLayer(Grid(1, 2), prototypes, 1.0, False)
    learner = Learner([layer], votes, np.zeros(2), regulates=True)
    step(learner, x, np.eye(2)[label], [1.0], 0.5)
    assert direction * (np.linalg.norm(learner.layers[0].prototypes[0] - x) - 0.5) > 0.01


@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_the_forward_pass_follows_the_equations_through_a_stack(grid):
    rng, bandwidths = np.random.default_rng(2), [0.4, 1.0]
    network = random_network([grid, Grid(4, 4)], 5, 3, rng)
    rows = rng.normal(0, 0.3, (20, 5))
    sums = propagate(rows, layers_of(network, bandwidths), network.weights) - network.thresholds
    expected = [network.outputs(x, bandwidths) for x in rows]
    np.testing.assert_allclose(1 / (1 + np.exp(-sums)), expected, atol=1e-5)
