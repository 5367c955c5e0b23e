"""Applying a function to a table's features, a block of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crsom.data.distributed import over_blocks
from crsom.data.encoding import Encoding
from crsom.data.rows import is_distributed
from crsom.data.slots import precision
from crsom.runtime.threads import in_order

# The C library is led to keep this much freed memory for the next block.
_KEPT_BYTES = 1 << 25


def map_features(
    encoding: Encoding, X: Any, compute: Callable[..., Any], n_jobs: int | None, width: int
) -> Any:
    """Apply `compute` to each block of `X`, as features and as `Rows`, and concatenate the results.

    `compute` returns an array or a tuple of arrays. Blocks are sized for work that takes `width`
    numbers for each row. A Dask table gives a lazy result, whose type is found from a call
    that has None for its rows.
    """
    if is_distributed(X):
        dtype = precision(set(X.dtypes) if hasattr(X, "columns") else [X.dtype])
        example = compute(np.zeros((1, encoding.width), dtype), None)
        return over_blocks(X, lambda rows: map_features(encoding, rows, compute, 1, width), example)
    rows = encoding.read(X)
    if len(rows) == 1:  # BLAS will not use threads for one row, so they need not be limited.
        return compute(encoding.encode(rows, slice(0, 1)), rows)
    if len(spans := rows.spans(max(encoding.width, width))) > 1:
        # glibc keeps free memory of up to twice the largest allocation that it has seen freed. If
        # that is less than a block's work needs, the system supplies the pages anew for each block,
        # which can take a third of the time. This memory is never touched.
        np.empty(_KEPT_BYTES // 2, np.uint8)

    def of_block(span: slice) -> Any:
        return compute(encoding.encode(rows, span), rows.subset(np.arange(span.start, span.stop)))

    parts = list(in_order(of_block, spans, n_jobs))
    if isinstance(parts[0], tuple):
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)
