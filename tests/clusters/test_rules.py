"""A cluster is its rule wherever rules can describe the table, and otherwise a district."""

import copy
import io
import re
import string

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crsom
from crsom.cli import main
from crsom.model.queries import clustering_of


@pytest.fixture(scope="module")
def report(customers):
    return crsom.map_table(customers[0].assign(left=customers[1]), "left")


def columns_of(rules, table):
    return {name for name in table for rule in rules if name in rule}


def test_each_cause_is_a_steady_cluster_that_is_named_for_it(report):
    clusters = report.clusters
    assert len(clusters) == 4
    at_risk = " / ".join(clusters["name"][clusters["outcome"] > 0.7])
    for cause in "calls ≥ 4", "idle ≥ 45", "bill ≥ 9[0-3]", "contract = “monthly, rolling”":
        assert re.search(cause, at_risk)
    assert clusters["stability"].min() > 0.8


def test_another_sample_gives_the_same_clusters(report, customers):
    X, y = customers
    other = crsom.MapClassifier(random_state=1).fit(X[600:], y[600:])
    assert adjusted_rand_score(other.cluster(X), report.model.cluster(X)) > 0.9


def test_more_clusters_split_the_ones_that_there_are_and_each_is_one_district(report, customers):
    X, model = customers[0], copy.copy(report.model)
    grid, coarser = model.model_.network.grid, np.zeros(len(X))
    for count in 2, 4, 7, 12:
        finer = model.set_params(clusters=count).cluster(X)
        assert (pd.crosstab(finer, coarser) > 0).sum(axis=1).tolist() == [1] * count
        labels, coarser = clustering_of(model.model_).unit_clusters, finer
        inner = grid.sides[labels[grid.sides[:, 0]] == labels[grid.sides[:, 1]]]
        links = coo_array((np.ones(len(inner)), inner.T), (grid.n_units,) * 2)
        assert connected_components(links, directed=False)[0] == count


def test_a_row_lands_in_its_clusters_district(report, customers):
    model, X = report.model, customers[0]
    assert (clustering_of(model.model_).unit_clusters[model.winner(X)] == model.cluster(X)).all()


def test_names_of_ones_own_are_shown_and_saved(customers, tmp_path):
    X, y = (part[:900] for part in customers)
    report = crsom.map_table(X.assign(left=y), "left").rename_clusters({1: "Fed up"})
    assert "Fed up" in [line.name for line in report.main_clusters]
    report.model.save(tmp_path / "model.crsom")
    assert crsom.explore(crsom.load(tmp_path / "model.crsom"), X).clusters["name"][1] == "Fed up"
    with pytest.raises(crsom.InputError, match="no cluster"):
        report.rename_clusters({40: "Nobody"})


def test_the_profile_has_each_clusters_medians_and_commonest_levels(report, customers):
    X = customers[0]
    groups = X.groupby(report.model.cluster(X))
    assert report.profile["bill"].tolist() == pytest.approx(
        [*groups["bill"].median(), X["bill"].median()], abs=0.01
    )
    assert report.profile["contract"][:-1].tolist() == [
        own.mode()[0] for _, own in groups["contract"]
    ]
    assert report.profile.columns[-1] == "age"


def test_a_training_rows_reasons_add_up_to_the_prediction_that_is_listed_for_it(report):
    rows = report.rows.query("split == 'training'").sample(20, random_state=0)
    for label, row in rows.iterrows():
        base = report.model.base_value_[list(report.model.classes_).index(row["predicted"])]
        total = base + report.explain(label)["contribution"].sum()
        assert total == pytest.approx(row["confidence"], abs=1e-5)


def test_the_reasons_that_are_written_out_speak_for_the_prediction(
    report, customers, tmp_path, capsys
):
    report.model.save(tmp_path / "model.crsom")
    customers[0][:300].to_csv(tmp_path / "new.csv", index=False)
    main(["predict", str(tmp_path / "model.crsom"), str(tmp_path / "new.csv"), "--reasons", "4"])
    reasons = pd.read_csv(io.StringIO(capsys.readouterr().out)).filter(like="reason_")
    assert reasons["reason_1"].notna().all()
    assert reasons.stack().dropna().str.contains(r"\(\+[\d.]+\)$").all()


def test_a_word_marks_a_cluster_only_if_far_more_of_its_texts_have_it():
    rng, group = np.random.default_rng(0), np.arange(4_000) % 2
    texts = pd.Series(
        map(" ".join, rng.choice(list(string.ascii_lowercase), (4_000, 8)).astype(object) + "ish")
    )
    texts += np.where(rng.random(4_000) < 0.08 + 0.03 * group, " tasty", "")
    texts += np.where(rng.random(4_000) < 0.02 + 0.4 * group, " stale", "")
    X = pd.DataFrame(rng.normal(size=(4_000, 20)) + 3 * group[:, None]).add_prefix("e")
    report = crsom.explore(crsom.SOM(clusters=2, random_state=0).fit(X), X.assign(review=texts))
    names = " ".join(report.clusters["name"])
    assert sorted(re.findall(r"(\w+) mentions “(.*?)”(?! or)", names)) == [
        ("often", "stale"),
        ("seldom", "stale"),
    ]


@pytest.mark.parametrize("kind", ["levels", "numbers"])
def test_a_pure_interaction_is_named_and_ruled_by_both_of_its_columns(kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2_000, 4)), columns=["drug", "type", "weight", "age"])
    works = (table["drug"] > 0) == (table["type"] > 0)
    if kind == "levels":
        table[["drug", "type"]] = np.where(table[["drug", "type"]] > 0, "A", "B")
    table["cured"] = rng.random(len(table)) < 0.15 + 0.7 * works
    report = crsom.map_table(table, "cured")
    for rule in report.clusters["rule"]:
        assert columns_of([rule], table) == {"drug", "type"}
    assert ((report.clusters["outcome"] - 0.5).abs() > 0.25).all()
    first, second, strength = report.interactions.iloc[0]
    assert ({first, second}, strength > 0.8) == ({"drug", "type"}, True)


def test_effects_that_add_up_are_no_interaction():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2_000, 3)), columns=["a", "b", "c"])
    table["y"] = rng.random(2_000) < 1 / (1 + np.exp(-2 * table["a"] - 2 * table["b"]))
    assert (crsom.map_table(table, "y").interactions["strength"] < 0.03).all()


def test_measures_of_one_size_are_one_reason_and_one_column_in_the_rules():
    rng = np.random.default_rng(0)
    size = np.exp(rng.normal(0, 0.2, 2_000))
    table = pd.DataFrame({"carat": size**3, "depth": rng.normal(size=2_000)})
    table[["length", "width"]] = size[:, None] + rng.normal(0, 0.01, (2_000, 2))
    report = crsom.map_table(table.assign(price=size**5 + rng.normal(0, 0.1, 2_000)), "price")
    assert report.model.related_columns_ == [["carat", "length", "width"]]
    assert len(columns_of(report.clusters["rule"], table)) == 1
    merged = report.model.contributions(table[:9], merge_related=True)
    assert list(merged) == ["carat + length + width", "depth"]
    assert merged.sum(axis=1).tolist() == pytest.approx(
        report.model.contributions(table[:9]).sum(axis=1).tolist()
    )


def test_remarks_that_mean_nothing_leave_the_rules_as_they_were():
    rng = np.random.default_rng(0)
    words = rng.choice(
        ["calm", "windy", "sensor", "moved", "checked", "fine", "the", "was"], (1_500, 8)
    )
    table = pd.DataFrame({"high": rng.normal(20, 6, 1_500), "remarks": list(map(" ".join, words))})
    report = crsom.map_table(table.assign(mean=table["high"] + rng.normal(size=1_500)), "mean")
    assert len(report.clusters) > 2
    assert columns_of(report.clusters["rule"], table) == {"high"}


@pytest.mark.usefixtures("no_notes")
def test_pixels_get_districts_that_are_named_by_what_marks_them(digits_table):
    X, y = digits_table
    model = crsom.MapClassifier(random_state=0, quick=True).fit(X[:1_200], y[:1_200])
    clusters = crsom.explore(model, X[1_200:], y[1_200:]).clusters
    assert set(clusters["outcome"]) == set(range(10))
    assert clusters["name"].str.match("low x|high x").all()
    # A rule is given only where it comes close.
    assert (clusters["precision"].dropna() > 0.5).all()
    assert (clusters["precision"].isna() == (clusters["rule"] == "")).all()


def test_a_few_rows_with_a_faint_signal_get_few_clusters():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(50, 200)).cumsum(axis=1)).add_prefix("nm")
    y = X["nm90"] / X["nm90"].std() + rng.normal(0, 2, 50)
    sizes = np.bincount(crsom.MapRegressor(random_state=0).fit(X, y).cluster(X))
    assert (len(sizes) <= 3, sizes.min() >= 5) == (True, True)


def test_rows_that_alternate_get_the_rules_of_any_others():
    rng, after = np.random.default_rng(0), np.arange(100) % 2
    table = pd.DataFrame({"x": rng.normal(size=100) + 8 * after, "after": after})
    assert {line.size for line in crsom.map_table(table, "after").main_clusters} == {
        "50 rows, 0% after = 1",
        "50 rows, 100% after = 1",
    }


def test_every_cluster_that_is_asked_for_has_rows():
    X = np.random.default_rng(0).normal(size=(800, 4))
    model = crsom.MapClassifier(clusters=6, random_state=0).fit(X, X[:, 0] > 0)
    sizes = np.bincount(model.cluster(X))
    assert (len(sizes), sizes.min() > 4) == (6, True)


def test_a_pipelines_rules_are_in_the_users_columns_and_units():
    X = pd.DataFrame(
        np.random.default_rng(0).integers(10, size=(2_000, 2)), columns=["calls", "age"]
    )
    y = X["calls"] >= 6
    model = make_pipeline(StandardScaler(), crsom.MapClassifier(random_state=0))
    report = crsom.explore(model.fit(X[:500], y[:500]), X[500:], y[500:])
    assert set(report.clusters["rule"]) == {"calls < 6", "calls >= 6"}
