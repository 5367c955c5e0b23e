"""Contributions from the encoder's own structure, without running it again and again.

First each column's part in the logits is found: exactly for the linear model and the trees, and by
DeepLIFT for the perceptron. Those parts are then swapped in for a group of training rows' own, in
many orders, and the output is read off after each, since a probability is not the sum of its
logit's parts.
"""

from functools import cached_property
from typing import Self, cast

import numpy as np

from crsom.data.encoding import Encoding
from crsom.explain.explainer import Explainer, paired_orders, pool
from crsom.networks.kohonen import Network
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.ensemble.members import Ensemble
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record
from crsom.tasks.links import read_off
from crsom.tasks.objective import Objective

_TILE_CELLS = 1 << 20
_MEASURED_ROWS = 24
# There are this many swaps for each row, within these numbers of orders. Among many columns each
# one's step is small, and its place in the order matters little.
_SWAPS, _ORDERS, _ROUGH_ORDERS = 4_000, (24, 192), 16


@record("logits parts inputs")
class StructuredExplainer(Explainer):
    kind, quick_rows = "ensemble", 3_000
    #: Each group's mean logits (groups, width), parts in them (groups, columns, width), and
    #: inputs to the perceptron (groups, inputs).
    logits: np.ndarray
    parts: np.ndarray
    inputs: np.ndarray

    @classmethod
    def learn(
        cls,
        ensemble: Ensemble,
        objective: Objective,
        features: np.ndarray,
        logits: np.ndarray,
        attributions: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """From some training rows, with their evidence and their Shapley values."""
        perceptron, share = ensemble.perceptron, ensemble.shares[2]
        # Rows are alike if their logits are, and the features that the perceptron weighs most.
        weighed = features * np.exp(perceptron.weights["relevance"][: features.shape[1]])
        size = np.float32(share / sum(ensemble.shares) / _spread(weighed))
        average, shares = pool(np.hstack([logits / _spread(logits), size * weighed]), weights)
        inputs, parts = (
            average @ perceptron.inputs(features),
            np.tensordot(average, attributions, 1),
        )
        if share:  # a few rows of each group are enough for the perceptron's mean parts
            few = average * (np.cumsum(average > 0, axis=1) <= _MEASURED_ROWS)
            rows = np.flatnonzero(few.any(axis=0))
            own = perceptron.attributions(features[rows], inputs, shares, ensemble.owners)
            few = few[:, rows] / few.sum(axis=1, keepdims=True)
            parts += share * np.tensordot(few, own, 1)
        base = np.average(objective.outputs(logits), 0, weights)
        return cls(base, shares, average @ logits, parts, inputs)

    def _estimate(
        self,
        network: Network,
        encoding: Encoding,
        features: np.ndarray,
        towards: np.ndarray,
        rough: bool,
    ) -> np.ndarray:
        encoder = cast(ReasonMap, network).encoder
        found = self.on_own_scale(
            cast(Ensemble, encoder.predictor), encoder.objective, features, towards, rough
        )
        return found * encoder.objective.unit(towards)

    @cached_property
    def _plans(self) -> dict[bool, tuple[np.ndarray, np.ndarray]]:
        """The orders of the columns, and the group that each starts from: full ones and rough."""
        n_columns, plans = self.parts.shape[1], {}
        for rough in False, True:
            pairs = (_ROUGH_ORDERS if rough else int(np.clip(_SWAPS / n_columns, *_ORDERS))) // 2
            groups = np.searchsorted(np.cumsum(self.shares[:-1]), (np.arange(pairs) + 0.5) / pairs)
            plans[rough] = paired_orders(pairs, n_columns).reshape(2 * pairs, -1), groups.repeat(2)
        return plans

    def on_own_scale(
        self,
        ensemble: Ensemble,
        objective: Objective,
        features: np.ndarray,
        towards: np.ndarray,
        rough: bool,
    ) -> np.ndarray:
        """(n, columns): contributions to the encoder's own outputs, on the head's scale."""
        shift, bounds = objective.reading
        starts = (self.logits + shift).astype(np.float32), self.parts.astype(np.float32, order="C")
        found = np.zeros((len(features), self.parts.shape[1]), np.float32)
        stride = max(_TILE_CELLS // (objective.width * self.inputs.shape[1]), 4)
        for tile in (slice(start, start + stride) for start in range(0, len(features), stride)):
            parts = ensemble.attributions(features[tile])
            if share := ensemble.shares[2]:
                given = features[tile], self.inputs, self.shares, ensemble.owners
                parts += share * ensemble.perceptron.attributions(*given)
            _swap(
                objective.link,
                bounds,
                *starts,
                *self._plans[rough],
                parts,
                towards[tile],
                found[tile],
            )
        return found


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
    """Add to `out` the mean change in each row's output as each of its `parts` is swapped in."""
    n_columns, width = parts.shape[1:]
    path, outputs = (
        np.empty((n_columns + 1, width), np.float32),
        np.empty(n_columns + 1, np.float32),
    )
    for row in range(len(parts)):
        for number in range(len(orders)):
            order, own, theirs = orders[number], parts[row], group_parts[groups[number]]
            for k in range(width):
                path[0, k] = group_logits[groups[number], k]
            for turn in range(n_columns):
                column = order[turn]
                if width == 1:  # a loop of one step would cost more than its work
                    path[turn + 1, 0] = path[turn, 0] + (own[column, 0] - theirs[column, 0])
                    continue
                for k in range(width):
                    path[turn + 1, k] = path[turn, k] + (own[column, k] - theirs[column, k])
            read_off(link, bounds, path, towards[row], outputs)
            for turn in range(n_columns):
                out[row, order[turn]] += (outputs[turn + 1] - outputs[turn]) / len(orders)


def _spread(points: np.ndarray) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0
