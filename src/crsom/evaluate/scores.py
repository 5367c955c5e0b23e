"""How well some rows were predicted, with uncertainty and beside chance and a linear model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crsom.evaluate.uncertainty import Estimate, Sampling, Z
from crsom.wording import counted

#: Fewer independent rows than this can show little.
FEW_ROWS = 20
NO_BETTER = "The map does no better than chance."
TOO_FEW = "Too few rows were scored to tell the map from chance."
COLUMNS = ["model", "low", "high", "chance", "linear"]
# A smaller lead of the linear model, in any main measure, is not worth a sentence.
_NOTABLE_LEAD = 0.01
# A model that is this far above chance, in AUC or R², would be of use.
_USEFUL = 0.1


class Verdict(NamedTuple):
    headline: str
    detail: str


class Lead(NamedTuple):
    """How far the linear model is ahead in the main measure."""

    size: float = 0.0
    #: Whether it is ahead of the map, and of chance, by more than luck.
    clear: bool = False

    @classmethod
    def of(cls, model: Estimate, linear: Estimate, chance: float, sampling: Sampling) -> "Lead":
        size = linear.value - model.value
        ahead_of_map = size > Z * sampling.error(linear.terms - model.terms)
        ahead_of_chance = linear.value - chance > Z * sampling.error(linear.terms)
        return cls(size, bool(size >= _NOTABLE_LEAD and ahead_of_map and ahead_of_chance))


@dataclass(frozen=True)
class Scores(ABC):
    rows: int
    cross_validated: bool
    #: One row for each measure, with the `COLUMNS`. `low` to `high` is the model's 95% interval.
    table: pd.DataFrame
    #: The measure that the verdict leads with.
    measure: str
    beats_chance: bool
    #: Whether there are too few independent rows, or too few of a rare class, to show much.
    few: bool
    lead: Lead

    @property
    def main(self) -> pd.Series:
        return self.table.loc[self.measure]

    @property
    def undecided(self) -> bool:
        """Whether the main score is above chance, on too few rows to show that it is not luck."""
        return not self.beats_chance and self.few and bool(self.main["model"] > self.main["chance"])

    @property
    def inconclusive(self) -> bool:
        """Whether the rows are few, or fail the test while they leave room for a useful model."""
        ranking = self.table.loc["auc"] if "auc" in self.table.index else self.main
        return self.few or (not self.beats_chance and ranking["high"] - ranking["chance"] > _USEFUL)

    @property
    def how(self) -> str:
        return "cross-validated" if self.cross_validated else "held-out"

    @property
    def scored_rows(self) -> str:
        return counted(self.rows, f"{self.how} row")

    @property
    @abstractmethod
    def measure_name(self) -> str:
        """What the main measure is called in a sentence."""

    @abstractmethod
    def spell(self, score: float) -> str:
        """A value of the main measure, in words."""

    @abstractmethod
    def _untestable(self) -> Verdict | None:
        """The verdict on rows that all have one target."""

    @abstractmethod
    def _headline(self) -> str:
        """What a map that beats chance can do."""

    @abstractmethod
    def _figures(self) -> list[str]:
        """The sentences that give the scores."""

    def verdict(self) -> Verdict:
        """What the scores come to."""
        if untestable := self._untestable():
            return untestable
        sentences = self._figures()
        if self.beats_chance:
            headline = self._headline()
            if self.few:
                sentences.append("So few rows can prove little either way.")
        elif self.undecided:
            headline = TOO_FEW
        else:
            headline = NO_BETTER
            sentences.append("Luck alone could give such scores.")
        if self.lead.clear:
            headline += " A linear model does better."
        elif self.beats_chance and self.lead.size >= _NOTABLE_LEAD:
            sentences.append("The linear model does better here, though that may be luck.")
        return Verdict(headline, " ".join(sentences))

    def _beside_rivals(self, chance: str) -> str:
        """What follows the main score in a sentence. `chance` says what that score is for."""
        said = {key: self.spell(score) for key, score in self.main.dropna().items()}
        rivals = f"{said['chance']} for {chance}"
        if "linear" in said:
            rivals += f" and {said['linear']} for a linear model"
        return f"(95% interval: {said['low']} to {said['high']}), against {rivals}"

    def summary(self) -> dict[str, Any]:
        """As plain data, with None for what is not known."""
        table = self.table.astype(object).where(np.isfinite(self.table), None)
        first = table.iloc[0]
        plain = {"rows": self.rows, **table["model"].to_dict(), "measure": self.measure}
        plain |= {"interval": [first["low"], first["high"]], **first[["chance", "linear"]]}
        for name, own in table.iloc[1:].dropna(subset="low").iterrows():
            plain[f"{name}_interval"] = [own["low"], own["high"]]
            plain[f"{name}_linear"] = own["linear"]
        return plain | {"beats_chance": self.beats_chance}


def score_table(
    model: dict[str, float],
    intervals: dict[str, tuple[float, float]],
    chance: dict[str, float],
    linear: dict[str, float],
) -> pd.DataFrame:
    """`Scores.table`, from each of its columns by measure."""
    low = {name: interval[0] for name, interval in intervals.items()}
    high = {name: interval[1] for name, interval in intervals.items()}
    columns = dict(zip(COLUMNS, [model, low, high, chance, linear], strict=True))
    return pd.DataFrame(columns, index=list(model), dtype=float)
