"""Laying a map of reasons over a fitted predictor, and finding its clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crsom.clusters.choosing import find_clusters
from crsom.explain.choices import learn_choices
from crsom.explain.explainer import Explainer
from crsom.explain.reason_sample import ReasonSample
from crsom.lattice.grid import Grid
from crsom.model.state import Model
from crsom.networks.layout import LayoutSample, lay_out, settle
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.examples import Examples
from crsom.predictors.predictor import Predictor
from crsom.tasks import Target
from crsom.tasks.objective import Objective

# A map is laid out from this many rows, or ten for each unit, if they fit in this many cells.
_LAYOUT_ROWS, _LAYOUT_CELLS = 4_000, 1 << 22


@dataclass(frozen=True)
class MapPlan:
    """The settings of a map, and the steps that make it, whatever the predictor."""

    target: Target
    objective: Objective
    grid: Grid
    compactness: float
    n_clusters: int | None
    quick: bool
    n_jobs: int | None

    def layout_sample(
        self,
        examples: Examples,
        predictor: Predictor,
        earlier: Model | None,
        most: int = _LAYOUT_CELLS,
    ) -> LayoutSample:
        """Up to `most` rows from all over the table, with enough of each rare class."""
        n_columns = len(examples.features.encoding.schema.columns)
        width = max(examples.features.width, n_columns * self.objective.width)
        most = max(
            min(max(_LAYOUT_ROWS, 10 * self.grid.n_units), _LAYOUT_CELLS // width, most), 300
        )
        index = examples.spread(50 * most)
        balance, weights = self.objective.balance(examples.truth[index]), examples.weights[index]
        if len(index) > most:
            chance = (balance + np.average(balance, 0, weights)) * weights
            chance = np.minimum(chance * (most / chance.sum()), 1)
            kept = np.diff(np.floor(np.cumsum(chance, dtype=float)), prepend=0) > 0
            index, balance, weights = index[kept], balance[kept], (weights / chance)[kept]
        rows = examples.features.rows.subset(index)
        units = earlier.locate(rows).winner if earlier else None
        features = predictor.inputs(examples.features.gather(index), rows)
        logits = predictor.logits(features) + self.objective.prior
        attributions = predictor.attributions(features)
        balanced = balance * weights
        return LayoutSample(index, features, logits, attributions, weights, balanced, units)

    def lay_out(
        self,
        examples: Examples,
        sample: LayoutSample,
        predictor: Predictor,
        contributions: np.ndarray,
        trust: float,
        watch: Callable[[float, Any], None],
    ) -> ReasonMap:
        """The map. The `contributions` of the sample's `few` rows say which columns matter."""
        relevance = np.sqrt(np.mean(contributions**2, axis=0))[examples.features.encoding.owners]
        return lay_out(
            self.grid, self.objective, predictor, sample, relevance, trust, self.compactness, watch
        )

    def clustered(
        self,
        examples: Examples,
        sample: LayoutSample,
        network: ReasonMap,
        explainer: Explainer,
        contributions: np.ndarray,
    ) -> Model:
        """The model with its importances, related columns and clusters, each in one district."""
        encoding, rows = examples.features.encoding, examples.features.rows.subset(sample.index)
        explainer = rebased(explainer, network, sample)
        importances = np.abs(contributions).sum(axis=0) / (np.abs(contributions).sum() or 1)
        model = Model(encoding, network, self.target, explainer=explainer, importances=importances)
        if self.quick and self.n_clusters == 1:  # Cross-validation's copies need no clusters.
            return model
        reasons = ReasonSample.of(
            explainer,
            network,
            encoding,
            self.target,
            sample.features,
            sample.weights,
            (examples.truth[sample.index], examples.weights[sample.index]),
            len(examples.truth),
            self.n_jobs,
            rows,
        )
        clustering = find_clusters(self.grid, reasons, rows, self.n_clusters)
        choices = learn_choices(encoding, rows, reasons.related, reasons.importances)
        model = replace(model, importances=reasons.importances, clustering=clustering)
        model = replace(model, related=reasons.related, choices=choices)
        if (barred := model.barred(rows)) is None:
            return model
        return replace(model, network=settle(network, sample, barred, self.compactness))


def rebased(explainer: Explainer, network: ReasonMap, sample: LayoutSample) -> Explainer:
    """The explainer whose base value is the network's mean output."""
    return replace(explainer, base=np.average(network.outputs(sample.features), 0, sample.weights))
