"""What `explore` accepts beside a bare model, and the figures of its scores."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crsom import InputError, MapClassifier, explore

RNG = np.random.default_rng(0)
KIND = RNG.choice(3, 600, p=[0.8, 0.1, 0.1])
X, Y = 50 + RNG.normal(size=(600, 3)) + 2 * np.eye(3)[KIND], np.where(KIND, "ill", "well")


def small():
    return MapClassifier(grid=(5, 5), epochs=20, quick=True, random_state=0)


@pytest.fixture(scope="module")
def model():
    return small().fit(X[:300], Y[:300])


@pytest.mark.parametrize(
    "wrapped",
    [
        make_pipeline(StandardScaler(), small()),
        FixedThresholdClassifier(small(), threshold=0.95),
        FixedThresholdClassifier(
            make_pipeline(StandardScaler(), small()), threshold=0.1, pos_label="ill"
        ),
    ],
)
def test_a_wrapped_model_is_explored_as_it_predicts(wrapped):
    rows = explore(wrapped.fit(X[:300], Y[:300]), X[300:], Y[300:]).rows
    assert rows["predicted"].tolist() == wrapped.predict(X[300:]).tolist()


def test_a_classifier_is_cut_into_as_many_clusters_as_are_asked_for(model):
    report = explore(model, X[300:], Y[300:], clusters=6)
    assert len(report.clusters) == report.units["cluster"].nunique() == 6


def drawn(report, kind):
    ax = report.plot(kind, ax=Figure().subplots())
    return ax, {line.get_label().strip(): line.get_xydata() for line in ax.lines}


def test_the_curves_are_those_of_the_scores(model):
    report = explore(model, X[300:], Y[300:], train=(X[:300], Y[:300]))
    scores, lines = report.summary, drawn(report, "roc")[1]
    for name, auc in {"map": scores["auc"], "linear model": scores["auc_linear"]}.items():
        across, up = lines[f"{name}: AUC {auc:.2f}"].T
        assert np.trapezoid(up, across) == pytest.approx(auc)
    [dot] = drawn(report, "precision_recall")[1]["threshold 0.5"]
    assert dot == pytest.approx([scores["recall"], scores["precision"]])
    assert np.interp(0.1, *drawn(report, "gains")[1]["map"].T) == pytest.approx(scores["top_tenth"])
    assert drawn(report, "calibration")[0].get_xlabel() == "probability of “ill”"
    assert sum(int(text.get_text()) for text in drawn(report, "confusion")[0].texts) == 300


def test_many_classes_get_a_curve_each_and_unlabelled_rows_none():
    model = small().fit(X[:300], KIND[:300])
    lines = drawn(explore(model, X[300:], KIND[300:]), "roc")[1]
    assert {name.split(":")[0] for name in lines} == {"0", "1", "2", "chance"}
    with pytest.raises(InputError, match="rows of two classes or more"):
        drawn(explore(model, X[300:]), "roc")


def test_a_report_never_changes_with_its_estimator(wine_table):
    X, y = wine_table
    model = MapClassifier(random_state=0).fit(X[::2], y[::2])
    expected = explore(model, X[1::2], y[1::2], train=(X[::2], y[::2])).rows
    predicted = model.predict(X)
    report = explore(model, X[1::2], y[1::2], train=(X[::2], y[::2]))
    model.set_params(grid=(3, 3), epochs=1).fit(X.iloc[:, :2], y == 0)
    assert (report.model.predict(X) == predicted).all()
    report.model.set_params(epochs=1).fit(X.iloc[:, :3], y == 1)
    assert report.rows.equals(expected)
