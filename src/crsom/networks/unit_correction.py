"""Correcting a map's local linear models by the validation rows' residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crsom.data.weighting import effective
from crsom.lattice import soft_winner
from crsom.lattice.neighbourhood import Neighbourhood
from crsom.networks.reason_map import ReasonMap

# The residuals are smoothed with this bandwidth, and shrunk as if this many more rows had none.
_BANDWIDTH, _PRIOR_ROWS = 8.0, 60.0
# Those prior rows have at least this Hessian, or a rare class would hardly be shrunk.
_LEAST_HESSIAN = 0.08
# The slopes that are tried, and the penalty in nats on a slope's squared distance from 1.
_SLOPES, _SLOPE_PENALTY = np.linspace(1, 0.85, 4), 20.0


class ValidationRows(NamedTuple):
    """Rows whose logits come from members that never saw them."""

    features: np.ndarray
    logits: np.ndarray
    encoded: np.ndarray
    weights: np.ndarray


def fit_units(network: ReasonMap, validation: ValidationRows, trust: float) -> ReasonMap:
    """Choose the units' slope, and take a smoothed Newton step on their values."""
    encoder, objective = network.encoder, network.encoder.objective
    features, logits, encoded, weights = validation
    # The final members have seen these rows, so their points are moved to the out-of-fold outputs.
    in_sample, points = encoder(features)
    moved = objective.coordinates(logits) - objective.coordinates(in_sample)
    points += moved @ encoder.projection.of_outputs
    activation = soft_winner.forward(network.prototypes, points, network.sharpness)[0]
    unit_logits, weights = network.weights["evidence"], effective(weights)
    local = activation @ unit_logits
    tries = [local + np.float32(slope) * (logits - local) for slope in _SLOPES]
    losses = np.array([objective.loss(each, encoded) @ weights for each in tries])
    dispersion = objective.dispersion(losses[0] / weights.sum())
    best = np.argmin(losses / dispersion + _SLOPE_PENALTY * (1 - _SLOPES) ** 2)
    residual, hessian = objective.gradients(tries[best], encoded)
    smooth = Neighbourhood(network.grid, _BANDWIDTH).spread
    activation *= weights[:, None]
    prior = _PRIOR_ROWS * max(float(hessian.mean()), _LEAST_HESSIAN)
    corrections = smooth(activation.T @ residual) / (smooth(activation.T @ hessian) + prior)
    values = (unit_logits + trust * corrections).astype(np.float32)
    return replace(
        network, weights=network.weights | {"values": values}, slope=float(_SLOPES[best])
    )
