import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, make_blobs
from sklearn.metrics import adjusted_rand_score

import crsom

RNG = np.random.default_rng(0)
CLOUDS = {
    "noise": RNG.normal(size=(600, 8)),
    "one blob": RNG.normal(size=(600, 4)) @ RNG.normal(size=(4, 4)),
    "a cube": RNG.random((2_000, 2)),
    "skewed": np.exp(RNG.normal(size=(600, 1)) + RNG.normal(size=(600, 5))),
    "ratings": np.round(RNG.normal(size=(600, 1)) + RNG.normal(size=(600, 4))).clip(-2, 2),
    "categories": pd.DataFrame({"x": RNG.normal(size=600), "c": RNG.choice([*"abc"], 600)}),
}
X, Y = make_blobs([200, 100, 30], 5, centers=8 * np.eye(3, 5), random_state=0)


def som(**settings):
    return crsom.SOM((6, 6), **{"random_state": 0} | settings)


def verdict(model, rows):
    return crsom.explore(model, rows).verdict


@pytest.mark.parametrize("name", CLOUDS)
def test_a_single_cloud_is_one_cluster(name):
    assert not som().fit(CLOUDS[name]).cluster(CLOUDS[name]).any()


def test_the_verdict_tells_distinct_groups_from_arbitrary_cuts():
    noise = CLOUDS["noise"]
    assert "there are no distinct groups." in verdict(som().fit(noise), noise)
    cut = som(clusters=5).fit(noise)
    assert set(cut.cluster(noise)) == set(range(5))
    assert "no distinct groups, so the cuts into 5 clusters are arbitrary" in verdict(cut, noise)
    assert "in 3 clusters" in (said := verdict(som().fit(X), X)) and "arbitrary" not in said
    assert "3 distinct groups, so some of the cuts" in verdict(som(clusters=4).fit(X), X)


def test_distinct_groups_are_found_largest_first_and_drawn_where_their_rows_land():
    model = som().fit(X)
    clustering = model.model_.completed.clustering
    assert (model.cluster(X) == Y).all() and clustering.stability.min() > 0.95
    assert np.mean(clustering.unit_clusters[model.winner(X)] == Y) > 0.98


def test_cuts_do_not_depend_on_the_seed_and_are_as_steady_as_k_means():
    rows = load_diabetes().data
    seeds = [som(clusters=4, random_state=seed).fit(rows).cluster(rows) for seed in (0, 1)]
    assert adjusted_rand_score(*seeds) == 1

    def steadiness(model):
        samples = (np.random.default_rng(seed).permutation(rows)[:400] for seed in range(4))
        first, *others = (model.fit(sample).predict(rows) for sample in samples)
        return np.mean([adjusted_rand_score(first, other) for other in others])

    k_means = KMeans(4, n_init=10, random_state=0)
    assert steadiness(som(clusters=4, scale=None)) > steadiness(k_means) - 0.05


def test_clusters_outlive_the_rows_that_they_were_found_in(tmp_path):
    (model := som(snapshots=2).fit(X)).save(tmp_path / "m")
    pickled = pickle.dumps(model)
    assert model.model_.sample[0].tobytes() not in pickled
    for again in crsom.load(tmp_path / "m"), pickle.loads(pickled):
        assert (again.cluster(X) == Y).all()
        assert len(set(again.set_params(clusters=5).cluster(X))) == 5
        assert (again.set_params(clusters="auto").partial_fit(X[:3]).cluster(X) == Y).all()


def test_a_stream_gains_a_cluster_when_a_new_group_arrives():
    model = som(scale=None).partial_fit(X[Y == 0])
    assert not model.cluster(X).any()
    for chunk in np.array_split(X[Y == 1], 10):
        model.partial_fit(chunk)
    assert (model.cluster(X[Y < 2]) == Y[Y < 2]).all()
