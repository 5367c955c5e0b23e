"""What can be asked of a model about some rows, beyond their outputs and their places."""

from typing import Any, NamedTuple

import numpy as np

from crsom.data import distributed
from crsom.data.rows import Rows, is_distributed
from crsom.errors import InputError
from crsom.explain.explainer import Explainer
from crsom.lattice.search import Placement
from crsom.model.state import Model
from crsom.monitoring.novelty import novelty


class RowResults(NamedTuple):
    """A part that the model lacks, or that was not asked for, has no columns."""

    placement: Placement
    outputs: np.ndarray
    #: The contributions to each row's prediction.
    contributions: np.ndarray
    novelty: np.ndarray


def row_results(model: Model, X: Any, *, explained: bool = False) -> RowResults:
    """All that is said of some rows, from one pass through the network."""
    network, rows = model.network, model.encoding.read(X)

    def of_block(features: np.ndarray) -> tuple[np.ndarray, ...]:
        nothing = np.empty((len(features), 0))
        if not model.target:
            return *network.place(network.embed(features)), nothing, nothing
        points, outputs = network.run(features)
        parts = _explain(model, features, outputs) if explained else nothing
        return *network.place(points), outputs, parts

    *places, outputs, parts = model.over_blocks(rows, of_block, None)
    placement = Placement(*places)
    return RowResults(placement, outputs, parts, _novelty(model, rows, placement.distance))


def unit_clusters(model: Model) -> np.ndarray:
    """(units,): each unit's cluster."""
    assert model.completed.clustering
    return model.completed.clustering.labels


def require_explainer(model: Model) -> Explainer:
    """The model's explainer, or an error that says how to get one."""
    if not model.explainer:
        raise InputError(
            "This model holds no summary of its training rows to measure reasons against. "
            "Fit it again to get contributions."
        )
    return model.explainer


def row_contributions(
    model: Model, X: Any, towards: int | None, n_jobs: int | None = None, *, rough: bool = False
) -> np.ndarray:
    """(n, columns): the contributions to output number `towards`, or to each row's prediction."""

    def of_block(features: np.ndarray) -> np.ndarray:
        return _explain(model, features, model.network.outputs(features), towards, rough)

    return model.over_blocks(X, of_block, n_jobs)


def _explain(
    model: Model,
    features: np.ndarray,
    outputs: np.ndarray,
    towards: int | None = None,
    rough: bool = False,
) -> np.ndarray:
    assert model.target
    each = model.target.leading(outputs) if towards is None else np.full(len(features), towards)
    return require_explainer(model).contributions(
        model.network, model.encoding, features, outputs, each, rough=rough
    )


def row_novelty(model: Model, X: Any, n_jobs: int | None = None) -> np.ndarray:
    """(n,): how unlike the training rows each row is."""
    if is_distributed(X):
        return distributed.over_blocks(X, lambda block: row_novelty(model, block, 1), np.zeros(1))
    network, rows = model.network, model.encoding.read(X)
    distance = model.over_points(
        rows, lambda at: network.distances(at, network.winners(at)), n_jobs
    )
    return _novelty(model, rows, distance)


def _novelty(model: Model, rows: Rows, distance: np.ndarray) -> np.ndarray:
    assert model.profile
    return novelty(distance, model.counts.reach, model.profile, model.encoding.schema, rows)
