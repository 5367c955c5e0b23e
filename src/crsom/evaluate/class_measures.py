"""Classification metrics, with their confidence intervals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crsom.data.weighting import effective
from crsom.evaluate.uncertainty import Estimate, Sampling, wilson


def auc(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Estimate:
    """Return the area under the ROC curve, with each row's influence on it by DeLong's method."""
    rank, share = np.unique(risk, return_inverse=True)[1], np.average(positive, 0, weights)

    def share_below(among: np.ndarray) -> np.ndarray:
        tied = np.bincount(rank, weights * among)
        return (np.cumsum(tied) - tied / 2)[rank] / tied.sum()

    # This is the share of each row's pairs with the other class that are in the right order.
    won = np.where(positive, share_below(~positive), 1 - share_below(positive))
    value = float(np.clip(np.average(won, 0, weights * positive), 0, 1))
    return Estimate(value, (won - value) / np.where(positive, share, 1 - share))


def gains(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each distinct risk, highest first, and the weights of rows and positives so far."""
    negated, rank = np.unique(-risk, return_inverse=True)
    return -negated, *(np.cumsum(np.bincount(rank, x)) for x in (weights, weights * positive))


def average_precision(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean, over the positives, of the precision at each one's own risk."""
    _, rows, caught = gains(risk, positive, weights)
    precisions = caught / np.maximum(rows, np.finfo(float).tiny)
    return float(min(np.diff(caught, prepend=0) @ precisions / caught[-1], 1))


def top_tenth(risk: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """Return the share of the positives in the riskiest tenth of the rows, interpolating ties."""
    _, rows, caught = gains(risk, positive, weights)
    return float(np.interp(rows[-1] / 10, np.append(0, rows), np.append(0, caught)) / caught[-1])


@dataclass(frozen=True)
class ClassMeasures:
    """The metrics of one model's probabilities and predicted classes, on some rows."""

    truth: np.ndarray
    outputs: np.ndarray
    predicted: np.ndarray
    #: The positive class, if there are two.
    positive: int | None
    sampling: Sampling

    @cached_property
    def shares(self) -> np.ndarray:
        """(classes,): each one's weighted share of the rows."""
        return self._total(self.truth) / len(self.truth)

    def _total(self, codes: np.ndarray, among: np.ndarray | int = 1) -> np.ndarray:
        return np.bincount(codes, self.sampling.weights * among, self.outputs.shape[1])

    @cached_property
    def counts(self) -> np.ndarray:
        """(classes,): the rows of each class."""
        return np.bincount(self.truth, minlength=self.outputs.shape[1])

    @cached_property
    def _aucs(self) -> tuple[dict[int, float], np.ndarray]:
        """Each class's AUC against the rest, if it has one, and the influence on their mean."""
        values, influence = {}, np.zeros(len(self.truth))
        for code in np.flatnonzero((self.counts > 0) & (self.counts < len(self.truth))).tolist():
            values[code], on_class = auc(
                self.outputs[:, code], self.truth == code, self.sampling.weights
            )
            influence += on_class
        return values, influence / max(len(values), 1)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's scores against the rest. A score that is undefined is NaN."""
        right = pd.Series(self._total(self.truth, self.predicted == self.truth))
        aucs, precisions = np.full((2, len(right)), np.nan)
        for code, value in self._aucs[0].items():
            risk, positive = self.outputs[:, code], self.truth == code
            aucs[code] = value
            precisions[code] = average_precision(risk, positive, self.sampling.weights)
        return pd.DataFrame(
            {
                "rows": self.counts,
                "predicted": np.bincount(self.predicted, minlength=len(right)),
                "precision": right / self._total(self.predicted),
                "recall": right / self._total(self.truth),
                "auc": aucs,
                "average_precision": precisions,
            }
        )

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The measures that a verdict may lead with, each with the rows' influence on it."""
        right, recall = (self.predicted == self.truth) * 1.0, self.by_class["recall"]
        weights = 1 / np.count_nonzero(self.counts) / self.shares[self.truth]
        balanced = Estimate(recall.mean(), weights * (right - recall.to_numpy()[self.truth]))
        estimates = {
            "accuracy": Estimate(self.sampling.mean(right), right),
            "balanced_accuracy": balanced,
        }
        if self.positive is None:
            return estimates | {"mean_auc": Estimate(self.by_class["auc"].mean(), self._aucs[1])}
        return estimates | {"auc": Estimate(self.by_class["auc"][self.positive], self._aucs[1])}

    def values(self) -> dict[str, float]:
        """Return every measure, by name."""
        likelihood = np.maximum(self.outputs[np.arange(len(self.truth)), self.truth], 1e-15)
        values = {name: estimate.value for name, estimate in self.estimates.items()}
        values["log_loss"] = -self.sampling.mean(np.log(likelihood))
        if self.positive is None:
            return values | {"mean_average_precision": self.by_class["average_precision"].mean()}
        values |= self.by_class.loc[self.positive, ["average_precision", "precision", "recall"]]
        risk, positive = self.outputs[:, self.positive], self.truth == self.positive
        caught = top_tenth(risk, positive, self.sampling.weights) if self._aucs[0] else np.nan
        return values | {"top_tenth": caught}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """Return the 95% interval of each measure that has one."""
        sampling, n_rows, counts = self.sampling, len(self.truth), self.counts[self.counts > 0]
        # A measure's effective sample size is at most what it has for a model that knows nothing.
        most_rows = {"accuracy": n_rows, "balanced_accuracy": len(counts) ** 2 / np.sum(1 / counts)}
        if len(counts) > 1:
            auc_rows = 3 * counts * (1 - counts / n_rows)  # This follows from Mann and Whitney's U.
            most_rows["mean_auc"] = len(counts) * (len(counts) - 1) / np.sum(1 / auc_rows)
            most_rows["auc"] = auc_rows[0]
        keys = self.estimates.keys() & most_rows.keys()
        ends = {key: sampling.share_interval(self.estimates[key], most_rows[key]) for key in keys}
        if self.positive is None:
            return ends
        # The recall is a share of the positives, and the precision one of the flagged rows. Average
        # precision is treated as a share of the positives too (Boyd, Eng and Page, 2013).
        accuracy, scores = self.estimates["accuracy"].influence, self.by_class.loc[self.positive]
        for measure, codes, influence in (
            ("recall", self.truth, accuracy),
            ("precision", self.predicted, accuracy),
            ("average_precision", self.truth, self._aucs[1]),
        ):
            if not np.isnan(scores[measure]):
                rows = effective(sampling.weights[codes == self.positive]).sum()
                ends[measure] = wilson(scores[measure], rows / sampling.inflation(influence))
        return ends

    def at_chance(self) -> dict[str, float]:
        """Return the measures of a model that always gives the classes' shares of these rows."""
        shares = np.broadcast_to(self.shares, self.outputs.shape)
        commonest = np.full(len(self.truth), self.shares.argmax())
        return replace(self, outputs=shares, predicted=commonest).values()
