"""The semantic relevance index: equations 14 to 16 of the 2015 paper."""

from typing import Any

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows, block_size
from crsom.errors import InputError
from crsom.runtime.settings import check_number, generator
from crsom.tasks import UNLABELLED, Classes

# Distances are computed to this many rows at a time, from at most four times as many.
_TILE_ROWS = 1024


def semantic_relevance_index(
    X: Any,
    y: Any,
    positions: Any,
    *,
    squared: bool = False,
    scale: Any = None,
    sample: int | None = None,
    random_state: Any = 0,
) -> float:
    """How far apart a map puts classes, over how far it spreads each one. Higher is better.

    The numerator is the mean map distance from a row to its nearest row, in `X`, of each other
    class. The denominator is the mean map distance to its farthest row of the same class. The
    index is infinite when every class collapses onto a point of its own.

    Parameters
    ----------
    X : table of shape (n, columns)
    y : labels of shape (n,)
        Rows without a label are left out.
    positions : array of shape (n, 2)
        Where the rows lie on the map, which is taken to be flat.
    squared : bool
        Whether to average squared map distances.
    scale : None, "auto" or (low, high)
        As for the estimators. None takes numbers as they are; (0, 1) is min-max scaling.
    sample : int or None
        The exact index takes time quadratic in n. With `sample`, both means are over that many
        random rows, each still compared with all n.
    random_state : int, generator or None
        Chooses that sample.
    """
    rows, positions = Rows.of(X).parsed(), np.asarray(positions, np.float64)
    target = Classes.to_train(y, None, None, None)
    classes, codes = target.labels, target.encode(y, len(rows))
    if positions.ndim != 2 or len(positions) != len(rows):
        raise InputError(f"positions must have shape ({len(rows)}, 2), not {positions.shape}.")
    queried = np.flatnonzero(codes != UNLABELLED)
    if sample is not None:
        check_number("sample", sample, 1, whole=True)
        queried = np.sort(generator(random_state).permutation(queried)[:sample])
    encoding = Encoding.learn(rows, scale)
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    between, within, power = 0.0, 0.0, 2 if squared else 1
    # Blocks are large, since each one needs a pass over the whole table.
    for block in _blocks(queried, min(block_size(encoding.width), 4 * _TILE_ROWS)):
        points = encoding.encode(rows, block).astype(np.float64)
        for code, candidates in enumerate(members):
            same_class = codes[block] == code
            partners = _nearest_or_farthest(points, same_class, rows, encoding, candidates)
            distances = np.linalg.norm(positions[block] - positions[partners], axis=1) ** power
            within += distances[same_class].sum()
            between += distances[~same_class].sum() / (len(classes) - 1)
    return float(between / within) if within else np.inf if between else 0.0


def _blocks(index: np.ndarray, size: int) -> list[np.ndarray]:
    return [index[start : start + size] for start in range(0, len(index), size)]


def _nearest_or_farthest(
    points: np.ndarray, farthest: np.ndarray, rows: Rows, encoding: Encoding, among: np.ndarray
) -> np.ndarray:
    """Return each point's nearest of the rows `among`, or its farthest where `farthest` is set."""
    centre = points.mean(axis=0)  # Centring keeps the precision of columns far from zero.
    # One product gives ‖b‖² − 2 a·b. It is negated for the farthest, so that the least always wins.
    queries = np.column_stack([-2 * (points - centre), np.ones(len(points))])
    queries[farthest] *= -1
    least, best_rows = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    for tile in _blocks(among, min(block_size(encoding.width), _TILE_ROWS)):
        others = encoding.encode(rows, tile) - centre
        scores = queries @ np.column_stack([others, np.einsum("nd,nd->n", others, others)]).T
        best = scores.argmin(axis=1)
        score = scores[np.arange(len(points)), best]
        better = score < least
        least[better], best_rows[better] = score[better], tile[best[better]]
    return best_rows
