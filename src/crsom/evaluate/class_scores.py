"""Scoring a classifier: its measures, the choice of the main one, and their wording."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.data.weighting import effective
from crsom.evaluate.chance import beats_chance
from crsom.evaluate.curves import auc, average_precision, top_tenth
from crsom.evaluate.scores import FEW_ROWS, Scores, Verdict
from crsom.evaluate.uncertainty import Estimate, wilson
from crsom.tasks.classes.labels import EVEN_ODDS, Classes
from crsom.wording import counted, percent

#: A class is rare if the commonest has over this many times its rows. Accuracy then misleads.
IMBALANCE = 2
# Fewer rows of a class than this, or fewer mistakes between two classes, can show little.
_FEW_OF_CLASS, _FEW_MISTAKES = 5, 3
# What a sentence calls each of the main measures.
_NAMES = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "auc": "AUC"}
# The headline's words, by the least skill that earns them. Skill is the share of the way from
# chance to a perfect balanced accuracy.
_TOLD_APART = {0.9: "very well", 0.6: "well", 0.4: "fairly well", -np.inf: "only in part"}
_SLIGHT_SKILL = 0.2
# The headline's words for how well rows are ranked, by the least AUC that earns them.
_RANKED = {0.9: "very well", 0.8: "well", 0.7: "fairly well", 0: "weakly"}
# A recall below this is pointed out.
_LOW_RECALL = 0.5


class ClassScores(Scores):
    """The scores of a classifier."""

    target: Classes

    @cached_property
    def decisions(self) -> np.ndarray:
        """(n,): each row's predicted class."""
        return self.target.decisions(self.outputs)

    def _by_class(self, codes: np.ndarray, values: Any = None) -> np.ndarray:
        """(classes,): sum the `values` of the rows that have each code, or else count them."""
        return np.bincount(codes, values, self.target.n_outputs)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._by_class(self.truth)

    @cached_property
    def _shares(self) -> np.ndarray:
        return self._by_class(self.truth, self.sampling.weights) / self.rows

    def _n_right(self, code: Any) -> int:
        """Count the rows of a class that are predicted to be of it."""
        return int(np.sum(self.decisions[self.truth == code] == code))

    @cached_property
    def _rankings(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each class's AUC and average precision, and each row's influence on the mean AUC."""
        aucs, precisions = np.full((2, self.target.n_outputs), np.nan)
        influence = np.zeros(self.rows)
        for code in (codes := np.flatnonzero((self._counts > 0) & (self._counts < self.rows))):
            ranked = self.outputs[:, code], self.truth == code, self.sampling.weights
            (aucs[code], on_class), precisions[code] = auc(*ranked), average_precision(*ranked)
            influence += on_class / len(codes)
        return aucs, precisions, influence

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's scores against the rest. A score that is undefined is NaN."""
        weights = self.sampling.weights
        right = pd.Series(self._by_class(self.truth, weights * (self.decisions == self.truth)))
        table = pd.DataFrame({"rows": self._counts, "predicted": self._by_class(self.decisions)})
        table["precision"] = right / self._by_class(self.decisions, weights)
        table["recall"] = right / self._by_class(self.truth, weights)
        table["auc"], table["average_precision"], _ = self._rankings
        return table.set_axis(pd.Index(self.target.labels, name="class"))

    def _estimate(self) -> dict[str, Estimate]:
        sampling, truth, counts = self.sampling, self.truth, self._counts[self._counts > 0]
        right, recall, k = (self.decisions == truth) * 1.0, self.by_class["recall"], len(counts)
        on_balanced = (right - recall.to_numpy()[truth]) / (k * self._shares[truth])
        likelihood = np.maximum(self.outputs[np.arange(self.rows), truth], 1e-15)
        # A measure's effective sample size is at most what it has for a model that knows nothing.
        # For the AUC, that follows from Mann and Whitney's U.
        balanced_rows = k**2 / np.sum(1 / counts)
        auc_rows = k * (k - 1) / np.sum(1 / (3 * counts * (1 - counts / self.rows)))
        name, value = self._overall_auc()
        return {
            "accuracy": sampling.share(sampling.mean(right), right, self.rows),
            "balanced_accuracy": sampling.share(recall.mean(), on_balanced, balanced_rows),
            name: sampling.share(value, self._rankings[2], auc_rows),
            "log_loss": Estimate(-sampling.mean(np.log(likelihood))),
            "mean_average_precision": Estimate(self.by_class["average_precision"].mean()),
        }

    def _overall_auc(self) -> tuple[str, float]:
        return "mean_auc", self.by_class["auc"].mean()

    def _at_chance(self) -> Self:
        shares = np.broadcast_to(self._shares, self.outputs.shape)
        return replace(self, target=replace(self.target, threshold=EVEN_ODDS), outputs=shares)

    @cached_property
    def beats_chance(self) -> bool:
        return beats_chance(self._encoded, self.outputs, self.sampling)

    @cached_property
    def few(self) -> bool:
        rows_per_case = self.sampling.design_effect(self._encoded) / self.sampling.evenness
        rows, minority = np.array([self.rows, self.rows - self._counts.max()]) / rows_per_case
        return bool(rows < FEW_ROWS or minority < _FEW_OF_CLASS)

    @property
    def _encoded(self) -> np.ndarray:
        return self.target.encoded(self.truth).astype(np.float64)

    @property
    def measure(self) -> str:
        shares = self._shares[self._counts > 0]
        is_imbalanced = shares.max() > IMBALANCE * shares.min() * (1 + 1e-9)
        return "balanced_accuracy" if is_imbalanced else "accuracy"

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
        if np.count_nonzero(self._counts) > 1:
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
        return f"predicts {self.predicted} {_graded(skill, _TOLD_APART)}"

    @property
    def plainly(self) -> str:
        commonest = self.target.class_names[self._shares.argmax()]
        baseline = f"always guessing {commonest!r} gets {self._share('accuracy', 'chance')}"
        return f"It gets {self._share('accuracy')} of the rows right, where {baseline}."

    def _accuracy(self) -> str:
        return f"On {self.scored_rows} its accuracy is {self._main_score()}."

    def _confusion(self) -> list[str]:
        """Name the two classes that are confused most often, unless that may be luck."""
        wrong = np.sort([self.truth, self.decisions], axis=0)[:, self.truth != self.decisions]
        pairs, counts = np.unique(wrong, axis=1, return_counts=True)
        if not self.beats_chance or (rows := int(counts.max(initial=0))) < _FEW_MISTAKES:
            return []
        one, other = (self.target.class_names[code] for code in pairs[:, counts.argmax()])
        return [f"It most often confuses {one!r} and {other!r}, in {counted(rows, 'row')}."]

    def _figures(self) -> list[str]:
        if self.measure == "accuracy":
            return [self._accuracy(), *self._confusion()]
        sentences = [
            f"The classes are uneven. With each counted equally, its balanced accuracy on "
            f"{self.scored_rows} is {self._main_score()}.",
            f"Each class against the rest has a mean AUC of {self._with_interval('mean_auc')}.",
        ]
        recall = self.by_class["recall"].where(self._counts >= _FEW_OF_CLASS)
        if self.beats_chance and recall.min() < _LOW_RECALL:
            worst = recall.argmin()
            finds = (
                f"it finds {self._n_right(worst):,} of its {counted(self._counts[worst], 'row')}"
            )
            sentences.append(f"The hardest class is {self.target.class_names[worst]!r}: {finds}.")
        return sentences + self._confusion()


class RiskScores(ClassScores):
    """The scores of a binary classifier, whose output is the risk of the positive class."""

    def _estimate(self) -> dict[str, Estimate]:
        common, sampling, code = super()._estimate(), self.sampling, self.target.positive
        scores, is_positive = self.by_class.iloc[code], self.truth == code

        def share(measure: str, among: np.ndarray, like: Estimate) -> Estimate:
            """Treat a measure as a share of some rows, correlated in groups as `like` is."""
            if np.isnan(value := scores[measure]):
                return Estimate(value)
            rows = effective(sampling.weights[among]).sum() / sampling.inflation(like.influence)
            return Estimate(value, None, *wilson(value, rows))

        ranked = self.outputs[:, code], is_positive, sampling.weights
        del common["mean_average_precision"]
        return common | {
            # Boyd, Eng and Page (2013) treat this as a share of the positives, like the recall.
            "average_precision": share("average_precision", is_positive, common["auc"]),
            "precision": share("precision", self.decisions == code, common["accuracy"]),
            "recall": share("recall", is_positive, common["accuracy"]),
            "top_tenth": Estimate(top_tenth(*ranked) if self._counts.all() else np.nan),
        }

    def _overall_auc(self) -> tuple[str, float]:
        return "auc", self.by_class["auc"].iloc[self.target.positive]

    @property
    def measure(self) -> str:
        is_ranking = super().measure != "accuracy" or self.target.has_threshold
        return "auc" if is_ranking and self._counts.all() else "accuracy"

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
        positives = self._counts[self.target.positive]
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
        flagged, caught = int(scores["predicted"]), self._n_right(self.target.positive)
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
    return _graded(score, _RANKED)


def _graded(score: float, grades: dict[float, str]) -> str:
    return next(words for least, words in grades.items() if score >= least)
