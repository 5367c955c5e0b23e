"""A row's reasons in the user's own words."""

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.tasks import Target


def in_words(
    encoding: Encoding, rows: Rows, column: int, index: np.ndarray, signs: np.ndarray
) -> list[str]:
    """Phrase what the model's column number `column` holds in the `rows` at `index`.

    `signs` has 1 where the column raised a row's last output, and -1 where it lowered it. Free
    text needs that to name a word that acted in the same direction.
    """
    spec = encoding.schema.columns[column]
    if (place := encoding.schema.find(rows.names, encoding.ignored)[column]) < 0:
        return [f"no {spec.name}"] * len(index)
    values = rows.column(place, index)
    derived = [block for block in encoding.derived if block.column == spec.name]
    phrases = next(filter(None, (block.reasons(values, signs) for block in derived)), None)
    phrases = phrases or [f"{spec.name} = {value}" for value in spec.spell(values)]
    return np.where(values.isna(), f"no {spec.name}", np.array(phrases, object)).tolist()


def leading_reasons(
    encoding: Encoding,
    target: Target,
    rows: Rows,
    outputs: np.ndarray,
    contributions: np.ndarray,
    count: int,
) -> pd.DataFrame:
    """`reason_1`, `reason_2`, …: the largest contributions, as in "age = 52 (+0.21)"."""
    order = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :count]
    largest = np.take_along_axis(contributions, order, axis=1)
    signs = np.sign(largest) * target.orientation(outputs)[:, None]
    reasons = np.full(order.shape, None)
    for column in np.unique(order).tolist():
        index, rank = np.nonzero((order == column) & (largest != 0))
        phrases = in_words(encoding, rows, column, index, signs[index, rank])
        amounts = map(target.spell_change, largest[index, rank].tolist())
        reasons[index, rank] = list(map("{} ({})".format, phrases, amounts))
    table = pd.DataFrame(reasons, dtype=object).reindex(columns=range(count))
    return table.rename(columns=lambda rank: f"reason_{rank + 1}")
