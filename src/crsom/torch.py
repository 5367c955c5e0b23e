"""The map as the last layer of any PyTorch network, on a CPU or a GPU."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.errors import import_extra
from crsom.estimators.classifier import MapClassifier
from crsom.estimators.regressor import MapRegressor
from crsom.fitting.mixture_descent import KOHONEN_WEIGHT, ORDERED, SHARPNESS, size_at
from crsom.fitting.summaries import summarised, with_sampling_explainer
from crsom.lattice.grid import Grid
from crsom.lattice.prototypes import flat_sheet
from crsom.model.state import Model
from crsom.networks.mixture import MixtureMap
from crsom.runtime.settings import check_choice
from crsom.tasks import Classes, Target, Values
from crsom.tasks.classes.class_mixture import ClassMixture
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.mixture_loss import UNIT_SHARE, MixtureLoss
from crsom.tasks.values.deviance import Deviance
from crsom.tasks.values.value_mixture import VALUE_WEIGHT, ValueMixture

if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch", "torch")


# The share of Kohonen's gradient that reaches the points, at first and once the map is ordered. A
# wide neighbourhood pulls every point to the middle, and would squeeze them all onto a line.
_ENCODER_SHARE = 0.1925, 0.55


class MapLayer(torch.nn.Module):
    """A map layer whose prediction mixes its units', and its loss, on autograd.

    Give it points that lie about 1 from their mean, call `lay_out` once on a batch of them, and
    call `schedule` as training goes on. With Adam, rates of about 0.015 for `prototypes` and 0.2
    for `values` (0.05 for regression) work well.

    Parameters
    ----------
    dimensions : int
        The size of a point. 16 is enough.
    outputs : int
        The number of classes, or of standardised targets.
    grid, topology, wrap
        As for the estimators.
    task : {"classification", "regression"}
    """

    squared_gaps: torch.Tensor
    neighbourhood: torch.Tensor

    def __init__(
        self,
        dimensions: int,
        outputs: int,
        grid: Any = "auto",
        *,
        topology: str = "rectangular",
        wrap: bool = False,
        task: str = "classification",
    ) -> None:
        super().__init__()
        check_choice("task", task, "classification", "regression")
        self.geometry, self.classifies = Grid.of(grid, topology, wrap, 20), task != "regression"
        units = np.arange(self.geometry.n_units)
        gaps = torch.as_tensor(self.geometry.distance(units[:, None], units), dtype=torch.float32)
        self.register_buffer("squared_gaps", gaps**2, persistent=False)
        self.register_buffer("neighbourhood", torch.empty_like(gaps))
        self.prototypes = torch.nn.Parameter(0.1 * torch.randn(len(units), dimensions))
        self.values = torch.nn.Parameter(torch.zeros(len(units), outputs))
        self.schedule(0.0)

    def lay_out(self, points: torch.Tensor) -> None:
        """Spread the prototypes over the two main axes of `points`, so that they start in order."""
        with torch.no_grad():
            self.prototypes.copy_(torch.as_tensor(flat_sheet(self.geometry, _array(points))))

    def schedule(self, progress: float) -> None:
        """Shrink the neighbourhood to suit a share of training done, from 0 to 1."""
        powers = -self.squared_gaps / size_at(self.geometry, self.values.shape[1], progress)
        self.neighbourhood = _softmax(powers)
        self.encoder_share = float(np.interp(progress, [0, ORDERED], _ENCODER_SHARE))

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        """(n, outputs): class probabilities, or values."""
        return _softmax(-SHARPNESS * _distances(points, self.prototypes)) @ self.table()

    def table(self) -> torch.Tensor:
        """(units, outputs): what each unit predicts."""
        smoothed = self.neighbourhood @ self.values
        return _softmax(smoothed) if self.classifies else smoothed

    def loss(self, points: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The mean loss, for class indices of shape (n,) or values of shape (n, outputs).

        A row whose class is negative only shapes the map, and a NaN among values costs nothing.
        """
        distances, table = _distances(points, self.prototypes), self.table()
        activation = _softmax(-SHARPNESS * distances)
        if self.classifies:
            known, chances = targets >= 0, table.T[targets.long().clamp(min=0)]
            together, singly = -(activation * chances).sum(1).log(), -chances.log()
        else:
            targets = targets.reshape(len(points), -1)
            given, targets = ~targets.isnan(), targets.nan_to_num()
            known, misses = given.any(1), given[:, None] * (table - targets[:, None])
            together = VALUE_WEIGHT * (given * (activation @ table - targets)).square().mean(1)
            singly = VALUE_WEIGHT * misses.square().mean(2)
        context = (1 - UNIT_SHARE) * together + UNIT_SHARE * (activation * singly).sum(1)
        # The same points, but only a share of Kohonen's gradient passes back through them.
        damped = torch.lerp(points.detach(), points, self.encoder_share)
        kohonen = self.neighbourhood[distances.argmin(1)] * _distances(damped, self.prototypes)
        return (known * context + KOHONEN_WEIGHT * kohonen.sum(1)).mean()

    def to_estimator(self, points: Any, y: Any, classes: Any = None) -> Any:
        """This map as a fitted estimator of points, for `crsom.explore`, `save` and the metrics.

        `points` and their targets `y` are training rows; novelty is measured against them.
        `classes` names the outputs in order, and `y` is then given in those names.
        """
        grid, count = self.geometry, self.values.shape[1]
        order = slice(None) if classes is None else np.argsort(classes)
        weights = {
            "prototypes": _array(self.prototypes),
            "values": _array(self.values)[:, order].copy(),
            "table": _array(self.table())[:, order].copy(),
        }
        rows, y = Rows.of(_array(points)).parsed(), self.as_numpy(y)
        target: Target
        units: MixtureLoss
        if self.classifies:
            target = Classes.learn(y, np.arange(count) if classes is None else classes)
            counts = np.bincount(target.encode(y, len(rows)) + 1, minlength=count + 1)[1:] + 1e-6
            units = ClassMixture(LogLoss(counts, counts / counts.sum()), counts / counts.sum(), 0.0)
        else:
            target, widest = Values.learn(y), np.finfo(np.float32).max
            scale, bounds = np.array([[[0.0], [1]], [[-widest], [widest]]]).repeat(count, axis=2)
            units = ValueMixture(Deviance(scale, bounds))
        model = Model(
            Encoding.learn(rows, None), MixtureMap(grid, weights, units, SHARPNESS), target
        )
        estimator = (MapClassifier if self.classifies else MapRegressor)(
            grid.shape, topology=grid.topology, wrap=grid.wrap, scale=None, encoder=None
        )
        estimator.model_ = summarised(with_sampling_explainer(model, rows), rows)
        estimator.snapshots_ = []
        return estimator

    @staticmethod
    def as_numpy(given: Any) -> Any:
        """A tensor of points or targets as an array. A negative class, as in the loss, is a gap."""
        if not isinstance(given, torch.Tensor):
            return given
        if given.is_floating_point():
            return _array(given)
        labels = given.numpy(force=True)
        return pd.arrays.IntegerArray(labels, labels < 0) if labels.min() < 0 else labels


def _array(tensor: Any) -> np.ndarray:
    return np.array(torch.as_tensor(tensor).float().numpy(force=True))


def _distances(points: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
    lengths = points.square().sum(1, keepdim=True) + prototypes.square().sum(1)
    return lengths - 2 * points @ prototypes.T


def _softmax(logits: torch.Tensor) -> torch.Tensor:
    """With a floor, since the denormal numbers below it stall a CPU."""
    return (logits - logits.amax(1, keepdim=True).detach()).clamp(min=-30).softmax(1)
