"""Which rows must stay on one side of a split: duplicates, and the rows of one group."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, block_size, sample_positions
from crsom.errors import InputError

_FEW_CASES = 30
_INSPECTED_ROWS = 200_000


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """(n,): each row's group, if the user gave any."""
    if groups is not None and len(groups := np.ravel(groups)) != n_rows:
        raise InputError(f"groups has {len(groups)} entries for {n_rows} rows.")
    return groups


def row_keys(rows: Rows) -> np.ndarray:
    """(n,): a hash of each row that is equal for duplicates: rows that a model cannot tell apart.

    In a tally, equal rows are not duplicates, and every row has a key of its own.
    """
    schema = (rows := rows.parsed()).schema
    assert schema
    places = zip(schema.columns, schema.find(rows.names), strict=True)
    read = [place for column, place in places if not column.left_out]
    keys = _hashes(rows, read)
    if _is_tally(rows, keys, read):
        return np.random.default_rng(keys.sum()).integers(2**64, size=len(keys), dtype=np.uint64)
    return keys


def _is_tally(rows: Rows, keys: np.ndarray, read: list[int]) -> bool:
    """Whether rows repeat because the columns allow few cases, as in a table of shop and weekday.

    New rows will then be the same cases again, and holding whole cases out would measure nothing
    that a user will meet.
    """
    index = sample_positions(len(keys), _INSPECTED_ROWS)
    cases = index[~pd.Index(keys[index]).duplicated()]
    if len(cases) >= len(index) / 2:
        return False
    if len(cases) < max(_FEW_CASES, len(index) / 20):
        return True
    frame = pd.DataFrame(rows.take(cases[: block_size(rows.width)]))
    possible = np.log(frame.iloc[:, read].astype(str).nunique(dropna=False)).sum()
    return bool(possible <= np.log(4 * len(keys)))


def _hashes(rows: Rows, read: list[int]) -> np.ndarray:
    mixers = np.random.default_rng(0).integers(2**63, size=rows.width, dtype=np.uint64) * 2 + 1
    mixers[np.setdiff1d(np.arange(rows.width), read)] = 0
    keys = np.zeros(len(rows), np.uint64)
    for span in rows.spans():
        frame = pd.DataFrame(rows.take(span), copy=False)
        numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
        # Adding zero makes -0.0 into 0.0. A float's bits differ mostly at the top, which
        # multiplying would push out, so fold them down first.
        bits = (frame.loc[:, numeric].to_numpy(np.float64, na_value=np.nan) + 0.0).view(np.uint64)
        bits ^= bits >> 31
        keys[span] = np.einsum("nc,c->n", bits, mixers[numeric])
        for position in np.flatnonzero(~numeric & (mixers > 0)):
            column = frame.iloc[:, position]
            column = column.astype(str) if column.dtype == object else column
            hashes = pd.util.hash_pandas_object(column, index=False).to_numpy()
            keys[span] += hashes * mixers[position]
    return keys


def linked_groups(keys: np.ndarray, groups: Any = None) -> np.ndarray:
    """(n,): a number from 0 shared by the rows that must stay together: equal, or of one group."""
    copies, _ = pd.factorize(keys)  # in row order, so that one edited cell moves no other row
    if groups is None:
        return copies
    from scipy.sparse import coo_array, csgraph

    members, _ = pd.factorize(pd.Series(groups), use_na_sentinel=False)
    # Two groups that share a row become one.
    size = members.max() + copies.max() + 2
    links = coo_array((np.ones(len(keys), bool), (members, size - 1 - copies)), (size, size))
    joined = csgraph.connected_components(links, directed=False)[1][members]
    # Unless common rows chain most groups together, which would leave nothing to hold out.
    chained = np.bincount(joined).max() > max(len(keys) / 2, np.bincount(members).max())
    return members if chained else pd.factorize(joined)[0]
