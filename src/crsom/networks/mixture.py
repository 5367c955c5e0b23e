"""The mixture map, which predicts by a mixture of its units' values, weighted by a soft winner.

    a = softmax(−γ ‖z − w_j‖²)        output = Σ_j a_j Q_j        Q = the link of H V

H is the neighbourhood, with rows that sum to 1. Smoothing the values V through it is what makes
territories contiguous.
"""

import numpy as np

from crsom.lattice import soft_winner
from crsom.networks.kohonen import Network
from crsom.predictors.perceptron.forward import Perceptron
from crsom.runtime.records import record
from crsom.tasks.mixture_loss import MixtureLoss
from crsom.tasks.objective import Objective


@record("perceptron linear")
class FixedEncoder:
    """z = inputs @ linear + the perceptron's output, as model files of version 1 have it."""

    perceptron: Perceptron
    linear: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        expanded = self.perceptron.inputs(features)
        return expanded.astype(features.dtype) @ self.linear + self.perceptron.sums(expanded)[-1]


@record("units sharpness temperature encoder blur")
class MixtureMap(Network):
    """Its weights are "prototypes" (w), "values" (V) and "table" (Q)."""

    kind = "mixture"
    units: MixtureLoss
    #: γ: how fast a unit's activation falls with its distance.
    sharpness: float
    #: The factor on the logits that calibrates them.
    temperature: float = 1.0
    #: Without one, the points are the features.
    encoder: FixedEncoder | None = None
    #: How far rows spread within their winner's cell on the map.
    blur: float = soft_winner.BLUR

    @property
    def has_codebook(self) -> bool:
        return self.encoder is None

    @property
    def objective(self) -> Objective:
        return self.units.objective

    @property
    def unit_outputs(self) -> np.ndarray:
        return self.units.outputs(self.weights["table"].astype(np.float64), self.temperature)

    def embed(self, features: np.ndarray) -> np.ndarray:
        return self.encoder(features) if self.encoder else features

    def position(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        return soft_winner.position(self.grid, self.prototypes, points, winner, self.blur)

    def mix(self, points: np.ndarray) -> np.ndarray:
        """(n, outputs): the units' predictions, weighted by their activation."""
        activation, _ = soft_winner.forward(self.prototypes, points, self.sharpness)
        return activation @ self.weights["table"]

    def output(self, points: np.ndarray) -> np.ndarray:
        return self.units.outputs(self.mix(points), self.temperature)

    def shapes(self, n_features: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        units, dimensions = self.grid.n_units, n_features
        if self.encoder:
            perceptron, dimensions = self.encoder.perceptron, self.encoder.linear.shape[1]
            shapes = {name: array.shape for name, array in perceptron.weights.items()}
            if shapes != perceptron.shapes(n_features, dimensions):
                return {}
        shapes = dict.fromkeys(["values", "table"], (units, n_outputs))
        return shapes | {"prototypes": (units, dimensions)}
