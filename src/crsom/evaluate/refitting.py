"""Training a copy of a model on some of its rows."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from crsom.data.rows import Rows
from crsom.tasks.classes.labels import EVEN_ODDS


@dataclass(frozen=True)
class Preprocessing:
    """The steps of a pipeline that come before the model, and the training rows as they get them.

    A step such as a choice of columns learns from the labels, so each fold must fit it again.
    """

    steps: Sequence[Any]
    table: Any

    def refitted(self, training: np.ndarray, y: Any, test: np.ndarray) -> tuple[Rows, Rows]:
        """The `training` and the `test` rows, through steps that are fitted to the first."""
        first, second = _safe_indexing(self.table, training), _safe_indexing(self.table, test)
        for step in map(clone, self.steps):
            first = step.fit_transform(first, y)
            second = step.transform(second)
        rows = Rows.of(first).parsed()
        assert rows.schema
        return rows, Rows.of(second).parsed_as(rows.schema)


def refit(model: Any, rows: Rows, y: Any, groups: Any, seed: int, *, hurried: bool) -> Any:
    """A copy of the estimator `model`, trained on one thread. A `hurried` one may be worse."""
    if hasattr(model, "refitter"):
        copy = model.refitter()
    elif hurried:  # half as long, so that the folds together take about as long as the fit did
        copy = clone(model).set_params(epochs=max(model.history_["epoch"][-1] / 2, 1))
    else:
        copy = clone(model)
    settings: dict[str, Any] = {"snapshots": 0, "verbose": False, "random_state": seed, "n_jobs": 1}
    # Only its probabilities are used, and these rows may lack the positive class.
    settings |= {"positive": None, "threshold": EVEN_ODDS}
    copy.set_params(**{key: value for key, value in settings.items() if key in copy.get_params()})
    if groups is not None and "groups" in inspect.signature(copy.fit).parameters:
        return copy.fit(rows, y, groups=groups)
    return copy.fit(rows, y)
