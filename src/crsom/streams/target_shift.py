"""Following a target whose mean or scale moves during a stream.

If the mean moves while the features stay as they were, training cannot follow it: nothing tells the
replayed rows from the new ones, so they hold the model back. Instead the shift is measured, and
added both to the model's predictions and to the replayed targets.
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

# The latest rows are compared with the earlier ones. Each side needs at least the first of these
# numbers of rows, and is sampled down to the second.
_FEWEST_ROWS, _MOST_ROWS = 30, 500
# Two means differ from this many standard errors. It is high because every chunk is tested.
_SIGNIFICANT_Z = 4.0
# A feature whose mean has moved by this many standard deviations may be why the target has. That
# is left for training to learn.
_MOVED_SPREADS = 0.5
# The target gets a new scale once a chunk lies this many standard deviations from the old mean.
_FAR_SPREADS = 4.0
# Beyond this many the chunk is taken for a mistake, since the new scale would erase the old rows.
_IMPOSSIBLE_SPREADS = 1e6


def follow_mean(model: Model, table: TrainingSet, n_new: int) -> tuple[Model, TrainingSet] | None:
    """Shift the model and the earlier rows' targets to agree with the last `n_new` rows.

    Returns None if the target has not shifted, or is not a value on a plain scale.
    """
    objective, n_earlier = objective_of(model), len(table.rows) - max(n_new, _FEWEST_ROWS)
    if not isinstance(objective, Deviance) or objective.logarithmic or n_earlier < _FEWEST_ROWS:
        return None
    if not (shift := _measure_shift(model, table, n_earlier)).any():
        return None
    truth = np.concatenate([table.truth[:n_earlier] + shift, table.truth[n_earlier:]])
    return _shifted(model, objective, shift), table._replace(truth=truth)


def _measure_shift(model: Model, table: TrainingSet, n_earlier: int) -> np.ndarray:
    """Return how far each output's mean residual has moved since the first `n_earlier` rows.

    It is 0 where a z-test finds no difference, and everywhere if any feature has moved too.
    """
    latest = n_earlier + sample_positions(len(table.rows) - n_earlier, _MOST_ROWS)
    samples = sample_positions(n_earlier, _MOST_ROWS), latest
    old, new = (model.encoding.encode(table.rows, index) for index in samples)
    spread = np.sqrt((old.var(axis=0) + new.var(axis=0)) / 2)
    least = max(_MOVED_SPREADS, _SIGNIFICANT_Z * np.sqrt(1 / len(old) + 1 / len(new)))
    if (np.abs(new.mean(axis=0) - old.mean(axis=0)) > least * spread + 1e-6).any():
        return np.zeros(table.truth.shape[1])
    # Values are divided by the largest, so that their squares cannot overflow.
    scale = np.abs(table.truth).max(axis=0, where=~np.isnan(table.truth), initial=1e-300)
    residuals = [
        np.ma.masked_invalid((table.truth[index] - model.network.outputs(features)) / scale)
        for index, features in zip(samples, (old, new), strict=True)
    ]
    shift = residuals[1].mean(axis=0) - residuals[0].mean(axis=0)
    variance = sum(side.var(axis=0, ddof=1) / side.count(axis=0) for side in residuals)
    return scale * np.ma.filled(shift * (shift**2 > _SIGNIFICANT_Z**2 * variance), 0)


def _shifted(model: Model, objective: Deviance, shift: np.ndarray) -> Model:
    """Return the model with `shift` added to every prediction."""
    scale = objective.scale + shift * [[1], [0]]  # The centre moves, and the spread does not.
    objective = replace(objective, scale=scale, bounds=objective.bounds + shift)
    network: Any = model.network
    if isinstance(network, ReasonMap):
        network = replace(network, encoder=replace(network.encoder, objective=objective))
    else:
        network = replace(network, units=replace(network.units, objective=objective))
    explainer = model.explainer and replace(model.explainer, base=model.explainer.base + shift)
    return replace(model, network=network, explainer=explainer)


def next_deviance(earlier: Deviance, truth: np.ndarray, weights: np.ndarray) -> Deviance:
    """Return the objective for the next chunk: wider bounds and, if needed, a new scale."""
    if np.isnan(truth).all(axis=0).any():
        return earlier
    new = Deviance.learn(truth, weights, allow_log_link=False)
    low, high = np.minimum(earlier.bounds, new.bounds)[0], np.maximum(earlier.bounds, new.bounds)[1]
    # On a logarithmic scale, the mean stands for the spread as well.
    spread, mean = earlier.scale[1], earlier.scale[int(earlier.logarithmic)]
    distance = np.hypot(new.scale[0] - mean, new.scale[1])  # the root mean square, from that mean
    if ((distance > _IMPOSSIBLE_SPREADS * spread) & (spread > 0)).any():
        raise InputError("This chunk's target is a million spreads from the earlier ones'.")
    # A long tail is allowed four times the distance, and a handful of rows cannot set a scale.
    far = (distance > _FAR_SPREADS * (4 if earlier.logarithmic else 1) * spread) & (len(truth) >= 8)
    if not (far.any() or (earlier.logarithmic and low.min() < 0)):
        return replace(earlier, bounds=np.array([low, high]))
    scale = np.array([new.scale[0], np.maximum(distance / 2, new.scale[1])])
    return Deviance(scale, np.array([low, high]))


def target_changed(objective: Objective, earlier: Objective) -> bool:
    """Tell whether the target has a new scale or a new class, so that old outputs mislead."""
    if isinstance(objective, Deviance) and isinstance(earlier, Deviance):
        return not np.array_equal(objective.scale, earlier.scale)
    assert isinstance(objective, LogLoss) and isinstance(earlier, LogLoss)
    return bool((objective.counts[earlier.counts == 0] > 0).any())
