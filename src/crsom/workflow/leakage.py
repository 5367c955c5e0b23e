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
# A column of subjects has more different values than this.
_FEW_SUBJECTS = 5
# Whole numbers that never repeat are an identifier if measurements as dense would be expected to
# have this many ties. Such measurements have none only once in 20,000 columns (Poisson).
_EXPECTED_TIES = 10
# Whole numbers below this may be the levels of a designed experiment, such as ages or doses.
_DESIGN_LIMIT = 200
# Whole numbers that all lie in this range are taken for years.
_YEARS = (1700, 2100)
# A column gives the target away if it leaves less than this share of its variation unexplained.
# A code may leave more, since a finer code for the classes often has a few rows that were misfiled.
_LEAK_IN_CLASSES, _LEAK_IN_CODES, _LEAK_IN_VALUES = 0.05, 0.15, 0.01
# The target comes in runs along a column that leaves less than the first share unexplained. That
# share has a standard error of about one over the root of the rows, and it must also be the second
# number of standard errors below 1.
_IN_RUNS, _STANDARD_ERRORS = 0.7, 3.5
# The values alone cannot tell an identifier from a time, so the name settles that doubt.
_ID_NAME = re.compile(r"(?:^| )(?:id|identifier|uid)$|^id |^(?:row|user|customer|patient)id$")
_TIME_NAME = re.compile(r"\b(?:t|time|period|hour|day|date|week|month|quarter|year)s?\b")
_SUBJECT_NAME = re.compile(r"subject|patient|participant|speaker|person|animal|specimen|sample")
# The last part of an id such as 701_3 or 701b, which numbers a subject's replicates.
_SUFFIX = r"[-_./ ][^-_./ ]+$|(?<=\d)[A-Za-z]$"

# The traps for which a column is left out.
_COPY, _IDENTIFIER = "a copy of the target, which it gives away", "an identifier"
_SORTED = "it rises down a file that is sorted by the target, which it gives away"
# The traps that are only named, each with its remedy.
_LEAK = "One column alone gives the target away, and may be a leak: {}."
_RUNS = "No value repeats in {}, and rows with close values mostly have a like target."
_REMEDIES = {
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
    y = (
        pd.Series(np.nan, sample.index)
        if y is None
        else y.iloc[sample.index].set_axis(sample.index)
    )
    shares = _unexplained_shares(sample, y)
    traps = {name: _trap(table[name], sample[name], y, shares.get(name, 1.0)) for name in table}
    unseen = [name for name, trap in traps.items() if trap in (_COPY, _IDENTIFIER, _SORTED)]
    # If every column would be left out, they must be what the user means to learn from.
    unseen = [name for name in unseen if name not in keep and len(unseen) < len(traps)]
    guesses = [left_out(name, traps[name], "To overrule this, give --keep {}.") for name in unseen]
    # If more than a few columns predict the target alone, the problem is simply easy.
    few, counts = max(2, min(table.shape[1] // 2, 8)), Counter(traps.values())
    for name, trap in traps.items():
        trap = _LEAK if trap in (_COPY, _SORTED) and name not in unseen else trap
        if trap in _REMEDIES and counts[trap] <= few:
            guesses.append(Guess(name, trap, _REMEDIES[trap]))
    return unseen, guesses


def _trap(column: pd.Series, sample: pd.Series, y: pd.Series, unexplained: float) -> str:
    """Name the trap in a column, or return "". `y` is the target of the `sample`."""
    classifies, discrete = y.dtype == "category", _is_discrete(sample)
    bound = _LEAK_IN_CODES if discrete else _LEAK_IN_CLASSES
    leak = _LEAK * bool(unexplained < (bound if classifies else _LEAK_IN_VALUES))
    if leak and _is_copy(sample, y):
        return _COPY
    if not discrete or sample.dtype.kind not in "iuf":
        # A quantity that follows a date has a trend, which the verdict tests on the latest rows.
        return leak * (classifies or sample.dtype.kind != "M")
    words = words_of(str(column.name))
    is_id, is_time = _ID_NAME.search(words), _TIME_NAME.search(words)
    # An id may have a few repeats, but a store's or a product's has so many that it is a category.
    if sample.nunique() < max(len(sample) / 2, 0 if is_id else sample.count(), 5):
        return leak
    # The gaps are measured on the file's first rows, since a scattered sample would stretch them.
    first_rows = column.iloc[: _INSPECTED_ROWS[1] * 20].dropna().astype(float)
    is_counter, in_runs = _is_counter(first_rows, bool(is_id)), _is_in_runs(unexplained, y)
    if is_counter:
        # A counter along which a quantity moves, but not as closely as in a sorted file, is a time.
        is_used = not is_id and (is_time or (in_runs and not classifies and not leak))
        return _RUNS * in_runs if is_used else _IDENTIFIER
    if leak:
        return _SORTED if first_rows.is_monotonic_increasing and not is_time else leak
    # A measurement can give a steady trend, so what Spearman's correlation explains is discounted.
    if in_runs and not classifies:
        unexplained /= max(1 - sample.rank().corr(y.rank()) ** 2, 1e-9)
    return _RUNS * _is_in_runs(unexplained, y)


def _is_discrete(column: pd.Series) -> bool:
    """Tell whether a column holds text or whole numbers, as an identifier does."""
    if column.dtype.kind != "f":
        return column.dtype.kind not in "mM"
    values = column.to_numpy()
    return not ((np.abs(values) > 2**53).any() or (values > np.floor(values)).any())


def _is_counter(numbers: pd.Series, is_id: bool) -> bool:
    """Tell whether whole numbers that never repeat lie too close to be measurements."""
    values = np.unique(numbers)
    if len(values) < 5 or (_YEARS[0] <= values[0] <= values[-1] <= _YEARS[1] and not is_id):
        return False
    gaps, fewest = np.diff(values), _FEWEST_ROWS / (1 + numbers.is_monotonic_increasing)
    if (is_id and np.median(gaps) < 3) or (
        values[0] in (0, 1) and gaps.max() == 1 and len(values) >= fewest
    ):
        return True
    # Small numbers or even steps may be a design, with one row for each age or dose.
    designed = values[-1] < _DESIGN_LIMIT or np.gcd.reduce(gaps.astype(np.int64)) > 1
    # Random whole numbers with this median gap would be expected to have about this many ties.
    return len(gaps) / (2 * np.median(gaps)) > _EXPECTED_TIES and not designed


def _is_in_runs(unexplained: float, y: pd.Series) -> bool:
    return bool(unexplained < min(_IN_RUNS, 1 - _STANDARD_ERRORS / np.sqrt(max(y.count(), 1))))


def stems(ids: pd.Series) -> pd.Series:
    """Remove the last part of each id, so that 701_1 and 701_2 are both 701."""
    return ids.astype("string").str.replace(_SUFFIX, "", regex=True)


def has_stems(ids: pd.Series) -> bool:
    """Tell whether ids are text that never repeats, and yet their stems recur."""
    ids = ids.iloc[: _INSPECTED_ROWS[1]].dropna()
    is_unique = ids.dtype.kind == "O" and not ids.astype(str).duplicated().any()
    return is_unique and _FEW_SUBJECTS < stems(ids).nunique() <= len(ids) / 2


def subjects(table: pd.DataFrame, y: pd.Series) -> list[Guess]:
    """Point out the first column that seems to name subjects with several rows each."""
    table, y = table.iloc[: _INSPECTED_ROWS[1]], y.iloc[: _INSPECTED_ROWS[1]]
    remedy = "If the model is meant for new ones, give --group {}, or the score may flatter it."
    for name, ids in table.items():
        is_named = _ID_NAME.search(words := words_of(name)) or _SUBJECT_NAME.fullmatch(words)
        if is_named and _is_discrete(ids) and _FEW_SUBJECTS < ids.nunique() < 0.9 * ids.count():
            return [Guess(name, "Rows share values of {}.", remedy)]
        if has_stems(ids) and _is_in_runs(
            _unexplained_shares(stems(ids).to_frame(), y).get(name, 1), y
        ):
            decision = "Rows seem to be replicates: ids in {} differ only in their last part."
            return [Guess(name, decision, remedy)]
    return []


def _unexplained_shares(sample: pd.DataFrame, y: pd.Series) -> dict[str, float]:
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
