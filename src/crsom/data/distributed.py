"""Rows that live in a Dask array or DataFrame, worked on where they are.

Everything here goes through `dask.compute` and `dask.persist`, so it runs on the user's current
client. Every task can be run again from the table's own graph, so a lost worker only costs time.
"""

import math
import operator
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, sample_size
from crsom.errors import InputError, import_extra
from crsom.runtime.threads import serial_blas

# `total` adds this many results in each task, so that no worker has to hold them all.
_FAN_IN = 8


def _dask(module: str = "dask") -> Any:
    return import_extra(module, "dask")


def task(function: Callable[..., Any], *arguments: Any, outputs: int | None = None) -> Any:
    """Make a delayed call of `function`. Lists among the arguments may hold other tasks."""
    return _dask().delayed(function, nout=outputs)(*arguments)


def shared(value: Any) -> Any:
    """Wrap `value` so that it is sent to the cluster once, however many tasks use it."""
    return _dask().delayed(value, traverse=False)


def compute(*tasks: Any) -> tuple[Any, ...]:
    """Run tasks, and bring their results to this process."""
    return _dask().compute(*tasks)


def _serially(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` with BLAS held to one thread, so that every worker rounds alike."""
    with serial_blas:
        return function(*arguments)


def serial_task(function: Callable[..., Any], *tasks: Any) -> Any:
    """Make a task that runs `function` where the results of `tasks` are held."""
    return task(_serially, shared(function), *tasks)


def call(function: Callable[..., Any], *tasks: Any) -> Any:
    """Run a `serial_task`, and bring its result here."""
    return compute(serial_task(function, *tasks))[0]


def persist(tasks: Sequence[Any]) -> list[Any]:
    """Run tasks, and keep their results on the workers."""
    return list(_dask().persist(*tasks))


def total(tasks: Sequence[Any]) -> Any:
    """Make a task that sums the results of `tasks`, by a tree reduction."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [task(reduce, operator.add, list(tasks[at : at + _FAN_IN])) for at in starts]
    return tasks[0]


def worker_count() -> int:
    """Count the current client's workers. With no client, the count is 1."""
    try:
        return max(len(_dask("distributed").get_client().nthreads()), 1)
    except ValueError:
        return 1


def join(blocks: Sequence[Any]) -> Any:
    """Concatenate blocks of rows, which are all arrays or all DataFrames."""
    if not isinstance(blocks[0], pd.DataFrame):
        return np.concatenate(blocks)
    # pandas turns categories into plain values unless every block has the same levels.
    dtypes = (item for block in blocks for item in block.dtypes.items())
    typed = {name: "category" for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)}
    return pd.concat(blocks, ignore_index=True).astype(typed)


def _is_array(collection: Any) -> bool:
    return not hasattr(collection, "divisions")


def check_table(table: Any) -> None:
    if table.ndim != 2:
        raise InputError(f"Expected a 2D table, but this Dask one has {table.ndim} dimensions.")


def _blocks(collection: Any, optimised: bool = True) -> list[Any]:
    """Split a Dask collection into delayed blocks of whole rows."""
    if not _is_array(collection):
        return list(collection.to_delayed(optimize_graph=optimised))
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=optimised).ravel())


def shuffles(*tables: list[Any]) -> list[set[Any]]:
    """For each list of blocks, find the upstream shuffles that leave rows in no fixed order.

    These are Dask's disk and peer-to-peer shuffles. Each is identified by its barrier task.
    """
    graph = task(list, [block for blocks in tables for block in blocks]).__dask_graph__()
    barriers = {key for key in graph if "barrier-" in str(key)}
    if not barriers:
        return [set() for _ in tables]
    cull = partial(_dask("dask.optimization").cull, dict(graph))
    # An array that is rechunked from peer to peer has a barrier too, but keeps its order.
    return [
        {key for key in barriers.intersection(needs) if "rechunk-transfer" not in str(needs[key])}
        for _, needs in (cull([block.key for block in blocks]) for blocks in tables)
    ]


def _sample(block: Any, share: float) -> Any:
    return Rows.of(block).sample(max(round(share * len(block)), 1))


def _gathered(blocks: Sequence[Any], kinds: Any) -> Rows:
    return Rows.of(join(blocks)).parsed(kinds)


@dataclass(frozen=True)
class Partitions:
    """A Dask table's delayed blocks of rows and their lengths, leaving out the empty blocks."""

    blocks: list[Any]
    sizes: list[int]
    width: int

    @classmethod
    def of(cls, table: Any) -> "Partitions":
        return cls.of_each(table)[0]

    @classmethod
    def of_each(cls, table: Any, *columns: Any, optimised: bool = True) -> list["Partitions"]:
        """Partition a table and some other collections, counting all their rows in one pass."""
        check_table(table)
        each_blocks, lengths = [], []
        for whole in (collections := (table, *columns)):
            each_blocks.append(blocks := _blocks(whole, optimised))
            known = _is_array(whole) and not np.isnan(whole.shape[0])
            lengths.append(list(whole.chunks[0]) if known else [task(len, b) for b in blocks])
        each_sizes = compute(*lengths)
        if not any(each_sizes[0]):
            raise InputError("The table is empty.")
        return [
            cls(list(compress(blocks, sizes)), [*filter(None, sizes)], math.prod(whole.shape[1:]))
            for whole, blocks, sizes in zip(collections, each_blocks, each_sizes, strict=True)
        ]

    def __len__(self) -> int:
        return sum(self.sizes)

    def sample(self, kinds: Any) -> Any:
        """Make a task that gathers a sample from every block, as parsed `Rows` on one worker."""
        share = sample_size(self.width) / len(self)
        return task(_gathered, [task(_sample, block, share) for block in self.blocks], kinds)


def _on_block(function: Callable[[Any], Any], block: Any, metas: list[np.ndarray]) -> list[Any]:
    """Apply `function` to a block. `metas` are empty arrays of its results' types and shapes."""
    if not len(block):
        return metas
    parts = result if isinstance(result := function(block), tuple) else (result,)
    return [part.astype(meta.dtype, copy=False) for part, meta in zip(parts, metas, strict=True)]


def over_blocks(table: Any, function: Callable[[Any], Any], example: Any) -> Any:
    """Apply `function` lazily to each block, giving a Dask array, or a tuple if `example` is one.

    `example` is a result of `function`, which shows its types and shapes. An array could not be
    matched to the rows of a DataFrame that a shuffle leaves in no fixed order, so for such a table
    the result is a Series or DataFrame with the table's index.
    """
    check_table(table)
    metas = [part[:0] for part in (example if isinstance(example, tuple) else (example,))]
    # Copy the function, or later changes to its model would alter results not yet computed.
    frozen, blocks = pickle.loads(_dask("cloudpickle").dumps(function)), _blocks(table)
    if not _is_array(table) and shuffles(blocks)[0]:
        results = _as_frames(table, frozen, metas)
    else:
        sizes = table.chunks[0] if _is_array(table) else [np.nan] * len(blocks)
        work = shared(frozen)
        tasks = [task(_on_block, work, block, metas) for block in blocks]
        results = [_as_array([t[at] for t in tasks], sizes, meta) for at, meta in enumerate(metas)]
    return tuple(results) if isinstance(example, tuple) else results[0]


def _as_array(blocks: list[Any], sizes: Sequence[float], meta: np.ndarray) -> Any:
    """Join delayed blocks of these lengths into one Dask array."""
    da, pairs = _dask("dask.array"), zip(blocks, sizes, strict=True)
    parts = [da.from_delayed(block, (size, *meta.shape[1:]), meta=meta) for block, size in pairs]
    return da.concatenate(parts)


def _as_frames(table: Any, function: Any, metas: list[np.ndarray]) -> list[Any]:
    """Compute all the results as the columns of one Dask DataFrame, and then split them apart."""

    def framed(block: pd.DataFrame) -> pd.DataFrame:
        parts = zip(_on_block(function, block, metas), widths, strict=True)
        frames = [pd.DataFrame(part.reshape(len(block), width)) for part, width in parts]
        return pd.concat(frames, axis=1, ignore_index=True).set_axis(block.index)

    widths = [math.prod(meta.shape[1:]) for meta in metas]
    whole, results, start = table.map_partitions(framed, meta=framed(table._meta)), [], 0
    for meta, width in zip(metas, widths, strict=True):
        places = list(range(start, start := start + width))
        part = whole[places].rename(columns=dict(zip(places, range(width), strict=True)))
        results.append(part[0] if meta.ndim == 1 else part)
    return results
