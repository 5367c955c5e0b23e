"""Cross-validation: predicting each training row with copies of the model that never saw it.

One set of copies serves the scores, the suspect labels and the map, since each copy costs a fit.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from crsom.data.folds import assign_folds
from crsom.data.rows import Rows, sample_positions
from crsom.errors import DataWarning, InputError
from crsom.evaluate.baseline import fit_linear
from crsom.evaluate.placing import NEIGHBOURS, outputs_and_neighbours
from crsom.evaluate.refitting import Preprocessing, refit
from crsom.evaluate.row_set import Part
from crsom.evaluate.uncertainty import Round
from crsom.model.queries import row_intervals
from crsom.model.state import Model
from crsom.predictors.spread import COVERAGE
from crsom.runtime.threads import in_order, serial_blas
from crsom.tasks import Classes, Target

#: With fewer rows than this, a fifth held out is too few to score, and one draw of the folds
#: leaves too much to luck.
SMALL_TABLE = 300
#: With more rows than this, fits take long enough that fewer folds are used.
LARGE_TABLE = 5_000
# A fit to fewer cells is mostly Python, so threads would only queue for the GIL.
_THREADED_CELLS = 20_000


class FoldPlan(NamedTuple):
    """How much cross-validation to do: `rounds` repeats of k-fold, where k is `folds`."""

    rounds: int
    folds: int
    #: The most rows that a copy is trained on.
    most_rows: int
    #: Whether the copies give the model's score. If they only place the training rows and check
    #: their labels, they can be weaker than the model.
    scores: bool

    @classmethod
    def of(cls, n_rows: int, *, scores: bool) -> "FoldPlan":
        large = n_rows > LARGE_TABLE
        if scores:
            return cls(2 if n_rows < SMALL_TABLE else 1, 3 if large else 5, n_rows, True)
        # Together, these copies cost about as much as the fit did.
        return cls(1, 2 if large else 3, max(LARGE_TABLE, n_rows // 4), False)


@dataclass(frozen=True)
class OutOfFold:
    """Each array runs over the training rows. Outputs are NaN for a row that was never held out."""

    plan: FoldPlan
    rounds: list[Round]
    #: The copies' outputs, averaged over the rounds.
    outputs: np.ndarray
    #: The same for the linear baseline, if the plan is to score.
    linear: np.ndarray | None
    #: (n, 2, outputs): the copies' prediction intervals, likewise. They are NaN if there are none.
    ends: np.ndarray
    #: (n, a few): the training rows that are nearest to each row, in the copies that never saw it.
    neighbours: np.ndarray
    #: Each copy that reads the model's own columns, with a mask of the rows that it never saw.
    copies: list[tuple[Model, np.ndarray]]


class HeldOut(NamedTuple):
    """A copy of the model, and its results for the rows that were kept from it."""

    copy: Model
    outputs: np.ndarray
    #: The baseline's outputs, and the copy's intervals. Each is NaN if there are none.
    linear: Any
    ends: Any
    neighbours: np.ndarray


@contextmanager
def quietly() -> Iterator[None]:
    """Run fits that the user did not ask for, without repeating the warnings of the real fit."""
    with warnings.catch_warnings(), serial_blas:
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


@dataclass(frozen=True)
class CrossValidation:
    """Stratified, grouped k-fold cross-validation of an estimator and of the linear baseline."""

    estimator: Any
    preprocessing: Preprocessing | None
    table: Part
    #: (n,): which of the table's rows have a target, and count.
    known: np.ndarray
    target: Target
    plan: FoldPlan

    def run(self, seed: int) -> OutOfFold:
        """Fit a copy for each fold of each round, in parallel, and gather their predictions."""
        plan, rng, n_rows = self.plan, np.random.default_rng(seed), len(self.table.rows)
        folds = [self._draw_folds(rng) for _ in range(plan.rounds)]
        tasks = [(at, fold == k) for at, fold in enumerate(folds) for k in np.setdiff1d(fold, -1)]
        n_jobs = self.estimator.n_jobs if n_rows * self.table.rows.width > _THREADED_CELLS else 1
        with quietly():
            results = list(
                in_order(partial(self.hold_out, seed), [mask for _, mask in tasks], n_jobs)
            )
        classifies, n_outputs = isinstance(self.target, Classes), self.target.n_outputs
        dtype, n_values = (np.float32, 0) if classifies else (np.float64, n_outputs)
        outputs, linear = np.full((2, plan.rounds, n_rows, n_outputs), np.nan, dtype)
        neighbours = np.zeros((n_rows, plan.rounds, NEIGHBOURS), np.intp)
        ends, copies = np.full((plan.rounds, n_rows, 2, n_values), np.nan), []
        for (at, mask), result in zip(tasks, results, strict=True):
            if result:
                copy, outputs[at, mask], linear[at, mask], ends[at, mask], neighbours[mask, at] = (
                    result
                )
                copies += [] if self.preprocessing else [(copy, mask)]
        rounds, mean = list(map(Round, folds, outputs)), outputs.mean(axis=0)
        baseline = linear.mean(axis=0) if plan.scores else None
        nearest = neighbours.reshape(n_rows, -1)
        return OutOfFold(plan, rounds, mean, baseline, ends.mean(axis=0), nearest, copies)

    def _draw_folds(self, rng: np.random.Generator) -> np.ndarray:
        """Return each row's fold. It is -1 if the row has no target, or if every copy needs it."""
        truth, known, fold = self.table.labels, self.known, np.full(len(self.known), -1)
        groups, shares = self.table.groups[known], [1 / self.plan.folds] * self.plan.folds
        fold[known] = assign_folds(groups, self.target.strata(truth[known]), shares, rng)
        return fold

    def hold_out(self, seed: int, is_test: np.ndarray) -> HeldOut | None:
        """Predict the rows in the mask `is_test` by a copy, if the others can train one."""
        table, known, target, plan = self.table, self.known, self.target, self.plan
        # A copy that is scored must train as the model did, on the rows without a target too.
        usable = known | (plan.scores and not self.preprocessing)
        index = np.flatnonzero(usable & ~is_test)
        index = index[sample_positions(len(index), plan.most_rows)]
        if known[index].sum() < 2:
            return None
        rows, test = table.rows.subset(index), table.rows.subset(np.flatnonzero(is_test))
        truth = table.labels[index]
        weighting = table.weighting.take(index)
        groups = table.groups[index]
        user_groups = None if table.user_groups is None else table.user_groups[index]
        y = target.decode(truth)
        try:
            if self.preprocessing:
                rows, test = self.preprocessing.refitted(index, y, np.flatnonzero(is_test))
            copy = refit(
                self.estimator, rows, y, weighting, user_groups, seed, hurried=not plan.scores
            ).model_
            linear = (
                fit_linear(rows, target, truth, weighting, groups, seed)(test)
                if plan.scores
                else np.nan
            )
        except InputError:  # Too few rows, classes or columns are left in the other folds.
            return None
        outputs, neighbours = outputs_and_neighbours(copy, rows, test)
        if isinstance(target, Classes):  # The copy's training rows may have lacked some classes.
            labels = copy.target.labels
            outputs = outputs @ target.encoded(target.encode(labels, len(labels)))
        return HeldOut(copy, outputs, linear, interval_ends(copy, test), index[neighbours])


def interval_ends(model: Model, rows: Rows) -> Any:
    """Return the rows' prediction intervals, of shape (n, 2, outputs), or NaN if there are none."""
    if not model.spread:
        return np.nan
    return row_intervals(model, rows, COVERAGE, 1).reshape(len(rows), 2, -1)
