"""Clusters that are their rules: the leaves of a regression tree on the user's own columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from crsom.clusters.candidates import candidates
from crsom.clusters.clustering import DISSOLVES, Clustering, best_jaccard, contingency, replicates
from crsom.clusters.conditions import Condition
from crsom.clusters.growing import PAIR_COST, GrownTree, ancestors, grow_tree, meets
from crsom.clusters.rules import Clause, Rule
from crsom.clusters.table import RuleTable
from crsom.clusters.zoning import zone_units
from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.runtime.records import record

# The tree has this many leaves, unless more are asked for, so that it can be cut again later.
_LEAVES = 20
# By default there are at most this many clusters, beyond one for each class after the first.
_MOST_EXTRA = 6
# Conditions are on this many columns at most, each with this share of the first one's effect.
_MOST_COLUMNS, _LEAST_EFFECT = 14, 0.03
# Between columns that would part the rows alike, this power of their effects decides.
_PREFERENCE = 0.3
# Another fit would give each condition another gain, by about this share. With this, replicates
# agree about as closely as real refits to 80% of a table's rows do.
_GAIN_NOISE = 0.2


@record("order parents tests sizes cut_stabilities unit_leaves zoned")
class RuleTree(Clustering):
    """Leaf k + 1 takes the rows of leaf `parents[k]` that meet all of `tests[k]`.

    The clusters are the first `count` leaves, so more clusters only split the ones that there are.
    """

    kind = "rules"

    #: (clusters,): each cluster's leaf.
    order: np.ndarray
    parents: list[int]
    tests: list[tuple[Condition, ...]]
    #: (leaves,): the weight of the training rows in each of the last leaves.
    sizes: np.ndarray
    #: (leaves, leaves): for each number of clusters, less one, each leaf's stability.
    cut_stabilities: np.ndarray
    #: (units,): each unit's leaf.
    unit_leaves: np.ndarray
    #: How many clusters the map was laid out for. A row's winner is always in its own one of those.
    zoned: int

    @classmethod
    def grow(cls, grid: Grid, sample: ReasonSample, table: RuleTable, count: int | None) -> Self:
        """Find the rules for the `sample`, whose rows are the `table`."""
        conditions, factors = _candidates(sample, table)
        holds = np.array([condition.holds(table) for condition in conditions], np.float32).T
        if not conditions:  # A condition that no row meets leaves the tree with one leaf.
            holds, factors = np.zeros((len(table), 1), np.float32), np.ones(1)
        most = max(_LEAVES, count or 0)
        tree = grow_tree(holds, factors, (sample.scores, sample.weights), most, pairs=True)
        worthwhile = tree.worthwhile(_MOST_EXTRA + max(sample.n_outputs - 2, 0))
        others, natural = _regrown(tree, holds, factors, sample), worthwhile
        stabilities = _stabilities(tree, others, worthwhile)
        while (stability := stabilities[natural - 1, :natural]).min() < DISSOLVES:
            tree = tree.deferred(tree.last_split_beside(int(stability.argmin()), natural), natural)
            natural, stabilities = natural - 1, _stabilities(tree, others, worthwhile)
        unit_leaves = zone_units(grid, sample, tree)
        # A tree ends where a leaf would have no unit.
        most = int(np.argmin(np.bincount(unit_leaves, minlength=len(tree.parents) + 2) > 0))
        tests = [
            tuple(conditions[at] if wanted else ~conditions[at] for at, wanted in split)
            for split in tree.tests[: most - 1]
        ]
        above, count = ancestors(tree.parents)[most - 1], min(count or natural, most)
        sizes, unset = np.bincount(above[tree.leaves], sample.weights), np.zeros(0, np.intp)
        splits = tree.parents[: most - 1], tests, sizes, stabilities[:most, :most]
        uncut = cls({}, min(natural, most), unset, None, unset, *splits, above[unit_leaves], count)
        return uncut.cut(grid, count, sizes)

    def cut(self, grid: Grid, count: int | None, hits: np.ndarray) -> Self:
        if (count := min(count or self.natural, len(self.sizes))) == self.count:
            return self
        above = ancestors(self.parents)[count - 1]
        order = np.argsort(-np.bincount(above, self.sizes), kind="stable")
        labels = np.argsort(order)[above[self.unit_leaves]]
        stability = self.cut_stabilities[count - 1, order]
        return replace(self, names={}, unit_clusters=labels, stabilities=stability, order=order)

    def leaves(self, count: int, holds: Callable[[Condition], Any], root: Any) -> Any:
        """Each row's leaf among the first `count`, from the `root`, which is 0 for every row.

        An ONNX export traces this, so it is plain NumPy.
        """
        leaf = root
        for new, parent in enumerate(self.parents[: count - 1], 1):
            moves = reduce(np.bitwise_and, map(holds, self.tests[new - 1]), leaf == parent)
            leaf = np.where(moves, new, leaf)
        return leaf

    def _leaves_of(self, table: RuleTable, count: int) -> np.ndarray:
        return self.leaves(count, lambda test: test.holds(table), np.zeros(len(table), np.intp))

    def clusters(self, table: RuleTable) -> np.ndarray:
        """(n,): each row's cluster."""
        return np.argsort(self.order)[self._leaves_of(table, self.count)]

    @cached_property
    def foreign_units(self) -> np.ndarray:
        """(zoned, units): for each leaf, the units that lie outside its district."""
        zones = ancestors(self.parents)[self.zoned - 1, self.unit_leaves]
        return zones != np.arange(self.zoned)[:, None]

    def barred(self, table: RuleTable) -> np.ndarray:
        """(n, units): the units that cannot win each row."""
        return self.foreign_units[self._leaves_of(table, self.zoned)]

    @property
    def rules(self) -> list[Rule]:
        """Each cluster's rule."""
        paths: list[list[Clause]] = [[]]
        for parent, tests in zip(self.parents[: self.count - 1], self.tests, strict=False):
            paths.append([*paths[parent], *((test,) for test in tests)])
            paths[parent].append(tuple(~test for test in tests))
        return [Rule.of(paths[leaf]) for leaf in self.order]


def _candidates(sample: ReasonSample, table: RuleTable) -> tuple[list[Condition], np.ndarray]:
    """The conditions on the columns that have most effect, in that order, and their factors."""
    effects = sample.reasons.std(axis=0)
    derived = {block.column: block for block in sample.encoding.derived}
    conditions, factors = [], []
    for at in np.argsort(-effects, kind="stable")[:_MOST_COLUMNS]:
        if effects[at] > _LEAST_EFFECT * effects.max():
            name, effect = table.schema.names[sample.leaders[at]], sample.reasons[:, at]
            for condition, factor in candidates(table, name, effect, derived.get(name)):
                conditions.append(condition)
                factors.append(factor * (effects[at] / effects.max()) ** _PREFERENCE)
    return conditions, np.array(factors)


def _regrown(
    tree: GrownTree, holds: np.ndarray, factors: np.ndarray, sample: ReasonSample
) -> list[GrownTree]:
    """The tree of each replicate. To save time, its pairs of conditions are those of `tree`."""
    pairs = [meets(holds, split) for split in tree.tests if len(split) > 1]
    holds = np.column_stack([holds, *pairs])
    factors, most = np.append(factors, [1 / PAIR_COST] * len(pairs)), len(tree.parents) + 1
    rng, trees = np.random.default_rng(0), []
    for replicate in replicates(sample):
        luck = rng.lognormal(0, _GAIN_NOISE, len(factors))
        trees.append(grow_tree(holds, factors * luck, replicate, most, pairs=False))
    return trees


def _stabilities(tree: GrownTree, others: list[GrownTree], worthwhile: int) -> np.ndarray:
    """For each number of clusters, each leaf's mean Jaccard similarity with its best match.

    The match is among as many of another tree's leaves or, as some may have been merged away, among
    any greater number up to the `worthwhile` one.
    """
    cuts = np.arange(most := len(tree.parents) + 1)
    # These are the pairs of cuts that are compared. A cut is given by its last leaf.
    ours, theirs = np.nonzero(np.triu(cuts < np.maximum(cuts + 1, worthwhile)[:, None]))
    members, table = np.eye(most)[ancestors(tree.parents)[ours]].mT, np.zeros((most, most))
    for other in others:
        parents = other.parents + [0] * (most - 1 - len(other.parents))  # These leaves are empty.
        shared = members @ contingency(tree.leaves, other.leaves, (most, most))
        matches = best_jaccard(shared @ np.eye(most)[ancestors(parents)[theirs]])
        table += np.maximum.reduceat(matches, np.searchsorted(ours, cuts))
    return table / len(others)
