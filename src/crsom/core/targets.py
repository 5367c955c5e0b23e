"""Checking what is to be predicted: class labels, or values."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array, column_or_1d

from crsom.core.columns import listing
from crsom.core.errors import InputError
from crsom.core.limits import within_limit

#: The code of a row that has no label.
UNLABELLED = -1


def require_target(y: Any) -> None:
    if y is None:
        raise InputError("This model requires y to be passed, but the target y is None.")


def _check_length(y: Any, n_rows: int) -> None:
    require_target(y)
    length = len(y) if hasattr(y, "__len__") else len(np.asarray(y))
    if length != n_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {n_rows} and {length}.")


def as_array(column: Any) -> np.ndarray:
    """A list becomes objects, since NumPy would turn the NaN in ["a", nan] into the text "nan"."""
    return np.asarray(column, object if isinstance(column, list | tuple) else None)


def _typed(labels: pd.Index) -> np.ndarray:
    """Distinct labels as an array of their natural type."""
    holds = infer_dtype(labels.tolist())
    if holds in ("mixed", "mixed-integer"):
        raise InputError(f"Unknown label type: the labels mix kinds: {listing(labels.tolist())}.")
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iu":
        return labels.to_numpy()
    typed = np.array(labels.tolist(), dtype=object if holds == "string" else None)
    if typed.dtype.kind == "f" and not np.isfinite(typed).all():
        raise InputError("Input y contains infinity.")
    if typed.dtype.kind in "fc" and (typed != np.round(typed)).any():
        raise InputError(
            "Unknown label type: continuous. For a target that is a quantity, use MapRegressor."
        )
    return typed


def _is_label(value: Any, unlabelled: Any) -> bool:
    return bool(str(value).strip()) and value != unlabelled


def labelled(y: Any, n_rows: int, unlabelled: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows that have a whole target, and those targets."""
    _check_length(y, n_rows)
    cells = as_array(y)
    places, seen = pd.factorize(cells.ravel())
    real = np.array([*(_is_label(value, unlabelled) for value in seen), False])
    index = np.flatnonzero(real[places].reshape(n_rows, -1).all(axis=1))
    return index, np.array(cells[index].tolist()) if cells.dtype == object else cells[index]


def read_labels(
    y: Any, n_rows: int, classes: Any = None, unlabelled: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them or `UNLABELLED`.

    None, NaN, blank text and the value `unlabelled` mark a row without a label. If `classes` are
    given, any other label is an error.
    """
    _check_length(y, n_rows)
    if not isinstance(y, pd.Series):
        y = pd.Series(column_or_1d(as_array(y), warn=True), copy=False)
    places, seen = pd.factorize(y)
    real = np.array([_is_label(label, unlabelled) for label in seen], bool)
    labels = _typed(pd.Index(seen[real]))
    known = np.unique(labels if classes is None else _typed(pd.Index(classes)))
    if len(known) < 2:
        found = f"only one class, {known.tolist()[0]!r}" if len(known) else "no labels"
        raise InputError(f"The target has {found}. A classifier needs at least two classes.")
    within_limit("classes", len(known), "The target", "Is it a quantity, or an identifier?")
    codes = np.full(len(seen) + 1, UNLABELLED, np.int32)
    codes[:-1][real] = matched = pd.Index(known, dtype=object).get_indexer(labels.astype(object))
    if (matched < 0).any():
        new = listing(labels[matched < 0].tolist())
        raise InputError(f"The labels {new} are not among the classes {listing(known.tolist())}.")
    return known, codes[places]


def read_values(y: Any, n_rows: int) -> np.ndarray:
    """Targets as floats of shape (n,) or (n, outputs); NaN marks a missing one."""
    _check_length(y, n_rows)
    if infer_dtype(np.asarray(y).ravel()[:1000]).startswith(("date", "time")):
        raise InputError("The target holds dates or durations. Turn them into numbers first.")
    return check_array(
        y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y"
    )


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """(n,): the rows' weights; all 1 if none are given."""
    if sample_weight is None:
        return np.ones(n_rows, np.float32)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("Sample weights must be finite, and not negative.")
    return weights
