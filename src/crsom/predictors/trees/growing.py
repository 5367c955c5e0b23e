"""The kernels that grow a round of oblivious trees. A round is one call, which frees the GIL."""

from typing import NamedTuple

import numpy as np

from crsom.predictors.trees.binning import MOST_BINS
from crsom.predictors.trees.forest import DEEPEST
from crsom.runtime.compiled import kernel
from crsom.tasks.links import write_gradients

# A feature's past gains, by which it is chosen as a candidate, fade by this factor with each tree.
_GAIN_DECAY = 0.99


class StageData(NamedTuple):
    """What stays the same through a stage."""

    #: (features, n), and how many bins each feature has.
    bins: np.ndarray
    n_bins: np.ndarray
    link: int
    encoded: np.ndarray
    weights: np.ndarray
    n_candidates: int
    #: How many rows a tree's questions are chosen on, and (2n,) random numbers to draw them by.
    wanted: float
    uniforms: np.ndarray
    rate: np.float32
    penalty: np.float32


class Draws(NamedTuple):
    """A round's random numbers. Each has an entry for each tree."""

    directions: np.ndarray
    #: For each feature, an exponential wait. Those that are over first are the candidates.
    exponential_keys: np.ndarray
    #: Places in the `uniforms`.
    starts: np.ndarray


@kernel
def _best_split(
    bins: np.ndarray,
    leaf: np.ndarray,
    gradient_pairs: np.ndarray,
    n_bins: int,
    n_leaves: int,
    penalty: float,
    sums: np.ndarray,
) -> tuple[int, np.float32]:
    """The bin after which to cut all the leaves, and the score Σ G² / (H + penalty) of doing so."""
    stride = np.uint32(2 * n_leaves)
    sums[: n_bins * stride] = 0
    for row in range(len(bins)):
        at = np.uint32(bins[row]) * stride + np.uint32(leaf[row])
        sums[at] += gradient_pairs[row, 0]
        sums[at + np.uint32(n_leaves)] += gradient_pairs[row, 1]
    for cut in range(1, n_bins):
        below, own = sums[(cut - 1) * stride :], sums[cut * stride :]
        for slot in range(stride):
            own[slot] += below[slot]
    total, best, best_cut = sums[(n_bins - 1) * stride :], np.float32(-1), 0
    for cut in range(n_bins - 1):
        left, score = sums[cut * stride :], np.float32(0)
        for slot in range(n_leaves):
            gradient, hessian = left[slot], left[n_leaves + slot]
            rest, rest_hessian = total[slot] - gradient, total[n_leaves + slot] - hessian
            score += gradient * gradient / (hessian + penalty) + rest * rest / (
                abs(rest_hessian) + penalty
            )
        if score > best:
            best, best_cut = score, cut
    return best_cut, best


@kernel
def _draw_rows(
    residual: np.ndarray,
    hessian: np.ndarray,
    weights: np.ndarray,
    direction: np.ndarray,
    wanted: float,
    uniforms: np.ndarray,
    rows: np.ndarray,
    gradient_pairs: np.ndarray,
) -> int:
    """Draw about `wanted` rows by the size of their gradients, and weigh them back.

    Several logits are first reduced to one, along a random `direction` (as in SketchBoost).
    """
    count, width = residual.shape
    if width == 1:
        direction[0] = 1
    sizes, total = np.empty(count, np.float32), np.float32(1e-20)
    for row in range(count):
        first = second = np.float32(0)
        for k in range(width):
            first += residual[row, k] * direction[k]
            second += hessian[row, k] * direction[k] * direction[k]
        gradient_pairs[row, 0], gradient_pairs[row, 1] = (
            first * weights[row],
            second * weights[row],
        )
        sizes[row] = np.sqrt(first * first + np.float32(0.1) * second * second) * weights[row]
        total += sizes[row]
    drawn, scale = 0, np.float32(wanted) / total
    for row in range(count):
        chance = min(sizes[row] * scale, np.float32(1))
        first, second = gradient_pairs[row, 0], gradient_pairs[row, 1]
        rows[drawn], gradient_pairs[drawn, 0], gradient_pairs[drawn, 1] = (
            row,
            first / chance,
            second / chance,
        )
        drawn += uniforms[row] < chance
    return drawn


@kernel
def _choose_splits(
    bins: np.ndarray,
    n_bins: np.ndarray,
    rows: np.ndarray,
    gradient_pairs: np.ndarray,
    candidates: np.ndarray,
    penalty: float,
    gain: np.ndarray,
    tree: np.ndarray,
    given: int,
) -> None:
    """Write to `tree` the feature and cut of each level after the `given`, and add to `gain`."""
    own, leaf = np.empty((len(candidates), len(rows)), np.uint8), np.zeros(len(rows), np.uint8)
    for place in range(len(candidates)):
        feature = bins[candidates[place]]
        for row in range(len(rows)):
            own[place, row] = feature[rows[row]]
    squares = hessians = before = np.float32(1e-20)
    for row in range(len(rows)):
        squares, hessians = squares + gradient_pairs[row, 0] ** 2, hessians + gradient_pairs[row, 1]
    luck, sums = squares / hessians, np.empty(MOST_BINS << DEEPEST, np.float32)
    for level in range(given):
        for row in range(len(rows)):
            leaf[row] |= np.uint8(bins[tree[0, level], rows[row]] > tree[1, level]) << level
    for level in range(given, tree.shape[1]):
        n_leaves, chosen, after = 1 << level, 0, np.float32(-np.inf)
        for place in range(len(candidates)):
            count = n_bins[candidates[place]]
            cut, score = _best_split(
                own[place], leaf, gradient_pairs, count, 1 << level, penalty, sums
            )
            if score > after:
                chosen, after, tree[1, level] = place, score, cut
        tree[0, level] = candidates[chosen]
        gain[tree[0, level]] += max((after - before) / luck - n_leaves, 0)
        before = after
        for row in range(len(rows)):
            leaf[row] |= np.uint8(own[chosen, row] > tree[1, level]) << level


@kernel
def _take_step(
    bins: np.ndarray,
    tree: np.ndarray,
    residual: np.ndarray,
    hessian: np.ndarray,
    weights: np.ndarray,
    rate: float,
    penalty: float,
    values: np.ndarray,
    cover: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Give each leaf its Newton step, from all the rows, and add it to the logits."""
    count, width = logits.shape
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
            values[at, k] *= rate / (hessians[at, k] + penalty)
    for row in range(count):
        for k in range(width):
            logits[row, k] += values[leaf[row], k]


@kernel
def _draw_candidates(
    gain: np.ndarray, exponential_keys: np.ndarray, candidates: np.ndarray
) -> None:
    """Sample features without replacement, half by their past gains and half evenly."""
    total = 1e-20
    for own in gain:
        total += own
    for feature in range(len(gain)):
        exponential_keys[feature] /= gain[feature] / total + 1 / len(gain)
    for place in range(len(candidates)):
        first, least = 0, exponential_keys[0]
        for feature in range(len(gain)):
            if exponential_keys[feature] < least:
                first, least = feature, exponential_keys[feature]
        candidates[place], exponential_keys[first] = first, np.inf


@kernel
def grow(
    problem: StageData,
    draws: Draws,
    pair_splits: np.ndarray,
    gain: np.ndarray,
    logits: np.ndarray,
    trees: np.ndarray,
    values: np.ndarray,
    cover: np.ndarray,
) -> None:
    """Write the `trees` with their `values` and `cover`, and add them to the `logits`.

    Any `pair_splits` are pairs of features to keep to, each as a feature, its cut and its partner.
    A pair's tree keeps that cut and seeks the other, and its next tree does the reverse.
    """
    bins, weights, penalty = problem.bins, problem.weights, problem.penalty
    given = min(len(pair_splits), 1)
    residual, hessian = np.empty(logits.shape, np.float32), np.empty(logits.shape, np.float32)
    rows, gradient_pairs = np.empty(len(logits), np.uint32), np.empty((len(logits), 2), np.float32)
    candidates = np.empty(1 if given else problem.n_candidates, np.int64)
    for at in range(len(trees)):
        tree, turn = trees[at], at % max(len(pair_splits), 1)
        if given:
            tree[0, 0], tree[1, 0], candidates[0] = (
                pair_splits[turn, 0],
                pair_splits[turn, 1],
                pair_splits[turn, 2],
            )
        else:
            _draw_candidates(gain, draws.exponential_keys[at], candidates)
        write_gradients(problem.link, logits, problem.encoded, residual, hessian)
        direction = draws.directions[at]
        uniforms = problem.uniforms[draws.starts[at] :]
        n = _draw_rows(
            residual, hessian, weights, direction, problem.wanted, uniforms, rows, gradient_pairs
        )
        for feature in range(len(gain)):
            gain[feature] *= _GAIN_DECAY
        _choose_splits(
            bins,
            problem.n_bins,
            rows[:n],
            gradient_pairs,
            candidates,
            penalty,
            gain,
            tree,
            given,
        )
        if given:
            pair_splits[turn, 0], pair_splits[turn, 1], pair_splits[turn, 2] = (
                tree[0, 1],
                tree[1, 1],
                tree[0, 0],
            )
        _take_step(
            bins,
            tree,
            residual,
            hessian,
            weights,
            problem.rate,
            penalty,
            values[at],
            cover[at],
            logits,
        )
