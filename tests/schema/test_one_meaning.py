"""A table means the same however it arrives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import crsom

pytestmark = pytest.mark.usefixtures("no_notes")

N = 60


def days(rng, count=900):
    return pd.Timestamp(2020, 1, 13) + pd.to_timedelta(
        np.r_[0, rng.integers(count, size=N - 1)], "D"
    )


def moments(rng, hours=24):
    return pd.to_datetime(rng.integers(3600 * hours, size=N), unit="s")


OPTIONS = np.array(["bus", "tram", "on foot", "bike", "car"])

#: For each way of holding a column: its kind, and how to draw it.
COLUMNS = {
    "floats": ("number", lambda rng: rng.normal(size=N).round(4)),
    "counts": ("number", lambda rng: rng.poisson(9, N)),
    "money": ("number", lambda rng: [f"${x:,.2f}" for x in rng.random(N) * 9999]),
    "weights": ("number", lambda rng: [f"{x:.1f} kg" for x in rng.random(N) * 90]),
    "months": ("number", lambda rng: [f"{x:02}" for x in rng.integers(1, 13, N)]),
    "dates": ("date", days),
    "day first": ("date", lambda rng: days(rng).strftime("%d/%m/%Y")),
    "a few dates": ("date", lambda rng: days(rng, 5).strftime("%Y-%m-%d")),
    "percentages": ("number", lambda rng: [f"{x}%" for x in rng.integers(100, size=N)]),
    "months and years": ("date", lambda rng: days(rng).strftime("%b-%Y")),
    "timedeltas": ("duration", lambda rng: pd.to_timedelta(rng.integers(10**6, size=N), "s")),
    "flights": (
        "duration",
        lambda rng: [f"{x // 60}h {x % 60}m" for x in rng.integers(900, size=N)],
    ),
    "races": ("duration", lambda rng: moments(rng, 5).strftime("%H:%M:%S").str[1:]),
    "times": ("time", lambda rng: moments(rng).time),
    "times of the clock": ("time", lambda rng: moments(rng).strftime("%I:%M %p")),
    "ticks": ("checklist", lambda rng: [";".join(OPTIONS[x]) for x in rng.random((N, 5)) < 0.5]),
    "flags": ("category", lambda rng: rng.random(N) < 0.5),
    "words": ("category", lambda rng: rng.choice(["ash", "elm", "oak", "Oak ", "N/A"], N)),
    "genotypes": ("category", lambda rng: rng.choice(["AA", "Aa", "aa"], N)),
    "postcodes": ("category", lambda rng: rng.choice(["01067", "02134", "80331"], N)),
    "names": ("ignored", lambda rng: [f"person-{x}" for x in rng.permutation(N)]),
    "nothing": ("ignored", lambda rng: [None] * N),
}


def features(model, table):
    return model.encoding_.encode(model.read(table), slice(None))


@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@example(names=list(COLUMNS), gaps=False, seed=0)
@example(names=list(COLUMNS), gaps=True, seed=1)
@given(
    names=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6, unique=True),
    gaps=st.booleans(),
    seed=st.integers(0, 99),
)
def test_a_frame_a_csv_and_a_parquet_file_give_the_same_kinds_and_features(
    tmp_path, names, gaps, seed
):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: COLUMNS[name][1](rng) for name in names})
    frame = frame.mask(gaps & (rng.random(frame.shape) < 0.1) & (frame.index > 0)[:, None])
    frame.insert(0, "x", rng.normal(size=N).round(4))
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    direct = crsom.SOM((2, 2)).fit(frame)
    assert direct.encoding_.kinds == {"x": "number"} | {name: COLUMNS[name][0] for name in names}
    for table in frame, tmp_path / "t.csv", tmp_path / "t.parquet":
        model = crsom.map_table(table, grid=(2, 2), keep=list(frame)).model
        assert model.encoding_.kinds == direct.encoding_.kinds
        assert_allclose(features(model, frame), features(direct, frame), atol=1e-6)


def test_a_spelling_that_could_be_either_of_two_levels_is_missing():
    model = crsom.SOM((2, 2)).fit(pd.DataFrame({"gene": ["AA", "aa"] * 9, "x": range(18)}))
    encoded = features(model, pd.DataFrame({"gene": ["Aa", None, "aa"], "x": 1}))
    assert (encoded[0] == encoded[1]).all()
    assert (encoded[0] != encoded[2]).any()


def test_a_date_that_could_be_read_two_ways_is_refused_in_a_frame_too():
    with pytest.raises(crsom.InputError, match=r"'day', row 0, '01/02/2024'"):
        crsom.SOM((2, 2)).fit(pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 5}))


@pytest.mark.parametrize("target", [None, "y"])
def test_a_table_with_no_usable_column_gets_one_message(target):
    table = pd.DataFrame({"name": [f"n-{at}" for at in range(40)], "y": ["a", "b"] * 20})
    with pytest.raises(crsom.InputError, match="No column is left"):
        crsom.map_table(table if target else table[["name"]], target)


def test_names_that_come_or_go_after_fitting_are_warned_of(wine_table):
    X = wine_table[0]
    with pytest.warns(UserWarning, match="X has feature names"):
        crsom.SOM((2, 2)).fit(X.to_numpy()).winner(X.iloc[:, ::-1])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        crsom.SOM((2, 2)).fit(X).winner(X.to_numpy())
