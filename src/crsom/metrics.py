"""Measures of a map. All of them work on blocks of rows, in bounded memory."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.weighting import Weighting
from crsom.errors import DataWarning, InputError
from crsom.estimators.base import MapEstimator
from crsom.evaluate.separation import semantic_relevance_index
from crsom.lattice.regions import connected_regions, topographic_errors
from crsom.monitoring.detector import REFIT_ADVICE
from crsom.monitoring.map_drift import map_drift
from crsom.tasks import Classes, Values

__all__ = [
    "column_drift",
    "drift",
    "map_fidelity",
    "quantization_error",
    "semantic_relevance_index",
    "territory_counts",
    "topographic_error",
    "u_matrix",
]


def column_drift(model: MapEstimator, X: Any) -> pd.DataFrame:
    """Which columns of `X` differ from the training rows', and how.

    Each is checked for gaps, impossible values, unknown levels and a shift in its distribution. A
    change counts if it is beyond chance, among all the checks, and large enough to matter.

    Returns
    -------
    DataFrame with a row for each of the model's columns
        Those that `drifted` come first, in order of their `importance` to the model, and each has
        its `reason`. A `broken` one is unfit to predict from. One that the model leaves out, such
        as an identifier, is not `checked`.
    """
    rows, detector = model.read(X), model.model_.completed.detector
    if not detector.profile.is_detailed:
        warnings.warn(REFIT_ADVICE, DataWarning, stacklevel=2)
    return detector.table(rows)


def drift(model: MapEstimator, X: Any) -> float:
    """Roughly, the share of the rows of `X` that are out of place on the map, from 0 to 1.

    It is near 0 for a fresh sample from the training distribution, and near 1 for unrelated rows.
    It counts rows that land in other parts of the map than the training rows did, and rows that
    lie farther from their winners. What sampling alone would explain is taken off, so a small
    batch must move further to be noticed. No training rows and no labels are needed.
    """
    return map_drift(model.geometry_, model.model_.counts, model.locate(X))


def quantization_error(model: MapEstimator, X: Any) -> float:
    """The mean distance from a row to its winner's prototype, in the prototypes' space."""
    return float(model.locate(X).distance.mean(dtype=np.float64))


def topographic_error(model: MapEstimator, X: Any) -> float:
    """The share of rows whose winner and runner-up do not touch, by a side or a corner."""
    return float(topographic_errors(model.geometry_, *model.locate(X)[:2]).mean())


def map_fidelity(model: MapEstimator, X: Any) -> float:
    """How well the colour under each row agrees with the prediction for it, where 1 is always.

    For a classifier, the share of rows whose winner's leading class is the predicted one. For a
    regressor, the R² of the winner's value as an estimate of the prediction.
    """
    target, unit_outputs = model.model_.target, model.model_.network.unit_outputs
    if target is None or unit_outputs is None:
        raise InputError(f"{type(model).__name__} predicts no target, so it has no fidelity.")
    winner, predicted = model.winner(X), target.decisions(model.model_.outputs(X))
    plain = Values([]) if isinstance(target, Values) else target  # Rates are compared as values.
    return plain.main_score(predicted, unit_outputs[winner], Weighting(len(winner), {}))


def u_matrix(model: MapEstimator) -> np.ndarray:
    """Each prototype's mean distance to those that share a side with it, of shape `grid_`."""
    return model.model_.network.u_matrix.reshape(model.grid_)


def territory_counts(model: MapEstimator) -> pd.Series:
    """For each class, the number of separate side-connected regions of units that it leads."""
    if not isinstance(target := model.model_.target, Classes):
        raise InputError(f"{type(model).__name__} has no classes, so it has no territories.")
    unit_classes = target.decisions(model.model_.network.colours)
    # Take the first unit of each connected region, and count those units by their class.
    first_units = np.unique(connected_regions(model.geometry_, unit_classes), return_index=True)[1]
    counts = np.bincount(unit_classes[first_units], minlength=target.n_outputs)[target.sorter]
    classes = pd.Index(target.labels[target.sorter], name="class")
    return pd.Series(counts, classes, name="territories")
