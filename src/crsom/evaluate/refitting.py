"""Fitting a copy of an estimator, and of its pipeline, to one fold's training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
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


def refit(
    estimator: Any,
    rows: Rows,
    y: Any,
    weighting: Weighting,
    groups: Any,
    seed: int,
    *,
    hurried: bool,
) -> Any:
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
    return copy.fit(rows, y, **{key: arrays[key] for key in arrays if has_fit_parameter(copy, key)})
