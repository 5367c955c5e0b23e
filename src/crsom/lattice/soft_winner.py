"""The soft winner, a = softmax(−γ ‖z − w_j‖²), and the position that it gives a row."""

import numpy as np

from crsom.lattice.grid import Grid
from crsom.lattice.search import lowest
from crsom.runtime.compiled import kernel
from crsom.runtime.simd import exp

#: A position is at most this far from its winner's centre. It thus stays inside the cell, and the
#: colour under a row is its winner's.
CELL_REACH = 0.49
#: With this `blur`, a point among evenly spaced prototypes gets its true position in the cell.
BLUR = 0.45


@kernel
def softmin_in_place(scores: np.ndarray, bias: np.ndarray, winners: np.ndarray) -> None:
    """Overwrite `scores` with softmax(−(scores + bias)), shifted by the winner's for stability."""
    for row in range(scores.shape[0]):
        score = scores[row]
        best, total = score[winners[row]] + bias[winners[row]], scores.dtype.type(0)
        for unit in range(len(score)):
            score[unit] = exp(best - (score[unit] + bias[unit]))
            total += score[unit]
        for unit in range(len(score)):
            score[unit] /= total


def forward(
    prototypes: np.ndarray, points: np.ndarray, sharpness: float
) -> tuple[np.ndarray, np.ndarray]:
    """The activation a, of shape (n, units), and the winners."""
    scores = (-2 * sharpness * points) @ prototypes.T
    return softmin(scores, sharpness * np.vecdot(prototypes, prototypes, dtype=scores.dtype))


def softmin(scores: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrite `scores` with softmax(−(scores + bias)), and return them with the winners."""
    winners = np.empty(len(scores), np.intp)
    lowest(scores, bias, winners)
    softmin_in_place(scores, bias, winners)
    return scores, winners


def position(
    grid: Grid, prototypes: np.ndarray, points: np.ndarray, winners: np.ndarray, blur: float
) -> np.ndarray:
    """(n, 2): the softmax-weighted mean position of each winner and the units around it.

    The temperature is relative to the distances to those units' prototypes, so that rows spread
    over a cell equally in the dense and the sparse parts of a map.
    """
    candidates = np.column_stack([winners, grid.around[winners]])
    exists, excess = candidates >= 0, np.empty(candidates.shape, points.dtype)
    for slot, units in enumerate(candidates.T):
        offsets = prototypes[units] - points
        excess[:, slot] = np.vecdot(offsets, offsets)
    excess = np.maximum(excess - excess[:, :1], 0) * exists
    mean_excess = excess.sum(axis=1, keepdims=True) / (exists.sum(axis=1, keepdims=True) - 1)
    shares = np.exp(-excess / (blur * mean_excess + 1e-30)) * exists
    centres = grid.coordinates[winners]
    steps = grid.offset(centres[:, None], grid.coordinates[candidates])
    step = np.einsum("nk,nkd->nd", shares, steps) / shares.sum(axis=1, keepdims=True)
    length = np.linalg.norm(step, ord=2 if grid.hexagonal else np.inf, axis=1, keepdims=True)
    return (centres + step * CELL_REACH / np.maximum(length, CELL_REACH)).astype(points.dtype)
