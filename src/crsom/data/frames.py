"""Rows as the user gave them, and new tables that are made of their cells."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows


def source_frame(rows: Rows) -> pd.DataFrame:
    """The rows with their cells as the user gave them."""
    if rows.source is None:
        return pd.DataFrame(rows.take(slice(0, len(rows))))
    return rows.source if rows.index is None else rows.source.iloc[rows.index]


def stacked(frame: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """One table above the other. A categorical column stays so, with the first one's codes."""
    kinds: dict[Any, Any] = {}
    for name, column in frame.select_dtypes("category").items():
        extra = pd.Index(other[name].dropna().unique().tolist()).difference(column.cat.categories)
        kinds[name] = column.cat.add_categories(extra).dtype
    return pd.concat([frame.astype(kinds), other.astype(kinds)], ignore_index=True)


def mixed(frame: pd.DataFrame, sources: np.ndarray) -> pd.DataFrame:
    """A table whose cells come from the rows `sources` (columns, n) of another, with its dtypes."""
    index = pd.RangeIndex(sources.shape[1])
    columns = (
        column.take(rows).set_axis(index)
        for (_, column), rows in zip(frame.items(), sources, strict=True)
    )
    return pd.concat(columns, axis=1)
