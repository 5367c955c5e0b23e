"""Reading the one number a cell by which each column is watched. Its kind says which number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crsom.data.rows import Block, Rows
from crsom.schema import Schema
from crsom.schema.kinds.number import Number

#: Larger gauges, infinity included, count as this, so that their differences are still floats.
LARGEST = 1e300
# Up to this many cells are copied whole in less time than pandas takes to pick columns.
_FEW_CELLS = 10_000


class MonitoredValues:
    """For the columns at the positions `monitored`, in some parsed `rows`."""

    def __init__(self, schema: Schema, monitored: Sequence[int], rows: Rows) -> None:
        self.columns = [schema.columns[at] for at in monitored]
        places = schema.find(rows.names, schema.names) if rows.names is not None else None
        self._places = [places[at] for at in monitored] if places else list(monitored)
        self._is_plain = schema.is_plain and -1 not in self._places

    def of(self, block: Block) -> np.ndarray:
        """(rows, watched) floats. A gap is NaN, and so is all of a column that is not there."""
        if isinstance(block, pd.DataFrame) and self._is_plain and block.size <= _FEW_CELLS:
            block = cells if (cells := block.to_numpy()).dtype.kind in "biuf" else block
        if isinstance(block, np.ndarray):
            gauges = block.take(self._places, axis=1).astype(np.float64, copy=False)
        else:
            gauges = self._of_frame(block)
        return np.maximum(np.minimum(gauges, LARGEST, out=gauges), -LARGEST, out=gauges)

    def _of_frame(self, frame: pd.DataFrame) -> np.ndarray:
        gauges, dtypes = np.full((len(frame), len(self.columns)), np.nan), frame.dtypes.tolist()
        plain, sources = [], []
        for at, (column, place) in enumerate(zip(self.columns, self._places, strict=True)):
            if place >= 0 and type(column) is not Number:
                gauges[:, at] = column.monitored_values(frame.iloc[:, place])
            elif place >= 0 and dtypes[place].kind in "biuf":
                plain.append(at)
                sources.append(place)
        if plain:  # all at once, as there may be thousands
            gauges[:, plain] = frame.take(sources, axis=1).to_numpy(np.float64, na_value=np.nan)
        return gauges

    def level_counts(self, block: Block) -> np.ndarray:
        """How many rows have each level of each column that has levels, one after another."""
        counts = [np.zeros(0, np.int64)]
        for column, place in zip(self.columns, self._places, strict=True):
            if column.monitored_levels:
                assert isinstance(block, pd.DataFrame)
                counts.append(column.level_counts(block.iloc[:, place]))
        return np.concatenate(counts)
