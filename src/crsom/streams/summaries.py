"""Adding a chunk to a model's summaries of its training rows. Earlier rows fade exponentially."""

from dataclasses import replace

import numpy as np

from crsom.clusters.partition import Partition
from crsom.data.rows import Rows
from crsom.explain.sampling import SamplingExplainer
from crsom.fitting.summaries import BACKGROUND_ROWS, count_units, with_sampling_explainer
from crsom.model.state import Model
from crsom.monitoring.profile import Profile
from crsom.monitoring.ranges import default_margins
from crsom.monitoring.unit_counts import PERCENTS, UnitCounts, reach_of

# In a stream, earlier rows fade by a factor of e over this many new ones.
_DECAY_ROWS = 2_000
# A profile starts afresh from a chunk that has this many times the weight of the faded rows.
_RESTART_RATIO = 2


def with_latest(model: Model, rows: Rows) -> Model:
    """Add a chunk's `rows` to the unit counts and the profile of a model that has one map."""
    counts = faded_counts(model.counts, count_units(model, rows), len(rows))
    # A loaded map without labels keeps its clusters until it has sampled enough rows again.
    is_kept = isinstance(model.clustering, Partition) and not model.has_sample
    profile, clustering = faded_profile(model, rows), model.clustering if is_kept else None
    return replace(model, unit_counts=[counts], profile=profile, clustering=clustering)


def with_latest_sample(model: Model, features: np.ndarray, n_rows: int) -> Model:
    """Add some `features` of a chunk of `n_rows` to the sample that clusters are found in."""
    old = features[:0] if model.sample is None else model.sample
    rng = np.random.default_rng(len(model.history["epoch"]))
    kept = old[rng.random(len(old)) < _decay(n_rows)]
    return replace(model, sample=np.concatenate([kept, features]))


def with_latest_explainer(model: Model, rows: Rows) -> Model:
    """Make a chunk's `rows` the explainer's background, unless they are too few for that.

    The old background is then kept, and the base value becomes the mean of its latest outputs.
    """
    if not (_are_too_few(model, rows) and isinstance(old := model.explainer, SamplingExplainer)):
        return with_sampling_explainer(model, rows)
    outputs = model.network.outputs(old.synthetic_rows(model.encoding, BACKGROUND_ROWS // 4))
    return replace(model, explainer=replace(old, base=outputs.mean(axis=0, dtype=float)))


def _are_too_few(model: Model, rows: Rows) -> bool:
    """Tell whether a chunk's `rows` are too few to replace the earlier ones in a summary."""
    return len(rows) < min(BACKGROUND_ROWS, model.counts.hits.sum()) / 4


def faded_counts(earlier: UnitCounts, latest: UnitCounts, n_rows: int) -> UnitCounts:
    """Add the `latest` counts, from a chunk of `n_rows`, to the faded `earlier` ones."""
    faded = earlier.hits * _decay(n_rows)
    share = latest.hits.sum() / (latest.hits.sum() + faded.sum())
    distances = _mixture_percentiles(earlier.distances, latest.distances, share)
    fresh = _mixture_percentiles(earlier.fresh, latest.fresh, share)
    return UnitCounts(latest.hits + faded, distances, fresh, reach_of(fresh))


def faded_profile(model: Model, rows: Rows) -> Profile:
    """Return the model's profile with a chunk's `rows` added. Its ranges only ever widen."""
    old, encoding = model.profile, model.encoding
    assert old
    if not old.is_detailed:  # It has no distributions to add to, so it can only be replaced.
        return old if _are_too_few(model, rows) else Profile.learn(encoding, rows)
    new = Profile.learn(encoding, rows, also=old.monitored)
    faded = old.training * _decay(len(rows))
    if not (old.fits(encoding.schema) and np.array_equal(old.monitored, new.monitored)):
        # There are new levels or columns to count, so only the old ranges still hold.
        _, old_at, at = np.intersect1d(old.monitored, new.monitored, return_indices=True)
        ends, where = new.ends.copy(), np.zeros(len(new.monitored), bool)
        ends[:, at], where[at] = old.ends[:, old_at], True
        return _widened(new, ends, where)
    if new.training.rows >= _RESTART_RATIO * faded.rows:
        return _widened(new, old.ends, old.used)
    # The old edges are kept, so that counts add up. Ranges widen where a fence has been passed.
    wider = _widened(old, new.ends, old.count(encoding, rows).out_of_range > 0)
    training, emptiest = faded + wider.count(encoding, rows), max(old.emptiest, new.emptiest)
    strict = old.strict & new.strict
    return replace(wider, used=new.used, strict=strict, training=training, emptiest=emptiest)


def _widened(profile: Profile, ends: np.ndarray, where: np.ndarray) -> Profile:
    """Widen the ranges of the columns in the mask `where`, so that they include other `ends`."""
    low, high = np.minimum(profile.ends[0], ends[0]), np.maximum(profile.ends[1], ends[1])
    margins = np.maximum(profile.margins, default_margins(low, high - low))
    margins = np.where(where, margins, profile.margins)
    return replace(profile, ends=np.where(where, [low, high], profile.ends), margins=margins)


def _decay(n_rows: int) -> float:
    """Return the factor on the weight of earlier rows, after a chunk of `n_rows`."""
    return float(np.exp(-n_rows / _DECAY_ROWS))


def _mixture_percentiles(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    """Mix two distributions that are given by their percentiles. The `new` one has this `share`."""
    # The points just below the new percentiles keep a jump sharp, where many distances are equal.
    distances = np.sort(np.concatenate([old, new, np.nextafter(new, -np.inf)]))
    below_old, below_new = (np.interp(distances, side, PERCENTS) for side in (old, new))
    return np.interp(PERCENTS, (1 - share) * below_old + share * below_new, distances)
