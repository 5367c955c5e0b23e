"""Growing a regression tree from conditions on the raw columns to the rows' reasons.

The tree grows best first, so its first k leaves are the answer for k clusters. A split may join
two conditions. That finds a pure interaction, which neither condition shows alone, and takes a
cause such as "monthly and over 90" out in one piece.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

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
        order = np.array(
            [*range(leaf), *range(leaf + 1, count), leaf, *range(count, len(self.gains) + 1)]
        )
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
        return int(np.flatnonzero(np.isin(ancestors(parents, newest + 1), pair))[-1])


def grow_tree(
    holds: np.ndarray,
    factors: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    most: int,
    *,
    pairs: bool,
) -> GrownTree:
    """Grow up to `most` leaves, given which rows meet each condition as floats (n, conditions)."""
    weights = (weights / weights.mean()).astype(np.float32)
    centred = targets - np.average(targets, 0, weights)
    total = float(weights @ np.square(centred).sum(axis=1)) + 1e-30
    # The last two columns count each side's weight and its rows.
    sums = np.column_stack([centred * weights[:, None], weights, weights > 0]).astype(np.float32)
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(targets))

    def best_split(rows: np.ndarray) -> tuple[float, Tests]:
        whole = sums[rows].sum(axis=0)

        def gain(side: np.ndarray) -> np.ndarray:
            weight, count = side[..., -2], side[..., -1]
            excess = np.square(side[..., :-2] - weight[..., None] * (whole[:-2] / whole[-2])).sum(
                -1
            )
            allowed = (count >= fewest) & (count <= whole[-1] - fewest)
            return (
                allowed
                * excess
                * whole[-2]
                / np.maximum(weight * (whole[-2] - weight), 1e-9)
                / total
            )

        gains = gain(holds[rows].T @ sums[rows])
        best = int((gains * factors).argmax())
        single = float(gains[best]), ((best, True),)
        if not pairs or np.square(centred[rows] - centred[rows].mean(axis=0)).sum() < WORTH * total:
            return single
        pair = _best_pair(holds[rows, :_MOST_PAIRED], factors[:_MOST_PAIRED], sums[rows], gain)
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


def _best_pair(
    holds: np.ndarray,
    factors: np.ndarray,
    sums: np.ndarray,
    gain: Callable[[np.ndarray], np.ndarray],
) -> tuple[float, Tests]:
    """The best of the four quadrants of every two conditions, from their Gram matrices."""
    both = np.stack([holds.T @ (holds * column[:, None]) for column in sums.T], axis=-1)
    each = holds.T @ sums
    first_only, second_only = each[:, None] - both, each - both
    neither = sums.sum(axis=0) - both - first_only - second_only
    gains = gain(np.array([[neither, second_only], [first_only, both]]))
    best = np.unravel_index((gains * factors * factors[:, None]).argmax(), gains.shape)
    return float(gains[best]), ((int(best[2]), bool(best[0])), (int(best[3]), bool(best[1])))


def ancestors(parents: Sequence[int], count: int) -> np.ndarray:
    """For each leaf of a tree, the one of its first `count` leaves that it lies in."""
    above = np.arange(len(parents) + 1)
    for leaf in range(count, len(above)):
        above[leaf] = above[parents[leaf - 1]]
    return above


def meets(holds: np.ndarray, tests: Tests) -> np.ndarray:
    """(n,): which rows pass all of a split's tests."""
    return np.all([holds[:, at] == wanted for at, wanted in tests], axis=0)
