"""A page's data as compressed text. `static/data/unpack.js` reads it back.

Arrays of one length are stacked into a table. Each is scaled to whole numbers if a power of ten
does that exactly, and is then stored as offsets from its least value (frame-of-reference coding),
in as few bytes as it needs, with 0 for NaN. Any other array stays float64. A table's bytes are
shuffled (all the first bytes, then all the second ones), which leaves long runs for gzip.
"""

import base64
import gzip
import json
from typing import Any

import numpy as np

from crsom.views.geometry import ranges

# Numbers that need more decimals than this are stored as floats.
_MAX_DECIMALS = 12
# Offsets of up to six bytes are exact in JavaScript's numbers, and so are their sums with a start.
_MAX_BYTES, _FLOAT_BYTES, _LARGEST_START = 6, 8, 2.0**52


@np.errstate(over="ignore")
def rounded(values: np.ndarray, digits: int = 4) -> np.ndarray:
    """Round each column to about `digits` digits of its spread, but keep all whole digits."""
    values = values.astype(np.float64)
    spread = np.ptp(ranges(values, 0.2), axis=0)
    decimals = np.maximum(digits - 1 - np.floor(np.log10(np.maximum(spread, 1e-300))), 0)
    scale = 10.0 ** np.minimum(decimals, _MAX_DECIMALS)
    return np.where(decimals <= _MAX_DECIMALS, np.rint(values * scale) / scale, values)


def pack(content: Any) -> str:
    """Encode `content` as a line of JSON followed by its arrays' tables, gzipped, in base64.

    In the JSON, an array is {"$": [length, slot]}. One that occurs twice is stored once.
    """
    tables: dict[int, list[np.ndarray]] = {}
    slots: dict[int, dict[str, list[int]]] = {}

    def reference(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item()
        if id(value) not in slots:
            arrays = tables.setdefault(value.size, [])
            slots[id(value)] = {"$": [value.size, len(arrays)]}
            arrays.append(value)
        return slots[id(value)]

    text = json.dumps(content, default=reference, allow_nan=False, separators=(",", ":"))
    index, planes = [], []
    for length, arrays in tables.items():
        table = np.array([array.ravel() for array in arrays], "<f8")
        scales, whole = _scale_up(table)
        starts, widths = _to_offsets(table, whole)
        index.append([length, np.column_stack([scales, starts, widths]).astype(int).tolist()])
        cells = table.view(np.uint8).reshape(len(table), length, 8)
        planes += [cells[widths > byte, :, byte].tobytes() for byte in range(8)]
    header = f'{{"tables":{json.dumps(index)},"content":{text}}}\n'.encode()
    return base64.b64encode(gzip.compress(b"".join([header, *planes]), 3, mtime=0)).decode()


@np.errstate(over="ignore")
def _scale_up(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Multiply each row by the least power of ten that leaves it whole, if there is one."""

    def whole(rows: np.ndarray, scale: float) -> np.ndarray:
        return ((np.rint(rows * scale) / scale == rows) | np.isnan(rows)).all(axis=1)

    scales, pending = np.ones(len(table)), np.ones(len(table), bool)
    for scale in 10.0 ** np.arange(_MAX_DECIMALS + 1):
        # A look at the first 32 values rules most arrays out cheaply.
        likely = np.flatnonzero(pending & whole(table[:, :32], scale))
        fits = likely[whole(table[likely], scale)]
        table[fits], scales[fits], pending[fits] = np.rint(table[fits] * scale), scale, False
    return scales, ~pending


@np.errstate(over="ignore", invalid="ignore")
def _to_offsets(table: np.ndarray, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrite `whole` rows with their integer offsets. Return each row's start and width."""
    low, high = (end.reduce(table, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
    starts = np.where(np.isnan(low), 0, low - 1)
    largest = np.where(np.isnan(low), 0, high - starts)
    widths = np.searchsorted(256.0 ** np.arange(8), largest, "right")
    fits = whole & (widths <= _MAX_BYTES) & (np.abs(starts) < _LARGEST_START)
    table.view("<u8")[fits] = np.nan_to_num(table[fits] - starts[fits, None])
    return np.where(fits, starts, 0), np.where(fits, widths, _FLOAT_BYTES)
