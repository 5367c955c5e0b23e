"""Assigning rows to folds. Every random split, in training or in scoring, is made here."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def assign_folds(
    groups: np.ndarray, strata: np.ndarray | None, shares: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """(n,): each row's fold, or -1 for a row that is never held out.

    Fold k gets about `shares[k]` of each stratum, in whole `groups`. So `[0.2]` is a hold-out
    split, and `[0.2] * 5` is five-fold cross-validation. `strata` are class codes. No fold takes
    all of a stratum, because a model trained on the other rows would never have seen that class.
    """
    groups = pd.factorize(groups)[0]
    strata = np.zeros(len(groups), np.int32) if strata is None else strata - strata.min()
    places = _shuffled_places(groups, strata, rng)
    fold = np.searchsorted(np.cumsum(shares), places, side="right").astype(np.int8)
    fold[fold == len(shares)] = -1
    if fold.max() < 0 and np.isfinite(places.min()):  # Every group is larger than the fold.
        fold[groups == groups[places.argmin()]] = 0
    # If a fold has all of a stratum, one of that stratum's groups goes back to training.
    for number in range(len(shares)):
        for stratum in np.setdiff1d(strata[fold == number], strata[fold != number]):
            fold[groups == groups[np.argmax(strata == stratum)]] = -1
    return fold


def _shuffled_places(
    groups: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(n,): each row's position in [0, 1), when each stratum's groups are laid out at random.

    Cutting this interval at the cumulative shares gives stratified folds. A group that spans
    several strata is counted in its rarest. A group that holds the whole of a stratum gets
    infinity, so that it is always trained on.
    """
    sizes, counts = np.bincount(groups), np.bincount(strata)
    group_stratum, essential = np.zeros(len(sizes), np.int32), []
    for stratum in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        members = groups[strata == stratum]
        group_stratum[members] = stratum
        if (members == members[0]).all():
            essential.append(members[0])
    places = np.empty(len(sizes), np.float32)
    for stratum in np.flatnonzero(counts):
        order = rng.permutation(np.flatnonzero(group_stratum == stratum))
        # A group's position is its midpoint, as a share of the stratum's rows.
        places[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / max(sizes[order].sum(), 1)
    places[essential] = np.inf
    return places[groups]
