import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale

from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
from crsom.evaluate.baseline import fit_linear
from crsom.tasks import Classes, Values


def linear_outputs(kind, X, y, count):
    """Fit the baseline to the first `count` rows, and return its outputs for the rest."""
    target, rows = kind.learn(y), Rows.of(X).parsed()
    truth, training = target.encode(y[:count], count), np.arange(count)
    model = fit_linear(rows.subset(training), target, truth, Weighting(len(truth), {}), training, 0)
    return model(rows.subset(np.arange(count, len(y))))


def test_on_spectra_the_baseline_matches_a_discriminant_that_plain_logistic_regression_misses():
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    waves = np.sin(np.outer(np.arange(1, 21), np.linspace(0, 3, 150)))
    X = rng.normal(size=(400, 16)) @ waves[:16] + 0.02 * waves[16 + y]
    X = scale(X + 0.003 * rng.normal(size=X.shape))
    assert LogisticRegression().fit(X[:100], y[:100]).score(X[100:], y[100:]) < 0.6
    assert LinearDiscriminantAnalysis().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95
    assert np.mean(linear_outputs(Classes, X, y, 100).argmax(axis=1) == y[100:]) > 0.95


@pytest.mark.parametrize("informative", [2, 100])
def test_on_a_wide_table_the_baseline_is_level_with_a_tuned_ridge(informative):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 100))
    y = X[:, :informative].sum(axis=1) / np.sqrt(informative) + rng.normal(size=600)
    ridge = RidgeCV(np.logspace(-2, 5, 30)).fit(X[:150], y[:150]).score(X[150:], y[150:])
    assert r2_score(y[150:], linear_outputs(Values, X, y, 150)) > ridge - 0.05
