"""Growing oblivious trees by Newton boosting on binned features.

There are three stages, each with early stopping. Shallow trees come first and take the main
effects, as an additive model would. Then come trees on any pairs of features that a screen finds to
interact, and last the deep trees.

If the sample is a part of a longer table, `refitting.py` will take most of the noise out of the
leaves. The trees then afford more detail, in proportion to the table's `surplus` of rows: larger
steps, splits that are chosen on more rows, and more patience.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from crsom.predictors.ensemble.early_stopping import Best, Rounds, early_stopping
from crsom.predictors.examples import Sample
from crsom.predictors.trees.binning import Binned
from crsom.predictors.trees.forest import MAX_DEPTH, Forest
from crsom.predictors.trees.growing import Draws, StageData, grow
from crsom.runtime.threads import Job
from crsom.tasks.links import IDENTITY


class Stage(NamedTuple):
    """The settings of one stage of boosting."""

    depth: int
    learning_rate: float
    #: Its share of the trees that may be grown.
    share: float
    #: Its splits are chosen among this many features out of 20, a number that grows as the width's
    #: root. With few, the main effects would be credited to whichever columns correlate with them.
    candidates: int = 7
    #: Whether its trees keep to screened pairs of features.
    paired: bool = False
    #: A tree's splits are chosen on no more than this many rows.
    sampled_rows: float = 12_000

    def scaled(self, surplus: float) -> "Stage":
        """Return the settings for a table that is `surplus` times as long as the sample."""
        rate = self.learning_rate * surplus**0.5
        return self._replace(learning_rate=rate, sampled_rows=self.sampled_rows * surplus)


STAGES = (
    Stage(2, 0.1, 0.1, candidates=28),
    Stage(2, 0.15, 0.05, paired=True),
    Stage(MAX_DEPTH, 0.07, 0.85),
)
# The validation loss is checked after this many trees, and a stage ends after this many checks
# without an improvement.
ROUND_TREES, _PATIENCE = 16, 4
# A tree's splits are chosen on no more than this share of the rows.
_SAMPLED_SHARE = 0.5
# The L2 penalty on a leaf's value, for a Hessian of 1. Other losses get a third of it, since their
# Hessians are smaller.
_PENALTY = 4.0


class _State(NamedTuple):
    """One copy of the model, after a round."""

    logits: np.ndarray
    #: (features,): each one's recent gains from splits.
    gain: np.ndarray
    #: For each round of this stage: its trees' features and cuts, values and covers.
    rounds: tuple[tuple[np.ndarray, ...], ...] = ()


def _rounds(
    sample: Sample,
    binned: Binned,
    copy: int,
    stage: Stage,
    n_rounds: int,
    state: _State,
    seed: int,
    pairs: np.ndarray,
) -> Rounds:
    """Grow one copy's trees for one stage, a round at a time."""
    objective, weights = sample.objective, sample.training_weights(copy)
    logits, gain, rng = state.logits.copy(), state.gain.copy(), np.random.default_rng(seed)
    rounds, validation = state.rounds, sample.validation_of(copy)
    n_rows, n_features = sample.features.shape
    data = StageData(
        bins=binned.bins,
        n_bins=binned.n_bins,
        signs=sample.signs,
        link=objective.link,
        encoded=np.ascontiguousarray(sample.encoded),
        weights=weights,
        n_candidates=int(min(max(stage.candidates * np.sqrt(n_features / 20), 4), n_features)),
        n_sampled=float(min(_SAMPLED_SHARE * np.count_nonzero(weights), stage.sampled_rows)),
        uniforms=rng.random(2 * n_rows, np.float32),
        learning_rate=np.float32(stage.learning_rate),
        penalty=np.float32(_PENALTY / (1 if objective.link == IDENTITY else 3)),
    )
    first, second = (pairs if stage.paired else pairs[:0]).T
    pair_splits = np.column_stack([first, binned.screen.cuts[first], second]).astype(np.int64)
    for _ in range(n_rounds):
        trees = np.zeros((ROUND_TREES, 2, stage.depth), np.int32)
        values = np.zeros((ROUND_TREES, 1 << stage.depth, objective.width), np.float32)
        cover = np.zeros(values.shape[:2], np.float32)
        draws = Draws(
            directions=rng.standard_normal((ROUND_TREES, objective.width), np.float32),
            exponential_keys=rng.exponential(size=(ROUND_TREES, n_features)),
            starts=rng.integers(n_rows, size=ROUND_TREES),
        )
        grow(data, draws, pair_splits, gain, logits, trees, values, cover)
        pair_splits = np.roll(pair_splits, -ROUND_TREES, axis=0)
        rounds = (*rounds, (trees, values, cover))
        yield logits[validation] - objective.prior, _State(logits.copy(), gain.copy(), rounds)


def boost(
    sample: Sample, max_trees: int, seed: int, surplus: float = 1.0
) -> Job[tuple[list[list[Forest]], np.ndarray]]:
    """Return each copy's trees, as a forest for each stage, and the validation rows' logits."""
    (binned,) = yield [lambda: Binned(sample)]
    objective, zeros = sample.objective, np.zeros_like(sample.encoded[sample.validation])
    prior, copies = np.tile(objective.prior, (len(sample.encoded), 1)), range(sample.folds.copies)

    def weighted_residual(logits: np.ndarray, copy: int) -> np.ndarray:
        residual, _ = objective.gradients(logits, sample.encoded)
        return residual * sample.training_weights(copy)[:, None]

    starts = [_State(prior, binned.screen.gains(weighted_residual(prior, copy))) for copy in copies]
    best, pairs = Best(sample.loss(zeros), zeros, starts), np.empty((0, 2), int)
    forests: list[list[Forest]] = [[] for _ in copies]
    for number, stage in enumerate(stage.scaled(surplus) for stage in STAGES):
        if stage.paired:
            residual = weighted_residual(best.states[-1].logits, copies[-1])
            (pairs,) = yield [partial(binned.screen.pairs, residual, sample.folds.groups)]
            if not len(pairs):
                continue
        n_rounds = max(round(max_trees * stage.share / ROUND_TREES), 1)
        best = best._replace(states=[state._replace(rounds=()) for state in best.states])
        growing = [
            _rounds(sample, binned, copy, stage, n_rounds, state, seed + 100 * number + copy, pairs)
            for copy, state in enumerate(best.states)
        ]
        best = yield from early_stopping(growing, sample.loss, round(_PATIENCE * surplus), best)
        for of_copy, state in zip(forests, best.states, strict=True):
            if state.rounds:
                trees, values, cover = map(np.concatenate, zip(*state.rounds, strict=True))
                features, cover = trees[:, 0].copy(), cover / cover.sum(axis=1, keepdims=True)
                thresholds = binned.split_thresholds(features, trees[:, 1])
                of_copy.append(Forest(features, thresholds, values, cover))
    return forests, best.logits
