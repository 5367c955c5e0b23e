"""Tables from other libraries, and from plain Python, mean what a DataFrame does."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from crsom import InputError
from crsom.data.rows import Rows

CELLS = {"x": [1.5, None, 3.0, 4.0], "word": ["a", "b", None, "a"]}


def values(table):
    rows = Rows.of(table).parsed()
    frame = pd.DataFrame(rows.take(slice(None))).astype(object)
    return rows.schema.names, frame.where(frame.notna(), None).T.to_numpy().tolist()


def offering(protocol):
    """A table that offers nothing but this one method."""
    method = getattr(pytest.importorskip("pyarrow").table(CELLS), protocol)
    return type("Table", (), {protocol: staticmethod(method)})()


TABLES = {
    "lists by name": lambda: CELLS,
    "records": lambda: pd.DataFrame(CELLS).to_dict("records"),
    "a structured array": lambda: pd.DataFrame(CELLS).to_records(index=False),
    "Polars": lambda: pytest.importorskip("polars").DataFrame(CELLS),
    "lazy Polars": lambda: pytest.importorskip("polars").LazyFrame(CELLS),
    "Arrow": lambda: pytest.importorskip("pyarrow").table(CELLS),
    "an Arrow stream": lambda: offering("__arrow_c_stream__"),
    "the interchange protocol": lambda: offering("__dataframe__"),
    "xarray": lambda: pytest.importorskip("xarray").Dataset(pd.DataFrame(CELLS)),
}


@pytest.mark.filterwarnings("ignore:.*Interchange")
@pytest.mark.parametrize("kind", TABLES)
def test_named_columns_are_read_from_any_table(kind):
    assert values(TABLES[kind]()) == (list(CELLS), list(CELLS.values()))


def test_a_matrix_in_xarray_is_a_table():
    matrix = pytest.importorskip("xarray").DataArray([[1, 2], [3, 4]], {"n": [0, 1], "c": [*"ab"]})
    assert values(matrix) == (["a", "b"], [[1, 3], [2, 4]])


def test_gaps_survive_in_mixed_lists_and_masked_arrays():
    assert values([[1.5, "a"], [np.nan, "b"], [3, np.nan], [4, "a"]])[1] == list(CELLS.values())
    assert values(np.ma.masked_equal([[1, -9], [3, 4]], -9))[1] == [[1, 3], [None, 4]]


def test_uneven_columns_are_refused():
    with pytest.raises(InputError, match="do not make a table"):
        Rows.of({"a": [1, 2], "b": [1]})


def test_polars_needs_no_pyarrow():
    pytest.importorskip("polars")
    code = """
import sys; sys.modules["pyarrow"] = None
import datetime, polars as pl
from crsom.data.rows import Rows
table = pl.DataFrame({"n": [1, None], "code": ["1.1", "1.10"], "word": ["a", None]})
table = table.with_columns(tags=pl.Series([[1], []]))
table = table.with_columns(pl.col("code").cast(pl.Categorical), day=datetime.date(2024, 2, 3))
print(*(column.kind for column in Rows.of(table).parsed().schema.columns))
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert printed.stdout.split() == ["number", "category", "category", "id", "date"], (
        printed.stderr
    )
