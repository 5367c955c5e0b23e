"""Following a target whose mean or scale moves during a stream.

If the mean moves while the features stay as they were, training cannot follow it: nothing tells the
replayed rows from the new ones, so they hold the model back. Instead the shift is measured, and
added both to the model's predictions and to the replayed targets.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from crsom.data.rows import Rows, sample_positions
from crsom.errors import InputError
from crsom.fitting.default_network import objective_of
from crsom.model.state import Model
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.examples import TrainingSet
from crsom.tasks.classes.log_loss import LogLoss
from crsom.tasks.objective import Objective
from crsom.tasks.values.deviance import Deviance

#: Fewer rows than this may be mistakes, so they move neither the target's mean nor its scale.
FEWEST_ROWS = 8
# A shift may have begun in an earlier chunk, so at least this many of the latest rows are searched
# for its start. The rows before them serve as the reference, if they are as many.
_WINDOW = 30
# The latest rows and the earlier ones are each sampled down to this many.
_MOST_ROWS = 500
# Two means differ from this many standard errors. It is high because every chunk is tested.
_SIGNIFICANT_Z = 4.0
# A column in which this share of the rows has moved may be why the target has. That is left for
# training to learn. It is what a normal column gives when it moves by one standard deviation.
_MOVED_SHARE = 0.4
# The target gets a new scale once a chunk lies this many standard deviations from the old mean.
_FAR_SPREADS = 4.0
# Beyond this many the chunk is taken for a mistake, since the new scale would erase the old rows.
_IMPOSSIBLE_SPREADS = 1e6


def follow_mean(model: Model, table: TrainingSet, n_new: int) -> tuple[Model, TrainingSet] | None:
    """Shift the model and the earlier rows' targets to agree with the latest rows of `table`.

    Its last `n_new` rows are the chunk. Returns None if the target has not shifted, or is not a
    value on a plain scale.
    """
    objective = objective_of(model)
    if not isinstance(objective, Deviance) or objective.logarithmic:
        return None
    start, shift = _measure_shift(model, table, n_new, objective.scale[1])
    if not shift.any() or _columns_moved(model, table.rows, start):
        return None
    truth = np.concatenate([table.truth[:start] + shift, table.truth[start:]])
    return _shifted(model, objective, shift), table._replace(truth=truth)


def _measure_shift(
    model: Model, table: TrainingSet, n_new: int, spread: np.ndarray
) -> tuple[int, np.ndarray]:
    """Return the row at which the mean residual changes, and how far it moves for each output.

    The row is the least-squares change point. The move is 0 where a z-test finds no difference.
    """
    # Values are divided by the largest, so that their squares cannot overflow.
    scale = np.abs(table.truth).max(axis=0, where=~np.isnan(table.truth), initial=1e-300)

    def residuals(index: np.ndarray) -> np.ma.MaskedArray:
        outputs = model.network.outputs(model.encoding.encode(table.rows, index))
        return np.ma.masked_invalid((table.truth[index] - outputs) / scale)

    start = max(len(table.rows) - max(n_new, _WINDOW), 0)
    # A fit leaves no rows to replay. Its mean residual was 0, with at most the target's variance.
    mean, variance, count = 0, (spread / scale) ** 2, model.counts.hits.sum()
    if start >= _WINDOW:
        earlier = residuals(sample_positions(start, _MOST_ROWS))
        mean, variance, count = earlier.mean(axis=0), earlier.var(axis=0), earlier.count(axis=0)
    latest = residuals(start + sample_positions(len(table.rows) - start, _MOST_ROWS)) - mean
    gains = np.square(latest[::-1].filled(0).cumsum(axis=0)).sum(1) / np.arange(1, len(latest) + 1)
    skipped = int(gains[::-1][: max(len(latest) - n_new, 0) + 1].argmax())
    latest = latest[skipped:]
    shift, n_latest = latest.mean(axis=0), latest.count(axis=0)
    error = np.ma.maximum(latest.var(axis=0, ddof=1), variance) / n_latest + variance / count
    moved = (shift**2 > _SIGNIFICANT_Z**2 * error) & (n_latest >= FEWEST_ROWS)
    return start + skipped, scale * np.ma.filled(shift * moved, 0)


def _columns_moved(model: Model, rows: Rows, start: int) -> bool:
    """Tell whether a column has left the profile from row `start`, by Kolmogorov and Smirnov."""
    profile, latest = model.detector.profile, rows.subset(np.arange(start, len(rows)))
    both = profile.training, profile.count(model.encoding, latest)
    old, new = (np.append(counts.above, counts.levels) / counts.rows for counts in both)
    # The standard deviation of a row's part in a share is at most a half.
    error = np.sqrt(sum(1 / counts.rows for counts in both)) / 2
    return bool(np.abs(new - old).max(initial=0) > max(_MOVED_SHARE, _SIGNIFICANT_Z * error))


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
    # A long tail is allowed four times the distance.
    far = (distance > _FAR_SPREADS * (4 if earlier.logarithmic else 1) * spread).any()
    if not ((far and len(truth) >= FEWEST_ROWS) or (earlier.logarithmic and low.min() < 0)):
        return replace(earlier, bounds=np.array([low, high]))
    scale = np.array([new.scale[0], np.maximum(distance / 2, new.scale[1])])
    return Deviance(scale, np.array([low, high]))


def are_outliers(objective: Objective, truth: np.ndarray, n_new: int) -> bool:
    """Tell whether the last `n_new` targets are all far out, and too few others are to be believed.

    Training on them would wreck the model, whether they are mistakes or the start of a shift.
    """
    far = (np.abs(objective.encoded(truth[-_MOST_ROWS:])) > _FAR_SPREADS).any(axis=1)
    return bool(far[-n_new:].all() and far.sum() < FEWEST_ROWS)


def target_changed(objective: Objective, earlier: Objective) -> bool:
    """Tell whether the target has a new scale or a new class, so that old outputs mislead."""
    if isinstance(objective, Deviance) and isinstance(earlier, Deviance):
        return not np.array_equal(objective.scale, earlier.scale)
    assert isinstance(objective, LogLoss) and isinstance(earlier, LogLoss)
    return bool((objective.counts[earlier.counts == 0] > 0).any())
