"""Scoring rates by the Poisson deviance and hazards by the concordance, and wording the scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crsom.data.weighting import Weighting, effective
from crsom.evaluate.chance import beats_chance
from crsom.evaluate.class_scores import decimal, how_well_ranked
from crsom.evaluate.scores import FEW_ROWS, Lead, Scores, Verdict, score_table
from crsom.evaluate.uncertainty import Estimate, Sampling, Z
from crsom.tasks import Hazards, Rates
from crsom.tasks.rates.poisson import deviance
from crsom.tasks.rates.survival import concordant_pairs
from crsom.wording import counted, percent

# Fewer events than this can show little.
_FEW_EVENTS = 10


@np.errstate(divide="ignore", invalid="ignore")
def score_rates(
    target: Rates,
    amounts: np.ndarray,
    outputs: np.ndarray,
    linear: Any,
    sampling: Sampling,
    weighting: Weighting,
) -> Scores:
    """Score predicted rates beside any `linear` baseline's, given y and the times at risk."""
    rates, weights = target.to_train(amounts, weighting)
    # On the hazard's clock, a row that left before the first event was never at risk.
    rates, at_risk = np.nan_to_num(rates[:, 0]), weights / weighting.weights
    observed, flat = amounts[:, 0], np.full(len(rates), np.average(rates, 0, weights))

    def losses(predicted: np.ndarray) -> np.ndarray:
        return at_risk * deviance(rates, np.maximum(predicted, 1e-9 * flat))

    def estimates(predicted: np.ndarray) -> dict[str, Estimate]:
        unexplained = _ratio(losses(predicted), losses(flat), sampling)
        measures = {
            "d2": Estimate(1 - unexplained.value, -unexplained.influence),
            "deviance": Estimate(sampling.mean(losses(predicted)), losses(predicted)),
            "total": _ratio(at_risk * predicted, observed, sampling),
        }
        if isinstance(target, Hazards):
            time, event = weighting.arrays["duration"], observed > 0
            right, pairs = concordant_pairs(time, event, predicted, sampling.weights)
            share = _ratio(right, pairs, sampling)
            # A row has a part in each pair from both sides, which doubles its influence.
            return {"concordance": share._replace(influence=2 * share.influence)} | measures
        return measures

    model, chance = estimates(outputs[:, 0]), estimates(flat)
    baseline, main = {} if linear is None else estimates(linear[:, 0]), next(iter(model))
    radii = {name: Z * sampling.standard_error(x.influence) for name, x in model.items()}
    intervals = {name: (x.value - radii[name], x.value + radii[name]) for name, x in model.items()}
    if main == "concordance":
        intervals[main] = sampling.share_interval(model[main], len(rates))
    values = [{name: x.value for name, x in each.items()} for each in (model, chance, baseline)]
    events = effective(sampling.weights * (observed > 0)).sum()
    by_time = replace(sampling, sample_weight=weights)
    # These are the fifths of the time at risk that have the lowest and the highest predictions.
    order = np.argsort(outputs[:, 0], kind="stable")
    passed, happened = (np.append(0, np.cumsum(x[order])) for x in (weights, weights * rates))
    fifths = np.diff(np.interp(np.linspace(0, passed[-1], 6), passed, happened / happened[-1]))
    return (SurvivalScores if main == "concordance" else RateScores)(
        rows=len(rates),
        cross_validated=bool(sampling.rounds),
        table=score_table(values[0], intervals, *values[1:]),
        measure=main,
        beats_chance=beats_chance(rates[:, None] / (flat[0] or 1), outputs, by_time),
        few=bool(len(rates) < FEW_ROWS or events < _FEW_EVENTS),
        lead=Lead.of(model[main], baseline[main], values[1][main], sampling)
        if baseline
        else Lead(),
        evenness=sampling.evenness,
        target=target,
        events=int(np.count_nonzero(observed)),
        fifths=(fifths[0], fifths[-1]),
    )


def _ratio(above: np.ndarray, below: np.ndarray, sampling: Sampling) -> Estimate:
    """Return the ratio of two weighted sums, with each row's influence by the delta method."""
    value = sampling.mean(above) / sampling.mean(below)
    return Estimate(value, (above - value * below) / sampling.mean(below))


@dataclass(frozen=True)
class RateScores(Scores):
    """The scores of rates. "d2" is the share of the deviance that is explained."""

    target: Rates
    #: How many rows have a target above zero.
    events: int
    #: The shares of the whole target that fell in the lowest and the highest fifth by prediction.
    fifths: tuple[float, float]
    loss = "deviance"

    @property
    def measure_name(self) -> str:
        return "share of the deviance explained"

    def spell(self, score: float) -> str:
        return f"{score:z.1%}"

    def _untestable(self) -> Verdict | None:
        if np.isfinite(self.main["model"]):
            return None
        return Verdict(
            "These rows cannot test a model.", f"Nothing tells {self.scored_rows} apart."
        )

    @property
    def predicted(self) -> str:
        return f"the rate of {self.target.output_names[0]}"

    def _achievement(self) -> str:
        if self.main["model"] <= 0:
            return f"ranks rows by {self.predicted} better than chance, but its rates are far off"
        return f"predicts {self.predicted} better than one rate for all"

    @property
    def plainly(self) -> str:
        lowest, highest = map(percent, self.fifths)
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


@dataclass(frozen=True)
class SurvivalScores(RateScores):
    """The scores of hazards."""

    @property
    def measure_name(self) -> str:
        return "concordance"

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
        return [
            f"On {self.scored_rows}, with {counted(self.events, 'event')}, its concordance is "
            f"{self.spell(self.main['model'])} {self._beside_baselines('chance')}."
        ]
