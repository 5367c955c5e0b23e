import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import crsom
from crsom import DataWarning, MapClassifier, RRBFClassifier, explore

MODELS = {
    "classifier": MapClassifier(grid=(5, 5), epochs=60),
    "regressor": crsom.MapRegressor(grid=(5, 5), epochs=30),
    "rrbf": RRBFClassifier(grid=(8, 8), epochs=60),
    "srrbf": crsom.SRRBFClassifier(grid=(8, 8), epochs=60),
    "chosen columns": make_pipeline(SelectKBest(k=8), RRBFClassifier(grid=(4, 4), epochs=30)),
}


def neighbour_correlation(positions, y):
    """Return how well each row's neighbours on the map predict its target, as a correlation."""
    return np.corrcoef(cross_val_predict(KNeighborsRegressor(5), positions, y, cv=10), y)[0, 1]


@pytest.mark.parametrize("kind", MODELS)
def test_memorised_noise_is_placed_and_predicted_as_noise(kind):
    rng, model = np.random.default_rng(0), MODELS[kind]
    X, y = rng.normal(size=(100, 1_000 if kind == "chosen columns" else 60)), np.arange(100) % 2
    (model[-1] if kind == "chosen columns" else model).set_params(random_state=0)
    report = explore(model.fit(X, y), X, y, held_out=False)
    rows, predicted = report.rows, report.rows["predicted"].astype(float)
    assert report.verdict.startswith("The map does no better than chance at predicting")
    # Three standard errors of a correlation among 100 rows.
    assert np.corrcoef(predicted, y)[0, 1] < 0.3 < np.corrcoef(model.predict(X), y)[0, 1]
    assert neighbour_correlation(rows[["map_x", "map_y"]], y) < 0.3
    assert not rows["suspect"].any()


def test_rows_dots_and_cells_all_use_the_out_of_fold_prediction(blobs):
    X, y = blobs(300, 0)
    X += 2 * np.random.default_rng(1).normal(size=X.shape)
    model = RRBFClassifier(grid=(8, 8), epochs=30, random_state=0).fit(X, y)
    report = explore(model, X, y, held_out=False)
    rows = report.rows
    assert (rows["predicted"] != model.predict(X)).any()
    assert report.summary["accuracy"] == np.mean(rows["predicted"] == y)
    assert report.units["predicted"][rows["unit"]].tolist() == rows["predicted"].tolist()
    np.testing.assert_array_equal(report._study.confusion.cell, 3 * y + rows["predicted"])


def test_too_few_held_out_rows_are_joined_by_the_training_rows(blobs, classifier):
    report = explore(classifier, *blobs(9, 1), train=blobs(300, 0))
    assert (report.summary["rows"], report.summary["cross_validated"]["rows"]) == (9, 309)
    assert "309 cross-validated rows" in report.verdict


def test_groups_and_shown_columns_cannot_leak_labels_into_the_folds():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(100), 6)
    X = pd.DataFrame(rng.normal(size=(100, 20))[subject] + 0.01 * rng.normal(size=(600, 20)))
    y = subject % 2
    model = MapClassifier(grid=(5, 5), epochs=40, random_state=0).fit(X, y, groups=subject)
    honest = explore(model, X.assign(answer=y), y, held_out=False, groups=subject)
    with pytest.warns(DataWarning, match="fitted with groups"):
        split = explore(model, X, y, held_out=False)
    # Among 100 subjects, chance is 0.5 with a standard error of 0.05.
    assert honest.summary["accuracy"] < 0.7
    assert split.summary["accuracy"] > 0.85
    assert split.verdict_parts[0].endswith("so these scores flatter the map.")


def test_class_weights_reach_the_baseline_once_when_test_and_training_rows_are_scored_together():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(412, 3)), np.arange(412) % 6 == 0
    model = crsom.MapClassifier(class_weight="balanced", random_state=0).fit(X[12:], y[12:])
    report = crsom.explore(model, X[:12], y[:12], train=(X[12:], y[12:]))
    scores = report._study.evaluation.scores
    assert scores.cross_validated
    # The columns are noise, so a baseline that balances the classes gives even odds.
    assert scores.linear[:12, 1].mean() == pytest.approx(0.5, abs=0.1)
    assert scores.linear[12:, 1].mean() == pytest.approx(0.5, abs=0.1)
