"""Finding label errors: how wrong each label looks beside a prediction that never saw it."""

import numpy as np

from crsom.evaluate.class_scores import IMBALANCE
from crsom.tasks import Classes, Target

#: A label is suspect from this suspicion up.
SUSPECT = 0.85
# Without signs of label errors elsewhere, this share of a rare class may be suspect: the first if
# the model never recognises the class, and the second if it always does.
_LEAST_ALLOWED = 0.01, 0.045
# Hard cases thin out towards the least likely labels, while errors gather there. So a class is
# taken to hold errors if it has this many times more suspect labels than merely unlikely ones.
_ERROR_RATIO = 2
# A residual is compared with those of about this many rows that have similar predictions.
_PEERS = 200
# If this share of the rows have the least value, as with zero claims, they are a group apart.
_FLOOR_SHARE = 0.1


def label_suspicion(target: Target, truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return each row's suspicion, from 0 to 1, given `outputs` that never saw its `truth`."""
    if isinstance(target, Classes):
        return class_suspicion(truth, outputs)
    return np.max(list(map(value_suspicion, truth.T, outputs.T)), axis=0)


def class_suspicion(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the odds of an average other class against each row's label, as a probability.

    Labels that are not suspect keep their order, but are scaled to lie below `SUSPECT`.
    """
    likelihood = probabilities[np.arange(len(truth)), truth].astype(np.float64)
    doubt = (1 - likelihood) / (1 - likelihood + likelihood * (probabilities.shape[1] - 1))
    suspect = _limited_in_rare_classes(doubt >= SUSPECT, truth, likelihood)
    return np.where(suspect, doubt, (SUSPECT - 1e-6) * doubt)


def _limited_in_rare_classes(
    suspect: np.ndarray, truth: np.ndarray, likelihood: np.ndarray
) -> np.ndarray:
    """Clear all but the least likely of each rare class's `suspect` labels, in place.

    Any label of a rare class is unlikely, so its hard cases look just like errors. It keeps only as
    many suspects as the errors in the commonest class lead one to expect.
    """
    counts = np.bincount(truth)
    # Random errors land in a rare class at least as often as in the commonest. Their count there
    # is lowered by its Poisson standard error.
    in_commonest = np.count_nonzero(suspect[truth == counts.argmax()])
    errors = in_commonest - np.sqrt(in_commonest)
    for code in np.flatnonzero((counts > 0) & (IMBALANCE * counts < counts.max())):
        members = np.flatnonzero(truth == code)
        members = members[np.argsort(likelihood[members], kind="stable")]
        n_suspect = np.count_nonzero(suspect[members])
        n_unlikely = np.count_nonzero(likelihood[members] < 0.5) - n_suspect
        # This is how well the model recognises the class, going by its other rows.
        recognition = likelihood[members[min(n_suspect, len(members) - 1) :]].mean()
        expected = recognition * errors
        if n_suspect > _ERROR_RATIO * n_unlikely:
            # Errors come from the other classes' rows, of which a rare class has more.
            expected = errors * (len(truth) - counts[code]) / (len(truth) - counts.max())
        allowed = counts[code] * np.interp(recognition, [0, 1], _LEAST_ALLOWED)
        suspect[members[int(max(expected, allowed)) :]] = False
    return suspect


def value_suspicion(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return z² / (z² + 3), where z is each row's standardised residual.

    That reaches `SUSPECT` at about four standard deviations.
    """
    at_floor = truth == truth.min()
    at_floor &= at_floor.sum() >= max(_FLOOR_SHARE * len(truth), _PEERS / 10)
    step, z = np.diff(np.unique(truth)).min(initial=np.ptp(truth)), np.zeros(len(truth))
    for group in filter(np.any, (at_floor, ~at_floor)):
        z[group] = _standardised_residuals(truth[group], predicted[group], step)
    return 1 - 3 / (np.minimum(z, 1e6) ** 2 + 3)


def _standardised_residuals(truth: np.ndarray, predicted: np.ndarray, step: float) -> np.ndarray:
    """Return absolute residuals, in robust standard deviations of rows with similar predictions.

    A standard deviation is at least half the smallest `step` between two values of the target, so
    that being off by one step is never suspect.
    """
    residual, least = truth - predicted, np.full(len(truth), step / 2)
    if truth.min() > 0 and predicted.min() > 0:
        # Log ratios are used if they fit better. As in Box-Cox, the geometric mean scales them.
        ratio = np.log(truth / predicted)
        if np.abs(ratio).mean() * np.exp(np.log(truth).mean()) < np.abs(residual).mean():
            residual, least = ratio, least / predicted
    z = np.empty(len(truth))
    for peers in np.array_split(np.argsort(predicted), max(len(truth) // _PEERS, 1)):
        deviation = np.abs(residual[peers] - np.median(residual[peers]))
        # Under a normal distribution, 90% of deviations are within 1.645 standard deviations.
        spread = np.maximum(np.percentile(deviation, 90) / 1.645, least[peers])
        z[peers] = deviation / (spread + 1e-300)
    return z
