"""Which rows must stay on one side of a split: duplicates, and the rows of one group.

Such rows are also less evidence than as many independent ones, which `Grouping` measures.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, block_size, sample_positions
from crsom.errors import InputError
from crsom.schema.table import INSPECTED_ROWS

# With fewer distinct rows than this, the repeats are never taken for duplicates.
_FEW_DISTINCT_ROWS = 30


@dataclass(frozen=True)
class Grouping:
    """Some rows' groups, within which their values may be correlated."""

    #: (n,): a number from 0 that is shared by duplicates, and by the rows of a group.
    groups: np.ndarray

    @cached_property
    def group_mates(self) -> float:
        """How many other rows a row's group has, on average."""
        return float(np.bincount(self.groups)[self.groups].mean() - 1)

    def intraclass_correlation(self, values: np.ndarray) -> float:
        """Return how alike `values` (n, k) are within groups, from 0 to 1. A constant gives 1."""
        centred = values - values.mean(axis=0)
        if not self.group_mates or (total := np.square(centred).sum()) < 1e-18:
            return 1.0
        between = sum(np.square(np.bincount(self.groups, column)).sum() for column in centred.T)
        return float(np.clip((between / total - 1) / self.group_mates, 0, 1))

    def design_effect(self, values: np.ndarray) -> float:
        """Return Kish's design effect: how many rows of `values` (n, k) count as one."""
        return 1 + self.group_mates * self.intraclass_correlation(values)


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Check the user's `groups`, and return them with shape (n,), or None if there are none."""
    if groups is not None and len(groups := np.ravel(groups)) != n_rows:
        raise InputError(f"groups has {len(groups)} entries for {n_rows} rows.")
    return groups


def row_keys(rows: Rows) -> np.ndarray:
    """(n,): a hash of each row, which is equal for duplicates: rows that look alike to a model.

    If rows repeat naturally, equal rows are not duplicates, and every row gets a different key.
    """
    schema = (rows := rows.parsed()).schema
    assert schema
    places = zip(schema.columns, schema.find(rows.names), strict=True)
    used = [place for column, place in places if not column.left_out]
    keys = _hashes(rows, used)
    if _repeats_naturally(rows, keys, used):
        return np.random.default_rng(keys.sum()).integers(2**64, size=len(keys), dtype=np.uint64)
    return keys


def _repeats_naturally(rows: Rows, keys: np.ndarray, used: list[int]) -> bool:
    """Whether rows repeat because the columns allow few combinations, like shop and weekday.

    New rows will then be the same combinations again, so holding whole combinations out would
    measure an error that a user never meets. Most rows must be repeats. Then it is enough that the
    distinct rows are few, or occur over 20 times each, or that the columns allow at most four
    combinations for each row.
    """
    index = sample_positions(len(keys), INSPECTED_ROWS)
    distinct = index[~pd.Index(keys[index]).duplicated()]
    if len(distinct) >= len(index) / 2:
        return False
    if len(distinct) < max(_FEW_DISTINCT_ROWS, len(index) / 20):
        return True
    frame = pd.DataFrame(rows.take(distinct[: block_size(rows.width)]))
    codes = np.array(
        [pd.factorize(frame.iloc[:, at].astype(str), use_na_sentinel=False)[0] for at in used]
    )
    # A column that only renames another's few levels, as a province's size does, adds none.
    levels = codes.max(axis=1) + 1
    levels[pd.DataFrame(codes).duplicated().to_numpy() & (2 * levels < len(frame))] = 1
    return bool(np.log(levels).sum() <= np.log(4 * len(keys)))


def _hashes(rows: Rows, used: list[int]) -> np.ndarray:
    """(n,): hash the `used` columns, as the sum of each cell's bits times a random odd number."""
    multipliers = np.random.default_rng(0).integers(2**63, size=rows.width, dtype=np.uint64) * 2 + 1
    multipliers[np.setdiff1d(np.arange(rows.width), used)] = 0
    keys = np.zeros(len(rows), np.uint64)
    for span in rows.spans():
        frame = pd.DataFrame(rows.take(span), copy=False)
        numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
        # Adding zero turns -0.0 into 0.0. Floats differ mostly in their high bits, which would be
        # lost when the product overflows, so those are first mixed into the low bits.
        bits = (frame.loc[:, numeric].to_numpy(np.float64, na_value=np.nan) + 0.0).view(np.uint64)
        bits ^= bits >> 31
        keys[span] = np.einsum("nc,c->n", bits, multipliers[numeric])
        for position in np.flatnonzero(~numeric & (multipliers > 0)):
            column = frame.iloc[:, position]
            column = column.astype(str) if column.dtype == object else column
            hashes = pd.util.hash_pandas_object(column, index=False).to_numpy()
            keys[span] += hashes * multipliers[position]
    return keys


def linked_groups(keys: np.ndarray, groups: Any = None) -> np.ndarray:
    """(n,): group numbers from 0, equal for rows that have the same key or the same user's group.

    Two of the user's groups are merged if they have a duplicate row in common.
    """
    # Keys are numbered in row order, so that editing one cell does not move the other rows.
    duplicates, _ = pd.factorize(keys)
    if groups is None:
        return duplicates
    from scipy.sparse import coo_array, csgraph

    codes, _ = pd.factorize(pd.Series(groups), use_na_sentinel=False)
    # Find the connected components of the bipartite graph that joins each row's group to its key.
    size = codes.max() + duplicates.max() + 2
    edges = coo_array((np.ones(len(keys), bool), (codes, size - 1 - duplicates)), (size, size))
    merged = csgraph.connected_components(edges, directed=False)[1][codes]
    # If merging chains most rows together, nothing would be left to hold out, so it is skipped.
    chained = np.bincount(merged).max() > max(len(keys) / 2, np.bincount(codes).max())
    return codes if chained else pd.factorize(merged)[0]
