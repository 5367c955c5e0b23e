"""Stand-ins for the levels that training never saw, which predict about the mean over the levels.

Such a level would otherwise be read as a gap, or as whichever level the members took for granted.
A stand-in is a point between the known levels' features, and every member interpolates there.
"""

import numpy as np
from scipy.optimize import Bounds, minimize

from crsom.data.features import Features
from crsom.data.rows import sample_positions
from crsom.predictors.ensemble.members import Ensemble
from crsom.predictors.examples import Sample
from crsom.schema.kinds.category import Category

# A stand-in is fitted to this many rows, in at most this many steps.
_ROWS, _STEPS = 1_000, 10
# They end once the next would lower the mean loss by less than this.
_TOLERANCE = 1e-3
# Levels of a single row are read as unseen. From this many, the members have learned from them.
_ENOUGH_UNSEEN = 20


def stand_ins(ensemble: Ensemble, sample: Sample, table: Features) -> dict[str, np.ndarray]:
    """Return the features that stand in for an unseen level of each category with an effect."""
    encoding, points = table.encoding, {}
    for at, place in enumerate(encoding.schema.find(table.rows.names, encoding.ignored)):
        column = encoding.schema.columns[at]
        if isinstance(column, Category) and column.name not in encoding.ignored:
            is_unseen = column.monitored_values(table.rows.column(place, sample.index))
            if (
                len(known := np.flatnonzero(is_unseen == 0))
                and np.nansum(is_unseen) < _ENOUGH_UNSEEN
            ):
                rows = known[sample_positions(len(known), _ROWS)]
                points[column.name] = _stand_in(ensemble, sample, rows, encoding.owners == at)
    return points


def _stand_in(
    ensemble: Ensemble, sample: Sample, rows: np.ndarray, column_mask: np.ndarray
) -> np.ndarray:
    """Find the values of one column's features, in the mask, that give `rows` the least loss.

    Their mean output is then their mean target. The features' means would keep only the mean logit,
    which is far from that if the levels differ widely.
    """
    objective, features, encoded = sample.objective, sample.features[rows], sample.encoded[rows]
    levels, weights = features[:, column_mask], sample.weights[rows] / sample.weights[rows].sum()

    def logits_at(point: np.ndarray) -> np.ndarray:
        features[:, column_mask] = point
        return objective.prior + ensemble.logits(features)

    def cost(move: np.ndarray, start: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient, if the logits were linear in a move of the features."""
        residual, _ = objective.gradients(logits := start + move @ slopes, encoded)
        return weights @ objective.loss(logits, encoded), -slopes @ (weights @ residual)

    actual, point, tried = objective.prior + ensemble.logits(features), weights @ levels, []
    effects, rate = actual - (logits := logits_at(point)), 1.0
    slopes = np.linalg.lstsq(levels - point, effects - weights @ effects, rcond=1e-3)[0]
    for step in range(_STEPS):
        tried.append((cost(0 * point, logits)[0], step, point))
        bounds = Bounds(levels.min(axis=0) - point, levels.max(axis=0) - point)
        best = minimize(cost, 0 * point, (logits,), jac=True, bounds=bounds)
        if tried[-1][0] - best.fun < _TOLERANCE:
            break
        # Trees are not linear, so the steps are halved whenever one has overshot.
        rate /= 1 if min(tried)[1] == step else 2
        logits = logits_at(point := point + rate * best.x)
    return min(tried)[2].astype(np.float32)
