"""Which scores each task gets."""

import numpy as np

from crsom.evaluate.class_scores import score_classes
from crsom.evaluate.scores import Scores
from crsom.evaluate.uncertainty import Sampling
from crsom.evaluate.value_scores import ValueScores
from crsom.tasks import Classes, Target


def score(
    target: Target,
    truth: np.ndarray,
    outputs: np.ndarray,
    linear: np.ndarray | None,
    sampling: Sampling,
) -> Scores:
    """Score a model's and the linear baseline's outputs, for rows that have a target."""
    if isinstance(target, Classes):
        return score_classes(target, truth, outputs, linear, sampling)
    return ValueScores.of(target.output_names, truth, outputs, linear, sampling)
