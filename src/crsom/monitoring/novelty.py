"""How unlike the training rows a row is. Its novelty is the largest of three parts:

    remoteness  = distance to the winner / reach
    strangeness = log₂(1 + the largest excess), over the strict columns, where a cell's
                  excess = max((low − gauge) / room below, (gauge − high) / room above, 0)
    emptiness   = 2 (share of the read columns that are gaps − emptiest) / (1 − emptiest)

Each passes 1 at its own limit: the distance that few fresh rows exceed, a column's fence, and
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
    """(n,): the novelty of parsed `rows` that lie at this `distance` from their winners."""
    scores, values = distance / reach, MonitoredValues(schema, profile.monitored, rows)
    for span in rows.spans():
        scores[span] = np.maximum(scores[span], of_cells(profile, values.of(rows.take(span))))
    return scores


def of_cells(profile: Profile, gauges: np.ndarray) -> np.ndarray:
    """(n,): the parts that need no map. An export traces this, so it stays plain NumPy."""
    return np.maximum(_strangeness(profile, gauges), _emptiness(profile, gauges))


def _strangeness(profile: Profile, gauges: np.ndarray) -> np.ndarray:
    (low, high), (room_below, room_above) = profile.ends, profile.room
    with np.errstate(over="ignore"):
        excess = np.fmax((low - gauges) / room_below, (gauges - high) / room_above)
    largest = np.fmax.reduce(excess, axis=1, where=profile.strict, initial=0)
    return np.log2(1 + np.minimum(largest, LARGEST))


def _emptiness(profile: Profile, gauges: np.ndarray) -> np.ndarray:
    gaps = np.count_nonzero(np.isnan(gauges) & profile.read, axis=1) / profile.read.sum()
    return 2 * (gaps - profile.emptiest) / max(1 - profile.emptiest, 1e-9)
