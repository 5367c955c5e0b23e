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

from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.errors import InputError, import_extra
from crsom.runtime.threads import serial_blas

_FAN_IN = 8


def _dask(module: str = "dask") -> Any:
    return import_extra(module, "dask")


def task(function: Callable[..., Any], *arguments: Any, outputs: int | None = None) -> Any:
    """A call to be made on a worker. Lists among the arguments may hold other tasks."""
    return _dask().delayed(function, nout=outputs)(*arguments)


def shared(value: Any) -> Any:
    """`value` as an argument of many tasks, sent to the cluster once."""
    return _dask().delayed(value, traverse=False)


def compute(*tasks: Any) -> tuple[Any, ...]:
    """Run tasks, and bring their results to this process."""
    return _dask().compute(*tasks)


def _serially(function: Callable[..., Any], *arguments: Any) -> Any:
    with serial_blas:
        return function(*arguments)


def call(function: Callable[..., Any], *tasks: Any) -> Any:
    """Run `function` where the results of `tasks` are held, and bring its own result here."""
    return compute(task(_serially, shared(function), *tasks))[0]


def persist(tasks: Sequence[Any]) -> list[Any]:
    """Run tasks, and keep their results on the workers."""
    return list(_dask().persist(*tasks))


def total(tasks: Sequence[Any]) -> Any:
    """The task that adds up the results of `tasks`, a few at a time."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [task(reduce, operator.add, list(tasks[at : at + _FAN_IN])) for at in starts]
    return tasks[0]


def worker_count() -> int:
    """The current client's workers; 1 if there is no client."""
    try:
        return max(len(_dask("distributed").get_client().nthreads()), 1)
    except ValueError:
        return 1


def join(blocks: Sequence[Any]) -> Any:
    """Blocks of rows, one after another."""
    if not isinstance(blocks[0], pd.DataFrame):
        return np.concatenate(blocks)
    # pandas turns categories into plain values unless every block has the same levels.
    dtypes = (own for block in blocks for own in block.dtypes.items())
    typed = {name: "category" for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)}
    return pd.concat(blocks, ignore_index=True).astype(typed)


def _is_array(collection: Any) -> bool:
    return not hasattr(collection, "divisions")


def check_table(table: Any) -> None:
    if table.ndim != 2:
        raise InputError(f"Expected a 2D table, but this Dask one has {table.ndim} dimensions.")


def _blocks(collection: Any, optimised: bool = True) -> list[Any]:
    if not _is_array(collection):
        return list(collection.to_delayed(optimize_graph=optimised))
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=optimised).ravel())


def shuffles(*tables: list[Any]) -> list[set[Any]]:
    """For each list of blocks, the shuffles behind it that leave rows in no set order.

    Those are the ones on disk and from peer to peer, and each has a task that is named a barrier.
    """
    graph = task(list, [block for blocks in tables for block in blocks]).__dask_graph__()
    barriers = {key for key in graph if "barrier-" in str(key)}
    if not barriers:
        return [set() for _ in tables]
    cull = partial(_dask("dask.optimization").cull, dict(graph))
    found = []
    for blocks in tables:
        _, needs = cull([block.key for block in blocks])
        # An array that is rechunked from peer to peer has a barrier too, but keeps its order.
        behind = barriers.intersection(needs)
        found.append({key for key in behind if "rechunk-transfer" not in str(needs[key])})
    return found


def _sample(block: Any, share: float) -> Any:
    return Rows.of(block).take(sample_positions(len(block), max(round(share * len(block)), 1)))


def _gathered(blocks: Sequence[Any]) -> Rows:
    return Rows.of(join(blocks)).parsed()


@dataclass(frozen=True)
class Partitions:
    """A distributed table's blocks of rows, less the empty ones."""

    blocks: list[Any]
    sizes: list[int]
    width: int

    @classmethod
    def of(cls, table: Any) -> "Partitions":
        check_table(table)
        if not len(own := cls.of_each([table])[0]):
            raise InputError("The table is empty.")
        return own

    @classmethod
    def of_each(cls, collections: list[Any], optimised: bool = True) -> list["Partitions"]:
        """Their rows are counted in one pass."""
        blocks, counts = [_blocks(own, optimised) for own in collections], []
        for collection, own in zip(collections, blocks, strict=True):
            known = _is_array(collection) and not np.isnan(collection.shape[0])
            counts.append(list(collection.chunks[0]) if known else [task(len, b) for b in own])
        return [
            cls(list(compress(own, sizes)), list(filter(None, sizes)), math.prod(whole.shape[1:]))
            for whole, own, sizes in zip(collections, blocks, compute(*counts), strict=True)
        ]

    def __len__(self) -> int:
        return sum(self.sizes)

    def sample(self) -> Any:
        """The task that gathers, as `Rows` on one worker, a few rows from every block."""
        share = sample_size(self.width) / len(self)
        return task(_gathered, [task(_sample, block, share) for block in self.blocks])


def _on_block(function: Callable[[Any], Any], block: Any, like: list[np.ndarray]) -> list[Any]:
    if not len(block):
        return like
    found = function(block)
    parts = found if isinstance(found, tuple) else (found,)
    return [part.astype(own.dtype, copy=False) for part, own in zip(parts, like, strict=True)]


def over_blocks(table: Any, function: Callable[[Any], Any], example: Any) -> Any:
    """`function` of each block, as a lazy Dask array, or a tuple of them if `example` is one.

    An array could not be matched to the rows of a DataFrame that a shuffle leaves in no set order,
    so for those the result is a Series or DataFrame with the table's own index.
    """
    check_table(table)
    like = [part[:0] for part in (example if isinstance(example, tuple) else (example,))]
    # A copy, or the results would follow whatever is done to the model before they are computed.
    frozen = pickle.loads(_dask("cloudpickle").dumps(function))
    blocks = _blocks(table)
    if not _is_array(table) and shuffles(blocks)[0]:
        found = _as_frames(table, frozen, like)
    else:
        sizes = table.chunks[0] if _is_array(table) else [np.nan] * len(blocks)
        found = _as_arrays(blocks, sizes, frozen, like)
    return tuple(found) if isinstance(example, tuple) else found[0]


def _as_arrays(
    blocks: list[Any], sizes: Sequence[float], function: Any, like: list[np.ndarray]
) -> list[Any]:
    array, work = _dask("dask.array"), shared(function)
    results = [task(_on_block, work, block, like) for block in blocks]
    return [
        array.concatenate(
            [
                array.from_delayed(result[place], (size, *own.shape[1:]), meta=own)
                for result, size in zip(results, sizes, strict=True)
            ]
        )
        for place, own in enumerate(like)
    ]


def _as_frames(table: Any, function: Any, like: list[np.ndarray]) -> list[Any]:
    def framed(block: pd.DataFrame) -> pd.DataFrame:
        parts = zip(_on_block(function, block, like), widths, strict=True)
        frames = [pd.DataFrame(part.reshape(len(block), width)) for part, width in parts]
        return pd.concat(frames, axis=1, ignore_index=True).set_axis(block.index)

    widths = [math.prod(own.shape[1:]) for own in like]
    whole, found, start = table.map_partitions(framed, meta=framed(table._meta)), [], 0
    for own, width in zip(like, widths, strict=True):
        places = list(range(start, start := start + width))
        part = whole[places].rename(columns=dict(zip(places, range(width), strict=True)))
        found.append(part[0] if own.ndim == 1 else part)
    return found
