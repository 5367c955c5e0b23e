"""Measures, the test of chance and suspicion, on probabilities that are made up without a model."""

import re

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from crsom.evaluate.chance import beats_chance
from crsom.evaluate.class_scores import ClassScores, RiskScores
from crsom.evaluate.curves import Calibration, Curves
from crsom.evaluate.suspicion import SUSPECT, class_suspicion, value_suspicion
from crsom.evaluate.uncertainty import Round, Sampling
from crsom.evaluate.value_scores import ValueScores
from crsom.tasks import Classes, Values


def risks(count, share, signal, rng):
    """Labels, and their true probabilities given one normal column."""
    y = (rng.random(count) < share).astype(int)
    risk = expit(
        signal * (rng.normal(size=count) + signal * (y - 0.5)) + np.log(share / (1 - share))
    )
    return y, np.column_stack([1 - risk, risk])


def scored(y, outputs, linear=None, groups=None, threshold=0.5):
    sampling = Sampling(np.arange(len(y)) if groups is None else groups)
    return (RiskScores if outputs.shape[1] == 2 else ClassScores)(
        Classes.learn(y).with_threshold(None, threshold), y, outputs, linear, sampling
    )


def test_ranking_measures_and_curves_agree_with_scikit_learn_through_ties():
    y, outputs = risks(1_000, 0.1, 1.5, np.random.default_rng(0))
    outputs = outputs.round(2)
    risk, ours = outputs[:, 1], scored(y, outputs, threshold=0.2).summary()
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(y, risk))
    assert ours["average_precision"] == pytest.approx(metrics.average_precision_score(y, risk))
    assert ours["precision"] == pytest.approx(metrics.precision_score(y, risk >= 0.2))
    assert ours["recall"] == pytest.approx(metrics.recall_score(y, risk >= 0.2))
    assert ours["top_tenth"] == pytest.approx(y[np.argsort(-risk)[:100]].sum() / y.sum(), abs=0.02)
    curves = Curves.of(risk, y == 1, np.ones(len(y)))
    false_alarms, recall, _ = metrics.roc_curve(y, risk, drop_intermediate=False)
    np.testing.assert_allclose([curves.false_alarms, curves.recall], [false_alarms, recall])
    assert curves.recall[curves.at(0.2)] == pytest.approx(ours["recall"])
    bins = Calibration.of(risk, y == 1, np.ones(len(y)))
    assert np.mean((bins.low <= bins.predicted) & (bins.predicted <= bins.high)) >= 0.8


def test_the_intervals_of_the_ranking_measures_hold_the_truth():
    rng = np.random.default_rng(0)
    truth = scored(*risks(50_000, 0.1, 1.0, rng)).table["model"]
    tables = [scored(*risks(400, 0.1, 1.0, rng)).table for _ in range(40)]
    coverage = np.mean([truth.between(table["low"], table["high"]) for table in tables], axis=0)
    assert coverage[truth.index.get_indexer(["auc", "average_precision"])].min() >= 0.88


@pytest.mark.parametrize(("count", "share"), [(40, 0.5), (600, 0.05)])
def test_chance_passes_little_noise_and_nearly_every_signal(count, share):
    rng, sampling = np.random.default_rng(0), Sampling(np.arange(count))
    draws = [risks(count, share, 1.5, rng) for _ in range(300)]
    noise = [beats_chance(np.eye(2)[rng.permutation(y)], outputs, sampling) for y, outputs in draws]
    signal = [beats_chance(np.eye(2)[y], outputs, sampling) for y, outputs in draws[:20]]
    assert np.mean(noise) <= 0.05
    assert np.mean(signal) >= 0.9


def scored_values(y, predicted):
    sampling = Sampling(np.arange(len(y)))
    return ValueScores(Values.learn(y), y[:, None], predicted[:, None], None, sampling)


@pytest.mark.parametrize("count", [2, 5, 10])
def test_a_good_model_on_a_few_rows_is_never_called_no_better_than_chance(count):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(25):
        x, noise = rng.normal(size=(2, count))
        y, outputs = risks(count, 0.5, 1.5, rng)
        verdicts.append(scored_values(x + noise, x).verdict())
        verdicts += [scored(y, outputs).verdict()] if 0 < y.sum() < count else []
    text = " ".join(map(" ".join, verdicts))
    assert "Too few rows were scored to tell" in text
    assert not re.search(r"no better than chance|\b(nan|inf)\b", text)


def test_noise_on_plenty_of_rows_is_called_noise():
    rng = np.random.default_rng(0)
    y, outputs = risks(200, 0.5, 1.5, rng)
    for scores in scored(rng.permutation(y), outputs), scored_values(*rng.normal(size=(2, 200))):
        assert scores.verdict().headline.startswith("The map does no better than chance at")


@pytest.mark.parametrize("count", [100, 1_000])
@pytest.mark.parametrize("tail", ["light", "long"])
def test_the_interval_of_r2_holds_the_truth_in_95_percent_of_samples(tail, count):
    rng = np.random.default_rng(0)
    # The predictions are the true means, for which R² has a closed form.
    truth = 1 / 1.49 if tail == "light" else (np.e - 1) / (np.exp(1.49) - 1)
    covered = []
    for x, noise in rng.normal(size=(300, 2, count)):
        y, mean = x + 0.7 * noise, x
        scores = (
            scored_values(y, mean) if tail == "light" else scored_values(*np.exp([y, mean + 0.245]))
        )
        covered.append(scores.main["low"] <= truth <= scores.main["high"])
    assert 0.92 <= np.mean(covered) <= 0.99


def test_rows_of_one_group_do_not_count_as_independent():
    rng, groups = np.random.default_rng(0), np.arange(300) // 15
    draws = [risks(20, 0.5, 1.0, rng) for _ in range(60)]
    draws = [(np.eye(2)[rng.permutation(y)][groups], outputs[groups]) for y, outputs in draws]
    assert np.mean([beats_chance(*draw, Sampling(groups)) for draw in draws]) <= 0.05
    assert np.mean([beats_chance(*draw, Sampling(np.arange(300))) for draw in draws]) > 0.15


def test_a_difference_between_folds_does_not_beat_chance():
    fold, alone = np.arange(200) % 2, np.arange(200)
    outputs = np.eye(2)[fold]
    assert beats_chance(outputs, outputs, Sampling(alone))
    assert not beats_chance(outputs, outputs, Sampling(alone, (Round(fold, outputs),)))


@pytest.mark.parametrize(("weight", "threshold"), [(1, 0.5), (19, 0.5), (1_000, 0.5), (1, 0.99)])
def test_weights_and_thresholds_do_not_change_the_verdict(weight, threshold):
    y, outputs = risks(2_000, 0.05, 1.0, np.random.default_rng(0))
    outputs = outputs * [1, weight] / (outputs @ [1, weight])[:, None]
    headline = scored(y, outputs, threshold=threshold).verdict().headline
    assert headline == "The map predicts the class fairly well, as tested on 2,000 rows."


def test_a_linear_model_that_wins_is_in_the_headline():
    rng = np.random.default_rng(0)
    y, good = risks(1_000, 0.2, 2.0, rng)
    poor = np.where(rng.random((1_000, 1)) < 0.5, good, rng.permutation(good))
    assert scored(y, poor, good).verdict().headline.endswith("A linear model does better.")
    assert "does better" not in " ".join(scored(y, good, poor).verdict())


def test_uneven_classes_are_counted_equally_and_the_missed_one_is_named():
    y = np.repeat([0, 1, 2], [300, 60, 20])
    scores = scored(y, 0.1 + 0.7 * np.eye(3)[y % 2])
    assert (scores.measure, scores.main["model"]) == ("balanced_accuracy", pytest.approx(2 / 3))
    assert "The hardest class is '2': it finds 0 of its 20 rows." in scores.verdict().detail


@pytest.mark.parametrize("signal", [0.5, 1.0, 2.0, 3.0])
def test_a_rare_class_is_not_suspect_for_being_hard(signal):
    y, outputs = risks(5_000, 0.05, signal, np.random.default_rng(0))
    assert np.mean(outputs[y == 1, 1] < 1 - SUSPECT) > 0.05
    assert np.mean(class_suspicion(y, outputs)[y == 1] >= SUSPECT) < 0.05


def test_plain_label_errors_into_a_rare_class_are_suspect():
    rng = np.random.default_rng(0)
    y, outputs = risks(5_000, 0.1, 6.0, rng)
    flipped = rng.random(len(y)) < 0.05
    floor = rng.uniform(0.03, 0.07, (len(y), 1))  # what a model learns of the errors
    suspect = class_suspicion(y ^ flipped, floor + (1 - 2 * floor) * outputs) >= SUSPECT
    assert flipped[suspect].mean() > 0.95
    assert suspect[flipped].mean() > 0.5


def test_a_value_is_suspect_for_its_residual_and_not_for_its_magnitude():
    rng = np.random.default_rng(0)
    mean = np.exp(5 + 1.5 * rng.normal(size=2_000))
    truth = mean * rng.lognormal(0, 0.2, 2_000)
    assert (value_suspicion(truth, mean) >= SUSPECT).sum() < 5
    truth[:40] *= np.repeat([10, 0.1], 20)
    suspect = value_suspicion(truth, mean) >= SUSPECT
    assert (suspect[:40].all(), suspect[40:].sum() < 5) == (True, True)


def test_a_claim_among_many_zeros_is_not_suspect():
    rng = np.random.default_rng(0)
    claims = (rng.random(4_000) < 0.05) * rng.lognormal(7, 0.5, 4_000)
    assert (value_suspicion(claims, rng.uniform(40, 70, 4_000)) >= SUSPECT).sum() < 5
