"""Reading the y that came with some rows, which may have classes that the model never saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.interchange import as_array
from crsom.errors import InputError, listing
from crsom.tasks import UNLABELLED, Classes, Target, Values, task_of
from crsom.tasks.classes.labels import are_whole
from crsom.tasks.target import names_of


def encode_targets(
    trained: Target | None, parts: Sequence[tuple[Any, int]], name: str | None
) -> tuple[Target, list[np.ndarray]]:
    """Return the target that covers all the `parts`, and the truth of each.

    Each part is a table's y, or None, and its number of rows. The target extends the one that the
    model was `trained` on or, for a map without labels, is learned from y. `name` renames it.
    """
    ys = [y for y, _ in parts if y is not None]
    target = trained or (_learn(ys[0]) if ys else Values([]))
    for y in ys:
        target = target.extended(y)
    names = [name] if name else (names_of(ys[0]) if ys else []) or target.names
    if name and isinstance(target, Values) and target.n_outputs > 1:
        names = [f"{name} {at + 1}" for at in range(target.n_outputs)]
    truths = [target.blank(n) if y is None else target.encode(y, n) for y, n in parts]
    if isinstance(trained, Classes):
        # New classes are numbered after the model's own.
        codes = np.setdiff1d(np.concatenate(truths), UNLABELLED)
        if len(codes) and codes[0] >= trained.n_outputs:
            labels, known = listing(target.decode(codes).tolist()), listing(trained.labels.tolist())
            raise InputError(f"None of the labels {labels} is among the model's classes {known}.")
    return replace(target, names=names), truths


def _learn(y: Any) -> Target:
    """Guess the task of a `y` that only colours the rows of a map without labels."""
    columns = pd.DataFrame(y if isinstance(y, pd.Series | pd.DataFrame) else as_array(y))
    first = columns.iloc[:, 0].infer_objects()
    if columns.shape[1] > 1 or not first.count():
        return Values.learn(columns.astype(float))
    if task_of(first) is Classes and first.dtype.kind == "f" and not are_whole(first):
        return Classes(names_of(first), np.unique(first.dropna()))
    return task_of(first).learn(first)
