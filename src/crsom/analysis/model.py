"""What any model predicts, for rows and for units, in one shape."""

from typing import Any

import numpy as np

from crsom.core.base import ClassPredictor, MapEstimator


def unit_outputs(model: MapEstimator) -> np.ndarray | None:
    """(units, outputs): each unit's class probabilities or values; None for an unlabelled map."""
    if isinstance(model, ClassPredictor):
        return model.unit_proba_
    values = getattr(model, "unit_values_", None)
    return None if values is None else values.reshape(len(values), -1)


def outputs(model: Any, X: Any) -> np.ndarray:
    """(n, outputs): each row's class probabilities, or its predicted values."""
    found = model.predict_proba(X) if isinstance(model, ClassPredictor) else model.predict(X)
    return found.reshape(len(found), -1)
