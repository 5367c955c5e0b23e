"""A model and its rows: where each row lands, what is predicted for it, and how well.

Whatever is said of a row here comes from a model that never saw its target.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crsom.errors import InputError
from crsom.evaluate.baseline import fit_linear
from crsom.evaluate.cross_validation import CrossValidation, OutOfFold, Plan, quietly
from crsom.evaluate.placing import place
from crsom.evaluate.refitting import Preprocessing
from crsom.evaluate.row_set import RowSet
from crsom.evaluate.scores import Scores
from crsom.evaluate.scoring import score
from crsom.evaluate.suspicion import SUSPECT, label_suspicion
from crsom.evaluate.uncertainty import Round, Sampling
from crsom.lattice.search import Placement
from crsom.model.queries import row_results
from crsom.model.state import Model
from crsom.tasks import Classes


class Results(NamedTuple):
    placement: Placement
    #: (n, outputs): predicted values, or probabilities of each of the target's classes.
    outputs: np.ndarray
    novelty: np.ndarray


@dataclass(frozen=True)
class ScoredRows:
    """Rows with a target that were predicted fairly, and their scores."""

    index: np.ndarray
    truth: np.ndarray
    outputs: np.ndarray
    linear: np.ndarray | None
    scores: Scores


class Evaluation:
    """Copies of the model are fitted only once something is asked of the training rows."""

    def __init__(
        self,
        estimator: Any,
        rows: RowSet,
        seed: int,
        preprocessing: Preprocessing | None = None,
        flaw: str | None = None,
    ) -> None:
        self._estimator, self._seed, self._preprocessing = estimator, seed, preprocessing
        self.model: Model = estimator.model_
        self.estimator_name = type(estimator).__name__
        self.rows, self.target = rows, rows.target
        self.predicts = self.model.target is not None
        #: Why cross-validation would flatter the model, if it would, as the start of a sentence.
        self.flaw = flaw

    @cached_property
    def fitted(self) -> Results:
        """The model's own answers, which flatter it on its training rows."""
        placements, found, _, novel = zip(
            *(row_results(self.model, table) for table in self.rows.tables), strict=True
        )
        placement = Placement(*map(np.concatenate, zip(*placements, strict=True)))
        outputs = np.vstack(found)
        if self.predicts:  # the rows may have classes that the model never saw
            outputs = np.pad(outputs, [(0, 0), (0, self.target.n_outputs - outputs.shape[1])])
        return Results(placement, outputs, np.concatenate(novel))

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        """None if there are no training rows with a target."""
        if not (self.predicts and self.rows.known[self.rows.trained].any()):
            return None
        training = self.rows.parts[-1]
        plan = Plan.of(len(training.rows), scores=self.cross_validates)
        given = self._estimator, self._preprocessing, training, self.target, plan, self._seed
        return CrossValidation(*given).run()

    @cached_property
    def unseen(self) -> np.ndarray:
        """(n,): the rows whose `placement` and `outputs` owe nothing to their own targets."""
        unseen = ~self.rows.trained | (not self.predicts)
        if self.out_of_fold:
            unseen[self.rows.trained] = ~np.isnan(self.out_of_fold.outputs[:, 0])
            unseen |= ~self.rows.known
        return unseen

    @cached_property
    def _results(self) -> Results:
        judged = self.rows.trained & self.rows.known & self.unseen
        if not (self.out_of_fold and judged.any()):
            return self.fitted
        placement, outputs = (
            Placement(*map(np.copy, self.fitted.placement)),
            self.fitted.outputs.copy(),
        )
        outputs[judged] = self.out_of_fold.outputs[judged[self.rows.trained]]
        alike = self.out_of_fold.neighbours[judged[self.rows.trained]]
        placement.winner[judged], placement.position[judged] = place(
            self.model, self.target, self.rows.tables[-1], alike, outputs[judged]
        )
        return self.fitted._replace(placement=placement, outputs=outputs)

    @property
    def placement(self) -> Placement:
        """A training row's winner and position are out of fold. The rest is the model's own."""
        return self._results.placement

    @property
    def outputs(self) -> np.ndarray:
        """(n, outputs): for a training row, the mean of the copies that never saw it."""
        return self._results.outputs

    @cached_property
    def cross_validates(self) -> bool:
        """Whether the verdict rests on training rows, since none or too few were held out."""
        if not self.rows.held_out:
            return True
        if self.flaw or not (held := self._held_out_scored):
            return False
        return held.scores.inconclusive and bool(
            self.rows.known[self.rows.trained].sum() > len(held.index)
        )

    @cached_property
    def scored(self) -> ScoredRows | None:
        """What the verdict rests on."""
        if not self.cross_validates:
            return self._held_out_scored
        if not (found := self.out_of_fold) or not (self.rows.known & self.unseen).any():
            return None
        assert found.linear is not None
        index, first = (
            np.flatnonzero(self.rows.known & self.unseen),
            self.rows.total - len(found.linear),
        )
        # Any held-out rows are one more fold, which the model itself predicts.
        rounds = tuple(
            Round(
                np.append(np.full(first, -1), own.fold)[index],
                np.vstack([self.fitted.outputs[:first], own.outputs])[index],
            )
            for own in found.rounds
        )
        of_training = found.linear[index[index >= first] - first]
        linear: np.ndarray | None = of_training
        if held := self._held_out_scored:
            linear = None if held.linear is None else np.vstack([held.linear, of_training])
        return self._score(index, self.outputs[index], linear, rounds)

    @cached_property
    def _held_out_scored(self) -> ScoredRows | None:
        index = np.flatnonzero(self.rows.known & ~self.rows.trained)
        if not (self.predicts and len(index)):
            return None
        training, linear = self.rows.parts[-1], None
        if len(own := np.flatnonzero(self.rows.known[self.rows.trained])):
            lesson = training.truth[own], training.together[own]
            with quietly(), suppress(InputError):  # too few of these rows may have a target
                model = fit_linear(training.rows.subset(own), self.target, *lesson, self._seed)
                linear = model(self.rows.tables[0].subset(index))
        return self._score(index, self.fitted.outputs[index], linear, ())

    def _score(
        self,
        index: np.ndarray,
        outputs: np.ndarray,
        linear: np.ndarray | None,
        rounds: tuple[Round, ...],
    ) -> ScoredRows:
        if linear is not None and self.class_weights is not None:  # the two must want the same
            linear = _reweighted(linear, self.class_weights)
        truth, sampling = self.rows.truth[index], Sampling(self.rows.together(index), rounds)
        return ScoredRows(
            index, truth, outputs, linear, score(self.target, truth, outputs, linear, sampling)
        )

    @property
    def scores(self) -> Scores | None:
        """The verdict's scores."""
        return self.scored.scores if self.scored else None

    @property
    def scores_in_question(self) -> Scores | None:
        """Of the rows in question alone, however few."""
        if not self.rows.held_out:
            return self.scores
        return self._held_out_scored.scores if self._held_out_scored else None

    @property
    def at_chance(self) -> bool:
        """Whether the map was tested and failed, so that nothing may be claimed of it."""
        return self.scores is not None and not self.scores.beats_chance

    @cached_property
    def shown(self) -> np.ndarray:
        """The rows that figures draw: those in question, or all that were cross-validated."""
        if self.cross_validates and self.scored:
            return np.flatnonzero(self.unseen)
        return np.arange(self.rows.count)

    @cached_property
    def shown_placement(self) -> Placement:
        """Of the `shown` rows."""
        placement = self.placement if self.cross_validates else self.fitted.placement
        return Placement(*(part[self.shown] for part in placement))

    @cached_property
    def class_weights(self) -> np.ndarray | None:
        """(classes,): the factors that the model puts on their odds, if it has any."""
        if not (
            isinstance(self.target, Classes) and getattr(self._estimator, "class_weight", None)
        ):
            return None
        weights = self._estimator.class_weight_
        return np.pad(weights, (0, self.target.n_outputs - len(weights)), constant_values=1)

    @cached_property
    def unweighted(self) -> np.ndarray:
        """`outputs`, as they would be without class weights."""
        if self.class_weights is None:
            return self.outputs
        return _reweighted(self.outputs, 1 / self.class_weights)

    @cached_property
    def suspicion(self) -> np.ndarray:
        """(n,): from 0 to 1, how wrong each label looks; NaN if that cannot be told."""
        found = np.full(self.rows.total, np.nan)
        if self.predicts and (judged := self.rows.known & self.unseen).any():
            found[judged] = label_suspicion(
                self.target, self.rows.truth[judged], self.unweighted[judged]
            )
        return found

    @cached_property
    def suspect(self) -> np.ndarray:
        """(n,): the labels that look wrong. A model that has learned nothing accuses none."""
        return (self.suspicion >= SUSPECT) & (not self.at_chance)

    @cached_property
    def suggested(self) -> np.ndarray:
        """The truth that each row looks as if it had; unknown if that cannot be told."""
        return self.target.suggestions(np.where(self.unseen[:, None], self.unweighted, np.nan))


def _reweighted(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    odds = probabilities * weights
    return odds / odds.sum(axis=1, keepdims=True)
