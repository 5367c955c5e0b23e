import numpy as np
import pandas as pd
import pytest

from crsom.workflow.labels import Labels
from crsom.workflow.leakage import screen

N = 300
RNG = np.random.default_rng(0)
SORTED = pd.Series(np.repeat(["a", "b", "c"], N // 3), name="y")
MIXED = pd.Series(RNG.permutation(SORTED), name="y")
NOISE = pd.DataFrame(RNG.normal(size=(N, 4)), columns=list("pqrs"))


def screened(name, values, target=MIXED, **options):
    y = Labels.read(target[: len(values)]).y
    return screen(NOISE[: len(values)].assign(**{name: values}), y, **options)


IDENTIFIERS = {
    "n": np.arange(N),
    "shuffled": RNG.permutation(N) + 1,
    "filtered": np.sort(RNG.choice(3 * N, N, replace=False)) + 5000,
    "as floats": np.arange(N) + 1001.0,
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
    findings = screened(name, MEASUREMENTS[name])
    assert not findings.left_out
    assert not findings.notes


def test_a_sparse_counter_goes_only_if_the_file_is_sorted_by_class():
    assert "sorted by" in screened("x", MEASUREMENTS["sorted price"], SORTED).left_out["x"]


def test_a_counter_is_seen_in_a_sample_and_through_repeated_rows():
    assert screen(pd.DataFrame({"n": range(50_000), "x": 0.5}), None).left_out.keys() == {"n"}
    table = NOISE.assign(n=range(N))
    assert "n" in screen(pd.concat([table, table[:50]], ignore_index=True), None).left_out


def test_the_only_column_stays():
    assert not screen(pd.DataFrame({"x": range(N)}), None).left_out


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
    findings = screened("leak", values, target)
    assert not findings.left_out
    assert findings.notes[0].startswith("'leak' gives the target away")
    assert "--group" in findings.notes[0]


@pytest.mark.parametrize("name", ["Reynolds number", "cell number", "Id (mA)", "PassengerId"])
def test_a_name_alone_warns_and_never_drops(name):
    findings = screened(name, RNG.choice(10**6, N))
    assert not findings.left_out
    assert findings.notes[0].startswith(f"By name, {name!r} may identify rows")
