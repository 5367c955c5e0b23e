"""Boosted oblivious trees, and their exact Shapley values.

An oblivious tree, as in CatBoost, has one split for each level, so a row's leaf is the outcomes of
those splits read as bits. Whatever depends only on the leaf, Shapley values too, is a look-up.
"""

from functools import cached_property, singledispatch
from math import comb
from typing import Any

import numpy as np

from crsom.predictors.trees.isotonic import make_monotone
from crsom.runtime.compiled import kernel
from crsom.runtime.records import record
from crsom.runtime.simd import WIDTH, full, load, store, tiled

MAX_DEPTH = 6
# Rows go through all the trees this many at a time, so that they stay in cache.
# Their Shapley values take more room than their logits.
_TILE_ROWS, _SHAPLEY_ROWS = 2_048, 512
# The leaves of this many trees are added while a row's sums are in registers. The values of
# more would not fit in the first-level cache.
_TILE_TREES = 4
_SIZES = range(MAX_DEPTH + 1)
# [players, size]: the weight in a Shapley value of one coalition of that size, without the player.
_COALITIONS = np.array(
    [[1 / max(p * comb(max(p - 1, 0), s), 1) for s in _SIZES] for p in _SIZES], np.float32
)


@kernel
def _find_leaves(
    columns: np.ndarray, split_features: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> None:
    for tree in range(len(split_features)):
        for level in range(split_features.shape[1]):
            column, threshold = np.uint64(split_features[tree, level]), thresholds[tree, level]
            bit = np.uint8(1 << level)
            for row in range(leaves.shape[1]):
                leaves[tree, row] |= bit if columns[column, row] > threshold else np.uint8(0)


@kernel
def _add_leaves(leaves: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` the sum over the trees of each row's values, which are in `tiled` form."""
    n_leaves = tiles.shape[1] // len(leaves)
    for at in range(len(tiles)):
        tile = tiles[at]
        for first in range(0, len(leaves), _TILE_TREES):
            for row in range(leaves.shape[1]):
                total = load(out[row], at) if first else full(0)
                for step in range(_TILE_TREES):  # A fixed count lets this loop be unrolled.
                    tree = first + step
                    if tree < len(leaves):
                        total += load(tile, tree * n_leaves + leaves[np.uint64(tree), row])
                store(out[row], at, total)


@kernel
def _add_by_column(
    leaves: np.ndarray, table: np.ndarray, players: np.ndarray, out: np.ndarray
) -> None:
    for tree in range(len(leaves)):
        for level in range(players.shape[1]):
            column = players[tree, level]
            for row in range(leaves.shape[1]):
                entry, total = table[tree, leaves[tree, row], level], out[row, column]
                for k in range(len(total)):
                    total[k] += entry[k]


@kernel
def _shapley_table(
    values: np.ndarray, cover: np.ndarray, players: np.ndarray, out: np.ndarray
) -> None:
    """Compute interventional Shapley values: splits outside a coalition follow a training row.

    A column that is split on at several levels is one player, and is credited at the first.
    """
    count, width = values.shape[1:]
    bits, first = np.empty(MAX_DEPTH, np.int64), np.empty(MAX_DEPTH, np.int64)
    absent, payoff = np.empty(count, np.float32), np.empty((count, width), np.float32)
    for tree in range(len(values)):
        n_players = 0
        for level in range(players.shape[1]):
            player = 0
            while player < n_players and players[tree, first[player]] != players[tree, level]:
                player += 1
            if player == n_players:
                bits[player], first[player], n_players = 0, level, n_players + 1
            bits[player] |= 1 << level
        for coalition in range(1 << n_players):
            mask = size = 0
            for player in range(n_players):
                if coalition >> player & 1:
                    mask, size = mask | bits[player], size + 1
            absent[:], payoff[:] = 0, 0
            for leaf in range(count):
                absent[leaf & ~mask] += cover[tree, leaf]
            for leaf in range(count):
                for k in range(width):
                    payoff[leaf & mask, k] += absent[leaf & ~mask] * values[tree, leaf, k]
            for player in range(n_players):
                inside = coalition >> player & 1
                weight = _COALITIONS[n_players, size - inside] * np.float32(2 * inside - 1)
                for leaf in range(count):
                    for k in range(width):
                        out[tree, leaf, first[player], k] += weight * payoff[leaf & mask, k]


@record("split_features thresholds values cover")
class Forest:
    """Trees of one depth. Bit i of a leaf is set if level i's feature is above its threshold."""

    #: (trees, depth) each.
    split_features: np.ndarray
    thresholds: np.ndarray
    #: (trees, leaves, width)
    values: np.ndarray
    #: (trees, leaves): each leaf's share of the training rows.
    cover: np.ndarray

    def fits(self, n_features: int, width: int) -> bool:
        trees, depth = self.split_features.shape
        return (
            depth <= MAX_DEPTH
            and (self.thresholds.shape, self.cover.shape) == ((trees, depth), (trees, 1 << depth))
            and self.values.shape == (trees, 1 << depth, width)
            and 0 <= self.split_features.min() <= self.split_features.max() < n_features
        )

    def without(self, dropped: np.ndarray, signs: np.ndarray) -> "Forest":
        """Return a copy without the splits on the `dropped` features, given as a mask.

        The two leaves of such a split are merged into the left one, with their mean value by
        cover. The level keeps its place, as a split on a kept feature that sends every row left.
        The values are then made monotone again in the features that have `signs`.
        """
        gone, leaves = dropped[self.split_features], np.arange(self.cover.shape[1])
        sums = np.dstack([self.values * self.cover[..., None], self.cover])
        for level, trees in enumerate(gone.T):
            is_left = (leaves >> level & 1 == 0)[:, None]
            sums[trees] = (sums[trees] + sums[trees][:, leaves ^ (1 << level)]) * is_left
        features = np.where(gone, int(dropped.argmin()), self.split_features)
        thresholds = np.where(gone, np.finfo(np.float32).max, self.thresholds)
        values = sums[..., :-1] / np.maximum(sums[..., -1:], 1e-30)
        signs = signs[self.split_features] * ~gone
        for tree in np.flatnonzero(signs.any(axis=1)):
            make_monotone(values[tree, :, 0], sums[tree, :, -1], signs[tree])
        return Forest(features, thresholds, values, sums[..., -1].copy())

    @cached_property
    def _used(self) -> tuple[np.ndarray, np.ndarray]:
        used, places = np.unique(self.split_features, return_inverse=True)
        return used, places.reshape(self.split_features.shape)

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """(trees, n): each row's leaf in each tree."""
        used, split_features = self._used
        columns = np.ascontiguousarray(features.take(used, 1).T, np.float32)
        leaves = np.zeros((len(split_features), len(features)), np.uint8)
        _find_leaves(columns, split_features, self.thresholds, leaves)
        return leaves

    @cached_property
    def _tiles(self) -> np.ndarray:
        return tiled(self.values.reshape(-1, self.values.shape[2]).T)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """(n, width): the sum of the values of each row's leaves."""
        return look_up(features, self)

    def shapley_table(self, owners: np.ndarray) -> np.ndarray:
        """(trees, leaves, depth, width): what each level's column adds to a row in each leaf."""
        depth, width = self.split_features.shape[1], self.values.shape[2]
        table = np.zeros((*self.cover.shape, depth, width), np.float32)
        _shapley_table(self.values, self.cover, owners[self.split_features], table)
        return table

    def add_shapley(
        self, features: np.ndarray, table: np.ndarray, owners: np.ndarray, out: np.ndarray
    ) -> None:
        """Add each row's Shapley values to `out`, of shape (n, columns, width)."""
        players = owners[self.split_features]
        for start in range(0, len(features), _SHAPLEY_ROWS):
            tile = slice(start, start + _SHAPLEY_ROWS)
            _add_by_column(self.leaves(features[tile]), table, players, out[tile])


@singledispatch
def look_up(features: Any, forest: Forest) -> np.ndarray:
    """Compute `Forest.logits`, in float32. ONNX export has its own version."""
    sums = np.empty((len(features), len(forest._tiles) * WIDTH), np.float32)
    for start in range(0, len(features), _TILE_ROWS):
        tile = slice(start, start + _TILE_ROWS)
        _add_leaves(forest.leaves(features[tile]), forest._tiles, sums[tile])
    return sums[:, : forest.values.shape[2]]


def joined(forests: list[Forest]) -> Forest:
    """Return one forest whose logits are the sum of these forests'. It has no cover.

    A look-up costs the same at any depth, so shallow trees are stacked into trees of `MAX_DEPTH`.
    """
    parts, leaves = [], np.arange(1 << MAX_DEPTH)
    for forest in forests:
        count, depth = forest.split_features.shape
        stacked = MAX_DEPTH // depth
        # Trees with values of zero fill the last stack, and levels of no effect fill each one.
        trees, levels = [(0, -count % stacked), (0, 0)], [(0, 0), (0, MAX_DEPTH % depth)]
        features, thresholds = (
            np.pad(np.pad(splits, trees).reshape(-1, stacked * depth), levels)
            for splits in (forest.split_features, forest.thresholds)
        )
        padded, mask = np.pad(forest.values, [*trees, (0, 0)]), (1 << depth) - 1
        values = sum(padded[k::stacked, leaves >> k * depth & mask] for k in range(stacked))
        parts.append((features, thresholds, values))
    features, thresholds, values = map(np.vstack, zip(*parts, strict=True))
    return Forest(features, thresholds, values, np.empty(0))
