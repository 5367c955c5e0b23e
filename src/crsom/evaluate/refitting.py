"""Fitting a copy of an estimator, and of its pipeline, to one fold's training rows."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
from crsom.errors import DataWarning
from crsom.model.queries import row_intervals
from crsom.model.state import Model
from crsom.predictors.spread import COVERAGE
from crsom.runtime.threads import serial_blas
from crsom.tasks.classes.labels import EVEN_ODDS


@dataclass(frozen=True)
class Preprocessing:
    """The steps of a pipeline that come before the model, and the training table that they read.

    A step such as feature selection learns from the labels, so each fold must fit it again.
    """

    steps: Sequence[Any]
    table: Any

    def refitted(self, training: np.ndarray, y: Any, test: np.ndarray) -> tuple[Rows, Rows]:
        """Fit the steps to the rows at `training`, and transform those and the rows at `test`."""
        X_train, X_test = _safe_indexing(self.table, training), _safe_indexing(self.table, test)
        for step in map(clone, self.steps):
            X_train, X_test = step.fit_transform(X_train, y), step.transform(X_test)
        rows = Rows.of(X_train).parsed()
        assert rows.schema
        return rows, Rows.of(X_test).parsed_as(rows.schema)


@contextmanager
def quietly() -> Iterator[None]:
    """Run fits that the user did not ask for, without repeating the warnings of the real fit."""
    with warnings.catch_warnings(), serial_blas:
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def refit(
    estimator: Any, rows: Rows, y: Any, weighting: Weighting, groups: Any, seed: int, hurried: bool
) -> Model:
    """Fit a copy of `estimator` on one thread. A `hurried` copy may be less accurate."""
    copy = clone(estimator)
    settings: dict[str, Any] = {"snapshots": 0, "verbose": False, "random_state": seed, "n_jobs": 1}
    # Only the copy's probabilities are used, and these rows may lack the positive class.
    settings |= {"positive": None, "threshold": EVEN_ODDS, "clusters": 1}
    if monotone := estimator.encoding_.monotone:  # These directions are those of the second class.
        second = getattr(estimator.model_.target, "labels", [None])[-1]
        settings |= {"monotonic_cst": monotone, "positive": second}
    if hasattr(copy, "quick"):
        settings["quick"] = True
    elif hurried:
        # With half the epochs, the folds together take about as long as the fit did.
        settings["epochs"] = max(estimator.history_["epoch"][-1] / 2, 1)
    copy.set_params(**{key: value for key, value in settings.items() if key in copy.get_params()})
    arrays = weighting.arrays | ({} if groups is None else {"groups": groups})
    arrays = {key: array for key, array in arrays.items() if has_fit_parameter(copy, key)}
    return copy.fit(rows, y, **arrays).model_


def interval_ends(model: Model, rows: Rows) -> Any:
    """Return the rows' prediction intervals, of shape (n, 2, outputs), or NaN if there are none."""
    if not model.spread:
        return np.nan
    return row_intervals(model, rows, COVERAGE, 1).reshape(len(rows), 2, -1)
