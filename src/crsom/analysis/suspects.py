"""Judging each label by a model that never saw it."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from crsom.analysis.model import outputs
from crsom.analysis.target import Target
from crsom.core.errors import DataWarning, InputError
from crsom.core.rows import Rows, spread_over
from crsom.core.split import bundles, folds, row_keys

#: A label is suspect from this suspicion up.
SUSPECT = 0.85
# Up to this many rows there are three folds. Beyond it there are two, each learning from this many
# rows or a quarter of the table, so that together they cost less than the fit did.
_SMALL_TABLE = 5_000

#: Trains on the rows at some positions, and returns a function from rows to outputs.
Learner = Callable[[np.ndarray], Callable[[Rows], np.ndarray]]


def assign_folds(
    model: Any, rows: Rows, target: Target, index: np.ndarray, groups: Any, rng: np.random.Generator
) -> np.ndarray:
    """(n,): a fold for each of `rows`, whose targets are at `index`; -1 if it is never held out."""
    read, columns = model.encoding_.kinds, model.encoding_.columns
    names = map(str, rows.names) if rows.names is not None and columns.named else columns.names
    ignored = [at for at, name in enumerate(names) if read.get(name, "ignored") == "ignored"]
    bundle = bundles(row_keys(rows, ignored), groups)
    strata = target.values[index] if target.classes else None
    return folds(bundle, strata, 3 if len(rows) <= _SMALL_TABLE else 2, rng)


def out_of_fold(
    learn: Learner, rows: Rows, fold: np.ndarray, known: np.ndarray, width: int
) -> np.ndarray:
    """(n, width): outputs for the `known` rows from a model of the other folds; NaN elsewhere."""
    found = np.full((len(rows), width), np.nan)
    for number in np.unique(fold[known & (fold >= 0)]):
        asked, taught = (np.flatnonzero(known & side) for side in (fold == number, fold != number))
        taught = taught[spread_over(len(taught), max(_SMALL_TABLE, len(rows) // 4))]
        if len(taught) > 1:
            found[asked] = learn(taught)(rows.subset(asked))
    return found


def refit(
    model: Any, rows: Rows, target: Target, index: np.ndarray, groups: Any, seed: int
) -> Callable[[Rows], np.ndarray]:
    """Train a copy of `model` on `rows`, whose targets are at `index`."""
    if hasattr(model, "refitter"):
        copy = model.refitter()
    else:  # half as long, so that the folds together take about as long as the fit did
        copy = clone(model).set_params(epochs=max(model.history_["epoch"][-1] / 2, 1))
    quiet = {"snapshots": 0, "verbose": False, "random_state": seed, "warm_start": False}
    copy.set_params(**{key: value for key, value in quiet.items() if key in copy.get_params()})
    takes_groups = groups is not None and "groups" in inspect.signature(copy.fit).parameters
    values = target.values[index]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the user heard these at the real fit
        try:
            y = target.labels(values) if target.classes else values
            copy.fit(
                _models_columns(model, rows), y, **({"groups": groups} if takes_groups else {})
            )
        except InputError:  # too few rows or classes are left in the other folds
            return lambda rows: np.full((len(rows), 1), np.nan)

    def predict(rows: Rows) -> np.ndarray:
        found = outputs(copy, _models_columns(model, rows))
        if not target.classes:
            return found
        placed = np.zeros((len(rows), len(target.classes)))
        placed[:, pd.Index(target.classes).get_indexer(copy.classes_)] = found
        return placed

    return predict


def _models_columns(model: Any, rows: Rows) -> Rows:
    """Without the columns that are only there to be shown, which might give the label away."""
    if rows.names is None or not model.encoding_.columns.named:
        return rows
    read = model.encoding_.kinds
    keep = [read.get(str(name), "ignored") != "ignored" for name in rows.names.tolist()]
    return rows if all(keep) else Rows(rows.table.loc[:, keep], rows.names[keep], rows.index)


def suspicion(target: Target, unseen: np.ndarray) -> np.ndarray:
    """(n,): from 0 to 1, how wrong each label looks beside the `unseen` outputs; NaN if unknown.

    For a class it is the margin by which the best other class beats the label, moved onto 0 to 1.
    For a value it is z² / (z² + 3), where z is the miss in robust standard deviations.
    """
    found = np.full(len(unseen), np.nan)
    judged = np.flatnonzero(target.known & ~np.isnan(unseen).any(axis=1))
    others = unseen[judged]
    if target.classes:
        label = np.arange(len(judged)), target.values[judged]
        own, others[label] = others[label], 0
        found[judged] = (1 + others.max(axis=1) - own) / 2
    elif len(judged):
        miss = np.abs(target.values[judged] - others)
        z = (miss / (np.percentile(miss, 90, axis=0) / 1.645 + 1e-300)).max(axis=1)
        found[judged] = 1 - 3 / (np.minimum(z, 1e6) ** 2 + 3)
    return found
