"""Evaluating a model on some rows: where each lands, what is predicted for it, and how well.

Apart from `Evaluation.fitted`, every result for a row comes from a model that never saw its target.
For a training row, that is a copy of the model from cross-validation.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from crsom.errors import InputError
from crsom.evaluate.baseline import fit_linear
from crsom.evaluate.class_scores import score_classes
from crsom.evaluate.cross_validation import (
    CrossValidation,
    FoldPlan,
    OutOfFold,
    interval_ends,
    quietly,
)
from crsom.evaluate.latest import latest_rows
from crsom.evaluate.placing import place
from crsom.evaluate.rate_scores import score_rates
from crsom.evaluate.refitting import Preprocessing
from crsom.evaluate.row_set import RowSet
from crsom.evaluate.scores import Scores
from crsom.evaluate.suspicion import SUSPECT, label_suspicion
from crsom.evaluate.uncertainty import Round, Sampling
from crsom.evaluate.value_scores import score_values
from crsom.foreign.mapping import foreign_model
from crsom.lattice.search import Placement
from crsom.model.queries import RowResults, row_results
from crsom.model.state import Model
from crsom.tasks import Classes, Rates, Values

# The members' shares add up to about 1 where they show skill, and to about 0.02 on pure noise.
_LEAST_TRUST = 0.1


@dataclass(frozen=True)
class ScoredRows:
    """Rows that have a target and were predicted without it, and their scores."""

    #: Their positions in the `RowSet`.
    index: np.ndarray
    truth: np.ndarray
    outputs: np.ndarray
    #: The linear baseline's outputs, if there were training rows to fit it to.
    linear: np.ndarray | None
    #: (n, 2, outputs): the prediction intervals, if the model has any.
    ends: np.ndarray | None
    #: The sample weights, with a mean of 1.
    weights: np.ndarray
    scores: Scores

    def take(self, at: np.ndarray) -> "ScoredRows":
        """Keep some of the rows, with the scores of them all."""
        arrays = {key: x[at] for key, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **arrays)


class Evaluation:
    """Each result is computed when it is first used, so cross-validation runs only if needed."""

    def __init__(
        self,
        estimator: Any,
        rows: RowSet,
        seed: int,
        preprocessing: Preprocessing | None = None,
        leakage_reason: str | None = None,
    ) -> None:
        self._estimator, self._seed, self._preprocessing = estimator, seed, preprocessing
        self.model: Model = estimator.model_
        #: The model beneath the map, if it is not ours.
        self.foreign = foreign_model(self.model)
        self.estimator_name = self.foreign.name if self.foreign else type(estimator).__name__
        #: Whether copies of the model can be fitted, without which no training row is scored.
        self.refits = not getattr(estimator, "is_frozen", False)
        self.rows, self.target = rows, rows.target
        self.predicts = self.model.target is not None
        #: Whether one row's label can be set against its prediction. It says little of a rate.
        self.has_suspects = self.predicts and not isinstance(self.target, Rates)
        #: Why cross-validation would flatter the model, if it would, as the start of a sentence.
        self.leakage_reason = leakage_reason

    @cached_property
    def fitted(self) -> RowResults:
        """The fitted model's results for all rows. They are optimistic for its training rows."""
        results = (row_results(self.model, table) for table in self.rows.tables)
        placements, *arrays = zip(*results, strict=True)
        placement = Placement(*map(np.concatenate, zip(*placements, strict=True)))
        outputs, contributions, novelty = map(np.concatenate, arrays)
        if self.predicts:  # The rows may have classes that the model never saw.
            outputs = np.pad(outputs, [(0, 0), (0, self.target.n_outputs - outputs.shape[1])])
        return RowResults(placement, outputs, contributions, novelty)

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        """The result of cross-validation, or None if no training row has a target."""
        if not (self.predicts and self.refits and self.rows.known[self.rows.trained].any()):
            return None
        plan = FoldPlan.of(len(self.rows.tables[-1]), scores=self.cross_validates)
        return self._folds(plan).run(self._seed)

    def _folds(self, plan: FoldPlan) -> CrossValidation:
        training, known = self.rows.parts[-1], self.rows.known[self.rows.trained]
        return CrossValidation(
            self._estimator, self._preprocessing, training, known, self.target, plan
        )

    @cached_property
    def _fitted_ends(self) -> np.ndarray | None:
        ends = [interval_ends(self.model, table) for table in self.rows.tables]
        return np.concatenate(ends) if self.model.spread else None

    @cached_property
    def ends(self) -> np.ndarray | None:
        """(n, 2, outputs): the prediction intervals that go with `outputs`, if there are any."""
        if self._fitted_ends is None or not self.out_of_fold:
            return self._fitted_ends
        ends, replaced = self._fitted_ends.copy(), self.rows.trained & self.rows.known & self.unseen
        ends[replaced] = self.out_of_fold.ends[replaced[self.rows.trained]]
        return ends

    @cached_property
    def unseen(self) -> np.ndarray:
        """(n,): the rows whose `placement` and `outputs` owe nothing to their own targets."""
        unseen = ~self.rows.trained | (not self.predicts)
        if self.out_of_fold:
            unseen[self.rows.trained] = ~np.isnan(self.out_of_fold.outputs[:, 0])
            unseen |= ~self.rows.known
        return unseen

    @cached_property
    def _results(self) -> RowResults:
        """The `fitted` results, with out-of-fold ones in their place for the training rows."""
        rows, fitted, out_of_fold = self.rows, self.fitted, self.out_of_fold
        replaced = rows.trained & rows.known & self.unseen
        if not (out_of_fold and replaced.any()):
            return fitted
        placement, outputs = Placement(*map(np.copy, fitted.placement)), fitted.outputs.copy()
        outputs[replaced] = out_of_fold.outputs[replaced[rows.trained]]
        index = np.flatnonzero(replaced[rows.trained])
        neighbours = out_of_fold.neighbours[index]
        placed = place(
            self.model, self.target, rows.tables[-1], index, neighbours, outputs[replaced]
        )
        placement.winner[replaced], placement.position[replaced] = placed
        return fitted._replace(placement=placement, outputs=outputs)

    @property
    def placement(self) -> Placement:
        """Each row's placement. For a training row, the winner and position are out of fold."""
        return self._results.placement

    @property
    def outputs(self) -> np.ndarray:
        """(n, outputs): for a training row, the mean output of the copies that never saw it."""
        return self._results.outputs

    @cached_property
    def cross_validates(self) -> bool:
        """Whether the verdict rests on cross-validation, since test rows are absent or too few."""
        if not self.rows.held_out:
            return True
        if self.leakage_reason or not self.refits or not (test := self._test_scored):
            return False
        n_training = int(self.rows.known[self.rows.trained].sum())
        return test.scores.inconclusive and n_training > len(test.index)

    @cached_property
    def scored(self) -> ScoredRows | None:
        """The rows that the verdict rests on: the test rows, or all that were cross-validated."""
        if not self.cross_validates:
            return self._test_scored
        out_of_fold, index = self.out_of_fold, np.flatnonzero(self.rows.known & self.unseen)
        if not (out_of_fold and len(index)):
            return None
        assert out_of_fold.linear is not None
        # Any test rows come first. They are one more fold, which the fitted model predicts.
        n_test, rounds = self.rows.total - len(out_of_fold.linear), []
        for fold, outputs in out_of_fold.rounds:
            outputs = np.vstack([self.fitted.outputs[:n_test], outputs])
            rounds.append(Round(np.append(np.full(n_test, -1), fold)[index], outputs[index]))
        linear: Any = out_of_fold.linear[index[index >= n_test] - n_test]
        if test := self._test_scored:
            linear = None if test.linear is None else np.vstack([test.linear, linear])
        return self.score(index, self.outputs[index], linear, _at(self.ends, index), *rounds)

    @cached_property
    def _test_scored(self) -> ScoredRows | None:
        index, linear = np.flatnonzero(self.rows.known & ~self.rows.trained), None
        if not (self.predicts and len(index)):
            return None
        if self.rows.known[self.rows.trained].any():
            test, train = self.rows.parts
            with quietly(), suppress(InputError):  # Too few training rows may have a target.
                predict = fit_linear(
                    train.rows, self.target, train.labels, train.weighting, train.groups, self._seed
                )
                linear = predict(test.rows.subset(index))
        return self.score(index, self.fitted.outputs[index], linear, _at(self._fitted_ends, index))

    @cached_property
    def latest(self) -> tuple[str, Scores] | None:
        """A date that matters, and the scores of a copy that was trained before the latest rows."""
        rows = self.rows
        if self.at_chance or not (self.refits and (latest := latest_rows(self.model, rows))):
            return None
        (name, is_late), plan = latest, FoldPlan.of(rows.total, scores=True)
        with quietly():
            if not (result := self._folds(plan).hold_out(self._seed, is_late)):
                return None
        index = np.flatnonzero(rows.trained)[is_late]
        ends = result.ends if result.copy.spread else None
        return name, self.score(index, result.outputs, result.linear, ends).scores

    def score(
        self,
        index: np.ndarray,
        outputs: np.ndarray,
        linear: np.ndarray | None,
        ends: np.ndarray | None,
        *rounds: Round,
    ) -> ScoredRows:
        """Score these outputs, and any of the linear baseline's, for the rows at `index`."""
        if linear is not None and self.class_weights is not None:
            linear = _reweighted(linear, self.class_weights)  # It must aim at what the model does.
        target, weighting = self.target, self.rows.weighting.take(index)
        sampling = Sampling(self.rows.groups(index), rounds, weighting.weights)
        scored = self.rows.labels[index], outputs, linear, sampling
        if isinstance(target, Rates):
            scores = score_rates(target, *scored, weighting)
        elif isinstance(target, Values):
            scores = score_values(target, *scored, ends)
        else:
            scores = score_classes(cast(Classes, target), *scored)
        return ScoredRows(
            index, self.rows.truth[index], outputs, linear, ends, sampling.weights, scores
        )

    @property
    def scores(self) -> Scores | None:
        """The scores that the verdict rests on."""
        return self.scored.scores if self.scored else None

    @property
    def explored_scores(self) -> Scores | None:
        """The scores of the explored rows alone, however few they are."""
        scored = self._test_scored if self.rows.held_out else self.scored
        return scored.scores if scored else None

    @property
    def at_chance(self) -> bool:
        """Whether the map was tested and failed, so that nothing may be claimed of it.

        Without scores, the test is the one that the default network made on its validation rows.
        """
        if self.scores:
            return not self.scores.beats_chance
        members = getattr(self._estimator, "members_", None)
        return bool(members and sum(members.values()) < _LEAST_TRUST)

    @cached_property
    def shown(self) -> np.ndarray:
        """The rows that figures draw: the explored rows, or all that were cross-validated."""
        if self.cross_validates and self.scored:
            return np.flatnonzero(self.unseen)
        return np.arange(self.rows.count)

    @cached_property
    def shown_placement(self) -> Placement:
        """The placement of the `shown` rows."""
        placement = self.placement if self.cross_validates else self.fitted.placement
        return Placement(*(part[self.shown] for part in placement))

    @cached_property
    def class_weights(self) -> np.ndarray | None:
        """(classes,): the factors that the model puts on their odds, if it has any."""
        if not getattr(self._estimator, "class_weight", None):
            return None
        weights = self._estimator.class_weight_[np.argsort(cast(Classes, self.model.target).sorter)]
        return np.pad(weights, (0, self.target.n_outputs - len(weights)), constant_values=1)

    @cached_property
    def unweighted(self) -> np.ndarray:
        """The `outputs`, as they would be without class weights."""
        weights = self.class_weights
        return self.outputs if weights is None else _reweighted(self.outputs, 1 / weights)

    @cached_property
    def suspicion(self) -> np.ndarray:
        """(n,): from 0 to 1, how wrong each label looks. It is NaN where that cannot be told."""
        suspicion, truth = np.full(self.rows.total, np.nan), self.rows.truth
        if self.has_suspects and (mask := self.rows.known & self.unseen).any():
            suspicion[mask] = label_suspicion(self.target, truth[mask], self.unweighted[mask])
        return suspicion

    @cached_property
    def suspect(self) -> np.ndarray:
        """(n,): the labels that look wrong. A model that is at chance has none."""
        return (self.suspicion >= SUSPECT) & (not self.at_chance)

    @cached_property
    def suggested(self) -> np.ndarray:
        """The target that each row looks as if it had. It is unknown where that cannot be told."""
        return self.target.suggestions(np.where(self.unseen[:, None], self.unweighted, np.nan))


def _reweighted(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    odds = probabilities * weights
    return odds / odds.sum(axis=1, keepdims=True)


def _at(values: np.ndarray | None, index: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[index]
