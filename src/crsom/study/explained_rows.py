"""The model's own reasons for as many of a study's rows as there is time for."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.evaluate.evaluation import Evaluation
from crsom.explain.reasons import in_words
from crsom.model.queries import require_explainer, row_contributions
from crsom.tasks import Classes, Target

# Each kind of explainer does this many rows exactly in several seconds, if a row has no more than
# this many columns. Beyond that its time grows with them, and an ensemble's with many classes.
_PATIENCE = {"ensemble": (120_000, 150), "sampling": (400, 30)}
_CLASSES_AT_A_TIME = 5
_FEWEST_ROWS = 50


@dataclass(frozen=True)
class Contributions:
    """They explain the risk of two classes, the predicted one of many, or the first value."""

    #: Sorted positions among the study's rows.
    index: np.ndarray
    #: (n,): the output that is explained, and its base value.
    towards: np.ndarray
    base: np.ndarray
    #: (n, the model's columns)
    parts: pd.DataFrame
    #: (n,): 1 if a rise in a row's output is a rise in the model's last, and else −1.
    upward: np.ndarray

    @classmethod
    def of(
        cls,
        evaluation: Evaluation,
        index: np.ndarray,
        output: int | None = None,
        *,
        rough: bool = False,
    ) -> Self:
        """Or they explain the one `output` that is given."""
        model, target = evaluation.model, cast(Target, evaluation.model.target)
        is_binary = isinstance(target, Classes) and target.n_outputs == 2
        if output is None and isinstance(target, Classes) and is_binary:
            output = target.positive
        towards = np.full(len(index), output)
        if output is None:
            towards = target.leading(evaluation.outputs[index, : target.n_outputs])
        upward = np.where(is_binary & (towards == 0), -1, 1)
        names = model.encoding.schema.names
        parts = np.empty((len(index), len(names)))
        for own in np.unique(towards).tolist():
            parts[towards == own] = contributions_at(
                evaluation, index[towards == own], own, rough=rough
            )
        base = require_explainer(model).base[towards]
        return cls(index, towards, base, pd.DataFrame(parts, None, names), upward)

    @property
    def outputs(self) -> np.ndarray:
        """(n,): what they add up to. For a training row, that is not its out-of-fold output."""
        return self.base + self.parts.to_numpy().sum(axis=1)

    def commonest(self, chosen: np.ndarray) -> np.ndarray:
        """Of the `chosen` rows, the most that explain one output, and so can be averaged."""
        return chosen & (self.towards == np.bincount(self.towards[chosen], minlength=1).argmax())


def affordable(evaluation: Evaluation, among: np.ndarray, most: int | None = None) -> np.ndarray:
    """As many of these sorted rows as can be explained soon, those in question first."""
    model = evaluation.model
    kind = require_explainer(model).kind
    rows, columns = _PATIENCE[kind]
    outputs = evaluation.target.n_outputs if kind == "ensemble" else 1
    work = max(outputs / _CLASSES_AT_A_TIME, 1) * max(
        len(model.encoding.schema.columns) / columns, 1
    )
    most = min(max(int(rows / work), _FEWEST_ROWS), most or len(among))
    first, rest = among[among < evaluation.rows.count], among[among >= evaluation.rows.count]
    first = first[sample_positions(len(first), most)]
    if len(first) == most:
        return first
    return np.concatenate([first, rest[sample_positions(len(rest), most - len(first))]])


def said_of(evaluation: Evaluation, found: Contributions, column: str) -> np.ndarray:
    """What a column holds in each explained row: of free text, the word that weighed most."""
    model, index = evaluation.model, found.index
    at, pushes = (
        found.parts.columns.get_loc(column),
        np.sign(found.parts[column].to_numpy()) * found.upward,
    )
    said = np.empty(len(index), object)
    for rows, start in zip(evaluation.rows.tables, (0, evaluation.rows.count), strict=False):
        if (own := (index >= start) & (index < start + len(rows))).any():
            said[own] = in_words(model.encoding, rows, at, index[own] - start, pushes[own])
    return said


def contributions_at(
    evaluation: Evaluation, index: np.ndarray, towards: int | None = None, *, rough: bool = False
) -> np.ndarray:
    """(n, the model's columns): the contributions of the rows at these sorted positions."""
    tables = (rows.subset(at) for rows, at in evaluation.rows.split(index))
    return np.concatenate(
        [row_contributions(evaluation.model, rows, towards, rough=rough) for rows in tables]
    )
