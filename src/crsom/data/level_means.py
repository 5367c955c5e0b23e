"""Target encoding from every row of a long table.

A category's means are first learned from the inspected rows, out of fold. Sums over blocks or
partitions then give the means of all rows. They replace the first for each level that has so many
rows that none of them can be told from its mean, so that it needs no shrinking or cross-fitting.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.features import Features
from crsom.data.rows import Rows
from crsom.schema.derived.effects import Effects

# A level needs this effective number of rows.
_FEWEST_ROWS = 500
_BLOCK_ROWS = 1 << 17


def encoded_means(encoding: Encoding) -> dict[int, Effects]:
    """Return the derived numbers that hold levels' mean targets, by their positions."""
    derived = enumerate(encoding.derived)
    return {at: each for at, each in derived if isinstance(each, Effects) and each.width > 1}


def _codes(encoding: Encoding, effects: Effects, rows: Rows, index: np.ndarray) -> np.ndarray:
    """(index,): each row's level, counted from 1, or 0 if it has none."""
    places = encoding.schema.find(rows.names, encoding.ignored)
    return (
        effects.codes(rows.column(places[encoding.schema.names.index(effects.column)], index)) + 1
    )


def level_sums(
    encoding: Encoding,
    rows: Rows,
    targets_of: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray,
) -> np.ndarray:
    """(levels, 3, targets): for all the `encoded_means`, Σ weight × target, Σ weight and Σ weight².

    `targets_of` gives the targets of the rows at some positions, with NaN for a gap.
    """

    def of_block(index: np.ndarray) -> Iterator[np.ndarray]:
        targets = targets_of(index).T
        counted = weights[index] * ~np.isnan(targets)
        terms = np.array([counted * np.nan_to_num(targets), counted, counted**2])
        for effects in encoded_means(encoding).values():
            codes, count = _codes(encoding, effects, rows, index), len(effects.levels) + 1
            yield np.array([[np.bincount(codes, t, count) for t in term] for term in terms])

    starts = range(0, len(rows), _BLOCK_ROWS)
    blocks = (np.arange(start, min(start + _BLOCK_ROWS, len(rows))) for start in starts)
    return np.moveaxis(reduce(add, (np.dstack(list(of_block(index))) for index in blocks)), 2, 0)


def with_level_means(features: Features, sums: np.ndarray) -> Features:
    """Return the features with the means that the `level_sums` of the whole table give."""
    encoding, crossed = features.encoding, features.crossed
    assert crossed
    derived, numbers = list(encoding.derived), crossed.numbers.copy()
    ends = np.cumsum([each.width for each in derived])
    for at, effects in encoded_means(encoding).items():
        of_column, sums = np.split(sums, [len(effects.levels) + 1])
        totals, sizes, squares = of_column.swapaxes(0, 1)
        is_large = (sizes**2 > _FEWEST_ROWS * squares).all(axis=1) & (np.arange(len(sizes)) > 0)
        means = totals / np.maximum(sizes, 1e-300) - totals.sum(axis=0) / sizes.sum(axis=0)
        table = effects.table.copy()
        table[is_large[1:], 1:] = means[is_large]
        codes = _codes(encoding, effects, features.rows, crossed.index)
        columns = slice(ends[at] - means.shape[1], ends[at])
        numbers[is_large[codes], columns] = means[codes[is_large[codes]]]
        derived[at] = replace(effects, table=table)
    encoding, crossed = replace(encoding, derived=derived), replace(crossed, numbers=numbers)
    return Features(features.rows, encoding, crossed)
