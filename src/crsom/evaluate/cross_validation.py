"""Judging each training row by copies of the model that never saw it.

One set of copies serves the scores, the suspects and the map, since each costs a fit.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from crsom.data.folds import assign_folds
from crsom.data.rows import sample_positions
from crsom.errors import DataWarning, InputError
from crsom.evaluate.baseline import fit_linear
from crsom.evaluate.placing import NEIGHBOURS, neighbours
from crsom.evaluate.refitting import Preprocessing, refit
from crsom.evaluate.row_set import Part
from crsom.evaluate.uncertainty import Round
from crsom.runtime.threads import in_order, serial_blas
from crsom.tasks import Classes, Target

#: With fewer rows than this, a fifth held out is too few to score, and one draw of the folds
#: leaves too much to luck.
SMALL_TABLE = 300
#: With more rows than this, fits are dear enough to be spared.
LARGE_TABLE = 5_000
# A smaller fit is mostly Python, and threads would only queue for the GIL.
_THREADED_CELLS = 20_000


class Plan(NamedTuple):
    rounds: int
    folds: int
    #: The most rows that a copy learns from.
    most_rows: int
    #: Whether the copies give the model's score. If not, they can be weaker than it.
    scores: bool

    @classmethod
    def of(cls, n_rows: int, *, scores: bool) -> "Plan":
        large = n_rows > LARGE_TABLE
        if scores:
            return cls(2 if n_rows < SMALL_TABLE else 1, 3 if large else 5, n_rows, True)
        # Together these cost about as much as the fit did.
        return cls(1, 2 if large else 3, max(LARGE_TABLE, n_rows // 4), False)


@dataclass(frozen=True)
class OutOfFold:
    """Each array runs over the training rows. Outputs are NaN for a row that was never held out."""

    plan: Plan
    rounds: list[Round]
    #: The linear model's mean outputs, if the plan is to score.
    linear: np.ndarray | None
    #: (n, a few): other training rows that the copies took each row to be most like.
    neighbours: np.ndarray

    @property
    def outputs(self) -> np.ndarray:
        return np.mean([own.outputs for own in self.rounds], axis=0)


class _Fold(NamedTuple):
    outputs: np.ndarray
    linear: np.ndarray | None
    neighbours: np.ndarray


@contextmanager
def quietly() -> Iterator[None]:
    """For fits that the user did not ask for, and who heard these warnings at the real one."""
    with warnings.catch_warnings(), serial_blas:
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


@dataclass(frozen=True)
class CrossValidation:
    estimator: Any
    preprocessing: Preprocessing | None
    training: Part
    target: Target
    plan: Plan
    seed: int

    def run(self) -> OutOfFold:
        """Fit the copies, side by side."""
        plan, rng, count = self.plan, np.random.default_rng(self.seed), len(self.training.rows)
        drawn = [self._folds(rng) for _ in range(plan.rounds)]
        tasks = [(at, own == k) for at, own in enumerate(drawn) for k in np.unique(own[own >= 0])]
        precision = np.float32 if isinstance(self.target, Classes) else np.float64
        outputs = np.full((plan.rounds, count, self.target.n_outputs), np.nan, precision)
        linear = outputs.copy() if plan.scores else None
        alike = np.zeros((count, plan.rounds, NEIGHBOURS), np.intp)
        n_jobs = self.estimator.n_jobs if count * self.training.rows.width > _THREADED_CELLS else 1
        with quietly():
            results = list(in_order(self._judge, [held for _, held in tasks], n_jobs))
        for (at, held), result in zip(tasks, results, strict=True):
            if result:
                outputs[at, held], alike[held, at] = result.outputs, result.neighbours
            if result and linear is not None:
                linear[at, held] = result.linear
        rounds = [Round(fold, own) for fold, own in zip(drawn, outputs, strict=True)]
        mean = None if linear is None else linear.mean(axis=0)
        return OutOfFold(plan, rounds, mean, alike.reshape(count, -1))

    def _folds(self, rng: np.random.Generator) -> np.ndarray:
        """(n,): -1 for a row that has no target, or that training could not do without."""
        truth = self.training.truth
        known, fold = self.target.known(truth), np.full(len(truth), -1)
        groups, shares = self.training.together[known], [1 / self.plan.folds] * self.plan.folds
        fold[known] = assign_folds(groups, self.target.strata(truth[known]), shares, rng)
        return fold

    def _judge(self, held: np.ndarray) -> _Fold | None:
        """Learn from the other rows, and judge those in the mask `held`."""
        part, target, plan = self.training, self.target, self.plan
        known = target.known(part.truth)
        # A copy that is scored must learn as the model did: from the rows without a target too.
        training = np.flatnonzero(
            ~held if plan.scores and not self.preprocessing else ~held & known
        )
        training, test = (
            training[sample_positions(len(training), plan.most_rows)],
            np.flatnonzero(held),
        )
        if known[training].sum() < 2:
            return None
        y, groups = target.decode(part.truth[training]), None
        if part.groups is not None:
            groups = part.groups[training]
        rows, new, linear = part.rows.subset(training), part.rows.subset(test), None
        try:
            if self.preprocessing:
                rows, new = self.preprocessing.refitted(training, y, test)
            copy = refit(self.estimator, rows, y, groups, self.seed, hurried=not plan.scores)
            if plan.scores:
                own = np.flatnonzero(known[training])
                lesson = part.truth[training[own]], part.together[training[own]]
                linear = fit_linear(rows.subset(own), target, *lesson, self.seed)(new)
        except InputError:  # too few rows, classes or columns are left in the other folds
            return None
        outputs, alike = neighbours(copy.model_, rows, new)
        if isinstance(target, Classes):  # these rows may lack some classes
            places = target.encode(labels := copy.model_.target.labels, len(labels))
            outputs = outputs @ target.encoded(places)
        return _Fold(outputs, linear, training[alike])
