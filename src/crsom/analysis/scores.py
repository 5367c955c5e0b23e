"""Scoring outputs against labels or values, with uncertainty and beside chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from crsom.analysis.target import Target

FEW_ROWS = 20
_Z = 1.96
# Labels that ignore the columns are this much likelier under the model than under the class shares
# in at most one table in this many, by Markov's inequality.
_CONVINCING_ODDS = 20
# This much of the class shares is mixed into the model for that test, so that one confident
# mistake cannot outweigh any number of right answers.
_HEDGE = 0.02


@dataclass(frozen=True)
class Scores:
    """How well some rows were predicted."""

    rows: int
    #: One row for each measure, the main one first: `model`, its 95% interval from `low` to
    #: `high`, `chance` and `linear`.
    table: pd.DataFrame
    beats_chance: bool
    #: Whether the commonest class has over twice the rows of the rarest.
    uneven: bool

    @property
    def at_chance(self) -> bool:
        """Whether neither the probabilities nor the main score are clearly better than chance."""
        main = self.table.iloc[0]
        return not (self.beats_chance or main["low"] > main["chance"])

    @property
    def undecided(self) -> bool:
        """Whether the main score is above chance, on too few rows to show that it is not luck."""
        main = self.table.iloc[0]
        return self.at_chance and self.rows < FEW_ROWS and bool(main["model"] > main["chance"])


def score(
    target: Target, index: np.ndarray, outputs: np.ndarray, linear: np.ndarray | None
) -> Scores:
    """Score the model's and the linear baseline's outputs for the known rows at `index`."""
    truth, count = target.values[index], len(index)
    if target.classes:
        sizes = np.bincount(truth, minlength=len(target.classes))
        measure, guess = _class_measures, sizes / count
        shares = guess[truth]
        hedged = (1 - _HEDGE) * outputs[np.arange(count), truth] + _HEDGE * shares
        beats_chance = np.log(hedged / shares).sum() > np.log(_CONVINCING_ODDS)
        interval = _wilson(np.mean(outputs.argmax(axis=1) == truth), count)
        uneven = sizes.max() > 2 * sizes[sizes > 0].min()
    else:
        # In units of the largest value, since the square of 1e300 is not a float.
        size = np.abs(truth).max() or 1.0
        truth, outputs = truth / size, outputs / size
        linear = None if linear is None else linear / size
        measure, guess, uneven = _value_measures, truth.mean(axis=0), False
        interval = _r2_interval(truth, outputs)
        beats_chance = interval[0] > 0
    table = pd.DataFrame({"model": measure(truth, outputs), "low": np.nan, "high": np.nan})
    table.iloc[0, 1:] = interval
    table["chance"] = measure(truth, np.broadcast_to(guess, outputs.shape))
    table["linear"] = np.nan if linear is None else measure(truth, linear)
    if not target.classes:
        table.loc[["rmse", "mae"]] *= size
    return Scores(count, table, bool(beats_chance), bool(uneven))


def _class_measures(truth: np.ndarray, outputs: np.ndarray) -> pd.Series:
    right, sizes = outputs.argmax(axis=1) == truth, np.bincount(truth)
    own = np.maximum(outputs[np.arange(len(truth)), truth], 1e-15)
    recall = np.bincount(truth, right)[sizes > 0] / sizes[sizes > 0]
    return pd.Series(
        [right.mean(), recall.mean(), -np.log(own).mean()],
        ["accuracy", "balanced_accuracy", "log_loss"],
    )


def _variance(truth: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(truth, axis=0) > 0, truth.var(axis=0), np.nan)


def _value_measures(truth: np.ndarray, outputs: np.ndarray) -> pd.Series:
    miss = outputs - truth
    squared = np.mean(miss**2, axis=0)
    return pd.Series(
        [np.mean(1 - squared / _variance(truth)), np.sqrt(squared).mean(), np.abs(miss).mean()],
        ["r2", "rmse", "mae"],
    )


def _wilson(share: float, count: int) -> tuple[float, float]:
    pull = _Z**2 / count
    centre, reach = share + pull / 2, _Z * np.sqrt((share * (1 - share) + pull / 4) / count)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    # Rounding can leave the interval just short of a share of 0 or 1.
    return np.clip(low, 0, share), np.clip(high, share, 1)


def _r2_interval(truth: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """By the delta method on the logarithm of the unexplained share, which keeps R² below 1."""
    missed = np.mean((predicted - truth) ** 2 / _variance(truth), axis=1) + 1e-300
    spread = np.mean((truth - truth.mean(axis=0)) ** 2 / _variance(truth), axis=1)
    freedom = max(len(truth) - 1, 1)
    reach = stdtrit(freedom, 0.975) * np.std(missed / missed.mean() - spread) / np.sqrt(freedom)
    return 1 - missed.mean() * np.exp(reach), 1 - missed.mean() * np.exp(-reach)
