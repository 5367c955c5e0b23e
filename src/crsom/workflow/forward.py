"""Prediction intervals for rows that come after the training rows.

A model's validation rows lie among its training rows, so their errors are smaller than later rows'.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from crsom.errors import InputError
from crsom.evaluate.refitting import interval_ends, quietly, refit
from crsom.predictors.spread import COVERAGE, FEWEST_RESIDUALS
from crsom.report.datasets import Dataset
from crsom.workflow.holdout import HOLDOUT, sampled, split_table
from crsom.workflow.options import Options


def widen_for_later_rows(estimator: Any, train: Dataset, options: Options) -> float:
    """Widen the intervals as far as a copy's must be to hold the latest rows, and say how far."""
    try:
        early, late, *_ = split_table(sampled(train), True, HOLDOUT, options)
        with quietly():
            copy = refit(estimator, *early, options.seed, hurried=True)
    except InputError:  # The training rows have too few different times.
        return 1.0
    if not (copy.spread and late and late.y is not None and late.y.count() >= FEWEST_RESIDUALS):
        return 1.0
    predicted, (low, high) = copy.outputs(late.X)[:, 0], interval_ends(copy, late.X)[..., 0].T
    misses, known = late.y.to_numpy(float, na_value=np.nan) - predicted, late.y.notna().to_numpy()
    reach = np.abs(np.where(misses > 0, high, low) - predicted)
    # A range of no width cannot be stretched, so its miss is measured against a usual one.
    ratios = np.abs(misses) / np.where(reach > 1e-6 * reach.mean(), reach, reach.mean() or 1)
    weights = late.weighting.weights[known]
    factor = max(np.quantile(ratios[known], COVERAGE, weights=weights, method="inverted_cdf"), 1)
    spread = replace(spread := estimator.model_.spread, quantiles=factor * spread.quantiles)
    estimator.model_ = replace(estimator.model_, spread=spread)
    return float(factor)
