"""Evaluating a model on some rows: where each lands, what is predicted for it, and how well.

Apart from `Evaluation.fitted`, every result for a row comes from a model that never saw its target.
For a training row, that is a copy of the model from cross-validation.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numpy as np

from crsom.errors import InputError
from crsom.evaluate.baseline import fit_linear
from crsom.evaluate.class_scores import ClassScores, RiskScores
from crsom.evaluate.cross_validation import CrossValidation, FoldPlan, OutOfFold
from crsom.evaluate.latest import latest_rows
from crsom.evaluate.placing import place
from crsom.evaluate.rate_scores import RateScores, SurvivalScores
from crsom.evaluate.refitting import Preprocessing, interval_ends, quietly
from crsom.evaluate.row_set import RowSet
from crsom.evaluate.scores import Scores
from crsom.evaluate.suspicion import SUSPECT, label_suspicion
from crsom.evaluate.uncertainty import Round, Sampling
from crsom.evaluate.value_scores import ValueScores
from crsom.foreign.mapping import foreign_model
from crsom.lattice.search import Placement
from crsom.model.queries import RowResults, row_results
from crsom.model.state import Model
from crsom.tasks import Classes, Hazards, Rates, Values

# The members' shares add up to about 1 where they show skill, and to about 0.02 on pure noise.
_LEAST_TRUST = 0.1
# The class that scores each kind of target, with the narrowest kind first.
_SCORES = {Hazards: SurvivalScores, Rates: RateScores, Values: ValueScores, Classes: ClassScores}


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
        return self._folds(scores=self.cross_validates).run()

    def _folds(self, *, scores: bool) -> CrossValidation:
        plan = FoldPlan.of(len(self.rows.tables[-1]), scores=scores)
        return CrossValidation(self._estimator, self._preprocessing, self.rows, plan, self._seed)

    @cached_property
    def _fitted_ends(self) -> np.ndarray | None:
        ends = [interval_ends(self.model, table) for table in self.rows.tables]
        return np.concatenate(ends) if self.model.spread else None

    @cached_property
    def ends(self) -> np.ndarray | None:
        """(n, 2, outputs): the prediction intervals that go with `outputs`, if there are any."""
        if self._fitted_ends is None or not self.out_of_fold:
            return self._fitted_ends
        return np.where(self._refitted[:, None, None], self.out_of_fold.ends, self._fitted_ends)

    @cached_property
    def _refitted(self) -> np.ndarray:
        """(n,): the training rows whose results come from the copies of the model."""
        if not self.out_of_fold:
            return np.zeros(self.rows.total, bool)
        return ~np.isnan(self.out_of_fold.outputs[:, 0])

    @cached_property
    def unseen(self) -> np.ndarray:
        """(n,): the rows whose `placement` and `outputs` owe nothing to their own targets."""
        unlabelled = ~self.rows.known & bool(self.out_of_fold)
        return ~self.rows.trained | self._refitted | unlabelled | (not self.predicts)

    @cached_property
    def _results(self) -> RowResults:
        """The `fitted` results, with out-of-fold ones in their place for the training rows."""
        fitted, out_of_fold, mask = self.fitted, self.out_of_fold, self._refitted
        if not (out_of_fold and mask.any()):
            return fitted
        placement, outputs = Placement(*map(np.copy, fitted.placement)), fitted.outputs.copy()
        outputs[mask] = out_of_fold.outputs[mask]
        placed = place(self.model, self.rows, mask, out_of_fold.neighbours[mask], outputs[mask])
        placement.winner[mask], placement.position[mask] = placed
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
        if self.leakage_reason or not self.refits or not (test := self._test_scores):
            return False
        return test.inconclusive and int(self.rows.known[self.rows.trained].sum()) > test.rows

    @cached_property
    def scores(self) -> Scores | None:
        """The scores that the verdict rests on: of the test rows, or of all rows out of fold."""
        if not self.cross_validates:
            return self._test_scores
        out_of_fold, index = self.out_of_fold, np.flatnonzero(self.rows.known & self.unseen)
        if not (out_of_fold and len(index)):
            return None
        # Any test rows are one more fold, which the fitted model predicts.
        trained, rounds = self.rows.trained[:, None], []
        for fold, outputs in out_of_fold.rounds:
            rounds.append(
                Round(fold[index], np.where(trained, outputs, self.fitted.outputs)[index])
            )
        linear = np.where(trained, out_of_fold.linear, self._test_linear)
        return self._score(index, self.outputs, linear, self.ends, *rounds)

    @cached_property
    def _test_linear(self) -> np.ndarray:
        """(n, outputs): the linear baseline's outputs for the test rows. The rest are NaN."""
        rows, linear = self.rows, np.full(self.fitted.outputs.shape, np.nan)
        if rows.held_out and rows.known[rows.trained].any():
            test, train = rows.parts
            with quietly(), suppress(InputError):  # Too few training rows may have a target.
                predict = fit_linear(
                    train.rows, self.target, train.labels, train.weighting, train.groups, self._seed
                )
                linear[: rows.count] = predict(test.rows)
        return linear

    @cached_property
    def _test_scores(self) -> Scores | None:
        index = np.flatnonzero(self.rows.known & ~self.rows.trained)
        if not (self.predicts and len(index)):
            return None
        return self._score(index, self.fitted.outputs, self._test_linear, self._fitted_ends)

    @cached_property
    def latest(self) -> tuple[str, Scores] | None:
        """A date that matters, and the scores of a copy that was trained before the latest rows."""
        if self.at_chance or not (self.refits and (latest := latest_rows(self.model, self.rows))):
            return None
        name, is_late = latest
        late = self._folds(scores=True).predict([np.where(is_late, 0, -1)])
        if np.isnan(late.outputs).all():
            return None
        return name, self._score(np.flatnonzero(is_late), late.outputs, late.linear, late.ends)

    def _score(
        self, index: np.ndarray, outputs: np.ndarray, linear: np.ndarray, ends: Any, *rounds: Round
    ) -> Scores:
        """Score the rows at `index`. The other arrays run over all rows."""
        rows, target, weighting = self.rows, self.target, self.rows.weighting.take(index)
        # The linear baseline must aim at what the model does.
        linear = _reweighted(linear[index], self.class_weights)
        scores: Any = next(_SCORES[kind] for kind in _SCORES if isinstance(target, kind))
        return (RiskScores if scores is ClassScores and target.n_outputs == 2 else scores)(
            target,
            rows.labels[index],
            outputs[index],
            None if np.isnan(linear).any() else linear,
            Sampling(rows.groups(index), rounds, weighting.weights),
            None if ends is None else ends[index],
            weighting.time,
            index,
        )

    @property
    def explored_scores(self) -> Scores | None:
        """The scores of the explored rows alone, however few they are."""
        return self._test_scores if self.rows.held_out else self.scores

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
        if self.cross_validates and self.scores:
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

    def unweighted(self, outputs: np.ndarray) -> np.ndarray:
        """Return some of the model's outputs as they would be without class weights."""
        return _reweighted(outputs, None if self.class_weights is None else 1 / self.class_weights)

    @cached_property
    def suspicion(self) -> np.ndarray:
        """(n,): from 0 to 1, how wrong each label looks. It is NaN where that cannot be told."""
        suspicion, truth = np.full(self.rows.total, np.nan), self.rows.truth
        if self.has_suspects and (mask := self.rows.known & self.unseen).any():
            outputs = self.unweighted(self.outputs[mask])
            suspicion[mask] = label_suspicion(self.target, truth[mask], outputs)
        return suspicion

    @cached_property
    def suspect(self) -> np.ndarray:
        """(n,): the labels that look wrong. A model that is at chance has none."""
        return (self.suspicion >= SUSPECT) & (not self.at_chance)

    @cached_property
    def suggested(self) -> np.ndarray:
        """The target that each row looks as if it had. It is unknown where that cannot be told."""
        outputs = np.where(self.unseen[:, None], self.outputs, np.nan)
        return self.target.suggestions(self.unweighted(outputs))


def _reweighted(probabilities: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return probabilities
    odds = probabilities * weights
    return odds / odds.sum(axis=1, keepdims=True)
