"""Target leakage: identifiers, and columns that give the target away, which inflate a score."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.errors import listing

# The screen looks at a sample of about this many cells, with a number of rows within these bounds.
_INSPECTED_CELLS = 1 << 20
_INSPECTED_ROWS = (200, 5_000)
# With fewer rows than this, a row counter or a strong predictor could be chance.
_FEWEST_ROWS = 20
# A column named as an id may be a mere category unless it has more distinct values than this.
_FEW_VALUES = 20
# Whole numbers that never repeat are an identifier if measurements as dense would be expected to
# have this many ties. Such measurements have none only once in 20,000 columns (Poisson).
_EXPECTED_TIES = 10
# Whole numbers below this may be the levels of a designed experiment, such as ages or doses.
_DESIGN_LIMIT = 200
# Whole numbers that all lie in this range are taken for years.
_YEARS = (1700, 2100)
# A column gives the target away if it leaves less than this share of its variation unexplained.
_LEAK_IN_CLASSES, _LEAK_IN_VALUES = 0.05, 0.01
# A column with no repeats may be an identifier that was issued in batches if it leaves less than
# the first share unexplained. That share has a standard error of about one over the root of the
# rows, and it must also be the second number of standard errors below 1.
_LEAK_BY_BATCHES, _STANDARD_ERRORS = 0.7, 3.5
# These match a column's name as lower-case words. The first two suggest an identifier, strongly and
# weakly, and the third a subject that has several rows.
_ID_NAME = re.compile(r"(?:^| )(?:id|identifier|uid)$|^id |^(?:row|user|customer|patient)id$")
_SERIAL_NAME = re.compile(r"(?:^| )(?:no|nr|num|number|key|code|serial)$|^(?:index|row|unnamed.*)$")
_SUBJECT_NAME = re.compile(r"subject|patient|participant|speaker|person|animal|specimen|sample")


@dataclass
class Findings:
    """The result of `screen`."""

    #: The columns that a model should not see, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: Columns that seem to name a subject with several rows.
    subjects: list[str] = field(default_factory=list)


def screen(table: pd.DataFrame, y: pd.Series | None, keep: Collection[str] = ()) -> Findings:
    """Look for leakage in a table's columns. Those in `keep` may get a note, but stay in.

    A column is left out only when it can hardly be a measurement. One that merely predicts the
    target very well gets a note, since only the user knows whether new rows will have it.
    """
    most = int(np.clip(_INSPECTED_CELLS // max(table.shape[1], 1), *_INSPECTED_ROWS))
    findings, index = Findings(), sample_positions(len(table), most)
    # Duplicate rows would give an identifier ties, and would make any column seem predictive.
    sample = table.iloc[index].set_axis(index).drop_duplicates()
    y = None if y is None else y.iloc[sample.index].set_axis(sample.index)
    unexplained = {} if y is None else _unexplained_shares(sample, y)
    bound = _LEAK_IN_CLASSES if y is not None and y.dtype == "category" else _LEAK_IN_VALUES
    # The columns that predict the target, are named as identifiers, or seem issued in batches.
    leaky, id_named, batched = [name for name in unexplained if unexplained[name] < bound], [], []
    for name, column in sample.items():
        words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)).lower()
        reason = None
        if name in leaky and y is not None and _is_copy(column, y):
            reason = "a copy of the target, which it gives away"
        elif _is_discrete(column):
            reason = _identifier_reason(table[name], column, words, name in leaky)
            # A column of subjects has more than a handful of values, and they recur.
            recurs = _FEW_VALUES / 4 < column.nunique() < 0.9 * column.count()
            if recurs and (_ID_NAME.search(words) or _SUBJECT_NAME.fullmatch(words)):
                findings.subjects.append(name)
            elif not reason and name not in keep:
                if y is not None and _may_be_batches(column, y, unexplained.get(name, 1.0)):
                    batched.append(name)
                elif _is_named_as_identifier(column, words):
                    id_named.append(name)
        if reason and name not in keep:
            findings.left_out[name] = reason
    # If every column would be left out, they must be what the user means to learn from.
    if len(findings.left_out) == table.shape[1]:
        findings.left_out.clear()
    leaky = [name for name in leaky if name not in findings.left_out]
    if id_named:
        findings.notes.append(
            f"By name, {listing(id_named)} may identify rows, but is used as a measurement. If it "
            "is an identifier, give it to --id or --drop."
        )
    # If more than a few columns predict the target alone, the problem is simply easy.
    few = max(2, min(table.shape[1] // 2, 8))
    batched = [name for name in batched if name not in leaky]
    if y is not None and 0 < len(batched) <= few:
        findings.notes.append(
            f"No value repeats in {listing(batched)}, and rows with close values mostly have a "
            f"like {y.name!r}. If these are identifiers that were issued in batches, the score is "
            "false: give such a column to --id or --drop."
        )
    if y is not None and 0 < len(leaky) <= few:
        findings.notes.append(
            f"{listing(leaky)} {'gives' if len(leaky) == 1 else 'each give'} the target away: "
            f"one column alone predicts {y.name!r} almost perfectly. If it is not known "
            "beforehand for new rows, leave it out with --drop. If it names a subject with several "
            "rows, give it to --group."
        )
    return findings


def _is_discrete(column: pd.Series) -> bool:
    """Tell whether a column holds text or whole numbers, as an identifier does."""
    if column.dtype.kind != "f":
        return column.dtype.kind not in "mM"
    values = column.to_numpy()
    return not ((np.abs(values) > 2**53).any() or (values > np.floor(values)).any())


def _identifier_reason(column: pd.Series, sample: pd.Series, words: str, leaky: bool) -> str | None:
    """Return the reason why a column of text or whole numbers is an identifier, or None.

    `words` is its name, and `leaky` says whether it predicts the target.
    """
    distinct, count = sample.nunique(), sample.count()
    if words.endswith("id") and _ID_NAME.search(words) and _are_codes(column, distinct, count):
        return "an identifier"
    if sample.dtype.kind not in "iuf" or distinct < max(0.9 * count, 0.5 * len(sample), 5):
        return None
    # The gaps are measured on the file's first rows, since a scattered sample would stretch them.
    first_rows = column.iloc[: _INSPECTED_ROWS[1] * 20].dropna().to_numpy(float)
    values = np.unique(first_rows)
    if len(values) < 5 or "year" in words or _YEARS[0] <= values[0] <= values[-1] <= _YEARS[1]:
        return None
    if distinct < count:
        return None
    gaps, rising = np.diff(values), bool((np.diff(first_rows) >= 0).all())
    if values[0] in (0, 1) and (gaps == 1).all() and len(values) >= _FEWEST_ROWS / (1 + rising):
        return "a row counter"
    # Small numbers or even steps may be a design, with one row for each age or dose.
    designed = values[-1] < _DESIGN_LIMIT or np.gcd.reduce(gaps.astype(np.int64)) > 1
    # Random whole numbers with this median gap would be expected to have about this many ties.
    if len(gaps) / (2 * np.median(gaps)) > _EXPECTED_TIES and not designed:
        return "an identifier: close whole numbers that never repeat"
    if rising and leaky:
        return "it rises down a file that is sorted by the target, which it gives away"
    return None


def _are_codes(column: pd.Series, distinct: int, count: int) -> bool:
    """Tell whether a column has many values, which are text or fill over half of their range."""
    dense = column.dtype.kind not in "iuf" or column.max() - column.min() < 2 * column.nunique()
    return dense and (distinct > _FEW_VALUES or distinct == count > 4)


def _is_named_as_identifier(column: pd.Series, words: str) -> bool:
    """Tell whether a column of mostly distinct numbers has an identifier's name.

    That earns only a note, since a Reynolds number and a drain current, Id, are measurements.
    """
    varied = column.dtype.kind in "iuf" and column.nunique() >= max(0.9 * column.count(), 5)
    return varied and bool(_ID_NAME.search(words) or _SERIAL_NAME.search(words))


def _may_be_batches(column: pd.Series, y: pd.Series, unexplained: float) -> bool:
    """Tell whether whole numbers never repeat, and yet the target comes in runs along them."""
    if column.dtype.kind not in "iuf" or column.nunique() < len(column):
        return False
    # A measurement can give a steady trend, so what Spearman's correlation explains is discounted.
    if y.dtype != "category":
        unexplained /= max(1 - column.rank().corr(y.rank()) ** 2, 1e-9)
    beyond_chance = 1 - _STANDARD_ERRORS / np.sqrt(max(y.count(), 1))
    return bool(unexplained < min(_LEAK_BY_BATCHES, beyond_chance))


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
