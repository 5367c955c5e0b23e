"""Growing a regression tree from conditions on the raw columns to the rows' reasons.

The tree grows best first, so its first k leaves are the answer for k clusters. A split may join
two conditions. That finds a pure interaction, which neither condition shows alone, and takes a
cause such as "monthly and over 90" out in one piece.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crsom.clusters.clustering import Replicate

#: A split must explain this share of the reasons' variance to make a cluster by default. Smaller
#: ones seldom recur, unless they are rare causes, which explain the second share of what is left.
WORTH, _WORTH_OF_REST = 0.03, 0.125
# No split that explains less than this makes a cluster.
_LEAST_GAIN = 0.01
#: Two conditions are harder to read and to find again, so they must gain this many times more.
PAIR_COST = 1.8
# Pairs are sought among this many conditions, and a leaf has this many rows and this share.
_MOST_PAIRED, _FEWEST_ROWS, _LEAST_SHARE = 96, 10, 0.005

#: A split's tests. Each is a condition's position, and whether it is to hold or to fail.
Tests = tuple[tuple[int, bool], ...]


class GrownTree(NamedTuple):
    """Leaf k + 1 is split from leaf `parents[k]`, by the rows that meet every one of `tests[k]`."""

    parents: list[int]
    tests: list[Tests]
    #: Each split's share of the variance.
    gains: list[float]
    #: (n,): each row's leaf.
    leaves: np.ndarray

    def deferred(self, leaf: int, count: int) -> "GrownTree":
        """This tree with the split that made `leaf` moved to be the last of its first `count`."""
        order = np.r_[:leaf, leaf + 1 : count, leaf, count : len(self.gains) + 1]
        number, splits = np.argsort(order), order[1:] - 1
        parents = number[np.take(self.parents, splits)].tolist()
        tests, gains = [self.tests[at] for at in splits], [self.gains[at] for at in splits]
        return GrownTree(parents, tests, gains, number[self.leaves])

    def worthwhile(self, most: int) -> int:
        """The number of leaves up to the last of the first `most` splits that is worth making."""
        gains = np.array(self.gains[:most])
        enough = np.clip(_WORTH_OF_REST * (1 - np.cumsum(gains) + gains), _LEAST_GAIN, WORTH)
        return 2 + int(np.flatnonzero(gains >= enough).max(initial=-1))

    def last_split_beside(self, leaf: int, count: int) -> int:
        """Of the first `count` leaves, the latest to be split from `leaf` or its sibling."""
        parents = self.parents[: count - 1]
        newest = max(new for new, parent in enumerate(parents, 1) if leaf in (new, parent))
        pair = [newest, parents[newest - 1]]
        return int(np.flatnonzero(np.isin(ancestors(parents)[newest], pair))[-1])


def grow_tree(
    holds: np.ndarray, factors: np.ndarray, replicate: Replicate, most: int, *, pairs: bool
) -> GrownTree:
    """Grow up to `most` leaves, given which rows meet each condition as floats (n, conditions)."""
    (targets, weights), holds = replicate, np.ascontiguousarray(holds)
    weights = (weights / weights.mean()).astype(np.float32)
    centred = targets - np.average(targets, 0, weights)
    total = float(weights @ np.square(centred).sum(axis=1)) + 1e-30
    # The last two columns count each side's weight and its rows.
    sums = np.column_stack([centred * weights[:, None], weights, weights > 0]).astype(np.float32)
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(targets))

    def best_split(rows: np.ndarray) -> tuple[float, Tests]:
        met, terms = holds[rows], sums[rows]
        gains = _gains(terms.T @ met, terms.sum(axis=0), fewest) / total
        best = int((gains * factors).argmax())
        single = float(gains[best]), ((best, True),)
        if not pairs or centred[rows].var(axis=0).sum() * len(rows) < WORTH * total:
            return single
        gains = _gains(_quadrants(met[:, :_MOST_PAIRED], terms), terms.sum(axis=0), fewest) / total
        preferred = gains * factors[:_MOST_PAIRED] * factors[:_MOST_PAIRED, None]
        at = np.unravel_index(preferred.argmax(), gains.shape)
        pair = float(gains[at]), ((int(at[2]), bool(at[0])), (int(at[3]), bool(at[1])))
        return pair if pair[0] > max(PAIR_COST * single[0], WORTH) else single

    tree = GrownTree([], [], [], np.zeros(len(targets), np.intp))
    offers = [best_split(np.arange(len(targets)))]
    while len(offers) < most and max(offers)[0] > 0:
        parent = offers.index(max(offers))
        gain, tests = offers[parent]
        tree.leaves[(tree.leaves == parent) & meets(holds, tests)] = len(offers)
        tree.parents.append(parent)
        tree.tests.append(tests)
        tree.gains.append(gain)
        offers[parent] = best_split(np.flatnonzero(tree.leaves == parent))
        offers.append(best_split(np.flatnonzero(tree.leaves == len(offers))))
    return tree


def _gains(side: np.ndarray, whole: np.ndarray, fewest: float) -> np.ndarray:
    """The fall in the sum of squares for each split, from one `side`'s sums and the `whole` leaf's.

    The first axis of both is the terms that were summed. A gain is 0 if either side would have
    fewer than `fewest` rows.
    """
    weight, count = side[-2:]
    excess = side[:-2] - np.multiply.outer(whole[:-2] / whole[-2], weight)
    excess = np.square(excess, out=excess).sum(axis=0)
    allowed = (count >= fewest) & (count <= whole[-1] - fewest)
    return allowed * excess * whole[-2] / np.maximum(weight * (whole[-2] - weight), 1e-9)


def _quadrants(holds: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """(terms, 2, 2, conditions, conditions): the sums where two conditions fail or hold."""
    both = np.array([holds.T @ (holds * column[:, None]) for column in terms.T])
    each = terms.T @ holds
    first_only, second_only = each[:, :, None] - both, each[:, None] - both
    neither = terms.sum(axis=0)[:, None, None] - both - first_only - second_only
    return np.moveaxis(np.array([[neither, second_only], [first_only, both]]), 2, 0)


def ancestors(parents: Sequence[int]) -> np.ndarray:
    """(leaves, leaves): row k has, for each leaf, the one among leaves 0 to k that it lies in."""
    above = np.tile(np.arange(len(parents) + 1), (len(parents) + 1, 1))
    for leaf, parent in enumerate(parents, 1):
        above[:leaf, leaf] = above[:leaf, parent]
    return above


def meets(holds: np.ndarray, tests: Tests) -> np.ndarray:
    """(n,): which rows pass all of a split's tests."""
    return np.all([holds[:, at] == wanted for at, wanted in tests], axis=0)
