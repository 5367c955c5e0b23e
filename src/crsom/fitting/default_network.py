"""A fit from start to end: encode, train the members, lay the map out, and survey it."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from crsom.clusters.choosing import find_clusters
from crsom.clusters.table import RuleTable
from crsom.data.encoding import Encoding, inspected_rows, supervision_of
from crsom.data.features import Features
from crsom.data.groups import linked_groups, row_keys
from crsom.explain.reason_sample import ReasonSample
from crsom.explain.related import related_columns
from crsom.explain.structured import StructuredExplainer
from crsom.fitting.summaries import summarised
from crsom.lattice.grid import Grid
from crsom.model.state import Model
from crsom.networks.layout import LayoutSample, ValidationRows, fit_units, lay_out, settle
from crsom.networks.mixture import MixtureMap
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.ensemble.training import PROGRESS, train_ensemble
from crsom.predictors.examples import Examples, Folds, TrainingSet
from crsom.predictors.perceptron.forward import Perceptron
from crsom.runtime.training_log import TrainingLog
from crsom.schema.derived.base import Supervision
from crsom.tasks import Target
from crsom.tasks.links import LOGIT
from crsom.tasks.objective import Objective

# A map is laid out from this many rows, or ten for each unit, if they fit in this many cells.
_LAYOUT_ROWS, _LAYOUT_CELLS = 4_000, 1 << 22

# The columns' relevance to the layout is measured on this many of those rows.
_RELEVANCE_ROWS = 500


@dataclass(frozen=True)
class TrainingPlan:
    """An estimator's settings, and the steps that every way of training it shares."""

    target: Target
    objective: Objective
    grid: Grid
    encoder: Any
    epochs: Any
    scale: Any
    compactness: float
    n_clusters: int | None
    quick: bool
    n_jobs: int | None
    rng: np.random.Generator

    def recipe(self, truth: np.ndarray, n_features: int, n_rows: int = 0) -> Recipe:
        """For this `truth`, or for a table of `n_rows` of which it is a sample."""
        n_rows = n_rows or len(truth)
        n_labelled = max(round(float(self.objective.known(truth).mean()) * n_rows), 1)
        settings = {"encoder": self.encoder, "epochs": self.epochs}
        guesses = self.objective.link == LOGIT
        return Recipe.of(
            n_rows, n_labelled, n_features, self.objective.width, guesses=guesses, **settings
        )

    def examples(self, table: TrainingSet, encoding: Encoding | None = None) -> Examples:
        """The table's features under `encoding`, or else under one that is learned from it."""
        crossed = None
        if not encoding and self.encoder is None:  # prototypes must be rows in the user's columns
            encoding = Encoding.learn(table.rows, self.scale)
        if not encoding:
            encoding, crossed = Encoding.learn_with(
                table.rows, self._supervision(table), self.scale
            )
        return Examples(Features(table.rows, encoding, crossed), table.truth, table.weights)

    def _supervision(self, table: TrainingSet) -> Supervision:
        table = table.subset(inspected_rows(len(table.rows)))
        groups = linked_groups(row_keys(table.rows), table.groups)
        return supervision_of(self.objective.summary(table.truth), groups, self.rng)

    def train(
        self,
        examples: Examples,
        folds: Folds,
        recipe: Recipe,
        log: TrainingLog,
        *,
        earlier: Model | None = None,
        alone: bool = False,
        perceptron: Perceptron | None = None,
    ) -> Model:
        """A new model, laid out as an `earlier` one is. The rest is as for `train_ensemble`."""
        sample = examples.sample(self.objective, folds, recipe.sample_rows)
        given = examples, sample, folds, recipe, self.rng, log, self.n_jobs
        ensemble, logits, trust = train_ensemble(*given, alone=alone, perceptron=perceptron)
        validation, held = sample.validation, None
        if len(validation):
            parts = (
                sample.features[validation],
                logits + self.objective.prior,
                sample.encoded[validation],
            )
            held = ValidationRows(*parts, sample.weights[validation])
        del sample, given
        return self.map(examples, ensemble, trust, log, held, earlier)

    def map(
        self,
        examples: Examples,
        ensemble: Ensemble,
        trust: float,
        log: TrainingLog,
        held: ValidationRows | None = None,
        earlier: Model | None = None,
    ) -> Model:
        """The model that has this ensemble under a map of the examples."""
        objective, encoding = self.objective, examples.features.encoding
        index, sample = self._layout_sample(examples, ensemble, earlier)
        features, weights = sample.features, sample.weights
        explainer = StructuredExplainer.learn(
            ensemble, objective, features, sample.logits, sample.attributions, weights
        )
        some = sample.drawn[:: len(features) // _RELEVANCE_ROWS + 1]
        leading = objective.coordinates(sample.logits[some]).argmax(axis=1)
        parts = explainer.on_objective_scale(
            ensemble, objective, features[some], leading, rough=True
        )
        relevance = np.sqrt(np.mean(parts**2, axis=0))[encoding.owners]

        def watch(done: float, network: Any) -> None:
            log.report_progress(done, network)
            log.show(PROGRESS + (1 - PROGRESS) * done)

        network = lay_out(
            self.grid, objective, ensemble, sample, relevance, trust, self.compactness, watch
        )
        explainer = replace(explainer, base=np.average(network.outputs(features), 0, weights))
        importances = np.abs(parts).sum(axis=0) / (np.abs(parts).sum() or 1)
        model = Model(encoding, network, self.target, explainer=explainer, importances=importances)
        if not (self.quick and self.n_clusters == 1):  # Cross-validation's copies need no clusters.
            model = self._with_clusters(model, examples, index, sample)
            barred = model.barred(examples.features.rows.subset(index))
            network = (
                network if barred is None else settle(network, sample, barred, self.compactness)
            )
        network = fit_units(network, held, trust) if held else network
        explainer = replace(explainer, base=np.average(network.outputs(features), 0, weights))
        log.report_progress(1.0, lambda: network)
        return summarised(
            replace(model, network=network, explainer=explainer), examples.features.rows
        )

    def _with_clusters(
        self, model: Model, examples: Examples, index: np.ndarray, sample: LayoutSample
    ) -> Model:
        """The model with importances, related columns and clusters from the rows at `index`."""
        encoding, rows = model.encoding, examples.features.rows.subset(index)
        assert model.explainer
        reasons = ReasonSample.of(
            model.explainer,
            model.network,
            encoding,
            self.target,
            sample.features,
            sample.weights,
            examples.truth[index],
            len(examples.truth),
            self.n_jobs,
        )
        reasons = replace(reasons, related=related_columns(encoding, rows, reasons.importances))
        table = RuleTable(encoding.schema, [rows])
        clustering = find_clusters(self.grid, reasons, table, encoding, self.n_clusters)
        return replace(
            model, importances=reasons.importances, clustering=clustering, related=reasons.related
        )

    def _layout_sample(
        self, examples: Examples, ensemble: Ensemble, earlier: Model | None
    ) -> tuple[np.ndarray, LayoutSample]:
        """Rows from all over the table, with enough of each rare class."""
        width = max(examples.features.width, ensemble.n_columns * self.objective.width)
        most = max(min(max(_LAYOUT_ROWS, 10 * self.grid.n_units), _LAYOUT_CELLS // width), 300)
        index = examples.spread(50 * most)
        balance, weights = self.objective.balance(examples.truth[index]), examples.weights[index]
        if len(index) > most:
            chance = np.minimum((balance + balance.mean()) * (most / 2 / balance.sum()), 1)
            kept = np.diff(np.floor(np.cumsum(chance, dtype=float)), prepend=0) > 0
            index, balance, weights = index[kept], balance[kept], (weights / chance)[kept]
        units = earlier.locate(examples.features.rows.subset(index)).winner if earlier else None
        features = examples.features.gather(index)
        logits, attributions = ensemble.logits(features), ensemble.attributions(features)
        return index, LayoutSample(
            features, logits + self.objective.prior, attributions, weights, balance * weights, units
        )


def objective_of(model: Model) -> Objective:
    """The objective that a model of the default network was trained on."""
    return cast(ReasonMap | MixtureMap, model.network).objective
