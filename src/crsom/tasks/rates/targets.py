"""Targets over time at risk: counts or amounts with an exposure, and the time to an event."""

from dataclasses import field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from crsom.data.weighting import Weighting
from crsom.errors import InputError
from crsom.runtime.records import record
from crsom.schema import Column
from crsom.schema.kinds.category import Category
from crsom.tasks.rates.survival import concordant_pairs, cumulative_hazard
from crsom.tasks.target import Target
from crsom.tasks.values.quantities import Values
from crsom.wording import counted, per

# A rate below this is hard to read for one unit of time.
_LEAST_READABLE = 0.1


@record()
class Rates(Values):
    """Counts or amounts over an exposure. The outputs are rates for one unit of it.

    `encode` reads y as it is, and `rates` divides that by the time at risk to make the truth.
    """

    kind = "rates"
    #: The keyword under which the time at risk is given.
    keyword: ClassVar[str] = "exposure"
    #: A report's words and figures give rates for this many units of time. Its tables do not.
    period: int = field(default=1, compare=False, kw_only=True)

    def readable(self, typical: float) -> Self:
        """Lengthen the `period` of a small `typical` rate, until that comes to between 1 and 10."""
        is_small = 0 < typical < _LEAST_READABLE
        return replace(self, period=10 ** int(np.ceil(-np.log10(typical))) if is_small else 1)

    def spell(self, *values: float) -> list[str]:
        texts = super().spell(*(self.period * value for value in values))
        return [text + per(self.period) for text in texts]

    def rates(self, amounts: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the truth (n, 1), and each row's time at risk.

        Something that happened in no time is given half the shortest time of any other row.
        """
        if amounts.shape[1] > 1 or (amounts < 0).any():
            raise InputError("With an exposure, y must be one column that is never negative.")
        time = np.where(
            amounts[:, 0] > 0,
            np.maximum(time, time.min(where=time > 0, initial=time.max() or 1) / 2),
            time,
        )
        return amounts / np.where(time > 0, time, np.nan)[:, None], time

    def to_train(self, amounts: np.ndarray, weighting: Weighting) -> tuple[np.ndarray, np.ndarray]:
        """Return the rates to train on, and their weights."""
        assert weighting.time is not None
        rates, time = self.rates(amounts, weighting.time)
        return rates, weighting.weights * time

    def describe(self, y: pd.Series) -> str:
        return f"a rate, from a total of {y.sum():,.6g} in {counted(int((y > 0).sum()), 'row')}"

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return (truth[:, 0] > 0).astype(np.int8)

    def spell_outcomes(self, outcomes: pd.DataFrame) -> list[str]:
        return [f"rate {text}" for text in self.spell(*outcomes["outcome"])]

    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weighting: Weighting) -> float:
        from sklearn.metrics import d2_tweedie_score

        rates, weights = self.to_train(truth, weighting)
        return d2_tweedie_score(np.nan_to_num(rates), outputs, sample_weight=weights, power=1)


@record("event")
class Hazards(Rates):
    """Whether an event ended each row's duration, or the row was censored. Outputs are hazards."""

    kind, keyword = "survival", "duration"
    #: The word in a file's target column that means the event. The truth is always 1 for it.
    event: str = "1"

    def column(self, name: str) -> Column:
        return Category(name)

    def describe(self, y: pd.Series) -> str:
        return f"the time to an event, which {int(y.sum()):,} of {counted(y.count(), 'row')} had"

    def rates(self, amounts: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if amounts.shape[1] > 1 or not np.isin(amounts[~np.isnan(amounts)], (0, 1)).all():
            raise InputError("With a duration, y must be 1 for an event and 0 for a censored row.")
        return super().rates(amounts, time)

    def to_train(self, amounts: np.ndarray, weighting: Weighting) -> tuple[np.ndarray, np.ndarray]:
        """Measure time by the table's cumulative hazard, on which clock that hazard is constant.

        The Poisson likelihood is then close to Cox's. On a plain clock, rows that were followed
        only through a safe or a dangerous period would look safe or dangerous themselves. The clock
        is scaled so that the total time at risk, and so the mean hazard, stays the same.
        """
        time, weights = weighting.arrays["duration"], weighting.weights * ~np.isnan(amounts[:, 0])
        clock = cumulative_hazard(time, amounts[:, 0] > 0, weights)
        if weights @ clock:
            time = clock * (weights @ time) / (weights @ clock)
        return super().to_train(
            amounts, replace(weighting, arrays=weighting.arrays | {"duration": time})
        )

    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weighting: Weighting) -> float:
        time, weights = weighting.arrays["duration"], weighting.weights
        right, pairs = concordant_pairs(time, truth[:, 0] > 0, outputs[:, 0], weights)
        return weights @ right / (weights @ pairs)


def over_time(target: Target, weighting: Weighting) -> Rates:
    """Return the target that a regressor's y stands for, given an exposure or a duration."""
    return (Hazards if "duration" in weighting.arrays else Rates)(**vars(target))


def check_time(target: Target | None, weighting: Weighting) -> None:
    """Raise unless rows that are to be scored have the time at risk that the `target` needs."""
    needed = target.keyword if isinstance(target, Rates) else None
    if needed and needed not in weighting.arrays:
        raise InputError(f"The model predicts rates, so rows with a target need their {needed}.")
    if weighting.time is not None and not needed:
        raise InputError("The model was fitted with no exposure or duration, so it takes none.")
