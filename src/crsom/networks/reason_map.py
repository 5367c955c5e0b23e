"""The default network: an encoder under a map of local linear units.

    e = the predictor's logits
    z = (outputs of e, Shapley values, weighted features) A   the point: what a row is, and why
    a = softmax(−γ ‖z − w_j‖²)                                the soft winner
    logits = Σ_j a_j (v_j + β (e − e_j))                      each unit's local linear model

A unit has a prototype w_j, a value v_j, and the mean logits e_j of its rows (Ritter's local
linear map, with one slope β for all units).
"""

from functools import cached_property

import numpy as np

from crsom.data.rows import Rows
from crsom.lattice import soft_winner
from crsom.networks.kohonen import Network
from crsom.predictors.predictor import Predictor, Projector
from crsom.runtime.affine import Affine
from crsom.runtime.records import record
from crsom.tasks.objective import Objective


@record("of_outputs of_reasons of_features offset")
class Projection:
    """A: each part's axes, in the columns of the point that it fills."""

    #: (outputs, dimensions), for the head's coordinates.
    of_outputs: np.ndarray
    #: (columns, width, reasons), for Shapley values. They fill the point's first dimensions.
    of_reasons: np.ndarray
    #: (features, dimensions)
    of_features: np.ndarray
    offset: np.ndarray


@record("objective predictor projection")
class Encoder:
    """Turns features into logits, and into points in the prototypes' space."""

    objective: Objective
    predictor: Predictor
    projection: Projection

    @cached_property
    def projector(self) -> Projector:
        return self.predictor.projector(self.objective.prior, self.projection.of_reasons)

    @cached_property
    def _project(self) -> Affine:
        """The points, from the features, the outputs' coordinates and the reasons side by side."""
        axes = self.projection
        of_reasons = np.eye(axes.of_reasons.shape[2], len(axes.offset), dtype=np.float32)
        return Affine(np.vstack([axes.of_features, axes.of_outputs, of_reasons]), axes.offset)

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the points, in the precision of `features`. ONNX export traces this."""
        logits, reasons = self.projector(features)
        parts = np.concatenate([features, self.objective.coordinates(logits), reasons], 1)
        return logits, self._project(parts).astype(features.dtype)


@record("encoder sharpness slope blur")
class ReasonMap(Network):
    """Its weights are "prototypes" (w), "values" (v) and "evidence" (the mean logits e_j)."""

    kind = "reasons"
    encoder: Encoder
    #: γ and β.
    sharpness: float
    slope: float
    #: How rows spread within their winner's cell.
    blur: float = soft_winner.BLUR

    @property
    def has_codebook(self) -> bool:
        return False

    @property
    def objective(self) -> Objective:
        return self.encoder.objective

    @property
    def unit_outputs(self) -> np.ndarray:
        return self.encoder.objective.outputs(self.weights["values"].astype(np.float64))

    @cached_property
    def intercepts(self) -> np.ndarray:
        """(units, width): v_j − β e_j"""
        return self.weights["values"] - np.float32(self.slope) * self.weights["evidence"]

    @cached_property
    def _mixing(self) -> tuple[Affine, np.ndarray, Affine]:
        """The two terms of γ ‖z − w_j‖² that differ between units, and the mix of `intercepts`."""
        prototypes, sharpness = self.prototypes, self.sharpness
        bias = sharpness * np.vecdot(prototypes, prototypes, dtype=np.float32)
        return Affine(-2 * sharpness * prototypes.T), bias, Affine(self.intercepts)

    def inputs(self, features: np.ndarray, rows: Rows | None) -> np.ndarray:
        return self.encoder.predictor.inputs(features, rows)

    def embed(self, features: np.ndarray) -> np.ndarray:
        return self.encoder(features)[1]

    def position(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        return soft_winner.position(self.grid, self.prototypes, points, winner, self.blur)

    def run(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, points = self.encoder(features)
        if (outputs := self.encoder.predictor.outputs(features)) is not None:
            return points, outputs
        scores, bias, mix = self._mixing
        activation, _ = soft_winner.softmin(scores(points), bias)
        return points, self.objective.outputs(mix(activation) + self.slope * logits)

    def shapes(self, n_features: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        units, width = self.grid.n_units, self.encoder.objective.width
        if not self.encoder.predictor.fits(n_features, width):
            return {}
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(["values", "evidence"], (units, width))
        return shapes | {"prototypes": (units, len(self.encoder.projection.offset))}
