"""Scoring predicted values, and saying what the scores come to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from crsom.evaluate.chance import beats_chance, normal_scores
from crsom.evaluate.scores import FEW_ROWS, Lead, Scores, Verdict, score_table
from crsom.evaluate.uncertainty import Estimate, Sampling
from crsom.wording import percent

# A smaller R² would be spelled as 0%.
_LEAST_EXPLAINED = 0.005


@dataclass(frozen=True)
class ValueScores(Scores):
    #: One for each output.
    names: list[str]

    @classmethod
    def of(
        cls,
        names: list[str],
        truth: np.ndarray,
        outputs: np.ndarray,
        linear: np.ndarray | None,
        sampling: Sampling,
    ) -> Self:
        wanted = normal_scores(truth)
        passes = beats_chance(wanted, outputs, sampling)
        few = len(truth) / (1 + sampling.companions * sampling.likeness(wanted)) < FEW_ROWS
        # In units of the largest value, since the square of 1e300 is not a float.
        size = np.abs(truth).max() or 1.0
        truth, outputs = truth / size, outputs / size
        r2, lead, of_linear = _r2(truth, outputs), Lead(), {}
        if linear is not None:
            of_linear = _measures(truth, linear / size)
            lead = Lead.of(r2, _r2(truth, linear / size), 0.0, sampling)
        intervals = {"r2": _r2_interval(r2, sampling)}
        chance = _measures(truth, truth.mean(axis=0))
        table = score_table(_measures(truth, outputs), intervals, chance, of_linear)
        table.loc[["rmse", "mae"]] *= size
        return cls(len(truth), sampling.cross_validated, table, "r2", passes, few, lead, names)

    @property
    def measure_name(self) -> str:
        return "R²"

    def spell(self, score: float) -> str:
        return f"{score:z.2f}"

    def _untestable(self) -> Verdict | None:
        if not np.isnan(self.main["model"]):
            return None
        same = f"The target is the same in {self.scored_rows}."
        return Verdict("These rows cannot test the map.", same)

    def _headline(self) -> str:
        what = self.names[0] if len(self.names) == 1 else f"{len(self.names)} targets"
        if (r2 := self.main["model"]) < _LEAST_EXPLAINED:
            return f"The map ranks rows by {what} better than chance, but its values are far off."
        return f"The map explains {percent(r2)} of the variation in {what}."

    def _figures(self) -> list[str]:
        r2, rivals = self.spell(self.main["model"]), self._beside_rivals("always guessing the mean")
        sentences = [f"On {self.scored_rows} its R² is {r2} {rivals}."]
        if len(self.names) == 1:
            miss = float(f"{self.table.loc['mae', 'model']:.3g}")
            sentences.append(f"On average it misses by {miss:,.12g}.")
        return sentences


def _r2(truth: np.ndarray, outputs: np.ndarray) -> Estimate:
    variance = np.where(np.ptp(truth, axis=0) > 0, truth.var(axis=0), np.nan)
    missed = np.mean((outputs - truth) ** 2 / variance, axis=1)
    spread = np.mean((truth - truth.mean(axis=0)) ** 2 / variance, axis=1)
    return Estimate(1 - missed.mean(), missed.mean() * spread - missed)


def _measures(truth: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
    miss = outputs - truth
    rmse = np.sqrt(np.mean(miss**2, axis=0)).mean()
    return {"r2": _r2(truth, outputs).value, "rmse": rmse, "mae": np.abs(miss).mean()}


def _r2_interval(r2: Estimate, sampling: Sampling) -> tuple[float, float]:
    """By the delta method on the logarithm of the unexplained share, which keeps R² below 1."""
    unexplained = 1 - r2.value + 1e-300
    reach = stdtrit(max(sampling.groups.max(), 1), 0.975) * sampling.error(r2.terms / unexplained)
    return 1 - unexplained * np.exp(reach), 1 - unexplained * np.exp(-reach)
