"""What every task's scores share: a table of measures beside two baselines, and a verdict."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from crsom.evaluate.uncertainty import Estimate, Sampling, Z
from crsom.wording import counted

#: Fewer independent rows than this can show little.
FEW_ROWS = 20
#: The columns of `Scores.table`.
COLUMNS = ["model", "low", "high", "chance", "linear"]
# A smaller lead of the linear model, in any main measure, is not worth a sentence.
_NOTABLE_LEAD = 0.01
# A model that is this far above chance, in AUC or R², would be of use.
_USEFUL = 0.1

#: One model's scores, by the name of each measure.
Measures = dict[str, float]


class Verdict(NamedTuple):
    """The conclusion in one sentence, and then the figures behind it."""

    headline: str
    detail: str


class Lead(NamedTuple):
    """How far the linear model is ahead in the main measure."""

    margin: float = 0.0
    #: Whether it is ahead of the map, and of chance, by more than luck.
    clear: bool = False

    @classmethod
    def of(cls, model: Estimate, linear: Estimate, chance: float, sampling: Sampling) -> "Lead":
        margin = linear.value - model.value
        ahead_of_map = margin > Z * sampling.standard_error(linear.influence - model.influence)
        ahead_of_chance = linear.value - chance > Z * sampling.standard_error(linear.influence)
        return cls(margin, bool(margin >= _NOTABLE_LEAD and ahead_of_map and ahead_of_chance))


@dataclass(frozen=True)
class Scores(ABC):
    """A model's scores on some rows. Each task's subclass puts them into words."""

    rows: int
    cross_validated: bool
    #: One row for each measure, with the `COLUMNS`. `low` to `high` is the model's 95% interval.
    table: pd.DataFrame
    #: The main measure, which the verdict leads with.
    measure: str
    #: The result of the permutation test.
    beats_chance: bool
    #: Whether there are too few independent rows, or too few of a rare class, to show much.
    few: bool
    lead: Lead
    #: The share of the rows' evidence that their sample weights leave. It is 1 if they are even.
    evenness: float

    #: The measure that is the model's loss.
    loss: ClassVar[str] = "log_loss"

    @property
    def by_weight(self) -> str:
        return " by weight" * (self.evenness < 1)

    @property
    def main(self) -> pd.Series:
        """The table's row for the main measure."""
        return self.table.loc[self.measure]

    @property
    def undecided(self) -> bool:
        """Whether the test of chance failed, but on so few rows that a good model might fail it."""
        return not self.beats_chance and self.few

    @property
    def inconclusive(self) -> bool:
        """Whether the rows are few, or fail the test without ruling out a useful model."""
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
        """Write a value of the main measure as it appears in a sentence."""

    @abstractmethod
    def _untestable(self) -> Verdict | None:
        """Return the verdict if all rows have the same target, and otherwise None."""

    @property
    @abstractmethod
    def predicted(self) -> str:
        """What is predicted, as a sentence names it."""

    @abstractmethod
    def _achievement(self) -> str:
        """Say how well a model that beats chance predicts, in words that follow its name."""

    @property
    @abstractmethod
    def plainly(self) -> str:
        """Say what the scores come to, for a reader who knows no statistics."""

    @abstractmethod
    def _figures(self) -> list[str]:
        """Return the sentences that give the scores."""

    def verdict(self, subject: str = "the map") -> Verdict:
        """Put the scores of `subject` into words, claiming no more than they show."""
        if untestable := self._untestable():
            return untestable
        sentences, rows = [self.plainly, *self._figures()], counted(self.rows, "row")
        opening = "The map" if subject == "the map" else subject
        if self.beats_chance:
            headline = f"{opening} {self._achievement()}, as tested on {rows}."
            if self.few:
                sentences.append("So few rows can prove little either way.")
        elif self.undecided:
            headline = (
                f"Too few rows were scored to tell whether {subject} predicts {self.predicted}."
            )
        else:
            headline = f"{opening} does no better than chance at predicting {self.predicted}."
            sentences.append("Luck alone could give such scores.")
        if self.evenness < 1:
            worth = counted(round(self.evenness * self.rows), "equal row")
            sentences.append(f"Scores and shares are weighted, so the rows are worth {worth}.")
        if self.lead.clear:
            headline += " A linear model does better."
        elif self.beats_chance and self.lead.margin >= _NOTABLE_LEAD:
            sentences.append("The linear model does better here, though that may be luck.")
        return Verdict(headline, " ".join(sentences))

    def _beside_baselines(self, chance: str) -> str:
        """Write the main score's interval and baselines. `chance` names the chance baseline."""
        spelled = {key: self.spell(score) for key, score in self.main.dropna().items()}
        baselines = f"{spelled['chance']} for {chance}"
        if "linear" in spelled:
            baselines += f" and {spelled['linear']} for a linear model"
        return f"(95% interval: {spelled['low']} to {spelled['high']}), against {baselines}"

    def summary(self) -> dict[str, Any]:
        """Return the scores as plain data, with None for what is not known."""
        table = self.table.astype(object).where(np.isfinite(self.table), None)
        first = table.iloc[0]
        plain = {"rows": self.rows, **table["model"].to_dict(), "measure": self.measure}
        plain |= {"interval": [first["low"], first["high"]], **first[["chance", "linear"]]}
        for name, scores in table.iloc[1:].dropna(subset="low").iterrows():
            plain[f"{name}_interval"] = [scores["low"], scores["high"]]
            plain[f"{name}_linear"] = scores["linear"]
        return plain | {"beats_chance": self.beats_chance}


def score_table(
    model: Measures, intervals: dict[str, tuple[float, float]], chance: Measures, linear: Measures
) -> pd.DataFrame:
    """Assemble `Scores.table`. A measure that a column lacks is NaN there."""
    low, high = ({name: ends[side] for name, ends in intervals.items()} for side in (0, 1))
    columns = dict(zip(COLUMNS, [model, low, high, chance, linear], strict=True))
    return pd.DataFrame(columns, index=list(model), dtype=float)
