"""Laying the map out by reasons.

A point has three parts: what is predicted for the row, the exact Shapley values of the linear model
and the trees, and the features, each weighted by how much the whole encoder leans on its column.
Reasons alone would part the causes of a class but merge its other kinds, and features the reverse.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crsom.data.pca import principal_axes
from crsom.lattice.batch_rule import Statistics, widest_bandwidth
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, shrink, unit_averages
from crsom.lattice.prototypes import clear_of_rows, pca_prototypes
from crsom.lattice.search import Search
from crsom.networks.reason_map import Encoder, Projection, ReasonMap
from crsom.predictors.predictor import Predictor
from crsom.tasks.objective import Objective

# How many principal axes each part keeps.
_OUTPUT_AXES, _REASON_AXES, _FEATURE_AXES = 48, 15, 16
# The outputs' spread beside each other part's. It must be the largest, or a unit's colour would not
# be its rows' prediction.
_OUTPUT_WEIGHT = 1.7
_ORDERING_ROUNDS, _SETTLING_ROUNDS, _ZONED_ROUNDS = 22, 6, 4
_ORDERING_ROWS, _RELEVANCE_ROWS = 1_500, 500
# The last neighbourhood. A narrower one would fit the points better, and tear the map more.
_LAST_SIZE = 2.5
# The soft winner falls by e to this power over the mean squared distance to a winner.
_SHARPNESS = 2.0


@dataclass(frozen=True)
class LayoutSample:
    """The training rows from which a map is laid out."""

    #: Their positions among all the training rows.
    index: np.ndarray
    features: np.ndarray
    #: The predictor's logits, with the prior, and its attributions.
    logits: np.ndarray
    attributions: np.ndarray
    #: How many of the table's rows each one stands for.
    weights: np.ndarray
    #: The same weights with rare classes made commoner, so that they get a part of the map.
    balanced: np.ndarray
    #: The rows' units on an earlier map, whose layout is to be kept.
    earlier: np.ndarray | None = None

    @cached_property
    def drawn(self) -> np.ndarray:
        """(n,): a systematic resample of the rows' positions, by their balanced weights."""
        edges = np.cumsum(self.balanced) / self.balanced.sum()
        return np.searchsorted(edges, (np.arange(len(edges)) + 0.5) / len(edges))

    @property
    def few(self) -> np.ndarray:
        """The positions of enough of the `drawn` rows to tell which columns matter."""
        return self.drawn[:: len(self.drawn) // _RELEVANCE_ROWS + 1]


def lay_out(
    grid: Grid,
    objective: Objective,
    predictor: Predictor,
    sample: LayoutSample,
    relevance: np.ndarray,
    trust: float,
    compactness: float,
    watch: Callable[[float, Callable[[], ReasonMap]], None],
) -> ReasonMap:
    """A map whose units pass their rows' logits on unchanged. `watch` is told of each round.

    `relevance` (features,) says how much the predictor leans on each feature's column. With no
    `trust` in the predictor, the map is Kohonen's, so labels that are noise do not shape it.
    """
    features, logits, drawn = sample.features, sample.logits, sample.drawn
    gains = (relevance / (relevance.max() or 1) + 1e-9) ** np.float32(trust / 2)
    gains = np.pad(gains, (0, features.shape[1] - len(gains)))  # For a predictor's further inputs.
    sizes = np.array([_OUTPUT_WEIGHT, min(2 * predictor.attributed_share, 1), 1])
    sizes[:2] *= trust
    parts = objective.coordinates(logits), sample.attributions, features
    encoder = Encoder(objective, predictor, _project(*parts, gains, drawn, sizes))
    points = encoder(features)[1]

    def as_map(prototypes: np.ndarray) -> ReasonMap:
        return _coloured(grid, encoder, prototypes, points, sample)

    prototypes = _order(
        grid, objective, points, drawn, sample, lambda done, now: watch(done, lambda: as_map(now))
    )
    if compactness:
        encoder = replace(encoder, projection=_gathered(encoder, logits, points, compactness))
        points = encoder(features)[1]
    return as_map(prototypes)


def settle(
    network: ReasonMap, sample: LayoutSample, barred: np.ndarray, compactness: float
) -> ReasonMap:
    """The map after a few more batch rounds, in which each row keeps to its cluster's district.

    A compact map has none, since they would spread its islands out again.
    """
    grid, prototypes, points = network.grid, network.prototypes, network.embed(sample.features)
    bandwidth = _last_bandwidth(grid, network.objective)
    for _ in range(0 if compactness else _ZONED_ROUNDS):
        winner = Search(prototypes, points.dtype).nearest(points, 1, barred)[0]
        prototypes = unit_averages(grid, winner, points, sample.balanced, bandwidth)
    prototypes = clear_of_rows(prototypes, points)
    return _coloured(grid, network.encoder, prototypes, points, sample, barred)


def _coloured(
    grid: Grid,
    encoder: Encoder,
    prototypes: np.ndarray,
    points: np.ndarray,
    sample: LayoutSample,
    barred: np.ndarray | None = None,
) -> ReasonMap:
    """The map with these prototypes, each of whose units has the mean logits of its rows."""
    search = Search(prototypes, points.dtype)
    winner = search.nearest(points, 1, barred)[0]
    reach = np.mean(search.distance(points, winner) ** 2) + 1e-4
    values = unit_averages(grid, winner, sample.logits, sample.weights)
    weights = {"prototypes": prototypes, "values": values, "evidence": values}
    return ReasonMap(grid, weights, encoder, float(_SHARPNESS / reach), 1.0)


def _last_bandwidth(grid: Grid, objective: Objective) -> float:
    """The neighbourhood must end up narrower than a class's territory."""
    return min(_LAST_SIZE, max(grid.n_units / objective.width / 12, 0.3))


def _axes(values: np.ndarray, count: int, size: float) -> np.ndarray:
    """Leading axes on which `values` have a spread of `size` in all."""
    axes, spreads = principal_axes(values, min(count, values.shape[1]))
    return axes * np.float32(size / (np.linalg.norm(spreads) + 1e-20) * (spreads[0] > 1e-7))


def _project(
    outputs: np.ndarray,
    attributions: np.ndarray,
    features: np.ndarray,
    gains: np.ndarray,
    drawn: np.ndarray,
    sizes: np.ndarray,
) -> Projection:
    sizes = sizes / np.linalg.norm(sizes)
    reasons = attributions.reshape(len(attributions), -1)
    of_outputs = _axes(outputs[drawn], _OUTPUT_AXES, sizes[0])
    of_reasons = _axes(reasons[drawn], _REASON_AXES, sizes[1])
    of_features = gains[:, None] * _axes(features[drawn] * gains, _FEATURE_AXES, sizes[2])
    first, second, third = (axes.shape[1] for axes in (of_reasons, of_features, of_outputs))
    means = (
        part[drawn].mean(axis=0) @ axes
        for part, axes in ((reasons, of_reasons), (features, of_features), (outputs, of_outputs))
    )
    return Projection(
        np.pad(of_outputs, [(0, 0), (first + second, 0)]),
        of_reasons.reshape(*attributions.shape[1:], -1),
        np.pad(of_features, [(0, 0), (first, third)]).astype(np.float32),
        -np.concatenate(list(means)).astype(np.float32),
    )


def _order(
    grid: Grid,
    objective: Objective,
    points: np.ndarray,
    drawn: np.ndarray,
    sample: LayoutSample,
    watch: Callable[[float, np.ndarray], None],
) -> np.ndarray:
    """The prototypes, by Kohonen's batch rule."""
    last = _last_bandwidth(grid, objective)
    sizes = [last] * _SETTLING_ROUNDS
    if sample.earlier is None:
        prototypes = pca_prototypes(grid, points[drawn])
        widest = max(widest_bandwidth(grid), last)
        sizes = [*shrink(widest, last, np.linspace(0, 1, _ORDERING_ROUNDS)), *sizes]
    else:
        prototypes = unit_averages(grid, sample.earlier, points, sample.balanced, last)
    stride = len(drawn) // max(_ORDERING_ROWS, 3 * grid.n_units) + 1
    for done, size in enumerate(sizes):
        watch(done / len(sizes), prototypes)
        batch = points[drawn if size == last else drawn[done % stride :: stride]]
        prototypes = Statistics.of(batch, prototypes).moved(prototypes, Neighbourhood(grid, size))
    return clear_of_rows(prototypes, points)


def _gathered(
    encoder: Encoder, logits: np.ndarray, points: np.ndarray, compactness: float
) -> Projection:
    """The projection that draws each point towards the centre of its predicted class."""
    design = np.column_stack([encoder.objective.coordinates(logits), np.ones(len(points))])
    # In many dimensions a point keeps its winner until it has come most of the way.
    loose, kept = encoder.projection, np.float32(1 - compactness) ** 3
    centres = (1 - kept) * np.linalg.lstsq(design, points, rcond=1e-3)[0].astype(np.float32)
    of_outputs, offset = kept * loose.of_outputs + centres[:-1], kept * loose.offset + centres[-1]
    return Projection(of_outputs, kept * loose.of_reasons, kept * loose.of_features, offset)
