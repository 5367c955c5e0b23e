"""Following a target whose level moves while the columns stay as they were.

Training cannot do that: replayed rows hold the model back, since nothing tells them from the new.
So the move is measured, and added to the model and to the replayed targets.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.fitting.default_network import objective_of
from crsom.model.state import Model
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.examples import TrainingSet
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.objective import Objective
from crsom.tasks.values.deviance import Deviance

# The level is that of the latest chunk, or of this many rows if that is more.
_FEWEST_ROWS = 30
_MOST_ROWS = 500
# A gap between two means counts from this many standard errors.
_SURE = 4.0
# A feature whose mean has moved by this many spreads may be the cause, which training can learn.
_MOVED_SPREADS = 0.5

# A stream's target is scaled anew once a chunk lies this many spreads from the old mean.
_FAR_SPREADS = 4.0
# Beyond this many it is a mistake, and the new scale would leave nothing of the old rows.
_WILD_SPREADS = 1e6


def followed(model: Model, table: TrainingSet, count: int) -> tuple[Model, TrainingSet] | None:
    """The model and the earlier rows, at the level of the last `count`; None if that is theirs."""
    objective, count = objective_of(model), max(count, _FEWEST_ROWS)
    before = len(table.rows) - count
    if not isinstance(objective, Deviance) or objective.logarithmic or before < _FEWEST_ROWS:
        return None
    if not (by := _shift(model, table, count)).any():
        return None
    truth = np.concatenate([table.truth[:before] + by, table.truth[before:]])
    return _shifted(model, objective, by), table._replace(truth=truth)


def _shift(model: Model, table: TrainingSet, count: int) -> np.ndarray:
    """(outputs,): how far the last `count` rows' targets lie from where the others' would."""
    before = len(table.rows) - count
    places = sample_positions(before, _MOST_ROWS), before + sample_positions(count, _MOST_ROWS)
    old, new = (model.encoding.encode(table.rows, index) for index in places)
    spread = np.sqrt((old.var(axis=0) + new.var(axis=0)) / 2)
    noise = _SURE * np.sqrt(1 / len(old) + 1 / len(new))
    moved = np.abs(new.mean(axis=0) - old.mean(axis=0)) > max(_MOVED_SPREADS, noise) * spread + 1e-6
    if moved.any():
        return np.zeros(table.truth.shape[1])
    # In units of the largest value, since the square of 1e300 is not a float.
    size = np.abs(table.truth).max(axis=0, where=~np.isnan(table.truth), initial=1e-300)
    old_miss, new_miss = (
        np.ma.masked_invalid((table.truth[index] - model.network.outputs(features)) / size)
        for index, features in zip(places, (old, new), strict=True)
    )
    gap = new_miss.mean(axis=0) - old_miss.mean(axis=0)
    variance = sum(miss.var(axis=0, ddof=1) / miss.count(axis=0) for miss in (old_miss, new_miss))
    return size * np.ma.filled(gap * (gap**2 > _SURE**2 * variance), 0)


def _shifted(model: Model, objective: Deviance, by: np.ndarray) -> Model:
    """The model whose every prediction is higher `by` this much."""
    objective = replace(
        objective, scale=objective.scale + by * [[1], [0]], bounds=objective.bounds + by
    )
    network: Any = model.network
    if isinstance(network, ReasonMap):
        network = replace(network, encoder=replace(network.encoder, objective=objective))
    else:
        network = replace(network, units=replace(network.units, objective=objective))
    explainer = model.explainer and replace(model.explainer, base=model.explainer.base + by)
    return replace(model, network=network, explainer=explainer)


def next_deviance(earlier: Deviance, truth: np.ndarray, weights: np.ndarray) -> Deviance:
    """For a stream's next chunk: wider bounds, and a new scale if the old one is far off."""
    if np.isnan(truth).all(axis=0).any():
        return earlier
    new = Deviance.learn(truth, weights, may_bend=False)
    bounds = np.array(
        [np.minimum(earlier.bounds, new.bounds)[0], np.maximum(earlier.bounds, new.bounds)[1]]
    )
    spread, middle = earlier.scale[1], earlier.scale[int(earlier.logarithmic)]
    off = np.hypot(new.scale[0] - middle, new.scale[1])
    if ((off > _WILD_SPREADS * spread) & (spread > 0)).any():
        raise InputError("This chunk's target is a million spreads from the earlier ones'.")
    far = (off > _FAR_SPREADS * (1 + 3 * earlier.logarithmic) * spread) & (len(truth) >= 8)
    if not (far.any() or (earlier.logarithmic and bounds.min() < 0)):
        return replace(earlier, bounds=bounds)
    return Deviance(np.array([new.scale[0], np.maximum(off / 2, new.scale[1])]), bounds)


def has_changed(objective: Objective, earlier: Objective) -> bool:
    """Whether a stream's target has a new scale or a new class, so that old outputs mislead."""
    if isinstance(objective, Deviance) and isinstance(earlier, Deviance):
        return not np.array_equal(objective.scale, earlier.scale)
    assert isinstance(objective, LogLoss) and isinstance(earlier, LogLoss)
    return bool((objective.counts[earlier.counts == 0] > 0).any())
