"""Finding the distinct groups in a table: those that a valley in the density separates.

The rows are cut into cells by k-means, and each pair of cells is tested for unimodality along the
direction that best tells them apart, much as in ISO-SPLIT (Magland and Barnett, 2015). Cells with
no valley between them are joined. The null hypothesis is any density with one peak, so skewed,
correlated and uniform clouds stay whole. `benchmarks/unlabelled` measures the test's error rates.
"""

from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import vq

from crsom.clusters.districts import k_means

# The numbers of cells that are tried. Few cells suit small tables, and many suit uneven groups.
_CELL_COUNTS = 2, 3, 4, 5, 6, 8, 10, 12, 15
# A smaller cell could show no valley, and so would join every group to every other.
_FEWEST_ROWS = 8
# A valley's density must be below the first of these shares of the lower peak's. Other cells cut
# into the place where two meet, which leaves a waist even in a uniform cloud. So the share falls
# towards the second as the other cells come to hold all the rows.
_VALLEY_SHARES = 0.95, 0.75
# It must be lower by this many standard errors, which is p = 0.01 for one comparison.
_SIGNIFICANT_Z = 2.3
# The density is estimated at these positions, on a scale that puts the two cells' means at 0 and 1.
# A valley must lie at one of the inner ones. The Gaussian kernel has this bandwidth.
_POSITIONS, _INNER, _BANDWIDTH = np.linspace(-0.2, 1.2, 15), slice(4, -4), 0.14
# The standard error of the difference between the square roots of two sums of that kernel, whatever
# their size, if the rows arrive as a Poisson process.
_STANDARD_ERROR = 2**-0.75
# The discriminant's ridge penalty is this many times a row's mean squared length.
_RIDGE = 4.0


def dithered(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add noise of half each column's smallest step, which just fills the gaps between its values.

    Without it, every count, rating and category would have valleys of its own.
    """
    steps = np.diff(np.sort(points, axis=0), axis=0)
    smallest = steps.min(axis=0, where=steps > 0, initial=np.inf)
    return points + np.nan_to_num(smallest / 2, posinf=0) * rng.standard_normal(points.shape, "f4")


def distinct_groups(
    points: np.ndarray, noisy: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells' centres and each cell's group, for the cut that shows most groups.

    There are at `most` this many. `noisy` holds the same `points`, dithered. A table with no valley
    has one cell.
    """
    best = points[:1], np.zeros(1, np.intp)
    for count in (count for count in _CELL_COUNTS if count * _FEWEST_ROWS <= len(points)):
        centres = k_means(points, count, rng, starts=4)
        centres = centres[np.bincount(vq(points, centres)[0], None, len(centres)) >= _FEWEST_ROWS]
        if len(centres) <= best[1].max() + 1:
            continue
        cell = vq(points, centres)[0]
        pairs = combinations([noisy[cell == at] for at in range(len(centres))], 2)
        tree = linkage([max(valley_z(*pair, len(points)), 0) for pair in pairs], "single")
        n_groups = min(1 + np.count_nonzero(tree[:, 2] > _SIGNIFICANT_Z), most)
        if n_groups > best[1].max() + 1:
            best = centres, fcluster(tree, n_groups, "maxclust") - 1
    return best


def valley_z(first: np.ndarray, second: np.ndarray, n_rows: int) -> float:
    """The z-score of the deepest valley between two cells' rows, along their linear discriminant.

    Each row is projected by a ridge regression that left it out. Otherwise a few rows in many
    columns would always seem to be far apart. All the cells together have `n_rows`.
    """
    rows = np.concatenate([first, second], dtype=np.float64)
    rows -= rows.mean(axis=0)
    side = (np.arange(len(rows)) >= len(first)) - len(second) / len(rows)
    gram = rows.T @ rows
    solved = rows @ np.linalg.inv(gram + _RIDGE * gram.trace() / len(rows) * np.eye(len(gram)))
    leverage = np.vecdot(solved, rows)
    along = (solved @ (side @ rows) - leverage * side) / (1 - leverage)
    low, high = along[: len(first)].mean(), along[len(first) :].mean()
    if high <= low:
        return 0.0
    offsets = (along - low) / (high - low) - _POSITIONS[:, None]
    root = np.sqrt(np.exp(-0.5 * (offsets / _BANDWIDTH) ** 2).sum(axis=1))
    peak = np.minimum(np.maximum.accumulate(root), np.maximum.accumulate(root[::-1])[::-1])
    share = np.interp(n_rows - len(rows), (0, n_rows), _VALLEY_SHARES)
    return float((np.sqrt(share) * peak - root)[_INNER].max() / _STANDARD_ERROR)
