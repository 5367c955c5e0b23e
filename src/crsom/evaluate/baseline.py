"""The linear model that a map's score is set beside. It gets every column that the map could."""

from collections.abc import Callable

import numpy as np

from crsom.data.encoding import Encoding, inspected_rows
from crsom.data.rows import Rows, sample_positions
from crsom.data.scaling import Scaling
from crsom.data.splits import folds
from crsom.evaluate.linear_models import Problem
from crsom.schema.derived.base import Supervision
from crsom.tasks import Classes, Target

_MOST_CELLS = 1 << 24
_MOST_ROWS = 50_000
# A penalty is a prior, which does not change with the number of rows. So it is tuned on at most
# this many rows and cells, in three folds of which a larger table needs just one.
_TUNING_ROWS, _TUNING_CELLS = 6_000, 1 << 21
_FOLDS, _ROWS_FOR_ONE_FOLD = 3, 1_000
# Numbers that are derived from the target are learned from the other folds, and few of its outputs.
_CROSS_FOLDS, _TEACHING_OUTPUTS = 8, 24


def baseline_rows(encoding: Encoding) -> int:
    """The most training rows that the linear model learns from."""
    return min(max(_MOST_CELLS // encoding.width, 500), _MOST_ROWS)


def fit_linear(
    rows: Rows, target: Target, truth: np.ndarray, together: np.ndarray, seed: int
) -> Callable[[Rows], np.ndarray]:
    """Fit to parsed `rows` and their known `truth`. Returns a function from rows to outputs.

    Rows that share a number in `together` stay in one fold when the penalty is tuned.
    """
    rng, classifies = np.random.default_rng(seed), isinstance(target, Classes)
    together, encoded = np.unique(together, return_inverse=True)[1], target.encoded(truth)
    # In units of the largest value, since the square of 1e300 is not a float.
    size = 1.0 if classifies else np.abs(encoded).max(axis=0, initial=1e-300)
    lesson = _supervision(encoded / size, together, rng)
    encoding, crossed = Encoding.learn_with(rows, lesson, "auto")
    chosen = sample_positions(len(rows), baseline_rows(encoding))
    features = np.empty((len(chosen), encoding.width), np.float32)
    for span in rows.subset(chosen).spans(encoding.width):
        features[span] = encoding.encode(rows, chosen[span], crossed)
    reach = 2 * np.abs(_straight(encoding, features)).max(axis=0)

    def versions(features: np.ndarray) -> list[np.ndarray]:
        """Bent numbers shrug off wild cells and long tails; straight ones keep a linear law."""
        straight = np.clip(_straight(encoding, features), -reach, reach)
        return [features / encoding.scaling.gain, straight]

    problem = Problem(versions(features), (encoded[chosen] / size).astype(np.float64), classifies)
    strata = target.strata(truth[chosen])
    outputs = problem.fit(_tuning_folds(together[chosen], strata, encoding.width, rng))

    def predict(new: Rows) -> np.ndarray:
        blocks = (encoding.encode(new, span) for span in new.spans(encoding.width))
        return size * np.concatenate([outputs(*versions(block)) for block in blocks])

    return predict


def _supervision(
    encoded: np.ndarray, together: np.ndarray, rng: np.random.Generator
) -> Supervision:
    index = inspected_rows(len(encoded))
    targets = encoded[index] - encoded[index].mean(axis=0)
    targets = targets[:, np.argsort(-targets.std(axis=0))[:_TEACHING_OUTPUTS]]
    fold = rng.permutation(together.max() + 1)[together[index]] % _CROSS_FOLDS
    return Supervision(targets / (targets.std() or 1), np.ones(len(index), bool), fold)


def _straight(encoding: Encoding, features: np.ndarray) -> np.ndarray:
    """Features with their numbers in standard deviations, as they were before the bend."""
    scaling, count = encoding.scaling, encoding.n_scaled
    standard = Scaling(np.array([[0.0], [1.0], [0.0]]), scaling.limit, scaling.gain)
    straight = features / scaling.gain
    straight[:, :count] = standard.undo(features[:, :count])
    return straight


def _tuning_folds(
    together: np.ndarray, strata: np.ndarray | None, width: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    index = sample_positions(len(together), min(_TUNING_ROWS, max(_TUNING_CELLS // width, 500)))
    groups = np.unique(together[index], return_inverse=True)[1]
    fold = folds(groups, None if strata is None else strata[index], _FOLDS, rng)
    numbers = np.unique(fold[fold >= 0])[: 1 if len(index) >= _ROWS_FOR_ONE_FOLD else None]
    pairs = [(index[fold != number], index[fold == number]) for number in numbers]
    return [(training, held) for training, held in pairs if len(training) > 1]
