"""Measures of class probabilities: how often the choice is right, and how well rows are ranked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_curve

from crsom.evaluate.uncertainty import Estimate, Sampling, wilson


def auc(risk: np.ndarray, positive: np.ndarray) -> Estimate:
    """The chance that a positive row outranks a negative one, with DeLong's terms."""
    count, share = len(risk), positive.mean()
    others_below = rankdata(risk)
    for side in positive, ~positive:
        others_below[side] -= rankdata(risk[side])
    won = np.where(positive, others_below / (1 - share), count - others_below / share) / count
    value = float(np.clip(won[positive].mean(), 0, 1))
    return Estimate(value, (won - value) / np.where(positive, share, 1 - share))


def gains(risk: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct risk from the highest down, and the rows and the positives that reach it."""
    false_alarms, recall, thresholds = roc_curve(positive, risk, drop_intermediate=False)
    found = np.rint(recall[1:] * positive.sum())
    return thresholds[1:], found + np.rint(false_alarms[1:] * (~positive).sum()), found


def top_tenth(risk: np.ndarray, positive: np.ndarray) -> float:
    """The share of the positives that the riskiest tenth of the rows holds. Ties share alike."""
    _, rows, found = gains(risk, positive)
    return float(np.interp(len(risk) / 10, np.append(0, rows), np.append(0, found)) / found[-1])


@dataclass(frozen=True)
class ClassMeasures:
    """Of one model, on some rows."""

    truth: np.ndarray
    outputs: np.ndarray
    chosen: np.ndarray
    #: The positive class, if there are two.
    positive: int | None

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.truth, minlength=self.outputs.shape[1])

    @cached_property
    def _aucs(self) -> tuple[dict[int, float], np.ndarray]:
        """Each class's AUC against the rest, if it has one, and the terms of their mean."""
        values, terms = {}, np.zeros(len(self.truth))
        for code in np.flatnonzero((self.sizes > 0) & (self.sizes < len(self.truth))).tolist():
            values[code], own = auc(self.outputs[:, code], self.truth == code)
            terms += own
        return values, terms / max(len(values), 1)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class against the rest."""
        count = len(self.sizes)
        table = pd.DataFrame({"rows": self.sizes})
        right = np.bincount(self.truth, self.chosen == self.truth, count)
        table["predicted"] = np.bincount(self.chosen, minlength=count)
        table["precision"], table["recall"] = right / table["predicted"], right / table["rows"]
        table["auc"] = pd.Series(self._aucs[0], dtype=float)
        precisions = {
            code: min(average_precision_score(self.truth == code, self.outputs[:, code]), 1)
            for code in self._aucs[0]
        }
        return table.assign(average_precision=pd.Series(precisions, dtype=float))

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The measures that a verdict may lead with."""
        right, recall = (self.chosen == self.truth) * 1.0, self.by_class["recall"]
        weights = len(right) / np.count_nonzero(self.sizes) / self.sizes[self.truth]
        terms = weights * (right - recall.to_numpy()[self.truth])
        found = {
            "accuracy": Estimate(right.mean(), right),
            "balanced_accuracy": Estimate(recall.mean(), terms),
        }
        if self.positive is None:
            return found | {"mean_auc": Estimate(self.by_class["auc"].mean(), self._aucs[1])}
        return found | {"auc": Estimate(self.by_class["auc"][self.positive], self._aucs[1])}

    def values(self) -> dict[str, float]:
        own = np.maximum(self.outputs[np.arange(len(self.truth)), self.truth], 1e-15)
        found = {name: estimate.value for name, estimate in self.estimates.items()}
        found["log_loss"] = -np.log(own).mean()
        if self.positive is None:
            return found | {"mean_average_precision": self.by_class["average_precision"].mean()}
        found |= self.by_class.loc[self.positive, ["average_precision", "precision", "recall"]]
        risk, positive = self.outputs[:, self.positive], self.truth == self.positive
        return found | {"top_tenth": top_tenth(risk, positive) if self._aucs[0] else np.nan}

    def intervals(self, sampling: Sampling) -> dict[str, tuple[float, float]]:
        count, sizes = len(self.truth), self.sizes[self.sizes > 0]
        # As many rows as would give each measure its variance if the model knew nothing.
        most_rows = {"accuracy": count, "balanced_accuracy": len(sizes) ** 2 / np.sum(1 / sizes)}
        if len(sizes) > 1:
            each = 3 * sizes * (1 - sizes / count)
            most_rows["mean_auc"] = len(sizes) * (len(sizes) - 1) / np.sum(1 / each)
            most_rows["auc"] = each[0]
        found = {
            name: sampling.share_interval(estimate, most_rows[name])
            for name, estimate in self.estimates.items()
            if name in most_rows
        }
        if "auc" in found:  # as a share of the positives (Boyd, Eng and Page, 2013)
            own = self.by_class.loc[self.positive]
            positives = own["rows"] / sampling.inflation(self._aucs[1])
            found["average_precision"] = wilson(own["average_precision"], positives)
        return found

    def at_chance(self) -> dict[str, float]:
        """The scores of always giving the classes' shares, and choosing the commonest."""
        shares, count = self.sizes / len(self.truth), len(self.truth)
        outputs, chosen = np.broadcast_to(shares, self.outputs.shape), [shares.argmax()] * count
        return ClassMeasures(self.truth, outputs, np.array(chosen), self.positive).values()
