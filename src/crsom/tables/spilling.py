"""A table larger than memory, as a DataFrame over memory-mapped files."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crsom.core.errors import InputError
from crsom.core.files import PathLike
from crsom.tables.file import Kinds, TableFile

MOST_CATEGORIES = 32_000
BLOCK_ROWS = 1 << 20


def spill_table(
    table: TableFile, folder: PathLike, kinds: Kinds | None = None, *, drop: Collection[str] = ()
) -> pd.DataFrame:
    """Read a table chunk by chunk into files in `folder`, and map them without a copy.

    `kinds` and `drop` are as in `TableFile.read`. The folder must outlive the result.

    Returns
    -------
    DataFrame of shape (n_rows, n_columns)
        Numbers are float64, stored row by row so that a random row is one read. Text is
        categorical, and a column with over `MOST_CATEGORIES` values is left out, with a note.
        A "group" column holds a hash of each cell, so there may be any number of groups.
    """
    asked = {table.find(name): kind for name, kind in (kinds or {}).items()}
    folder, rows = Path(folder), 0
    for chunk in table.chunks(kinds, drop=drop):
        for name in (name for name in chunk if asked.get(name) == "group"):
            hashes = pd.util.hash_pandas_object(chunk[name], index=False) // 2**11
            chunk[name] = hashes.astype(float).where(chunk[name].notna())
        if not rows:
            dtypes = chunk.dtypes.to_dict()
            paths = {name: folder / f"column-{at}" for at, name in enumerate(dtypes)}
            numbers = [name for name, held in dtypes.items() if held.kind == "f"]
            dates = [name for name, held in dtypes.items() if held.kind == "M"]
            counts: dict[str, dict[str, int]] = {
                name: {} for name, held in dtypes.items() if held.kind not in "fM"
            }
        _append(folder / "numbers", chunk[numbers].to_numpy(float), first=not rows)
        for name in dates:
            _append(paths[name], chunk[name].to_numpy().view(np.int64), first=not rows)
        for name, seen in list(counts.items()):
            for cell, count in chunk[name].value_counts(sort=False).items():
                seen[cell] = seen.get(cell, 0) + count
            if len(seen) <= MOST_CATEGORIES:
                codes = pd.Index(list(seen), dtype=object).get_indexer(chunk[name])
                _append(paths[name], codes.astype(np.int16), first=not rows)
            elif asked.get(name) == "label":
                raise InputError(f"Column {name!r} has over {MOST_CATEGORIES:,} different labels.")
            else:
                table.note(f"Left out column {name!r}: it has over {MOST_CATEGORIES:,} values")
                del counts[name]
        rows += len(chunk)

    matrix = _map(folder / "numbers", "f8", (rows, len(numbers)))
    columns = dict(zip(numbers, matrix.T, strict=True))
    columns |= {name: _map(paths[name], "M8[us]", (rows,)) for name in dates}
    # One map for all the codes, since each map holds a file open.
    store = _map(folder / "codes", "i2", (len(counts), rows), mode="w+")
    for space, (name, seen) in zip(store, counts.items(), strict=True):
        merged = table.merge_spellings(name, seen, asked.get(name, "category"))
        columns[name] = _categorical(paths[name], [merged.get(cell, cell) for cell in seen], space)
    # Given one by one, the columns stay separate views, so leaving one out copies nothing.
    return pd.DataFrame({name: columns[name] for name in dtypes if name in columns}, copy=False)


def _append(path: Path, values: NDArray, first: bool) -> None:
    with path.open("wb" if first else "ab") as file:
        file.write(values.tobytes())


def _map(path: Path, dtype: str, shape: tuple[int, ...], mode: str = "r") -> NDArray:
    if 0 in shape:
        return np.empty(shape, dtype)
    if mode == "w+":
        # Written out now: a full disk would otherwise end the process at a write to the map.
        with path.open("wb") as file:
            for left in range(int(np.prod(shape)), 0, -BLOCK_ROWS):
                file.write(np.zeros(min(left, BLOCK_ROWS), dtype).tobytes())
    return np.asarray(np.memmap(path, dtype, "r+" if mode == "w+" else "r", shape=shape))


def _categorical(path: Path, labels: list[str], space: NDArray) -> pd.Categorical:
    """Recode a column into `space`, in sorted order and in the width that pandas would choose."""
    lookup = pd.Categorical([*labels, None])  # a missing cell's code, -1, picks the None
    codes = space.view(lookup.codes.dtype)[: len(space)]
    with path.open("rb") as file:
        for start in range(0, len(codes), BLOCK_ROWS):
            codes[start : start + BLOCK_ROWS] = lookup.codes[
                np.fromfile(file, np.int16, BLOCK_ROWS)
            ]
    path.unlink()
    return pd.Categorical.from_codes(codes, dtype=lookup.dtype, validate=False)
