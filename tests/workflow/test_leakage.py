import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.schema.guesses import sentences
from crsom.workflow.labels import Labels
from crsom.workflow.leakage import screen
from crsom.workflow.subjects import subjects

N = 300
RNG = np.random.default_rng(0)
SORTED = pd.Series(np.repeat(["a", "b", "c"], N // 3), name="y")
MIXED = pd.Series(RNG.permutation(SORTED), name="y")
NOISE = pd.DataFrame(RNG.normal(size=(N, 4)), columns=list("pqrs"))


def screened(name, values, target=MIXED, **options):
    y = Labels.read(target[: len(values)]).y
    table = NOISE[: len(values)].assign(**{name: values})
    unseen, guesses = screen(table, y, **options)
    return unseen, " ".join(sentences(guesses + subjects(table, y)))


IDENTIFIERS = {
    "n": np.arange(N),
    "shuffled": RNG.permutation(N) + 1,
    "filtered": np.sort(RNG.choice(3 * N, N, replace=False)) + 5000,
    "as floats": np.arange(N) + 1001.0,
    "order_id": np.arange(N) * 9 // 10,
    "id": np.arange(40) + 101,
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
    "day": np.arange(N) + 1,
    "Reynolds number": RNG.choice(10**6, N),
    "Id (mA)": np.arange(N) ** 2,
    "rank of three": np.arange(N) % 3,
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_left_out_unless_kept(name):
    assert screened(name, IDENTIFIERS[name])[0] == [name]
    assert not screened(name, IDENTIFIERS[name], keep=[name])[0]


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_that_resemble_them_stay(name):
    assert screened(name, MEASUREMENTS[name]) == ([], "")


def test_a_sparse_counter_goes_only_if_the_file_is_sorted_by_class():
    unseen, notes = screened("x", MEASUREMENTS["sorted price"], SORTED)
    assert unseen == ["x"]
    assert "sorted by" in notes


def test_a_counter_is_seen_in_a_sample_and_through_repeated_rows():
    assert screen(pd.DataFrame({"n": range(50_000), "x": 0.5}), None)[0] == ["n"]
    table = NOISE.assign(n=range(N))
    assert screen(pd.concat([table, table[:50]], ignore_index=True), None)[0] == ["n"]


def test_a_counter_is_a_time_if_a_quantity_follows_it_but_not_if_the_file_is_sorted():
    trend = (NOISE.p + np.arange(N) / 50).rename("y")
    assert not screened("n", np.arange(N), trend)[0]
    assert not screened("x", np.arange(N), NOISE.p + np.arange(N))[0]
    # A file that is sorted in blocks, and a series that rises with time.
    assert screened("n", np.arange(N), NOISE.p + np.arange(N) % 75)[0] == ["n"]
    assert not screened("people", MEASUREMENTS["sorted price"], NOISE.p + np.arange(N))[0]
    assert "--order day --keep day" in screened("day", np.arange(N), NOISE.p + np.arange(N) % 75)[1]
    assert screened("id", np.arange(N), trend)[0] == ["id"]
    assert screened("n", np.arange(N), trend.sort_values(ignore_index=True))[0] == ["n"]


def test_a_counter_that_a_season_follows_is_never_called_a_mere_identifier():
    season = NOISE.p / 5 + np.cos(np.arange(N) / 12)
    assert "unless it is a time" in screened("k", np.arange(N), season)[1]
    assert "unless it is a time" not in screened("k", np.arange(N), NOISE.p + 0)[1]
    unseen, notes = screened("year", np.arange(N) + 1720, season)
    assert not unseen and "--order year" in notes and "identifier" not in notes


def test_the_only_column_stays():
    assert not screen(pd.DataFrame({"x": range(N)}), None)[0]


@pytest.mark.parametrize("name", ["Subject", "patient_id"])
def test_a_repeated_subject_is_used_and_pointed_out(name):
    unseen, notes = screened(name, np.arange(N) // 5)
    assert not unseen
    assert f"--group {name}" in notes


@pytest.mark.parametrize("spell", [int, "S{}".format])
def test_a_store_is_learned_whatever_its_name(spell):
    store = np.arange(1_200) % 40
    y = np.random.default_rng(0).normal(size=40)[store] + np.random.default_rng(1).random(1_200)
    table = pd.DataFrame({"store_id": map(spell, store), "x": np.sin(np.arange(1_200)), "y": y})
    assert crsom.map_table(table, "y", grid=(4, 4)).summary["r2"] > 0.8


def test_replicates_are_noticed_and_grouped_by_the_stems_of_their_ids():
    animal = np.arange(N) // 10
    table = NOISE / 10 + NOISE.iloc[animal].to_numpy()
    table["tag"] = [f"{700 + at // 10}_{at % 10}" for at in range(N)]
    table["y"] = MIXED[animal].to_numpy()
    assert "--group tag" in " ".join(crsom.map_table(table, "y", id="tag", epochs=1).notes)
    assert not subjects(table[["tag"]], MIXED.astype("category"))
    split = crsom.map_table(table, "y", group="tag", holdout=0.2, epochs=1).rows["split"]
    assert split.groupby(split.index // 10).nunique().max() == 1 < split.nunique()


def test_rows_of_one_moment_are_noticed_if_they_share_their_target():
    incident = np.arange(N) // 3
    table = NOISE.assign(when=pd.Timestamp("2024") + pd.to_timedelta(incident * 977, "m"))
    report = crsom.map_table(table.assign(y=MIXED[incident].to_numpy()), "y", epochs=1)
    assert "--group when" in " ".join(report.notes)
    assert not subjects(table[["when"]], MIXED)
    assert not subjects(table[["when"]], pd.Series(incident // 40 % 2))


def test_a_copy_of_the_target_is_left_out():
    celsius = NOISE.p.rename("y") ** 3
    for values, target in [
        (MIXED.map({"a": 7, "b": 2, "c": 5}), MIXED),
        (MIXED.str.upper(), MIXED),
        (1.8 * celsius + 32, celsius),
    ]:
        unseen, notes = screened("twin", values, target)
        assert unseen == ["twin"]
        assert "copy" in notes


@pytest.mark.parametrize(
    ("values", "target"),
    [
        (MIXED.map({"a": 0, "b": 9, "c": 20}) + NOISE.p, MIXED),
        (MIXED + pd.Series(RNG.choice(list("xyz"), N)), MIXED),
        (MIXED.shift().where(MIXED.index % 35 == 1, MIXED) + (MIXED.index % 3).astype(str), MIXED),
        (NOISE.q.where(MIXED == "a"), MIXED.replace("c", "b")),
        (np.exp(IDENTIFIERS["shuffled"] / 50), pd.Series(IDENTIFIERS["shuffled"], name="y")),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(values, target):
    unseen, notes = screened("leak", values, target)
    assert not unseen
    assert "gives the target away, and may be a leak: 'leak'" in notes
    assert "--group" in notes


def test_a_quantity_cut_into_bands_is_named_as_a_leak_of_it():
    weight = pd.Series(RNG.normal(7, 1.3, N).round(2), name="weight")
    assert "may be a leak: 'low'" in screened("low", np.where(weight < 5.5, "y", "n"), weight)[1]
    assert not screened("early", weight + RNG.normal(size=N) < 5.5, weight)[1]
