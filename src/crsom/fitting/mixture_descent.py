"""Training a mixture map's prototypes and values by Adam, for `encoder=None`.

loss = the units' loss + λ K        K = Σ_j H_cj ‖z − w_j‖², Kohonen's term for the winner c
"""

from dataclasses import replace

import numpy as np

from crsom.fitting.default_network import TrainingPlan
from crsom.fitting.summaries import summarised, with_sampling_explainer
from crsom.lattice import soft_winner
from crsom.lattice.grid import Grid
from crsom.lattice.neighbourhood import Neighbourhood, shrink, sum_by_unit, unit_averages
from crsom.lattice.prototypes import clear_of_rows, pca_prototypes
from crsom.model.state import Model
from crsom.networks.mixture import MixtureMap
from crsom.predictors.adam import Adam, Rule, rate_decay
from crsom.predictors.blend import blend
from crsom.predictors.ensemble.recipe import auto_epochs
from crsom.predictors.examples import Examples, Folds
from crsom.predictors.perceptron.inputs import length
from crsom.predictors.predictor import Weights
from crsom.runtime.training_log import TrainingLog
from crsom.tasks.choosing import mixture_loss

#: γ, for points that lie about 1 from their mean; and λ at that γ.
SHARPNESS, KOHONEN_WEIGHT = 3.0, 0.2
#: By this share of training the neighbourhood has its final bandwidth, and the layout is fixed.
ORDERED = 0.4
# With no encoder to spread the classes apart, the soft winner has to be sharper.
_PLAIN_SHARPNESS = 10.0
# The last bandwidth, if the classes' territories are wide enough for it.
_FINAL_BANDWIDTH = 2.0
# At this share of training, the validation rows set the temperature. They are then trained on too.
_CALIBRATED = 0.85
BATCH, FEWEST_STEPS = 128, 300
# The prototypes are initialised from at most this many rows.
_START_ROWS = 2_000


def bandwidth_at(grid: Grid, n_outputs: int, progress: float) -> float:
    """Return the neighbourhood's bandwidth, which shrinks from half the map to a unit or two."""
    final = min(_FINAL_BANDWIDTH, max(grid.n_units / n_outputs / 8, 0.3))
    return float(shrink(max((max(grid.shape) / 2) ** 2, final), final, progress / ORDERED))


def gradients(
    network: MixtureMap, points: np.ndarray, truth: np.ndarray, neighbourhood: Neighbourhood
) -> tuple[float, Weights]:
    """Return the units' loss on a batch, and the gradients of the whole loss, both summed.

    A prototype whose unit would lower the loss moves towards the point, and any other moves away.
    This is the attraction and repulsion of the papers.
    """
    prototypes, grid, sharpness = network.prototypes, network.grid, network.sharpness
    activation, winners = soft_winner.forward(prototypes, points, sharpness)
    values = neighbourhood.average(network.weights["values"])
    loss, error, at_values = network.units.loss_and_gradients(activation, values, truth, grid)
    error = activation * (error - np.vecdot(error, activation)[:, None])
    supervised = error.T @ points - error.sum(axis=0)[:, None] * prototypes
    sums = sum_by_unit(winners, grid.n_units, np.column_stack([points, np.ones_like(points[:, 0])]))
    near = neighbourhood.spread(sums / neighbourhood.totals)
    kohonen = KOHONEN_WEIGHT / SHARPNESS * (near[:, -1:] * prototypes - near[:, :-1])
    return loss, {
        "prototypes": 2 * sharpness * (supervised + kohonen),
        "values": neighbourhood.spread(at_values / neighbourhood.totals),
    }


def descend(
    network: MixtureMap,
    examples: Examples,
    span: tuple[float, float],
    steps: int,
    rng: np.random.Generator,
    log: TrainingLog,
) -> MixtureMap:
    """Train a copy of `network` for `steps`, which cover this `span` of the schedule's 0 to 1."""
    units, grid, n_outputs = network.units, network.grid, network.weights["values"].shape[1]
    rate_scale = np.sqrt(SHARPNESS / network.sharpness * min(16 / network.prototypes.shape[1], 1))
    adam = Adam(
        network.weights, {"prototypes": Rule(0.015 * rate_scale), "values": Rule(units.rate)}
    )
    network, buffers = replace(network, weights=adam.weights), adam.gradients
    examples = replace(examples, weights=examples.weights * units.draw_weights(examples.truth))
    batches = (block.reshape(-1, BATCH) for block in examples.order(BATCH, rng))
    order, losses = (index for block in batches for index in block), []

    def smoothed() -> MixtureMap:
        weights = {name: array.copy() for name, array in network.weights.items()}
        table = units.table(neighbourhood.average(weights["values"]))
        return replace(network, weights=weights | {"table": table})

    for step, index in zip(range(steps), order, strict=False):
        progress = span[0] + (span[1] - span[0]) * step / steps
        if step % 4 == 0:
            neighbourhood = Neighbourhood(grid, bandwidth_at(grid, n_outputs, progress))
            log.report_progress(progress, smoothed)
        points = network.embed(examples.features.take(index))
        loss, of_batch = gradients(network, points, examples.truth[index], neighbourhood)
        for name, gradient in of_batch.items():
            buffers[name][...] = gradient
        adam.step(rate_decay(progress))
        losses.append(loss / BATCH)
        if len(losses) > steps / 25 or step + 1 == steps:
            epochs = len(losses) * BATCH / len(examples.features)
            log.record(log.passes + epochs, loss=sum(losses) / len(losses))
            losses.clear()
    return smoothed()


def train(
    plan: TrainingPlan,
    examples: Examples,
    folds: Folds,
    log: TrainingLog,
    earlier: Model | None = None,
) -> Model:
    """Train a new model, or one that starts from the ordered map of an `earlier` one."""
    objective, count = plan.objective, len(examples.features)
    units, index = mixture_loss(objective, plan.compactness), examples.spread(_START_ROWS)
    sample = examples.features.gather(index)
    if earlier:  # The features are new, so the prototypes are the means of each unit's rows.
        winner = earlier.locate(examples.features.rows.subset(index)).winner
        prototypes = unit_averages(
            plan.grid, winner, sample, examples.weights[index], _FINAL_BANDWIDTH
        )
    else:
        prototypes = pca_prototypes(plan.grid, sample)
    values = np.tile(units.start_values(), (plan.grid.n_units, 1)).astype(np.float32)
    weights, start = {"prototypes": prototypes, "values": values}, ORDERED if earlier else 0.0
    network = MixtureMap(plan.grid, weights, units, _PLAIN_SHARPNESS / length(sample) ** 2)
    epochs = auto_epochs(count) if plan.epochs == "auto" else plan.epochs
    steps = max(epochs * count / BATCH, FEWEST_STEPS * (plan.epochs == "auto"), 2)
    training, first = examples.only(folds.fold != 0), round(steps * _CALIBRATED)
    network = descend(network, training, (start, _CALIBRATED), first, plan.rng, log)
    temperature, spread, rest = 1.0, None, max(round(steps) - first, 1)
    if len(validation := np.flatnonzero(folds.fold == 0)):
        logits = units.logits(mixed := network.mix(examples.features.gather(validation)))
        encoded = objective.encoded(examples.truth[validation])
        row_weights, groups = examples.weights[validation], folds.groups[validation]
        shares, _ = blend(objective, logits[None], encoded, row_weights, np.ones(1), groups=groups)
        temperature = float(shares[0])
        spread = plan.spread(examples, folds, validation, units.outputs(mixed, temperature))
    network = descend(network, examples, (_CALIBRATED, 1), rest, plan.rng, log)
    weights = network.weights | {"prototypes": clear_of_rows(network.prototypes, sample)}
    network = replace(network, weights=weights, temperature=temperature)
    rows = examples.features.rows
    log.report_progress(1.0, lambda: network)
    model = Model(examples.features.encoding, network, plan.target, spread=spread)
    return summarised(with_sampling_explainer(model, rows), rows)
