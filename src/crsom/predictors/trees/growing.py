"""The kernels that grow a round of oblivious trees. A round is one call, which frees the GIL.

A `residual` is the loss's negative gradient at the logits. A `tree` has shape (2, depth): each
level's feature, and its cut, which is the last bin that goes to the left.
"""

from typing import NamedTuple

import numpy as np

from crsom.predictors.trees.binning import MAX_BINS
from crsom.predictors.trees.forest import MAX_DEPTH
from crsom.predictors.trees.isotonic import make_monotone
from crsom.runtime.compiled import kernel
from crsom.tasks.links import write_gradients

# A feature's past gains, by which it is chosen as a candidate, fade by this factor with each tree.
_GAIN_DECAY = 0.99
# Adding to one sum in row after row stalls the processor. So if a feature has few bins, each is cut
# into this many parts, to which the rows add in turn. It must be a power of two.
_BIN_PARTS = 8


class StageData(NamedTuple):
    """What stays the same through a stage."""

    #: (features, n), and how many bins each feature has.
    bins: np.ndarray
    n_bins: np.ndarray
    #: (features,): the signs that monotone constraints set, which need a single logit.
    signs: np.ndarray
    link: int
    encoded: np.ndarray
    weights: np.ndarray
    #: How many features, and about how many rows, a tree's splits are chosen on.
    n_candidates: int
    n_sampled: float
    #: (2n,): a pool of random numbers from 0 to 1, by which those rows are sampled.
    uniforms: np.ndarray
    learning_rate: np.float32
    #: The L2 penalty on a leaf's value.
    penalty: np.float32


class Draws(NamedTuple):
    """A round's random numbers. Each array has an entry for each tree."""

    #: The random projection that reduces several logits to one.
    directions: np.ndarray
    #: For each feature, a draw from the exponential distribution, for `_sample_features`.
    exponential_keys: np.ndarray
    #: The offset at which the tree reads the pool of `uniforms`.
    starts: np.ndarray


@kernel
def _best_split(
    bins: np.ndarray,
    leaf: np.ndarray,
    gradient_pairs: np.ndarray,
    n_bins: int,
    n_leaves: int,
    penalty: float,
    histogram: np.ndarray,
    sign: int,
) -> tuple[int, np.float32]:
    """Find one feature's best cut for all the leaves at once, and its score Σ G² / (H + penalty).

    For each bin, the `histogram` holds every leaf's sum of gradients, and then of Hessians. A leaf
    gains nothing from a split that goes against the feature's `sign`.
    """
    stride, parts = np.uint32(2 * n_leaves), np.uint32(_BIN_PARTS if n_bins <= _BIN_PARTS else 1)
    for slot in range(n_bins * parts * stride):
        histogram[slot] = 0
    for row in range(len(bins)):
        part = np.uint32(bins[row] * parts + (row & (parts - 1)))
        at = np.uint32(part * stride + leaf[row])
        histogram[at] += gradient_pairs[row, 0]
        histogram[at + np.uint32(n_leaves)] += gradient_pairs[row, 1]
    for later in range(1, n_bins * parts):
        below, cumulative = histogram[(later - 1) * stride :], histogram[later * stride :]
        for slot in range(stride):
            cumulative[slot] += below[slot]
    total, best, best_cut = histogram[(n_bins * parts - 1) * stride :], np.float32(-1), 0
    for cut in range(n_bins - 1):
        left, score = histogram[((cut + 1) * parts - 1) * stride :], np.float32(0)
        for slot in range(n_leaves):
            gradient, hessian = left[slot], left[n_leaves + slot]
            right, right_hessian = total[slot] - gradient, abs(total[n_leaves + slot] - hessian)
            of_left = gradient * gradient / (hessian + penalty)
            if (
                sign
                and sign * (right * (hessian + penalty) - gradient * (right_hessian + penalty)) < 0
            ):
                score += total[slot] * total[slot] / (hessian + right_hessian + penalty)
            else:
                score += of_left + right * right / (right_hessian + penalty)
        if score > best:
            best, best_cut = score, cut
    return best_cut, best


@kernel
def _sample_rows(
    stage: StageData, residual: np.ndarray, hessian: np.ndarray, direction: np.ndarray, start: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sample rows by the size of their gradients, as in CatBoost's minimal variance sampling.

    Returns their positions, and their gradients and Hessians (rows, 2), divided by the chance of
    being sampled. Several logits are first projected on one random `direction`, as in SketchBoost.
    """
    (count, width), weights, uniforms = residual.shape, stage.weights, stage.uniforms[start:]
    if width == 1:
        direction[0] = 1
    rows, pairs = np.empty(count, np.uint32), np.empty((count, 2), np.float32)
    sizes, total = np.empty(count, np.float32), np.float32(1e-20)
    for row in range(count):
        first = second = np.float32(0)
        for k in range(width):
            first += residual[row, k] * direction[k]
            second += hessian[row, k] * direction[k] * direction[k]
        pairs[row, 0], pairs[row, 1] = first * weights[row], second * weights[row]
        sizes[row] = np.sqrt(first * first + np.float32(0.1) * second * second) * weights[row]
        total += sizes[row]
    drawn, scale = 0, np.float32(stage.n_sampled) / total
    for row in range(count):  # Every row is written, and overwritten if not drawn: so no branch.
        chance, first, second = min(sizes[row] * scale, np.float32(1)), pairs[row, 0], pairs[row, 1]
        rows[drawn], pairs[drawn, 0], pairs[drawn, 1] = row, first / chance, second / chance
        drawn += uniforms[row] < chance
    return rows[:drawn], pairs[:drawn]


@kernel
def _choose_splits(
    stage: StageData,
    rows: np.ndarray,
    gradient_pairs: np.ndarray,
    candidates: np.ndarray,
    gain: np.ndarray,
    tree: np.ndarray,
    n_fixed: int,
) -> None:
    """Write the levels of `tree` after the first `n_fixed`, and add to their features' `gain`."""
    sampled, leaf = np.empty((len(candidates), len(rows)), np.uint8), np.zeros(len(rows), np.uint8)
    for place in range(len(candidates)):
        feature = stage.bins[candidates[place]]
        for row in range(len(rows)):
            sampled[place, row] = feature[rows[row]]
    squares = hessians = before = np.float32(1e-20)
    for row in range(len(rows)):
        squares += gradient_pairs[row, 0] * gradient_pairs[row, 0]
        hessians += gradient_pairs[row, 1]
    # Splitting one leaf by pure noise gains this much on average.
    noise_gain, histogram = squares / hessians, np.empty(MAX_BINS << MAX_DEPTH, np.float32)
    for level in range(n_fixed):
        for row in range(len(rows)):
            leaf[row] |= np.uint8(stage.bins[tree[0, level], rows[row]] > tree[1, level]) << level
    for level in range(n_fixed, tree.shape[1]):
        n_leaves, chosen, after = 1 << level, 0, np.float32(-np.inf)
        for place in range(len(candidates)):
            n_bins, sign = stage.n_bins[candidates[place]], stage.signs[candidates[place]]
            cut, score = _best_split(
                sampled[place],
                leaf,
                gradient_pairs,
                n_bins,
                n_leaves,
                stage.penalty,
                histogram,
                sign,
            )
            if score > after:
                chosen, after, tree[1, level] = place, score, cut
        tree[0, level] = candidates[chosen]
        gain[tree[0, level]] += max((after - before) / noise_gain - n_leaves, 0)
        before = after
        for row in range(len(rows)):
            leaf[row] |= np.uint8(sampled[chosen, row] > tree[1, level]) << level


@kernel
def _take_step(
    stage: StageData,
    tree: np.ndarray,
    residual: np.ndarray,
    hessian: np.ndarray,
    values: np.ndarray,
    cover: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Give each leaf its Newton step, from all the rows, and add it to the logits."""
    (count, width), bins, weights = logits.shape, stage.bins, stage.weights
    leaf, hessians = np.zeros(count, np.uint8), np.zeros(values.shape, np.float32)
    for level in range(tree.shape[1]):
        feature, cut, bit = bins[tree[0, level]], np.uint8(tree[1, level]), np.uint8(1 << level)
        for row in range(count):
            leaf[row] |= bit if feature[row] > cut else np.uint8(0)
    for row in range(count):
        cover[leaf[row]] += weights[row]
        for k in range(width):
            values[leaf[row], k] += residual[row, k] * weights[row]
            hessians[leaf[row], k] += hessian[row, k] * weights[row]
    for at in range(len(values)):
        for k in range(width):
            values[at, k] *= stage.learning_rate / (hessians[at, k] + stage.penalty)
    make_monotone(values[:, 0], hessians[:, 0], stage.signs[tree[0]])
    for row in range(count):
        for k in range(width):
            logits[row, k] += values[leaf[row], k]


@kernel
def _sample_features(gain: np.ndarray, keys: np.ndarray, candidates: np.ndarray) -> None:
    """Sample the `candidates` by weight, without replacement, from their exponential `keys`.

    Half of the weight is in proportion to the features' past gains, and half is even.
    """
    total = 1e-20
    for feature in range(len(gain)):
        total += gain[feature]
    for feature in range(len(gain)):
        keys[feature] /= gain[feature] / total + 1 / len(gain)
    for place in range(len(candidates)):
        first, least = 0, keys[0]
        for feature in range(len(gain)):
            if keys[feature] < least:
                first, least = feature, keys[feature]
        candidates[place], keys[first] = first, np.inf


@kernel
def grow(
    stage: StageData,
    draws: Draws,
    pair_splits: np.ndarray,
    gain: np.ndarray,
    logits: np.ndarray,
    trees: np.ndarray,
    values: np.ndarray,
    cover: np.ndarray,
) -> None:
    """Write the `trees` with their `values` and `cover`, and add them to the `logits`.

    If there are `pair_splits`, the trees take turns at those pairs of features. Each is a feature,
    its cut and its partner. A pair's tree keeps that cut and searches for the partner's, and its
    next tree does the reverse.
    """
    n_fixed = min(len(pair_splits), 1)
    residual, hessian = np.empty(logits.shape, np.float32), np.empty(logits.shape, np.float32)
    candidates = np.empty(1 if n_fixed else stage.n_candidates, np.int64)
    for at, tree in enumerate(trees):
        if n_fixed:
            pair = pair_splits[at % len(pair_splits)]
            tree[0, 0], tree[1, 0], candidates[0] = pair[0], pair[1], pair[2]
        else:
            _sample_features(gain, draws.exponential_keys[at], candidates)
        write_gradients(stage.link, logits, stage.encoded, residual, hessian)
        rows, pairs = _sample_rows(stage, residual, hessian, draws.directions[at], draws.starts[at])
        for feature in range(len(gain)):
            gain[feature] *= _GAIN_DECAY
        _choose_splits(stage, rows, pairs, candidates, gain, tree, n_fixed)
        if n_fixed:
            pair[0], pair[1], pair[2] = tree[0, 1], tree[1, 1], tree[0, 0]
        _take_step(stage, tree, residual, hessian, values[at], cover[at], logits)
