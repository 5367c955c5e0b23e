"""One model and its rows, with every finding about them computed when first asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from crsom.clusters.naming import cluster_order
from crsom.clusters.territories import Territories
from crsom.data.rows import sample_positions
from crsom.estimators.base import Snapshot
from crsom.evaluate.confusion import Confusion
from crsom.evaluate.evaluation import Evaluation
from crsom.explain.contrast import traits
from crsom.lattice.search import Placement
from crsom.monitoring.map_drift import map_drift
from crsom.study.cluster_table import cluster_table
from crsom.study.relevance_table import relevance_table

_TRAIT_CELLS = 400_000


class Study:
    """What the map's regions and the table's columns come to. At chance, they come to nothing."""

    def __init__(
        self, evaluation: Evaluation, snapshots: list[Snapshot], n_clusters: int | None
    ) -> None:
        self.evaluation, self.rows, self.model = evaluation, evaluation.rows, evaluation.model
        self.grid, self.target = self.model.network.grid, self.rows.target
        #: Copies of the estimator from along its training.
        self.snapshots = snapshots
        #: How many clusters to cut the map into, if not the model's own number.
        self._n_clusters = n_clusters
        self.class_names: list[str] = getattr(self.target, "class_names", [])
        self.unit_outputs = self.model.network.unit_outputs
        self.predicts = evaluation.predicts
        self.classifies = self.predicts and bool(self.class_names)

    @property
    def role(self) -> str:
        """What the rows in question are called."""
        if not self.rows.held_out:
            return "training"
        scored = self.predicts and self.rows.known.any()
        return "held-out" if scored or len(self.rows.parts) > 1 else "new"

    @property
    def shown_role(self) -> str:
        """What the rows that figures draw are called."""
        evaluation = self.evaluation
        return "out-of-fold" if evaluation.cross_validates and evaluation.scored else self.role

    @cached_property
    def unit_clusters(self) -> np.ndarray:
        """(units,): each unit's cluster."""
        model = self.model.completed
        assert model.clustering
        wanted = self._n_clusters or model.n_clusters
        return model.clustering.cut(self.grid, wanted, model.counts.hits).labels

    @cached_property
    def cluster(self) -> np.ndarray:
        """(n,): the cluster that each row lands in."""
        return self.unit_clusters[self.evaluation.placement.winner]

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Each cluster's name, rule, rows and outcome, and how well the rule picks it out."""
        return cluster_table(self.evaluation, self.unit_clusters, self.relevance.index)

    @cached_property
    def cluster_order(self) -> np.ndarray:
        """The clusters that have rows, those first whose predictions depart most from the usual."""
        return cluster_order(self.cluster, self.evaluation.outputs if self.predicts else None)

    @cached_property
    def territories(self) -> Territories:
        territories = Territories.of(self.model.network, self.model.target, self.unit_clusters)
        return territories.unclaimed() if self.evaluation.at_chance else territories

    @cached_property
    def territory(self) -> np.ndarray:
        """(n,): the territory that each row lands in."""
        return self.territories.owner[self.evaluation.placement.winner]

    @cached_property
    def traits(self) -> list[list[str]]:
        """For each territory, what sets its rows apart."""
        if self.evaluation.at_chance:
            return [[] for _ in self.territories.names]
        index = sample_positions(
            self.rows.total, max(_TRAIT_CELLS // self.rows.tables[0].width, 2_000)
        )
        return traits(self.rows.cells(index), self.territory[index], len(self.territories.names))

    @cached_property
    def relevance(self) -> pd.DataFrame:
        """For each of the model's columns, most relevant first: `relevance` and `pattern`."""
        return relevance_table(self.evaluation)

    @cached_property
    def confusion(self) -> Confusion | None:
        """Labels (or bands of the first value) against predictions, or else against clusters."""
        target, scored = self.target, self.evaluation.scored
        index = scored.index if scored else np.flatnonzero(self.rows.known[: self.rows.count])
        if not len(index) or (self.predicts and not scored):
            return None
        names, band = target.bands(self.rows.truth[index])
        if scored:
            taken, across = band(target.guesses(scored.outputs)), names
        else:
            taken, across = self.territory[index], self.territories.names
        cell = np.full(self.rows.total, -1)
        cell[index] = band(self.rows.truth[index]) * len(across) + taken
        return Confusion(names, across, cell)

    @property
    def novelty(self) -> np.ndarray:
        return self.evaluation.fitted.novelty

    @property
    def novel_share(self) -> float:
        """The share of the rows in question whose novelty is above 1."""
        return float(np.mean(self.novelty[: self.rows.count] > 1))

    @cached_property
    def column_drift(self) -> pd.DataFrame:
        """`metrics.column_drift` of the rows in question."""
        return self.model.completed.detector.table(self.rows.tables[0])

    @property
    def changed_columns(self) -> pd.DataFrame:
        """Those that differ from training, the most important first: `reason` and `broken`."""
        found = self.column_drift
        return found.loc[found["drifted"] & self.rows.held_out, ["reason", "broken", "importance"]]

    @cached_property
    def drift(self) -> float:
        return map_drift(
            self.grid,
            self.model.counts,
            Placement(*(part[: self.rows.count] for part in self.evaluation.fitted.placement)),
        )
