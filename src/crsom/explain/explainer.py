"""Each column's contribution to a row's output: its Shapley value against the training rows.

No training row is kept. An explainer holds only the means of a few groups of like rows.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.privacy import FEWEST_POOLED
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

_GROUPS = 24


def pool(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups of like rows: (groups, n) weights that take their means, and each one's share.

    The group that varies most is cut at the mean of its widest coordinate, again and again.
    """

    def entry(rows: np.ndarray) -> tuple[float, int, np.ndarray]:
        spreads = points[rows].var(axis=0) * len(rows) * (len(rows) >= 2 * FEWEST_POOLED)
        return float(spreads.sum()), int(spreads.argmax()), rows

    groups = [entry(np.arange(len(points)))]
    while len(groups) < _GROUPS and (groups := sorted(groups, key=lambda group: group[0]))[-1][0]:
        _, axis, rows = groups.pop()
        rows = rows[np.argsort(points[rows, axis], kind="stable")]
        cut = np.count_nonzero(points[rows, axis] < points[rows, axis].mean())
        groups += map(
            entry, np.split(rows, [np.clip(cut, FEWEST_POOLED, len(rows) - FEWEST_POOLED)])
        )
    means = np.zeros((len(groups), len(points)), np.float32)
    for own, (_, _, rows) in zip(means, groups, strict=True):
        own[rows] = weights[rows]
    totals = means.sum(axis=1)
    return means / totals[:, None], totals / totals.sum()


def paired_orders(pairs: int, players: int) -> np.ndarray:
    """(pairs, 2, players): fixed random orders, each with its reverse, which cancels much luck."""
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(players), (pairs, 1)), axis=1)
    return np.stack([orders, orders[:, ::-1]], axis=1)


@record("base shares")
class Explainer(ABC):
    #: (outputs,): the mean output over the training rows.
    base: np.ndarray
    #: (groups,): each group's share of those rows.
    shares: np.ndarray
    #: The explainer's name in model files.
    kind: ClassVar[str]
    #: About how many rows it explains roughly in a fraction of a second.
    quick_rows: ClassVar[int]

    def contributions(
        self,
        network: Network,
        encoding: Encoding,
        features: np.ndarray,
        outputs: np.ndarray,
        towards: np.ndarray,
        *,
        rough: bool = False,
    ) -> np.ndarray:
        """(n, columns), for each row's output number `towards`. With the base they add up to it.

        `rough` ones are quicker, and good enough to be averaged over many rows.
        """
        found = np.zeros((len(features), len(encoding.schema.columns)))
        parts = self._estimate(network, encoding, features.astype(np.float32), towards, rough)
        found[:, : parts.shape[1]] = parts
        # What an estimate misses is shared out by size, which keeps each row's order and zeros.
        missed = outputs[np.arange(len(found)), towards] - self.base[towards] - found.sum(axis=1)
        sizes = np.abs(found)
        sizes[~sizes.any(axis=1)] = [name not in encoding.ignored for name in encoding.schema.names]
        sizes /= sizes.sum(axis=1, keepdims=True)
        sizes *= missed[:, None]
        return np.add(found, sizes, out=found)

    @abstractmethod
    def _estimate(
        self,
        network: Network,
        encoding: Encoding,
        features: np.ndarray,
        towards: np.ndarray,
        rough: bool,
    ) -> np.ndarray: ...
