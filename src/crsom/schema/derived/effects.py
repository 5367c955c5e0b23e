"""Target encoding: what each of many levels or codes does to the target, on average."""

from functools import cached_property

import numpy as np
import pandas as pd

from crsom.runtime.records import record
from crsom.schema.aspects import Aspect, Levels, Phrase
from crsom.schema.derived.base import Derivation, Derived, Supervision
from crsom.schema.spelling import distinct

#: Beyond this many levels, an indicator for each would teach more luck than law.
MANY_LEVELS = 32
# Levels must differ beyond this chance, or their means would only be noise.
_LEVEL_CHANCE = 0.01
# Whole numbers may be codes if there are this many, each with a few rows, if their effects are
# beyond this chance, and if neighbours' effects correlate less than this.
_FEWEST_CODES, _ROWS_PER_CODE, _CODE_CHANCE, _ALIKE = 12, 2, 1e-4, 0.3
# Numbers that look measured, or show a faint trend, are codes only if a quarter of the target's
# variance lies between them.
_STRONG_PRIOR = 3.0


class _Codes(Levels):
    """A list of numbers says little to a reader, and is easily fitted to luck."""

    cost = 0.25


@record("levels table")
class Effects(Derived):
    """A level's log count and its shrunken mean targets. An unseen level has zeros."""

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
    def level_places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    def _codes(self, values: pd.Series) -> np.ndarray:
        places, words = distinct(values)
        return np.array([*(self.level_places.get(word, -1) for word in words), -1])[places]

    def numbers(self, values: pd.Series) -> np.ndarray:
        codes = self._codes(values)
        return np.where(codes[:, None] < 0, 0, self.table[codes])

    def aspects(self, values: pd.Series, subject: str) -> list[Aspect]:
        """A category has its levels already. Numbers get them here, as codes."""
        if values.dtype.kind not in "iuf":
            return []
        codes = np.where(
            values.isna() | (self._codes(values) >= 0), self._codes(values), len(self.levels)
        )
        levels = [Phrase(level, level) for level in self.levels]
        return [_Codes.of(codes, subject, self.column, levels)]


def of_levels(name: str, values: pd.Series, supervision: Supervision) -> Derivation | None:
    places, words = distinct(values)
    counts, known = np.bincount(places + 1, minlength=len(words) + 1), supervision.known
    counts[0] = 1  # a gap is like a level that was never seen
    if not (kept := counts > 1).any():  # one row's own cell is not kept
        return None
    table, own = np.log(counts + 1.0)[:, None], np.log(counts)[places + 1, None]
    if prior := _prior_rows(places[known] + 1, supervision.targets[known]):

        def means(training: np.ndarray) -> np.ndarray:
            sums, sizes = _sums(places[training] + 1, supervision.targets[training], len(counts))
            middle = supervision.targets[training].mean(axis=0)
            return kept[:, None] * (sums - sizes * middle) / (sizes + prior)

        table = np.hstack([table, means(known)])
        own = np.hstack(
            [
                own,
                supervision.cross_fit(
                    lambda training, held_out: means(training)[places[held_out] + 1]
                ),
            ]
        )
    levels = tuple(np.array(words, object)[kept[1:]])
    return Derivation(Effects(name, levels, table[kept].astype(np.float32)), own)


def of_codes(name: str, values: pd.Series, supervision: Supervision) -> Derivation | None:
    """For numbers, if neighbouring ones have nothing to do with each other, as with store codes."""
    numbers = values.to_numpy(float, na_value=np.nan)
    known = supervision.known & ~np.isnan(numbers)
    if not known.any() or (numbers[known][:200] % 1).any():
        return None
    codes, places = np.unique(numbers[known], return_inverse=True)
    if not _FEWEST_CODES <= len(codes) <= len(places) / _ROWS_PER_CODE or (codes % 1).any():
        return None
    sums, sizes = _sums(places, supervision.targets[known], len(codes))
    # Each code's mean in standard errors, so that the rare ones' luck does not hide a trend.
    scores = sums / np.sqrt(sizes)
    alike = np.sum(scores[1:] * scores[:-1]) / (np.sum(scores**2) + 1e-300)
    if alike > _ALIKE or not (
        prior := _prior_rows(places, supervision.targets[known], _CODE_CHANCE)
    ):
        return None
    has_trend = alike > 3 / np.sqrt(len(codes))
    if prior > _STRONG_PRIOR and (has_trend or _is_measured(sizes[:, 0])):
        return None
    if not _prior_rows(places, _detrended(places, supervision.targets[known]), _CODE_CHANCE):
        return None
    return of_levels(name, values, supervision)


def _detrended(places: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Less a parabola and a step at the lowest number, which few rows would make pass for codes."""
    smooth = np.column_stack([np.vander(places / places.max(), 3), places == 0])
    return targets - smooth @ np.linalg.lstsq(smooth, targets)[0]


def _is_measured(sizes: np.ndarray) -> bool:
    """Whether the numbers' frequencies rise and fall smoothly, as a measurement's do."""
    logs = np.log(sizes) - np.log(sizes).mean()
    return bool(logs.std() > 0.5 and logs[1:] @ logs[:-1] > 0.5 * logs @ logs)


def _sums(places: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    sums = np.column_stack([np.bincount(places, own, count) for own in targets.T])
    return sums, np.bincount(places, minlength=count)[:, None]


def _prior_rows(places: np.ndarray, targets: np.ndarray, chance: float = _LEVEL_CHANCE) -> float:
    """How many rows the overall mean counts for in a level's, by the analysis of variance.

    Zero if the levels differ no more than chance would have it.
    """
    from scipy.special import chdtrc

    sums, sizes = _sums(places, targets - targets.mean(axis=0), places.max(initial=0) + 1)
    n_rows, n_levels = len(places), np.count_nonzero(sizes)
    if not 1 < n_levels < n_rows:
        return 0.0
    between, total = np.sum(sums**2 / np.maximum(sizes, 1)), targets.var(axis=0).sum() * n_rows
    within = max(total - between, 1e-9 * total) / (n_rows - n_levels)
    freedom = (n_levels - 1) * targets.shape[1]
    if not total or chdtrc(freedom, between / within * targets.shape[1]) > chance:
        return 0.0
    spread = (between - (n_levels - 1) * within) / (n_rows - np.sum(sizes**2) / n_rows)
    return float(np.clip(within / spread, 0.5, 200))
