"""Tables from other libraries, and from plain Python, as pandas' frames or NumPy's arrays."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError, import_extra


def as_pandas(table: Any) -> pd.DataFrame | None:
    """Anything with named columns as a DataFrame, and None for anything else."""
    if isinstance(table, np.ndarray):
        return pd.DataFrame(table) if table.dtype.names else None
    records = isinstance(table, list | tuple) and table and isinstance(table[0], Mapping)
    if records or (isinstance(table, Mapping) and not hasattr(table, "shape") and not _own(table)):
        try:
            return pd.DataFrame(list(table) if records else dict(table))
        except (TypeError, ValueError) as error:
            raise InputError(f"These mappings do not make a table: {error}.") from error
    if hasattr(table, "collect_schema") and not hasattr(table, "shape"):  # a lazy frame
        table = table.collect()
    if hasattr(table, "iter_columns") and not find_spec("pyarrow"):  # Polars converts with that
        return pd.DataFrame({column.name: _from_polars(column) for column in table.iter_columns()})
    if _own(table):
        frame = table.to_pandas()
    elif hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
        frame = import_extra("pyarrow", "parquet").table(table).to_pandas()
    elif hasattr(table, "__dataframe__"):
        frame = pd.api.interchange.from_dataframe(table)
    else:
        return None
    return frame if isinstance(frame, pd.DataFrame) else None


def _own(table: Any) -> bool:
    return hasattr(table, "to_pandas")


def _from_polars(column: Any) -> Any:
    kind = str(column.dtype)
    if kind.startswith("Enum"):
        return pd.Categorical(column.to_list(), list(column.dtype.categories), ordered=True)
    if kind.startswith("Categorical"):
        return pd.Categorical(column.to_list())
    return column.to_list() if column.dtype.is_nested() else column.to_numpy()


def with_gaps(table: Any) -> Any:
    """A masked array or nested lists as an array in which a gap is still a gap."""
    if isinstance(table, np.ma.MaskedArray):
        cells = table.data if table.dtype.kind in "biuf" else table.data.astype(object)
        return np.where(np.ma.getmaskarray(table), np.nan, cells)
    # Beside text, NumPy would make text of numbers, and "nan" of NaN.
    if isinstance(table, list | tuple) and (cells := np.asarray(table)).dtype.kind == "U":
        return np.array(table, object)
    return cells if isinstance(table, list | tuple) else table


def as_array(column: Any) -> np.ndarray:
    """A list becomes objects, since NumPy would turn the NaN in ["a", nan] into the text "nan"."""
    return np.asarray(column, object if isinstance(column, list | tuple) else None)
