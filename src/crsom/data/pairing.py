"""Keeping each row of a distributed table with its own target, weight and group.

A Dask shuffle, as in a merge, leaves rows in another order each time that it runs. So a table and
its columns must come from one run: from one graph, computed once. Optimised apart, as Dask does by
default, each would get a shuffle of its own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crsom.data import distributed
from crsom.data.distributed import Partitions, task
from crsom.data.interchange import as_array
from crsom.data.rows import is_distributed
from crsom.errors import InputError, import_extra


def paired(table: Any, columns: Mapping[str, Any]) -> tuple[Partitions, list[list[Any]]]:
    """The table's blocks, and each of `columns` (local, distributed or None) cut to match them.

    They match only in tasks that are run together.
    """
    distributed.check_table(table)
    given = {name: _lazy(own) for name, own in columns.items() if own is not None}
    own, *others = Partitions.of_each([table, *given.values()], optimised=False)
    if not len(own):
        raise InputError("The table is empty.")
    cut = dict.fromkeys(columns, [None] * len(own.blocks))
    shuffles, *theirs = distributed.shuffles(own.blocks, *(other.blocks for other in others))
    for name, other, behind in zip(given, others, theirs, strict=True):
        if len(other) != len(own):
            raise InputError(f"{name} has {len(other)} entries for {len(own)} rows.")
        if behind != shuffles:
            raise InputError(
                f"X and {name} do not come from the same Dask shuffle, so their rows may be in "
                "different orders. Pass columns of one Dask DataFrame, or persist it first."
            )
        cut[name] = _cut(other, own.sizes)
    return own, list(cut.values())


def _lazy(column: Any) -> Any:
    if is_distributed(column):
        return column
    return import_extra("dask.array", "dask").from_array(as_array(column), chunks=-1)


def _cut(column: Partitions, sizes: list[int]) -> list[Any]:
    """The same rows, in blocks of these `sizes`."""
    if column.sizes == sizes:
        return column.blocks
    edges, blocks = np.cumsum([0, *column.sizes]), []
    for stop, size in zip(np.cumsum(sizes).tolist(), sizes, strict=True):
        first, last = np.searchsorted(edges, [stop - size, stop - 1], side="right") - 1
        start = stop - size - int(edges[first])
        blocks.append(task(_run_of, column.blocks[first : last + 1], start, size))
    return blocks


def _run_of(blocks: list[Any], start: int, size: int) -> np.ndarray:
    parts = [np.asarray(block) for block in blocks]
    parts[0] = parts[0][start:]
    parts[-1] = parts[-1][: size - sum(map(len, parts[:-1]))]
    return np.concatenate(parts)
