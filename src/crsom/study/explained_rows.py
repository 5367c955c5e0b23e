"""Contributions for as many of a study's rows as can be explained in a few seconds."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.evaluate.evaluation import Evaluation
from crsom.explain.explainer import adding_up
from crsom.model.queries import require_explainer, row_contributions
from crsom.model.reasons import in_words
from crsom.model.state import Model
from crsom.tasks import Classes, Target

# This many rows are explained however long they take.
_MIN_EXPLAINED_ROWS = 50


@dataclass(frozen=True)
class Contributions:
    """Each column's contribution to one output of each of some rows."""

    #: Sorted positions among the study's rows.
    index: np.ndarray
    #: (n,): the output that is explained, and its base value.
    towards: np.ndarray
    base: np.ndarray
    #: (n, the model's columns): the contributions.
    parts: pd.DataFrame
    #: (n,): −1 where the output is the first of two classes, which falls as the other rises; or 1.
    orientation: np.ndarray

    @classmethod
    def of(
        cls, evaluation: Evaluation, index: np.ndarray, output: int | None, *, rough: bool = False
    ) -> Self:
        """Explain one `output` of the rows at `index`.

        If it is None, explain the risk of two classes, each row's predicted class of many, or a
        regressor's first target.
        """
        model, target = evaluation.model, cast(Target, evaluation.model.target)
        is_binary = isinstance(target, Classes) and target.n_outputs == 2
        if output is None and isinstance(target, Classes) and is_binary:
            output = target.positive
        towards = np.full(len(index), output)
        if output is None:
            towards = target.predicted_output(evaluation.outputs[index, : target.n_outputs])
        orientation = np.where(is_binary & (towards == 0), -1, 1)
        names = model.encoding.schema.names
        parts = np.empty((len(index), len(names)))
        for number in np.unique(towards).tolist():
            mask = towards == number
            parts[mask] = _out_of_fold(evaluation, index[mask], number, rough)
        base = require_explainer(model).base[towards]
        return cls(index, towards, base, pd.DataFrame(parts, None, names), orientation)

    @property
    def outputs(self) -> np.ndarray:
        """(n,): the base plus the contributions, which for a training row is out of fold."""
        return self.base + self.parts.to_numpy().sum(axis=1)

    def commonest(self, chosen: np.ndarray) -> np.ndarray:
        """Narrow the mask `chosen` to the rows with its commonest output, which can be averaged."""
        return chosen & (self.towards == np.bincount(self.towards[chosen], minlength=1).argmax())


def as_reasons(parts: pd.DataFrame, related: dict[str, list[str]]) -> pd.DataFrame:
    """Sum the contributions of each set of related columns, under the name of its leader."""
    merged = parts.drop(columns=[name for others in related.values() for name in others])
    for name, others in related.items():
        merged[name] += parts[others].sum(axis=1)
    return merged


def affordable_rows(model: Model, *, rough: bool) -> int:
    """How many rows there is time to explain."""
    explainer, n_columns = require_explainer(model), len(model.encoding.schema.columns)
    return max(explainer.affordable_rows(n_columns, rough=rough), _MIN_EXPLAINED_ROWS)


def within_budget(evaluation: Evaluation, among: np.ndarray, most: int | None = None) -> np.ndarray:
    """Sample the sorted rows `among` down to the time budget, preferring the explored rows."""
    most = min(affordable_rows(evaluation.model, rough=False), most or len(among))
    explored, training = np.split(among, [np.searchsorted(among, evaluation.rows.count)])
    explored = explored[sample_positions(len(explored), most)]
    if len(explored) == most:
        return explored
    return np.append(explored, training[sample_positions(len(training), most - len(explored))])


def cell_phrases(evaluation: Evaluation, explained: Contributions, column: str) -> np.ndarray:
    """Phrase what a column holds in each explained row. Free text gives its weightiest word."""
    at, phrases = explained.parts.columns.get_loc(column), list[str]()
    signs = np.sign(explained.parts[column].to_numpy()) * explained.orientation
    for rows, index in evaluation.rows.split(explained.index):
        its_signs = signs[len(phrases) :][: len(index)]
        phrases.extend(in_words(evaluation.model.encoding, rows, at, index, its_signs))
    return np.array(phrases, object)


def contributions_at(
    evaluation: Evaluation, index: np.ndarray, towards: int | None = None, *, rough: bool = False
) -> np.ndarray:
    """(n, the model's columns): the contributions of the rows at these sorted positions."""
    model, tables = evaluation.model, (rows.subset(at) for rows, at in evaluation.rows.split(index))
    return np.concatenate([row_contributions(model, rows, towards, rough=rough) for rows in tables])


def _out_of_fold(
    evaluation: Evaluation, index: np.ndarray, towards: int, rough: bool
) -> np.ndarray:
    """Explain the report's own outputs, and so a training row by the copies that predicted it."""
    model, rows = evaluation.model, evaluation.rows
    parts = np.zeros((len(index), len(model.encoding.schema.columns)))
    n_copies = np.zeros(len(index))
    trained = np.flatnonzero(rows.trained[index])
    among_training = index[trained] - (rows.total - len(rows.tables[-1]))
    folds = evaluation.out_of_fold if len(trained) else None
    for copy, is_test in folds.copies if folds else ():
        output = towards
        if isinstance(copy.target, Classes):  # Its training rows may have lacked some classes.
            name = cast(Classes, model.target).class_names[towards]
            output = pd.Index(copy.target.class_names).get_indexer([name])[0]
        if output >= 0 and (unseen := is_test[among_training]).any():
            table = rows.tables[-1].subset(among_training[unseen])
            parts[trained[unseen]] += row_contributions(copy, table, output, rough=rough)
            n_copies[trained[unseen]] += 1
    parts /= np.maximum(n_copies, 1)[:, None]
    if (uncopied := n_copies == 0).any():
        parts[uncopied] = contributions_at(evaluation, index[uncopied], towards, rough=rough)
    if not folds:
        return parts
    # Each copy has a base value of its own, which differs a little from the model's.
    totals = evaluation.outputs[index, towards] - require_explainer(model).base[towards]
    return adding_up(parts, totals, model.encoding)
