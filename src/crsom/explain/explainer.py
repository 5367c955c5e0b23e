"""Each column's contribution to a row's output: its Shapley value against the training rows.

No training row is kept. The background is the means of a few groups of similar training rows.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import Rows
from crsom.networks.kohonen import Network
from crsom.runtime.records import record

# The background has at most this many groups.
_MAX_GROUPS = 24


def background_groups(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group similar rows. Return a (groups, n) matrix that averages each group, and their shares.

    This is divisive clustering: the group with the largest sum of squares is split at the mean of
    its widest coordinate, repeatedly. No group gets fewer than `FEWEST_POOLED` rows.
    """

    def candidate(rows: np.ndarray) -> tuple[float, int, np.ndarray]:
        """A group's sum of squares (0 if it is too small to split), its widest axis and rows."""
        spreads = points[rows].var(axis=0) * len(rows) * (len(rows) >= 2 * FEWEST_POOLED)
        return float(spreads.sum()), int(spreads.argmax()), rows

    groups = [candidate(np.arange(len(points)))]
    while len(groups) < _MAX_GROUPS and (groups := sorted(groups, key=lambda g: g[0]))[-1][0]:
        _, axis, rows = groups.pop()
        rows = rows[np.argsort(points[rows, axis], kind="stable")]
        n_below = np.count_nonzero(points[rows, axis] < points[rows, axis].mean())
        split = np.clip(n_below, FEWEST_POOLED, len(rows) - FEWEST_POOLED)
        groups += [candidate(rows[:split]), candidate(rows[split:])]
    members = np.zeros((len(groups), len(points)), np.float32)
    for number, (_, _, rows) in enumerate(groups):
        members[number, rows] = weights[rows]
    totals = members.sum(axis=1)
    return members / totals[:, None], totals / totals.sum()


@lru_cache(8)
def antithetic_orders(count: int, players: int) -> np.ndarray:
    """(count, players): seeded permutations, each followed by its reverse to reduce variance."""
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(players), (count // 2, 1)), axis=1)
    return np.stack([orders, orders[:, ::-1]], axis=1).reshape(-1, players)


class Query(NamedTuple):
    """Some rows that are to be explained, and the model that they have been run through."""

    network: Network
    encoding: Encoding
    #: (n, features) and (n, outputs)
    features: np.ndarray
    outputs: np.ndarray
    #: (n,): the number of the output to explain in each row.
    towards: np.ndarray
    #: The rows themselves, which only a foreign model needs.
    rows: Rows | None = None
    #: Whether a quicker estimate will do, as it does for a mean over many rows.
    rough: bool = False


@record("base shares")
class Explainer(ABC):
    """Estimates Shapley values, and makes them add up to the output exactly."""

    #: (outputs,): the mean output over the training rows.
    base: np.ndarray
    #: (groups,): each background group's share of those rows.
    shares: np.ndarray
    #: The explainer's name in model files.
    kind: ClassVar[str]

    @abstractmethod
    def affordable_rows(self, n_columns: int, *, rough: bool) -> int:
        """How many rows it explains roughly in a moment, or exactly in several seconds."""

    @abstractmethod
    def estimate(self, query: Query) -> np.ndarray:
        """(n, columns): the Shapley values. Any last columns that have no feature may be absent."""

    def contributions(self, query: Query) -> np.ndarray:
        """(n, columns): the Shapley values, which add up to each output minus its base value."""
        parts = np.zeros((len(query.features), len(query.encoding.schema.columns)))
        estimate = self.estimate(query._replace(features=query.features.astype(np.float32)))
        parts[:, : estimate.shape[1]] = estimate
        outputs = query.outputs[np.arange(len(parts)), query.towards]
        return adding_up(parts, outputs - self.base[query.towards], query.encoding)

    def drawn_groups(self, count: int) -> np.ndarray:
        """(count,): background groups in order, each of which occurs in proportion to its share."""
        return np.searchsorted(np.cumsum(self.shares[:-1]), (np.arange(count) + 0.5) / count)


def adding_up(parts: np.ndarray, totals: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Adjust estimated contributions in place, so that each row's add up to its total.

    The residual is shared out in proportion to magnitude, which keeps each row's ranking and its
    zeros. A row of zeros shares it equally among the columns that the model reads.
    """
    extra = np.abs(parts)
    extra[~extra.any(axis=1)] = [name not in encoding.ignored for name in encoding.schema.names]
    extra /= extra.sum(axis=1, keepdims=True)
    extra *= (totals - parts.sum(axis=1))[:, None]
    return np.add(parts, extra, out=parts)
