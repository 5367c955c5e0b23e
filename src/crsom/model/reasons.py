"""A row's reasons in the user's own words."""

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.explain.related import merge_related
from crsom.model.queries import RowResults
from crsom.model.state import Model
from crsom.tasks import Classes


def in_words(
    encoding: Encoding, rows: Rows, column: int, index: np.ndarray, signs: np.ndarray
) -> list[str]:
    """Phrase what the model's column number `column` holds in the `rows` at `index`.

    `signs` has 1 where the column raised a row's last output, and -1 where it lowered it. Free
    text needs that to name a word that acted in the same direction.
    """
    spec = encoding.schema.columns[column]
    if (place := encoding.schema.find(rows.names, encoding.ignored)[column]) < 0:
        return [f"{spec.name} is missing"] * len(index)
    values = rows.column(place, index)
    derived = [block for block in encoding.derived if block.column == spec.name]
    phrases = next(filter(None, (block.reasons(values, signs) for block in derived)), None)
    phrases = phrases or [f"{spec.name} = {value}" for value in spec.spell(values)]
    return np.where(values.isna(), f"{spec.name} is missing", np.array(phrases, object)).tolist()


def leading_reasons(model: Model, rows: Rows, results: RowResults, count: int) -> pd.DataFrame:
    """`reason_1`, `reason_2`, …: what most speaks for each prediction, as in "age = 52 (+0.21)".

    For a class, that is what raised its probability. For a value, it is what moved it in the
    direction in which it departs from the base value. Related columns make one reason, under the
    name of the one that did most.
    """
    encoding, target, contributions = model.encoding, model.target, results.contributions
    assert target
    merged, sets = merge_related(contributions, model.related)
    direction = 1 if isinstance(target, Classes) else np.sign(merged.sum(axis=1, keepdims=True))
    order = np.argsort(-direction * merged, axis=1, kind="stable")[:, :count]
    largest = np.take_along_axis(merged, order, axis=1)
    signs = np.sign(largest) * target.orientation(results.outputs)[:, None]
    reasons, names = np.full(order.shape, None), encoding.schema.names
    for at in np.unique(order).tolist():
        index, rank = np.nonzero((order == at) & (direction * largest > 0))
        spokesman = np.take(sets[at], np.abs(contributions[index][:, sets[at]]).argmax(axis=1))
        for column in np.unique(spokesman).tolist():
            cell = index[spokesman == column], rank[spokesman == column]
            others = ", ".join(names[other] for other in sets[at] if other != column)
            phrases = in_words(encoding, rows, column, cell[0], signs[cell])
            amounts = map(target.spell_change, largest[cell].tolist())
            aside = others and f", with {others}"
            reasons[cell] = [f"{text}{aside} ({next(amounts)})" for text in phrases]
    table = pd.DataFrame(reasons, dtype=object).reindex(columns=range(count))
    return table.rename(columns=lambda rank: f"reason_{rank + 1}")
