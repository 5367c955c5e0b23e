"""Target leakage: identifiers, and columns that give the target away, which inflate a score."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.schema.guesses import Guess, left_out
from crsom.schema.spelling import words_of

# The screen looks at a sample of about this many cells, with a number of rows within these bounds.
_INSPECTED_CELLS = 1 << 20
_INSPECTED_ROWS = (200, 5_000)
# With fewer rows than this, a row counter or a strong predictor could be chance.
_FEWEST_ROWS = 20
# Whole numbers that never repeat are an identifier if measurements as dense would be expected to
# have this many ties. Such measurements have none only once in 20,000 columns (Poisson).
_EXPECTED_TIES = 10
# Whole numbers below this may be the levels of a designed experiment, such as ages or doses.
_DESIGN_LIMIT = 200
# Whole numbers that all lie in this range are taken for years.
_YEARS = (1700, 2100)
# A column gives the target away if it leaves less than this share of its variation unexplained.
# A code, which has the last number of rows for each value, may leave more. A finer code for the
# classes often has a few rows that were misfiled.
_LEAK_IN_CLASSES, _LEAK_IN_VALUES, _LEAK_IN_CODES, _ROWS_PER_CODE = 0.05, 0.01, 0.15, 5
# A quantity that has been cut into bands has at most this many.
_MOST_BANDS = 20
# The target comes in runs along a column that leaves less than the first share unexplained. That
# share has a standard error of about one over the root of the rows, and it must also be the second
# number of standard errors below 1.
_IN_RUNS, _STANDARD_ERRORS = 0.7, 3.5
# A counter is a time or a dose if its ranks explain this share of a quantity's.
_TREND = 0.25
#: The values alone may not tell an identifier from a time, so the name settles that doubt.
ID_NAME = re.compile(r"(?:^| )(?:id|identifier|uid)$|^id |^(?:row|user|customer|patient)id$")
_TIME_NAME = re.compile(r"\b(?:t|time|period|hour|day|date|week|month|quarter|year|age)s?\b")

# The traps for which a column is left out.
_COPY, _IDENTIFIER = "a copy of the target, which it gives away", "an identifier"
_COUNTER = "an identifier, unless it is a time: rows with close values mostly have a like target"
_SORTED = "it rises down a file that is sorted by the target, which it gives away"
# The traps that are only named, each with its remedy.
_LEAK = "One column alone gives the target away, and may be a leak: {}."
_RUNS = "No value repeats in {}, and rows with close values mostly have a like target."
_PERIODS = "Rows that are close in {} have like targets, so a random split may flatter the model."
_REMEDIES = {
    _PERIODS: "To score the latest rows, give --order {} --keep {}.",
    _LEAK: "If it is not known beforehand for new rows, give --drop {}. If it names a subject with "
    "several rows, give it to --group.",
    _RUNS: "If it is an identifier that was issued in batches, the score is false: give --drop {}. "
    "If it is a time, give --order {} --keep {} to score the latest rows.",
}


def screen(
    table: pd.DataFrame, y: pd.Series | None, keep: Collection[str] = ()
) -> tuple[list[str], list[Guess]]:
    """Return the columns that a model should not see, apart from those in `keep`, and the guesses.

    A column is left out only when it can hardly be a measurement. One that merely predicts the
    target very well is named, since only the user knows whether new rows will have it.
    """
    most = int(np.clip(_INSPECTED_CELLS // max(table.shape[1], 1), *_INSPECTED_ROWS))
    index = sample_positions(len(table), most)
    # Duplicate rows would give an identifier ties, and would make any column seem predictive.
    sample = table.iloc[index].set_axis(index).drop_duplicates()
    y = pd.Series(np.nan, range(len(table))) if y is None else y
    shares = unexplained_shares(sample, y := y.iloc[sample.index].set_axis(sample.index))
    traps = {n: _trap(table[n], sample[n], y, shares.get(n, 1.0), n in keep) for n in table}
    unseen = [name for name, trap in traps.items() if trap and trap not in _REMEDIES]
    # If every column would be left out, they must be what the user means to learn from.
    if len(unseen) == len(traps):
        unseen = []
    guesses = [left_out(name, traps[name], "To overrule this, give --keep {}.") for name in unseen]
    # If more than a few columns predict the target alone, the problem is simply easy.
    few, counts = max(2, min(table.shape[1] // 2, 8)), Counter(traps.values())
    named = (name for name, trap in traps.items() if trap in _REMEDIES and counts[trap] <= few)
    guesses += [Guess(name, traps[name], _REMEDIES[traps[name]], flatters=True) for name in named]
    return unseen, guesses


def _trap(
    column: pd.Series, sample: pd.Series, y: pd.Series, unexplained: float, is_kept: bool
) -> str:
    """Name the trap in a column, or return "". `y` is the target of the `sample`."""
    classifies, words = y.dtype == "category", words_of(str(column.name))
    is_id = bool(ID_NAME.search(words))
    is_time = sample.dtype.kind == "M" or _TIME_NAME.search(words)
    distinct = sample.nunique() if is_discrete(sample) else 0
    bound = _LEAK_IN_CODES if 0 < _ROWS_PER_CODE * distinct <= len(sample) else _LEAK_IN_CLASSES
    is_leak = unexplained < (bound if classifies else _LEAK_IN_VALUES)
    if is_leak and not is_kept and _is_copy(sample, y):
        return _COPY
    is_whole = sample.dtype.kind in "iuf" and distinct >= max(len(sample) / 2, 5)
    is_unique = is_whole and distinct == sample.count()
    # The share of a quantity's variation that a steady trend explains, by Spearman's correlation.
    trend = sample.rank().corr(y.rank()) ** 2 if is_unique and not classifies else 0
    # An id may have a few repeats, but a store's or a product's has so many that it is a category.
    if not is_kept and (is_whole if is_id else is_unique and not is_time):
        # The gaps are measured on the file's first rows, since a scattered sample stretches them.
        numbers, known = column.iloc[: _INSPECTED_ROWS[1] * 20].dropna().astype(float), y.dropna()
        # A file is sorted by a quantity that never both rises and falls.
        is_sorted = is_leak and (classifies or np.ptp(np.sign(np.diff(known))) < 2)
        if _is_counter(numbers, is_id):
            if trend > _TREND and not (is_id or is_sorted):
                return _RUNS
            is_doubtful = not (is_id or is_sorted or classifies) and is_in_runs(unexplained, y)
            return _COUNTER if is_doubtful else _IDENTIFIER
        if is_sorted and numbers.is_monotonic_increasing:
            return _SORTED
    # A quantity that follows a time has a trend, which the verdict tests on the latest rows.
    if (is_leak or _is_band(sample, y)) and (classifies or not is_time):
        return _LEAK
    # A measurement can give a steady trend, so what that explains is discounted.
    if is_unique and is_in_runs(unexplained / max(1 - trend, 1e-9), y):
        return _PERIODS if is_time and not is_id else _RUNS
    return ""


def is_discrete(column: pd.Series) -> bool:
    """Tell whether a column holds text or whole numbers, as an identifier does."""
    if column.dtype.kind != "f":
        return column.dtype.kind not in "mM"
    values = column.to_numpy()
    return not ((np.abs(values) > 2**53).any() or (values > np.floor(values)).any())


def _is_band(column: pd.Series, y: pd.Series) -> bool:
    """Tell whether a column's few levels are merely bands of the quantity `y`."""
    if y.dtype == "category" or not 1 < column.nunique() <= min(_MOST_BANDS, y.nunique() / 2):
        return False
    bands = column.astype("category").where(y.notna())
    return unexplained_shares(y.to_frame("y"), bands).get("y", 1) < _LEAK_IN_CLASSES


def _is_counter(numbers: pd.Series, is_id: bool) -> bool:
    """Tell whether whole numbers that never repeat lie too close to be measurements."""
    values = np.unique(numbers)
    if len(values) < 5 or (_YEARS[0] <= values[0] <= values[-1] <= _YEARS[1] and not is_id):
        return False
    gaps = np.diff(values)
    counts_rows = values[0] in (0, 1) and gaps.max() == 1 and len(values) >= _FEWEST_ROWS / 2
    if counts_rows or (is_id and np.median(gaps) < 3):
        return True
    # Small numbers or even steps may be a design, with one row for each age or dose.
    designed = values[-1] < _DESIGN_LIMIT or np.gcd.reduce(gaps.astype(np.int64)) > 1
    # Random whole numbers with this median gap would be expected to have about this many ties.
    return len(gaps) / (2 * np.median(gaps)) > _EXPECTED_TIES and not designed


def is_in_runs(unexplained: float, y: pd.Series) -> bool:
    """Tell whether a column leaves so little of `y` unexplained that it cannot be chance."""
    return bool(unexplained < min(_IN_RUNS, 1 - _STANDARD_ERRORS / np.sqrt(max(y.count(), 1))))


def unexplained_shares(sample: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """Estimate the share of the target's variation that each column leaves unexplained.

    With the rows sorted by the column, it is how much neighbours' targets differ, over how much any
    two rows' do. This is a runs test for classes, and von Neumann's ratio of ranks for values.
    """
    # The rows are shuffled, so that those with equal values are not left in the file's order.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(y.notna()))
    if len(rows) < _FEWEST_ROWS:
        return {}
    classifies = y.dtype == "category"
    if classifies:
        target, classes = pd.factorize(y.iloc[rows])
        expected = 1 - np.sum((np.bincount(target) / len(rows)) ** 2)
        # Even a column that sorts the classes perfectly has this many changes of class along it.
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
        if text:  # Levels have no order, so only rows of one level are neighbours.
            steps = steps[np.diff(values[order]) == 0]
        observed = (np.count_nonzero(steps) if classifies else steps @ steps) - borders * (not text)
        if 2 * len(steps) >= len(rows) and expected > 0:
            shares[name] = observed / (expected * len(steps))
    return shares


def _is_copy(column: pd.Series, y: pd.Series) -> bool:
    """Tell whether a column is the target under other names, or in other units."""
    pairs = pd.DataFrame({"x": column, "y": y}).dropna()
    if 2 * len(pairs) < y.count():
        return False
    if isinstance(y.dtype, pd.CategoricalDtype):
        return len(pairs.drop_duplicates()) == pairs.x.nunique() == pairs.y.nunique() > 1
    if column.dtype.kind not in "iuf" or not np.isfinite(pairs.x).all():
        return False
    return bool(1 - (pairs / pairs.abs().max()).corr().iloc[0, 1] ** 2 < 1e-6)
