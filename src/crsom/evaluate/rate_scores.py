"""Scoring rates by the Poisson deviance and hazards by the concordance, and wording the scores."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from crsom.data.weighting import Weighting, effective
from crsom.evaluate.chance import beats_chance
from crsom.evaluate.class_scores import decimal, how_well_ranked
from crsom.evaluate.scores import FEW_ROWS, Scores, Verdict
from crsom.evaluate.uncertainty import Estimate
from crsom.tasks import Rates
from crsom.tasks.rates.poisson import deviance
from crsom.tasks.rates.survival import concordant_pairs
from crsom.wording import counted, percent

# Fewer events than this can show little.
_FEW_EVENTS = 10


class RateScores(Scores):
    """The scores of rates. "d2" is the share of the deviance that is explained."""

    target: Rates
    loss, measure_name = "deviance", "share of the deviance explained"

    @cached_property
    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's observed rate, and its weight in a mean, which includes its time at risk."""
        arrays = {"sample_weight": self.sampling.weights, self.target.keyword: self.time}
        rates, weights = self.target.to_train(self.truth, Weighting(self.rows, arrays))
        # On the hazard's clock, a row that left before the first event was never at risk.
        return np.nan_to_num(rates[:, 0]), weights

    @property
    def _mean_rate(self) -> Any:
        return np.average(self.rates[0], 0, self.rates[1])

    def _estimate(self) -> dict[str, Estimate]:
        (rates, weights), sampling, mean = self.rates, self.sampling, self._mean_rate
        predicted, at_risk = self.outputs[:, 0], weights / sampling.weights
        losses = at_risk * deviance(rates, np.maximum(predicted, 1e-9 * mean))
        unexplained, influence = self._ratio(losses, at_risk * deviance(rates, mean))
        return {
            "d2": sampling.normal(1 - unexplained, -influence),
            "deviance": sampling.normal(sampling.mean(losses), losses),
            "total": sampling.normal(*self._ratio(at_risk * predicted, self.truth[:, 0])),
        }

    def _ratio(self, above: np.ndarray, below: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the ratio of two weighted sums, with each row's influence by the delta method."""
        value = self.sampling.mean(above) / self.sampling.mean(below)
        return value, (above - value * below) / self.sampling.mean(below)

    def _at_chance(self) -> Self:
        return replace(self, outputs=np.full((self.rows, 1), self._mean_rate))

    @cached_property
    def beats_chance(self) -> bool:
        by_time = replace(self.sampling, sample_weight=self.rates[1])
        return beats_chance(self.rates[0][:, None] / (self._mean_rate or 1), self.outputs, by_time)

    @property
    def few(self) -> bool:
        events = effective(self.sampling.weights * (self.truth[:, 0] > 0)).sum()
        return bool(self.rows < FEW_ROWS or events < _FEW_EVENTS)

    def spell(self, score: float) -> str:
        return f"{score:z.1%}"

    def _untestable(self) -> Verdict | None:
        if np.isfinite(self.main["model"]):
            return None
        alike = f"Nothing tells {self.scored_rows} apart."
        return Verdict("These rows cannot test a model.", alike)

    @property
    def predicted(self) -> str:
        return f"the rate of {self.target.output_names[0]}"

    def _achievement(self) -> str:
        if self.main["model"] <= 0:
            return f"ranks rows by {self.predicted} better than chance, but its rates are far off"
        return f"predicts {self.predicted} better than one rate for all"

    @property
    def plainly(self) -> str:
        (rates, weights), order = self.rates, np.argsort(self.outputs[:, 0], kind="stable")
        passed, happened = (np.append(0, np.cumsum(x[order])) for x in (weights, weights * rates))
        fifths = np.diff(np.interp(np.linspace(0, passed[-1], 6), passed, happened / happened[-1]))
        lowest, *_, highest = map(percent, fifths)
        return (
            f"The fifth of the exposure that it rates highest has {highest} of the total, and the "
            f"fifth that it rates lowest has {lowest}."
        )

    def _figures(self) -> list[str]:
        total, low, high = (f"{x:.0%}" for x in self.table.loc["total", ["model", "low", "high"]])
        return [
            f"On {self.scored_rows} it explains {self.spell(self.main['model'])} of the Poisson "
            f"deviance {self._beside_baselines('one rate for all')}.",
            f"It predicts {total} of their actual total ({low} to {high}).",
        ]


class SurvivalScores(RateScores):
    """The scores of hazards."""

    measure_name = "concordance"

    def _estimate(self) -> dict[str, Estimate]:
        event, hazard = self.truth[:, 0] > 0, self.outputs[:, 0]
        right, pairs = concordant_pairs(self.time, event, hazard, self.sampling.weights)
        value, influence = self._ratio(right, pairs)
        # A row has a part in each pair from both sides, which doubles its influence.
        concordance = self.sampling.share(value, 2 * influence, self.rows)
        return {"concordance": concordance} | super()._estimate()

    def spell(self, score: float) -> str:
        return decimal(score)

    @property
    def predicted(self) -> str:
        return f"the time to the event ({self.target.output_names[0]})"

    def _achievement(self) -> str:
        return f"predicts {self.predicted} {how_well_ranked(self.main['model'])}"

    @property
    def plainly(self) -> str:
        return (
            f"Of two rows, it tells which has the event sooner {percent(self.main['model'])} of "
            "the time, where a coin would be right half of the time."
        )

    def _figures(self) -> list[str]:
        events = counted(int(np.count_nonzero(self.truth)), "event")
        score = f"{self.spell(self.main['model'])} {self._beside_baselines('chance')}"
        return [f"On {self.scored_rows}, with {events}, its concordance is {score}."]
