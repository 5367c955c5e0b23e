"""A model's checks on the columns of new rows, with those that it leans on first."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows, sample_positions
from crsom.errors import DataWarning
from crsom.monitoring.column_tests import Change, changes
from crsom.monitoring.profile import ColumnCounts, Profile

# A model leans on a column that has this share of its contributions, or half an even share.
_LEANED_ON = 0.03
# What is plainly broken shows in a few rows, so `predict` looks at no more rows and columns.
_GLANCED_ROWS, _GLANCED_COLUMNS = 256, 32
_NAMED = 3
REFIT = (
    "This model holds no distributions of its columns, so only plainly broken ones can be noticed. "
    "Fit it again to have them checked in full."
)


class DriftDetector:
    """Compares new rows with the training rows of a model that has this encoding and profile."""

    def __init__(
        self, encoding: Encoding, profile: Profile, importances: np.ndarray | None
    ) -> None:
        self._schema, self.profile = encoding.schema, profile
        read = np.array([name not in encoding.ignored for name in self._schema.names])
        #: (columns,): the shares of the contributions, or else even ones.
        self.importances = read / read.sum() if importances is None else importances

    @property
    def checked(self) -> np.ndarray:
        """(columns,): whether each is looked at."""
        return np.isin(np.arange(len(self._schema.columns)), self.profile.monitored)

    def tally(self, rows: Rows) -> ColumnCounts:
        return self.profile.tally(self._schema, rows)

    def changes(self, tally: ColumnCounts) -> list[Change]:
        """What has changed in the rows of this tally."""
        found = changes(self.profile, self._schema, tally, only_broken=not self.profile.is_detailed)
        return self._ranked(found)

    def faults(self, tally: ColumnCounts) -> list[Change]:
        """The columns that are mostly gaps or impossible cells, in one part of a table.

        A part of a sorted table has a distribution of its own, so that is left unjudged.
        """
        found = changes(self.profile, self._schema, tally, only_broken=True, shifts=False)
        return self._ranked(found)

    def table(self, rows: Rows) -> pd.DataFrame:
        """The result of `crsom.metrics.column_drift`, for rows that are already parsed."""
        names = self._schema.names
        found = {change.column: change for change in self.changes(self.tally(rows))}
        own = {str(name): name for name in rows.names} if rows.names is not None else {}
        table = pd.DataFrame(
            {
                "drifted": [name in found for name in names],
                "reason": [found[name].reason if name in found else "" for name in names],
                "broken": [name in found and found[name].broken for name in names],
                "importance": self.importances,
                "checked": self.checked,
            },
            pd.Index([own.get(name, name) for name in names], name="column"),
        )
        return table.sort_values(["drifted", "importance", "broken"], ascending=False)

    def warn(self, rows: Rows) -> None:
        """Give a `DataWarning` if a column that the model leans on is plainly broken."""
        if len(rows) > _GLANCED_ROWS:
            rows = rows.subset(sample_positions(len(rows), _GLANCED_ROWS))
        tally = self._leaned_on.tally(self._schema, rows)
        found = changes(self._leaned_on, self._schema, tally, only_broken=True)
        if found := self._ranked(found):
            told = [str(change) for change in found[:_NAMED]]
            told.append("Do not trust these predictions; crsom.metrics.column_drift tells more.")
            warnings.warn(" ".join(told), DataWarning, stacklevel=4)

    @cached_property
    def _leaned_on(self) -> Profile:
        shares = np.where(self.profile.read, self.importances[self.profile.monitored], -1)
        leading = np.argsort(-shares, kind="stable")[:_GLANCED_COLUMNS]
        least = min(_LEANED_ON, 0.5 / len(shares), shares.max())
        return self.profile.only(np.sort(leading[shares[leading] >= least]))

    def _ranked(self, found: list[Change]) -> list[Change]:
        if len(found) > 1:
            shares = dict(zip(self._schema.names, self.importances, strict=True))
            found.sort(key=lambda change: (-shares[change.column], not change.broken))
        return found
