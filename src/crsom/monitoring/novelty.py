"""Novelty: an outlier score for each row. It is the largest of three scores:

    distance  = distance to the winner / `UnitCounts.reach`
    range     = log₂(1 + the largest excess among the strict columns), where a cell's
                excess = max((low − value) / lower margin, (value − high) / upper margin, 0)
    emptiness = 2 (share of the used columns that are missing − emptiest) / (1 − emptiest)

Each passes 1 at its own limit: the distance that few new rows exceed, a column's fence, and
halfway from the emptiest training rows to a row with nothing in it.
"""

import numpy as np

from crsom.data.rows import Rows
from crsom.monitoring.profile import Profile
from crsom.monitoring.values import LARGEST, MonitoredValues
from crsom.schema import Schema


def novelty(
    distance: np.ndarray, reach: float, profile: Profile, schema: Schema, rows: Rows
) -> np.ndarray:
    """Return the novelty (n,) of parsed `rows`, given each one's `distance` from its winner."""
    scores, values = distance / reach, MonitoredValues(schema, profile.monitored, rows)
    for span in rows.spans():
        scores[span] = np.maximum(scores[span], cell_novelty(profile, values.of(rows.read(span))))
    return scores


def cell_novelty(profile: Profile, values: np.ndarray) -> np.ndarray:
    """Return the larger of the range and emptiness scores (n,), from rows' monitored `values`.

    The ONNX export traces this function, so it must stay plain NumPy.
    """
    (low, high), (lower_margin, upper_margin) = profile.ends, profile.margins
    with np.errstate(over="ignore"):
        excess = np.fmax((low - values) / lower_margin, (values - high) / upper_margin)
    largest = np.fmax.reduce(excess, axis=1, where=profile.strict, initial=0)
    range_score = np.log2(1 + np.minimum(largest, LARGEST))
    missing = np.count_nonzero(np.isnan(values) & profile.used, axis=1) / profile.used.sum()
    emptiness = 2 * (missing - profile.emptiest) / max(1 - profile.emptiest, 1e-9)
    return np.maximum(range_score, emptiness)
