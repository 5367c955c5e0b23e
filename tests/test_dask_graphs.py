"""On Dask's threads, with no client: graphs whose rows come in another order on every run."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crsom
from crsom.data.pairing import paired

dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

RNG, COUNT, COLUMNS = np.random.default_rng(0), 800, ["u", "v"]
LEFT = pd.DataFrame({"key": range(COUNT), "u": RNG.normal(size=COUNT)}).eval("y = 3 * u")
RIGHT = pd.DataFrame({"key": RNG.permutation(COUNT), "v": RNG.normal(size=COUNT)})
QUICK = {"epochs": 5, "quick": True, "random_state": 0}


@pytest.fixture(autouse=True)
def threads():
    with dask.config.set({"scheduler": "threads", "num_workers": 8}):
        yield


@pytest.fixture
def merged():
    left, right = (dd.from_pandas(side, npartitions=4) for side in (LEFT, RIGHT))
    return left.merge(right, on="key", shuffle_method="disk")


def assert_paired(table, **columns):
    """Each column is three times the table's first."""
    own, cut = paired(table, columns)
    blocks, *found = dask.compute(own.blocks, *cut)
    assert sum(map(len, blocks)) == COUNT
    for parts in found:
        for block, part in zip(blocks, parts, strict=True):
            assert_allclose(np.ravel(part).astype(float), 3 * np.asarray(block)[:, 0])


def test_rows_keep_their_own_columns_through_a_shuffle(merged):
    other_cuts = merged["y"].repartition(npartitions=3)
    assert_paired(merged[COLUMNS], y=merged[["y"]], weights=3 * merged["u"], groups=other_cuts)
    array = merged[["u", "y"]].to_dask_array()
    assert_paired(array, y=array[:, 1])


def test_columns_that_are_local_or_cut_elsewhere_are_cut_to_match():
    y = LEFT["y"].to_numpy()
    chunked = da.from_array(y, chunks=((1, 0, 199, 550, 50),))
    assert_paired(dd.from_pandas(LEFT[["u"]], npartitions=4), y=y.tolist(), weights=chunked)
    with pytest.raises(crsom.InputError, match="y has 799 entries for 800 rows"):
        paired(dd.from_pandas(LEFT, npartitions=4), {"y": y[1:]})


def test_a_column_from_another_run_of_the_shuffle_is_refused_until_it_is_persisted(merged):
    for y in merged["y"].compute(), merged["y"].to_dask_array():
        with pytest.raises(crsom.InputError, match="X and y do not come from the same"):
            crsom.MapRegressor().fit(merged[COLUMNS].to_dask_array(), y)
    kept = merged.persist()
    assert_paired(kept[COLUMNS].to_dask_array(), y=kept["y"].compute())


def test_a_merged_table_is_learnt_and_its_lazy_answers_line_up(merged):
    model = crsom.MapRegressor(**QUICK).fit(merged[COLUMNS], merged["y"])
    whole = LEFT.merge(RIGHT)
    assert model.score(whole, whole["y"]) > 0.99
    reasons = model.contributions(whole[:50])
    assert_allclose(reasons.sum(axis=1) + model.base_value_, model.predict(whole[:50]), atol=1e-3)
    clusters, rows = dask.compute(model.cluster(merged), merged)
    assert_array_equal(clusters, model.cluster(rows))
    lazy = model.predict(merged[COLUMNS])
    assert_allclose(*dask.compute(lazy, merged["y"]), atol=1.5)
    beside = merged.assign(guess=lazy).compute()
    assert_allclose(beside["guess"], model.predict(beside), atol=1e-5)
    placement, rows = dask.compute(tuple(model.locate(merged)), merged)
    assert_array_equal(placement[0], model.winner(rows))
    assert_allclose(placement[3], model.transform(rows), atol=1e-5)


@pytest.mark.parametrize(
    "model", [crsom.MapClassifier(**QUICK), crsom.MapRegressor(**QUICK), crsom.SOM((3, 3))]
)
def test_categories_whose_levels_differ_between_partitions_stay_categories(model):
    frame = LEFT[["u"]].assign(store=np.arange(COUNT) // 100)
    table = dd.from_pandas(frame, npartitions=4).astype({"store": "category"})
    model.fit(table, frame["store"] % 2)
    assert model.encoding_.kinds["store"] == "category"
    assert len(model.encoding_.schema.columns[1].levels) == 8
    assert_allclose(model.predict(table).compute(), model.predict(frame), atol=1e-6)
