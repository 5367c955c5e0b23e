"""A model's results for some rows, beyond outputs and placement: contributions and novelty."""

from typing import Any, NamedTuple, cast

import numpy as np

from crsom.clusters.clustering import Clustering
from crsom.clusters.partition import Partition
from crsom.clusters.rule_tree import RuleTree
from crsom.clusters.table import RuleTable
from crsom.data import distributed
from crsom.data.rows import Rows, is_distributed
from crsom.errors import InputError
from crsom.explain.explainer import Explainer, Query
from crsom.lattice.search import Placement
from crsom.model.state import Model
from crsom.monitoring.novelty import novelty
from crsom.predictors.spread import FEWEST_RESIDUALS, MOST_COVERAGE, Spread
from crsom.runtime.settings import check_number
from crsom.tasks import Values


class RowResults(NamedTuple):
    """The results for some rows. One that the model lacks, or was not asked for, has no columns."""

    placement: Placement
    outputs: np.ndarray
    #: The contributions to each row's prediction.
    contributions: np.ndarray
    novelty: np.ndarray


def row_results(model: Model, X: Any, *, explained: bool = False) -> RowResults:
    """Return every result for the rows of X, from one pass through the network."""
    network, rows = model.network, model.encoding.read(X)

    def of_block(features: np.ndarray, block: Rows) -> tuple[np.ndarray, ...]:
        empty = np.empty((len(features), 0))
        if not model.target:
            return *network.place(network.embed(features)), empty, empty
        points, outputs = network.run(features)
        reasons = _explain(model, features, block, outputs, None, False) if explained else empty
        return *network.place(points, model.barred(block)), outputs, reasons

    *placed, outputs, contributions = model.over_rows(rows, of_block, None)
    placement = Placement(*placed)
    return RowResults(placement, outputs, contributions, _novelty(model, rows, placement.distance))


def clustering_of(model: Model) -> Clustering:
    """Return the model's clusters, cut into the number that was asked for."""
    assert model.completed.clustering
    return model.completed.clustering


def row_clusters(model: Model, rows: Rows | None, winner: np.ndarray) -> np.ndarray:
    """Return the cluster of each of the parsed `rows`, which have these winners."""
    if isinstance(clustering := clustering_of(model), RuleTree) and rows is not None:
        return clustering.clusters(RuleTable(model.encoding.schema, [rows]))
    if isinstance(clustering, Partition) and rows is not None:
        return model.over_blocks(rows, clustering.clusters, 1)
    return clustering.unit_clusters[winner]


def require_explainer(model: Model) -> Explainer:
    """Return the model's explainer, or raise an error that says how to get one."""
    if not model.explainer:
        raise InputError(
            "This model holds no summary of its training rows to measure reasons against. "
            "Fit it again to get contributions."
        )
    return model.explainer


def row_contributions(
    model: Model, X: Any, towards: int | None, n_jobs: int | None = None, *, rough: bool = False
) -> np.ndarray:
    """Return contributions (n, columns) to output number `towards`, or to each row's prediction."""

    def of_block(features: np.ndarray, rows: Rows) -> np.ndarray:
        return _explain(model, features, rows, model.network.outputs(features), towards, rough)

    return model.over_rows(X, of_block, n_jobs)


def require_spread(model: Model, coverage: float) -> Spread:
    """Return what gives the model's intervals, or raise an error that says why it has none."""
    check_number("coverage", coverage, 0.01, MOST_COVERAGE)
    if type(model.target) is not Values:
        raise InputError("Intervals are for a model of values, not of classes, rates or hazards.")
    if not model.spread:
        raise InputError(
            "This model has no intervals. They come from fitting crsom's default encoder to at "
            f"least {FEWEST_RESIDUALS} rows, with crsom 0.3 or later."
        )
    return model.spread


def row_intervals(model: Model, X: Any, coverage: float, n_jobs: int | None = None) -> np.ndarray:
    """Return each row's prediction interval, of shape (n, 2) or (n, 2, outputs)."""
    spread, shape = require_spread(model, coverage), cast(Values, model.target).shape

    def of_block(features: np.ndarray) -> np.ndarray:
        ends = spread.ends(features, model.network.outputs(features), coverage)
        return ends.reshape(len(ends), 2, *shape)

    return model.over_blocks(X, of_block, n_jobs)


def _explain(
    model: Model,
    features: np.ndarray,
    rows: Rows,
    outputs: np.ndarray,
    towards: int | None,
    rough: bool,
) -> np.ndarray:
    assert model.target
    explainer, network, encoding = require_explainer(model), model.network, model.encoding
    chosen = model.target.predicted_output(outputs)
    chosen = chosen if towards is None else np.full_like(chosen, towards)
    return explainer.contributions(Query(network, encoding, features, outputs, chosen, rows, rough))


def row_novelty(model: Model, X: Any, n_jobs: int | None = None) -> np.ndarray:
    """Return how unlike the training rows each row is, of shape (n,)."""
    if is_distributed(X):
        return distributed.over_blocks(X, lambda block: row_novelty(model, block, 1), np.zeros(1))
    network, rows = model.network, model.encoding.read(X)
    distance = model.over_points(
        rows, lambda z, barred: network.distances(z, network.winners(z, barred)), n_jobs
    )
    return _novelty(model, rows, distance)


def _novelty(model: Model, rows: Rows, distance: np.ndarray) -> np.ndarray:
    assert model.profile
    return novelty(distance, model.counts.reach, model.profile, model.encoding.schema, rows)
