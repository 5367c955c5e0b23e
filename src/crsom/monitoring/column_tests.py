"""The drift tests of columns: which ones differ from training by more than chance, and how.

Every test asks whether the share of rows with some property has changed. A change counts if it is
statistically significant, after a Bonferroni correction, and its effect is large enough to matter.
A changed column is *broken* if it is plainly unfit to predict from, and otherwise only *shifted*.
Values that the training rows had too never break a column, however they are distributed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crsom.data.privacy import FEWEST_POOLED
from crsom.monitoring.profile import EXTREME, UNINFORMATIVE, ColumnCounts, Profile
from crsom.monitoring.proportions import BROKEN_SHARE, Proportions, spell_share
from crsom.monitoring.ranges import EDGES
from crsom.schema import Schema
from crsom.schema.kinds.text import Text

# The false alarm rate, over all columns, of each of three families of tests: missing values,
# values out of range, and shifts. A column gets only one of the two tests of shifts.
_FALSE_ALARM_RATE = 0.01
# Among hundreds of levels, none has a large effect by itself. They count as a shift if those that
# have risen significantly have together gained this share of the rows.
_LEAST_TOTAL_GAIN = 0.2
# A column is broken if the share of its values above some edge has changed by this much, since
# they then hardly overlap with the training values, and if most lie where training had none.
_DISJOINT_SHIFT = 0.9
# A column is also broken if this share of its values are beyond the fences. The share is low
# because a change of unit leaves zeros and small values within them.
_BROKEN_OUT_OF_RANGE = 0.1
# Fewer values than this are too few to show that a distribution has left its range or is stuck.
_FEWEST_SHIFTED_ROWS = 10
# A date is stuck if it has this many times the rows of the commonest date in training.
_STUCK_RATIO = 5
# Even with a Cauchy tail, at most this share of new extremes land a whole range beyond the old.
_FAR_EXTREMES = 0.25

#: What a test yields for each column that fails it: the column's position among the monitored
#: ones, the `Change.reason`, and whether the column is broken.
Failures = Iterator[tuple[int, str, bool]]


class Change(NamedTuple):
    """How one column differs from training. It quotes shares of the batch's rows, never a cell."""

    column: str
    #: What follows the column's name in a sentence.
    reason: str
    #: Whether the column is plainly unfit to predict from, and has not merely shifted.
    broken: bool

    def __str__(self) -> str:
        return f"Column {self.column!r} {self.reason}."


def find_changes(
    profile: Profile, schema: Schema, batch: ColumnCounts, *, only_broken: bool, shifts: bool = True
) -> list[Change]:
    """Run the tests, and return one change for each column that fails any, in the columns' order.

    The first test that finds a column broken gives its reason, or else the first that it fails.
    With `shifts=False` the tests of distributions are skipped.
    """
    if only_broken and not _may_be_broken(profile.training, batch):
        return []
    tests, changes = ColumnTests(profile, schema, batch), dict[int, Change]()
    shift_tests = [tests.uninformative, tests.value_shift, tests.level_shift] if shifts else []
    for test in [tests.missing_values, tests.out_of_range, *shift_tests]:
        for at, reason, broken in test():
            if at not in changes or (broken and not changes[at].broken):
                changes[at] = Change(tests.columns[at].name, reason, bool(broken))
    return [changes[at] for at in sorted(changes) if changes[at].broken or not only_broken]


def _may_be_broken(training: ColumnCounts, batch: ColumnCounts) -> bool:
    """Screen a batch cheaply, which spares `predict` the tests for nearly every sound one.

    This must be true whenever any test could call a column broken.
    """
    present = batch.present
    out_of_range = batch.out_of_range >= _BROKEN_OUT_OF_RANGE * present
    if (out_of_range | (batch.missing >= BROKEN_SHARE * present)).any():
        return True
    if batch.rows < _FEWEST_SHIFTED_ROWS:
        return False
    shifts = np.abs(batch.above / present - training.above / np.maximum(training.present, 1))
    is_uninformative = batch.beyond[UNINFORMATIVE] >= BROKEN_SHARE * present
    return bool((shifts > _DISJOINT_SHIFT).any() or is_uninformative.any())


class ColumnTests:
    """Compares a batch's counts with the training rows'. Each public method is one drift test.

    A test runs on all monitored columns at once. It builds `Proportions` from the two sets of
    counts, asks where they have `risen` at the level `_alpha`, and yields those columns as
    `Failures`. A test that can call a column broken must be allowed for in `_may_be_broken`.
    """

    def __init__(self, profile: Profile, schema: Schema, batch: ColumnCounts) -> None:
        self._profile, self._batch, self._training = profile, batch, profile.training
        self.columns = [schema.columns[at] for at in profile.monitored]
        self._has_levels = np.array([bool(column.monitored_levels) for column in self.columns])
        self._present = batch.present, profile.training.present
        # The outermost bins have no limit, so a value there is unknown whatever else they hold.
        is_known = np.pad(profile.training.bins[1:-1] > 0, [(1, 1), (0, 0)])[: len(batch.bins)]
        #: (columns,): the values in ranges where the training rows had none.
        self._unknown = batch.bins.sum(axis=0, where=~is_known)
        #: The significance level for one column, by the Bonferroni correction.
        self._alpha = _FALSE_ALARM_RATE / len(self.columns)

    def missing_values(self) -> Failures:
        """Test whether the share of missing values has risen or fallen."""
        batch, training = self._batch, self._training
        missing = Proportions(batch.missing, training.missing, batch.rows, training.rows)
        changed = missing.risen(self._alpha, _pseudocount(training.missing))
        changed |= missing.complement().risen(self._alpha)
        for at in np.flatnonzero(changed & self._profile.used).tolist():
            yield at, f"is empty in {missing.spelled(at, 'the rows')}", missing.has_spread(at)

    def out_of_range(self) -> Failures:
        """Test whether more values lie beyond the fences, or have levels that are unknown."""
        batch, training, has_levels = self._batch, self._training, self._has_levels
        expected, expected_extreme = training.out_of_range, training.beyond[EXTREME]
        for at, counts in self._level_counts(training).items():
            # Had either of its rows been left out, a level with two would have been unknown too.
            expected[at] += 2 * np.count_nonzero(np.rint(counts) == 2)
        outside = Proportions(batch.out_of_range, expected, *self._present)
        extreme = Proportions(batch.beyond[EXTREME], expected_extreme, *self._present)
        far = outside.risen(self._alpha, _pseudocount(expected[~has_levels], _FAR_EXTREMES))
        far |= extreme.risen(self._alpha, _pseudocount(expected_extreme, _FAR_EXTREMES**2))
        unknown = outside.risen(self._alpha, _pseudocount(expected[has_levels]))
        for at in np.flatnonzero(np.where(has_levels, unknown, far)).tolist():
            where = f"in {spell_share(batch.out_of_range[at] / batch.rows)} of the rows"
            what = "has values that the model does not know" if has_levels[at] else self._far(at)
            broken_share = BROKEN_SHARE if has_levels[at] else _BROKEN_OUT_OF_RANGE
            # The ends of a long tail lie beyond the fences, though the model was trained on them.
            is_new = self._unknown[at] or batch.beyond[EXTREME, at]
            yield at, f"{what} {where}", is_new and outside.has_spread(at, broken_share)

    def uninformative(self) -> Failures:
        """Test whether most dates have become the same one, or most texts have no known word."""
        count, usual = self._batch.beyond[UNINFORMATIVE], self._training.beyond[UNINFORMATIVE]
        shares = Proportions(count, usual, *self._present)
        risen = shares.risen(self._alpha) & (count >= _FEWEST_SHIFTED_ROWS)
        for at in np.flatnonzero(risen).tolist():
            column, where = self.columns[at], shares.spelled(at, "its values")
            # A day's rows all have one date, so it takes far more of them than any date had before.
            is_stuck = column.advances and count[at] >= _STUCK_RATIO * usual[at]
            if shares.has_spread(at) and (is_stuck or isinstance(column, Text)):
                what = "is one and the same" if is_stuck else "has no word that the model knows"
                yield at, f"{what} in {where}", not is_stuck

    def value_shift(self) -> Failures:
        """Test whether the distribution of ordered values, such as numbers or dates, has shifted.

        As in a Kolmogorov-Smirnov test, the cumulative shares are compared, here at the profile's
        edges. The edge with the largest significant difference is the one that is reported.
        """
        if not len(edges := self._profile.edges[:EDGES]):
            return
        above = Proportions(self._batch.above[:EDGES], self._training.above[:EDGES], *self._present)
        below, alpha = above.complement(), self._alpha / len(edges)
        # New rows are bound to have later dates than the training rows, which is not drift.
        may_rise = np.array([not column.advances for column in self.columns])
        risen, fallen = above.risen(alpha) & may_rise, below.risen(alpha)
        shifts = np.abs(above.batch - above.training) * (risen | fallen)
        shifted = shifts.any(axis=0) & ~self._has_levels & self._profile.used
        for at in np.flatnonzero(shifted).tolist():
            edge = int(shifts[:, at].argmax())
            side = int(risen[edge, at])
            where = f"{self.columns[at].sides[side]} {self._spell(at, edges[edge, at], digits=3)}"
            shares = (below, above)[side].spelled((edge, at), "its values")
            # A column with few distinct values can move on to the next, as a year does, and all
            # dates can be of one day. So only a continuous column can be stuck or broken.
            can_break = 2 * len(np.unique(above.training[:, at])) > len(edges) and may_rise[at]
            can_break &= (present := self._present[0][at]) >= _FEWEST_SHIFTED_ROWS
            # A what-if query gives every row one value, which must not count as a change of unit.
            varies = self._batch.beyond[UNINFORMATIVE, at] < present
            is_unknown = varies and self._unknown[at] >= BROKEN_SHARE * present
            if can_break and is_unknown and shifts[edge, at] > _DISJOINT_SHIFT:
                yield at, f"has left its usual range: it is {where} in {shares}", True
            elif can_break and set(above.batch[:, at].tolist()) == {0, 1}:
                yield at, f"hardly varies any more: it is {where} in {shares}", False
            else:
                yield at, f"has shifted: it is {where} in {shares}", False

    def level_shift(self) -> Failures:
        """Test whether the levels of a category have changed their shares of the rows."""
        in_training = self._level_counts(self._training)
        for at, counts in self._level_counts(self._batch).items():
            shares = Proportions(counts, in_training[at], *(rows[at] for rows in self._present))
            alpha, shifts = self._alpha / len(counts), np.abs(shares.batch - shares.training)
            changed = shares.risen(alpha) | shares.complement().risen(alpha)
            if not changed.any():
                changed = shares.risen(alpha, least_effect=0)
                changed &= shifts @ changed >= _LEAST_TOTAL_GAIN
            # Naming a level of a very small batch would reveal what its rows hold.
            if changed.any() and self._present[0][at] >= FEWEST_POOLED:
                level = int((shifts * changed).argmax())
                name = repr(self.columns[at].monitored_levels[level][:40])
                reason = f"has shifted: it has {name} in {shares.spelled(level, 'its values')}"
                yield at, reason, False

    def _level_counts(self, counts: ColumnCounts) -> dict[int, np.ndarray]:
        """Split the counts of levels by column. A profile that is not detailed has none."""
        positions = np.flatnonzero(self._has_levels).tolist() if len(counts.levels) else []
        ends = np.cumsum([len(self.columns[at].monitored_levels) for at in positions])
        return dict(zip(positions, np.split(counts.levels, ends), strict=False))

    def _far(self, at: int) -> str:
        """Say on which side of its training range a column's values lie."""
        below, above = self._batch.beyond[:EXTREME, at]
        side = "outside" if below and above else self.columns[at].sides[bool(above)]
        if not self._profile.is_detailed:
            return f"is far {side} its training range"
        low, high = (self._spell(at, end, digits=2) for end in self._profile.ends[:, at])
        return f"is far {side} its training range (about {low} to {high})"

    def _spell(self, at: int, value: float, digits: int) -> str:
        """Write a monitored value to some significant `digits`.

        They are digits of the value or, if that is finer, of the width of the column's range.
        """
        low, high = map(float, self._profile.ends[:, at])
        magnitude = int(np.log10(min(abs(value) or 1.0, (high - low) or 1.0)) // 1)
        return self.columns[at].spell_monitored(round(float(value), digits - 1 - magnitude))


def _pseudocount(counts: np.ndarray, prior: float = 1.0) -> float:
    """Estimate, in rows, how often a column has something that it never had in training.

    As in Good-Turing smoothing, the estimate grows with the number of other columns whose training
    `counts` show that they did have it. `prior` is added to that number.
    """
    never = int(np.count_nonzero(counts == 0))
    return min((len(counts) - never + prior) / max(never, 1), 1.0)
