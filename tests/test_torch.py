import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

import crsom
from crsom.fitting.mixture_descent import bandwidth_at, gradients
from crsom.lattice.neighbourhood import Neighbourhood

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_values_and_gradients_equal_the_numpy_layers(task):
    torch.manual_seed(0)
    layer = crsom.torch.MapLayer(5, 3, (4, 6), topology="hexagonal", task=task)
    torch.nn.init.normal_(layer.values)
    torch.nn.init.normal_(layer.prototypes, std=0.4)
    layer.schedule(0.3)
    points = (0.4 * torch.randn(30, 5)).requires_grad_()
    classifies = task == "classification"
    targets = torch.arange(30) % 3 if classifies else torch.randn(30, 3)
    targets[0] = -1 if classifies else np.nan
    (30 * layer.loss(points, targets)).backward()

    z, y = points.detach().numpy(), targets.numpy()
    model = layer.to_estimator(z[1:], y[1:])
    predict = model.predict_proba if classifies else model.predict
    assert_allclose(predict(z), layer(points).detach(), atol=1e-5)

    neighbourhood = Neighbourhood(layer.geometry, bandwidth_at(layer.geometry, 3, 0.3))
    _, expected = gradients(model.model_.network, z, y, neighbourhood)
    assert_allclose(layer.prototypes.grad, expected["prototypes"], atol=1e-3)
    assert_allclose(layer.values.grad, expected["values"], atol=1e-4)


def test_a_point_gets_the_gradient_of_the_loss_with_a_share_of_kohonens():
    torch.manual_seed(0)
    layer, targets = crsom.torch.MapLayer(3, 2, (3, 3)).double(), torch.arange(6) % 2
    torch.nn.init.normal_(layer.values)
    layer.encoder_share = 1.0
    points = torch.randn(6, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda given: layer.loss(given, targets), points)


def test_targets_as_pytorch_users_have_them():
    torch.manual_seed(0)
    layer, points = crsom.torch.MapLayer(2, 3, (4, 4)), torch.randn(60, 2, requires_grad=True)
    torch.nn.init.normal_(layer.values)
    labels = torch.arange(60) % 3
    assert layer.loss(points, labels.to(torch.uint8)) == layer.loss(points, labels)
    ignored = labels.where(torch.arange(60) >= 10, -100)
    assert layer.loss(points, ignored) == layer.loss(points, ignored.clamp(min=-1))
    for given in points, points.bfloat16():
        report = crsom.explore(layer, given, ignored)
        assert (len(report.rows), report.rows["label"].count()) == (60, 50)


def test_a_row_with_some_of_its_values_still_teaches():
    layer = crsom.torch.MapLayer(2, 2, (3, 3), task="regression")
    layer.loss(torch.randn(8, 2), torch.tensor([[1.0, np.nan]] * 8)).backward()
    assert layer.values.grad[:, 0].abs().sum() > 0 == layer.values.grad[:, 1].abs().sum()


def test_a_trained_layer_is_explored_and_keeps_its_class_names():
    torch.manual_seed(0)
    X, y = make_blobs(300, centers=[[0, 1], [1, 0], [-1, 0]], cluster_std=0.15, random_state=0)
    points, layer = torch.tensor(X, dtype=torch.float32), crsom.torch.MapLayer(2, 3, (6, 6))
    layer.lay_out(points)
    optimiser = torch.optim.Adam(layer.parameters(), 0.05)
    for step in range(100):
        layer.schedule(step / 100)
        optimiser.zero_grad()
        layer.loss(points, torch.tensor(y)).backward()
        optimiser.step()
    assert crsom.explore(layer, points, torch.tensor(y)).summary["accuracy"] == 1
    names = np.array(["c", "a", "b"])
    assert_array_equal(layer.to_estimator(points, names[y], names).predict(X), names[y])
