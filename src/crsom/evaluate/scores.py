"""What every task's scores share: a table of measures beside two baselines, and a verdict."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from crsom.evaluate.uncertainty import Estimate, Sampling
from crsom.wording import counted

#: Fewer independent rows than this can show little.
FEW_ROWS = 20
#: The columns of `Scores.table`.
COLUMNS = ["model", "low", "high", "chance", "linear"]
# A smaller lead of the linear model, in any main measure, is not worth a sentence.
_NOTABLE_LEAD = 0.01
# A model that is this far above chance, in AUC or R², would be of use.
_USEFUL = 0.1


class Verdict(NamedTuple):
    """The conclusion in one sentence, and then the figures behind it."""

    headline: str
    detail: str


@dataclass(frozen=True)
class Scores(ABC):
    """A model's scores on rows that have a target and were predicted without it.

    Each task's subclass measures them and puts them into words. A score is computed when it is
    first read. The two baselines are measured in the same way, as copies with other `outputs`.
    """

    target: Any
    #: The encoded y.
    truth: np.ndarray
    outputs: np.ndarray
    #: The linear baseline's outputs, if there were training rows to fit it to.
    linear: np.ndarray | None
    sampling: Sampling
    #: (n, 2, outputs): the prediction intervals, if the model has any.
    ends: np.ndarray | None = None
    #: (n,): each row's time at risk, if the target is a rate.
    time: Any = None
    #: (n,): the rows' positions in the `RowSet`.
    index: Any = None

    #: The measure that is the model's loss.
    loss: ClassVar[str] = "log_loss"

    def take(self, at: np.ndarray) -> Self:
        """Return the scores of the rows at these positions alone, as a plain held-out sample."""
        names = [name for name in ("ends", "time", "index") if getattr(self, name) is not None]
        arrays = {name: getattr(self, name)[at] for name in ("truth", "outputs", *names)}
        groups = np.unique(self.sampling.groups[at], return_inverse=True)[1]
        sampling = Sampling(groups, (), self.sampling.weights[at])
        return replace(self, linear=None, sampling=sampling, **arrays)

    @abstractmethod
    def _estimate(self) -> dict[str, Estimate]:
        """Measure the `outputs` in every way that suits the task."""

    @abstractmethod
    def _at_chance(self) -> Self:
        """Return the scores of a model that gives all of these rows the best single answer."""

    @property
    @abstractmethod
    def beats_chance(self) -> bool:
        """The result of the permutation test."""

    @property
    @abstractmethod
    def few(self) -> bool:
        """Whether there are too few independent rows, or too few of a rare class, to show much."""

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Each measure, by name. One that these rows leave undefined is NaN."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._estimate()

    @cached_property
    def _of_linear(self) -> dict[str, Estimate]:
        if self.linear is None:
            return {}
        return replace(self, outputs=self.linear, ends=None).estimates

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each measure, with the `COLUMNS`. `low` to `high` is the model's interval."""
        rows = {name: (x.value, x.low, x.high) for name, x in self.estimates.items()}
        table = pd.DataFrame.from_dict(rows, "index", float, COLUMNS[:3])
        for column, estimates in (
            ("chance", self._at_chance().estimates),
            ("linear", self._of_linear),
        ):
            table[column] = pd.Series({name: x.value for name, x in estimates.items()}, dtype=float)
        return table

    @property
    def measure(self) -> str:
        """The main measure, which the verdict leads with."""
        return next(iter(self.estimates))

    @property
    def rows(self) -> int:
        return len(self.truth)

    @property
    def cross_validated(self) -> bool:
        return bool(self.sampling.rounds)

    @property
    def by_weight(self) -> str:
        return " by weight" * (self.sampling.evenness < 1)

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
            question = f"whether {subject} predicts {self.predicted}"
            headline = f"Too few rows were scored to tell {question}."
        else:
            headline = f"{opening} does no better than chance at predicting {self.predicted}."
            sentences.append("Luck alone could give such scores.")
        if self.by_weight:
            worth = counted(round(self.sampling.evenness * self.rows), "equal row")
            sentences.append(f"Scores and shares are weighted, so the rows are worth {worth}.")
        if self.main["linear"] - self.main["model"] >= _NOTABLE_LEAD:
            if self._linear_clearly_leads():
                headline += " A linear model does better."
            elif self.beats_chance:
                sentences.append("The linear model does better here, though that may be luck.")
        return Verdict(headline, " ".join(sentences))

    def _linear_clearly_leads(self) -> bool:
        """Tell whether the linear model is ahead of the model, and of chance, by more than luck."""
        model, linear = self.estimates[self.measure], self._of_linear[self.measure]
        lead = self.sampling.normal(linear.value - model.value, linear.influence - model.influence)
        return lead.low > 0 and self.sampling.normal(*linear[:2]).low > self.main["chance"]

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
