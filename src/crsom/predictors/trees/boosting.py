"""Growing oblivious trees by Newton boosting on binned features.

Shallow trees come first and take the main effects, as an additive model would. Then come trees on
any pairs of features that a screen finds, and deep ones for as long as the held-out rows gain.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from crsom.predictors.ensemble.early_stopping import Best, Rounds, early_stopping
from crsom.predictors.examples import Sample
from crsom.predictors.trees.binning import Binned
from crsom.predictors.trees.forest import DEEPEST, Forest
from crsom.predictors.trees.growing import Draws, StageData, grow
from crsom.runtime.threads import Job
from crsom.tasks.links import IDENTITY


class Stage(NamedTuple):
    depth: int
    rate: float
    #: Its share of the trees that may be grown.
    share: float
    #: Whether its trees keep to screened pairs of features.
    paired: bool = False


STAGES = Stage(2, 0.15, 0.3), Stage(2, 0.15, 0.05, paired=True), Stage(DEEPEST, 0.08, 0.65)
ROUND_TREES, _PATIENCE = 16, 3
# A tree's questions are chosen on this share of the rows, and on no more than this many.
_SAMPLED_SHARE, _SAMPLED_ROWS = 0.5, 12_000
# And among this many features out of 20, a number that grows as the root of the table's width.
_CANDIDATES = 7
# A leaf's value is shrunk as if it had this many more rows, at a typical curvature.
_PRIOR_ROWS = 4.0


class _State(NamedTuple):
    """One copy after a round."""

    logits: np.ndarray
    gain: np.ndarray
    #: For each round of this stage: its trees' features and cuts, values and covers.
    rounds: tuple[tuple[np.ndarray, ...], ...] = ()


def _rounds(
    sample: Sample,
    binned: Binned,
    copy: int,
    stage: Stage,
    count: int,
    state: _State,
    seed: int,
    pairs: np.ndarray,
) -> Rounds:
    objective, weights, held = sample.objective, sample.training_weights(copy), sample.held(copy)
    logits, gain, rng = state.logits.copy(), state.gain.copy(), np.random.default_rng(seed)
    rounds = state.rounds
    n_rows, n_features = sample.features.shape
    n_candidates = int(
        np.clip(_CANDIDATES * np.sqrt(n_features / 20), min(4, n_features), n_features)
    )
    problem = StageData(
        bins=binned.bins,
        n_bins=binned.n_bins,
        link=objective.link,
        encoded=np.ascontiguousarray(sample.encoded),
        weights=weights,
        n_candidates=n_candidates,
        wanted=float(min(_SAMPLED_SHARE * np.count_nonzero(weights), _SAMPLED_ROWS)),
        uniforms=rng.random(2 * n_rows, np.float32),
        rate=np.float32(stage.rate),
        penalty=np.float32(_PRIOR_ROWS / (1 if objective.link == IDENTITY else 3)),
    )
    first, second = (pairs if stage.paired else pairs[:0]).T
    pair_splits = np.column_stack([first, binned.screen.cuts[first], second]).astype(np.int64)
    for _ in range(count):
        trees = np.zeros((ROUND_TREES, 2, stage.depth), np.int32)
        values = np.zeros((ROUND_TREES, 1 << stage.depth, objective.width), np.float32)
        cover = np.zeros(values.shape[:2], np.float32)
        draws = Draws(
            directions=rng.standard_normal((ROUND_TREES, objective.width), np.float32),
            exponential_keys=rng.exponential(size=(ROUND_TREES, n_features)),
            starts=rng.integers(n_rows, size=ROUND_TREES),
        )
        grow(problem, draws, pair_splits, gain, logits, trees, values, cover)
        pair_splits = np.roll(pair_splits, -ROUND_TREES, axis=0)
        rounds = (*rounds, (trees, values, cover))
        yield logits[held] - objective.prior, _State(logits.copy(), gain.copy(), rounds)


def boost(sample: Sample, most_trees: int, seed: int) -> Job[tuple[list[Forest], np.ndarray]]:
    """The kept copy's trees, and the held-out logits."""
    (binned,) = yield [lambda: Binned(sample)]
    objective, nothing = sample.objective, np.zeros_like(sample.encoded[sample.validation])
    prior, copies = np.tile(objective.prior, (len(sample.encoded), 1)), range(sample.folds.copies)

    def residual(logits: np.ndarray, copy: int) -> np.ndarray:
        return (
            objective.gradients(logits, sample.encoded)[0] * sample.training_weights(copy)[:, None]
        )

    starts = [_State(prior, binned.screen.gains(residual(prior, copy))) for copy in copies]
    best, forests, pairs = Best(sample.loss(nothing), nothing, starts), [], np.empty((0, 2), int)
    for number, stage in enumerate(STAGES):
        if stage.paired:
            left = residual(best.states[-1].logits, copies[-1])
            (pairs,) = yield [partial(binned.screen.pairs, left)]
            if not len(pairs):
                continue
        count = max(round(most_trees * stage.share / ROUND_TREES), 1)
        states = [state._replace(rounds=()) for state in best.states]
        growing = [
            _rounds(sample, binned, copy, stage, count, state, seed + 100 * number + copy, pairs)
            for copy, state in enumerate(states)
        ]
        best = yield from early_stopping(
            growing, sample.loss, _PATIENCE, best._replace(states=states)
        )
        if rounds := best.states[-1].rounds:
            trees, values, cover = map(np.concatenate, zip(*rounds, strict=True))
            split_features, cover = trees[:, 0].copy(), cover / cover.sum(axis=1, keepdims=True)
            forests.append(
                Forest(
                    split_features, binned.thresholds[split_features, trees[:, 1]], values, cover
                )
            )
    return forests, best.logits
