import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from crsom import DataWarning, InputError, MapRegressor
from crsom.data.encoding import Encoding
from crsom.data.rows import Rows


def encoded(train, new=None, scale="auto"):
    encoding = Encoding.learn(Rows.of(train).parsed(), scale)
    rows = Rows.of(train if new is None else new).parsed_as(encoding.schema, encoding.ignored)
    return encoding.encode(rows, slice(None))


def test_scaling_follows_the_plain_formula():
    X = np.random.default_rng(0).normal([5, -300], [0.1, 40], (400, 2))
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    squashed = standard / np.sqrt(1 + (standard / 3) ** 2)
    assert_allclose(encoded(X), squashed / np.sqrt(squashed.var(axis=0).sum()), atol=1e-6)


def test_numbers_can_be_left_alone_or_put_on_a_range():
    X = np.array([[1.0, 7], [3, 7], [2, 7], [np.nan, 7]])
    assert_array_equal(encoded(X, scale=None), [[1, 7], [3, 7], [2, 7], [2, 7]])
    assert_allclose(encoded(X, scale=(1, 2))[:, 0], [1, 2, 1.5, 1.5])


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_the_size_of_a_columns_units_does_not_matter(size):
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert_allclose(encoded(X * size), encoded(X), atol=1e-6)


def test_a_code_such_as_minus_999999_does_not_flatten_its_column():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:60, 0] = -999_999
    assert np.corrcoef(encoded(X)[60:, 0], X[60:, 0])[0, 1] > 0.98
    assert encoded(X)[60:, 0].std() > 0.3


def test_a_column_that_varies_in_one_row_of_many_is_kept():
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    X[:, 1] = np.arange(60_000) == 12_345
    assert Encoding.learn(Rows.of(X).parsed(), "auto").ignored == {}


def test_each_kind_of_column_is_recognised_and_useless_ones_are_named(raw_table):
    X = raw_table[0].assign(id=[f"r{i}" for i in range(120)], one=1.0, same="x", empty=np.nan)
    encoding = Encoding.learn(Rows.of(X).parsed(), "auto")
    kinds = ["number", "category", "category", "number", "date", *["ignored"] * 4]
    assert list(encoding.kinds.values()) == kinds
    with pytest.warns(DataWarning) as caught:
        encoding.announce()
    assert "'id' (identifier)" in str(caught[0].message)
    assert "'one', 'same', 'empty' (constant)" in str(caught[1].message)
    assert_array_equal(encoded(X, raw_table[0]), encoded(X))


def test_columns_are_matched_by_name_or_refused_by_name(raw_table):
    X, _ = raw_table
    assert_array_equal(encoded(X, X.iloc[:, ::-1].assign(extra=1)), encoded(X))
    with pytest.raises(InputError, match=r"lacks.*'colour'"):
        encoded(X, X.drop(columns="colour"))
    with pytest.raises(InputError, match="More than one column is named 'size'"):
        encoded(pd.concat([X, X["size"]], axis=1))


def test_categories_match_across_types_and_letter_case_and_new_ones_are_neutral():
    train = pd.DataFrame({"a": pd.Categorical([1, 2, 3] * 4), "b": ["x", "y", "z"] * 4})
    new = pd.DataFrame({"a": [2.0, 9.0, np.nan], "b": [" Y", "w", None]})
    features = encoded(train, new)
    assert_allclose(features[0], encoded(train)[1])
    assert_array_equal(features[1], features[2])


def test_a_dirty_cell_does_not_turn_numbers_into_categories():
    clean = pd.DataFrame({"a": [np.nan, *np.arange(30.0)]})
    dirty = clean.astype(object).fillna("oops")
    with pytest.warns(DataWarning, match="'a': blanked.*'oops': row 0"):
        assert_allclose(encoded(dirty), encoded(clean))


def test_infinity_is_refused_by_column_in_training_and_afterwards():
    X = pd.DataFrame({"a": [1.0, 2, 3], "b": [1, np.inf, 3]})
    for train in X, X.clip(upper=5):
        with pytest.raises(InputError, match="infinity in 'b'"):
            encoded(train, X)


def test_sparse_matrices_and_memory_maps_give_the_same_features(tmp_path):
    X = sparse.random(200, 9, 0.3, random_state=0)
    np.save(tmp_path / "X.npy", X.toarray())
    for other in X, np.load(tmp_path / "X.npy", mmap_mode="r"):
        assert_array_equal(encoded(other), encoded(X.toarray()))


def test_decoding_gives_the_users_own_values_back(raw_table):
    X = raw_table[0].dropna()
    decoded = Encoding.learn(Rows.of(X).parsed(), "auto").decode(encoded(X))
    assert_allclose(decoded["size"], X["size"], rtol=1e-5)
    assert decoded["colour"].tolist() == X["colour"].tolist()
    assert (decoded["when"] - X["when"].to_numpy()).abs().max() < pd.Timedelta("1min")


def test_tables_past_a_limit_are_refused():
    with pytest.raises(InputError, match="limit is 100,000"):
        Rows.of(np.zeros((2, 100_001), np.float32))
    with pytest.raises(InputError, match="'a' has 50,001 categories"):
        encoded(pd.DataFrame({"a": pd.Categorical(np.arange(50_001).repeat(3))}))


def test_booleans_match_zeros_and_ones_and_a_column_of_unknown_levels_is_named():
    X = pd.DataFrame({"a": [True, False] * 3})
    assert_allclose(encoded(X, X.astype(float)), encoded(X))
    with pytest.warns(DataWarning, match="'a' has none of the categories"):
        encoded(X, pd.DataFrame({"a": ["yes", "no"]}))


def test_dates_written_as_text_are_dates(raw_table):
    dates = raw_table[0][["when"]]
    assert_allclose(encoded(dates.astype(str)), encoded(dates))


def coded_columns(X, y, **settings):
    model = MapRegressor(epochs=1, clusters=1, random_state=0, **settings).fit(X, y)
    return [guess.column for guess in model.encoding_.guesses if "category codes" in guess.decision]


def test_whole_numbers_taken_for_codes_are_a_guess_that_can_be_overruled():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"store": rng.integers(60, size=2_000), "x": rng.normal(size=2_000)})
    y = rng.normal(size=60)[X["store"]] + rng.normal(size=2_000)
    assert coded_columns(X, y) == ["store"]
    assert coded_columns(X, y, kinds={"store": "number"}) == []


def test_a_quantity_that_heaps_at_round_numbers_is_not_taken_for_codes():
    rng = np.random.default_rng(0)
    hours = np.where(
        rng.random(20_000) < 0.97, 10 * rng.integers(7, size=20_000), rng.integers(70, size=20_000)
    )
    y = hours / 30 + 0.5 * (hours == 40) + rng.normal(size=20_000)
    assert coded_columns(pd.DataFrame({"hours": hours}), y) == []
