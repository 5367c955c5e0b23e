"""Pruning the columns that have no effect, so that they are never given as reasons.

Every member fits a little noise in every column. A column is pruned if its part in the logits is no
larger than such noise, and if the validation loss shows that the pruned columns are not missed. No
member is trained again, so this takes little time.
"""

import numpy as np

from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.examples import Sample

# These thresholds on a column's size, in nats, are tried in turn. Noise gives a column about half a
# nat for each degree of freedom. The lower ones serve tables with many faint but real effects.
_THRESHOLDS = 4, 2, 1
# Pruning may raise the validation loss by this share, which is well within its standard error.
_TOLERANCE = 1e-3
# With fewer rows than this, in all or for each column, real effects are no larger than noise, and
# pruning costs accuracy.
_FEWEST_ROWS, _ROWS_PER_COLUMN = 500, 10
# Above this many rows × features × logits, the noise is too slight to be worth the time.
_MAX_CELLS = 1 << 21


def prune(
    copies: list[Ensemble], sample: Sample, logits: np.ndarray
) -> tuple[Ensemble, np.ndarray]:
    """Return the last copy without its useless columns, and the validation `logits` to match."""
    final, features = copies[-1], sample.features
    has_enough_rows = len(features) >= max(_FEWEST_ROWS, _ROWS_PER_COLUMN * final.n_columns)
    if not (has_enough_rows and len(logits)) or features.size * final.width > _MAX_CELLS:
        return final, logits

    def out_of_fold(ensembles: list[Ensemble]) -> np.ndarray:
        pairs = enumerate(ensembles)
        return np.concatenate([e.logits(features[sample.validation_of(at)]) for at, e in pairs])

    sizes, unpruned = _sizes(final, sample, sample.loss(logits)), out_of_fold(copies)
    for threshold in _THRESHOLDS:
        if sizes.min() < threshold <= sizes.max():
            pruned = [copy.without(sizes < threshold, sample) for copy in copies]
            pruned_logits = logits + out_of_fold(pruned) - unpruned
            if sample.loss(pruned_logits) <= sample.loss(logits) * (1 + _TOLERANCE):
                return pruned[-1], pruned_logits
    return final, logits


def _sizes(ensemble: Ensemble, sample: Sample, loss: float) -> np.ndarray:
    """(columns,): the log likelihood that each column would be worth, if its part were all real.

    This is half of a Wald statistic: the part's sum of squares, weighted by the loss's Hessian.
    """
    objective, features = sample.objective, sample.features
    # The perceptron's inputs are centred, so zeros are the mean row's.
    reference = np.zeros_like(ensemble.perceptron.inputs(features[:1]))
    parts = ensemble.parts(features, reference, np.ones(1, np.float32))
    parts -= parts.mean(axis=0)
    _, hessian = objective.gradients(objective.prior + ensemble.logits(features), sample.encoded)
    squares = np.einsum("nck,nck,nk->c", parts, parts, hessian * sample.weights[:, None])
    return squares / 2 / objective.dispersion(loss)
