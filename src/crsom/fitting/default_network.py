"""Fitting the default network: encode the rows, train the ensemble, and lay a map over it."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding, inspected_rows, supervision_of
from crsom.data.features import Features
from crsom.data.groups import linked_groups, row_keys
from crsom.data.level_means import encoded_means, level_sums, with_level_means
from crsom.explain.structured import StructuredExplainer
from crsom.fitting.mapping import MapPlan, rebased
from crsom.fitting.summaries import summarised
from crsom.model.state import Model
from crsom.networks.mixture import MixtureMap
from crsom.networks.reason_map import ReasonMap
from crsom.networks.unit_correction import ValidationRows, fit_units
from crsom.predictors.ensemble.contradictions import contradictions, free_twins
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.ensemble.recipe import Recipe
from crsom.predictors.ensemble.training import PROGRESS, Pretrained, train_ensemble
from crsom.predictors.ensemble.trend import uncapped
from crsom.predictors.ensemble.unseen import stand_ins
from crsom.predictors.examples import Examples, Folds, Sample, TrainingSet
from crsom.predictors.spread import Spread, target_limits
from crsom.runtime.training_log import TrainingLog
from crsom.schema.derived.base import Supervision
from crsom.tasks import Values
from crsom.tasks.objective import Objective
from crsom.tasks.values.deviance import Deviance


@dataclass(frozen=True)
class TrainingPlan(MapPlan):
    """An estimator's settings, and the steps that every way of training it shares."""

    encoder: Any
    epochs: Any
    scale: Any
    rng: np.random.Generator
    #: The directions of the constrained columns, as in `Encoding.monotone`.
    monotone: dict[str, int]

    def recipe(self, truth: np.ndarray, n_features: int, n_rows: int = 0) -> Recipe:
        """Choose hyperparameters for this `truth`, or for `n_rows` of which it is a sample."""
        n_rows = n_rows or len(truth)
        n_labelled = max(round(float(self.objective.known(truth).mean()) * n_rows), 1)
        return Recipe.of(n_labelled, n_features, self.objective.width, self.encoder, self.epochs)

    def examples(self, table: TrainingSet, encoding: Encoding | None = None) -> Examples:
        """Encode the table with `encoding`, or else with one that is learned from it."""
        rows, truth, weights, groups = table
        if encoding or self.encoder is None:  # Without one, prototypes lie in the user's columns.
            encoding = encoding or Encoding.learn(rows, self.scale)
            return Examples(Features(rows, encoding), truth, weights)
        supervision = self._supervision(table)
        features = Features(
            rows, *Encoding.learn_with(rows, supervision, self.scale, self.monotone)
        )
        # A level's rows may all be of one group, so with groups the means stay out of fold.
        if (
            len(rows) > len(supervision.fold)
            and groups is None
            and encoded_means(features.encoding)
        ):
            features = with_level_means(features, self.level_sums(features.encoding, table))
        return Examples(features, truth, weights)

    def level_sums(self, encoding: Encoding, table: TrainingSet) -> np.ndarray:
        summary = self.objective.summary
        return level_sums(encoding, table.rows, lambda at: summary(table.truth[at]), table.weights)

    def _supervision(self, table: TrainingSet) -> Supervision:
        table = table.subset(inspected_rows(len(table.rows)))
        groups = linked_groups(row_keys(table.rows), table.groups)
        return supervision_of(self.objective.summary(table.truth), table.weights, groups, self.rng)

    def train(
        self,
        examples: Examples,
        folds: Folds,
        recipe: Recipe,
        log: TrainingLog,
        *,
        earlier: Model | None = None,
        perceptron_only: bool = False,
        pretrained: Pretrained | None = None,
    ) -> Model:
        """Run `train_ensemble`, and lay a map over it that keeps any `earlier` model's layout."""
        sample = examples.sample(self.objective, folds, recipe.sample_rows)
        ensemble, logits, trust = train_ensemble(
            examples, sample, folds, recipe, self.rng, log, self.n_jobs, perceptron_only, pretrained
        )
        encoding = _final_encoding(examples, sample, ensemble, logits)
        validation = spread = None
        if len(sample.validation):
            features, logits = sample.features[sample.validation], logits + self.objective.prior
            validation = ValidationRows(features, logits, *sample.validation_targets)
            index, outputs = sample.index[sample.validation], self.objective.outputs(logits)
            spread = self.spread(examples, folds, index, outputs)
        del sample  # Its memory is needed for the map.
        plan = self._unbounded(examples) if ensemble.trend else self
        model = plan.map(examples, ensemble, trust, log, validation, earlier)
        schema = encoding.schema.noting(free_twins(encoding, model.related))
        return replace(model, encoding=replace(encoding, schema=schema), spread=spread)

    def _unbounded(self, examples: Examples) -> Self:
        """Return the plan whose predictions may follow a trend out of the targets' range."""
        bounds = target_limits(examples.truth)
        return replace(self, objective=replace(cast(Deviance, self.objective), bounds=bounds))

    def spread(
        self, examples: Examples, folds: Folds, index: np.ndarray, outputs: np.ndarray
    ) -> Spread | None:
        """Learn a regressor's intervals from the out-of-fold `outputs` of the rows at `index`."""
        if type(self.target) is not Values:
            return None
        features, groups = examples.features.gather(index), pd.factorize(folds.groups[index])[0]
        return Spread.learn(
            outputs, examples.truth[index], examples.weights[index], features, groups
        )

    def map(
        self,
        examples: Examples,
        ensemble: Ensemble,
        trust: float,
        log: TrainingLog,
        validation: ValidationRows | None = None,
        earlier: Model | None = None,
    ) -> Model:
        """Lay a map of the examples over an ensemble, and return the whole model."""
        objective, sample = self.objective, self.layout_sample(examples, ensemble, earlier)
        explainer = StructuredExplainer.learn(ensemble, objective, sample)
        leading = objective.coordinates(sample.logits[sample.few]).argmax(axis=1)
        parts = explainer.on_objective_scale(
            ensemble, objective, sample.features[sample.few], leading, rough=True
        )

        def watch(done: float, network: Any) -> None:
            log.report_progress(done, network)
            log.show(PROGRESS + (1 - PROGRESS) * done)

        network = self.lay_out(examples, sample, ensemble, parts, trust, watch)
        model = self.clustered(examples, sample, network, explainer, parts)
        if validation and not self.monotone:  # The units' corrections could break a constraint.
            network = fit_units(cast(ReasonMap, model.network), validation, trust)
            model = replace(model, network=network, explainer=rebased(explainer, network, sample))
        log.report_progress(1.0, lambda: model.network)
        return summarised(model, examples.features.rows)


def _final_encoding(
    examples: Examples, sample: Sample, ensemble: Ensemble, validation_logits: np.ndarray
) -> Encoding:
    """Return the encoding for new rows, with what training has shown about the columns."""
    features = examples.features
    encoding = replace(features.encoding, stand_ins=stand_ins(ensemble, sample, features))
    if ensemble.trend:
        encoding = uncapped(encoding, ensemble.trend.coefficients)
    guesses = contradictions(sample, validation_logits, encoding) if len(validation_logits) else []
    return replace(encoding, schema=encoding.schema.noting(guesses))


def objective_of(model: Model) -> Objective:
    """Return the objective that a model of the default network was trained on."""
    return cast(ReasonMap | MixtureMap, model.network).objective
