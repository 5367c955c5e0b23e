"""The labels or values that came with some rows, whatever the model was trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.interchange import as_array
from crsom.errors import InputError, listing
from crsom.tasks import Classes, Target, Values, task_of
from crsom.tasks.classes.labels import are_whole
from crsom.tasks.target import names_of


def read_truth(
    own: Target | None, parts: Sequence[tuple[Any, int]], name: str | None
) -> tuple[Target, list[np.ndarray]]:
    """The model's `own` target or else the rows', and the truth of each of the `parts`.

    Each part is a table's y, or None, and its number of rows.
    """
    given = [y for y, _ in parts if y is not None]
    target = own or (_learn(given[0]) if given else Values([]))
    for y in given:
        target = target.extended(y)
    names = [name] if name else (names_of(given[0]) if given else []) or target.names
    if name and isinstance(target, Values) and target.n_outputs > 1:
        names = [f"{name} {at + 1}" for at in range(target.n_outputs)]
    each = [target.blank(n) if y is None else target.encode(y, n) for y, n in parts]
    truth = np.concatenate(each)
    if isinstance(own, Classes) and truth.max() >= 0 and truth[truth >= 0].min() >= own.n_outputs:
        raise InputError(
            f"None of the labels {listing(target.decode(np.unique(truth[truth >= 0])).tolist())} "
            f"is among the model's classes {listing(own.labels.tolist())}."
        )
    return replace(target, names=names), each


def _learn(y: Any) -> Target:
    columns = pd.DataFrame(y if isinstance(y, pd.Series | pd.DataFrame) else as_array(y))
    first = columns.iloc[:, 0].infer_objects()
    if columns.shape[1] > 1 or not first.count():
        return Values.learn(columns.astype(float))
    if task_of(first) is Classes and first.dtype.kind == "f" and not are_whole(first):
        return Classes(names_of(first), np.unique(first.dropna()))
    return task_of(first).learn(first)
