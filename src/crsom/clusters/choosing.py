"""Choosing between rules and districts for a map of reasons."""

import numpy as np

from crsom.clusters.clustering import Clustering
from crsom.clusters.districts import Districts
from crsom.clusters.rule_tree import RuleTree
from crsom.clusters.table import RuleTable
from crsom.data.rows import Rows
from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import sum_by_unit

#: Rules are far steadier than districts, so they are kept if they do this well beside them. That
#: is the share that they explain of what districts do, discounted where the reasons are spread
#: over more columns than a rule can name. Handwritten digits come to about 0.15.
AS_WELL, _NAMED_COLUMNS = 0.22, 5


def find_clusters(grid: Grid, sample: ReasonSample, rows: Rows, count: int | None) -> Clustering:
    """Cluster some training `rows` by their reasons, which are the `sample`."""
    hits = np.bincount(sample.winner, minlength=grid.n_units).astype(float)
    table = RuleTable(sample.encoding.schema, [rows])
    tree = RuleTree.grow(grid, sample, table, count)
    variances = np.sort(sample.contributions.var(axis=0)) + 1e-30
    discount = (variances[-_NAMED_COLUMNS:].sum() / variances.sum()) ** 1.5

    def does_as_well(n_rules: int, others: np.ndarray) -> bool:
        by_rules = _explained(tree.cut(grid, n_rules, hits).clusters(table), sample)
        is_enough = tree.count >= (count or 1)
        return is_enough and discount * by_rules >= AS_WELL * _explained(others, sample)

    # No districts could explain more than a cluster for each row does, so they may not be needed.
    if does_as_well(tree.natural, np.arange(len(table))):
        return tree
    districts = Districts.of_reasons(grid, sample, hits)
    if does_as_well(max(districts.natural, tree.natural), districts.unit_clusters[sample.winner]):
        return tree
    return districts.measured(grid, sample, count, hits)


def _explained(clusters: np.ndarray, sample: ReasonSample) -> float:
    """The sums of squares between the clusters, of reasons and of scores, as a geometric mean."""
    squares = []
    for values in sample.reasons, sample.scores:
        weighted = (values - np.average(values, 0, sample.weights)) * sample.weights[:, None]
        totals = sum_by_unit(clusters, clusters.max() + 1, weighted)
        squares.append(np.sum(totals**2 / (np.bincount(clusters, sample.weights)[:, None] + 1e-30)))
    return float(np.sqrt(np.prod(squares)))
