import numpy as np
import pandas as pd
import pytest

from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
from crsom.errors import InputError
from crsom.report.datasets import Dataset
from crsom.workflow.holdout import split_against, split_table
from crsom.workflow.labels import Labels
from crsom.workflow.options import Options
from crsom.workflow.subjects import group_numbers

N = 300
RNG = np.random.default_rng(0)
MIXED = pd.Series(RNG.permutation(np.repeat(["a", "b", "c"], N // 3)), name="y")
NOISE = pd.DataFrame(RNG.normal(size=(N, 4)), columns=list("pqrs"))


def subset(table, y, group=None, order=None):
    schema = Rows.of(table).parsed().schema.only(n for n in table if n not in (group, order))
    groups = group_numbers(table[group], False, 0) if group else None
    return Dataset(Rows(table, table.columns, None, schema), y, Weighting(len(table), {}), groups)


def split(table, target=MIXED, group=None, order=None):
    data = subset(table, Labels.read(target).y, group, order)
    return split_table(data, True, 0.2, Options(group=group, order=order))


def test_duplicates_stay_on_one_side_whatever_their_names():
    table = NOISE.iloc[np.arange(N) // 2].assign(name=[f"row {at}" for at in range(N)])
    result = split(table.reset_index(drop=True))
    assert not set(result.train.X.index // 2) & set(result.test.X.index // 2)
    assert "150 duplicate rows" in result.notes[0]


def test_a_group_stays_on_one_side_with_its_unlabelled_rows():
    result = split(NOISE.assign(g=np.arange(N) // 10), MIXED.mask(MIXED.index % 5 == 0), group="g")
    assert len(result.test.X) == 60
    assert not set(result.train.X.index // 10) & set(result.test.X.index // 10)


@pytest.mark.parametrize("spell", [np.asarray, pd.to_datetime, lambda t: [f"{x:04}-Q1" for x in t]])
def test_the_latest_rows_are_held_out(spell):
    times = RNG.permutation(N) // 3
    result = split(NOISE.assign(t=spell(times)), order="t")
    assert set(times[result.test.X.index]) == set(range(80, 100))


def test_one_moment_cannot_be_split():
    with pytest.raises(InputError, match="'t'"):
        split(NOISE.assign(t=1), order="t")


def test_a_class_too_small_to_hold_out_is_trained_on_and_named():
    result = split(NOISE, MIXED.mask(MIXED.index == 7, "rare"))
    assert 7 in result.train.X.index
    assert "'rare'" in result.notes[0]


def test_a_second_table_is_not_scored_on_groups_of_the_first():
    table = NOISE.assign(g=np.arange(N) // 10)
    result = split_against(subset(table[:205], None, "g"), subset(table[205:], None, "g"))
    assert result.test.X.index.tolist() == list(range(5, 95))
