"""The soft winner, a = softmax(−γ ‖z − w_j‖²), and the position that it gives a row."""

import numpy as np

from crsom.lattice.grid import Grid
from crsom.lattice.search import lowest
from crsom.runtime.compiled import kernel
from crsom.runtime.simd import exp

# A position stays inside its winner's cell, so that the colour under a row is its winner's.
CELL_REACH = 0.49
#: With this, a point on an even lattice of prototypes gets its true place in the cell.
BLUR = 0.45


@kernel
def _softmin(scores: np.ndarray, bias: np.ndarray, winners: np.ndarray) -> None:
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
    activation = (-2 * sharpness * points) @ prototypes.T
    bias = sharpness * np.vecdot(prototypes, prototypes, dtype=activation.dtype)
    winners = np.empty(len(points), np.intp)
    lowest(activation, bias, winners)
    _softmin(activation, bias, winners)
    return activation, winners


def position(
    grid: Grid, prototypes: np.ndarray, points: np.ndarray, winners: np.ndarray, blur: float
) -> np.ndarray:
    """(n, 2): the mean place of each winner and the units around it, weighted by nearness.

    Nearness is relative to the gaps between those prototypes, so that rows spread over a cell
    alike in the dense and the sparse parts of a map.
    """
    near = np.column_stack([winners, grid.around[winners]])
    real, further = near >= 0, np.empty(near.shape, points.dtype)
    for slot, units in enumerate(near.T):
        gaps = prototypes[units] - points
        further[:, slot] = np.vecdot(gaps, gaps)
    further = np.maximum(further - further[:, :1], 0) * real
    usual = further.sum(axis=1, keepdims=True) / (real.sum(axis=1, keepdims=True) - 1)
    shares = np.exp(-further / (blur * usual + 1e-30)) * real
    centres = grid.coordinates[winners]
    steps = grid.offset(centres[:, None], grid.coordinates[near])
    step = np.einsum("nk,nkd->nd", shares, steps) / shares.sum(axis=1, keepdims=True)
    reach = np.linalg.norm(step, ord=2 if grid.hexagonal else np.inf, axis=1, keepdims=True)
    return (centres + step * CELL_REACH / np.maximum(reach, CELL_REACH)).astype(points.dtype)
