"""One model and its rows, with every finding about them computed on first use."""

from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from crsom.clusters.territories import Territories
from crsom.data.rows import sample_positions
from crsom.data.sample import Sample
from crsom.estimators.base import Snapshot
from crsom.evaluate.confusion import Confusion
from crsom.evaluate.evaluation import Evaluation
from crsom.evaluate.thresholds import two_classes
from crsom.explain.contrast import traits
from crsom.explain.related import leader
from crsom.lattice.search import Placement
from crsom.lattice.unit_summaries import typical_values
from crsom.model.queries import clustering_of, row_clusters
from crsom.monitoring.map_drift import map_drift
from crsom.study import audit
from crsom.study.cluster_table import ClusterDescription, describe_clusters, describe_parts
from crsom.study.relevance_table import relevance_table
from crsom.tasks import Classes, Rates
from crsom.wording import counted

# Traits are found on a sample of about this many cells, which has at least this many rows.
_TRAIT_CELLS, _TRAIT_ROWS = 400_000, 2_000


class Study:
    """The clusters, territories, relevance and drift of one model on one set of rows.

    The rows are the explored rows (those given to `explore` as X), followed by any training rows.
    If the model is no better than chance, no territory or trait is claimed.
    """

    def __init__(
        self, evaluation: Evaluation, snapshots: list[Snapshot], audited: list[str]
    ) -> None:
        self.evaluation, self.rows, self.model = evaluation, evaluation.rows, evaluation.model
        self.grid, self.target = self.model.network.grid, self.rows.target
        #: Copies of the estimator that were taken during its training.
        self.snapshots = snapshots
        #: Columns that the user wants the scores broken down by, which the model need not read.
        self.audited = audited
        self.class_names: list[str] = getattr(self.target, "class_names", [])
        self.unit_outputs = self.model.network.unit_outputs
        self.predicts = evaluation.predicts
        self.classifies = self.predicts and bool(self.class_names)
        #: A rate is shown for this many units of time. It is 1 if the target is not a rate.
        self.period = self.target.period if isinstance(self.target, Rates) else 1
        self.is_weighted = "sample_weight" in self.rows.weighting.keywords
        #: Whether any row has a target.
        self.has_labels = bool(self.rows.known.any())

    @property
    def at_chance(self) -> bool:
        """Whether the model was tested and did not beat chance."""
        return self.evaluation.at_chance

    @property
    def subject(self) -> str:
        """What predicts, as a sentence calls it: the map, or the foreign model beneath it."""
        return self.evaluation.foreign.name if self.evaluation.foreign else "the map"

    @property
    def chance_clause(self) -> str:
        """Why nothing is claimed of a model that is `at_chance`. It is empty for any other."""
        if (scores := self.evaluation.scores) and scores.undecided:
            return "too few rows were scored to tell"
        return f"{self.subject} does no better than chance" if self.at_chance else ""

    @property
    def risk_target(self) -> Classes | None:
        """The target, if the map shows the risk of one of two classes."""
        return two_classes(self.evaluation)

    @property
    def rate_unit(self) -> str:
        """What a rate is shown for, as in "1,000 units of exposure". It is empty for no rate."""
        units = counted(self.period, "unit") if self.period > 1 else "one unit"
        return f"{units} of {self.target.keyword}" if isinstance(self.target, Rates) else ""

    @property
    def role(self) -> str:
        """The word that reports use for the explored rows."""
        if not self.rows.held_out:
            return "training"
        is_scored = self.predicts and self.has_labels
        return "held-out" if is_scored or len(self.rows.parts) > 1 else "new"

    @property
    def shown_role(self) -> str:
        """The word that reports use for the rows that figures draw."""
        evaluation = self.evaluation
        return "out-of-fold" if evaluation.cross_validates and evaluation.scores else self.role

    @property
    def winner(self) -> np.ndarray:
        """(n,): each row's unit. Training rows are placed out of fold."""
        return self.evaluation.placement.winner

    @property
    def fitted_winner(self) -> np.ndarray:
        """(n,): each row's unit according to the fitted model, which needs no cross-validation."""
        return self.evaluation.fitted.placement.winner

    def hits(self, winner: np.ndarray) -> np.ndarray:
        """(units,): how many times each unit occurs in `winner`."""
        return np.bincount(winner, minlength=self.grid.n_units)

    def typical_values(self) -> tuple[Sample, np.ndarray]:
        """A sample of the rows' cells, and (units, columns) each unit's typical value of them."""
        cells = self.rows.cells(self.rows.sample)
        return cells, typical_values(self.grid, self.fitted_winner[self.rows.sample], cells)

    @cached_property
    def unit_clusters(self) -> np.ndarray:
        """(units,): each unit's cluster."""
        return clustering_of(self.model).unit_clusters

    @cached_property
    def cluster(self) -> np.ndarray:
        """(n,): each row's cluster."""
        winners = np.split(self.winner, [self.rows.count])
        by_table = zip(self.rows.tables, winners, strict=False)
        return np.concatenate([row_clusters(self.model, rows, winner) for rows, winner in by_table])

    @cached_property
    def clusters(self) -> list[ClusterDescription]:
        """Each cluster's description, in the order of their numbers."""
        return describe_clusters(self.evaluation, self.cluster, self.leading.index)

    @cached_property
    def parts(self) -> tuple[np.ndarray, list[ClusterDescription]]:
        """Each row's part of its cluster, and the parts. Cluster k has the parts 2k and 2k + 1."""
        return describe_parts(self.evaluation, self.cluster)

    @property
    def main_clusters(self) -> list[ClusterDescription]:
        """The clusters by their outcome, or else their size: none at chance, or if there is one."""
        if self.at_chance or len(self.clusters) < 2:
            return []
        listed = [cluster for cluster in self.clusters if cluster.rows]
        return sorted(listed, key=lambda c: (-np.nan_to_num(c.value, nan=-np.inf), -c.rows))

    @cached_property
    def territories(self) -> Territories:
        territories = Territories.of(self.model.network, self.model.target, self.unit_clusters)
        return territories.unclaimed() if self.at_chance else territories

    @cached_property
    def territory(self) -> np.ndarray:
        """(n,): each row's territory."""
        return self.territories.owner[self.winner] if self.predicts else self.cluster

    @cached_property
    def traits(self) -> list[list[str]]:
        """For each territory, a few phrases that say what sets its rows apart."""
        rows, names = self.rows, self.territories.names
        if self.at_chance:
            return [[] for _ in names]
        index = sample_positions(rows.total, max(_TRAIT_CELLS // rows.tables[0].width, _TRAIT_ROWS))
        return traits(rows.cells(index), self.territory[index], len(names))

    @cached_property
    def relevance(self) -> pd.DataFrame:
        """The `relevance` and `pattern` of each of the model's columns, the most relevant first."""
        return relevance_table(self.evaluation, self.related)

    @cached_property
    def related(self) -> dict[str, list[str]]:
        """For each column that speaks for a set of related ones, the others in that set."""
        names = self.model.encoding.schema.names
        importances = cast(np.ndarray, self.model.completed.importances)
        sets = {leader(columns, importances): columns for columns in self.model.related}
        return {names[at]: [names[other] for other in sets[at] if other != at] for at in sets}

    @property
    def leading(self) -> pd.Series:
        """The relevance of each reason, which is a column with any related ones. Largest first."""
        return self.relevance["merged"].dropna().sort_values(ascending=False, kind="stable")

    @cached_property
    def weak_spots(self) -> list[audit.WeakSpotDescription]:
        """The parts of the table where the model is clearly biased or worse."""
        if not self.evaluation.scores:
            return []
        return audit.weak_spots(self.evaluation, self.relevance.index.tolist(), self.audited)

    def scores_by(self, column: Any) -> pd.DataFrame:
        """The scores for each level or band of a column, or for each "cluster"."""
        clusters = pd.Categorical(self.cluster) if column == "cluster" else None
        return audit.scores_by(self.evaluation, column, clusters)

    @cached_property
    def confusion(self) -> Confusion | None:
        """The confusion matrix. A regressor's first target is cut into bands for it.

        A map that predicts nothing has its clusters in place of the predictions.
        """
        rows, scored = self.rows, self.evaluation.scores
        index = scored.index if scored else np.flatnonzero(rows.known[: rows.count])
        if not len(index) or (self.predicts and not (scored and self.evaluation.has_suspects)):
            return None
        names, band = self.target.bands(rows.truth[index])
        predicted = band(self.target.decisions(scored.outputs)) if scored else self.territory[index]
        predicted_names = names if scored else self.territories.names
        cell = np.full(rows.total, -1)
        cell[index] = band(rows.truth[index]) * len(predicted_names) + predicted
        return Confusion(names, predicted_names, cell)

    @property
    def novel_share(self) -> float:
        """The share of the explored rows whose novelty is above 1."""
        return float(np.mean(self.evaluation.fitted.novelty[: self.rows.count] > 1))

    @cached_property
    def column_drift(self) -> pd.DataFrame:
        """`metrics.column_drift` of the explored rows."""
        return self.model.completed.detector.table(self.rows.tables[0])

    @property
    def changed_columns(self) -> pd.DataFrame:
        """The columns that have drifted since training, the most important first."""
        table = self.column_drift
        return table.loc[table["drifted"] & self.rows.held_out, ["reason", "broken", "importance"]]

    @cached_property
    def drift(self) -> float:
        """`metrics.drift` of the explored rows."""
        explored = (field[: self.rows.count] for field in self.evaluation.fitted.placement)
        return map_drift(self.grid, self.model.counts, Placement(*explored))
