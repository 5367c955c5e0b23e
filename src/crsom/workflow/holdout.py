"""A user's table, cut honestly into rows to train on and rows to score."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crsom.data.folds import assign_folds
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows, sample_positions
from crsom.errors import InputError, listing
from crsom.evaluate.cross_validation import LARGE_TABLE, SMALL_TABLE
from crsom.schema import Schema
from crsom.schema.kinds.number import Number
from crsom.wording import counted

_SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 1 << 22
# A fifth of these is 20 cases, on which an AUC is uncertain by about 0.1.
_FEW_RARE_CASES = 100


@dataclass(frozen=True)
class Side:
    """Some of a table's rows. They are not copied, so the table may be on disk."""

    frame: pd.DataFrame
    #: The columns that the model sees. The others are only shown.
    schema: Schema
    targets: pd.Series | None
    group: str | None
    index: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.frame if self.index is None else self.index)

    @property
    def rows(self) -> Rows:
        return replace(Rows.of(self.frame), index=self.index, schema=self.schema)

    @property
    def y(self) -> pd.Series | None:
        return None if self.targets is None else self._own(self.targets)

    @property
    def groups(self) -> np.ndarray | None:
        """A number for each row's group. A row that has none is a group by itself."""
        if self.group not in self.frame:
            return None
        column = self._own(self.frame[self.group])
        hashes = pd.util.hash_pandas_object(column, index=False).to_numpy()
        return np.where(column.isna(), np.arange(len(column), dtype=np.uint64), hashes)

    def keys(self, order: str | None = None) -> np.ndarray:
        """A number that is equal for rows that are equal in the model's columns, and in `order`."""
        names = [column.name for column in self.schema.columns if not column.left_out]
        names = list(dict.fromkeys([*names, *filter(None, [order])]))
        if not names:
            return np.arange(len(self), dtype=np.uint64)
        compared = Schema(tuple(map(Number, names)))  # any kind that a model reads will do
        return row_keys(Rows(self.frame[names], pd.Index(names), self.index, compared))

    def take(self, chosen: np.ndarray) -> "Side":
        return replace(self, index=chosen if self.index is None else self.index[chosen])

    def sample(self) -> "Side":
        """A bounded number of these rows, in memory."""
        most = min(_SAMPLE_ROWS, _SAMPLE_CELLS // self.frame.shape[1] + 100)
        part = self.take(sample_positions(len(self), most))
        return Side(self.frame.iloc[part.index], self.schema, part.y, self.group)

    def _own(self, column: pd.Series) -> pd.Series:
        return column if self.index is None else column.iloc[self.index]


@dataclass
class Split:
    train: Side
    held: Side | None
    #: Words to follow "69 held out".
    how: str = ""
    notes: list[str] = field(default_factory=list)


def is_small(whole: Side) -> bool:
    """Whether a fifth of the rows would be too few to score, or hold too few of a rare class.

    The rows of one group and one class count as one case.
    """
    if (y := whole.y) is None or len(whole) > LARGE_TABLE:
        return False
    groups = whole.groups
    cases = pd.DataFrame(
        {"y": y.to_numpy(), "group": np.arange(len(y)) if groups is None else groups}
    )
    cases = cases.dropna().drop_duplicates()["y"]
    if len(cases) < SMALL_TABLE:
        return True
    return y.dtype == "category" and len(cases) - cases.value_counts().max() < _FEW_RARE_CASES


def split_table(whole: Side, taught: bool, share: float, order: str | None, seed: int) -> Split:
    """Hold out `share` of the rows that have a target: at random, or the latest by `order`."""
    if not share:
        return Split(whole, None)
    notes, y = [], whole.y if taught else None
    if order and order not in whole.frame:
        raise InputError(f"--order needs dates or numbers, and {order!r} holds text.")
    # At another time, the same values are a new observation.
    keys = whole.keys(order)
    groups = whole.groups
    together = linked_groups(keys)
    if repeats := len(together) - 1 - int(together.max()):
        notes.append(
            f"Found {counted(repeats, 'duplicate row')}, equal to another in every column that "
            "the model reads. Duplicates stay on one side of the split."
        )
    together = together if groups is None else linked_groups(keys, groups)
    known = np.ones(len(whole), bool) if y is None else y.notna().to_numpy()
    strata = y.cat.codes.to_numpy() if y is not None and y.dtype == "category" else None
    how = "" if groups is None else f", in whole groups of {whole.group!r}"
    if order:
        held = _latest(_times(whole.frame[order]), together, known, share)
        how += f", the latest by {order!r}"
    else:
        among = None if strata is None else strata[known]
        chosen = assign_folds(together[known], among, [share], np.random.default_rng(seed)) == 0
        held = np.isin(together, together[known][chosen])
    if not (held & known).any() or not (known & ~held).any():
        if order or groups is not None:
            raise InputError(
                f"No rows can be held out by {order or whole.group!r}: too many share one value, "
                "or each class has only one."
            )
        return Split(whole, None, notes=[*notes, "There are too few rows to hold any out."])
    if y is not None and strata is not None:
        notes += _one_sided(
            list(map(str, y.cat.categories)), strata[known], held[known], bool(order)
        )
    return Split(whole.take(np.flatnonzero(~held)), whole.take(np.flatnonzero(held)), how, notes)


def split_against(train: Side, test: Side) -> Split:
    """Hold out a second table, but for its rows and groups that the first also has."""
    notes = []
    together = linked_groups(np.concatenate([train.keys(), test.keys()]))
    seen = np.isin(together[len(train) :], together[: len(train)])
    if seen.any():
        rows = counted(int(seen.sum()), "duplicate row")
        notes.append(f"The test table has {rows} of the training table. They are not scored.")
    theirs, ours = test.groups, train.groups
    if theirs is not None and ours is not None:
        met = np.isin(theirs, ours) & test.frame[test.group].notna().to_numpy() & ~seen
        if met.any():
            rows = counted(int(met.sum()), "row")
            notes.append(f"The test table has {rows} of groups in training. They are not scored.")
        seen |= met
    if seen.all():
        raise InputError("Every row of the test table, or its group, is in the training table too.")
    if train.y is not None and test.y is not None and train.y.dtype == "category":
        new = test.y.cat.categories.difference(train.y.cat.categories, sort=False).tolist()
        if len(new) == len(test.y.cat.categories):
            raise InputError(f"The training table has none of the test's classes: {listing(new)}.")
        if new:
            notes.append(f"Only the test table has {listing(new)}, which the model cannot predict.")
    return Split(train, test.take(np.flatnonzero(~seen)), ", from the test table", notes)


def _times(column: pd.Series) -> np.ndarray:
    """Numbers in the order of the column's values, and -inf for a missing one."""
    if column.dtype.kind not in "iufmM":
        forms = {re.sub(r"\d", "0", cell) for cell in column.dropna().unique()}
        # Text sorts by time if it has one form, with the largest unit first: 2024-Q1, 09:30, 007.
        if len(forms) != 1 or not re.match(r"0000|00:|\D*0+$", forms.pop()):
            raise InputError(f"--order needs dates or numbers, and {column.name!r} holds text.")
        column = column.astype(object)
    codes = pd.factorize(column, sort=True)[0]
    return np.where(codes < 0, -np.inf, codes)


def _latest(times: np.ndarray, together: np.ndarray, known: np.ndarray, share: float) -> np.ndarray:
    """The groups that begin last. Rows of one moment stay together."""
    begins = np.full(together.max() + 1, np.inf)
    np.minimum.at(begins, together, times)
    moments, counts = np.unique(begins[together][known], return_counts=True)
    later = 1 - np.cumsum(counts)[:-1] / counts.sum()
    return begins[together] > moments[np.abs(later - share).argmin() if len(later) else 0]


def _one_sided(classes: list[str], codes: np.ndarray, held: np.ndarray, timed: bool) -> list[str]:
    names, notes = np.array(classes, object), []
    if untested := names[np.setdiff1d(np.unique(codes), codes[held])].tolist():
        why = "No late rows" if timed else "Too few rows or groups"
        notes.append(f"{why} to hold out of class {listing(untested)}, so the score omits it.")
    if untaught := names[np.setdiff1d(np.unique(codes), codes[~held])].tolist():
        notes.append(
            f"Only held-out rows have {listing(untaught)}, which the model cannot predict."
        )
    return notes
