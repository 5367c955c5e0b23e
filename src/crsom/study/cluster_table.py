"""A study's clusters, each with its name, its rule, its size and its outcome.

The terminal, the figures, the page and `report.clusters` all show these same descriptions.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crsom.clusters.approximating import approximate
from crsom.clusters.rule_tree import RuleTree
from crsom.clusters.rules import Rule
from crsom.clusters.table import RuleTable
from crsom.data.encoding import Encoding
from crsom.data.folds import assign_folds
from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.data.sample import Sample
from crsom.evaluate.evaluation import Evaluation
from crsom.evaluate.row_set import RowSet
from crsom.evaluate.thresholds import output_word, two_classes
from crsom.explain.contrast import traits
from crsom.lattice.neighbourhood import sum_by_unit
from crsom.model.queries import clustering_of
from crsom.schema import Schema
from crsom.tasks import Classes
from crsom.wording import percent

# Names and approximate rules are found on this many rows, and the rules on this many columns.
_NAMING_ROWS, _RULE_COLUMNS = 5_000, 12
# Below this stability a reader is warned that a cluster may not recur.
_SHAKY = 0.6


@dataclass(frozen=True)
class ClusterDescription:
    number: int
    name: str
    #: Its rule as a query, and clause by clause in words. Both are empty if it has none.
    rule: str = ""
    conditions: tuple[str, ...] = ()
    #: Both are 1 if the rule defines the cluster. Otherwise they are measured on validation rows.
    precision: float = np.nan
    recall: float = np.nan
    stability: float = np.nan
    rows: int = 0
    #: What became of its rows or, without labels, what is predicted for them. It may be empty.
    outcome: str = ""
    #: Among many classes, the position of its commonest.
    leader: int | None = None

    @property
    def is_exact(self) -> bool:
        return self.precision == self.recall == 1

    @property
    def remarks(self) -> str:
        """What a reader should know beyond the name: the full rule, and any doubt of recurring."""
        rule, remarks = " and ".join(self.conditions), []
        if self.is_exact and rule != self.name:
            remarks.append(f"rule: {rule}")
        elif rule and not self.is_exact:
            precision, recall = percent(self.precision), percent(self.recall)
            remarks.append(f"roughly {rule}: precision {precision}, recall {recall}")
        if self.stability < _SHAKY:
            remarks.append("may not recur in another sample")
        return "; ".join(remarks)


def describe_clusters(
    evaluation: Evaluation, cluster: np.ndarray, ranked: pd.Index
) -> list[ClusterDescription]:
    """Describe each cluster, given each row's. `ranked` has the columns in order of relevance."""
    clustering = clustering_of(evaluation.model)
    count = len(clustering.stability)
    if evaluation.at_chance or count == 1:
        name = "no pattern" if evaluation.at_chance else "all rows"
        described = [ClusterDescription(number, name) for number in range(count)]
    elif isinstance(clustering, RuleTree) and not evaluation.rows.raw_tables:
        described = _by_their_rules(
            evaluation.rows, evaluation.model.encoding.schema, clustering.rules, cluster
        )
    else:
        described = _by_their_marks(evaluation, cluster, count, ranked)
    names, sizes = (
        [description.name for description in described],
        np.bincount(cluster, minlength=count),
    )
    names = [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names)]
    return [
        replace(
            description,
            name=clustering.names.get(at, names[at]),
            stability=float(clustering.stability[at]),
            rows=int(sizes[at]),
            outcome=outcome,
            leader=leader,
        )
        for at, (description, (outcome, leader)) in enumerate(
            zip(described, _outcomes(evaluation, cluster, count), strict=True)
        )
    ]


def _by_their_rules(
    rows: RowSet, schema: Schema, rules: list[Rule], cluster: np.ndarray
) -> list[ClusterDescription]:
    table, described = RuleTable(schema, rows.tables), []
    for number, rule in enumerate(rules):
        # Where pandas cannot name a column in a query, the rows' own labels select them.
        query = (
            rule.query(table)
            if rule.can_be_queried
            else f"index in {rows.index[cluster == number].tolist()}"
        )
        name = rule.name(table)
        if rule.only_lacks_words:  # The words that its texts do have say more.
            marks = traits(rows.cells(rows.sample), cluster[rows.sample], len(rules))[number]
            name = next((mark for mark in marks if " often mentions " in mark), name)
        described.append(ClusterDescription(number, name, query, tuple(rule.phrases(table)), 1, 1))
    return described


def _by_their_marks(
    evaluation: Evaluation, cluster: np.ndarray, count: int, ranked: pd.Index
) -> list[ClusterDescription]:
    """Name each cluster by how its rows differ from the rest, and add a rule if one comes close."""
    rows, encoding = evaluation.rows, evaluation.model.encoding
    index = sample_positions(rows.total, min(_NAMING_ROWS, sample_size(rows.tables[0].width)))
    table, cells = RuleTable(encoding.schema, rows.tables).subset(index), rows.cells(index)
    columns = [name for name in ranked if name not in encoding.ignored][:_RULE_COLUMNS]
    if rows.raw_tables:  # A pipeline has changed the columns, and the reader knows only their own.
        raw = Rows.of(pd.concat(rows.raw_tables).take(index)).parsed()
        encoding = Encoding.learn(raw, "auto")
        table, cells = (
            RuleTable(encoding.schema, [raw]),
            Sample.of(raw.table.rename(columns=str), encoding),
        )
        columns = [name for name in encoding.schema.names if name not in encoding.ignored]
    cluster, described = cluster[index], []
    validation = assign_folds(np.arange(len(index)), cluster, [0.5], np.random.default_rng(0)) == 0
    each_marks = traits(cells, cluster, count)
    unmarked = "the rest" if each_marks.count([]) == 1 else "no clear mark"
    for number, marks in enumerate(each_marks):
        description = ClusterDescription(number, ", ".join(marks) or unmarked)
        near = approximate(table, columns, cluster == number, validation)
        if near and near.rule.can_be_queried:
            query, phrases = near.rule.query(table), tuple(near.rule.phrases(table))
            description = ClusterDescription(
                number, description.name, query, phrases, near.precision, near.recall
            )
        described.append(description)
    return described


def scored_rows(evaluation: Evaluation) -> np.ndarray:
    """(n,): the rows that a cluster's outcome is of.

    A rule puts a row in its cluster whatever the row's target. A map does not, so there a training
    row counts only if it was placed out of fold.
    """
    has_rules = isinstance(clustering_of(evaluation.model), RuleTree)
    return evaluation.rows.known & (has_rules or evaluation.unseen)


def _outcomes(
    evaluation: Evaluation, cluster: np.ndarray, count: int
) -> list[tuple[str, int | None]]:
    """Each cluster's outcome in words, and its commonest class if there are more than two."""
    target, truth, scored, form = (
        evaluation.target,
        evaluation.rows.truth,
        scored_rows(evaluation),
        "{}",
    )
    if not scored.any():
        if not evaluation.predicts:
            return [("", None)] * count
        if risk := two_classes(
            evaluation
        ):  # Unlike a share of predictions, this needs no threshold.
            means = pd.Series(evaluation.outputs[:, risk.positive]).groupby(cluster).mean()
            words = means.map(lambda mean: f"mean {output_word(evaluation)} {percent(mean)}")
            return [(words.get(number, ""), None) for number in range(count)]
        scored, truth, form = ~scored, target.decisions(evaluation.outputs), "predicted {}"
    table = pd.DataFrame(target.outcomes(truth[scored], cluster[scored], count))
    # A mean of very few rows would give their values away, so it is left unsaid.
    is_shown = np.bincount(cluster[scored], minlength=count) >= (
        1 if isinstance(target, Classes) else FEWEST_POOLED
    )
    words = np.full(count, "", object)
    words[is_shown] = [form.format(text) for text in target.spell_outcomes(table[is_shown])]
    leaders = [
        target.place(label) if shown and evaluation.predicts and "share" in table else None
        for label, shown in zip(table["outcome"], is_shown, strict=True)
    ]
    return list(zip(words, leaders, strict=True))


def cluster_table(
    evaluation: Evaluation, cluster: np.ndarray, described: list[ClusterDescription]
) -> pd.DataFrame:
    """The descriptions as `report.clusters` gives them, with each outcome as a number."""
    table, outcomes = (
        pd.DataFrame(described).rename_axis("cluster"),
        {"outcome": np.full(len(described), np.nan)},
    )
    if (scored := scored_rows(evaluation)).any():
        outcomes = evaluation.target.outcomes(
            evaluation.rows.truth[scored], cluster[scored], len(table)
        )
    return table.assign(**outcomes)[
        ["name", "rule", "rows", *outcomes, "precision", "recall", "stability"]
    ]


def presentation_order(evaluation: Evaluation, cluster: np.ndarray) -> list[int]:
    """The clusters that have rows, led by those that do most to set the predictions apart.

    Of two classes, the clusters at risk come first. A map that predicts nothing goes by size.
    """
    sizes = np.bincount(cluster)
    weight, is_safe = sizes.astype(float), np.zeros(len(sizes), bool)
    if evaluation.predicts:
        departures = evaluation.outputs - evaluation.outputs.mean(axis=0)
        totals = sum_by_unit(cluster, len(sizes), departures / (np.abs(departures).max() or 1))
        weight = np.square(totals).sum(axis=1) / np.maximum(sizes, 1)
        if risk := two_classes(evaluation):
            is_safe = totals[:, risk.positive] < 0
    return [at for at in np.lexsort([-weight, is_safe]).tolist() if sizes[at]]
