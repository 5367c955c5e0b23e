from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from crsom.data.folds import assign_folds
from crsom.data.groups import linked_groups, row_keys
from crsom.data.rows import Rows


def rng(seed=0):
    return np.random.default_rng(seed)


def test_each_class_gives_its_share():
    strata = np.repeat([0, 1, 2], [100, 50, 10])
    held_out = assign_folds(np.arange(160), strata, [0.2], rng()) == 0
    assert np.bincount(strata[held_out]).tolist() == [20, 10, 2]
    assert np.bincount(assign_folds(np.arange(160), strata, [0.2] * 5, rng())).tolist() == [32] * 5


def test_keys_are_equal_for_equal_rows_alone():
    X = pd.DataFrame({"a": [1, 1, 2, 1, 0.0, -0.0], "b": [2, 2, 1, 2, 5, 5], "c": list("xxxyzz")})
    assert pd.factorize(row_keys(Rows.of(X)))[0].tolist() == [0, 0, 1, 2, 3, 3]
    schema = (rows := Rows.of(X).parsed()).schema.only(X.columns[:2])
    assert pd.factorize(row_keys(replace(rows, schema=schema)))[0].tolist() == [0, 0, 1, 0, 2, 2]


def test_a_table_of_few_combinations_is_split_by_row_but_repeated_measurements_are_not():
    shops = pd.DataFrame({"shop": (np.arange(400) % 100).astype(str)})
    assert len(set(row_keys(Rows.of(shops)))) == 400
    assert len(set(row_keys(Rows.of(rng().random((100, 3)).repeat(4, axis=0))))) == 100


def test_groups_that_share_a_row_stay_together():
    keys, groups = np.arange(100), np.arange(100) // 10
    keys[10] = keys[0]
    assert len(set(linked_groups(keys, groups)[:20])) == 1


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1000), st.integers(2, 60), st.integers(1, 12))
def test_no_group_is_cut_and_every_class_keeps_a_training_row(seed, n_groups, n_classes):
    groups = linked_groups(np.arange(80), rng(seed).integers(n_groups, size=80))
    strata = rng(seed + 1).geometric(0.4, 80) % n_classes
    held_out = assign_folds(groups, strata, [0.3], rng(seed)) == 0
    assert not set(groups[held_out]) & set(groups[~held_out])
    assert set(strata[~held_out]) == set(strata)


def test_a_column_that_renames_another_does_not_hide_that_rows_repeat_naturally():
    rng = np.random.default_rng(0)
    survey = pd.DataFrame(rng.integers([12, 6, 5, 2], size=(2000, 4)), columns=list("abcd"))
    assert (
        len(set(row_keys(Rows.of(survey.assign(size=survey.a**2 + 0.5, code=-survey.a))))) == 2000
    )
