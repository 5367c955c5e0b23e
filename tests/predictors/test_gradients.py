"""Each loss against a plain transcription of its equations, and against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.fitting import mixture_descent as mixture
from crsom.lattice import soft_winner
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.networks.mixture import MixtureMap
from crsom.predictors.adam import Adam, Rule
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.perceptron import inputs
from crsom.predictors.perceptron.backpropagation import backpropagate
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.perceptron.trainer import Trainer
from crsom.tasks.choosing import mixture_loss
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.mixture_loss import UNIT_SHARE
from crsom.tasks.rates.poisson import Poisson
from crsom.tasks.values.deviance import Deviance
from crsom.tasks.values.value_mixture import VALUE_WEIGHT

GRID, SIZE, ROWS = Grid(3, 4, "hexagonal"), 1.5, 24
UNITS = np.arange(GRID.n_units)
H = softmax(-(GRID.distance(UNITS[:, None], UNITS) ** 2) / SIZE, axis=1)


def task(name, rng):
    """An objective, and a batch's truth with some of it missing."""
    if name.endswith("classes"):
        count = 2 if name == "two classes" else 3
        return LogLoss(np.ones(count), np.ones(count) / count), rng.integers(-1, count, ROWS)
    truth = np.where(rng.random((ROWS, 2)) < 0.2, np.nan, rng.gamma(1, size=(ROWS, 2)))
    scale, bounds = np.array([[[0.0, 0], [1, 1]], [[-99, -99], [99, 99]]])
    if name == "rates":
        return Poisson(scale[:, :1], bounds[:, :1], True, 0.3), truth[:, :1]
    return Deviance(scale, bounds, logarithmic=name == "long tail"), truth


def assert_gradients(loss, weights, gradients):
    rng = np.random.default_rng(2)
    for name, gradient in gradients.items():
        for step in 1e-6 * rng.normal(size=(3, *gradient.shape)):
            up, down = (loss(weights | {name: weights[name] + sign * step}) for sign in (1, -1))
            expected = pytest.approx((up - down) / 2, rel=3e-3, abs=1e-9)
            assert (gradient * step).sum() == expected, name


def plain_loss(name, logits, truth):
    if name == "values":
        return np.nansum((logits - truth) ** 2) / 2
    if name == "rates":
        return np.nansum(truth * (np.log(truth) - logits) - truth + np.exp(logits))
    if name == "long tail":  # Tweedie's deviance, halved
        mean = np.exp(logits)
        return np.nansum(2 * truth / mean**0.5 + 2 * mean**0.5 - 4 * truth**0.5)
    logits = np.hstack([0 * logits, logits]) if name == "two classes" else logits
    return -np.log(softmax(logits, axis=1)[truth >= 0, truth[truth >= 0]]).sum()


@pytest.mark.parametrize("widths", [(5,), (5, 4)], ids=str)
@pytest.mark.parametrize("name", ["two classes", "three classes", "values", "long tail", "rates"])
def test_the_perceptrons_gradients(name, widths):
    rng = np.random.default_rng(0)
    objective, truth = task(name, rng)
    rows = Rows.of(rng.normal(size=(ROWS, 3))).parsed()
    features = (encoding := Encoding.learn(rows, "auto")).encode(rows, slice(0, ROWS)).astype("f4")
    fixed = inputs.start(features, encoding)
    recipe = replace(Recipe.of(ROWS, 3, objective.width, "auto", "auto"), batch=ROWS)
    trainer = Trainer(
        Perceptron.start(fixed, widths, objective.width, rng),
        objective,
        recipe,
        rng,
        np.zeros(len(fixed["centre"])),
    )
    weights, gradients = trainer.adam.weights, trainer.adam.gradients
    for array in weights.values():
        array += 0.1 * rng.normal(size=array.shape)

    def loss(w):
        centred = features.astype(float) - fixed["centre"]
        widened = np.hstack([centred, centred @ fixed["axes"]])
        (left, slope, level), sources = fixed["ramps"], fixed["ramp_sources"]
        ramps = np.clip((widened[:, sources] - left) * slope, 0, 1) - level
        relevance = np.exp(w["relevance"])
        hidden = np.hstack([widened * relevance, ramps * relevance[sources]]) * fixed["gains"]
        for depth in range(len(widths)):
            hidden = np.maximum(hidden @ w[f"hidden_{depth}"] + w[f"bias_{depth}"], 0)
        return plain_loss(name, hidden @ w["output"] + w["offset"] + objective.prior, truth)

    expanded, encoded = inputs.expand(fixed, features, fixed["gains"]), objective.encoded(truth)
    work = trainer.workspace()
    backpropagate(work, expanded, encoded)
    logits = work.values[-1]

    known = objective.known(truth)
    assert len(fixed["ramp_sources"])
    assert objective.loss(logits[known], encoded[known]).sum() == pytest.approx(
        loss(weights), rel=1e-4
    )
    assert_gradients(loss, {key: array.astype(float) for key, array in weights.items()}, gradients)


def reference_loss(a, values, truth):
    if truth.ndim == 1:
        a, Q = a[truth >= 0], softmax(values, axis=1).T[truth[truth >= 0]]
        linked, singly = -np.log((a * Q).sum(1)).sum(), -(a * np.log(Q)).sum()
        return (1 - UNIT_SHARE) * linked + UNIT_SHARE * singly
    linked = (a @ values - truth) ** 2
    singly = np.einsum("nu,nuk->nk", a, (values - truth[:, None]) ** 2)
    mixed = np.nansum((1 - UNIT_SHARE) * linked + UNIT_SHARE * singly)
    return VALUE_WEIGHT * mixed / truth.shape[1]


@pytest.mark.parametrize("name", ["three classes", "values"])
def test_the_mixtures_gradients(name):
    rng, sharpness = np.random.default_rng(0), 0.7
    (objective, truth), points = task(name, rng), rng.normal(size=(ROWS, 3))
    weights = {
        "prototypes": rng.normal(size=(GRID.n_units, 3)),
        "values": rng.normal(size=(GRID.n_units, objective.width)),
    }

    def losses(w):
        distances = ((points[:, None] - w["prototypes"]) ** 2).sum(axis=2)
        kohonen = (H[distances.argmin(axis=1)] * distances).sum()
        of_units = reference_loss(softmax(-sharpness * distances, axis=1), H @ w["values"], truth)
        return of_units, mixture.KOHONEN_WEIGHT * sharpness / mixture.SHARPNESS * kohonen

    network = MixtureMap(GRID, weights, mixture_loss(objective), sharpness)
    loss, gradients = mixture.gradients(network, points, truth, Neighbourhood(GRID, SIZE))

    assert loss == pytest.approx(losses(weights)[0], rel=1e-4)
    assert_gradients(lambda w: sum(losses(w)), weights, gradients)


def test_adam_follows_the_textbook_with_decay_and_a_running_average():
    rng = np.random.default_rng(0)
    start = rng.normal(size=40).astype(np.float32)
    adam = Adam({"w": start}, {"w": Rule(0.1, 0.02)})
    expected, mean, square, path = start.astype(float), 0, 0, []
    for step, gradient in enumerate(rng.normal(size=(20, 40)).astype(np.float32), 1):
        adam.gradients["w"][:] = gradient
        adam.step(0.5, window=100)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        move = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
        path.append(expected := expected - 0.5 * min(step / 10, 1) * (0.1 * move + 0.02 * expected))
    assert_allclose(adam.weights["w"], expected, atol=1e-3)
    assert_allclose(adam.average()["w"], np.mean(path, axis=0), atol=1e-3)


def test_positions_on_an_even_lattice_are_the_points_themselves():
    grid = Grid(6, 6)
    points = np.random.default_rng(0).uniform(1, 4, (200, 2))
    winners = np.rint(points).astype(int) @ [1, 6]
    positions = soft_winner.position(grid, grid.coordinates, points, winners, soft_winner.BLUR)
    assert_allclose(positions, points, atol=0.06)
