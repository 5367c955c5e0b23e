"""Converting tables from other libraries, and from plain Python, to pandas or NumPy."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError, import_extra, listing


def as_pandas(table: Any) -> pd.DataFrame | None:
    """Convert anything with named columns to a DataFrame. Anything else gives None."""
    if isinstance(table, np.ndarray):
        return pd.DataFrame(table) if table.dtype.names else None
    records = isinstance(table, list | tuple) and table and isinstance(table[0], Mapping)
    # An xarray Dataset and a SciPy DOK matrix are mappings too, but not of names to columns.
    is_mapping = isinstance(table, Mapping) and not hasattr(table, "shape")
    if records or (is_mapping and not hasattr(table, "to_pandas")):
        try:
            return pd.DataFrame(list(table) if records else dict(table))
        except (TypeError, ValueError) as error:
            raise InputError(f"These mappings do not make a table: {error}.") from error
    if hasattr(table, "collect_schema") and not hasattr(table, "shape"):  # A Polars LazyFrame.
        table = table.collect()
    if hasattr(table, "iter_columns") and not find_spec("pyarrow"):  # Polars' to_pandas needs it.
        return pd.DataFrame({column.name: _from_polars(column) for column in table.iter_columns()})
    if hasattr(table, "to_pandas"):
        frame = table.to_pandas()
    elif hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
        frame = import_extra("pyarrow", "parquet").table(table).to_pandas()
    elif hasattr(table, "__dataframe__"):
        frame = pd.api.interchange.from_dataframe(table)
    else:
        return None
    return frame if isinstance(frame, pd.DataFrame) else None


def _from_polars(column: Any) -> Any:
    """Convert a Polars column to something that pandas accepts, without using pyarrow."""
    kind = str(column.dtype)
    if kind.startswith("Enum"):
        return pd.Categorical(column.to_list(), list(column.dtype.categories), ordered=True)
    if kind.startswith("Categorical"):
        return pd.Categorical(column.to_list())
    return column.to_list() if column.dtype.is_nested() else column.to_numpy()


def with_gaps(table: Any) -> Any:
    """Convert a masked array or nested lists to an array in which missing cells are NaN."""
    if isinstance(table, np.ma.MaskedArray):
        cells = table.data if table.dtype.kind in "biuf" else table.data.astype(object)
        return np.where(np.ma.getmaskarray(table), np.nan, cells)
    if not isinstance(table, list | tuple):
        return table
    # If any cell is text, NumPy would turn numbers into text too, and NaN into "nan".
    return np.array(table, object) if (cells := np.asarray(table)).dtype.kind == "U" else cells


def as_array(column: Any) -> np.ndarray:
    """Convert a column to an array.

    A list becomes an array of objects, since NumPy would turn the NaN in ["a", nan] into "nan".
    """
    if fields := getattr(getattr(column, "dtype", None), "names", None):
        raise InputError(
            f"y must be one plain column, not a structured array of {listing(fields)}."
        )
    return np.asarray(column, object if isinstance(column, list | tuple) else None)
