"""A column's effect: its mean contribution among rows with similar values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.schema.derived.calendar import MONTHS, WEEKDAYS

# The quantiles at which numbers are binned. Bins are narrower in the tails, where rare causes lie.
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 25)[1:-1])) / 2
# A chart shows at most this many levels.
_MAX_LEVELS = 14
# A word is shown only if its total contribution is this share of the strongest word's. Some words
# lead in a few rows merely because nothing else in those rows matters.
_MIN_WORD_SHARE = 0.05
# A calendar cycle must explain this many times as much as the date itself. Within one year the
# month explains the same as the date, and then the date is the plainer view.
_CYCLE_MARGIN = 1.25


class Effect(NamedTuple):
    """The mean contribution in each group that has at least `FEWEST_POOLED` rows."""

    #: A bin's mean value or a level's code; NaN for the empty cells.
    value: np.ndarray
    contribution: np.ndarray
    rows: np.ndarray


class Cycle(NamedTuple):
    """A part of the calendar, with each row's place among its `levels`; NaN for the empty cells."""

    name: str
    codes: np.ndarray
    levels: list[str]


def along_values(values: np.ndarray, contributions: np.ndarray) -> Effect:
    """The effect of a number, in rising bins. If there are few distinct values, each is a bin."""
    ordered = np.sort(values[np.isfinite(values)])
    cuts, last = [], 0
    starts = np.flatnonzero(np.diff(ordered)) + 1
    if len(starts) > len(_QUANTILES):
        nearest = np.searchsorted(starts, _QUANTILES * len(ordered))
        starts = starts[np.minimum(nearest, len(starts) - 1)]
    for start in starts.tolist():
        if min(start - last, len(ordered) - start) >= FEWEST_POOLED:
            cuts.append(ordered[last := start])
    bins = np.searchsorted(cuts, values, side="right")
    return _group_means(bins, np.where(np.isfinite(values), values, np.nan), contributions)


def by_level(codes: np.ndarray, contributions: np.ndarray, *, are_words: bool = False) -> Effect:
    """The effect of the levels with the largest total contributions, the highest mean first."""
    effect = by_code(codes, contributions)
    totals = np.abs(effect.contribution) * effect.rows
    kept = np.argsort(-totals, kind="stable")[:_MAX_LEVELS]
    if are_words:
        kept = kept[totals[kept] >= _MIN_WORD_SHARE * totals.max(initial=0)]
    kept = kept[np.argsort(-effect.contribution[kept], kind="stable")]
    return Effect(*(field[kept] for field in effect))


def by_code(codes: np.ndarray, contributions: np.ndarray) -> Effect:
    """The effect of every level, in the order of the codes."""
    return _group_means(np.nan_to_num(codes).astype(int), codes, contributions)


def strongest_level(codes: np.ndarray, contributions: np.ndarray) -> int | None:
    """The level that accounts for most of the contributions' variance."""
    effect = by_code(codes, contributions - contributions.mean())
    present = np.isfinite(effect.value)
    variance = (effect.rows * effect.contribution**2)[present]
    return int(effect.value[present][variance.argmax()]) if variance.any() else None


def strongest_cycle(seconds: np.ndarray, contributions: np.ndarray) -> Cycle | None:
    """The calendar cycle that best explains a date's contributions, if it beats the date itself."""
    dates = pd.Series(np.round(seconds).astype("datetime64[s]")).dt
    cycles = [
        Cycle("day of the week", dates.day_of_week.to_numpy(float), WEEKDAYS),
        Cycle("month", dates.month.to_numpy(float) - 1, MONTHS),
        Cycle("hour", dates.hour.to_numpy(float), [f"{hour:02}:00" for hour in range(24)]),
    ]
    centred = contributions - contributions.mean()

    def explained(effect: Effect) -> float:
        """The between-group sum of squares, minus what as many random groups would have."""
        return float(effect.rows @ effect.contribution**2 - len(effect.rows) * centred.var())

    by_cycle = [explained(by_code(cycle.codes, centred)) for cycle in cycles]
    by_date = max(explained(along_values(seconds, centred)), 0)
    return cycles[int(np.argmax(by_cycle))] if max(by_cycle) > _CYCLE_MARGIN * by_date else None


def _group_means(group: np.ndarray, values: np.ndarray, contributions: np.ndarray) -> Effect:
    """Average by group. Empty cells form a last group, and groups of too few rows are dropped."""
    group = np.where(np.isnan(values), group.max() + 1, group)
    rows = np.bincount(group)
    kept = rows >= FEWEST_POOLED
    value, mean = (np.bincount(group, term)[kept] / rows[kept] for term in (values, contributions))
    return Effect(value, mean, rows[kept])
