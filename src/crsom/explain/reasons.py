"""A row's reasons in the user's own words."""

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.tasks import Target


def in_words(
    encoding: Encoding, rows: Rows, column: int, index: np.ndarray, pushes: np.ndarray
) -> list[str]:
    """What the model's column number `column` holds in the `rows` at `index`.

    `pushes` say, for each, whether it raised the last output (1) or lowered it (-1).
    """
    own, place = (
        encoding.schema.columns[column],
        encoding.schema.find(rows.names, encoding.ignored)[column],
    )
    if place < 0:
        return [f"no {own.name}"] * len(index)
    values = rows.column(place, index)
    derived = [more for more in encoding.derived if more.column == own.name]
    said = next(filter(None, (more.reasons(values, pushes) for more in derived)), None)
    said = said or [f"{own.name} = {value}" for value in own.spell(values)]
    return [
        f"no {own.name}" if gap else words for words, gap in zip(said, values.isna(), strict=True)
    ]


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
    sizes, reasons = np.take_along_axis(contributions, order, axis=1), np.full(order.shape, None)
    pushes = np.sign(sizes) * target.orientation(outputs)[:, None]
    for column in np.unique(order).tolist():
        index, rank = np.nonzero((order == column) & (sizes != 0))
        said = in_words(encoding, rows, column, index, pushes[index, rank])
        amounts = map(target.spell_change, sizes[index, rank].tolist())
        reasons[index, rank] = [
            f"{words} ({amount})" for words, amount in zip(said, amounts, strict=True)
        ]
    names = [f"reason_{rank + 1}" for rank in range(count)]
    return pd.DataFrame(reasons, columns=names[: order.shape[1]], dtype=object).reindex(
        columns=names
    )
