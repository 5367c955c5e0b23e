"""A column's effect: its mean contribution among rows with similar values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.schema.derived.calendar import MONTHS, WEEKDAYS
from crsom.schema.derived.words import counter

# The quantiles at which numbers are binned. Bins are narrower in the tails, where rare causes lie.
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 25)[1:-1])) / 2
# A trend, a calendar cycle or a word counts if it explains this share of the variance of its
# column's contributions, beyond what the date's trend or the stronger words do.
LEAST_SHARE, _LEAST_TERM_SHARE = 0.02, 0.003
# At most this many words are chosen, from the commonest terms of about this many texts.
_MAX_TERMS, _CANDIDATE_TERMS, _VOCABULARY_TEXTS = 40, 3_000, 5_000


class Effect(NamedTuple):
    """The mean contribution in each group that has at least `FEWEST_POOLED` rows."""

    #: A bin's mean value or a level's code; NaN for the empty cells.
    value: np.ndarray
    contribution: np.ndarray
    rows: np.ndarray

    def explained(self, contributions: np.ndarray) -> float:
        """The between-group sum of squares, minus what as many random groups would have."""
        between = self.rows @ (self.contribution - contributions.mean()) ** 2
        return float(between - len(self.rows) * contributions.var())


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


def by_level(codes: np.ndarray, contributions: np.ndarray, most: int) -> Effect:
    """The effect of the `most` levels with the largest total contributions, the highest first."""
    effect = by_code(codes, contributions)
    kept = np.argsort(-np.abs(effect.contribution) * effect.rows, kind="stable")[:most]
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


def telling_cycles(seconds: np.ndarray, contributions: np.ndarray) -> list[Cycle]:
    """The calendar cycles that a date acts through, besides any trend. The strongest is first."""
    dates = pd.Series(np.round(seconds).astype("M8[s]")).dt
    trend = along_values(seconds, contributions)
    cycles = [
        Cycle("day of the week", dates.day_of_week.to_numpy(float), WEEKDAYS),
        Cycle("month", dates.month.to_numpy(float) - 1, MONTHS),
        Cycle("hour", dates.hour.to_numpy(float), [f"{hour:02}:00" for hour in range(24)]),
    ]
    if not (dated := np.isfinite(trend.value)).any():
        return []
    residual = contributions - np.interp(seconds, trend.value[dated], trend.contribution[dated])
    residual, total = np.nan_to_num(residual), contributions.var() * len(seconds)
    gains = np.array([by_code(cycle.codes, residual).explained(residual) for cycle in cycles])
    return [cycles[at] for at in np.argsort(-gains) if gains[at] > LEAST_SHARE * total]


def term_table(texts: list[str]) -> tuple[list[str], Any]:
    """The words and word pairs that recur, and a sparse (n, terms) of which texts have each."""
    finder = counter(min_df=FEWEST_POOLED, max_features=_CANDIDATE_TERMS)
    try:
        finder.fit(texts[:: len(texts) // _VOCABULARY_TEXTS + 1])
    except ValueError:  # No word recurs.
        return [], np.zeros((len(texts), 0))
    return finder.get_feature_names_out().tolist(), finder.transform(texts).tocsc()


def by_term(terms: list[str], present: Any, contributions: np.ndarray) -> Effect:
    """The mean contribution of the texts that have each telling term, the highest first.

    Terms are chosen by forward selection (orthogonal matching pursuit), so one that merely comes
    with a stronger one is left out. Each must also gain more than the best of as many random terms
    would. A single word is preferred to a pair that says the same.
    """
    rows, n, chosen = np.ravel(present.sum(axis=0)).astype(int), len(contributions), list[int]()
    variances = (rows * (1 - rows / n) + 1e-9) * [1.1 if " " in term else 1 for term in terms]
    design, residual = np.ones((n, 1)), contributions - contributions.mean()
    least = _LEAST_TERM_SHARE * residual @ residual
    while terms and len(chosen) < _MAX_TERMS:
        gains = (present.T @ residual) ** 2 / variances * (rows < n)
        if gains.max() <= max(least, 2 * np.log(len(terms)) * residual.var()):
            break
        chosen.append(int(gains.argmax()))
        design = np.hstack([design, present[:, chosen[-1:]].toarray()])
        residual -= design @ np.linalg.lstsq(design.T @ design, design.T @ residual)[0]
    means = contributions @ design[:, 1:] / rows[chosen]
    return Effect(*(np.array(field)[np.argsort(-means)] for field in (chosen, means, rows[chosen])))


def _group_means(group: np.ndarray, values: np.ndarray, contributions: np.ndarray) -> Effect:
    """Average by group. Empty cells form a last group, and groups of too few rows are dropped."""
    group = np.where(np.isnan(values), group.max() + 1, group)
    rows = np.bincount(group)
    kept = rows >= FEWEST_POOLED
    value, mean = (np.bincount(group, term)[kept] / rows[kept] for term in (values, contributions))
    return Effect(value, mean, rows[kept])
