"""A model's counterfactuals, from the user's request to the changed rows and their wording."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.frames import source_frame
from crsom.data.rows import Rows
from crsom.errors import DataWarning, InputError, listing
from crsom.explain.choices import Choices
from crsom.explain.counterfactuals import Judge, Search
from crsom.model.state import Model
from crsom.tasks import Classes

# Rows are searched in blocks of about this many cells. Each cell is tried some hundreds of times.
_BLOCK_CELLS = 10_000


def choices_for(model: Model, vary: Any) -> list[Choices]:
    """The choices that cover the columns `vary`, or an error that says why there are none."""
    names, kinds = model.encoding.schema.names, model.encoding.kinds
    vary = [str(name) for name in np.ravel(vary)]
    if not model.choices:
        raise InputError("This model holds no summary of its columns' values. Fit it again.")
    if unknown := set(vary) - set(names):
        raise InputError(f"vary names {listing(unknown)}, which the model does not have.")
    if fixed := [name for name in vary if kinds[name] not in ("number", "category", "ignored")]:
        raise InputError(f"Only numbers and categories can vary, not {listing(fixed)}.")
    choices = [each for each in model.choices if any(names[at] in vary for at in each.columns)]
    moving = {formula.column for each in choices for formula in each.formulas}
    for formula in (formula for each in model.choices for formula in each.formulas):
        if names[formula.column] in vary and formula.column not in moving:
            sources = listing(dict.fromkeys(names[at] for at in formula.sources))
            raise InputError(
                f"{names[formula.column]!r} is computed from {sources}. Vary one of those."
            )
    return choices


def _changing(choices: list[Choices]) -> list[int]:
    """Return the columns that these choices set, and those that are computed from them."""
    return sorted(
        {at for each in choices for at in each.columns + [x.column for x in each.formulas]}
    )


def check_turnable(model: Model, vary: Any) -> None:
    """Raise unless `changes_in_words` can serve this model and these columns."""
    if not isinstance(model.target, Classes):
        raise InputError("vary needs a model that predicts classes.")
    choices_for(model, vary)


def counterfactuals(
    model: Model, rows: Rows, vary: Sequence[Any], towards: Any
) -> tuple[np.ndarray, pd.DataFrame]:
    """The positions of the parsed `rows` that can be turned, and those rows as they would be.

    A column that may change, and has numbers that are held as text, comes back as numbers.
    """
    choices, frame = choices_for(model, vary), source_frame(rows).copy()
    schema = model.encoding.schema
    places = schema.find(rows.names, model.encoding.ignored)
    sources = {at for each in choices for formula in each.formulas for at in formula.sources}
    for at in {*_changing(choices), *sources}:
        if schema.columns[at].kind == "number" and frame.dtypes.iloc[places[at]].kind == "O":
            frame.isetitem(places[at], rows.column(places[at], np.arange(len(rows))))
    answered, answers = [np.zeros(0, np.intp)], [frame[:0]]
    step = max(_BLOCK_CELLS // frame.shape[1], 1)
    for start in range(0, len(frame) if choices else 0, step):
        block = frame[start : start + step]
        search = Search(block, choices, places, _judge(model, block, towards, rows.names is None))
        turned, states = search.run()
        answered.append(start + turned)
        answers.append(search.changed(turned, states))
    return np.concatenate(answered), pd.concat(answers[1:] or answers)


def _judge(model: Model, block: pd.DataFrame, towards: Any, is_array: bool) -> Judge:
    target = model.target

    def outputs_of(table: pd.DataFrame) -> np.ndarray:
        # Whatever is odd about the rows was said when they were first read.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return model.outputs(table.to_numpy() if is_array else table)

    if not isinstance(target, Classes):
        if np.shape(towards) != (2,):
            raise InputError("For a regressor, towards is the range (low, high) to reach.")
        low, high = np.where(pd.isna(list(towards)), [-np.inf, np.inf], towards).astype(float)

        def of_values(table: pd.DataFrame, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values = outputs_of(table)[:, 0]
            return (score := np.minimum(values - low, high - values)) >= 0, score

        return of_values
    # (rows, classes): the classes that would do for each row.
    wanted = np.arange(target.n_outputs) != target.decisions(outputs_of(block))[:, None]
    if towards is not None:
        wanted[:] = np.arange(target.n_outputs) == target.place(towards)

    def of_classes(table: pd.DataFrame, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = outputs_of(table)
        return wanted[rows, target.decisions(outputs)], (outputs * wanted[rows]).max(axis=1)

    return of_classes


def changes_in_words(model: Model, rows: Rows, vary: Sequence[Any]) -> np.ndarray:
    """For each row, what would turn its class, as in "amount 12,000 → 9,000; term 60 → 36"."""
    answered, after = counterfactuals(model, rows, vary, None)
    schema, words = model.encoding.schema, np.full(len(rows), "no such change turns it", object)
    changed = model.encoding.read(after) if len(after) else rows
    parts: list[list[str]] = [[] for _ in answered]
    places = schema.find(rows.names, model.encoding.ignored)
    for at in _changing(choices_for(model, vary)):
        old = map(_spelled, rows.column(places[at], answered).tolist())
        new = map(_spelled, changed.column(places[at], np.arange(len(answered))).tolist())
        for part, was, becomes in zip(parts, old, new, strict=True):
            part += [f"{schema.names[at]} {was} → {becomes}"] * (was != becomes)
    words[answered] = list(map("; ".join, parts))
    return words


def _spelled(cell: Any) -> str:
    if pd.isna(cell):
        return "missing"
    return f"{cell:,.{4 if abs(cell) < 100 else 10}g}" if type(cell) in (int, float) else str(cell)
