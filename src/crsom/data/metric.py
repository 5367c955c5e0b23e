"""How a map without labels measures distance: the columns that it reads, and their weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from crsom.data.encoding import Encoding, inspected_rows
from crsom.data.rows import Rows, by_column
from crsom.errors import InputError
from crsom.runtime.settings import check_number
from crsom.schema.derived.topics import Topics
from crsom.schema.kinds.text import Text

# This factor stands for a weight of 0. The column then moves no row, but its values are still
# averaged in the prototypes.
_LEAST_FACTOR = 1e-12


def metric_encoding(rows: Rows, scale: Any, cosine: bool, weights: Any, kinds: Any) -> Encoding:
    """Learn the encoding of parsed `rows`, given a `SOM`'s settings.

    Texts are read as topics if they are at least half of the usable columns, or if they are named
    in `weights` or `kinds`. A remark beside many measurements would otherwise outweigh them all.
    """
    schema, index = rows.schema, inspected_rows(len(rows))
    assert schema
    weights = by_column("column_weights", weights, schema.names, schema.named)
    for name, weight in weights.items():
        check_number(f"The weight of {name!r}", weight, 0, 1e6)
    columns = zip(schema.columns, schema.find(rows.names), strict=True)
    texts = {column.name: place for column, place in columns if isinstance(column, Text)}
    if texts and 2 * len(texts) < sum(not column.left_out for column in schema.columns):
        texts = {name: at for name, at in texts.items() if name in {*weights, *(kinds or ())}}
    topics = [Topics.learn(name, rows.column(at, index)) for name, at in texts.items()]
    scale = None if cosine and scale == "auto" else scale
    encoding = Encoding.learn(rows, scale, derived=[each for each in topics if each])
    if weights:
        factors = np.sqrt([weights.get(name, 1.0) for name in schema.names])
        if not factors[encoding.owners].any():
            raise InputError("column_weights leaves no column with a weight above 0.")
        encoding = replace(encoding, column_factors=factors.clip(_LEAST_FACTOR))
    return replace(encoding, cosine=cosine)
