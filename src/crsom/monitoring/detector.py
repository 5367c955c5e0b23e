"""The entry point to the column tests, which orders their results by importance to the model."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows, sample_positions
from crsom.errors import DataWarning
from crsom.monitoring.column_tests import Change, find_changes
from crsom.monitoring.profile import ColumnCounts, Profile
from crsom.monitoring.values import MonitoredValues

# A column is important from this share of the contributions, or half an even share if that is less.
_LEAST_IMPORTANCE = 0.03
# `predict` checks at most this many rows and columns. That keeps it fast, and a plainly broken
# column shows in a few rows.
_SCREENED_ROWS, _SCREENED_COLUMNS = 256, 32
# A warning names at most this many columns.
_MOST_NAMED = 3
#: What a user is told of a model whose profile is not detailed.
REFIT_ADVICE = (
    "This model holds no distributions of its columns, so only plainly broken ones can be noticed. "
    "Fit it again to have them checked in full."
)


class DriftDetector:
    """Compares new rows with a model's training rows. `Model.detector` makes one."""

    def __init__(
        self, encoding: Encoding, profile: Profile, importances: np.ndarray | None
    ) -> None:
        self.encoding, self.schema, self.profile = encoding, encoding.schema, profile
        used = np.array([name not in encoding.ignored for name in self.schema.names])
        #: (columns,): the shares of the contributions, or even shares if the model has none.
        self.importances = used / used.sum() if importances is None else importances

    def changes(self, counts: ColumnCounts, *, shifts: bool = True) -> list[Change]:
        """Return the changes in the rows that gave these `counts`, the most important first.

        With `shifts=False`, only columns that are broken by missing or impossible values count.
        """
        profile, only_broken = self.profile, not (shifts and self.profile.is_detailed)
        changes = find_changes(profile, self.schema, counts, only_broken=only_broken, shifts=shifts)
        return self._ranked(changes)

    def table(self, rows: Rows) -> pd.DataFrame:
        """Return the result of `crsom.metrics.column_drift`, for rows that are already parsed."""
        changes = {name: Change(name, "", False) for name in self.schema.names}
        for change in self.changes(self.profile.count(self.encoding, rows)):
            changes[change.column] = change
        # The user's own labels for the columns need not be text.
        labels = {str(name): name for name in rows.names} if rows.names is not None else {}
        index = pd.Index([labels.get(name, name) for name in changes], name="column")
        table = pd.DataFrame(changes.values(), index).drop(columns="column")
        table.insert(0, "drifted", table["reason"] != "")
        table["importance"] = self.importances
        table["checked"] = np.isin(np.arange(len(table)), self.profile.monitored)
        return table.sort_values(["drifted", "importance", "broken"], ascending=False)

    def warn(self, rows: Rows) -> None:
        """Give a `DataWarning` if an important column is plainly broken. `predict` calls this."""
        if len(rows) == 1 and self._is_sound(rows):
            return
        if len(rows) > _SCREENED_ROWS:
            rows = rows.subset(sample_positions(len(rows), _SCREENED_ROWS))
        counts = self._important.count(self.encoding, rows)
        if changes := find_changes(self._important, self.schema, counts, only_broken=True):
            named = " ".join(map(str, self._ranked(changes)[:_MOST_NAMED]))
            advice = "Do not trust these predictions; crsom.metrics.column_drift tells more."
            warnings.warn(f"{named} {advice}", DataWarning, stacklevel=4)

    def _is_sound(self, row: Rows) -> bool:
        """Whether a single row is sure to pass the tests, which take longer than predicting it."""
        reader = MonitoredValues(self.schema, self._important.monitored, row)
        (values,), (low, high, needs_value) = reader.of(row.read(slice(0, 1))), self._lone_limits
        is_outside = (values <= low) | (values > high)
        return not np.count_nonzero(is_outside | np.isnan(values) & needs_value)

    @cached_property
    def _lone_limits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The limits beyond which one value may break each important column, and whether a gap may.

        They are found by testing a row of extreme values, and a row of gaps.
        """
        profile = self._important
        names = [self.schema.names[at] for at in profile.monitored]

        def is_broken_by(value: float) -> np.ndarray:
            row = np.full((1, len(names)), value)
            counts = profile.count_values(row, np.zeros(len(names)), np.zeros(0))
            changes = find_changes(profile, self.schema, counts, only_broken=True)
            return np.isin(names, [change.column for change in changes])

        reach = np.where(is_broken_by(np.inf), profile.margins, np.inf)
        return profile.ends[0] - reach[0], profile.ends[1] + reach[1], is_broken_by(np.nan)

    @cached_property
    def _important(self) -> Profile:
        """The profile of the important columns alone. There is always at least one."""
        shares = np.where(self.profile.used, self.importances[self.profile.monitored], -1)
        leading = np.argsort(-shares, kind="stable")[:_SCREENED_COLUMNS]
        least = min(_LEAST_IMPORTANCE, 0.5 / len(shares), shares.max())
        return self.profile.only(np.sort(leading[shares[leading] >= least]))

    def _ranked(self, changes: list[Change]) -> list[Change]:
        shares = dict(zip(self.schema.names, self.importances, strict=True))
        return sorted(changes, key=lambda change: (-shares[change.column], not change.broken))
