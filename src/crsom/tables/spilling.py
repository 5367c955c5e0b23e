"""A table larger than memory, as a DataFrame over a memory-mapped file."""

from collections.abc import Collection
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.runtime.files import PathLike
from crsom.tables.file import Kinds, TableFile

#: This many category codes fit in 16 bits.
MOST_CATEGORIES = 32_000
# The dtypes that go to the file. Each takes 8 bytes a cell.
_DISK_DTYPES = [float, "datetime", "timedelta"]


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
    n_rows, fixed_kinds = 0, {table.names.find(name): kind for name, kind in (kinds or {}).items()}
    # The system removes this file once it is unmapped. Windows forbids deleting it any earlier.
    with TemporaryFile(prefix="crsom-", dir=folder) as file:
        for chunk, _ in table.chunks(kinds, drop=drop):
            if group in chunk:
                # The top 53 bits of the hash fit a float exactly.
                hashes = pd.util.hash_pandas_object(chunk[group], index=False) // 2**11
                chunk[group] = hashes.astype(float).where(chunk[group].notna())
            if not n_rows:
                order, stored = chunk.columns, chunk.select_dtypes(_DISK_DTYPES).dtypes
                levels = dict.fromkeys(order.difference(stored.index), pd.Index([], dtype=str))
                codes: dict[str, list[np.ndarray]] = {name: [] for name in levels}
            # The file is in row-major order, so that fetching a random row takes one read.
            file.write(np.array([chunk[n].to_numpy().view("i8") for n in stored.index]).T.tobytes())
            for name, seen in list(levels.items()):
                levels[name] = seen = seen.union([*chunk[name].dropna().unique()], sort=False)
                codes[name].append(seen.get_indexer(chunk[name]).astype(np.int16))
                if len(seen) > MOST_CATEGORIES:
                    problem = f"Column {name!r} has over {MOST_CATEGORIES:,} different values"
                    if fixed_kinds.get(name) == "label":
                        raise InputError(f"{problem}, so it cannot hold the labels.")
                    table.notes.add(f"{problem}, and is left out")
                    del levels[name], codes[name]
            n_rows += len(chunk)
        cells: Any = np.memmap(file, "i8", "r", shape=(n_rows, len(stored))) if len(stored) else []
    columns = {n: np.asarray(cells[:, i]).view(kind) for i, (n, kind) in enumerate(stored.items())}
    for name, seen in levels.items():
        # A missing cell's code, -1, picks the None.
        columns[name] = pd.Categorical([*seen, None])[np.concatenate(codes.pop(name))]
    # The columns are passed one by one, so each stays a view, and dropping one copies nothing.
    return pd.DataFrame({name: columns[name] for name in order if name in columns}, copy=False)
