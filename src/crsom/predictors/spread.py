"""Prediction intervals, from the residuals of rows that the predictor never saw.

This is normalised conformal prediction. A few trees learn the size of a residual from the row and
its prediction. Each residual is divided by that size, out of fold, and the quantiles of the result
are kept for a few bands of the prediction, so that skew and a floor at zero are followed too.
"""

from typing import Any, Self

import numpy as np

from crsom.data.folds import assign_folds
from crsom.data.weighting import effective
from crsom.predictors.examples import Folds, Sample
from crsom.predictors.trees.boosting import boost
from crsom.predictors.trees.forest import Forest
from crsom.runtime.records import record
from crsom.runtime.threads import run_jobs
from crsom.tasks.values.deviance import Deviance

#: The coverage that reports and exported models use, and the most that can be asked for.
COVERAGE, MOST_COVERAGE = 0.9, 0.99
#: With fewer residuals than this, not even the largest and the smallest enclose 90%.
FEWEST_RESIDUALS = 19
_COVERAGES = np.linspace(0, 1, 101)
# A band has at least this many rows, which puts its coverage within about two points.
_BAND_ROWS, _MOST_BANDS = 300, 8
# The trees are shared among the outputs, so their cost does not grow with those.
_TREES, _FOLDS = 200, 3


@record("scale limits forests centres quantiles")
class Spread:
    """How far the truth lies from a prediction. All but `limits` is on a standard scale."""

    #: (2, outputs): what is subtracted from the target, and what it is then divided by.
    scale: np.ndarray
    #: (2, outputs): values that the target never passes, such as zero, or else the largest floats.
    limits: np.ndarray
    #: They read the features and then the predictions, and sum to the logarithm of a row's size.
    forests: list[Forest]
    #: (bands, outputs): each band's middle prediction.
    centres: np.ndarray
    #: (coverages, 2, bands, outputs): the low and high quantiles of residuals over their sizes.
    quantiles: np.ndarray

    @classmethod
    def learn(
        cls,
        outputs: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray,
        features: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Self | None:
        """Learn from out-of-fold `outputs`. Without `features`, only the prediction is read."""
        known = ~np.isnan(truth)
        if known.sum(axis=0).min() < FEWEST_RESIDUALS:
            return None
        scale = Deviance.learn(truth, weights, allow_log_link=False).scale
        scale[1, scale[1] == 0] = 1
        predicted, residuals = (outputs - scale[0]) / scale[1], (truth - outputs) / scale[1]
        weights, forests = effective(weights), list[Forest]()
        if features is not None and groups is not None:
            inputs = np.hstack([features, _rounded(predicted)], dtype=np.float32)
            forests, sizes = _sizes(inputs, np.abs(residuals), weights, groups)
            residuals /= sizes
        floor, cap = limits = target_limits(truth)
        at_limit = 1.0 * (truth == cap) - (truth == floor)
        n_bands = int(np.clip(weights @ known.all(axis=1) // _BAND_ROWS, 1, _MOST_BANDS))
        by_output = [
            _bands(
                predicted[rows, at], residuals[rows, at], at_limit[rows, at], weights[rows], n_bands
            )
            for at, rows in enumerate(known.T)
        ]
        centres, quantiles = (np.stack(part, -1) for part in zip(*by_output, strict=True))
        return cls(scale, limits, forests, centres, quantiles)

    def ends(self, features: Any, outputs: Any, coverage: float) -> Any:
        """(n, 2, outputs): each row's interval. ONNX export traces this."""
        predicted = (outputs - self.scale[0]) / self.scale[1]
        inputs = np.concatenate([features, _rounded(predicted)], 1)
        logits = (0 * predicted).astype(np.float32)
        for forest in self.forests:
            logits = logits + forest.logits(inputs)
        nearness = np.maximum(1 - abs(_COVERAGES - coverage) / _COVERAGES[1], 0)
        ends, both = [], np.tensordot(nearness, self.quantiles, 1)
        for steps in both:
            # The quantile is interpolated between the bands' centres, as a sum of ramps.
            quantile, gaps = steps[0], np.diff(self.centres, axis=0) + 1e-9
            for start, gap, step in zip(self.centres, gaps, np.diff(steps, axis=0), strict=False):
                quantile = quantile + step * np.clip((predicted - start) / gap, 0, 1)
            end = np.clip(outputs + self.scale[1] * quantile * np.exp(logits), *self.limits)
            ends.append(end[:, None])
        return np.concatenate(ends, 1)

    def fits(self, n_features: int, n_outputs: int) -> bool:
        """Whether its arrays have the right shapes, which is checked when a file is loaded."""
        return self.quantiles.shape == (len(_COVERAGES), 2, len(self.centres), n_outputs) and all(
            forest.fits(n_features + n_outputs, n_outputs) for forest in self.forests
        )


def _rounded(predicted: Any) -> Any:
    """Round standardised predictions, so that no tree splits between their rounding errors."""
    return np.floor(100 * predicted + 0.5) / 100


def _sizes(
    inputs: np.ndarray, misses: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[list[Forest], np.ndarray]:
    """Boost trees on the absolute residuals. Returns them, and each row's size out of fold."""
    mean = np.nanmean(misses, axis=0) + 1e-12
    objective = Deviance(np.array([0 * mean, mean]), np.array([0 * mean, np.inf * mean]), True)
    fold = assign_folds(groups, None, [1 / _FOLDS] * _FOLDS, np.random.default_rng(0))
    if len(np.unique(fold[fold >= 0])) < 2:
        return [], np.ones(misses.shape)
    encoded, folds = objective.encoded(misses), Folds(fold, _FOLDS + 1, groups)
    index, signs = np.arange(len(fold)), np.zeros(inputs.shape[1], np.int8)
    sample = Sample(objective, index, inputs, encoded, weights.astype("f4"), folds, signs)
    ((forests, logits),) = run_jobs([boost(sample, _TREES // misses.shape[1], 0)], 1)
    sizes = np.ones(misses.shape)
    sizes[sample.validation] = np.exp(logits)
    return forests[-1], sizes


def _bands(
    predicted: np.ndarray,
    residuals: np.ndarray,
    at_limit: np.ndarray,
    weights: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Cut the rows into bands of equal weight. Returns their centres, and their `_quantiles`."""
    order = np.argsort(predicted, kind="stable")
    cuts = np.searchsorted(np.cumsum(weights[order]), np.arange(1, count) * weights.sum() / count)
    bands = np.split(order, cuts)
    centres = [np.average(predicted[rows], weights=weights[rows]) for rows in bands]
    quantiles = [_quantiles(residuals[rows], at_limit[rows], weights[rows]) for rows in bands]
    return np.array(centres), np.stack(quantiles, -1)


def _quantiles(residuals: np.ndarray, at_limit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(coverages, 2): the ends that enclose each share of the residuals.

    A range that only just reached a floor would often miss it, and all the rows that lie on it. So
    their residuals are pushed out by `at_limit`, which is −1 there and 1 at a cap. Few rows then
    fall below a range, so more are let fall above it.
    """
    order = np.argsort(pushed := residuals + at_limit)
    # A new row is as likely to fall in any of the gaps, of which there is one more than rows.
    ranks = (np.cumsum(weights[order]) + (1 - weights[order]) / 2) / (weights.sum() + 1)

    def ends(nominal: np.ndarray) -> np.ndarray:
        both = np.interp((1 + nominal[:, None] * [-1, 1]) / 2, ranks, pushed[order])
        return np.clip(both, [-np.inf, 0], [0, np.inf])  # A range holds its prediction.

    low, high = ends(_COVERAGES).T[..., None]
    held = [((low <= x) & (x <= high)) @ weights / weights.sum() for x in (residuals, pushed)]
    achieved = np.maximum.accumulate(_COVERAGES + held[0] - held[1])
    return ends(np.interp(_COVERAGES, achieved, _COVERAGES))


def target_limits(truth: np.ndarray) -> np.ndarray:
    """An extreme that recurs is a floor or a cap. Otherwise, a positive target stays positive."""
    ends = np.array([np.nanmin(truth, axis=0), np.nanmax(truth, axis=0)])
    recurs = (truth[:, None] == ends).mean(axis=0) > max(0.01, 1 / len(truth))
    open_ends = np.where(
        [ends[0] >= 0, ends[1] <= 0], 0, np.finfo(float).max * np.array([[-1], [1]])
    )
    return np.where(recurs, ends, open_ends)
