"""Exports of the papers' networks."""

import numpy as np
import pytest
from sklearn.base import clone

from crsom import RRBFAutoencoder, RRBFClassifier, SRRBFClassifier
from tests.onnx_export.test_onnx import NEW, X, Y, assert_agrees

pytestmark = pytest.mark.usefixtures("no_notes")
LABELS = np.array(["low", "middle", "high"])[np.digitize(Y, [2, 5])]


@pytest.mark.parametrize(
    "model",
    [
        RRBFClassifier(),
        SRRBFClassifier((6, 8), topology="hexagonal", wrap=True),
        RRBFClassifier((5, 7), squared=True, tune=False),
        RRBFAutoencoder((5, 5)),
    ],
    ids=str,
)
def test_an_export_agrees_with_its_network(model, tmp_path):
    fitted = clone(model).set_params(epochs=10, random_state=0).fit(X, LABELS)
    assert_agrees(fitted, NEW, tmp_path / "model.onnx")


def test_a_stack_is_exported_with_whichever_map_it_shows(tmp_path):
    stack = SRRBFClassifier([(7, 7), (4, 5)], epochs=10, random_state=0).fit(X, LABELS)
    for depth in range(2):
        assert_agrees(stack.layer(depth), NEW, tmp_path / "model.onnx")
