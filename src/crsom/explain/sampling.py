"""Permutation Shapley values for any network, against rows drawn from a summary of training."""

from typing import Self

import numpy as np
from scipy.special import ndtri

from crsom.data.encoding import Encoding
from crsom.explain.explainer import Explainer, paired_orders, pool
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

# Sampling tries this many orders of the columns. In a wide table, only those that look strongest
# in a row take their turns singly, and the rest share one.
_ORDERS, _ROUGH_ORDERS = 256, 16
_PLAYERS = 32
_MIXED_CELLS = 1 << 20


@record("means spreads outputs")
class SamplingExplainer(Explainer):
    """For any network: columns are switched in, in many orders, starting from made-up rows."""

    kind, quick_rows = "sampling", 200
    #: (groups, features) twice, and (groups, outputs).
    means: np.ndarray
    spreads: np.ndarray
    outputs: np.ndarray

    @classmethod
    def learn(cls, features: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> Self:
        average, shares = pool(features, weights)
        means, outputs = average @ features, average @ outputs
        spreads = np.sqrt(np.maximum(average @ np.square(features) - np.square(means), 0))
        return cls(shares @ outputs.astype(float), shares, means, spreads, outputs)

    def made_up(self, encoding: Encoding, count: int) -> np.ndarray:
        """Rows like the training rows, the same every time, with each feature spread evenly."""
        rng, even = np.random.default_rng(0), (np.arange(count) + 0.5) / count
        group = np.searchsorted(np.cumsum(self.shares[:-1]), even)
        lots = rng.permuted(np.tile(even, (len(encoding.schema.columns), 1)), axis=1).T
        rows = self.means[group] + self.spreads[group] * ndtri(lots[:, encoding.owners])
        return encoding.drawn(self.means[group], rows, lots).astype(np.float32)

    def _estimate(
        self,
        network: Network,
        encoding: Encoding,
        features: np.ndarray,
        towards: np.ndarray,
        rough: bool,
    ) -> np.ndarray:
        owners, n_columns = encoding.owners, len(encoding.schema.columns)
        read = np.flatnonzero([name not in encoding.ignored for name in encoding.schema.names])
        count, players = _ROUGH_ORDERS if rough else _ORDERS, min(len(read), _PLAYERS)
        starts = self.made_up(encoding, count // 2).repeat(2, axis=0)
        turns = paired_orders(count // 2, players).reshape(count, players)
        centre = self.shares @ self.means
        slopes = ((self.means - centre).T * self.shares) @ (self.outputs - self.base)
        found = np.zeros((len(features), n_columns))
        for row, output, own in zip(features, towards, found, strict=True):
            guess = np.bincount(owners, slopes[:, output] * (row - centre), n_columns).astype(float)
            ranked = read[np.argsort(-np.abs(guess[read]), kind="stable")]
            player = np.full(n_columns, players - 1)
            player[ranked[:players]] = np.arange(players)
            gains = _mean_gains(network, row, starts, turns, player[owners], output)
            own[ranked[:players]] = gains
            if len(rest := ranked[players - 1 :]) > 1:
                # Their one gain is parted by their linear guesses, scaled as the leaders' are.
                led = guess[ranked[: players - 1]]
                guess = guess[rest] * max(gains[:-1] @ led, 0) / (led @ led + 1e-30)
                sizes = np.abs(guess) + 1e-30
                own[rest] = guess + (gains[-1] - guess.sum()) * sizes / sizes.sum()
        return found


def _mean_gains(
    network: Network,
    row: np.ndarray,
    starts: np.ndarray,
    turns: np.ndarray,
    player: np.ndarray,
    output: int,
) -> np.ndarray:
    """(players,): the mean change in an output as each player's features become the row's."""
    steps, total = np.arange(turns.shape[1] + 1)[:, None], np.zeros(turns.shape[1])
    stride = max(_MIXED_CELLS // (len(steps) * len(row)), 1)
    for first in range(0, len(starts), stride):
        turn = turns[first : first + stride].argsort(axis=1)
        mixed = np.where(turn[:, None, player] < steps, row, starts[first : first + stride, None])
        path = network.outputs(mixed.reshape(-1, len(row)))[:, output].reshape(len(turn), -1)
        total += np.take_along_axis(np.diff(path, axis=1), turn, axis=1).sum(axis=0)
    return total / len(starts)
