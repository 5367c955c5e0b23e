"""The rows and cells that a page holds. No cell is rounded: a long table gives fewer rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.data.sample import Sample
from crsom.study.findings import Study
from crsom.views.framing import Framing
from crsom.views.packing import pack
from crsom.views.written import spelling

MOST_COLUMNS = 5_000
# The room for rows in a file of 10 MB, and what a row takes besides its cells: its place and
# prediction, and at most each of its contributions.
_ROOM, _ROW_BYTES, _CONTRIBUTION_BYTES = 9_500_000, 19, 1.9
# A row's cells are weighed on about this many cells, and this many rows at least.
_WEIGHED_CELLS, _FEWEST_ROWS = 100_000, 200


@dataclass(frozen=True)
class Extract:
    #: Sorted positions among the study's rows.
    index: np.ndarray
    cells: Sample
    #: The same rows as the user gave them, as far as that is known.
    written: pd.DataFrame

    @classmethod
    def of(cls, study: Study, framing: Framing, *, with_rows: bool) -> Self:
        """Without rows on the page, they are only those from which its means are taken."""
        if not with_rows:
            return cls(study.rows.sample, _cells(study, framing, study.rows.sample), pd.DataFrame())
        index = study.rows.sample
        few = max(_WEIGHED_CELLS // study.rows.tables[0].width, _FEWEST_ROWS)
        if len(index) > few:
            weighed = cls._at(study, framing, index[sample_positions(len(index), few)])
            each = weighed._size() / few + _ROW_BYTES
            each += _CONTRIBUTION_BYTES * weighed.cells.used.sum() * study.predicts
            index = _fewer(study, index, max(int(_ROOM / each), _FEWEST_ROWS))
        listed = suspects(study)[: len(index) // 4] if len(index) < study.rows.total else index
        # Suspects take the place of other rows, so that the page stays within its size.
        if added := len(np.setdiff1d(listed, index)):
            index = np.union1d(_fewer(study, index, len(index) - added), listed)
        return cls._at(study, framing, index)

    @classmethod
    def _at(cls, study: Study, framing: Framing, index: np.ndarray) -> Self:
        parts = [
            pd.DataFrame(index=at) if source is None else source(at)
            for source, at in zip(framing.sources, by_table(study, index), strict=False)
            if len(at)
        ]
        if len(parts) > 1 and not parts[0].dtypes.equals(parts[1].dtypes):
            # Joining them would turn one table's whole numbers into floats.
            shared = parts[0].columns.intersection(parts[1].columns)
            parts = [part[shared].astype(object) for part in parts]
        written = pd.concat(parts) if parts else pd.DataFrame()
        return cls(index, _cells(study, framing, index), written)

    def spelled(self, series: dict[str, Any]) -> dict[str, Any]:
        """One of the user's columns, with how its cells were written."""
        if series["name"] not in self.written:
            return series
        return series | {"written": spelling(self.written[series["name"]], series)}

    def _size(self) -> int:
        cells = self.cells
        columns = [
            {
                "name": name,
                "kind": kind,
                "values": cells.values[:, at],
                "levels": cells.levels.get(at),
            }
            for at, (name, kind) in enumerate(zip(cells.names, cells.kinds, strict=True))
        ]
        return len(pack([self.spelled(column) | {"name": 0} for column in columns]))


def suspects(study: Study) -> np.ndarray:
    """The rows whose labels look wrong, the most suspect first."""
    flagged = np.flatnonzero(study.evaluation.suspect)
    return flagged[np.argsort(-study.evaluation.suspicion[flagged], kind="stable")]


def candidates(study: Study) -> np.ndarray:
    """Every row that a page might hold."""
    if len(study.rows.sample) == study.rows.total:
        return study.rows.sample
    return np.union1d(study.rows.sample, suspects(study)[: len(study.rows.sample) // 4])


def by_table(study: Study, index: np.ndarray) -> list[np.ndarray]:
    """Sorted positions among the study's rows, as positions within each of its tables."""
    return [index[index < study.rows.count], index[index >= study.rows.count] - study.rows.count][
        : len(study.rows.tables)
    ]


def _fewer(study: Study, index: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of these rows, of which the rows in question get at least half."""
    first, rest = index[index < study.rows.count], index[index >= study.rows.count]
    first = first[sample_positions(len(first), max(most // 2, most - len(rest)))]
    return np.concatenate([first, rest[sample_positions(len(rest), max(most - len(first), 1))]])


def _cells(study: Study, framing: Framing, index: np.ndarray) -> Sample:
    surplus = [] if framing.image_shape else study.relevance.index[MOST_COLUMNS:]
    return study.rows.cells(index, set(surplus) - {framing.id_column})
