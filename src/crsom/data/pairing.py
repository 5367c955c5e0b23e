"""Keeping each row of a Dask table paired with its target, weight and group.

A Dask shuffle, as in a merge, leaves rows in a different order each time that it runs. So a table
and its columns must come from one graph that is computed once. If they were optimised separately,
as Dask does by default, each would get a separate shuffle.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crsom.data.distributed import Partitions, shuffles, task
from crsom.data.interchange import as_array
from crsom.data.rows import is_distributed
from crsom.errors import InputError, import_extra


def paired(table: Any, columns: Mapping[str, Any]) -> tuple[Partitions, list[list[Any]]]:
    """Partition the table, and cut each of `columns` (local, Dask or None) into matching blocks.

    The blocks match row for row only in tasks that are computed together.
    """
    lazy = {name: _lazy(column) for name, column in columns.items() if column is not None}
    rows, *others = Partitions.of_each(table, *lazy.values(), optimised=False)
    blocks = dict.fromkeys(columns, [None] * len(rows.blocks))
    table_shuffles, *other_shuffles = shuffles(rows.blocks, *(other.blocks for other in others))
    for name, column, column_shuffles in zip(lazy, others, other_shuffles, strict=True):
        if len(column) != len(rows):
            raise InputError(f"{name} has {len(column)} entries for {len(rows)} rows.")
        if column_shuffles != table_shuffles:
            raise InputError(
                f"X and {name} do not come from the same Dask shuffle, so their rows may be in "
                "different orders. Pass columns of one Dask DataFrame, or persist it first."
            )
        blocks[name] = _rechunk(column, rows.sizes)
    return rows, list(blocks.values())


def _lazy(column: Any) -> Any:
    if is_distributed(column):
        return column
    return import_extra("dask.array", "dask").from_array(as_array(column), chunks=-1)


def _rechunk(column: Partitions, sizes: list[int]) -> list[Any]:
    """Cut the column's rows into delayed blocks of these `sizes`."""
    if column.sizes == sizes:
        return column.blocks
    edges, blocks = np.cumsum([0, *column.sizes]), []
    for stop, size in zip(np.cumsum(sizes).tolist(), sizes, strict=True):
        first, last = np.searchsorted(edges, [stop - size, stop - 1], side="right") - 1
        start = stop - size - int(edges[first])
        blocks.append(task(_slice_across, column.blocks[first : last + 1], start, size))
    return blocks


def _slice_across(blocks: list[Any], start: int, size: int) -> np.ndarray:
    """Take `size` rows from consecutive blocks, beginning at row `start` of the first."""
    parts = [np.asarray(block) for block in blocks]
    parts[0] = parts[0][start:]
    parts[-1] = parts[-1][: size - sum(map(len, parts[:-1]))]
    return np.concatenate(parts)
