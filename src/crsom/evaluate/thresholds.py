"""What each threshold on the risk of two classes would flag, catch and miss."""

from typing import NamedTuple

import numpy as np

from crsom.evaluate.evaluation import Evaluation
from crsom.tasks import Classes

# Where the usual risk is below this, hundredths are too coarse to choose among.
_RARE = 0.03


class Sweep(NamedTuple):
    """Of the rows that the verdict rests on or, without labels, of the rows in question."""

    rows: int
    #: The distance between thresholds. The model's own is among them, wherever it falls.
    step: float
    thresholds: np.ndarray
    flagged: np.ndarray
    #: The flagged rows that are positive, and all that are. None without labels.
    caught: np.ndarray | None
    positives: int | None


def two_classes(evaluation: Evaluation) -> Classes | None:
    """The target, if the map ranks rows by the risk of one of two classes."""
    target = evaluation.target
    if evaluation.predicts and isinstance(target, Classes) and target.n_outputs == 2:
        return None if evaluation.at_chance else target
    return None


def output_word(evaluation: Evaluation, unweighted: str = "risk") -> str:
    """What a classifier's outputs are called. With class weights they are no one's chances."""
    return unweighted if evaluation.class_weights is None else "weighted score"


def risk_name(evaluation: Evaluation, target: Classes) -> str:
    """A class such as 1 or True says nothing without the target's name."""
    name = target.class_names[target.positive]
    return (
        name
        if target.labels.dtype.kind in "OU" and not name.isdigit()
        else f"{target.output_names[0]} = {name}"
    )


def sweep(evaluation: Evaluation, target: Classes) -> Sweep:
    index = evaluation.scored.index if evaluation.scored else np.arange(evaluation.rows.count)
    outputs, positive = evaluation.outputs[index], evaluation.rows.truth[index] == target.positive
    risk = outputs[:, target.positive].astype(np.float64)
    steps = 1000 if risk.mean() < _RARE else 100
    thresholds = np.union1d(np.arange(steps + 1) / steps, target.threshold)
    own = target.guesses(outputs) == target.positive

    def reaching(among: np.ndarray) -> np.ndarray:
        counts = among.sum() - np.searchsorted(np.sort(risk[among]), thresholds)
        counts[thresholds == target.threshold] = own[among].sum()  # it breaks ties in its own way
        return counts

    flagged = reaching(np.ones(len(index), bool))
    caught = (reaching(positive), int(positive.sum())) if evaluation.scored else (None, None)
    return Sweep(len(index), 1 / steps, thresholds, flagged, *caught)
