"""Cross-validation: predicting each training row with copies of the model that never saw it.

One set of copies serves the scores, the suspect labels and the map, since each copy costs a fit.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crsom.data.folds import assign_folds
from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.evaluate.baseline import fit_linear
from crsom.evaluate.placing import NEIGHBOURS, outputs_and_neighbours
from crsom.evaluate.refitting import Preprocessing, interval_ends, quietly, refit
from crsom.evaluate.row_set import RowSet
from crsom.evaluate.uncertainty import Round
from crsom.model.state import Model
from crsom.runtime.threads import in_order
from crsom.tasks import Classes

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


class OutOfFold(NamedTuple):
    """Each array runs over a whole `RowSet`, and is NaN for a row that was never held out."""

    plan: FoldPlan
    rounds: list[Round]
    #: The copies' outputs, averaged over the rounds.
    outputs: np.ndarray
    #: The same for the linear baseline. They are NaN unless the plan is to score.
    linear: np.ndarray
    #: (n, 2, outputs): the copies' prediction intervals, likewise. They are NaN if there are none.
    ends: np.ndarray
    #: (n, a few): the training rows that are nearest to each row, in the copies that never saw it.
    neighbours: np.ndarray
    #: Each copy that reads the model's own columns, with a mask of the training rows it never saw.
    copies: list[tuple[Model, np.ndarray]]


@dataclass(frozen=True)
class CrossValidation:
    """Stratified, grouped k-fold cross-validation of an estimator and of the linear baseline."""

    estimator: Any
    preprocessing: Preprocessing | None
    rows: RowSet
    plan: FoldPlan
    seed: int

    def run(self) -> OutOfFold:
        """Draw the folds of each round, and predict them."""
        rows, table, rng = self.rows, self.rows.parts[-1], np.random.default_rng(self.seed)
        known, shares = rows.known[rows.trained], [1 / self.plan.folds] * self.plan.folds
        groups, strata = table.groups[known], rows.target.strata(table.labels[known])
        folds = np.full((self.plan.rounds, rows.total), -1)
        for fold in folds:
            fold[rows.trained & rows.known] = assign_folds(groups, strata, shares, rng)
        return self.predict(list(folds))

    def predict(self, folds: list[np.ndarray]) -> OutOfFold:
        """Fit a copy for each fold of each round, in parallel, and gather their predictions.

        Each round has a fold for every row of the `RowSet`. It is -1 for a row that stays in.
        """
        rows, shape = self.rows, (len(folds), self.rows.total)
        classifies, n_outputs = isinstance(rows.target, Classes), rows.target.n_outputs
        dtype, n_values = (np.float32, 0) if classifies else (np.float64, n_outputs)
        outputs, linear = np.full((2, *shape, n_outputs), np.nan, dtype)
        ends, copies = np.full((*shape, 2, n_values), np.nan), []
        neighbours = np.zeros((*shape, NEIGHBOURS), np.intp)
        tasks = [(at, fold == k) for at, fold in enumerate(folds) for k in np.setdiff1d(fold, -1)]
        n_cells = len(rows.tables[-1]) * rows.tables[-1].width
        n_jobs = self.estimator.n_jobs if n_cells > _THREADED_CELLS else 1
        masks = [mask[rows.trained] for _, mask in tasks]
        with quietly():
            results = list(in_order(self._hold_out, masks, n_jobs))
        for at, mask, result in zip(tasks, masks, results, strict=True):
            if result:
                copy, outputs[at], linear[at], ends[at], neighbours[at] = result
                copies += [] if self.preprocessing else [(copy, mask)]
        rounds = list(map(Round, folds, outputs))
        outputs, linear, ends = (each.mean(axis=0) for each in (outputs, linear, ends))
        return OutOfFold(self.plan, rounds, outputs, linear, ends, np.hstack([*neighbours]), copies)

    def _hold_out(self, is_test: np.ndarray) -> tuple[Any, ...] | None:
        """Predict the training rows in the mask `is_test` by a copy, if the others can train one.

        The result is the copy, then its outputs, the baseline's, its intervals and the neighbours.
        """
        table, target, plan, seed = self.rows.parts[-1], self.rows.target, self.plan, self.seed
        known = self.rows.known[self.rows.trained]
        # A copy that is scored must train as the model did, on the rows without a target too.
        index = np.flatnonzero(~is_test & (known | (plan.scores and not self.preprocessing)))
        index = index[sample_positions(len(index), plan.most_rows)]
        if known[index].sum() < 2:
            return None
        rows, test = table.rows.subset(index), table.rows.subset(np.flatnonzero(is_test))
        truth, weighting = table.labels[index], table.weighting.take(index)
        groups = None if table.user_groups is None else table.user_groups[index]
        y, linear = target.decode(truth), np.array(np.nan)
        try:
            if self.preprocessing:
                rows, test = self.preprocessing.refitted(index, y, np.flatnonzero(is_test))
            copy = refit(self.estimator, rows, y, weighting, groups, seed, hurried=not plan.scores)
            if plan.scores:
                linear = fit_linear(rows, target, truth, weighting, table.groups[index], seed)(test)
        except InputError:  # Too few rows, classes or columns are left in the other folds.
            return None
        outputs, neighbours = outputs_and_neighbours(copy, rows, test)
        if isinstance(copy.target, Classes):  # Its training rows may have lacked some classes.
            labels = copy.target.labels
            outputs = outputs @ target.encoded(target.encode(labels, len(labels)))
        return copy, outputs, linear, interval_ends(copy, test), index[neighbours]
