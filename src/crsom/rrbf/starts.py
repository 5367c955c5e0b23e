"""Where prototypes start, which the papers do not say and which decides the map's layout."""

import math

import numpy as np

from crsom.lattice.batch_rule import ordering_rounds, widest_size
from crsom.lattice.grid import Grid
from crsom.lattice.prototypes import flat_sheet

STARTS = ("huddled", "ordered", "origin", "spread")

# From outside the rows, only the units that the error attracts come to win any, and the rest are
# left as margins. So a huddle lies this many spreads below the rows' mean, and is this wide.
_HUDDLE_OFFSET, _HUDDLE_WIDTH = 1.2, 2e-4
_ORIGIN_WIDTH = 0.02
_ORDERING_ROUNDS, _ORDERED_SIZE = 8, 2.0


def first_prototypes(
    start: str, grid: Grid, sample: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(units, dimensions) for a map that reads rows like `sample`. Labels play no part."""
    if start == "ordered":
        prototypes = flat_sheet(grid, sample)
        sizes = widest_size(grid), min(widest_size(grid), _ORDERED_SIZE)
        for moved, _ in ordering_rounds(grid, prototypes, sample, sizes, _ORDERING_ROUNDS, rng):
            prototypes = moved
        return prototypes
    noise = rng.uniform(-1, 1, (grid.n_units, sample.shape[1])).astype(np.float32)
    if start == "origin":
        return _ORIGIN_WIDTH * noise
    spreads = math.sqrt(3) * noise if start == "spread" else _HUDDLE_WIDTH * noise - _HUDDLE_OFFSET
    return sample.mean(axis=0) + spreads * sample.std(axis=0)
