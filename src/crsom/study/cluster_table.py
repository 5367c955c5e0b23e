"""A study's clusters, each with its name, its rule, its size and its outcome.

The terminal, the figures, the page and `report.clusters` all show these same descriptions.
"""

from dataclasses import dataclass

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
from crsom.evaluate.thresholds import output_word, two_classes
from crsom.explain.contrast import traits
from crsom.model.queries import clustering_of
from crsom.tasks import Classes, Values
from crsom.wording import percent

# Names and approximate rules are found on this many rows, and the rules on this many columns.
_NAMING_ROWS, _RULE_COLUMNS = 5_000, 12
# Below this stability a reader is warned that a cluster may not recur.
_SHAKY = 0.6
# Two parts are told apart if their mean predictions differ by this many standard deviations.
_PARTS_APART = 0.15


@dataclass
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
    #: That outcome as a number, if it is a mean or the share of one of two classes.
    value: float = np.nan
    #: Among many classes, the position of its commonest.
    leader: int | None = None
    #: How many rows the outcome is of.
    scored: int = 0
    #: Whether `rule` only lists the rows' labels, since pandas cannot name one of its columns.
    lists_rows: bool = False

    @property
    def is_shaky(self) -> bool:
        return self.stability < _SHAKY

    @property
    def scope(self) -> str:
        """The words that follow the outcome, if that is not of all its rows."""
        is_partial = self.outcome and self.scored < self.rows
        return f" of the {self.scored:,} scored" if is_partial else ""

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
        if self.is_shaky:
            remarks.append("may not recur in another sample")
        return "; ".join(remarks)


def describe_clusters(
    evaluation: Evaluation, cluster: np.ndarray, ranked: pd.Index
) -> list[ClusterDescription]:
    """Describe each cluster, given each row's. `ranked` has the reasons, most relevant first."""
    clustering = clustering_of(evaluation.model)
    count = len(clustering.stability)
    if evaluation.at_chance or count == 1:
        name = "no pattern" if evaluation.at_chance else "all rows"
        described = [ClusterDescription(number, name) for number in range(count)]
    elif tree := _rule_tree(evaluation):
        described = _by_their_rules(evaluation, tree.rules, cluster)
    else:
        described = _by_their_marks(evaluation, cluster, count, ranked)
    names = [description.name for description in described]
    for at, each in enumerate(described):
        distinct = f"{each.name} ({at})" if names.count(each.name) > 1 else each.name
        each.name = clustering.names.get(at, distinct)
        each.stability = float(clustering.stability[at])
    return _with_outcomes(evaluation, cluster, described)


def _rule_tree(evaluation: Evaluation) -> RuleTree | None:
    """The clusters' rules, if they have any that are in the reader's own columns."""
    clustering = clustering_of(evaluation.model)
    is_readable = not evaluation.rows.raw_tables
    return clustering if isinstance(clustering, RuleTree) and is_readable else None


def describe_parts(
    evaluation: Evaluation, cluster: np.ndarray
) -> tuple[np.ndarray, list[ClusterDescription]]:
    """Each row's part, and the parts, into which asking for more clusters would split each.

    Cluster k has the parts 2k and 2k + 1. If they would be predicted alike, the second has no rows.
    """
    part, tree = 2 * cluster, _rule_tree(evaluation)
    table = RuleTable(evaluation.model.encoding.schema, evaluation.rows.tables)
    names = [""] * 2 * len(clustering_of(evaluation.model).stability)
    for number, leaf in enumerate(tree.order.tolist() if tree else []):
        if tree and leaf in tree.parents[tree.count - 1 :]:
            tests = tree.tests[tree.parents.index(leaf, tree.count - 1)]
            rules = Rule.of([tuple(~test for test in tests)]), Rule.of((test,) for test in tests)
            inside = table.subset(index := np.flatnonzero(cluster == number))
            outputs, holds = evaluation.outputs[index], rules[1].holds(inside)
            gap = pd.DataFrame(outputs).groupby(holds).mean().diff().abs().max(axis=None)
            part[index] += holds & (gap >= _PARTS_APART * evaluation.outputs.std(axis=0).max())
            names[2 * number : 2 * number + 2] = (" and ".join(x.phrases(inside)) for x in rules)
    parts = [ClusterDescription(number, name) for number, name in enumerate(names)]
    return part, _with_outcomes(evaluation, part, parts)


def _by_their_rules(
    evaluation: Evaluation, rules: list[Rule], cluster: np.ndarray
) -> list[ClusterDescription]:
    rows, described = evaluation.rows, []
    table = RuleTable(evaluation.model.encoding.schema, rows.tables)
    for number, rule in enumerate(rules):
        each = ClusterDescription(number, rule.name(table), precision=1, recall=1)
        if rule.only_lacks_words:  # The words that its texts do have say more.
            marks = traits(rows.cells(rows.sample), cluster[rows.sample], len(rules))[number]
            each.name = next((mark for mark in marks if " often mentions " in mark), each.name)
        each.conditions, each.lists_rows = tuple(rule.phrases(table)), not rule.can_be_queried
        labels = rows.index[cluster == number]
        each.rule = f"index in {labels.tolist()}" if each.lists_rows else rule.query(table)
        described.append(each)
    return described


def _by_their_marks(
    evaluation: Evaluation, cluster: np.ndarray, count: int, ranked: pd.Index
) -> list[ClusterDescription]:
    """Name each cluster by how its rows differ from the rest, and add a rule if one comes close."""
    rows, encoding = evaluation.rows, evaluation.model.encoding
    index = sample_positions(rows.total, min(_NAMING_ROWS, sample_size(rows.tables[0].width)))
    table = RuleTable(encoding.schema, rows.tables).subset(index)
    cells = rows.cells(index, without=set(encoding.schema.names) - set(ranked))
    columns = [name for name in ranked if name not in encoding.ignored][:_RULE_COLUMNS]
    if rows.raw_tables:  # A pipeline has changed the columns, and the reader knows only their own.
        raw = Rows.of(pd.concat(rows.raw_tables).take(index)).parsed()
        encoding = Encoding.learn(raw, "auto")
        table = RuleTable(encoding.schema, [raw])
        cells = Sample.of(raw.table.rename(columns=str), encoding)
        columns = [name for name in encoding.schema.names if name not in encoding.ignored]
    cluster, described = cluster[index], []
    validation = assign_folds(np.arange(len(index)), cluster, [0.5], np.random.default_rng(0)) == 0
    each_marks = traits(cells, cluster, count)
    unmarked = "the rest" if each_marks.count([]) == 1 else "no clear mark"
    for number, marks in enumerate(each_marks):
        described.append(each := ClusterDescription(number, ", ".join(marks) or unmarked))
        near = approximate(table, columns, cluster == number, validation)
        if near and near.rule.can_be_queried:
            each.rule, each.conditions = near.rule.query(table), tuple(near.rule.phrases(table))
            each.precision, each.recall = near.precision, near.recall
    return described


def _scored_rows(evaluation: Evaluation) -> np.ndarray:
    """(n,): the rows that a cluster's outcome is of.

    A rule puts a row in its cluster whatever the row's target. A map does not, so there a training
    row counts only if it was placed out of fold.
    """
    has_rules = isinstance(clustering_of(evaluation.model), RuleTree)
    return evaluation.rows.known & (has_rules or evaluation.unseen)


def _with_outcomes(
    evaluation: Evaluation, cluster: np.ndarray, described: list[ClusterDescription]
) -> list[ClusterDescription]:
    """Add each cluster's size, and its outcome."""
    target, truth, weights = evaluation.target, evaluation.rows.truth, evaluation.rows.weights
    scored, count, prefix = _scored_rows(evaluation), len(described), ""
    for each, size in zip(described, np.bincount(cluster, minlength=count).tolist(), strict=True):
        each.rows = size
    if not scored.any():
        if not evaluation.predicts:
            return described
        truth, weights = target.decisions(evaluation.outputs), evaluation.rows.weighting.weights
        scored, prefix = weights > 0, "predicted "
    table = pd.DataFrame(target.outcomes(truth[scored], weights[scored], cluster[scored], count))
    # A mean of very few rows would give their values away, so it is left unsaid.
    table["rows"] = np.bincount(cluster[scored], minlength=count)
    table = table[table["rows"] >= (1 if isinstance(target, Classes) else FEWEST_POOLED)]
    words = [prefix + text for text in target.spell_outcomes(table)]
    if prefix and (risk := two_classes(evaluation)):
        # Unlike a share of predictions, a mean probability needs no threshold.
        risks = evaluation.outputs[:, [risk.positive]]
        table["outcome"] = pd.DataFrame(Values([]).outcomes(risks, weights, cluster, count))
        words = [f"mean {output_word(evaluation)} {percent(mean)}" for mean in table["outcome"]]
    for at, outcome, rows, text in zip(table.index, table.outcome, table.rows, words, strict=True):
        described[at].outcome, described[at].scored = text, rows
        if "share" not in table:
            described[at].value = outcome
        elif evaluation.predicts:
            described[at].leader = target.place(outcome)
    return described


def cluster_table(
    evaluation: Evaluation, cluster: np.ndarray, described: list[ClusterDescription]
) -> pd.DataFrame:
    """The descriptions as `report.clusters` gives them, with each outcome as a number."""
    table, truth = pd.DataFrame(described).rename_axis("cluster"), evaluation.rows.truth
    outcomes = {"outcome": np.full(len(table), np.nan)}
    if (scored := _scored_rows(evaluation)).any():
        weights = evaluation.rows.weights[scored]
        outcomes = evaluation.target.outcomes(truth[scored], weights, cluster[scored], len(table))
    elif evaluation.predicts and table["value"].notna().any():
        outcomes["predicted"] = table["value"].to_numpy()
    columns = ["name", "rule", "rows", *outcomes, "precision", "recall", "stability"]
    return table.assign(**outcomes)[columns]
