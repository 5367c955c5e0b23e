"""The one test of "better than chance": do outputs go with the targets more than with a shuffle?

It asks only whether each output is higher for the rows that it should be higher for. So it does not
depend on a threshold, on class weights, on the classes' sizes or on calibration.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from crsom.evaluate.uncertainty import Round, Sampling

# The upper side of a 95% interval, so that the test and the intervals tell one story.
_LEVEL = 0.025
_SHUFFLES = 999
# By Cantelli's inequality, no distribution has more than the level beyond this many deviations.
_CERTAIN = np.sqrt(1 / _LEVEL - 1)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Each column's ranks as normal quantiles, centred. They weigh the ends more than ranks do."""
    scores = ndtri(rankdata(values, axis=0) / (len(values) + 1))
    return scores - scores.mean(axis=0)


def beats_chance(wanted: np.ndarray, outputs: np.ndarray, sampling: Sampling) -> bool:
    """Whether `outputs` go with `wanted`, both (n, k), in a permutation test."""
    rounds = sampling.rounds or (Round(np.zeros(len(outputs), int), outputs),)
    scores, wanted = np.sum([_within_folds(own) for own in rounds], 0), wanted - wanted.mean(axis=0)
    variance = np.sum((scores.T @ scores) * (wanted.T @ wanted)) / max(len(wanted) - 1, 1)
    # Moulton's factor: a group counts as one row so far as it shares both outputs and targets.
    alike = sampling.likeness(scores) * sampling.likeness(wanted)
    independent = len(wanted) / (1 + sampling.companions * alike)
    if variance < 1e-18 or independent <= 1:
        return False
    inflation = sampling.reuse * (len(wanted) - 1) / (independent - 1)
    agreement = np.vdot(scores, wanted) / np.sqrt(inflation)
    if agreement > _CERTAIN * np.sqrt(variance):
        return True
    rng, as_good = np.random.default_rng(0), 1
    for _ in range(_SHUFFLES):
        shuffled = wanted[rng.permutation(len(wanted))]
        as_good += bool(np.vdot(scores, shuffled) > agreement - 1e-9)  # a tie may be rounded
        if as_good > _LEVEL * (_SHUFFLES + 1):
            return False
    return True


def _within_folds(own: Round) -> np.ndarray:
    """Only one model's outputs are compared: another's are centred on other rows' targets."""
    scores = np.empty(own.outputs.shape)
    for fold in np.unique(own.fold):
        scores[own.fold == fold] = normal_scores(own.outputs[own.fold == fold])
    return scores
