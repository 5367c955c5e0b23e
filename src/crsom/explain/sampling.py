"""Permutation Shapley values for any network, against rows drawn from a summary of training."""

from typing import Self

import numpy as np
from scipy.special import ndtri

from crsom.data.encoding import Encoding
from crsom.explain.explainer import Explainer, Query, antithetic_orders, background_groups
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

# How many permutations of the columns are sampled, for an exact estimate and for a rough one.
_ORDERS, _ROUGH_ORDERS = 256, 16
# The game has at most this many players. In a wider table, the columns that look strongest in a
# row play singly, and all the others play as one.
_MAX_PLAYERS = 32
# The network is run on blocks of about this many cells, which bounds the memory.
_BLOCK_CELLS = 1 << 20


@record("means spreads outputs")
class SamplingExplainer(Explainer):
    """Treats the network as a black box, with synthetic rows as the background."""

    kind = "sampling"
    #: Each background group's means and standard deviations (groups, features), and its mean
    #: outputs (groups, outputs).
    means: np.ndarray
    spreads: np.ndarray
    outputs: np.ndarray

    @classmethod
    def learn(cls, features: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> Self:
        average, shares = background_groups(features, weights)
        means, outputs = average @ features, average @ outputs
        spreads = np.sqrt(np.maximum(average @ np.square(features) - np.square(means), 0))
        return cls(shares @ outputs.astype(float), shares, means, spreads, outputs)

    def affordable_rows(self, n_columns: int, *, rough: bool) -> int:
        return 200 if rough else int(400 / max(n_columns / 30, 1))

    def synthetic_rows(self, encoding: Encoding, count: int) -> np.ndarray:
        """Draw `count` synthetic rows like the training rows, the same ones every time.

        Each background group is a Gaussian, and the draws form a Latin hypercube.
        """
        rng, quantiles = np.random.default_rng(0), (np.arange(count) + 0.5) / count
        group = self.drawn_groups(count)
        draws = rng.permuted(np.tile(quantiles, (len(encoding.schema.columns), 1)), axis=1).T
        rows = self.means[group] + self.spreads[group] * ndtri(draws[:, encoding.owners])
        return encoding.drawn(self.means[group], rows, draws).astype(np.float32)

    def estimate(self, query: Query) -> np.ndarray:
        network, encoding, features, _, towards, _, rough = query
        owners, n_columns = encoding.owners, len(encoding.schema.columns)
        used = np.flatnonzero([name not in encoding.ignored for name in encoding.schema.names])
        n_orders, n_players = _ROUGH_ORDERS if rough else _ORDERS, min(len(used), _MAX_PLAYERS)
        background = self.synthetic_rows(encoding, n_orders // 2).repeat(2, axis=0)
        turns = antithetic_orders(n_orders, n_players).argsort(axis=1)
        # The covariance of features and outputs among the groups gives a linear first guess.
        centre = self.shares @ self.means
        slopes = ((self.means - centre).T * self.shares) @ (self.outputs - self.base)
        contributions = np.zeros((len(features), n_columns))
        for row, output, parts in zip(features, towards, contributions, strict=True):
            guess = np.bincount(owners, slopes[:, output] * (row - centre), n_columns).astype(float)
            ranked = used[np.argsort(-np.abs(guess[used]), kind="stable")]
            player = np.full(n_columns, n_players - 1)
            player[ranked[:n_players]] = np.arange(n_players)
            paths = _paths(network, row, background, turns[:, player[owners]], n_players)
            steps = np.take_along_axis(np.diff(paths[:, :, output]), turns, axis=1)
            values = steps.mean(axis=0, dtype=float)
            parts[ranked[:n_players]] = values
            if len(rest := ranked[n_players - 1 :]) > 1:
                # The last player's value is divided among its columns by their linear guesses.
                # Those are first rescaled by a least-squares fit to the single players' values.
                singles = guess[ranked[: n_players - 1]]
                guess = guess[rest] * max(values[:-1] @ singles, 0) / (singles @ singles + 1e-30)
                weights = np.abs(guess) + 1e-30
                parts[rest] = guess + (values[-1] - guess.sum()) * weights / weights.sum()
        return contributions


def _paths(
    network: Network, row: np.ndarray, background: np.ndarray, turns: np.ndarray, n_turns: int
) -> np.ndarray:
    """(orders, n_turns + 1, outputs): the outputs as each `background` row turns into the `row`.

    `turns` (orders, features) says at which turn each feature becomes the row's.
    """
    steps, paths = np.arange(n_turns + 1)[:, None], []
    stride = max(_BLOCK_CELLS // (len(steps) * len(row)), 1)
    for block in (slice(start, start + stride) for start in range(0, len(turns), stride)):
        mixed = np.where(turns[block, None] < steps, row, background[block, None])
        paths.append(network.outputs(mixed.reshape(-1, len(row))))
    return np.concatenate(paths).reshape(len(turns), len(steps), -1)
