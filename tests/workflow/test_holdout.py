import numpy as np
import pandas as pd
import pytest

from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
from crsom.errors import InputError
from crsom.workflow.holdout import Subset, split_against, split_table
from crsom.workflow.labels import Labels

N = 300
RNG = np.random.default_rng(0)
MIXED = pd.Series(RNG.permutation(np.repeat(["a", "b", "c"], N // 3)), name="y")
NOISE = pd.DataFrame(RNG.normal(size=(N, 4)), columns=list("pqrs"))


def subset(table, y, group=None, order=None):
    schema = Rows.of(table).parsed().schema
    return Subset(
        table,
        schema.only(n for n in table if n not in (group, order)),
        y,
        group,
        Weighting(len(table), {}),
    )


def split(table, target=MIXED, group=None, order=None):
    return split_table(subset(table, Labels.read(target).y, group, order), True, 0.2, order, 0)


def test_duplicates_stay_on_one_side_whatever_their_names():
    table = NOISE.iloc[np.arange(N) // 2].assign(name=[f"row {at}" for at in range(N)])
    result = split(table.reset_index(drop=True))
    assert not set(result.train.index // 2) & set(result.test.index // 2)
    assert "150 duplicate rows" in result.notes[0]


def test_a_group_stays_on_one_side_with_its_unlabelled_rows():
    result = split(NOISE.assign(g=np.arange(N) // 10), MIXED.mask(MIXED.index % 5 == 0), group="g")
    assert len(result.test) == 60
    assert not set(result.train.index // 10) & set(result.test.index // 10)


@pytest.mark.parametrize("spell", [np.asarray, pd.to_datetime, lambda t: [f"{x:04}-Q1" for x in t]])
def test_the_latest_rows_are_held_out(spell):
    times = RNG.permutation(N) // 3
    result = split(NOISE.assign(t=spell(times)), order="t")
    assert set(times[result.test.index]) == set(range(80, 100))


def test_one_moment_cannot_be_split():
    with pytest.raises(InputError, match="'t'"):
        split(NOISE.assign(t=1), order="t")


def test_a_class_too_small_to_hold_out_is_trained_on_and_named():
    result = split(NOISE, MIXED.mask(MIXED.index == 7, "rare"))
    assert 7 in result.train.index
    assert "'rare'" in result.notes[0]


def test_a_second_table_is_not_scored_on_groups_of_the_first():
    table = NOISE.assign(g=np.arange(N) // 10)
    result = split_against(subset(table[:205], None, "g"), subset(table[205:], None, "g"))
    assert result.test.index.tolist() == list(range(5, 95))
