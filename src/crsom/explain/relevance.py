"""How strong a pattern each column makes across the map."""

import numpy as np

from crsom.lattice.grid import Grid
from crsom.lattice.unit_summaries import sums


def pattern(grid: Grid, winner: np.ndarray, features: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each owner of `features`, the share of its variance that the place on the map explains.

    Places are blocks of the map with several rows each, and the share is adjusted for their number.
    """
    side = int(np.clip(np.sqrt(len(winner) / 8), 2, 8))
    block = np.minimum(grid.coordinates[winner] / grid.period * side, side - 1).astype(int)
    centred = features - features.mean(axis=0)
    totals, counts = sums(block @ [1, side], side**2, centred)
    total = np.bincount(owners, np.einsum("nf,nf->f", centred, centred))
    within = total - np.bincount(owners, (totals**2 / np.maximum(counts, 1)).sum(axis=0))
    freedom = (len(winner) - 1) / max(len(winner) - int(np.count_nonzero(counts[:, 0])), 1)
    return np.clip(1 - freedom * within / np.maximum(total, 1e-30), 0, 1) * (total > 1e-30)
