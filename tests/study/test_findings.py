import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, mannwhitneyu
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge

from crsom import MapClassifier, MapRegressor, SRRBFClassifier, explore
from crsom.data.rows import Rows
from crsom.lattice.grid import Grid
from crsom.lattice.unit_summaries import unit_means


def features(model, X):
    return model.encoding_.encode(Rows.of(X), slice(None)) / model.encoding_.scaling.gain


def test_class_scores_and_the_baseline_agree_with_scikit_learn(blobs, classifier):
    (X, y), train = blobs(200, 1), blobs(300, 0)
    X, y = X[(y > 0) | (np.arange(200) < 30)] / 2, y[(y > 0) | (np.arange(200) < 30)]
    report, predicted = explore(classifier, X, y, train=train), classifier.predict(X)
    ours, linear = report.scores["model"], LogisticRegression()
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(y, predicted))
    assert ours["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, classifier.predict_proba(X)), 1e-4)
    interval = binomtest((predicted == y).sum(), len(y)).proportion_ci(method="wilson")
    assert report.summary["interval"] == pytest.approx(list(interval), abs=1e-3)
    linear.fit(features(classifier, train[0]), train[1])
    assert report.summary["linear"] > linear.score(features(classifier, X), y) - 0.03
    assert report.summary["chance"] == np.bincount(y).max() / len(y)
    assert "balanced accuracy" in report.verdict


def test_value_scores_agree_with_scikit_learn_and_a_wild_value_is_suspect(blobs):
    (X, _), (new, _) = blobs(300, 0), blobs(200, 1)
    y, y_test = (1000 + 50 * rows[:, 0] + 10 * rows[:, 4] ** 2 for rows in (X, new))
    y_test[7] += 600
    model = MapRegressor(grid=(6, 6), epochs=40, random_state=0).fit(X, y)
    report = explore(model, new, y_test, train=(X, y))
    summary, ridge = report.summary, Ridge().fit(features(model, X), y)
    assert summary["r2"] == pytest.approx(model.score(new, y_test))
    assert summary["interval"][0] < summary["r2"] < summary["interval"][1] < 1
    assert summary["linear"] == pytest.approx(ridge.score(features(model, new), y_test), abs=0.01)
    assert report.rows["suspicion"].argmax() == 7


def test_memorised_noise_is_no_better_than_chance_and_accuses_no_label():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 30)), rng.integers(2, size=300)
    model = MapClassifier(random_state=0).fit(X[:200], y[:200])
    held = explore(model, X[200:], y[200:])
    assert "no better than chance" in held.verdict
    assert not held.rows["suspect"].any()
    trained = explore(model, X[:200], y[:200], held_out=False).verdict
    assert "no better than chance" in trained
    assert "copies of the model that never saw it" in trained
    assert "the very rows that it was trained on" in explore(model, X[:200], y[:200]).verdict


def test_the_whole_table_is_not_passed_off_as_held_out(blobs):
    X, y = blobs(250, 0)
    model = MapClassifier(epochs=20, random_state=0).fit(X[:200], y[:200])
    assert explore(model, X, y).verdict.startswith("These rows seem to include the training rows")
    for count in (250, 20_000):
        assert "training rows" not in explore(model, *blobs(count, 1)).verdict


def test_a_good_score_on_a_handful_of_rows_is_not_called_chance(blobs, classifier):
    report = explore(classifier, 5 * np.eye(5)[[0, 1, 1]], [0, 1, 1])
    assert report.summary["accuracy"] == 1
    assert report.verdict.startswith("Too few rows were scored")


def test_one_wild_row_is_not_said_to_look_like_the_training_rows(classifier):
    verdict = explore(classifier, np.full((1, 5), 50.0)).verdict
    assert "Column 'x0' is far above its training range" in verdict
    assert "drift on the map" not in verdict
    assert "too few to show drift" in explore(classifier, np.zeros((1, 5))).verdict


def test_a_perfect_score_lies_within_its_interval(classifier):
    for count in range(110, 120):
        y = np.arange(count) % 2
        assert explore(classifier, 5 * np.eye(5)[y], y).summary["interval"][1] == 1


def test_a_rare_class_that_is_never_chosen_is_not_called_told_apart():
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.04
    X = rng.normal(size=(6000, 3)) + np.outer(y, [1, 0, 0])
    model = MapClassifier(random_state=0).fit(X[:3000], y[:3000])
    verdict = explore(model, X[3000:], y[3000:]).verdict
    assert "predicts the class fairly well" in verdict
    assert "a lower threshold would find more" in verdict


def test_flipped_labels_lead_the_suspects_among_training_rows_too():
    X, y = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    flipped = rng.choice(len(y), len(y) // 20, replace=False)
    y[flipped] = (y[flipped] + rng.integers(1, 10, len(flipped))) % 10
    X, held = pd.DataFrame(X[:, X.std(axis=0) > 0]), np.arange(len(y)) % 5 == 0
    model = MapClassifier(random_state=0).fit(X[~held], y[~held])
    rows = explore(model, X[held], y[held], train=(X[~held], y[~held])).rows
    assert rows.nlargest(len(flipped), "suspicion").index.isin(flipped).mean() >= 0.8


def test_the_columns_that_carry_the_label_rank_first(blobs, classifier, som):
    X, y = blobs(150, 1)
    for report in (explore(classifier, X, y), explore(classifier, X), explore(som, X)):
        assert set(report.relevance.index[:2]) == {"x0", "x1"}


def test_every_column_of_a_wide_table_is_ranked(blobs):
    X, y = blobs(150, 0)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(150, 3_000))])
    relevance = explore(MapClassifier(random_state=0).fit(X, y), X, y).relevance["relevance"]
    assert relevance.count() == 3_005
    assert relevance.nunique() > 3_000
    assert set(relevance.index[:2]) == {"x0", "x1"}


def test_explanations_are_cliffs_delta_against_the_rest_and_the_rival(blobs, classifier):
    X, y = blobs(150, 1)
    X[::7, 0] = np.nan
    report = explore(classifier, X, y)
    chosen = report.rows["predicted"] == 0
    table, known = report.explain(chosen), ~np.isnan(X[:, 0])
    rival = report.units["predicted"].to_numpy()[report.rows["unit"]] == int(table["rival"].iloc[0])
    for name, others in {"effect": ~chosen, "rival_effect": rival & ~chosen}.items():
        selected, rest = X[chosen & known, 0], X[others & known, 0]
        delta = 2 * mannwhitneyu(selected, rest).statistic / (len(selected) * len(rest)) - 1
        assert table.loc["x0", name] == pytest.approx(delta)
    assert table.index[0] == "x0"
    assert table.loc["x0", "selected"] == np.nanmedian(X[chosen, 0])


def test_pooled_means_cannot_tell_which_of_a_few_rows_held_a_value():
    grid, winner = Grid(1, 10), np.arange(10)
    values = np.eye(10) * 100  # column k is as if row k alone had the value
    values[1:, 9] = np.nan
    means = unit_means(grid, winner, values, pooled=True)
    np.testing.assert_allclose(means[:, :5], means[:, [0] * 5])
    assert np.isnan(means[:, 9]).all()  # one value is too few to publish
    assert unit_means(grid, winner, values)[:, :9].argmax(axis=0).tolist() == list(range(9))


def test_an_rrbf_with_related_columns_has_a_report(blobs):
    X, y = blobs(120, 0)
    X = pd.DataFrame(X).add_prefix("x").assign(twin=lambda table: 2 * table["x0"])
    model = SRRBFClassifier(grid=(4, 4), epochs=10, tune=False, random_state=0).fit(X, y)
    assert model.related_columns_ == [["x0", "twin"]]
    assert set(explore(model, X, y).relevance.index) == set(X)
