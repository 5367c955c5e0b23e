"""A model's scores in parts of the table, and the parts where it is clearly biased or worse."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crsom.clusters.candidates import candidates
from crsom.clusters.rules import Rule
from crsom.clusters.table import RuleTable
from crsom.evaluate.evaluation import Evaluation
from crsom.evaluate.rate_scores import RateScores
from crsom.evaluate.scores import Scores
from crsom.evaluate.thresholds import two_classes
from crsom.evaluate.uncertainty import Sampling
from crsom.tasks import Classes

# The chance that a sound model is given any weak spot is at most this.
_FALSE_ALARMS = 0.04
# A weak spot has this many rows, and it departs from the rest by this many standard deviations.
_FEWEST_ROWS, _LEAST_EFFECT = 30, 0.3
# Its errors must also be this share of the target's standard deviation, or they hardly matter.
_LEAST_ERROR = 0.05
_MOST_SPOTS, _MOST_CONDITIONS = 3, 150


def compared(evaluation: Evaluation, scores: Scores) -> tuple[np.ndarray, ...]:
    """What happened in each scored row, what the model expected, and the row's weight in a mean.

    That is the value or the rate, or whether it is of the positive class, or else the predicted
    one.
    """
    if isinstance(scores, RateScores):
        rates, weights = scores.rates
        return rates, scores.outputs[:, 0], weights / weights.mean()
    target, outputs = scores.target, evaluation.unweighted(scores.outputs)
    output = target.predicted_output(outputs)
    if risk := two_classes(evaluation):
        output[:] = risk.positive
    at = np.arange(scores.rows), output
    return target.encoded(scores.truth)[at], outputs[at], scores.sampling.weights


def scores_by(evaluation: Evaluation, scores: Scores, levels: pd.Categorical) -> pd.DataFrame:
    """A row of scores, with their intervals, for each of the scored rows' `levels`."""
    (actual, expected, weights), table = compared(evaluation, scores), {}
    for code in np.unique(levels.codes):
        part = scores.take(at := np.flatnonzero(levels.codes == code))
        sampling = Sampling(part.sampling.groups, (), weights[at] + 1e-300)
        mean, errors = sampling.mean, expected[at] - actual[at]
        # One row shows no spread, so its bias has no interval.
        bias = sampling.normal(mean(errors), errors if len(at) > 1 else errors * np.nan)
        row = {"rows": len(at), "actual": mean(actual[at]), "predicted": mean(expected[at])}
        for measure, (value, _, low, high) in ({"bias": bias} | part.estimates).items():
            row |= {measure: value, f"{measure}_low": low, f"{measure}_high": high}
        table[levels.categories[code]] = row
    frame = pd.DataFrame.from_dict(table, orient="index")
    return frame.loc[:, frame.notna().any() | ~frame.columns.str.endswith(("_low", "_high"))]


class WeakSpot(NamedTuple):
    rule: Rule
    #: (scored rows,): which it has.
    rows: np.ndarray
    #: Whether the predictions are off in one direction. Otherwise their errors are too large.
    is_biased: bool


def weak_spots(evaluation: Evaluation, scores: Scores, table: RuleTable) -> list[WeakSpot]:
    """Rules of one or two conditions on the scored rows' `table`.

    A part is *biased* if its residuals differ from the rest's. It is *worse* if its errors are
    larger than the model's own predictions account for, so that rows which are merely close calls
    are not named. Both are z-tests, with Bonferroni's correction for every rule that was tried.
    """
    count, names = len(table), [x.name for x in table.schema.columns if not x.left_out]
    conditions = [x for name in names for x, _ in candidates(table, name, np.zeros(count), None)]
    conditions = [side for x in conditions[:_MOST_CONDITIONS] for side in (x, ~x)]
    holds = np.array([x.holds(table) for x in conditions], np.float32).reshape(-1, count)
    actual, expected, weights = compared(evaluation, scores)
    tests = _tested_values(scores, actual - expected, expected, weights)
    inflation = np.array([scores.sampling.design_effect(values[:, None]) for values, _ in tests])
    # The false alarms are shared among single conditions and pairs, and three tails of the tests.
    trials = np.where(np.eye(len(holds), dtype=bool), len(holds), len(holds) ** 2 / 2)
    limits, free, spots = -ndtri(_FALSE_ALARMS / 6 / trials), np.ones(count, bool), list[WeakSpot]()
    while conditions and len(spots) < _MOST_SPOTS:
        z = [_z_scores(holds[:, free], *(array[free] for array in test)) for test in tests]
        margins = [abs(z[0]), z[1]] / np.sqrt(inflation)[:, None, None] - limits
        # A second condition must add clearly, and a bias is the plainer of the two findings.
        ranking = np.where(margins > 0, margins + np.eye(len(holds)) + [[[2]], [[0]]], 0)
        if not ranking.any():
            break
        test, first, second = np.unravel_index(ranking.argmax(), ranking.shape)
        rule = Rule.of([(conditions[first],), (conditions[second],)])
        spots.append(WeakSpot(rule, rule.holds(table), test == 0))
        free &= ~spots[-1].rows
    least = _LEAST_ERROR * actual.std() * (not isinstance(scores, RateScores))
    return [spot for spot in spots if np.abs(actual - expected)[spot.rows].mean() >= least]


def _tested_values(
    scores: Scores, residuals: np.ndarray, expected: np.ndarray, weights: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each row's weighted residual, and then its excess error, each with its expected variance."""
    if isinstance(scores, RateScores):
        # A count's variance follows its mean, and the size of one row's error says nothing.
        residuals, variances = weights * residuals, weights * expected * scores.sampling.weights
        return [(residuals, variances * residuals.var() / variances.mean()), (0 * weights, weights)]
    if isinstance(scores.target, Classes):
        # The squared error, less its expectation, is the residual times this.
        variances, slope = expected * (1 - expected), 1 - 2 * expected
        return [(residuals * x, variances * x**2) for x in (weights, weights * slope)]
    # Errors often grow with the prediction, so they are measured against those of like predictions.
    fifth = pd.Series(expected).rank(method="first") * 5 // (len(expected) + 1)
    usual = pd.Series(abs(residuals)).groupby(fifth).transform("mean").to_numpy()
    residuals = residuals / (usual + 1e-9 * usual.max() + 1e-300)
    centred = (x - np.average(x, 0, weights) for x in (residuals, abs(residuals)))
    return [(weights * x, weights**2 * x.var()) for x in centred]


def _z_scores(holds: np.ndarray, values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For the rows that meet each two conditions, how far their mean value is from the rest's.

    It is 0 where they are too few, are most of the rows, or differ too little to matter.
    """
    values = values - values.mean()
    rows, total, squares, expected = (
        holds * weights.astype(np.float32) @ holds.T
        for weights in (np.ones(len(values)), values, values**2, variances)
    )
    # The rows' own spread guards against outliers, and the expected one against rare events.
    rest = 1 - rows / len(values)
    z = total / np.sqrt(np.maximum(squares, expected) * rest + 1e-12)
    matters = abs(total) >= _LEAST_EFFECT * values.std() * rows * rest
    return np.where((rows >= _FEWEST_ROWS) & (rest >= 0.45) & matters, z, 0)
