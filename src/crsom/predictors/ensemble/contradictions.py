"""Finding the monotone constraints that the training rows plainly contradict."""

import numpy as np

from crsom.data.encoding import Encoding
from crsom.predictors.examples import Sample
from crsom.schema.guesses import Guess

# A Brownian bridge rises above this with a chance of exp(-2 × 2²), or 3 in 10,000.
_CRITICAL_HEIGHT = 2.0


def contradictions(sample: Sample, logits: np.ndarray, encoding: Encoding) -> list[Guess]:
    """Warn of each such column, given the constrained model's `logits` for the validation rows.

    Where the target falls as a rising column grows, the model is too low at the column's smaller
    values and too high at its larger ones. So the residuals' running sum rises beyond chance.
    """
    (encoded, weights), objective = sample.validation_targets, sample.objective
    residual = objective.gradients(objective.prior + logits, encoded)[0][:, 0]
    residual = weights * (residual - np.average(residual, weights=weights))
    error = np.linalg.norm(np.bincount(sample.folds.groups[sample.validation], residual))
    names = []
    for at in np.flatnonzero(encoding.signs[: encoding.n_scaled]):
        values = encoding.signs[at] * sample.features[sample.validation, at]
        sums = np.bincount(np.unique(values, return_inverse=True)[1], residual).cumsum()
        if sums.max() > _CRITICAL_HEIGHT * error + 1e-6:
            names.append(encoding.schema.names[encoding.owners[at]])
    decision = "The rows plainly contradict the direction that is set for {}, which costs accuracy."
    advice = "Check the direction and, for classes, which one is the positive class."
    return [Guess(name, decision, advice, warns=True) for name in names]


def free_twins(encoding: Encoding, related: list[list[int]]) -> list[Guess]:
    """Name the free columns that move with a constrained one, and so can undo its direction."""
    names, monotone = encoding.schema.names, encoding.monotone
    decision = "No direction is set for {}, which says nearly the same as a column that has one."
    remedy = "When both change, the prediction may move either way. Set its direction, or drop it."
    twins = (
        names[at] for each in related for at in each if any(names[x] in monotone for x in each)
    )
    return [Guess(name, decision, remedy, warns=True) for name in twins if name not in monotone]
