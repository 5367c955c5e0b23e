"""For whom a model is wrong: its scores by any column, and its weak spots in words."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crsom.clusters.aspects import VALUE, aspects_of
from crsom.clusters.table import RuleTable
from crsom.data.encoding import Encoding
from crsom.data.frames import source_frame
from crsom.data.rows import Rows, sample_positions
from crsom.errors import InputError
from crsom.evaluate import subgroups
from crsom.evaluate.evaluation import Evaluation
from crsom.evaluate.refitting import quietly
from crsom.evaluate.scores import Scores
from crsom.evaluate.thresholds import two_classes
from crsom.tasks import Classes, Values
from crsom.wording import percent

# A number with more values than this is cut into this many bands. Rarer levels go together.
_FEW_VALUES, _BANDS, _MOST_LEVELS = 10, 5, 60
# Weak spots are sought on this many rows, and this many of the most relevant columns.
_SEARCHED_ROWS, _SEARCHED_COLUMNS = 20_000, 20


def _scored_table(evaluation: Evaluation, scored: Scores, names: list[str]) -> RuleTable | None:
    """Some columns of the scored rows, whether or not the model reads them."""
    rows, frames = evaluation.rows, []
    for table, at in rows.split(scored.index):
        frame = source_frame(table.subset(at))
        if rows.raw_tables:
            frame = rows.raw_tables[table is not rows.tables[0]].iloc[at]
        elif table.names is None:
            frame = frame.set_axis(evaluation.model.encoding.schema.names, axis=1)
        frames.append(frame.rename(columns=str).filter(names))
    if not (frame := pd.concat(frames, ignore_index=True)).shape[1]:
        return None
    with quietly():
        parsed = Rows.of(frame).parsed()
        try:
            return RuleTable(Encoding.learn(parsed, "auto").schema, [parsed])
        except InputError:  # The columns are all constants or identifiers.
            return RuleTable(parsed.schema, [parsed]) if parsed.schema else None


def scores_by(evaluation: Evaluation, column: Any, clusters: pd.Categorical | None) -> pd.DataFrame:
    """Implement `Report.scores_by`. The `clusters` of all rows stand in for a column they lack."""
    if not (scored := evaluation.scores):
        raise InputError("Scores need a model with a target, and held-out rows that have one.")
    if table := _scored_table(evaluation, scored, [str(column)]):
        levels = _levels(table, str(column))
    elif clusters is not None:
        levels = clusters[scored.index]
    else:
        raise InputError(f'{column!r} is not a column of X, nor "cluster".')
    return subgroups.scores_by(evaluation, scored, levels).rename_axis(column)


def _levels(table: RuleTable, name: str) -> pd.Categorical:
    """Each row's level or, for a number or a date, its band."""
    values = table.values(name)
    if values.dtype.kind in "iufmM" and values.nunique() > _FEW_VALUES:
        aspect, numbers = aspects_of(table.column(name))[VALUE], table.numbers(name, VALUE)
        windows = np.nanquantile(numbers, np.arange(1, _BANDS)[:, None] / _BANDS + [-0.02, 0.02])
        cuts = sorted({aspect.threshold(low, high) for low, high in windows})
        ends = [aspect.spell(float(cut)).words for cut in cuts]
        names = [f"< {ends[0]}", *map("{0[0]} to < {0[1]}".format, pairwise(ends)), f"≥ {ends[-1]}"]
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, "right"))
        values = pd.Series(pd.Categorical.from_codes(codes, names))
    levels = values.astype("category")
    if len(rare := levels.value_counts().index[_MOST_LEVELS:]):
        levels = levels.cat.add_categories("(others)").mask(levels.isin(rare), "(others)")
    return pd.Categorical(levels.cat.add_categories("(missing)").fillna("(missing)"))


class WeakSpotDescription(NamedTuple):
    name: str
    rule: str
    rows: int
    #: "biased" or "worse".
    fault: str
    #: What is wrong there, as a clause.
    finding: str


def weak_spots(
    evaluation: Evaluation, names: list[str], audited: list[str]
) -> list[WeakSpotDescription]:
    """The parts of the table where the model is clearly biased or worse, by the columns `names`."""
    if not (scored := evaluation.scores) or evaluation.at_chance:
        return []
    scored = scored.take(sample_positions(len(scored.index), _SEARCHED_ROWS))
    if evaluation.rows.raw_tables:
        names = list(map(str, evaluation.rows.raw_tables[0].columns))
    table = _scored_table(evaluation, scored, [*dict.fromkeys(audited + names[:_SEARCHED_COLUMNS])])
    if not table:
        return []
    described = []
    for spot in subgroups.weak_spots(evaluation, scored, table):
        name, query = spot.rule.name(table), spot.rule.query(table) * spot.rule.can_be_queried
        fault, finding = "biased" if spot.is_biased else "worse", _finding(evaluation, scored, spot)
        described.append(WeakSpotDescription(name, query, int(spot.rows.sum()), fault, finding))
    return described


def _finding(evaluation: Evaluation, scored: Scores, spot: subgroups.WeakSpot) -> str:
    actual, expected, weights = subgroups.compared(evaluation, scored)

    def mean(values: np.ndarray, among: np.ndarray = spot.rows) -> float:
        return float(np.average(values, 0, weights * among))

    means, risk = [mean(expected), mean(actual)], two_classes(evaluation)
    if risk and spot.is_biased:
        label = risk.class_names[risk.positive]
        return f"it expects {percent(means[0])} to be {label!r}, and {percent(means[1])} are"
    if isinstance(target := evaluation.target, Classes):
        sure = percent(mean(target.confidence(scored.outputs)))
        right = percent(mean(target.decisions(scored.outputs) == scored.truth))
        return f"it is {sure} sure on average, and right in {right}"
    assert isinstance(target, Values)
    if spot.is_biased:
        return "it predicts {} on average, and the truth is {}".format(*target.spell(*means))
    misses = [mean(np.abs(actual - expected), among) for among in (spot.rows, ~spot.rows)]
    return "it misses by {} on average, against {} elsewhere".format(*target.spell(*misses))
