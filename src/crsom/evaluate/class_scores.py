"""Scoring a classifier: choosing its main measure, and putting its scores into words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crsom.evaluate.chance import beats_chance
from crsom.evaluate.class_measures import ClassMeasures
from crsom.evaluate.scores import FEW_ROWS, Lead, Scores, Verdict, score_table
from crsom.evaluate.uncertainty import Sampling
from crsom.tasks import Classes
from crsom.wording import counted, percent

#: A class is rare if the commonest has over this many times its rows. Accuracy then misleads.
IMBALANCE = 2
# Fewer rows of a class than this, or fewer mistakes between two classes, can show little.
_FEW_OF_CLASS, _FEW_MISTAKES = 5, 3
# What a sentence calls each of the main measures.
_NAMES = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "auc": "AUC"}
# The headline's words, by the least skill that earns them. Skill is the share of the way from
# chance to a perfect balanced accuracy.
_TOLD_APART = {0.9: "very well", 0.6: "well", 0.4: "fairly well"}
_SLIGHT_SKILL = 0.2
# The headline's words for how well rows are ranked, by the least AUC that earns them.
_RANKED = {0.9: "very well", 0.8: "well", 0.7: "fairly well", 0: "weakly"}
# A recall below this is pointed out.
_LOW_RECALL = 0.5


def score_classes(
    target: Classes, truth: np.ndarray, outputs: np.ndarray, linear: Any, sampling: Sampling
) -> "ClassScores":
    """Score a model's probabilities beside the `linear` baseline's, which may be None."""
    positive = target.positive if target.n_outputs == 2 else None
    model = ClassMeasures(truth, outputs, target.decisions(outputs), positive, sampling)
    shares, chance, measure = model.shares[model.counts > 0], model.at_chance(), "accuracy"
    imbalanced = shares.max() > IMBALANCE * shares.min() * (1 + 1e-9)
    if positive is None and imbalanced:
        measure = "balanced_accuracy"
    elif positive is not None and len(shares) > 1 and (imbalanced or target.has_threshold):
        measure = "auc"
    lead, of_linear = Lead(), {}
    if linear is not None:
        baseline = ClassMeasures(truth, linear, target.decisions(linear), positive, sampling)
        estimates, of_linear = baseline.estimates, baseline.values()
        lead = Lead.of(model.estimates[measure], estimates[measure], chance[measure], sampling)
    encoded = target.encoded(truth).astype(np.float64)
    design_effect = sampling.design_effect(encoded) / sampling.evenness
    minority = len(truth) - model.counts.max()
    return (ClassScores if positive is None else RiskScores)(
        rows=len(truth),
        cross_validated=bool(sampling.rounds),
        table=score_table(model.values(), model.intervals(), chance, of_linear),
        measure=measure,
        beats_chance=beats_chance(encoded, outputs, sampling),
        few=bool(len(truth) < FEW_ROWS * design_effect or minority < _FEW_OF_CLASS * design_effect),
        lead=lead,
        evenness=sampling.evenness,
        target=target,
        commonest=int(model.shares.argmax()),
        right=np.bincount(truth[model.predicted == truth], minlength=target.n_outputs),
        by_class=model.by_class.set_axis(pd.Index(target.labels, name="class")),
        most_confused=_most_confused(truth, model.predicted, target.n_outputs),
    )


def _most_confused(truth: np.ndarray, predicted: np.ndarray, count: int) -> tuple[int, int, int]:
    wrong = np.sort([truth, predicted], axis=0)[:, truth != predicted].astype(np.int64)
    pairs, rows = np.unique(wrong[0] * count + wrong[1], return_counts=True)
    return (*divmod(int(pairs[rows.argmax()]), count), int(rows.max())) if len(pairs) else (0, 0, 0)


@dataclass(frozen=True)
class ClassScores(Scores):
    """The scores of a classifier."""

    target: Classes
    #: The class with the most weight, and how many rows of each class are predicted rightly.
    commonest: int
    right: np.ndarray
    #: Each class's scores against the rest.
    by_class: pd.DataFrame
    #: The two classes that are most often taken for each other, and in how many rows.
    most_confused: tuple[int, int, int]

    @property
    def measure_name(self) -> str:
        return _NAMES[self.measure]

    def spell(self, score: float) -> str:
        return decimal(score) if self.measure == "auc" else percent(score, self.rows)

    def _share(self, measure: str, column: str = "model") -> str:
        return percent(self.table.loc[measure, column], self.rows)

    def _main_score(self) -> str:
        return f"{self.spell(self.main['model'])} {self._beside_baselines('chance')}"

    def _with_interval(self, measure: str) -> str:
        value, low, high = map(decimal, self.table.loc[measure, ["model", "low", "high"]])
        return f"{value} ({low} to {high})"

    def _untestable(self) -> Verdict | None:
        if np.count_nonzero(self.by_class["rows"]) > 1:
            return None
        accuracy = f"It gets {self._share('accuracy')} of {self.scored_rows} right."
        return Verdict("These rows are all of one class, so they cannot test a model.", accuracy)

    @property
    def predicted(self) -> str:
        return self.target.names[0] if self.target.names else "the class"

    def _achievement(self) -> str:
        balanced = self.table.loc["balanced_accuracy"]
        skill = (balanced["model"] - balanced["chance"]) / (1 - balanced["chance"])
        if skill < _SLIGHT_SKILL and self.main["low"] <= self.main["chance"]:
            return f"predicts {self.predicted} hardly better than chance"
        how = next(
            (words for least, words in _TOLD_APART.items() if skill >= least), "only in part"
        )
        return f"predicts {self.predicted} {how}"

    @property
    def plainly(self) -> str:
        commonest = self.target.class_names[self.commonest]
        baseline = f"always guessing {commonest!r} gets {self._share('accuracy', 'chance')}"
        return f"It gets {self._share('accuracy')} of the rows right, where {baseline}."

    def _accuracy(self) -> str:
        return f"On {self.scored_rows} its accuracy is {self._main_score()}."

    def _confusion(self) -> list[str]:
        """Name the two classes that are confused most often, unless that may be luck."""
        *pair, rows = self.most_confused
        if not self.beats_chance or rows < _FEW_MISTAKES:
            return []
        one, other = (self.target.class_names[code] for code in pair)
        return [f"It most often confuses {one!r} and {other!r}, in {counted(rows, 'row')}."]

    def _figures(self) -> list[str]:
        if self.measure == "accuracy":
            return [self._accuracy(), *self._confusion()]
        sentences = [
            f"The classes are uneven. With each counted equally, its balanced accuracy on "
            f"{self.scored_rows} is {self._main_score()}.",
            f"Each class against the rest has a mean AUC of {self._with_interval('mean_auc')}.",
        ]
        recall = self.by_class["recall"].where(self.by_class["rows"] >= _FEW_OF_CLASS)
        if self.beats_chance and recall.min() < _LOW_RECALL:
            worst = self.by_class.iloc[recall.argmin()]
            caught = self.right[recall.argmin()]
            finds = f"it finds {caught:,} of its {counted(int(worst['rows']), 'row')}"
            sentences.append(f"The hardest class is {str(worst.name)!r}: {finds}.")
        return sentences + self._confusion()


@dataclass(frozen=True)
class RiskScores(ClassScores):
    """The scores of a binary classifier, whose output is the risk of the positive class."""

    @property
    def positive(self) -> str:
        return self.target.class_names[self.target.positive]

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"positive": self.positive, "threshold": self.target.threshold}

    def _achievement(self) -> str:
        if self.measure == "accuracy":
            return super()._achievement()
        return f"predicts {self.predicted} {how_well_ranked(self.main['model'])}"

    @property
    def plainly(self) -> str:
        if self.measure == "accuracy":
            return super().plainly
        positives = int(self.by_class["rows"].iloc[self.target.positive])
        share = self.table.loc["average_precision", "chance"]
        on_top = percent(min(10 * share * self.table.loc["top_tenth", "model"], 1))
        return (
            f"Of these rows {positives:,} ({percent(share)}{self.by_weight}) are "
            f"{self.positive!r}. Of the tenth that it rates likeliest, {on_top} are."
        )

    def _figures(self) -> list[str]:
        precision = self._with_interval("average_precision")
        if self.measure == "accuracy":
            auc = self._with_interval("auc")
            return [self._accuracy(), f"Its AUC is {auc}, and its average precision {precision}."]
        by_chance = decimal(self.table.loc["average_precision", "chance"])
        sentences = [
            f"On {self.scored_rows} its AUC is {self._main_score()}.",
            f"Its average precision is {precision}, against {by_chance} for chance.",
        ]
        return sentences + [self._at_threshold(), super().plainly] * self.beats_chance

    def _at_threshold(self) -> str:
        scores = self.by_class.iloc[self.target.positive]
        flagged, caught = int(scores["predicted"]), self.right[self.target.positive]
        flags = f"{counted(flagged, 'row')}, {caught:,} of them rightly" if flagged else "no row"
        advice = "; a lower threshold would find more" if scores["recall"] < _LOW_RECALL else ""
        return f"At a threshold of {self.target.threshold:g} it flags {flags}{advice}."


def decimal(score: float) -> str:
    """Write a score from 0 to 1, with a third decimal near either end."""
    if 0.9995 <= score < 1:
        return ">0.999"
    return f"{score:.3f}" if 0.99 < score < 1 or 0 < score < 0.01 else f"{score:.2f}"


def how_well_ranked(score: float) -> str:
    """Put an AUC or a concordance in a word or two."""
    return next(words for least, words in _RANKED.items() if score >= least)
