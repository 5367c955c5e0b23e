"""Taking up a foreign model: fitting it if it is unfitted, and working out what it predicts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from crsom.clusters.aspects import roundest
from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.errors import InputError
from crsom.foreign.calling import ForeignModel
from crsom.predictors.examples import TrainingSet
from crsom.tasks import Classes, Target, Values
from crsom.tasks.classes.labels import EVEN_ODDS


def fitted_copy(estimator: Any, table: TrainingSet, target: Target) -> ForeignModel:
    """Fit a copy of an estimator to the user's columns or, if it cannot read them, to features."""
    table = table.subset(np.flatnonzero(target.known(table.truth)))
    y = table.truth.reshape(-1, *getattr(target, "shape", ()))  # Only values can have a shape.
    try:
        foreign = ForeignModel(copy := clone(estimator), table.rows)
    except RuntimeError as error:
        problem = f"scikit-learn cannot copy this {type(estimator).__name__}"
        raise InputError(f"{problem}. Fit it yourself, and give it to crsom.explore.") from error
    frame = foreign.frame(table.rows)
    weights = {"sample_weight": table.weights} if np.ptp(table.weights) else {}
    try:
        copy.fit(foreign.as_given(frame), y, **weights)
    except Exception as error:
        encode = partial(_features, Encoding.learn(table.rows, "auto"))
        try:
            copy = clone(estimator).fit(encode(foreign.as_given(frame)), y, **weights)
        except Exception:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{foreign.name}.fit raised {cause}") from error
        copy = make_pipeline(FunctionTransformer(encode), copy)
    return ForeignModel(copy, table.rows, name=foreign.name)


def _features(encoding: Encoding, X: Any) -> np.ndarray:
    rows = encoding.read(X)
    return encoding.encode(rows, slice(0, len(rows)))


def adopted(model: Any, X: Any, y: Any, budget: int | None) -> tuple[ForeignModel, Rows]:
    """A fitted model or a function, and the rows of X with only the columns that it reads.

    A function is taken for a classifier if `y` has classes, and it gives their probabilities.
    """
    rows = Rows.of(X)
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    if rows.names is not None and names is not None and set(names) <= set(rows.names):
        rows = Rows.of(rows.table[list(names)])
    foreign = ForeignModel(model, rows := rows.parsed(), budget=budget)
    if y is not None and foreign.method == "__call__" and np.ndim(y) == 1:
        outputs, labels = foreign.outputs(foreign.frame(rows)), pd.Series(y).dropna().unique()
        are_probabilities = outputs.min() >= 0 and outputs.max() <= 1
        if are_probabilities and len(labels) == max(outputs.shape[1], 2):
            foreign.classes = np.sort(np.asarray(labels))
    return foreign, rows


def target_of(foreign: ForeignModel, rows: Rows, outputs: np.ndarray) -> Target:
    """What a model predicts. Of two classes, the threshold is the one that its `predict` uses."""
    if foreign.classes is None:
        return Values([], outputs.shape[1:] if outputs.shape[1] > 1 else ())
    target = Classes([], np.asarray(foreign.classes))
    if target.n_outputs > 2:
        return target
    rarer, threshold = int(outputs[:, 1].mean() <= 0.5), EVEN_ODDS
    if hasattr(foreign.model, "predict"):
        flagged = foreign.call("predict", foreign.frame(rows)).ravel() == target.labels[rarer]
        below = outputs[~flagged, rarer].max(initial=0)
        least = outputs[flagged, rarer].min(initial=1)
        if not below <= threshold <= least:
            threshold = roundest(below, least) if below < least else least
    return replace(target, rarer=rarer, positive=rarer, threshold=float(threshold))


def simulated_truth(target: Target, outputs: np.ndarray) -> np.ndarray:
    """Targets that the model would expect. The map is made from these, and never from labels."""
    if not isinstance(target, Classes):
        return outputs
    draws = np.random.default_rng(0).random((len(outputs), 1))
    return (draws > outputs.cumsum(axis=1)[:, :-1]).sum(axis=1)
