"""A column profile for a model that was saved without one, as all of version 1 were."""

import numpy as np

from crsom.data.encoding import Encoding
from crsom.monitoring.profile import ColumnCounts, Profile
from crsom.monitoring.ranges import LEVEL_ROOM

# A fence is this many standard deviations from the mean, which even long tails seldom pass.
_ROUGH_SPREADS = 50.0


def rough_profile(encoding: Encoding, n_rows: int) -> Profile:
    """What an encoding's own scales and shares say of the training rows."""
    columns, scaling, first = encoding.schema.columns, encoding.scaling, encoding.slots.starts[0]
    monitored = [at for at, column in enumerate(columns) if column.name not in encoding.ignored]
    ends, room = np.zeros((2, len(monitored))), np.full((2, len(monitored)), np.inf)
    gaps = np.ones(len(monitored))  # unless it is known to be less, so that no gap is an alarm
    missing = dict(zip(encoding.gapped, encoding.shares, strict=False))
    shares = encoding.shares[len(encoding.gapped) :]
    ticked = np.bincount(encoding.slots.indicated, shares, len(columns))
    for place, at in enumerate(monitored):
        if columns[at].monitored_levels:
            room[:, place] = LEVEL_ROOM
        elif scaling.limit and not scaling.constant[first[at]]:
            centre, factor, _ = scaling.terms[:, first[at]]
            ends[:, place], room[:, place] = centre, _ROUGH_SPREADS / factor
        if scaling.limit:
            gaps[place] = missing.get(first[at], 0) if columns[at].n_numbers else 1 - ticked[at]
    beyond, edges = np.zeros((3, len(monitored))), np.zeros((0, len(monitored)))
    training = ColumnCounts(n_rows, np.rint(gaps * n_rows), beyond, edges, np.zeros(0))
    # No column is strict, so novelty stays the distance alone, as it was in version 1.
    every = np.ones(len(monitored), bool)
    return Profile(monitored, every, ends, room, ~every, edges, training, 1.0)
