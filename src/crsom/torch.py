"""The map as the last layer of any PyTorch network, on a CPU or a GPU."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.errors import import_extra
from crsom.estimators.classifier import MapClassifier
from crsom.estimators.regressor import MapRegressor
from crsom.fitting.mixture_descent import KOHONEN_WEIGHT, ORDERED, SHARPNESS, bandwidth_at
from crsom.fitting.summaries import summarised, with_sampling_explainer
from crsom.lattice.grid import Grid
from crsom.lattice.prototypes import pca_prototypes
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


# The share of the Kohonen loss's gradient that reaches the points, at the start and once the map is
# ordered. It starts low, since a wide neighbourhood draws every point to the middle, and would
# squeeze them all onto a line.
_ENCODER_SHARE = 0.1925, 0.55


class MapLayer(torch.nn.Module):
    """A map layer and its loss, for autograd. Its prediction is a mixture of its units' outputs.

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

    squared_grid_distances: torch.Tensor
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
        # An "auto" grid is 20 by 20, since there are no rows yet to choose its size from.
        self.geometry, self.classifies = Grid.of(grid, topology, wrap, 20), task != "regression"
        units = np.arange(self.geometry.n_units)
        distances = torch.as_tensor(self.geometry.distance(units[:, None], units)).float()
        self.register_buffer("squared_grid_distances", distances**2, persistent=False)
        self.register_buffer("neighbourhood", torch.empty_like(distances))
        self.prototypes = torch.nn.Parameter(0.1 * torch.randn(len(units), dimensions))
        self.values = torch.nn.Parameter(torch.zeros(len(units), outputs))
        self.schedule(0.0)

    def lay_out(self, points: torch.Tensor) -> None:
        """Spread the prototypes over the two main axes of `points`, so that they start in order."""
        with torch.no_grad():
            self.prototypes.copy_(torch.as_tensor(pca_prototypes(self.geometry, _array(points))))

    def schedule(self, progress: float) -> None:
        """Shrink the neighbourhood to suit a share of training done, from 0 to 1."""
        bandwidth = bandwidth_at(self.geometry, self.values.shape[1], progress)
        self.neighbourhood = _softmax(-self.squared_grid_distances / bandwidth)
        self.encoder_share = float(np.interp(progress, [0, ORDERED], _ENCODER_SHARE))

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        """Predict class probabilities or values, of shape (n, outputs)."""
        return _softmax(-SHARPNESS * _distances(points, self.prototypes)) @ self.table()

    def table(self) -> torch.Tensor:
        """Return what each unit predicts, of shape (units, outputs)."""
        smoothed = self.neighbourhood @ self.values
        return _softmax(smoothed) if self.classifies else smoothed

    def loss(self, points: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The mean loss, for class indices of shape (n,) or values of shape (n, outputs).

        A row whose class is negative only shapes the map, and a NaN among values costs nothing.
        """
        distances, table = _distances(points, self.prototypes), self.table()
        activation = _softmax(-SHARPNESS * distances)
        if self.classifies:
            labelled, likelihoods = targets >= 0, table.T[targets.long().clamp(min=0)]
            mixture_loss, unit_losses = -(activation * likelihoods).sum(1).log(), -likelihoods.log()
        else:
            targets = targets.reshape(len(points), -1)
            known, targets = ~targets.isnan(), targets.nan_to_num()
            labelled, residuals = known.any(1), known[:, None] * (table - targets[:, None])
            mixture_loss = VALUE_WEIGHT * (known * (activation @ table - targets)).square().mean(1)
            unit_losses = VALUE_WEIGHT * residuals.square().mean(2)
        # The mixture's loss is blended with the loss that each active unit would have alone.
        fit_loss = (1 - UNIT_SHARE) * mixture_loss + UNIT_SHARE * (activation * unit_losses).sum(1)
        # These equal the points, but pass back only a share of the Kohonen loss's gradient.
        damped = torch.lerp(points.detach(), points, self.encoder_share)
        kohonen = self.neighbourhood[distances.argmin(1)] * _distances(damped, self.prototypes)
        return (labelled * fit_loss + KOHONEN_WEIGHT * kohonen.sum(1)).mean()

    def to_estimator(self, points: Any, y: Any, classes: Any = None) -> Any:
        """Return this map as a fitted estimator of points, for `explore`, `save` and the metrics.

        `points` and their targets `y` are training rows; novelty is measured against them.
        `classes` names the outputs in order, and `y` is then given in those names.
        """
        # An estimator keeps its classes sorted, so the outputs are put in that order.
        grid, order = self.geometry, slice(None) if classes is None else np.argsort(classes)
        values, table = (_array(tensor)[:, order].copy() for tensor in (self.values, self.table()))
        weights = {"prototypes": _array(self.prototypes), "values": values, "table": table}
        rows, y = Rows.of(_array(points)).parsed(), self.as_numpy(y)
        target, loss = self._target_and_loss(y, classes, len(rows))
        network = MixtureMap(grid, weights, loss, SHARPNESS)
        model = Model(Encoding.learn(rows, None), network, target)
        estimator = (MapClassifier if self.classifies else MapRegressor)(
            grid.shape, topology=grid.topology, wrap=grid.wrap, scale=None, encoder=None
        )
        estimator.model_ = summarised(with_sampling_explainer(model, rows), rows)
        estimator.snapshots_ = []
        return estimator

    def _target_and_loss(self, y: Any, classes: Any, n_rows: int) -> tuple[Target, MixtureLoss]:
        n_outputs, largest = self.values.shape[1], np.finfo(np.float32).max
        if not self.classifies:
            # The layer's values are used as they are: with mean 0, scale 1 and no bounds.
            scale, bounds = np.array([[[0.0], [1]], [[-largest], [largest]]]).repeat(n_outputs, 2)
            return Values.learn(y), ValueMixture(Deviance(scale, bounds))
        target = Classes.learn(y, np.arange(n_outputs) if classes is None else classes)
        # Unlabelled rows (code -1) are not counted, and no class has a prior of exactly 0.
        counts = np.bincount(target.encode(y, n_rows) + 1, minlength=n_outputs + 1)[1:] + 1e-6
        priors = counts / counts.sum()
        return target, ClassMixture(LogLoss(counts, priors), priors, 0.0)

    @staticmethod
    def as_numpy(data: Any) -> Any:
        """Convert a tensor of points or targets to an array. A negative class becomes missing."""
        if not isinstance(data, torch.Tensor):
            return data
        if data.is_floating_point():
            return _array(data)
        labels = data.numpy(force=True)
        return pd.arrays.IntegerArray(labels, labels < 0) if labels.min() < 0 else labels


def _array(tensor: Any) -> np.ndarray:
    """Copy a tensor, from any device, to a float32 array."""
    return np.array(torch.as_tensor(tensor).float().numpy(force=True))


def _distances(points: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
    """Return the squared Euclidean distances, of shape (n, units)."""
    squared_norms = points.square().sum(1, keepdim=True) + prototypes.square().sum(1)
    return squared_norms - 2 * points @ prototypes.T


def _softmax(logits: torch.Tensor) -> torch.Tensor:
    """Take the softmax with the logits floored, since denormal results would stall a CPU."""
    return (logits - logits.amax(1, keepdim=True).detach()).clamp(min=-30).softmax(1)
