"""The table of a study's clusters: a name, a rule, a size and an outcome for each."""

import numpy as np
import pandas as pd

from crsom.clusters.naming import Description, aspects_of, describe
from crsom.data.folds import assign_folds
from crsom.data.rows import sample_positions
from crsom.evaluate.evaluation import Evaluation
from crsom.schema import Column, Notes, Schema
from crsom.schema.aspects import Aspect
from crsom.schema.kinds.text import Text

# Rules are found on this many rows, among this many of the most relevant columns.
_RULE_ROWS, _RULE_COLUMNS = 20_000, 30
_EMBEDDING_COLUMNS = 16


def judged_by_held_out(evaluation: Evaluation) -> bool:
    """Whether rules are found on the training rows, and there are enough others to try them on."""
    return bool(evaluation.rows.trained.any()) and not evaluation.cross_validates


def cluster_table(
    evaluation: Evaluation, unit_clusters: np.ndarray, ranked: pd.Index
) -> pd.DataFrame:
    """`ranked` names the model's columns, the most relevant first.

    A rule describes the rows that the model itself puts in a cluster. The count and the outcome
    are of the rows that land there when their targets are unseen: of its own training rows, the
    model has put together those that came out alike.
    """
    count, index = int(unit_clusters.max()) + 1, sample_positions(evaluation.rows.total, _RULE_ROWS)
    own = unit_clusters[evaluation.fitted.placement.winner[index]]
    judging = (
        ~evaluation.rows.trained[index] if judged_by_held_out(evaluation) else _half_of_each(own)
    )
    if evaluation.at_chance:
        descriptions = [Description("no pattern", "", np.nan, np.nan)] * count
    else:
        aspects = _aspects(evaluation, index, ranked)
        descriptions = [describe(aspects, own == at, judging) for at in range(count)]
    cluster, outcomes = (
        unit_clusters[evaluation.placement.winner],
        {"outcome": np.full(count, np.nan)},
    )
    if (known := evaluation.rows.known & evaluation.unseen).any():
        outcomes = evaluation.target.outcomes(evaluation.rows.truth[known], cluster[known], count)
    table = pd.DataFrame(descriptions).rename_axis("cluster")
    numbered = table["name"] + " (" + table.index.astype(str) + ")"
    table["name"] = numbered.where(table["name"].duplicated(keep=False), table["name"])
    table = table.assign(rows=np.bincount(cluster, minlength=count), **outcomes)
    return table[["name", "rule", "rows", *outcomes, "precision", "recall"]]


def _half_of_each(cluster: np.ndarray) -> np.ndarray:
    """(n,): a random half of each cluster's rows."""
    return assign_folds(np.arange(len(cluster)), cluster, [0.5], np.random.default_rng(0)) == 0


def _aspects(evaluation: Evaluation, index: np.ndarray, ranked: pd.Index) -> list[Aspect]:
    """What rules may ask of the rows at `index`: the most relevant columns, and any free text.

    Where the model reads only numbers that mean nothing to people, such as embeddings, and
    text stands beside them, rules keep to its words.
    """
    if (
        evaluation.rows.raw_tables
    ):  # a pipeline has changed the columns, and a rule is for the user's own
        frame = (
            pd.concat(evaluation.rows.raw_tables, ignore_index=True).take(index).rename(columns=str)
        )
        schema = Schema.learn(frame, Notes(), kinds=None)
        return aspects_of(schema.columns, schema.parse(frame, range(frame.shape[1]), Notes()), ())
    encoding, frame = evaluation.model.encoding, evaluation.rows.frame(index)
    own = {column.name: column for column in encoding.schema.columns if column.name in frame}
    columns = [*own.values()]
    texts = frame.drop(columns=list(own)).select_dtypes(["object", "string"])
    if texts.size:
        columns += Schema.learn(texts, Notes(), kinds=None).columns
    worded: list[Column] = [column for column in columns if isinstance(column, Text)]
    read = [own[name] for name in ranked if name not in encoding.ignored]
    if not worded or sum(column.kind == "number" for column in read) < _EMBEDDING_COLUMNS:
        unread = [] if evaluation.predicts else worded
        worded = list(dict.fromkeys([*read[:_RULE_COLUMNS], *unread]))
    return aspects_of(worded, frame, encoding.derived)
