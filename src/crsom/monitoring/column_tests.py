"""Which columns of a batch differ from training by more than chance, and in what way.

Every check asks whether the share of rows with some property has changed. A change counts if it is
too large to be luck in either sample, among all the checks made, and large enough to matter.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crsom.data.privacy import FEWEST_POOLED
from crsom.monitoring.profile import ABOVE, BELOW, WILD, ColumnCounts, Profile
from crsom.monitoring.proportions import BROKEN_SHARE, Proportions, spell_share
from crsom.schema import Column, Schema

# The chance of a false alarm that each of the three families of checks may take: gaps, cells
# beyond the fences, and distributions.
_FALSE_ALARMS = 0.01
# Among hundreds of levels none moves that far, but together they may move this share of the rows.
_LEAST_MOVED = 0.2
# A column is broken, too, if this share of its values lie where hardly any did.
_DISJOINT = 0.9
# Or if this share are far out of range: a change of unit leaves zeros and small values within it.
_BROKEN_FAR = 0.1
# Fewer rows can be empty or far out, but cannot show that they have moved or stuck.
_FEWEST_SHIFTED = 10
# Even with Cauchy's tail, at most this share of new extremes land a whole range beyond the old.
_FAR_EXTREMES = 0.25


class Change(NamedTuple):
    """How one column differs. It quotes nothing of the batch but shares of its rows."""

    column: str
    #: What follows the column's name in a sentence.
    reason: str
    #: Whether it is plainly unfit to predict from, and has not merely shifted.
    broken: bool

    def __str__(self) -> str:
        return f"Column {self.column!r} {self.reason}."


def changes(
    profile: Profile,
    schema: Schema,
    batch: ColumnCounts,
    *,
    only_broken: bool = False,
    shifts: bool = True,
) -> list[Change]:
    """The gravest change in each column that has one, in the columns' order."""
    if only_broken and not _may_be_broken(profile.training, batch):
        return []
    comparison, found = _Comparison(profile, schema, batch), dict[int, Change]()
    checks = [comparison.gaps, comparison.fences]
    if shifts:
        checks += [comparison.edges, comparison.levels]
    for check in checks:
        for at, reason, broken in check():
            if at not in found or (broken and not found[at].broken):
                found[at] = Change(comparison.columns[at].name, reason, bool(broken))
    return [found[at] for at in sorted(found) if found[at].broken or not only_broken]


def _may_be_broken(then: ColumnCounts, now: ColumnCounts) -> bool:
    """A quick look, which spares `predict` the tests for nearly every sound batch."""
    present = now.rows - now.gaps
    far = now.beyond[:WILD].sum(axis=0) >= _BROKEN_FAR * present
    if (far | (now.gaps >= BROKEN_SHARE * present)).any():
        return True
    if now.rows < _FEWEST_SHIFTED:
        return False
    shifts = np.abs(now.above / present - then.above / np.maximum(then.rows - then.gaps, 1))
    # Values that all lie between two edges have left about half of the range behind.
    return bool(shifts.max(initial=0) > 0.4)


Found = Iterator[tuple[int, str, bool]]


class _Comparison:
    """Each check yields a watched column's place, its reason, and whether it is broken."""

    def __init__(self, profile: Profile, schema: Schema, batch: ColumnCounts) -> None:
        self._profile, self._now, self._then = profile, batch, profile.training
        self.columns = [schema.columns[at] for at in profile.monitored]
        self._levelled = np.array([bool(column.monitored_levels) for column in self.columns])
        self._present = batch.rows - batch.gaps, self._then.rows - self._then.gaps
        #: Each column's part of a family's false alarms.
        self._chance = _FALSE_ALARMS / len(self.columns)

    def gaps(self) -> Found:
        now, then, read = self._now, self._then, self._profile.read
        empty = Proportions(now.gaps, now.rows, then.gaps, then.rows)
        more = empty.risen(self._chance, _unseen(then.gaps))
        for at in np.flatnonzero((more | empty.opposite().risen(self._chance)) & read).tolist():
            yield at, f"is empty in {empty.spelled(at, 'the rows')}", empty.has_spread(at)

    def fences(self) -> Found:
        now, then, levelled = self._now, self._then, self._levelled
        before = then.beyond[BELOW] + then.beyond[ABOVE]
        for at, counts in self._each_levels(then):
            # With one row fewer, a level that two rows have would have been unknown as well.
            before[at] += 2 * np.count_nonzero(np.rint(counts) == 2)
        present, trained = self._present
        out = Proportions(now.beyond[BELOW] + now.beyond[ABOVE], present, before, trained)
        wild = Proportions(now.beyond[WILD], present, then.beyond[WILD], trained)
        far = out.risen(self._chance, _unseen(before[~levelled], _FAR_EXTREMES))
        far |= wild.risen(self._chance, _unseen(then.beyond[WILD], _FAR_EXTREMES**2))
        unknown = out.risen(self._chance, _unseen(before[levelled]))
        for at in np.flatnonzero(np.where(levelled, unknown, far)).tolist():
            count = now.beyond[BELOW, at] + now.beyond[ABOVE, at]
            where = f"in {spell_share(count / now.rows)} of the rows"
            what = "has values that the model does not know" if levelled[at] else self._far(at)
            is_broken = out.has_spread(at, BROKEN_SHARE if levelled[at] else _BROKEN_FAR)
            yield at, f"{what} {where}", is_broken

    def _far(self, at: int) -> str:
        column, (below, above, _) = self.columns[at], self._now.beyond[:, at]
        side = "outside" if below and above else column.sides[bool(above)]
        if not self._profile.is_detailed:
            return f"is far {side} its training range"
        low, high = map(self._speller(at, digits=2), self._profile.ends[:, at])
        return f"is far {side} its training range (about {low} to {high})"

    def edges(self) -> Found:
        edges, (present, trained) = self._profile.edges, self._present
        if not len(edges):
            return
        above = Proportions(self._now.above, present, self._then.above, trained)
        below, chance = above.opposite(), self._chance / len(edges)
        # New rows are bound to be later than the training rows, which is no fault of theirs.
        may_rise = np.array([not column.advances for column in self.columns])
        risen, fallen = above.risen(chance) & may_rise, below.risen(chance)
        sizes = np.abs(above.now - above.then) * (risen | fallen)
        for at in np.flatnonzero(sizes.any(axis=0) & ~self._levelled & self._profile.read).tolist():
            edge, column = int(sizes[:, at].argmax()), self.columns[at]
            side = int(risen[edge, at])
            where = f"{column.sides[side]} {self._speller(at, digits=3)(edges[edge, at])}"
            shares = (below, above)[side].spelled((edge, at), "its values")
            # A few distinct values can all be one in a fair batch, as can the dates of one day.
            measured = 2 * len(np.unique(above.then[:, at])) > len(edges) and not column.advances
            measured &= present[at] >= _FEWEST_SHIFTED
            if measured and sizes[edge, at] > _DISJOINT:
                yield at, f"has left its usual range: it is {where} in {shares}", True
            elif measured and set(above.now[:, at].tolist()) == {0, 1}:
                yield at, f"hardly varies any more: it is {where} in {shares}", True
            else:
                yield at, f"has shifted: it is {where} in {shares}", False

    def levels(self) -> Found:
        pairs = zip(self._each_levels(self._now), self._each_levels(self._then), strict=True)
        for (at, counts), (_, before) in pairs:
            has = Proportions(counts, self._present[0][at], before, self._present[1][at])
            chance, sizes = self._chance / len(counts), np.abs(has.now - has.then)
            moved = has.risen(chance) | has.opposite().risen(chance)
            if not moved.any():
                moved = has.risen(chance, least=0)
                moved &= sizes @ moved >= _LEAST_MOVED
            # A level is quoted only where that cannot tell what a few rows hold.
            if moved.any() and self._present[0][at] >= FEWEST_POOLED:
                level = int((sizes * moved).argmax())
                name, shares = (
                    self.columns[at].monitored_levels[level],
                    has.spelled(level, "its values"),
                )
                yield at, f"has shifted: it has {name[:40]!r} in {shares}", False

    def _each_levels(self, tally: ColumnCounts) -> Iterator[tuple[int, np.ndarray]]:
        start = 0
        for at in np.flatnonzero(self._levelled).tolist() if len(tally.levels) else ():
            end = start + len(self.columns[at].monitored_levels)
            yield at, tally.levels[start:end]
            start = end

    def _speller(self, at: int, digits: int) -> Callable[[float], str]:
        """Spells a gauge to some digits of itself or, if that is finer, of the column's range."""
        column: Column = self.columns[at]
        low, high = map(float, self._profile.ends[:, at])

        def spell(gauge: float) -> str:
            size = min(abs(gauge) or 1.0, (high - low) or 1.0)
            return column.spell_monitored(
                round(float(gauge), digits - 1 - int(np.log10(size) // 1))
            )

        return spell


def _unseen(counts: np.ndarray, first: float = 1.0) -> float:
    """How many rows' worth of chance a column has of something that it never had in training.

    As Good and Turing have it, that goes by how many of the other columns did have it.
    """
    never = int(np.count_nonzero(counts == 0))
    return min((len(counts) - never + first) / max(never, 1), 1.0)
