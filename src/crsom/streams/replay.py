"""Training the default network on a stream by experience replay, while keeping the map's layout.

Each chunk is first used to validate the model, which has not seen it yet, and then to train it.
That is known as prequential evaluation.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, sample_positions
from crsom.explain.explainer import Query
from crsom.fitting import mixture_descent as mixture
from crsom.fitting.default_network import TrainingPlan, objective_of
from crsom.model.queries import require_explainer
from crsom.model.state import Model
from crsom.networks.mixture import MixtureMap
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.blend import blend
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.ensemble.trend import detrended
from crsom.predictors.examples import Examples, TrainingSet
from crsom.predictors.perceptron.trainer import Trainer
from crsom.predictors.spread import Spread
from crsom.runtime.training_log import TrainingLog
from crsom.streams import target_shift
from crsom.streams.growth import Growth
from crsom.streams.resizing import grown_ensemble, grown_model
from crsom.streams.summaries import with_latest, with_latest_explainer
from crsom.tasks.choosing import mixture_loss
from crsom.tasks.values.deviance import Deviance

#: A stream's network is sized for at least this many rows, however few come first.
STREAM_ROWS = 5_000
# The replay buffer holds this many of the latest rows.
_REPLAYED_ROWS = 2_000
# A chunk this large is a table in itself, and needs no replay.
_ROWS_WITHOUT_REPLAY = 50_000
# A stream stays at the point of the schedule where the learning rates have fallen to half.
_SCHEDULE_SPAN = 2 / 3, 2 / 3
# A chunk gets this many passes, or this many steps if that is more. It gets more steps after a
# shift, such as a new class, a new feature or a new scale for the target.
_PASSES, _FEWEST_STEPS, _STEPS_AFTER_SHIFT = 3, 16, 250
# The fewest and the most of the latest rows that the members' shares are fitted to.
_FEWEST_VALIDATION_ROWS, _MOST_VALIDATION_ROWS = 100, 500
# With fewer rows than this, the learning rates are cut, or those few would undo all the rest.
_ROWS_FOR_FULL_RATE = 300
# Only the perceptron learns from a stream, so its prior share of the blend is at least this.
_LEAST_PERCEPTRON_SHARE = 0.05
# A model lags behind the stream if its loss on a chunk is this many times that on the replayed
# rows. Each loss needs at least this many rows.
_LAGGING_RATIO, _FEWEST_LOSS_ROWS = 3.0, 20
# Remainders are large from this root mean square, over this many rows. Each is a share of the
# output's unit (a probability of 1, or the target's scale), or of all that is explained if larger.
_LARGE_REMAINDER, _CHECKED_ROWS = 0.1, 32

# A function from features to logits.
_Logits = Callable[[np.ndarray], np.ndarray]


class _Update(NamedTuple):
    """All that is needed to learn from one chunk."""

    plan: TrainingPlan
    #: The replayed rows, and then the chunk's `n_new` rows.
    examples: Examples
    n_new: int
    #: The classes of the replayed rows, if there are any.
    replayed_strata: np.ndarray | None
    #: Whether the features or the target have changed their meaning.
    shifted: bool
    log: TrainingLog

    @property
    def balanced(self) -> Examples:
        """The examples, weighted so that the replayed rows together count as much as the chunk."""
        weights = self.examples.weights.astype(np.float64)
        if replayed := weights[: -self.n_new].sum():
            weights[: -self.n_new] *= weights[-self.n_new :].sum() / replayed
        return replace(self.examples, weights=weights)

    def losses(self, logits_of: _Logits) -> tuple[float, float]:
        """Return the mean loss of the replayed rows and of the chunk, or NaN for too few rows."""
        objective, truth = self.plan.objective, self.examples.truth

        def loss(index: np.ndarray) -> float:
            if len(index) < _FEWEST_LOSS_ROWS:
                return np.nan
            index = index[sample_positions(len(index), _MOST_VALIDATION_ROWS)]
            logits = objective.prior + logits_of(self.examples.features.gather(index))
            return float(objective.loss(logits, objective.encoded(truth[index])).mean())

        known, first_new = np.flatnonzero(objective.known(truth)), len(truth) - self.n_new
        return loss(known[known < first_new]), loss(known[known >= first_new])


class Stream:
    """What is kept between chunks: the replay buffer, recent validation rows and Adam's moments.

    A network that is trained on new rows alone forgets the rest, so the latest rows are replayed.
    All this is held only in memory. A saved, pickled or copied model starts a new stream.
    """

    def __init__(self) -> None:
        self._replayed: TrainingSet | None = None
        self._trainer: Trainer | None = None
        # The latest rows' logits from before they were trained on, with their targets and weights.
        self._validation: list[np.ndarray] = []
        # A regressor's outputs for the latest rows, likewise.
        self._residuals: list[np.ndarray] = []
        self._rows_since_layout = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()

    def with_replay(self, chunk: TrainingSet) -> TrainingSet:
        """Return the replayed rows followed by the chunk's, and add the chunk to the buffer."""
        table, earlier = chunk, self._replayed
        if earlier and len(chunk.rows) < _ROWS_WITHOUT_REPLAY:
            rows = _joined(earlier.rows, chunk.rows)
            weights = np.concatenate([earlier.weights, chunk.weights])
            table = TrainingSet(rows, np.concatenate([earlier.truth, chunk.truth]), weights)
        return self._remember(table)

    def _remember(self, table: TrainingSet) -> TrainingSet:
        latest = table.subset(np.arange(len(table.rows))[-_REPLAYED_ROWS:])
        self._replayed = latest._replace(rows=_joined(latest.rows), groups=None)
        return table

    def follow(
        self, plan: TrainingPlan, model: Model, chunk: TrainingSet, log: TrainingLog
    ) -> Model:
        """Return the model as it is after learning from a chunk."""
        followed = self._followed(plan, model, chunk, log)
        if not isinstance(plan.objective, Deviance):
            return followed
        # Intervals come from the latest rows' residuals, from before they were trained on.
        chunk = chunk.subset(sample_positions(len(chunk.rows), _REPLAYED_ROWS))
        latest = [model.outputs(chunk.rows, 1), chunk.truth, chunk.weights]
        self._residuals = _appended(self._residuals, latest, _REPLAYED_ROWS)
        # The earlier spread's trees can be kept only while the features are.
        are_too_few = len(self._residuals[0]) < _FEWEST_VALIDATION_ROWS
        if are_too_few and followed.encoding is model.encoding:
            return replace(followed, spread=model.spread)
        return replace(followed, spread=Spread.learn(*self._residuals))

    def _followed(
        self, plan: TrainingPlan, model: Model, chunk: TrainingSet, log: TrainingLog
    ) -> Model:
        strata = None if self._replayed is None else plan.objective.strata(self._replayed.truth)
        table, n_new = self.with_replay(chunk), len(chunk.rows)
        if target_shift.are_outliers(objective_of(model), table.truth, n_new):
            return model
        # Any new feature calls for laying the map out again, which a few rows cannot do.
        can_lay_out = len(table.rows) >= min(_ROWS_FOR_FULL_RATE, model.counts.hits.sum())
        growth = Growth.of(model.encoding, table.rows, n_new) if can_lay_out else None
        # Something new in the columns may be why the target has moved, so then it is not shifted.
        if not growth and (moved := target_shift.follow_mean(model, table, n_new)):
            model, table = moved[0], self._remember(moved[1])
            earlier = cast(Deviance, objective_of(model))
            objective = target_shift.next_deviance(earlier, chunk.truth, chunk.weights)
            plan = replace(plan, objective=objective)
        examples = plan.examples(table, growth.new if growth else model.encoding)
        new_target = target_shift.target_changed(plan.objective, objective_of(model))
        update = _Update(plan, examples, n_new, strata, bool(growth or new_target), log)
        if update.shifted:
            self._validation = []
        if isinstance(model.network, MixtureMap):
            return self._follow_mixture(update, grown_model(model, growth) if growth else model)

        network = cast(ReasonMap, model.network)
        before = cast(Ensemble, network.encoder.predictor)
        ensemble = grown_ensemble(before, growth) if growth else before
        ensemble = ensemble.perceptron_only() if new_target else ensemble
        if ensemble.trend:
            residual = detrended(examples, cast(Deviance, plan.objective), ensemble.trend)
            update = update._replace(examples=residual)
        long = new_target or bool(before.trend and not ensemble.trend)
        long = long or bool(growth and _needs_long(growth, update, before, ensemble, table))
        ensemble = self._reblended(update, ensemble)
        ensemble = self._trained(update, ensemble, _STEPS_AFTER_SHIFT if long else _FEWEST_STEPS)
        encoder = replace(network.encoder, objective=plan.objective, predictor=ensemble)
        trained = replace(model, network=replace(network, encoder=encoder))
        # A layout is slow, so it waits for a shift, or until a quarter of the rows are new.
        self._rows_since_layout += n_new
        is_due = can_lay_out and (update.shifted or 4 * self._rows_since_layout >= len(table.rows))
        if is_due or _has_outgrown_its_map(trained, examples):
            self._rows_since_layout = 0
            trust = min(2 * sum(ensemble.shares) + bool(ensemble.trend), 1.0)
            return plan.map(examples, ensemble, trust, log, earlier=model)
        return trained

    def _follow_mixture(self, update: _Update, model: Model) -> Model:
        """Calibrate a mixture map's temperature on the chunk, and then train the map."""
        plan, examples, network = update.plan, update.balanced, cast(MixtureMap, model.network)

        def logits(features: np.ndarray) -> np.ndarray:
            return network.units.logits(network.mix(network.embed(features)))

        # The map is a blend of one member, whose share is the temperature.
        if (shares := self._shares(update, lambda X: logits(X)[None], np.ones(1))) is not None:
            network = replace(network, temperature=float(shares[0]))
        # Prototypes move slowly, so rows that they have not reached yet need more steps.
        replayed_loss, chunk_loss = update.losses(logits)
        long = update.shifted or chunk_loss > _LAGGING_RATIO * replayed_loss
        fewest = mixture.FEWEST_STEPS if long and plan.epochs == "auto" else _FEWEST_STEPS
        draws = (_PASSES if plan.epochs == "auto" else plan.epochs) * len(examples.features)
        steps, rows = max(round(draws / mixture.BATCH), fewest), examples.features.rows

        values, old = network.weights["values"], network.objective
        if isinstance(old, Deviance) and target_shift.target_changed(plan.objective, old):
            values = plan.objective.encoded(values * old.scale[1] + old.scale[0])
        units = mixture_loss(plan.objective, plan.compactness)
        network = replace(network, units=units, weights=network.weights | {"values": values})
        network = mixture.descend(network, examples, _SCHEDULE_SPAN, steps, plan.rng, update.log)
        return with_latest(with_latest_explainer(replace(model, network=network), rows), rows)

    def _reblended(self, update: _Update, ensemble: Ensemble) -> Ensemble:
        """Revise the members' shares. Only the perceptron learns, so the others fade in time."""
        prior = np.array(ensemble.shares) / sum(ensemble.shares)
        prior[2] = max(prior[2], _LEAST_PERCEPTRON_SHARE)
        if (shares := self._shares(update, ensemble.member_logits, prior)) is None:
            shares = prior / prior.sum() * sum(ensemble.shares)
        # They move only halfway, since the perceptron is about to learn whatever surprised it.
        return replace(ensemble, shares=tuple(((shares + ensemble.shares) / 2).tolist()))

    def _shares(self, update: _Update, logits_of: _Logits, prior: np.ndarray) -> np.ndarray | None:
        """Add the chunk to the validation rows, and fit the members' shares of the blend to them.

        `logits_of` gives (members, n, width). Returns None if there are too few validation rows.
        """
        objective, examples = update.plan.objective, update.examples
        index = np.arange(len(examples.truth))[-update.n_new :]
        usable = objective.known(examples.truth[index]) & (not update.shifted)
        # Failing on a class that has just come back says nothing about the other classes.
        if update.replayed_strata is not None:
            usable &= np.isin(objective.strata(examples.truth[index]), update.replayed_strata)
        index = index[usable][sample_positions(int(usable.sum()), _MOST_VALIDATION_ROWS)]
        if not len(index):
            return None
        logits = logits_of(examples.features.gather(index)).swapaxes(0, 1)
        latest = [logits, objective.encoded(examples.truth[index]), examples.weights[index]]
        self._validation = _appended(self._validation, latest, _MOST_VALIDATION_ROWS)
        logits, encoded, weights = self._validation
        if len(logits) < _FEWEST_VALIDATION_ROWS:
            return None
        shares = blend(objective, logits.swapaxes(0, 1), encoded, weights, prior)[0]
        # Their sum is capped at 1. The rows may be repeats, which would justify any confidence.
        return shares / max(shares.sum(), 1)

    def _trained(self, update: _Update, ensemble: Ensemble, fewest_steps: int) -> Ensemble:
        """Train the perceptron on the chunk and the replayed rows."""
        plan, examples, n_new, _, shifted, log = update
        recipe = plan.recipe(examples.truth, examples.features.width, max(n_new, STREAM_ROWS))
        if shifted or not self._trainer:
            signs = examples.features.encoding.signs
            self._trainer = Trainer(ensemble.perceptron, plan.objective, recipe, plan.rng, signs)
        self._trainer.objective, n_rows = plan.objective, len(examples.weights)
        if not plan.objective.known(examples.truth).any():
            return ensemble
        # If there are replayed rows, they take half of the draws.
        draws = (_PASSES if plan.epochs == "auto" else plan.epochs) * n_new * (1 + (n_rows > n_new))
        steps = max(math.ceil(draws / recipe.batch), fewest_steps if plan.epochs == "auto" else 0)
        rate_factor = min(n_rows / _ROWS_FOR_FULL_RATE, 1)
        loss = self._trainer.run(update.balanced, _SCHEDULE_SPAN, steps, rate_factor)
        log.record(steps * recipe.batch / n_new, loss=loss)
        return replace(ensemble, perceptron=self._trainer.perceptron)


def _has_outgrown_its_map(model: Model, examples: Examples) -> bool:
    """Tell whether the outputs have moved so far since the last layout that reasons miss them.

    The base value and the explainer's background date from that layout. What their Shapley values
    leave of an output is shared out among the columns, which misleads unless it is small.
    """
    if len(examples.truth) < target_shift.FEWEST_ROWS:
        return False
    features = examples.features.gather(sample_positions(len(examples.truth), _CHECKED_ROWS))
    outputs, explainer = model.network.outputs(features), require_explainer(model)
    towards = np.arange(len(outputs)) % outputs.shape[1]
    parts = explainer.estimate(Query(model.network, model.encoding, features, outputs, towards))
    gaps = (outputs - explainer.base)[np.arange(len(outputs)), towards]
    unit = objective_of(model).output_scale(towards)[:, 0]
    remainders = (gaps - parts.sum(axis=1))[unit > 0] / np.maximum(unit, abs(gaps))[unit > 0]
    return bool(remainders @ remainders > _LARGE_REMAINDER**2 * len(remainders))


def _needs_long(
    growth: Growth, update: _Update, earlier: Ensemble, grown: Ensemble, table: TrainingSet
) -> bool:
    """Tell whether there is a new feature, or a wider scale has left the perceptron lagging.

    A wider scale is not enough by itself. A date keeps outgrowing its scale, and long training
    each time would overfit.
    """
    if not growth.only_widens:
        return True
    before = update._replace(examples=update.plan.examples(table, growth.old))
    replayed_loss, _ = before.losses(earlier.perceptron.logits)
    _, chunk_loss = update.losses(grown.perceptron.logits)
    return not chunk_loss <= _LAGGING_RATIO * replayed_loss  # This is true if either is NaN.


def _joined(*parts: Rows) -> Rows:
    """Copy the model's columns of some parsed rows into one table in memory."""
    schema = parts[-1].schema
    assert schema
    blocks = [rows.take(np.arange(len(rows))) for rows in parts]
    if all(isinstance(block, np.ndarray) for block in blocks):
        return Rows(np.concatenate(blocks), schema=schema)
    frames = []
    for rows, block in zip(parts, blocks, strict=True):
        assert rows.schema
        columns = pd.DataFrame(block).iloc[:, rows.schema.find(rows.names)]
        frames.append(columns.set_axis(rows.schema.names, axis=1))
    frame = pd.concat(frames, ignore_index=True)[schema.names]
    return Rows(frame, frame.columns, schema=schema)


def _appended(earlier: list[np.ndarray], latest: list[np.ndarray], most: int) -> list[np.ndarray]:
    """Append each array to its earlier counterpart, if there are any, and keep the last rows."""
    pairs = zip(earlier or [part[:0] for part in latest], latest, strict=True)
    return [np.concatenate(pair)[-most:] for pair in pairs]
