"""Following a stream of chunks without losing the map's layout."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from crsom.data.rows import Rows, sample_positions
from crsom.fitting import mixture_descent as mixture
from crsom.fitting.default_network import TrainingPlan, objective_of
from crsom.model.state import Model
from crsom.networks.mixture import MixtureMap
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.blend import blend
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.examples import Examples, TrainingSet
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.perceptron.trainer import Trainer
from crsom.runtime.training_log import TrainingLog
from crsom.streams import level
from crsom.streams.growth import Growth
from crsom.streams.resizing import grown_ensemble, grown_model
from crsom.streams.summaries import with_latest, with_latest_explainer
from crsom.tasks.choosing import mixture_loss
from crsom.tasks.values.deviance import Deviance

#: A stream's network is sized for at least this many rows, however few come first.
STREAM_ROWS = 5_000
_REPLAYED_ROWS = 2_000
# A chunk this large is a table in itself, and needs no replay.
_LONE_ROWS = 50_000
# A stream stays at the point of the schedule where the rates have fallen to half.
_CRUISING = 2 / 3
# A chunk gets this many passes, or this many steps if that is more. After an upset, such as a new
# class, a new feature or a new scale for the target, it gets more.
_PASSES, _FEWEST_STEPS, _STEPS_AFTER_SHIFT = 3, 16, 250
# The fewest and the most of the latest rows that the members are judged on.
_JUDGING_ROWS = (100, 500)
# Until this many rows are at hand the rates are cut, or a few rows would undo all the rest.
_STEADYING_ROWS = 300
# The perceptron alone learns from a stream, so it is always given this chance to prove the best.
_LEAST_CHANCE = 0.05
# Small enough to end all confidence, while the order of the outputs is kept.
_SHRINKAGE = 0.05
# A map lags once a chunk of at least these rows has this many times the replayed rows' loss.
_TELLING_ROWS, _LAGGING = 20, 3.0


class _Step(NamedTuple):
    """One chunk, ready to learn from."""

    plan: TrainingPlan
    #: The replayed rows, and then the chunk's `size`.
    examples: Examples
    size: int
    #: The strata of the replayed rows.
    seen: np.ndarray | None
    #: Whether the features or the target mean something new.
    shifted: bool
    log: TrainingLog

    @property
    def balanced(self) -> Examples:
        """The examples, among which the replayed rows together weigh as much as the chunk."""
        weights = self.examples.weights.astype(np.float64)
        if replayed := weights[: -self.size].sum():
            weights[: -self.size] *= weights[-self.size :].sum() / replayed
        return replace(self.examples, weights=weights)

    def losses(self, logits_of: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
        """The mean loss of some replayed rows, and of the chunk; NaN where too few have targets."""
        objective, features, truth = (
            self.plan.objective,
            self.examples.features,
            self.examples.truth,
        )

        def loss(index: np.ndarray) -> float:
            if len(index := index[sample_positions(len(index), _JUDGING_ROWS[1])]) < _TELLING_ROWS:
                return np.nan
            logits = objective.prior + logits_of(features.gather(index))
            return float(objective.loss(logits, objective.encoded(truth[index])).mean())

        known, first = np.flatnonzero(objective.known(truth)), len(truth) - self.size
        return loss(known[known < first]), loss(known[known >= first])


class Stream:
    """The latest rows, which are replayed as often as new ones are drawn, and Adam's moments.

    Trained on new rows alone, a network forgets the rest. All this is held in memory only: a saved,
    pickled or copied model has no stream, and starts a new one.
    """

    def __init__(self) -> None:
        self._replayed: TrainingSet | None = None
        self._trainer: Trainer | None = None
        self._foreseen: list[np.ndarray] = []
        self._unmapped = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()

    def with_replay(self, chunk: TrainingSet) -> TrainingSet:
        """The replayed rows and then the chunk's. Keeps the latest."""
        table, earlier = chunk, self._replayed
        if earlier and len(chunk.rows) < _LONE_ROWS:
            rows = _joined(earlier.rows, chunk.rows)
            weights = np.concatenate([earlier.weights, chunk.weights])
            table = TrainingSet(rows, np.concatenate([earlier.truth, chunk.truth]), weights)
        return self._remembered(table)

    def _remembered(self, table: TrainingSet) -> TrainingSet:
        latest = table.subset(np.arange(len(table.rows))[-_REPLAYED_ROWS:])
        self._replayed = latest._replace(rows=_joined(latest.rows), groups=None)
        return table

    def follow(
        self, plan: TrainingPlan, model: Model, chunk: TrainingSet, log: TrainingLog
    ) -> Model:
        """The model, once it has learned from a chunk."""
        seen = None if self._replayed is None else plan.objective.strata(self._replayed.truth)
        table, count = self.with_replay(chunk), len(chunk.rows)
        # A few rows cannot lay a map out again, which any new feature calls for.
        enough = len(table.rows) >= min(_STEADYING_ROWS, model.counts.hits.sum())
        growth = Growth.of(model.encoding, table.rows, count) if enough else None
        # Whatever is new in the columns may be why the target has moved.
        if not growth and (moved := level.followed(model, table, count)):
            model, table = moved[0], self._remembered(moved[1])
            objective = level.next_deviance(
                cast(Deviance, objective_of(model)), chunk.truth, chunk.weights
            )
            plan = replace(plan, objective=objective)
        examples = plan.examples(table, growth.new if growth else model.encoding)
        rescaled = level.has_changed(plan.objective, objective_of(model))
        step = _Step(plan, examples, count, seen, bool(growth or rescaled), log)
        if step.shifted:
            self._foreseen = []
        if isinstance(model.network, MixtureMap):
            return self._follow_mixture(step, grown_model(model, growth) if growth else model)
        network = cast(ReasonMap, model.network)
        before = cast(Ensemble, network.encoder.predictor)
        ensemble = grown_ensemble(before, growth) if growth else before
        if growth and (growth.origins < 0).any():
            ensemble = replace(ensemble, perceptron=_shrunk(ensemble.perceptron, step))
        long = rescaled or bool(growth and _needs_long(growth, step, before, ensemble, table))
        ensemble = self._weighed(step, ensemble.alone() if rescaled else ensemble)
        ensemble = self._trained(step, ensemble, _STEPS_AFTER_SHIFT if long else _FEWEST_STEPS)
        self._unmapped += count
        if enough and (step.shifted or 4 * self._unmapped >= len(table.rows)):
            self._unmapped, trust = 0, min(2 * sum(ensemble.shares), 1.0)
            return plan.map(examples, ensemble, trust, log, earlier=model)
        encoder = replace(network.encoder, objective=plan.objective, predictor=ensemble)
        return replace(model, network=replace(network, encoder=encoder))

    def _follow_mixture(self, step: _Step, model: Model) -> Model:
        network = cast(MixtureMap, model.network)

        def logits(features: np.ndarray) -> np.ndarray:
            return network.units.logits(network.mix(network.embed(features)))[None]

        if (shares := self._judged(step, logits, np.ones(1))) is not None:
            model = replace(model, network=replace(network, temperature=float(shares[0])))
        # Prototypes move slowly, so rows that they do not reach yet need longer.
        replayed, own = step.losses(lambda features: logits(features)[0])
        shifted = step.shifted or own > _LAGGING * replayed
        return _trained_mixture(step, model, shifted)

    def _weighed(self, step: _Step, ensemble: Ensemble) -> Ensemble:
        """With its shares revised. Only the perceptron learns, so the other members fade."""
        usual = np.array(ensemble.shares) / sum(ensemble.shares)
        usual[2] = max(usual[2], _LEAST_CHANCE)
        if (shares := self._judged(step, ensemble.each, usual)) is not None:
            # Only halfway: a chunk that surprised the perceptron is about to be learned.
            ensemble = replace(ensemble, shares=tuple(((shares + ensemble.shares) / 2).tolist()))
        return ensemble

    def _judged(
        self, step: _Step, logits_of: Callable[[np.ndarray], np.ndarray], usual: np.ndarray
    ) -> np.ndarray | None:
        """The members' shares, by rows that they had not trained on yet; None if too few."""
        objective, examples = step.plan.objective, step.examples
        index = np.arange(len(examples.truth))[-step.size :]
        fair = objective.known(examples.truth[index]) & (not step.shifted)
        # Missing a class that has just come back says nothing of the rest.
        if step.seen is not None:
            fair &= np.isin(objective.strata(examples.truth[index]), step.seen)
        if not len(index := index[fair][sample_positions(int(fair.sum()), _JUDGING_ROWS[1])]):
            return None
        logits = logits_of(examples.features.gather(index)).swapaxes(0, 1)
        found = [logits, objective.encoded(examples.truth[index]), examples.weights[index]]
        pairs = zip(self._foreseen or [part[:0] for part in found], found, strict=True)
        self._foreseen = [np.concatenate(pair)[-_JUDGING_ROWS[1] :] for pair in pairs]
        if len(self._foreseen[0]) < _JUDGING_ROWS[0]:
            return None
        logits, encoded, weights = self._foreseen
        shares = blend(objective, logits.swapaxes(0, 1), encoded, weights, usual)[0]
        # Never above 1 in all: the rows may be a repeat, on which any confidence looks justified.
        return shares / max(shares.sum(), 1)

    def _trained(self, step: _Step, ensemble: Ensemble, fewest: int) -> Ensemble:
        plan, examples, count, _, shifted, log = step
        recipe = plan.recipe(examples.truth, examples.features.width, max(count, STREAM_ROWS))
        if shifted or not self._trainer:
            self._trainer = Trainer(ensemble.perceptron, plan.objective, recipe, plan.rng)
        self._trainer.objective, at_hand = plan.objective, len(examples.weights)
        draws = (_PASSES if plan.epochs == "auto" else plan.epochs) * count
        if at_hand > count:
            draws *= 2
        steps = int(np.ceil(draws / recipe.batch))
        if plan.epochs == "auto":
            steps = max(steps, fewest)
        if not plan.objective.known(examples.truth).any():
            return ensemble
        pace = min(at_hand / _STEADYING_ROWS, 1)
        loss = self._trainer.run(step.balanced, (_CRUISING, _CRUISING), steps, pace)
        log.record(steps * recipe.batch / count, loss=loss)
        return replace(ensemble, perceptron=self._trainer.perceptron)


def _trained_mixture(step: _Step, model: Model, shifted: bool) -> Model:
    """The model, once its map has learned from the latest rows. After a shift it learns longer."""
    plan, examples, network = step.plan, step.balanced, cast(MixtureMap, model.network)
    values, new, old = network.weights["values"], plan.objective, network.objective
    if isinstance(old, Deviance) and level.has_changed(new, old):
        values = new.encoded(values * old.scale[1] + old.scale[0])
    units = mixture_loss(new, plan.compactness)
    network = replace(network, units=units, weights=network.weights | {"values": values})
    draws = (_PASSES if plan.epochs == "auto" else plan.epochs) * len(examples.features)
    fewest = mixture.FEWEST_STEPS if shifted and plan.epochs == "auto" else _FEWEST_STEPS
    steps, rows = max(round(draws / mixture.BATCH), fewest), examples.features.rows
    network = mixture.descend(network, examples, (_CRUISING, _CRUISING), steps, plan.rng, step.log)
    return with_latest(with_latest_explainer(replace(model, network=network), rows), rows)


def _needs_long(
    growth: Growth, step: _Step, earlier: Ensemble, grown: Ensemble, table: TrainingSet
) -> bool:
    """Whether there is a new feature, or a wider scale has left the perceptron lagging.

    A date keeps outgrowing its scale, and long training each time would learn the rows by heart.
    """
    if not growth.only_widens:
        return True
    before = step._replace(examples=step.plan.examples(table, growth.old))
    usual, _ = before.losses(earlier.perceptron.logits)
    _, own = step.losses(grown.perceptron.logits)
    return not own <= _LAGGING * usual


def _shrunk(perceptron: Perceptron, step: _Step) -> Perceptron:
    """With weaker outputs, if it does worse on the chunk than knowing nothing would.

    The quickest cure for being sure and wrong is to switch every unit off for such rows, and a
    unit that is off learns no more.
    """
    _, own = step.losses(perceptron.logits)
    _, nothing = step.losses(lambda features: np.zeros((len(features), step.plan.objective.width)))
    if not own > nothing:
        return perceptron
    weaker = {name: _SHRINKAGE * perceptron.weights[name] for name in ("output", "offset")}
    return Perceptron(perceptron.weights | weaker)


def _joined(*parts: Rows) -> Rows:
    """A copy, in memory, of the model's columns in some parsed rows."""
    schema = parts[-1].schema
    assert schema
    blocks = [rows.take(np.arange(len(rows))) for rows in parts]
    if all(isinstance(block, np.ndarray) for block in blocks):
        return Rows(np.concatenate(blocks), schema=schema)
    frames = []
    for rows, block in zip(parts, blocks, strict=True):
        assert rows.schema
        own = pd.DataFrame(block).iloc[:, rows.schema.find(rows.names)]
        frames.append(own.set_axis(rows.schema.names, axis=1))
    frame = pd.concat(frames, ignore_index=True)[schema.names]
    return Rows(frame, frame.columns, schema=schema)
