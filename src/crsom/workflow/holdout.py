"""The train-test split of a user's table. Duplicates and groups never straddle it.

The X of each `Dataset` here is `Rows`, which are not copied, so the table may be on disk. Their
schema has the columns that the model sees, and the others are only shown.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crsom.data.folds import assign_folds
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows, sample_positions
from crsom.errors import InputError, listing
from crsom.evaluate.cross_validation import LARGE_TABLE, SMALL_TABLE
from crsom.report.datasets import Dataset
from crsom.schema import Schema
from crsom.schema.kinds.number import Number
from crsom.wording import counted
from crsom.workflow.options import Options

#: The default share of test rows.
HOLDOUT = 0.2
# A table on disk is scored and drawn from a sample of at most this many rows and cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 1 << 22
# A table with fewer cases than this outside its largest class is cross-validated. A fifth of them
# would be under 20 cases, on which an AUC is uncertain by about 0.1.
_FEW_RARE_CASES = 100


class Split(NamedTuple):
    train: Dataset
    test: Dataset | None
    #: How the test rows were chosen, in words that follow "69 held out".
    how: str = ""
    notes: Sequence[str] = ()


def sampled(data: Dataset) -> Dataset:
    """Copy a bounded sample of the rows into memory. Even a wide table keeps 100 rows."""
    most = min(_SAMPLE_ROWS, _SAMPLE_CELLS // data.X.width + 100)
    part = data.take(sample_positions(len(data.X), most))
    return part._replace(X=replace(part.X, table=part.X.take(slice(None)), index=None, source=None))


def is_small(data: Dataset) -> bool:
    """Tell whether a fifth of the rows would be too few to score, or hold too few of a rare class.

    The rows of one group and one class count as one case.
    """
    if (y := data.y) is None or len(y) > LARGE_TABLE:
        return False
    groups = np.arange(len(y)) if data.groups is None else data.groups
    cases = pd.DataFrame({"y": y.to_numpy(), "group": groups}).dropna().drop_duplicates()["y"]
    if len(cases) < SMALL_TABLE:
        return True
    return y.dtype == "category" and len(cases) - cases.value_counts().max() < _FEW_RARE_CASES


def split_table(data: Dataset, uses_y: bool, share: float, options: Options) -> Split:
    """Hold out `share` of the labelled rows: at random by class, or the latest by --order.

    Unless the model `uses_y`, the target is ignored and every row counts as labelled.
    """
    if not share:
        return Split(data, None)
    if (order := options.order) and order not in data.X.table:
        raise InputError(f"--order needs dates or numbers, and {order!r} holds text.")
    notes, y, user_groups = [], data.y if uses_y else None, data.groups
    # The same values at another time are a new observation, so the keys include the time.
    keys = _keys(data.X, order)
    if duplicates := len(keys) - len(pd.unique(keys)):
        notes.append(
            f"Found {counted(duplicates, 'duplicate row')}, equal to another in every column that "
            "the model reads. Duplicates stay on one side of the split."
        )
    groups = linked_groups(keys, user_groups)
    labelled = np.ones(len(keys), bool) if y is None else y.notna().to_numpy()
    strata = y.cat.codes.to_numpy()[labelled] if y is not None and y.dtype == "category" else None
    how = "" if user_groups is None else f", in whole groups of {options.group!r}"
    if order:
        times = data.X.column(data.X.names.get_loc(order), np.arange(len(keys)))
        is_test = _latest(_time_ranks(times), groups, labelled, share)
        how += f", the latest by {order!r}"
    else:
        rng = np.random.default_rng(options.seed)
        folds = assign_folds(groups[labelled], strata, [share], rng)
        # An unlabelled row goes to the same side as the rest of its group.
        is_test = np.isin(groups, groups[labelled][folds == 0])
    if is_test[labelled].all() or not is_test[labelled].any():
        if order or user_groups is not None:
            raise InputError(
                f"No rows can be held out by {order or options.group!r}: too many share one value, "
                "or each class has only one."
            )
        return Split(data, None, notes=[*notes, "There are too few rows to hold any out."])
    if y is not None and strata is not None:
        notes += _class_notes(y.cat.categories, strata, is_test[labelled], bool(order))
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return Split(data.take(train), data.take(test), how, notes)


def split_against(train: Dataset, test: Dataset) -> Split:
    """Hold out a second table, without the rows and groups that the training table also has."""
    notes, leaked = [], np.isin(_keys(test.X), _keys(train.X))
    if count := int(leaked.sum()):
        rows = counted(count, "duplicate row")
        notes.append(f"The test table has {rows} of the training table. They are not scored.")
    if test.groups is not None and train.groups is not None:
        leaked |= np.isin(test.groups, train.groups)
    if more := int(leaked.sum()) - count:
        rows = counted(more, "row")
        notes.append(f"The test table has {rows} of groups in training. They are not scored.")
    if leaked.all():
        raise InputError("Every row of the test table, or its group, is in the training table too.")
    if train.y is not None and test.y is not None and train.y.dtype == "category":
        new = test.y.cat.categories.difference(train.y.cat.categories, sort=False).tolist()
        if len(new) == len(test.y.cat.categories):
            raise InputError(f"The training table has none of the test's classes: {listing(new)}.")
        if new:
            notes.append(f"Only the test table has {listing(new)}, which the model cannot predict.")
    return Split(train, test.take(np.flatnonzero(~leaked)), ", from the test table", notes)


def _keys(rows: Rows, order: str | None = None) -> np.ndarray:
    """Hash each row by the model's columns and the column `order`, to find duplicates."""
    assert rows.schema
    names = [column.name for column in rows.schema.columns if not column.left_out]
    names += [order] if order and order not in names else []
    if not names:
        return np.arange(len(rows), dtype=np.uint64)
    # The values are parsed already, so any kind of column that a model reads will do.
    schema = Schema(tuple(map(Number, names)))
    return row_keys(Rows(rows.table[names], pd.Index(names), rows.index, schema))


def _time_ranks(column: pd.Series) -> np.ndarray:
    """Rank the rows by a column of times. A missing time is -inf, so its row is trained on."""
    if column.dtype.kind not in "iufmM":
        forms = {re.sub(r"\d", "0", cell) for cell in column.dropna().unique()}
        # Text sorts by time if it has one form, with the largest unit first: 2024-Q1, 09:30, 007.
        if len(forms) != 1 or not re.match(r"0000|00:|\D*0+$", forms.pop()):
            raise InputError(f"--order needs dates or numbers, and {column.name!r} holds text.")
        column = column.astype(object)
    ranks = pd.factorize(column, sort=True)[0]
    return np.where(ranks < 0, -np.inf, ranks)


def _latest(times: np.ndarray, groups: np.ndarray, known: np.ndarray, share: float) -> np.ndarray:
    """Mark the groups that begin last, so that they hold about `share` of the `known` targets.

    The cut falls between two times, so the groups that begin at one time stay on one side.
    """
    starts = pd.Series(times).groupby(groups).transform("min").to_numpy()
    cuts, counts = np.unique(starts[known], return_counts=True)
    share_after = 1 - np.cumsum(counts)[:-1] / counts.sum()
    return starts > cuts[np.abs(share_after - share).argmin() if len(share_after) else 0]


def _class_notes(names: pd.Index, codes: np.ndarray, is_test: np.ndarray, timed: bool) -> list[str]:
    """Word the notes on classes that have only training rows, or only test rows."""
    classes, notes = np.array(list(map(str, names)), object), []
    if train_only := listing(classes[np.setdiff1d(codes, codes[is_test])]):
        why = "No late rows" if timed else "Too few rows or groups"
        notes.append(f"{why} to hold out of class {train_only}, so the score omits it.")
    if test_only := listing(classes[np.setdiff1d(codes, codes[~is_test])]):
        notes.append(f"Only held-out rows have {test_only}, which the model cannot predict.")
    return notes
