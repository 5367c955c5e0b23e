"""A column's effect: its mean contribution among rows with like values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.schema.derived.calendar import MONTHS, WEEKDAYS

# Bins are narrower in the tails, where rare causes lie.
_EDGES = (1 - np.cos(np.linspace(0, np.pi, 25)[1:-1])) / 2
_MOST_LEVELS = 14
# Among many words, some weigh most in a few rows only because nothing else in them does.
_SLIGHTEST_WORD = 0.05
# Within one year, months tell the same as time does, and the plainer view is to be kept.
_CLEARER = 1.25


class Effect(NamedTuple):
    """One entry for each group of at least `FEWEST_POOLED` rows."""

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
    """In order of value. Few different values each have a bin to themselves."""
    known = np.sort(values[np.isfinite(values)])
    cuts, last = [], 0
    starts = np.flatnonzero(np.diff(known)) + 1
    if len(starts) > len(_EDGES):
        wanted = np.searchsorted(starts, _EDGES * len(known))
        starts = starts[np.minimum(wanted, len(starts) - 1)]
    for start in starts.tolist():
        if min(start - last, len(known) - start) >= FEWEST_POOLED:
            cuts.append(known[last := start])
    bins = np.searchsorted(cuts, values, side="right")
    return _pooled(bins, np.where(np.isfinite(values), values, np.nan), contributions)


def by_level(codes: np.ndarray, contributions: np.ndarray) -> Effect:
    """The levels that move the predictions most in all, from the highest contribution down."""
    found = by_code(codes, contributions)
    kept = np.argsort(-np.abs(found.contribution) * found.rows, kind="stable")[:_MOST_LEVELS]
    kept = kept[np.argsort(-found.contribution[kept], kind="stable")]
    return Effect(*(part[kept] for part in found))


def by_word(codes: np.ndarray, contributions: np.ndarray) -> Effect:
    """As `by_level`, without the words that do next to nothing in all."""
    found = by_level(codes, contributions)
    total = np.abs(found.contribution) * found.rows
    return Effect(*(part[total >= _SLIGHTEST_WORD * total.max(initial=0)] for part in found))


def by_code(codes: np.ndarray, contributions: np.ndarray) -> Effect:
    """Every level, in the order of the codes."""
    return _pooled(np.nan_to_num(codes).astype(int), codes, contributions)


def strongest_level(codes: np.ndarray, contributions: np.ndarray) -> int | None:
    """The level that accounts for most of the contributions' variance."""
    found = by_code(codes, contributions - contributions.mean())
    known = np.isfinite(found.value)
    variance = (found.rows * found.contribution**2)[known]
    return int(found.value[known][variance.argmax()]) if variance.any() else None


def telling_cycle(seconds: np.ndarray, contributions: np.ndarray) -> Cycle | None:
    """The cycle through which dates act, if it tells more than the passing of time does."""
    dates = pd.Series(np.round(seconds).astype("datetime64[s]")).dt
    cycles = [
        Cycle("day of the week", dates.day_of_week.to_numpy(float), WEEKDAYS),
        Cycle("month", dates.month.to_numpy(float) - 1, MONTHS),
        Cycle("hour", dates.hour.to_numpy(float), [f"{hour:02}:00" for hour in range(24)]),
    ]
    centred = contributions - contributions.mean()

    def told(effect: Effect) -> float:
        """The sum of squares between the groups, less what so many would have by luck."""
        return float(effect.rows @ effect.contribution**2 - len(effect.rows) * centred.var())

    sizes = [told(by_code(cycle.codes, centred)) for cycle in cycles]
    plain = max(told(along_values(seconds, centred)), 0)
    return cycles[int(np.argmax(sizes))] if max(sizes) > _CLEARER * plain else None


def _pooled(group: np.ndarray, values: np.ndarray, contributions: np.ndarray) -> Effect:
    group = np.where(np.isnan(values), group.max() + 1, group)
    rows = np.bincount(group)
    kept = rows >= FEWEST_POOLED
    value, mean = (np.bincount(group, own)[kept] / rows[kept] for own in (values, contributions))
    return Effect(value, mean, rows[kept])
