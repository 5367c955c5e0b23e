"""Scoring a regression by R², RMSE and MAE, and putting the scores into words."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from crsom.evaluate.chance import beats_chance, normal_scores
from crsom.evaluate.scores import FEW_ROWS, Scores, Verdict
from crsom.evaluate.uncertainty import Estimate, Sampling
from crsom.predictors.spread import COVERAGE
from crsom.tasks import Values
from crsom.wording import percent

# A smaller R² would be spelled as 0%.
_LEAST_EXPLAINED = 0.005
# A target has a long tail from this kurtosis, which is the exponential distribution's. What lies
# beyond the scored rows is then taken to add this share of the standard error that the rest of the
# kurtosis gives to their variance. `benchmarks.verdicts intervals` measures the coverage.
_LONG_TAIL, _UNSEEN_TAIL = 9.0, 1 / 3
# A handful of rows may leave 1 − R² wholly open. Its interval is then a factor of 100 either way.
_MOST_RADIUS = np.log(100)


class ValueScores(Scores):
    """The scores of a regression. With several outputs, each measure is their mean."""

    target: Values
    loss, measure_name = "rmse", "R²"

    def _estimate(self) -> dict[str, Estimate]:
        # Values are divided by the largest, so that their squares cannot overflow.
        sampling, scale = self.sampling, np.abs(self.truth).max() or 1.0
        truth, outputs = self.truth / scale, self.outputs / scale
        misses = np.abs(outputs - truth).mean(axis=1)
        mae = sampling.normal(sampling.mean(misses), misses)
        estimates = {
            "r2": _r2(truth, outputs, sampling),
            "rmse": Estimate(scale * np.sqrt(sampling.mean((outputs - truth) ** 2)).mean()),
            "mae": Estimate(scale * mae.value, None, scale * max(mae.low, 0), scale * mae.high),
        }
        if (ends := self.ends) is not None and not np.isnan(ends).any():
            inside = ((ends[:, 0] <= self.truth) & (self.truth <= ends[:, 1])).mean(axis=1)
            estimates["coverage"] = sampling.share(sampling.mean(inside), inside, self.rows)
        return estimates

    def _at_chance(self) -> Self:
        return replace(self, outputs=self.sampling.mean(self.truth), ends=None)

    @cached_property
    def beats_chance(self) -> bool:
        return beats_chance(normal_scores(self.truth), self.outputs, self.sampling)

    @cached_property
    def few(self) -> bool:
        design_effect = self.sampling.design_effect(normal_scores(self.truth))
        return self.rows * self.sampling.evenness / design_effect < FEW_ROWS

    def spell(self, score: float) -> str:
        return f"{score:z.2f}"

    def _untestable(self) -> Verdict | None:
        if not np.isnan(self.main["model"]):
            return None
        same = f"The target is the same in {self.scored_rows}."
        return Verdict("These rows cannot test a model.", same)

    @property
    def predicted(self) -> str:
        names = self.target.output_names
        return names[0] if len(names) == 1 else f"{len(names)} targets"

    def _achievement(self) -> str:
        if (r2 := self.main["model"]) < _LEAST_EXPLAINED:
            return f"ranks rows by {self.predicted} better than chance, but its values are far off"
        return f"explains {percent(r2)} of the variation in {self.predicted}"

    @property
    def plainly(self) -> str:
        model, chance = self.table.loc["mae", ["model", "chance"]]
        if self.target.n_outputs > 1:
            share = percent(model / (chance or 1))
            return f"It misses by {share} of what always guessing the mean would."
        miss, guess = (self.target.spell(value)[0] for value in (model, chance))
        return f"On average it misses by {miss}, where always guessing the mean misses by {guess}."

    def _figures(self) -> list[str]:
        r2, baselines = self.main["model"], self._beside_baselines("always guessing the mean")
        sentences = [f"On {self.scored_rows} its R² is {self.spell(r2)} {baselines}."]
        if "coverage" in self.table.index:
            share, low, high = map(percent, self.table.loc["coverage", ["model", "low", "high"]])
            ranges = f"Its {percent(COVERAGE)} ranges hold the true value"
            sentences.append(f"{ranges} in {share} of the rows ({low} to {high}).")
        return sentences


def _r2(truth: np.ndarray, outputs: np.ndarray, sampling: Sampling) -> Estimate:
    """Return R², with each row's influence on it by the delta method, and a jackknife interval.

    The interval is found on the logarithm of 1 − R², so that it stays below 1. With a long tail a
    few rows decide the score, so Student's t has Satterthwaite's degrees of freedom. The tail also
    goes on beyond these rows, where a model explains little of it.
    """
    errors, squares = (truth - outputs) ** 2, (truth - sampling.mean(truth)) ** 2
    variance = np.where(np.ptp(truth, axis=0) > 0, sampling.mean(squares), np.nan)
    share = sampling.mean(unexplained := np.mean(errors / variance, axis=1))
    influence = share * np.mean(squares / variance, axis=1) - unexplained
    n, errors, squares = len(truth), *(sampling.weights[:, None] * x for x in (errors, squares))
    left_out = (errors.sum(axis=0) - errors) / (squares.sum(axis=0) - squares * n / max(n - 1, 1))
    jackknife = (n - 1) * np.log(left_out.mean(axis=1) + 1e-300)
    freedom = np.fmin(2 * n / (_kurtosis(jackknife) - 1), max(sampling.groups.max(), 1))
    error = replace(sampling, sample_weight=None).standard_error(jackknife)  # It has the weights.
    radius = np.fmin(stdtrit(freedom, 0.975) * error, _MOST_RADIUS)
    least, most = share * np.exp([-radius, radius])
    unseen = _UNSEEN_TAIL * np.sqrt(np.fmax(_kurtosis(truth).mean() - _LONG_TAIL, 0) / n)
    return Estimate(1 - share, influence, min(1 - most, (1 - most) / (1 + unseen)), 1 - least)


def _kurtosis(values: np.ndarray) -> np.ndarray:
    return np.mean((values - values.mean(axis=0)) ** 4, axis=0) / values.var(axis=0) ** 2
