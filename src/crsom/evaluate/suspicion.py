"""How wrong each label looks, beside a prediction from a model that never saw it."""

import numpy as np

from crsom.evaluate.class_scores import UNEVEN
from crsom.tasks import Classes, Target

#: A label is suspect from this suspicion up.
SUSPECT = 0.85
# With no sign of slips elsewhere, this share of a rare class may be suspect: the first if the model
# never recognises the class, the second if it always does.
_BENEFIT_OF_DOUBT = 0.01, 0.045
# Hard cases thin out towards the unlikeliest, and slips gather there. A class has a clump of slips
# if it has this many times more very unlikely labels than merely unlikely ones.
_CLUMP = 2
# A miss is set against those of about this many rows with like predictions.
_PEERS = 200
# A least value that this share of the rows have, such as zero claims, is an outcome of its own.
_FLOOR_SHARE = 0.1


def class_suspicion(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(n,): from 0 to 1, the odds of an average other class over the label, as a probability.

    Labels that are not suspect keep their order, scaled to lie below those that are.
    """
    own = probabilities[np.arange(len(truth)), truth].astype(np.float64)
    doubt = (1 - own) / (1 - own + own * (probabilities.shape[1] - 1))
    return np.where(_suspects(truth, own, doubt), doubt, (SUSPECT - 1e-6) * doubt)


def _suspects(truth: np.ndarray, own: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Any label of a rare class is unlikely, and its hard cases look just like slips.

    So no more of its labels are suspect than the table gives reason to doubt.
    """
    sizes, suspect = np.bincount(truth), doubt >= SUSPECT
    # Slips at random land in a rare class at least as often as in the commonest.
    seen = np.count_nonzero(suspect[truth == sizes.argmax()])
    slips = seen - np.sqrt(seen)  # less a standard error
    for code in np.flatnonzero((sizes > 0) & (UNEVEN * sizes < sizes.max())):
        members = np.flatnonzero(truth == code)
        members = members[np.argsort(own[members], kind="stable")]
        unlikeliest = np.count_nonzero(suspect[members])
        unlikely = np.count_nonzero(own[members] < 0.5) - unlikeliest
        recognised = own[members[min(unlikeliest, len(members) - 1) :]].mean()
        shown = recognised * slips
        if unlikeliest > _CLUMP * unlikely:  # then as many more as there are rows to slip from
            shown = slips * (len(truth) - sizes[code]) / (len(truth) - sizes.max())
        granted = sizes[code] * np.interp(recognised, [0, 1], _BENEFIT_OF_DOUBT)
        suspect[members[int(max(shown, granted)) :]] = False
    return suspect


def value_suspicion(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(n,): z² / (z² + 3), where z is the miss in robust standard deviations of like rows'."""
    at_floor = truth == truth.min()
    at_floor &= at_floor.sum() >= max(_FLOOR_SHARE * len(truth), _PEERS / 10)
    step, z = np.diff(np.unique(truth)).min(initial=np.ptp(truth)), np.zeros(len(truth))
    for own in filter(np.any, (at_floor, ~at_floor)):
        z[own] = _standard_misses(truth[own], predicted[own], step)
    return 1 - 3 / (np.minimum(z, 1e6) ** 2 + 3)


def _standard_misses(truth: np.ndarray, predicted: np.ndarray, step: float) -> np.ndarray:
    """Misses are ratios where those fit better. A `step` between two values is never a wild one."""
    miss, least = truth - predicted, np.full(len(truth), step / 2)
    if truth.min() > 0 and predicted.min() > 0:
        ratio = np.log(truth / predicted)
        if np.abs(ratio).mean() * np.exp(np.log(truth).mean()) < np.abs(miss).mean():  # Box-Cox
            miss, least = ratio, least / predicted
    z = np.empty(len(truth))
    for peers in np.array_split(np.argsort(predicted), max(len(truth) // _PEERS, 1)):
        size = np.abs(miss[peers] - np.median(miss[peers]))
        z[peers] = size / (np.maximum(np.percentile(size, 90) / 1.645, least[peers]) + 1e-300)
    return z


def label_suspicion(target: Target, truth: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """(n,): from 0 to 1, how wrong labelled rows look beside outputs that never saw them."""
    if isinstance(target, Classes):
        return class_suspicion(truth, unseen)
    return np.max(list(map(value_suspicion, truth.T, unseen.T)), axis=0)
