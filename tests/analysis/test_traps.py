import numpy as np
import pandas as pd
import pytest

from crsom.analysis.sides import Side, split_against, split_table
from crsom.analysis.task import Task
from crsom.analysis.traps import screen
from crsom.core.errors import InputError

N = 300
RNG = np.random.default_rng(0)
SORTED = pd.Series(np.repeat(["a", "b", "c"], N // 3), name="y")
MIXED = pd.Series(RNG.permutation(SORTED), name="y")
NOISE = pd.DataFrame(RNG.normal(size=(N, 4)), columns=list("pqrs"))


def screened(name, values, target=MIXED, **options):
    task, y = Task.read(target[: len(values)])
    return screen(NOISE[: len(values)].assign(**{name: values}), y, task, **options)


IDENTIFIERS = {
    "n": np.arange(N),
    "shuffled": RNG.permutation(N) + 1,
    "filtered": np.sort(RNG.choice(3 * N, N, replace=False)) + 5000,
    "as floats": np.arange(N) + 1001.0,
    "PassengerId": RNG.choice(10**8, N),
    "case no.": RNG.choice(10**8, N),
    "patient_id": np.arange(N) // 5,
    "store id": [f"S{at // 5}" for at in range(N)],
}
MEASUREMENTS = {
    "sorted mass": np.sort(RNG.normal(4000, 500, N).round()),
    "sorted length": np.sort(RNG.normal(size=N)),
    "price": RNG.choice(10**6, N, replace=False),
    "sorted price": np.sort(RNG.choice(10**6, N, replace=False)),
    "year": np.arange(N) + 1720,
    "season": np.arange(70) + 1950,
    "age": np.arange(18, 80),
    "dose": np.arange(N) * 5,
    "acid": RNG.integers(0, 100, N),
    "number of visits": RNG.integers(0, 100, N),
    "region_id": np.arange(N) % 4,
    "rank of three": np.arange(N) % 3,
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_left_out_unless_kept(name):
    assert list(screened(name, IDENTIFIERS[name]).left_out) == [name]
    assert not screened(name, IDENTIFIERS[name], keep=[name]).left_out


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_that_resemble_them_stay(name):
    found = screened(name, MEASUREMENTS[name])
    assert not found.left_out
    assert not found.notes


def test_a_sparse_counter_goes_only_if_the_file_is_sorted_by_class():
    assert "sorted by" in screened("x", MEASUREMENTS["sorted price"], SORTED).left_out["x"]


def test_a_counter_is_seen_in_a_sample_and_through_repeated_rows():
    assert screen(pd.DataFrame({"n": range(50_000), "x": 0.5}), None, None).left_out.keys() == {"n"}
    table = NOISE.assign(n=range(N))
    assert "n" in screen(pd.concat([table, table[:50]], ignore_index=True), None, None).left_out


def test_the_only_column_stays():
    assert not screen(pd.DataFrame({"x": range(N)}), None, None).left_out


def test_a_repeated_subject_is_pointed_out():
    assert screened("Subject", np.arange(N) // 20).subjects == ["Subject"]


def test_a_copy_of_the_target_is_left_out():
    assert "copy" in screened("code", MIXED.map({"a": 7, "b": 2, "c": 5})).left_out["code"]
    assert "copy" in screened("loud", MIXED.str.upper()).left_out["loud"]
    celsius = NOISE.p.rename("y") ** 3
    assert "copy" in screened("fahrenheit", 1.8 * celsius + 32, celsius).left_out["fahrenheit"]


@pytest.mark.parametrize(
    ("values", "target"),
    [
        (MIXED.map({"a": 0, "b": 9, "c": 20}) + NOISE.p, MIXED),
        (MIXED + pd.Series(RNG.choice(list("xyz"), N)), MIXED),
        (NOISE.q.where(MIXED == "a"), MIXED.replace("c", "b")),
        (np.exp(IDENTIFIERS["shuffled"] / 50), pd.Series(IDENTIFIERS["shuffled"], name="y")),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(values, target):
    found = screened("leak", values, target)
    assert not found.left_out
    assert found.notes[0].startswith("'leak' gives the target away")
    assert "--group" in found.notes[0]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0.5, 1.5] * 9, "classification"),
        ([1, 2, 3, None] * 9, "classification"),
        (list(range(26)) * 9, "classification"),
        ([0.5, 1.5, 2.5] * 9, "regression"),
        ([3, 9, 14, 20, 41, 50], "regression"),
        (RNG.poisson(30, 2000), "regression"),
    ],
)
def test_numbers_are_classes_only_if_they_look_like_codes(values, kind):
    assert Task.read(pd.Series(values, name="y"))[0].kind == kind


def test_prices_are_not_offered_as_classes():
    prices, ages = pd.Series(np.arange(500) * 100), pd.Series(np.arange(500) % 40 + 20)
    assert "--task" not in Task.read(prices)[0].description
    assert "--task classification" in Task.read(ages)[0].description


def split(table, target=MIXED, group=None, order=None):
    task, y = Task.read(target)
    used = [name for name in table if name not in (group, order)]
    return split_table(Side(table, used, y, group), task, 0.2, order, 0)


def test_duplicates_stay_on_one_side_whatever_their_names():
    table = NOISE.iloc[np.arange(N) // 2].assign(name=[f"row {at}" for at in range(N)])
    made = split(table.reset_index(drop=True))
    assert not set(made.train.index // 2) & set(made.held.index // 2)
    assert "150 duplicate rows" in made.notes[0]


def test_a_group_stays_on_one_side_with_its_unlabelled_rows():
    made = split(NOISE.assign(g=np.arange(N) // 10), MIXED.mask(MIXED.index % 5 == 0), group="g")
    assert len(made.held) == 60
    assert not set(made.train.index // 10) & set(made.held.index // 10)


@pytest.mark.parametrize("spell", [np.asarray, pd.to_datetime, lambda t: [f"{x:04}-Q1" for x in t]])
def test_the_latest_rows_are_held_out(spell):
    times = RNG.permutation(N) // 3
    made = split(NOISE.assign(t=spell(times)), order="t")
    assert set(times[made.held.index]) == set(range(80, 100))


def test_one_moment_cannot_be_split():
    with pytest.raises(InputError, match="'t'"):
        split(NOISE.assign(t=1), order="t")


def test_a_class_too_small_to_hold_out_is_trained_on_and_named():
    made = split(NOISE, MIXED.mask(MIXED.index == 7, "rare"))
    assert 7 in made.train.index
    assert "'rare'" in made.notes[0]


def test_a_second_table_is_not_scored_on_groups_of_the_first():
    table, used = NOISE.assign(g=np.arange(N) // 10), list(NOISE)
    made = split_against(Side(table[:205], used, None, "g"), Side(table[205:], used, None, "g"))
    assert made.held.index.tolist() == list(range(5, 95))
