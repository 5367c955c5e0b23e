"""Updating a model's summaries of its training rows, in which a stream's earlier rows fade."""

from dataclasses import replace

import numpy as np

from crsom.data.rows import Rows
from crsom.fitting.summaries import BACKGROUND_ROWS, count_units, with_sampling_explainer
from crsom.model.state import Model
from crsom.monitoring.profile import Profile
from crsom.monitoring.ranges import room_beyond
from crsom.monitoring.unit_counts import PERCENTS, UnitCounts, reach_of

# In a stream, earlier rows fade by a factor of e over this many new ones.
_REMEMBERED_ROWS = 2_000
# A chunk with this many times the rows that are still remembered starts the counts afresh.
_OUTWEIGHING = 2


def with_latest(model: Model, rows: Rows) -> Model:
    """This model of one map, with a chunk's `rows` added to its unit counts and its profile."""
    counts = faded_counts(model.counts, count_units(model, rows), len(rows))
    return replace(model, unit_counts=[counts], profile=faded_profile(model, rows), clustering=None)


def with_latest_explainer(model: Model, rows: Rows) -> Model:
    """The model explained against a chunk's `rows`, unless they are too few for that."""
    return model if _are_too_few(model, rows) else with_sampling_explainer(model, rows)


def _are_too_few(model: Model, rows: Rows) -> bool:
    """Whether a chunk's `rows` are too few to replace the earlier ones in a summary."""
    return len(rows) < min(BACKGROUND_ROWS, model.counts.hits.sum()) / 4


def faded_counts(earlier: UnitCounts, latest: UnitCounts, n_rows: int) -> UnitCounts:
    """The counts of a stream's `latest` rows, of which there are `n_rows`, with the earlier ones."""
    faded = earlier.hits * _remembered(n_rows)
    share = latest.hits.sum() / (latest.hits.sum() + faded.sum())
    distances = _mixed(earlier.distances, latest.distances, share)
    fresh = _mixed(earlier.fresh, latest.fresh, share)
    return UnitCounts(latest.hits + faded, distances, fresh, reach_of(fresh))


def faded_profile(model: Model, rows: Rows) -> Profile:
    """The model's profile, with a chunk's `rows` added."""
    old, schema = model.profile, model.encoding.schema
    assert old
    if not old.is_detailed:  # It has no distributions to add to, so it can only be replaced.
        return old if _are_too_few(model, rows) else Profile.learn(model.encoding, rows)
    new = Profile.learn(model.encoding, rows, also=old.monitored)
    faded = old.training * _remembered(len(rows))
    if not (old.fits(schema) and np.array_equal(old.monitored, new.monitored)):
        # There are new levels or columns to count, so only the old ranges still hold.
        _, old_at, at = np.intersect1d(old.monitored, new.monitored, return_indices=True)
        ends, where = new.ends.copy(), np.zeros(len(new.monitored), bool)
        ends[:, at], where[at] = old.ends[:, old_at], True
        return _widened(new, ends, where)
    if new.training.rows >= _OUTWEIGHING * faded.rows:
        return _widened(new, old.ends, old.read)
    wider = _widened(old, new.ends, old.tally(schema, rows).beyond.sum(axis=0) > 0)
    training, emptiest = faded + wider.tally(schema, rows), max(old.emptiest, new.emptiest)
    strict = old.strict & new.strict
    return replace(wider, read=new.read, strict=strict, training=training, emptiest=emptiest)


def _widened(profile: Profile, ends: np.ndarray, where: np.ndarray) -> Profile:
    """With the ranges of some columns taking in these other `ends`."""
    low, high = np.minimum(profile.ends[0], ends[0]), np.maximum(profile.ends[1], ends[1])
    room = np.maximum(profile.room, room_beyond(low, high - low))
    return replace(
        profile,
        ends=np.where(where, [low, high], profile.ends),
        room=np.where(where, room, profile.room),
    )


def _remembered(n_rows: int) -> float:
    """What each of a stream's earlier rows still counts for, after this many more."""
    return float(np.exp(-n_rows / _REMEMBERED_ROWS))


def _mixed(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    """The percentiles of a mixture of two distributions, of which the `new` has this `share`."""
    distances = np.sort(np.concatenate([old, new, np.nextafter(new, -np.inf)]))
    below_old, below_new = (np.interp(distances, own, PERCENTS) for own in (old, new))
    return np.interp(PERCENTS, (1 - share) * below_old + share * below_new, distances)
