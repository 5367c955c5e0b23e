"""Scoring a regression by R², RMSE and MAE, and putting the scores into words."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from crsom.evaluate.chance import beats_chance, normal_scores
from crsom.evaluate.scores import FEW_ROWS, Lead, Measures, Scores, Verdict, score_table
from crsom.evaluate.uncertainty import Estimate, Sampling, Z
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


def score_values(
    target: Values,
    truth: np.ndarray,
    outputs: np.ndarray,
    linear: Any,
    sampling: Sampling,
    ends: np.ndarray | None = None,
) -> Scores:
    """Score predicted values, and any intervals' `ends`, beside any `linear` baseline's values."""
    ranked, covered = normal_scores(truth), {}
    passes = beats_chance(ranked, outputs, sampling)
    few = len(truth) * sampling.evenness / sampling.design_effect(ranked) < FEW_ROWS
    intervals = {}
    if ends is not None and not np.isnan(ends).any():
        inside = ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean(axis=1)
        covered["coverage"] = sampling.mean(inside)
        intervals["coverage"] = sampling.share_interval(
            Estimate(covered["coverage"], inside), len(truth)
        )
    # Values are divided by the largest, so that their squares cannot overflow.
    scale = np.abs(truth).max() or 1.0
    truth, outputs = truth / scale, outputs / scale
    r2, lead, baseline = _r2(truth, outputs, sampling), Lead(), {}
    if linear is not None:
        baseline = _measures(truth, linear / scale, sampling)
        lead = Lead.of(r2, _r2(truth, linear / scale, sampling), 0.0, sampling)
    misses = np.abs(outputs - truth).mean(axis=1)
    mae, radius = sampling.mean(misses), Z * sampling.standard_error(misses)
    intervals |= {
        "r2": _r2_interval(truth, outputs, sampling),
        "mae": (max(mae - radius, 0), mae + radius),
    }
    chance = _measures(truth, sampling.mean(truth), sampling)
    table = score_table(_measures(truth, outputs, sampling) | covered, intervals, chance, baseline)
    table.loc[["rmse", "mae"]] *= scale
    rounds, evenness = bool(sampling.rounds), sampling.evenness
    return ValueScores(len(truth), rounds, table, "r2", passes, few, lead, evenness, target)


@dataclass(frozen=True)
class ValueScores(Scores):
    """The scores of a regression. With several outputs, each measure is their mean."""

    target: Values
    loss = "rmse"

    @property
    def measure_name(self) -> str:
        return "R²"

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
        baselines = self._beside_baselines("always guessing the mean")
        sentences = [
            f"On {self.scored_rows} its R² is {self.spell(self.main['model'])} {baselines}."
        ]
        if "coverage" in self.table.index:
            share, low, high = map(percent, self.table.loc["coverage", ["model", "low", "high"]])
            ranges = f"Its {percent(COVERAGE)} ranges hold the true value"
            sentences.append(f"{ranges} in {share} of the rows ({low} to {high}).")
        return sentences


def _r2(truth: np.ndarray, outputs: np.ndarray, sampling: Sampling) -> Estimate:
    """Return R², with each row's influence on it by the delta method."""
    squares = (truth - sampling.mean(truth)) ** 2
    variance = np.where(np.ptp(truth, axis=0) > 0, sampling.mean(squares), np.nan)
    unexplained = np.mean((outputs - truth) ** 2 / variance, axis=1)
    share = sampling.mean(unexplained)
    return Estimate(1 - share, share * np.mean(squares / variance, axis=1) - unexplained)


def _measures(truth: np.ndarray, outputs: np.ndarray, sampling: Sampling) -> Measures:
    rmse = np.sqrt(sampling.mean((outputs - truth) ** 2)).mean()
    mae = sampling.mean(np.abs(outputs - truth)).mean()
    return {"r2": _r2(truth, outputs, sampling).value, "rmse": rmse, "mae": mae}


@np.errstate(divide="ignore", invalid="ignore")
def _r2_interval(truth: np.ndarray, outputs: np.ndarray, sampling: Sampling) -> tuple[float, float]:
    """Return a 95% jackknife interval, found on the logarithm of 1 − R² so that it stays below 1.

    With a long tail a few rows decide the score, so Student's t has Satterthwaite's degrees of
    freedom. The tail also goes on beyond these rows, where a model explains little of it.
    """
    n, weights = len(truth), sampling.weights[:, None]
    errors, squares = (weights * (truth - x) ** 2 for x in (outputs, sampling.mean(truth)))
    left_out = (errors.sum(axis=0) - errors) / (squares.sum(axis=0) - squares * n / max(n - 1, 1))
    influence = (n - 1) * np.log(left_out.mean(axis=1) + 1e-300)
    freedom = np.fmin(2 * n / (_kurtosis(influence) - 1), max(sampling.groups.max(), 1))
    error = replace(sampling, sample_weight=None).standard_error(influence)  # It has the weights.
    radius = np.fmin(stdtrit(freedom, 0.975) * error, _MOST_RADIUS)
    least, most = (1 - _r2(truth, outputs, sampling).value) * np.exp([-radius, radius])
    unseen = _UNSEEN_TAIL * np.sqrt(np.fmax(_kurtosis(truth).mean() - _LONG_TAIL, 0) / n)
    return min(1 - most, (1 - most) / (1 + unseen)), 1 - least


def _kurtosis(values: np.ndarray) -> np.ndarray:
    return np.mean((values - values.mean(axis=0)) ** 4, axis=0) / values.var(axis=0) ** 2
