"""What each threshold on the risk of two classes would flag, catch and miss."""

from typing import NamedTuple

import numpy as np

from crsom.evaluate.evaluation import Evaluation
from crsom.tasks import Classes

# Where the mean risk is below this, thresholds are a thousandth apart, and not a hundredth.
_RARE = 0.03


class Sweep(NamedTuple):
    """Counts at each threshold, among the scored rows or, without labels, the explored rows."""

    rows: float
    #: The distance between thresholds. The model's own is among them, wherever it falls.
    step: float
    thresholds: np.ndarray
    flagged: np.ndarray
    #: The flagged rows that are positive, and all that are. None without labels.
    caught: np.ndarray | None
    positives: float | None


def two_classes(evaluation: Evaluation) -> Classes | None:
    """Return the target if the map ranks rows by the risk of one of two classes."""
    target = evaluation.target
    if evaluation.predicts and isinstance(target, Classes) and target.n_outputs == 2:
        return None if evaluation.at_chance else target
    return None


def output_word(evaluation: Evaluation) -> str:
    """Name a classifier's outputs. With class weights they are not true probabilities."""
    return "probability" if evaluation.class_weights is None else "weighted score"


def risk_name(evaluation: Evaluation, target: Classes) -> str:
    """Name the positive class. One such as 1 or True says nothing without the target's name."""
    name = target.class_names[target.positive]
    is_word = target.labels.dtype.kind in "OU" and not name.isdigit()
    return name if is_word else f"{target.output_names[0]} = {name}"


def sweep(evaluation: Evaluation, target: Classes, weights: np.ndarray) -> Sweep:
    """Sum the `weights` of the rows that each threshold flags, and of the positives among them."""
    index = evaluation.scores.index if evaluation.scores else np.arange(evaluation.rows.count)
    outputs, positive = evaluation.outputs[index], evaluation.rows.truth[index] == target.positive
    risk = outputs[:, target.positive].astype(np.float64)
    steps = 1000 if risk.mean() < _RARE else 100
    thresholds = np.union1d(np.arange(steps + 1) / steps, target.threshold)
    predicted = target.decisions(outputs) == target.positive
    reached = np.searchsorted(thresholds, risk, "right") - 1

    def reaching(among: np.ndarray) -> np.ndarray:
        sums = np.bincount(reached, among, len(thresholds))[::-1].cumsum()[::-1]
        # At the model's own threshold, ties must be broken as its predictions break them.
        sums[thresholds == target.threshold] = among @ predicted
        return sums

    flagged, caught = reaching(weights[index]), reaching(weights[index] * positive)
    of_positives = (caught, caught[0]) if evaluation.scores else (None, None)
    return Sweep(flagged[0], 1 / steps, thresholds, flagged, *of_positives)
