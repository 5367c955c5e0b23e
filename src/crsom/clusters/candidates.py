"""The conditions that a rule may be made of.

They are few and round on purpose. Among many thresholds of nearly equal merit, another sample of
rows would choose another, so a smooth effect is only cut at fixed quantiles. A threshold is set
by the rows only where the effect has a real step.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crsom.clusters.aspects import VALUE, Aspect, aspects_of
from crsom.clusters.conditions import Condition, Contains, OneOf, Range
from crsom.clusters.table import RuleTable
from crsom.data.privacy import FEWEST_POOLED
from crsom.schema.derived.base import Derived
from crsom.schema.derived.calendar import Calendar
from crsom.schema.derived.effects import Effects
from crsom.schema.derived.words import Words
from crsom.schema.kinds.category import Category
from crsom.schema.kinds.checklist import Checklist
from crsom.schema.kinds.text import Text

#: A condition, and the factor on its gain by which ties are broken in the same way every time.
Candidate = tuple[Condition, float]

#: The quantiles at which a smooth effect may be cut, each with its factor.
QUANTILES = {0.5: 1.0, 0.25: 0.94, 0.75: 0.94, 0.1: 0.88, 0.9: 0.88, 0.03: 0.82, 0.97: 0.82}
#: A threshold at the median may move by this share of the rows to be round, and others by less.
ROUNDING = 0.03
#: A column with up to this many values may be cut between any two.
FEW_VALUES = 8
#: An effect has a step where it makes this share of its whole change across the nearest rows.
STEP = 0.6
_MOST_LEVELS, _MOST_LISTED = 12, 6


def candidates(
    table: RuleTable, name: str, effect: np.ndarray, derived: Derived | None
) -> Iterator[Candidate]:
    """The conditions on one column, given its `effect` in each row and its derived numbers."""
    column = table.column(name)
    if isinstance(column, Checklist):
        yield from ((Contains(name, (option,)), 1.0) for option in column.options)
    elif isinstance(column, Text):
        yield from _term_sets(name, derived) if isinstance(derived, Words) else ()
    elif isinstance(column, Category):
        values = table.values(name)
        order = values.cat.codes.to_numpy() if getattr(values.dtype, "ordered", False) else effect
        yield from _level_sets(table, name, None, order)
    else:
        for key, aspect in aspects_of(column).items():
            if key != VALUE and not (isinstance(derived, Calendar) and key in derived.parts):
                continue
            if aspect.cycle or isinstance(derived, Effects):
                yield from _level_sets(table, name, key, effect)
            if not aspect.cycle:  # Whole numbers that act as codes may have a trend as well.
                yield from _ranges(table, name, key, effect)


def _term_sets(name: str, words: Words) -> Iterator[Candidate]:
    """Each keyword alone, and the few words that weigh most for or against each target."""
    yield from ((Contains(name, (words.terms[at],)), 1.0) for at in words.keywords)
    weights = words.coefficients * np.array([[" " not in term] for term in words.terms])
    for signed in (weights if weights.shape[1] > 1 else weights * [1, -1]).T:
        strongest = np.argsort(-signed, kind="stable")[:_MOST_LISTED]
        terms = [words.terms[at] for at in strongest if signed[at] > signed.max() / 3]
        # Each further word must gain a little.
        yield from ((Contains(name, tuple(terms[:k])), 0.98**k) for k in range(2, len(terms) + 1))


def _level_sets(
    table: RuleTable, name: str, key: str | None, order: np.ndarray
) -> Iterator[Candidate]:
    """Each common level alone, and the few levels at either end of the `order`."""
    places, levels = table.levels(name, key)
    codes, different = pd.factorize(np.array(levels, object)[places], use_na_sentinel=False)
    counts = np.bincount(codes)
    common = np.flatnonzero(counts >= FEWEST_POOLED)
    ranked = common[np.argsort(np.bincount(codes, order)[common] / counts[common], kind="stable")]
    sets = [[code] for code in common[np.argsort(-counts[common], kind="stable")][:_MOST_LEVELS]]
    for count in range(2, min(len(ranked) // 2, _MOST_LISTED) + 1):
        sets += ranked[:count].tolist(), ranked[-count:].tolist()
    for chosen in sets[-1:] if len(different) == 2 else sets:
        named = sorted(x for x in different[chosen] if not pd.isna(x))
        yield OneOf(name, key, (*named, *[None] * (len(chosen) - len(named)))), 1.0


def _ranges(table: RuleTable, name: str, key: str, effect: np.ndarray) -> Iterator[Candidate]:
    aspect, numbers = table.aspect(name, key), table.numbers(name, key)
    known = np.flatnonzero(np.isfinite(numbers))
    order = known[np.argsort(numbers[known], kind="stable")]
    has_gaps = len(numbers) - len(known) >= FEWEST_POOLED
    if has_gaps and key == VALUE:
        yield ~Range(name, key), 1.0
    if len(known) < 2 * FEWEST_POOLED:
        return
    for threshold, factor in _thresholds(aspect, numbers[order], effect[order]).items():
        # The gaps go with the side whose effect is more like theirs.
        above = numbers[known] >= threshold
        if FEWEST_POOLED <= above.sum() <= len(known) - FEWEST_POOLED:
            of_gaps = effect[np.isnan(numbers)].mean() if has_gaps else 0
            sides = (abs(effect[known][side].mean() - of_gaps) for side in (above, ~above))
            yield Range(name, key, threshold, missing=has_gaps and bool(np.less(*sides))), factor


def _thresholds(aspect: Aspect, ordered: np.ndarray, effect: np.ndarray) -> dict[float, float]:
    """Thresholds with their factors, for sorted numbers and the effect at each."""
    starts = np.flatnonzero(np.diff(ordered)) + 1
    if len(starts) < FEW_VALUES:
        return {aspect.threshold(ordered[at - 1], ordered[at]): 1.0 for at in starts}
    count, steps = len(ordered), _steps(starts, effect, 0, len(ordered))
    places = {at: (1.0, max(min(at, count - at) // 50, 1)) for at in steps}
    for quantile, factor in QUANTILES.items():
        at, reach = quantile * count, 2 * ROUNDING * count * np.sqrt(quantile * (1 - quantile))
        if all(abs(at - step) > 3 * reach for step in steps):
            nearest = starts[np.abs(starts - at).argmin()]  # Tied values cannot be parted.
            places.setdefault(nearest, (factor, max(int(reach), 1)))
    thresholds: dict[float, float] = {}
    for at, (factor, reach) in places.items():
        low, high = ordered[max(at - reach, 0)], ordered[min(at + reach, count) - 1]
        thresholds.setdefault(aspect.threshold(low, high), factor)
    return thresholds


def _steps(starts: np.ndarray, effect: np.ndarray, first: int, last: int) -> list[int]:
    """The places where the effect jumps, by binary segmentation of the rows between two places."""
    places = starts[(starts >= first + FEWEST_POOLED) & (starts <= last - FEWEST_POOLED)]
    if not len(places):
        return []
    sums, below, above = np.append(0, np.cumsum(effect)), places - first, last - places
    change = (sums[last] - sums[places]) / above - (sums[places] - sums[first]) / below
    gains = change**2 * below * above / (last - first)
    at, near = int(places[best := gains.argmax()]), max(min(below[best], above[best]) // 4, 1)
    jump = (sums[at + near] - 2 * sums[at] + sums[at - near]) / near
    if gains[best] <= 0.1 * effect.var() * len(effect) or jump / change[best] < STEP:
        return []
    return [*_steps(starts, effect, first, at), at, *_steps(starts, effect, at, last)]
