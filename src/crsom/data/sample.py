"""Rows in the user's columns and units, as one float matrix, for a report's statistics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows

# A column that the model ignores is free text, not a category, beyond this many distinct values.
_MOST_IGNORED_LEVELS = 50
# Dates are counted from here. Whole seconds keep subtraction from overflowing for distant dates.
_EPOCH = pd.Timestamp(0).as_unit("s")


def as_frame(rows: Rows, index: np.ndarray, encoding: Encoding) -> pd.DataFrame:
    """Read some rows as a DataFrame, under the column names by which the model knows them."""
    frame = pd.DataFrame(rows.take(index))
    by_name = rows.names is not None and encoding.schema.named
    return frame.set_axis(frame.columns.map(str) if by_name else encoding.schema.names, axis=1)


@dataclass(frozen=True)
class Sample:
    """Some parsed rows, in memory. Each column's kind follows from the type of its values."""

    names: list[str]
    #: "number", "date", "category" or "text".
    kinds: list[str]
    #: (columns,): whether the model reads each column.
    used: np.ndarray
    #: (n, columns): numbers, dates in seconds, or positions among `levels`; NaN if missing.
    values: np.ndarray
    #: The spellings in each category or text column, by its position.
    levels: dict[int, list[str]]

    @classmethod
    def of(cls, frame: pd.DataFrame, encoding: Encoding) -> "Sample":
        names, model_kinds = list(frame.columns), encoding.kinds
        used = np.array([model_kinds.get(name, "ignored") != "ignored" for name in names])
        # Numeric columns are copied all at once. Unused booleans are shown as categories.
        dtypes = np.array([dtype.kind for dtype in frame.dtypes])
        plain = np.isin(dtypes, [*"iuf"]) | (used & (dtypes == "b"))
        values = np.empty(frame.shape, order="F")
        values[:, plain] = frame.loc[:, plain].to_numpy(np.float64, na_value=np.nan)
        # A float would change the last digits of a long identifier, so that is kept as text.
        plain[plain & ~used] = ~(np.abs(values[:, plain & ~used]) > 2**53).any(axis=0)
        kinds, levels = ["number"] * len(names), {}
        for at in np.flatnonzero(~plain).tolist():
            column = frame.iloc[:, at]
            if column.dtype.kind in "mM":
                kinds[at] = "date" if column.dtype.kind == "M" else "number"
                since = column.dt.tz_localize(None) - _EPOCH if kinds[at] == "date" else column
                values[:, at] = since.dt.total_seconds()
                continue
            spelled = column.astype("string")
            codes, words = pd.factorize(spelled.mask(spelled.str.strip() == ""), sort=True)
            values[:, at], levels[at] = np.where(codes < 0, np.nan, codes), words.tolist()
            few = len(words) <= min(_MOST_IGNORED_LEVELS, len(frame) / 2)
            is_text = model_kinds[names[at]] == "text" if used[at] else not few
            kinds[at] = "text" if is_text else "category"
        return cls(names, kinds, used, values, levels)

    def spell(self, at: int, values: Any) -> Any:
        """Convert one column's `values` back to the numbers, dates or categories they stand for."""
        if at in self.levels:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            return np.array([*self.levels[at], None], object)[codes]
        return pd.to_datetime(np.round(values), unit="s") if self.kinds[at] == "date" else values
