"""A column profile for a model that was saved without one, as all of version 1 were."""

import numpy as np

from crsom.data.encoding import Encoding
from crsom.monitoring.profile import ColumnCounts, Profile
from crsom.monitoring.ranges import LEVEL_MARGIN

# A fence is this many standard deviations from the mean, which even long tails seldom pass.
_ROUGH_SPREADS = 50.0


def rough_profile(encoding: Encoding, n_rows: int) -> Profile:
    """Build a profile without distributions, from the scales and shares in an encoding."""
    columns, scaling, first = encoding.schema.columns, encoding.scaling, encoding.slots.starts[0]
    monitored = [at for at, column in enumerate(columns) if column.name not in encoding.ignored]
    ends, margins = np.zeros((2, len(monitored))), np.full((2, len(monitored)), np.inf)
    # Where the share of missing values is unknown, it is taken as 1, so that none raises an alarm.
    missing = np.ones(len(monitored))
    gap_shares = dict(zip(encoding.gapped, encoding.shares, strict=False))
    shares = encoding.shares[len(encoding.gapped) :]
    level_shares = np.bincount(encoding.slots.indicated, shares, len(columns))
    for position, at in enumerate(monitored):
        if columns[at].monitored_levels:
            margins[:, position] = LEVEL_MARGIN
        elif scaling.limit and not scaling.constant[first[at]]:
            centre, factor, _ = scaling.terms[:, first[at]]
            ends[:, position], margins[:, position] = centre, _ROUGH_SPREADS / factor
        if scaling.limit:
            is_number = columns[at].n_numbers
            missing[position] = gap_shares.get(first[at], 0) if is_number else 1 - level_shares[at]
    # Likewise every value is taken to be uninformative, which is the last row of `beyond`.
    beyond, edges = np.outer([0, 0, 0, n_rows], np.ones_like(missing)), ends[:0]
    training = ColumnCounts(n_rows, np.rint(missing * n_rows), beyond, edges, np.zeros(0))
    # No column is strict, so novelty stays the distance alone, as it was in version 1.
    used = np.ones(len(monitored), bool)
    return Profile(monitored, used, ends, margins, ~used, edges, training, 1.0)
