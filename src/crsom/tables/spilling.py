"""A table larger than memory, as a DataFrame over a memory-mapped file."""

from collections.abc import Collection
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.runtime.files import PathLike
from crsom.tables.file import Kinds, TableFile

MOST_CATEGORIES = 32_000
_STORED = [float, "datetime", "timedelta"]


def spill_table(
    table: TableFile,
    folder: PathLike | None = None,
    kinds: Kinds | None = None,
    *,
    drop: Collection[str] = (),
    group: str | None = None,
) -> pd.DataFrame:
    """As `TableFile.read`, but numbers and dates go to a temporary file, by default in TMPDIR.

    Text stays in memory as categories, at a byte or two a cell. A column with over
    `MOST_CATEGORIES` values is left out, with a note. The column `group` holds a hash of each
    cell, so there may be any number of groups.
    """
    asked = {table.names.find(name): kind for name, kind in (kinds or {}).items()}
    rows = 0
    # The system removes this file once it is no longer mapped, which Windows lets nobody else do.
    with TemporaryFile(prefix="crsom-", dir=folder) as file:
        for chunk, _ in table.chunks(kinds, drop=drop):
            if group in chunk:
                hashes = pd.util.hash_pandas_object(chunk[group], index=False) // 2**11
                chunk[group] = hashes.astype(float).where(chunk[group].notna())
            if not rows:
                order, stored = chunk.columns, chunk.select_dtypes(_STORED).dtypes
                levels = dict.fromkeys(order.difference(stored.index), pd.Index([], dtype=str))
                codes: dict[str, list[np.ndarray]] = {name: [] for name in levels}
            # Row by row, so that a random row is one read.
            file.write(np.array([chunk[n].to_numpy().view("i8") for n in stored.index]).T.tobytes())
            for name, seen in list(levels.items()):
                levels[name] = seen = seen.union([*chunk[name].dropna().unique()], sort=False)
                codes[name].append(seen.get_indexer(chunk[name]).astype(np.int16))
                if len(seen) > MOST_CATEGORIES:
                    problem = f"Column {name!r} has over {MOST_CATEGORIES:,} different values"
                    if asked.get(name) == "label":
                        raise InputError(f"{problem}, so it cannot hold the labels.")
                    table.notes.add(f"{problem}, and is left out")
                    del levels[name], codes[name]
            rows += len(chunk)
        matrix: Any = np.memmap(file, "i8", "r", shape=(rows, len(stored))).T if len(stored) else []
    columns = {n: np.asarray(v).view(d) for (n, d), v in zip(stored.items(), matrix, strict=True)}
    for name, seen in levels.items():
        # A missing cell's code, -1, picks the None.
        columns[name] = pd.Categorical([*seen, None])[np.concatenate(codes.pop(name))]
    # Given one by one, the columns stay separate views, so leaving one out copies nothing.
    return pd.DataFrame({name: columns[name] for name in order if name in columns}, copy=False)
