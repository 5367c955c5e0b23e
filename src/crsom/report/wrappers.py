"""Finding the crsom model inside scikit-learn's pipelines, searches and threshold classifiers."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from crsom.errors import InputError
from crsom.estimators.base import MapEstimator


def unwrap(given: Any, X: Any) -> tuple[Any, list[Any]]:
    """The fitted model that predicts as `given` does, and the steps that `X` takes to reach it."""
    if isinstance(given, MapEstimator):
        check_is_fitted(given)
        return given, []
    if hasattr(given, "best_estimator_"):
        return unwrap(given.best_estimator_, X)
    if isinstance(given, FrozenEstimator):
        return unwrap(given.estimator, X)
    if hasattr(given, "named_steps"):
        steps = [given[:-1]] if len(given) > 1 else []
        model, later = unwrap(given[-1], through(steps, X))
        return model, steps + later
    if _has_threshold(given):
        model, steps = unwrap(getattr(given, "estimator_", given.estimator), X)
        return _deciding_like(given, model, X, through(steps, X)), steps
    raise InputError(
        "explore needs a crsom model, or a fitted pipeline, search or threshold classifier that "
        f"ends in one, not a {type(given).__name__}."
    )


def through(steps: list[Any], X: Any) -> Any:
    """`X` as the steps transform it. A DataFrame keeps its index."""
    table = X
    for step in steps:
        table = step.transform(table)
    if isinstance(X, pd.DataFrame) and isinstance(table, np.ndarray):
        return pd.DataFrame(table, X.index)
    return table


def _has_threshold(given: Any) -> bool:
    from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

    return isinstance(given, FixedThresholdClassifier | TunedThresholdClassifierCV)


def _deciding_like(wrapper: Any, model: Any, X: Any, transformed: Any) -> Any:
    """A copy of `model` with the wrapper's threshold.

    A tuned wrapper keeps its positive class private, so that is told by its predictions.
    """
    predicted = wrapper.predict(X)
    threshold = getattr(wrapper, "best_threshold_", None) or getattr(wrapper, "threshold", 0.0)
    named = getattr(wrapper, "pos_label", None)
    copies = [
        copy.copy(model).set_params(
            positive=positive, threshold=0.5 if threshold == "auto" else threshold
        )
        for positive in (model.classes_[::-1] if named is None else [named])
    ]
    return max(copies, key=lambda own: np.sum(own.predict(transformed) == predicted))
