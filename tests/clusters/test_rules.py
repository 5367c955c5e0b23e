"""Clusters' rules and names say true things, in words that a reader can follow."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crsom
from crsom.clusters.naming import describe
from crsom.schema import Notes, Schema
from crsom.schema.kinds.clock import spelled

COUNT = 2_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "smokes": rng.integers(2, size=COUNT),
            "calls": rng.integers(10, size=COUNT),
            "wind": rng.choice(["north", "east", "south", "west", "none"], COUNT),
        }
    )


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("smokes == 0", "smokes = 0"),
        ("calls >= 4", "calls ≥ 4"),
        ("wind not in ['north', 'west']", "wind neither west nor north"),
        ("calls < 8 and wind == 'east'", "wind = east, calls < 8"),
        ("smokes == 1 and (calls < 2 or wind == 'east')", "(wind = east or calls < 2), smokes = 1"),
    ],
)
def test_a_name_is_plain_and_leads_with_what_matters_most(table, query, name):
    columns = Schema.learn(table, Notes(), kinds=None).columns
    aspects = [aspect for column in columns for aspect in column.aspects(table[column.name])]
    found = describe(aspects, table.eval(query).to_numpy(), np.arange(COUNT) < 500)
    assert found.name == name
    assert table.eval(found.rule).equals(table.eval(query))


def test_a_time_never_has_sixty_seconds():
    assert spelled(4.1 * 3600) == "4:06"


def test_rows_that_alternate_get_the_rules_of_any_others():
    rng, after = np.random.default_rng(0), np.arange(100) % 2
    table = pd.DataFrame({"x": rng.normal(size=100) + 8 * after, "after": after})
    report = crsom.map_table(table, "after")
    assert (report.clusters[["precision", "recall"]] > 0.9).all(axis=None)
    assert {line.size for line in report.main_clusters} == {
        "50 rows, 0% after = 1",
        "50 rows, 100% after = 1",
    }


def test_every_cluster_that_is_asked_for_has_rows():
    X = np.random.default_rng(0).normal(size=(800, 4))
    model = crsom.MapClassifier(clusters=6, random_state=0).fit(X, X[:, 0] > 0)
    sizes = np.bincount(model.cluster(X))
    assert (len(sizes), sizes.min() > 4) == (6, True)


def test_a_pipelines_rules_are_in_the_users_columns_and_units(table):
    X, y = table[["smokes", "calls"]], table["calls"] >= 6
    model = make_pipeline(StandardScaler(), crsom.MapClassifier(random_state=0))
    report = crsom.explore(model.fit(X[:500], y[:500]), X[500:], y[500:])
    assert set(report.clusters["rule"]) == {"calls < 6", "calls >= 6"}


def test_a_count_is_no_code_for_having_an_uneven_effect():
    rng = np.random.default_rng(0)
    calls = rng.poisson(12, 4_000)
    y = 0.3 * (calls % 2) + rng.normal(size=4_000)
    model = crsom.MapRegressor(epochs=1, random_state=0).fit(pd.DataFrame({"calls": calls}), y)
    assert not model.encoding_.derived
