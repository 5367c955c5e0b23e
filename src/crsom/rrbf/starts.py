"""Where prototypes start, which the papers do not say and which decides the map's layout."""

import math

import numpy as np

from crsom.lattice.batch_rule import ordering_rounds, widest_bandwidth
from crsom.lattice.grid import Grid
from crsom.lattice.prototypes import pca_prototypes

#: The choices for the `start` setting, which `RestrictedNetwork` describes.
STARTS = ("huddled", "ordered", "origin", "spread")

# If prototypes start outside the rows, only those that the error attracts come to win any, and the
# rest are left as empty margins between classes. So a "huddled" start lies this many standard
# deviations below the rows' mean, and is this many wide.
_HUDDLE_OFFSET, _HUDDLE_WIDTH = 1.2, 2e-4
# An "origin" start has just enough noise to break ties between units.
_ORIGIN_WIDTH = 0.02
# An "ordered" start is a rough batch map, trained for this many rounds and down to this bandwidth.
_ORDERING_ROUNDS, _ORDERED_BANDWIDTH = 8, 2.0


def first_prototypes(
    start: str, grid: Grid, sample: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return prototypes for a map that will read rows like `sample`. Labels play no part."""
    if start == "ordered":
        prototypes = pca_prototypes(grid, sample)
        bandwidths = widest_bandwidth(grid), min(widest_bandwidth(grid), _ORDERED_BANDWIDTH)
        *_, last = ordering_rounds(grid, prototypes, sample, bandwidths, _ORDERING_ROUNDS, rng)
        return last[0]
    noise = rng.uniform(-1, 1, (grid.n_units, sample.shape[1])).astype(np.float32)
    if start == "origin":
        return _ORIGIN_WIDTH * noise
    # Uniform noise on ±√3 has a standard deviation of 1.
    spreads = math.sqrt(3) * noise if start == "spread" else _HUDDLE_WIDTH * noise - _HUDDLE_OFFSET
    return sample.mean(axis=0) + spreads * sample.std(axis=0)
