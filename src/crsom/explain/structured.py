"""Shapley values from the ensemble's structure, which avoids running the model many times.

First the logits are split into one part for each column: exactly for the linear model and the
trees, and by DeepLIFT for the perceptron. A probability is not the sum of its logit's parts, so the
contributions to it are then permutation Shapley values. The row's parts replace those of a
background group one at a time, and the link function is applied after each swap.
"""

from typing import Self, cast

import numpy as np

from crsom.explain.explainer import Explainer, Query, antithetic_orders, background_groups
from crsom.networks.layout import LayoutSample
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.ensemble.members import Ensemble
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record
from crsom.tasks.links import inverse_link
from crsom.tasks.objective import Objective

# Rows are explained in tiles whose attributions have about this many cells, to bound the memory.
_TILE_CELLS = 1 << 20
# This many rows of each background group are enough for the perceptron's mean parts.
_ROWS_PER_GROUP = 24
# Each row gets about `_SWAPS` swaps, with the number of permutations kept within `_ORDERS`. A wide
# table needs fewer, since each column's step is small and its place in the order matters little.
_SWAPS, _ORDERS, _ROUGH_ORDERS = 4_000, (24, 192), 16


@record("logits parts inputs")
class StructuredExplainer(Explainer):
    """Explains a network whose predictor is an ensemble."""

    kind = "ensemble"
    #: Each background group's mean logits (groups, width), each column's mean part in them
    #: (groups, columns, width), and its mean inputs to the perceptron (groups, inputs).
    logits: np.ndarray
    parts: np.ndarray
    inputs: np.ndarray

    @classmethod
    def learn(cls, ensemble: Ensemble, objective: Objective, sample: LayoutSample) -> Self:
        """Learn the background from a `sample` of the training rows."""
        features, logits, weights = sample.features, sample.logits, sample.weights
        perceptron, share = ensemble.perceptron, ensemble.shares[2]
        # Rows are grouped by their logits, and by the features that the perceptron weighs most.
        weighted = features * np.exp(perceptron.weights["relevance"][: features.shape[1]])
        scale = np.float32(share / sum(ensemble.shares) / _spread(weighted))
        points = np.hstack([logits / _spread(logits), scale * weighted])
        average, shares = background_groups(points, weights)
        inputs = average @ perceptron.inputs(features)
        parts = np.tensordot(average, sample.attributions, 1)
        if share:
            sampled = average * (np.cumsum(average > 0, axis=1) <= _ROWS_PER_GROUP)
            rows = np.flatnonzero(sampled.any(axis=0))
            deeplift = perceptron.attributions(features[rows], inputs, shares, ensemble.owners)
            sampled = sampled[:, rows] / sampled.sum(axis=1, keepdims=True)
            parts += share * np.tensordot(sampled, deeplift, 1)
        base = np.average(objective.outputs(logits), 0, weights)
        return cls(base, shares, average @ logits, parts, inputs)

    def affordable_rows(self, n_columns: int, *, rough: bool) -> int:
        cost = max(len(self.base) / 5, 1) * max(n_columns / 150, 1)
        return 3_000 if rough else int(120_000 / cost)

    def estimate(self, query: Query) -> np.ndarray:
        encoder, towards = cast(ReasonMap, query.network).encoder, query.towards
        ensemble, objective = cast(Ensemble, encoder.predictor), encoder.objective
        parts = self.on_objective_scale(ensemble, objective, query.features, towards, query.rough)
        return parts * objective.output_scale(towards)

    def on_objective_scale(
        self,
        ensemble: Ensemble,
        objective: Objective,
        features: np.ndarray,
        towards: np.ndarray,
        rough: bool,
    ) -> np.ndarray:
        """(n, columns): the contributions on the objective's scale, before the user's units."""
        link, (shift, bounds) = objective.link, objective.shift_and_bounds
        n_columns = self.parts.shape[1]
        pairs = (_ROUGH_ORDERS if rough else int(np.clip(_SWAPS / n_columns, *_ORDERS))) // 2
        orders, groups = antithetic_orders(2 * pairs, n_columns), self.drawn_groups(pairs).repeat(2)
        logits = (self.logits + shift).astype(np.float32)
        means = self.parts.astype(np.float32, order="C")
        out = np.zeros((len(features), n_columns), np.float32)
        stride = max(_TILE_CELLS // self.parts[0].size, 4)
        for tile in (slice(start, start + stride) for start in range(0, len(features), stride)):
            parts = ensemble.parts(features[tile], self.inputs, self.shares)
            _swap(link, bounds, logits, means, orders, groups, parts, towards[tile], out[tile])
        return out


@kernel
def _swap(
    link: int,
    bounds: np.ndarray,
    group_logits: np.ndarray,
    group_parts: np.ndarray,
    orders: np.ndarray,
    groups: np.ndarray,
    parts: np.ndarray,
    towards: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` the mean change in each row's output as each of its `parts` is swapped in.

    Permutation number i starts from the background group `groups[i]`. `path` holds the logits
    after each swap.
    """
    n_columns, width = parts.shape[1:]
    path = np.empty((n_columns + 1, width), np.float32)
    outputs = np.empty(n_columns + 1, np.float32)
    for row in range(len(parts)):
        for number in range(len(orders)):
            order, new, old = orders[number], parts[row], group_parts[groups[number]]
            for k in range(width):
                path[0, k] = group_logits[groups[number], k]
            for turn in range(n_columns):
                column = order[turn]
                if width == 1:  # a loop of one step would cost more than its work
                    path[turn + 1, 0] = path[turn, 0] + (new[column, 0] - old[column, 0])
                    continue
                for k in range(width):
                    path[turn + 1, k] = path[turn, k] + (new[column, k] - old[column, k])
            inverse_link(link, bounds, path, towards[row], outputs)
            for turn in range(n_columns):
                out[row, order[turn]] += (outputs[turn + 1] - outputs[turn]) / len(orders)


def _spread(points: np.ndarray) -> float:
    """The root of the total variance, or 1 if there is none, so that it can be divided by."""
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0
