"""Laying a map over a foreign model, by its outputs and by the columns that it leans on."""

import numpy as np

from crsom.data.encoding import Encoding, inspected_rows, supervision_of
from crsom.data.features import Features
from crsom.data.rows import Rows
from crsom.errors import InputError
from crsom.fitting.mapping import MapPlan
from crsom.fitting.summaries import summarised
from crsom.foreign.calling import ForeignModel
from crsom.foreign.shapley import FOR_CLUSTERS, ROUGH_PAIRS, ForeignExplainer
from crsom.model.state import Model
from crsom.predictors.examples import Examples, TrainingSet
from crsom.predictors.predictor import Predictor
from crsom.runtime.records import record
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.objective import Objective

# On the map, a probability is taken to be at least this, since 0 has no logit.
_LEAST_PROBABILITY = 1e-3


@record("foreign objective n_outputs")
class ForeignPredictor(Predictor):
    """A foreign model cannot read features, so its outputs travel after them, as further inputs."""

    kind = "foreign"
    attributed_share = 0.0
    foreign: ForeignModel
    objective: Objective
    n_outputs: int

    def inputs(self, features: np.ndarray, rows: Rows | None) -> np.ndarray:
        if rows is None:
            raise InputError(f"A map of a {self.foreign.name} takes only tables in memory.")
        return np.hstack([features, self.foreign.outputs(self.foreign.frame(rows))])

    def outputs(self, features: np.ndarray) -> np.ndarray:
        return features[:, -self.n_outputs :]

    def logits(self, features: np.ndarray) -> np.ndarray:
        outputs, objective = self.outputs(features), self.objective
        if isinstance(objective, LogLoss):
            logits = objective.narrow(np.log(np.maximum(outputs, _LEAST_PROBABILITY)))
            return (logits - objective.prior).astype(np.float32)
        return objective.encoded(outputs)

    def attributions(self, features: np.ndarray) -> np.ndarray:
        """It has none that are cheap enough to place every row."""
        return np.zeros((len(features), 1, self.objective.width), np.float32)


def foreign_model(model: Model) -> ForeignModel | None:
    """The foreign model beneath a map, if there is one."""
    return model.explainer.foreign if isinstance(model.explainer, ForeignExplainer) else None


def map_foreign(plan: MapPlan, foreign: ForeignModel, table: TrainingSet) -> Model:
    """The model that has a foreign one under a map of a table, whose truth is simulated."""
    rows, truth, weights, _ = table
    objective, index = plan.objective, inspected_rows(len(rows))
    rng = np.random.default_rng(0)
    targets, groups = objective.summary(truth[index]), np.arange(len(index))
    supervision = supervision_of(targets, weights[index], groups, rng)
    encoding = Encoding.learn_with(rows, supervision, "auto")[0]
    examples = Examples(Features(rows, encoding), truth, weights)
    predictor = ForeignPredictor(foreign, objective, plan.target.n_outputs)
    affordable = int(FOR_CLUSTERS * foreign.budget / (2 * ROUGH_PAIRS * rows.width))
    sample = plan.layout_sample(examples, predictor, None, affordable)
    frame, outputs = foreign.frame(rows.subset(sample.index)), predictor.outputs(sample.features)
    explainer = ForeignExplainer.learn(foreign, frame, outputs, sample.weights)
    parts = np.abs(explainer.own_parts).mean(axis=2)
    network = plan.lay_out(examples, sample, predictor, parts, 1.0, lambda *_: None)
    return summarised(plan.clustered(examples, sample, network, explainer, parts), rows)
