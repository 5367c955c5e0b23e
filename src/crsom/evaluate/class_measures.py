"""Classification metrics, with their confidence intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_curve

from crsom.evaluate.uncertainty import Estimate, Sampling, wilson


def auc(risk: np.ndarray, positive: np.ndarray) -> Estimate:
    """Return the area under the ROC curve, with each row's influence on it by DeLong's method."""
    count, share = len(risk), positive.mean()
    # A row's rank among all, less its rank in its class, counts the other class's rows below it.
    others_below = rankdata(risk)
    for side in positive, ~positive:
        others_below[side] -= rankdata(risk[side])
    # This is the share of each row's pairs with the other class that are in the right order.
    won = np.where(positive, others_below / (1 - share), count - others_below / share) / count
    value = float(np.clip(won[positive].mean(), 0, 1))
    return Estimate(value, (won - value) / np.where(positive, share, 1 - share))


def gains(risk: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each distinct risk, highest first, and how many rows and positives reach it."""
    false_alarms, recall, thresholds = roc_curve(positive, risk, drop_intermediate=False)
    caught = np.rint(recall[1:] * positive.sum())
    return thresholds[1:], caught + np.rint(false_alarms[1:] * (~positive).sum()), caught


def top_tenth(risk: np.ndarray, positive: np.ndarray) -> float:
    """Return the share of the positives in the riskiest tenth of the rows, interpolating ties."""
    _, rows, caught = gains(risk, positive)
    return float(np.interp(len(risk) / 10, np.append(0, rows), np.append(0, caught)) / caught[-1])


@dataclass(frozen=True)
class ClassMeasures:
    """The metrics of one model's probabilities and predicted classes, on some rows."""

    truth: np.ndarray
    outputs: np.ndarray
    predicted: np.ndarray
    #: The positive class, if there are two.
    positive: int | None

    @cached_property
    def counts(self) -> np.ndarray:
        """(classes,): the rows of each class."""
        return np.bincount(self.truth, minlength=self.outputs.shape[1])

    @cached_property
    def _aucs(self) -> tuple[dict[int, float], np.ndarray]:
        """Each class's AUC against the rest, if it has one, and the influence on their mean."""
        values, influence = {}, np.zeros(len(self.truth))
        for code in np.flatnonzero((self.counts > 0) & (self.counts < len(self.truth))).tolist():
            values[code], on_class = auc(self.outputs[:, code], self.truth == code)
            influence += on_class
        return values, influence / max(len(values), 1)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's scores against the rest. A score that is undefined is NaN."""
        table = pd.DataFrame({"rows": self.counts})
        right = np.bincount(self.truth, self.predicted == self.truth, len(table))
        table["predicted"] = np.bincount(self.predicted, minlength=len(table))
        table["precision"], table["recall"] = right / table["predicted"], right / table["rows"]
        table["auc"], table["average_precision"] = pd.Series(self._aucs[0], dtype=float), np.nan
        for code in self._aucs[0]:
            precision = average_precision_score(self.truth == code, self.outputs[:, code])
            table.loc[code, "average_precision"] = min(precision, 1)
        return table

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The measures that a verdict may lead with, each with the rows' influence on it."""
        right, recall = (self.predicted == self.truth) * 1.0, self.by_class["recall"]
        weights = len(right) / np.count_nonzero(self.counts) / self.counts[self.truth]
        balanced = Estimate(recall.mean(), weights * (right - recall.to_numpy()[self.truth]))
        estimates = {"accuracy": Estimate(right.mean(), right), "balanced_accuracy": balanced}
        if self.positive is None:
            return estimates | {"mean_auc": Estimate(self.by_class["auc"].mean(), self._aucs[1])}
        return estimates | {"auc": Estimate(self.by_class["auc"][self.positive], self._aucs[1])}

    def values(self) -> dict[str, float]:
        """Return every measure, by name."""
        likelihood = np.maximum(self.outputs[np.arange(len(self.truth)), self.truth], 1e-15)
        values = {name: estimate.value for name, estimate in self.estimates.items()}
        values["log_loss"] = -np.log(likelihood).mean()
        if self.positive is None:
            return values | {"mean_average_precision": self.by_class["average_precision"].mean()}
        values |= self.by_class.loc[self.positive, ["average_precision", "precision", "recall"]]
        risk, positive = self.outputs[:, self.positive], self.truth == self.positive
        return values | {"top_tenth": top_tenth(risk, positive) if self._aucs[0] else np.nan}

    def intervals(self, sampling: Sampling) -> dict[str, tuple[float, float]]:
        """Return the 95% interval of each measure that has one."""
        n_rows, counts = len(self.truth), self.counts[self.counts > 0]
        # A measure's effective sample size is at most what it has for a model that knows nothing.
        most_rows = {"accuracy": n_rows, "balanced_accuracy": len(counts) ** 2 / np.sum(1 / counts)}
        if len(counts) > 1:
            auc_rows = 3 * counts * (1 - counts / n_rows)  # This follows from Mann and Whitney's U.
            most_rows["mean_auc"] = len(counts) * (len(counts) - 1) / np.sum(1 / auc_rows)
            most_rows["auc"] = auc_rows[0]
        keys = self.estimates.keys() & most_rows.keys()
        ends = {key: sampling.share_interval(self.estimates[key], most_rows[key]) for key in keys}
        if "auc" in ends:
            # Average precision is treated as a share of the positives (Boyd, Eng and Page, 2013).
            positives, precision = self.by_class.loc[self.positive, ["rows", "average_precision"]]
            positives /= sampling.inflation(self._aucs[1])
            ends["average_precision"] = wilson(precision, positives)
        # The recall is a share of the positives, and the precision one of the flagged rows.
        for measure, among in ("recall", "rows"), ("precision", "predicted"):
            if self.positive is not None and (row := self.by_class.loc[self.positive])[among]:
                ends[measure] = wilson(
                    row[measure],
                    row[among] / sampling.inflation(self.estimates["accuracy"].influence),
                )
        return ends

    def at_chance(self) -> dict[str, float]:
        """Return the measures of a model that always gives the classes' shares of these rows."""
        shares = np.broadcast_to(self.counts / len(self.truth), self.outputs.shape)
        commonest = np.full(len(self.truth), self.counts.argmax())
        return ClassMeasures(self.truth, shares, commonest, self.positive).values()
