"""Finding the crsom model inside scikit-learn's pipelines, searches and threshold classifiers."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from crsom.data.weighting import Weighting
from crsom.errors import InputError
from crsom.estimators.base import MapEstimator
from crsom.estimators.classifier import MapClassifier
from crsom.estimators.regressor import MapRegressor
from crsom.foreign.adopting import adopted
from crsom.runtime.settings import check_number
from crsom.tasks import Classes
from crsom.tasks.rates.targets import over_time


def unwrap(estimator: Any, X: Any) -> tuple[Any, list[Any]]:
    """Return the crsom model that predicts as `estimator` does, and the transformers before it.

    The model is None if `estimator` does not end in one.
    """
    if isinstance(estimator, MapEstimator):
        check_is_fitted(estimator)
        return estimator, []
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_, X)
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator, X)
    if not _holds_a_map(estimator):
        return None, []
    if hasattr(estimator, "named_steps"):
        steps = [estimator[:-1]] if len(estimator) > 1 else []
        model, later_steps = unwrap(estimator[-1], transform(steps, X))
        return model, steps + later_steps
    # This module is slow to import, so it waits until nothing else has matched.
    from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

    if isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
        model, steps = unwrap(getattr(estimator, "estimator_", estimator.estimator), X)
        return model and _with_threshold(model, estimator, X, transform(steps, X)), steps
    return None, []


def _holds_a_map(estimator: Any) -> bool:
    inner = estimator.get_params(deep=True).values() if isinstance(estimator, BaseEstimator) else ()
    return any(isinstance(part, MapEstimator) for part in inner)


def mapped(
    model: Any, X: Any, y: Any, weighting: Weighting, budget: int | None, clusters: int | None
) -> tuple[Any, list[str]]:
    """Return an estimator that maps a foreign model on the rows of X, and notes for the reader."""
    if budget is not None:
        check_number("budget", budget, 1, whole=True)
    foreign, rows = adopted(model, X, y, budget)
    kind: Any = MapRegressor if foreign.classes is None else MapClassifier
    estimator = kind(encoder=foreign, n_jobs=1, clusters=clusters or "auto")
    fitted = estimator.fit(rows, None, weighting.weights).model_
    if weighting.time is not None:
        if "duration" in weighting.arrays or foreign.classes is not None:
            raise InputError(
                f"A map of a {foreign.name} takes no duration, and an exposure only for rates."
            )
        estimator.model_ = replace(fitted, target=over_time(fitted.target, weighting))
    notes = [
        f"The predictions are {foreign.name}'s own. Their reasons were sampled within a budget of "
        f"about {foreign.budget:,} further predictions."
    ]
    if isinstance(target := estimator.model_.target, Classes):
        estimator.threshold = foreign.threshold = target.threshold
    if foreign.method == "decision_function":
        notes.append(
            f"{foreign.name} gives no probabilities, so its scores are shown squeezed between 0 "
            "and 1. They rank the rows, but are not risks."
        )
    return estimator, notes


def transform(steps: list[Any], X: Any) -> Any:
    """Pass `X` through the fitted transformers in `steps`. A DataFrame keeps its index."""
    table = X
    for step in steps:
        table = step.transform(table)
    lost_index = isinstance(X, pd.DataFrame) and isinstance(table, np.ndarray)
    return pd.DataFrame(table, X.index) if lost_index else table


def _with_threshold(model: Any, wrapper: Any, X: Any, transformed: Any) -> Any:
    """Return a copy of `model` with the wrapper's threshold and positive class.

    A tuned wrapper keeps its positive class private, so each class is tried, and the one that
    agrees best with the wrapper's predictions is taken.
    """
    predicted, positive = wrapper.predict(X), getattr(wrapper, "pos_label", None)
    threshold = getattr(wrapper, "best_threshold_", None) or getattr(wrapper, "threshold", 0.0)
    threshold = 0.5 if threshold == "auto" else threshold
    labels = model.classes_[::-1] if positive is None else [positive]
    copies = [copy.copy(model).set_params(positive=label, threshold=threshold) for label in labels]
    return max(copies, key=lambda candidate: np.sum(candidate.predict(transformed) == predicted))
