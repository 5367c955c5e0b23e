"""Target encoding for categories with many levels, and for numbers that are really codes."""

from functools import cached_property

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.derived.base import Derivation, Derived, Supervision
from crsom.schema.spelling import distinct, map_distinct

#: A category with more levels than this is target-encoded, as an indicator for each would overfit.
MANY_LEVELS = 32
# The levels' means are used only if they differ at this significance level.
_LEVEL_P_VALUE = 0.01
# Whole numbers are taken for codes only if there are this many different ones, with this many rows
# each on average, if their means differ at this significance level, and if the means of consecutive
# numbers correlate less than this.
_FEWEST_CODES, _ROWS_PER_CODE, _CODE_P_VALUE, _MAX_CORRELATION = 12, 2, 1e-4, 0.3
# Numbers that look like measurements, or show a faint trend, are codes only if the prior counts for
# at most this many rows. At 3, a quarter of the target's variance lies between the codes.
_STRONG_PRIOR = 3.0


@record("levels table")
class Effects(Derived):
    """Each level's log count, and its mean targets shrunk towards the overall mean.

    An unseen level gets zeros.
    """

    kind = "effects"
    levels: tuple[str, ...]
    #: (levels, width)
    table: np.ndarray

    def __post_init__(self) -> None:
        if len(self.table) != len(self.levels):
            raise ValueError("its effects do not fit their levels")

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @cached_property
    def _level_places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.pad(self.table, [(0, 1), (0, 0)])

    def codes(self, values: pd.Series) -> np.ndarray:
        """(n,): each value's position among the levels, or -1."""
        return map_distinct(values, lambda word: self._level_places.get(word, -1), -1)

    def numbers(self, values: pd.Series) -> np.ndarray:
        return self._rows.take(self.codes(values), 0)


def of_levels(name: str, values: pd.Series, supervision: Supervision) -> Derivation | None:
    """Target-encode a column's levels. If their means do not differ, only counts are derived."""
    places, words = distinct(values)
    codes, targets, weights = places + 1, supervision.targets, supervision.weights
    counts = np.bincount(codes, minlength=len(words) + 1)
    counts[0] = 1  # Code 0 is a gap, which is treated like an unseen level.
    if not (kept := counts > 1).any():  # A level of one row would reveal that row's cell.
        return None
    # A training row does not count itself, which gives it the count that a new row would see.
    table, out_of_fold = np.log(counts + 1.0)[:, None], np.log(counts)[codes, None]
    if prior := _prior_rows(codes, targets, weights):

        def means(training: np.ndarray) -> np.ndarray:
            sums, sizes = _sums(codes, targets, weights * training, len(counts))
            return kept[:, None] * (sums - sizes * sums.sum(axis=0) / sizes.sum()) / (sizes + prior)

        crossed = supervision.cross_fit(lambda training, held_out: means(training)[codes[held_out]])
        table = np.hstack([table, means(supervision.known)])
        out_of_fold = np.hstack([out_of_fold, crossed])
    levels = tuple(np.array(words, object)[kept[1:]])
    return Derivation(Effects(name, levels, table[kept].astype(np.float32)), out_of_fold)


def of_codes(name: str, values: pd.Series, supervision: Supervision) -> Derivation | None:
    """Target-encode whole numbers if they act as category codes, such as store numbers.

    They do if they affect the target, and consecutive numbers have unrelated effects.
    """
    numbers = values.to_numpy(float, na_value=np.nan)
    known = supervision.known & ~np.isnan(numbers)
    # A look at the first rows rules out most measurements before they are sorted.
    if not known.any() or (numbers[known][:200] % 1).any():
        return None
    codes, places = np.unique(numbers[known], return_inverse=True)
    if not _FEWEST_CODES <= len(codes) <= len(places) / _ROWS_PER_CODE or (codes % 1).any():
        return None
    targets, weights = supervision.targets[known], supervision.weights[known]
    sums, sizes = _sums(places, targets, weights, len(codes))
    # The means are taken in standard errors, so that the noise of rare codes hides no trend.
    scores = sums / np.sqrt(sizes)
    correlation = np.sum(scores[1:] * scores[:-1]) / (np.sum(scores**2) + 1e-300)
    if correlation > _MAX_CORRELATION or not (
        prior := _prior_rows(places, targets, weights, _CODE_P_VALUE)
    ):
        return None
    has_trend = correlation > 3 / np.sqrt(len(codes))  # That is three standard errors.
    if prior > _STRONG_PRIOR and (has_trend or _is_measured(np.bincount(places))):
        return None
    # In a quantity that heaps at round numbers, a trend hides from the correlation above.
    rough = _detrended(places, targets, weights)
    if 2 * np.sum(_sums(places, rough, weights, len(codes))[0] ** 2 / sizes) < np.sum(scores**2):
        return None
    differ = _prior_rows(places, rough, weights, _CODE_P_VALUE)
    return of_levels(name, values, supervision) if differ else None


def _detrended(places: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Remove a parabola, and a step at the lowest number, from the targets.

    With few rows, such smooth effects could otherwise pass for the effects of codes.
    """
    smooth = np.column_stack([np.vander(places / places.max(), 3), places == 0])
    root = np.sqrt(weights)[:, None]
    return targets - smooth @ np.linalg.lstsq(root * smooth, root * targets)[0]


def _is_measured(sizes: np.ndarray) -> bool:
    """Whether the numbers' frequencies rise and fall smoothly, as a measurement's do."""
    # The log counts must vary widely, and have a lag-1 autocorrelation above a half.
    logs = np.log(sizes) - np.log(sizes).mean()
    return bool(logs.std() > 0.5 and logs[1:] @ logs[:-1] > 0.5 * logs @ logs)


def _sums(
    places: np.ndarray, targets: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each level's weighted sum of targets, (count, k), and its weight, (count, 1)."""
    sums = np.column_stack([np.bincount(places, weights * target, count) for target in targets.T])
    return sums, np.bincount(places, weights, count)[:, None]


def _prior_rows(
    places: np.ndarray, targets: np.ndarray, weights: np.ndarray, p_value: float = _LEVEL_P_VALUE
) -> float:
    """Return the empirical Bayes smoothing: how many rows the overall mean counts for in a level.

    It is the variance within levels over the variance between them, from a one-way analysis of
    variance, kept from 0.5 to 200. It is zero if the levels do not differ at this `p_value`.
    """
    from scipy.special import chdtrc  # Reading a file needs no SciPy, which is slow to import.

    n_rows = weights.sum()
    targets = targets - weights @ targets / (n_rows or 1)
    sums, sizes = _sums(places, targets, weights, places.max(initial=0) + 1)
    # By chance, a level adds its rows' mean weight to the variance between levels. That is 1 for
    # even weights, and nothing for a level whose rows have next to no weight.
    n_levels = np.sum(np.bincount(places, weights**2) / np.maximum(sizes[:, 0], 1e-300))
    if not 1 < n_levels < n_rows:
        return 0.0
    between, total = np.sum(sums**2 / np.maximum(sizes, 1e-300)), np.sum(weights @ targets**2)
    within = max(total - between, 1e-9 * total) / (n_rows - n_levels)
    freedom = (n_levels - 1) * targets.shape[1]
    if not total or chdtrc(freedom, between / within * targets.shape[1]) > p_value:
        return 0.0
    level_variance = (between - (n_levels - 1) * within) / (n_rows - np.sum(sizes**2) / n_rows)
    return float(np.clip(within / level_variance, 0.5, 200))
