"""The one test of "better than chance": a permutation test of the outputs against the targets.

It uses only ranks, and asks whether each output is higher for the rows that it should be higher
for. So it does not depend on a threshold, on class weights, on class sizes or on calibration.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from crsom.evaluate.uncertainty import NO_VARIANCE, Round, Sampling

# The significance level. It is one side of a 95% interval, so that the two agree.
_ALPHA = 0.025
# With the unshuffled order, these give p-values in steps of a thousandth.
_PERMUTATIONS = 999
# By Cantelli's inequality, a statistic that is this many standard deviations above its mean is
# significant under any distribution, so it needs no permutations.
_CERTAIN = np.sqrt(1 / _ALPHA - 1)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Return each column's ranks as centred normal quantiles, which weigh the ends more."""
    scores = ndtri(rankdata(values, axis=0) / (len(values) + 1))
    return scores - scores.mean(axis=0)


def beats_chance(encoded: np.ndarray, outputs: np.ndarray, sampling: Sampling) -> bool:
    """Test whether `outputs` are correlated with the `encoded` targets. Both have shape (n, k)."""
    n_rows, encoded = len(encoded), sampling.terms(encoded)
    rounds = sampling.rounds or (Round(np.zeros(n_rows, int), outputs),)
    scores = np.sum([_scores_within_folds(*each) for each in rounds], 0)
    # This is the variance of the statistic over all permutations.
    variance = np.sum((scores.T @ scores) * (encoded.T @ encoded)) / max(n_rows - 1, 1)
    # Permuting rows ignores their groups, so the statistic is scaled down by Moulton's factor. That
    # grows with how far the rows of a group share both their outputs and their targets.
    correlation = sampling.intraclass_correlation(scores) * sampling.intraclass_correlation(encoded)
    effective_rows = n_rows / (1 + sampling.group_mates * correlation)
    if variance < NO_VARIANCE or effective_rows <= 1:
        return False
    inflation = sampling.reuse_factor * (n_rows - 1) / (effective_rows - 1)
    if sampling.evenness < 1:
        # It also ignores that heavy rows may have extreme outputs, as a sandwich variance does not.
        inflation *= max(np.sum(np.vecdot(scores, encoded) ** 2) / variance, 1)
    statistic = np.vdot(scores, encoded) / np.sqrt(inflation)
    if statistic > _CERTAIN * np.sqrt(variance):
        return True
    rng, as_large = np.random.default_rng(0), 1
    for _ in range(_PERMUTATIONS):
        # The tolerance keeps rounding from breaking a tie.
        as_large += bool(np.vdot(scores, encoded[rng.permutation(n_rows)]) > statistic - 1e-9)
        if as_large > _ALPHA * (_PERMUTATIONS + 1):
            return False
    return True


def _scores_within_folds(fold: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Rank outputs within each fold, since each fold's model is centred on different targets."""
    scores = np.empty(outputs.shape)
    for number in np.unique(fold):
        scores[fold == number] = normal_scores(outputs[fold == number])
    return scores
