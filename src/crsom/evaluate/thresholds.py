"""What each threshold on the risk of two classes would flag, catch and miss."""

from typing import Any

import numpy as np

from crsom.evaluate.evaluation import Evaluation
from crsom.tasks import Classes

# Where the mean risk is below this, thresholds are a thousandth apart, and not a hundredth.
_RARE = 0.03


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


def sweep(evaluation: Evaluation, target: Classes, weights: np.ndarray) -> dict[str, Any]:
    """Sum the `weights` of the scored rows or, without labels, of the explored rows.

    The result has the `thresholds`, which are a `step` apart but for the model's own, and the
    weight that each has `flagged`, out of all `rows`. With labels, it also has how much of that was
    `caught`, out of all `positives`. Without them, those two are None.
    """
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
    counts = {"rows": flagged[0], "step": 1 / steps, "thresholds": thresholds, "flagged": flagged}
    of_positives = {"caught": caught, "positives": caught[0]}
    return counts | (of_positives if evaluation.scores else dict.fromkeys(of_positives))
