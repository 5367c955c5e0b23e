"""Columns that would make a score a lie: identifiers, and those that give the target away."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.errors import listing

_INSPECTED_CELLS = 1 << 20
_INSPECTED_ROWS = (200, 5_000)
_FEWEST_ROWS = 20
_FEW_VALUES = 20
# Measurements would show this many ties, and show none only once in 20,000 columns.
_TIES_DUE = 10
_SMALL = 200
_YEARS = (1700, 2100)
# The share of the target's variation that a column leaves, below which it gives the target away.
_LEFT_OF_CLASSES, _LEFT_OF_VALUES = 0.05, 0.01
# The share that a column with no repeats leaves, below which it may have been issued in batches.
# Luck moves that share by about one over the root of the rows, so it must also be this many times
# that below 1.
_LEFT_BY_BATCHES, _BEYOND_LUCK = 0.7, 3.5
_ID_NAME = re.compile(r"(?:^| )(?:id|identifier|uid)$|^id |^(?:row|user|customer|patient)id$")
_SERIAL_NAME = re.compile(r"(?:^| )(?:no|nr|num|number|key|code|serial)$|^(?:index|row|unnamed.*)$")
_SUBJECT_NAME = re.compile(r"subject|patient|participant|speaker|person|animal|specimen|sample")


@dataclass
class Findings:
    """What `screen` found."""

    #: The columns that a model should not see, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: Columns that seem to name a subject with several rows.
    subjects: list[str] = field(default_factory=list)


def screen(table: pd.DataFrame, y: pd.Series | None, keep: Collection[str] = ()) -> Findings:
    """Look for traps among a table's columns. Those in `keep` may be named, but stay in.

    A column is left out only when it can hardly be a measurement. One that merely predicts the
    target very well is named, since only the user knows whether it is to hand for new rows.
    """
    found, most = (
        Findings(),
        int(np.clip(_INSPECTED_CELLS // max(table.shape[1], 1), *_INSPECTED_ROWS)),
    )
    index = sample_positions(len(table), most)
    # Repeats would hide that an identifier has no ties, and pass for a column's skill.
    sample = table.iloc[index].set_axis(index).drop_duplicates()
    y = None if y is None else y.iloc[sample.index].set_axis(sample.index)
    left = {} if y is None else _left(sample, y)
    bound = _LEFT_OF_CLASSES if y is not None and y.dtype == "category" else _LEFT_OF_VALUES
    telling, named, batched = [name for name in left if left[name] < bound], [], []
    for name, column in sample.items():
        words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)).lower()
        reason = None
        if name in telling and y is not None and _is_copy(column, y):
            reason = "a copy of the target, which it gives away"
        elif _countable(column):
            reason = _identifier(table[name], column, words, name in telling)
            recurs = _FEW_VALUES / 4 < column.nunique() < 0.9 * column.count()
            if recurs and (_ID_NAME.search(words) or _SUBJECT_NAME.fullmatch(words)):
                found.subjects.append(name)
            elif not reason and name not in keep:
                if y is not None and _may_be_batches(column, y, left.get(name, 1.0)):
                    batched.append(name)
                elif _is_named_as_identifier(column, words):
                    named.append(name)
        if reason and name not in keep:
            found.left_out[name] = reason
    if len(found.left_out) == table.shape[1]:  # then they are what the user means to learn from
        found.left_out.clear()
    telling = [name for name in telling if name not in found.left_out]
    if named:
        found.notes.append(
            f"By name, {listing(named)} may identify rows, but is used as a measurement. If it "
            "is an identifier, give it to --id or --drop."
        )
    # Where many columns tell, the problem is simply easy.
    few = max(2, min(table.shape[1] // 2, 8))
    batched = [name for name in batched if name not in telling]
    if y is not None and 0 < len(batched) <= few:
        found.notes.append(
            f"No value repeats in {listing(batched)}, and rows with close values mostly have a "
            f"like {y.name!r}. If these are identifiers that were issued in batches, the score is "
            "false: give such a column to --id or --drop."
        )
    if y is not None and 0 < len(telling) <= few:
        found.notes.append(
            f"{listing(telling)} {'gives' if len(telling) == 1 else 'each give'} the target away: "
            f"one column alone predicts {y.name!r} almost perfectly. If it is not known "
            "beforehand for new rows, leave it out with --drop. If it names a subject with several "
            "rows, give it to --group."
        )
    return found


def _countable(column: pd.Series) -> bool:
    """Whether a column holds text or whole numbers, as an identifier does."""
    if column.dtype.kind != "f":
        return column.dtype.kind not in "mM"
    values = column.to_numpy()
    return not ((np.abs(values) > 2**53).any() or (values > np.floor(values)).any())


def _identifier(whole: pd.Series, sample: pd.Series, words: str, telling: bool) -> str | None:
    """Why a column of text or whole numbers names rows and does not describe them, if it does."""
    distinct, count = sample.nunique(), sample.count()
    if words.endswith("id") and _ID_NAME.search(words) and _are_codes(whole, distinct, count):
        return "an identifier"
    if sample.dtype.kind not in "iuf" or distinct < max(0.9 * count, 0.5 * len(sample), 5):
        return None
    # Neighbouring rows of the file, whose gaps a sample from all over it would stretch.
    start = whole.iloc[: _INSPECTED_ROWS[1] * 20].dropna().to_numpy(float)
    values = np.unique(start)
    if len(values) < 5 or "year" in words or _YEARS[0] <= values[0] <= values[-1] <= _YEARS[1]:
        return None
    if distinct < count:
        return None
    gaps, rising = np.diff(values), bool((np.diff(start) >= 0).all())
    if values[0] in (0, 1) and (gaps == 1).all() and len(values) >= _FEWEST_ROWS / (1 + rising):
        return "a row counter"
    # Small numbers or even steps may be a design, with one row for each age or dose.
    designed = values[-1] < _SMALL or np.gcd.reduce(gaps.astype(np.int64)) > 1
    if len(gaps) / (2 * np.median(gaps)) > _TIES_DUE and not designed:
        return "an identifier: close whole numbers that never repeat"
    if rising and telling:
        return "it rises down a file that is sorted by the target, which it gives away"
    return None


def _are_codes(whole: pd.Series, distinct: int, count: int) -> bool:
    """Whether a column has many words, or uses most of the whole numbers in its range."""
    dense = whole.dtype.kind not in "iuf" or whole.max() - whole.min() < 2 * whole.nunique()
    return dense and (distinct > _FEW_VALUES or distinct == count > 4)


def _is_named_as_identifier(column: pd.Series, words: str) -> bool:
    """A name alone proves nothing: a Reynolds number and a drain current, Id, are measurements."""
    varied = column.dtype.kind in "iuf" and column.nunique() >= max(0.9 * column.count(), 5)
    return varied and bool(_ID_NAME.search(words) or _SERIAL_NAME.search(words))


def _may_be_batches(column: pd.Series, y: pd.Series, left: float) -> bool:
    """Whether whole numbers never repeat, and yet the target comes in runs along them."""
    if column.dtype.kind not in "iuf" or column.nunique() < len(column):
        return False
    if y.dtype != "category":  # a steady trend is what a measurement gives
        left /= max(1 - column.rank().corr(y.rank()) ** 2, 1e-9)
    return bool(left < min(_LEFT_BY_BATCHES, 1 - _BEYOND_LUCK / np.sqrt(max(y.count(), 1))))


def _left(sample: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """By column, how much neighbours' targets differ, over how much any two rows' do."""
    # Shuffled, so that rows with equal values are not left in the file's order.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(y.notna()))
    if len(rows) < _FEWEST_ROWS:
        return {}
    classifies = y.dtype == "category"
    if classifies:
        target, classes = pd.factorize(y.iloc[rows])
        expected = 1 - np.sum((np.bincount(target) / len(rows)) ** 2)
        borders = len(classes) - 1
    else:
        target = y.iloc[rows].rank().to_numpy() / len(rows)
        expected, borders = 2 * target.var(), 0
    if classifies and expected * len(rows) - borders < _FEWEST_ROWS / 2:
        return {}
    shares = {}
    for name, column in sample.items():
        text = column.dtype.kind not in "iufmM"
        values = (pd.factorize(column)[0] if text else column.to_numpy())[rows]
        order = np.argsort(values, kind="stable")
        steps = np.diff(target[order])
        if text:  # levels have no order, so only rows of one level are neighbours
            steps = steps[np.diff(values[order]) == 0]
        left = (np.count_nonzero(steps) if classifies else steps @ steps) - borders * (not text)
        if 2 * len(steps) >= len(rows) and expected > 0:
            shares[name] = left / (expected * len(steps))
    return shares


def _is_copy(column: pd.Series, y: pd.Series) -> bool:
    """Whether a column is the target under other names, or in other units."""
    pairs = pd.DataFrame({"own": column, "target": y}).dropna()
    if 2 * len(pairs) < y.count():
        return False
    if isinstance(y.dtype, pd.CategoricalDtype):
        return len(pairs.drop_duplicates()) == pairs.own.nunique() == pairs.target.nunique() > 1
    if column.dtype.kind not in "iuf" or not np.isfinite(pairs.own).all():
        return False
    return bool(1 - (pairs / pairs.abs().max()).corr().iloc[0, 1] ** 2 < 1e-6)
