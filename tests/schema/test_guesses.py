"""Each guess is recorded, shown and saved, and can be overruled through every door."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import crsom
from crsom.cli import main
from crsom.schema import Notes, Schema
from crsom.schema.guesses import sentences

N = 120
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "zip": RNG.choice([10115, 20095, 80331], N),
        "seen": [
            f"{13 + at % 9}/0{1 + at % 7}/2024" if at % 2 else "02/03/2024" for at in range(N)
        ],
        "name": [f"person {at // 2}" for at in range(N)],
        "x": RNG.normal(size=N),
    }
)
Y = (TABLE.zip == 20095) * 1


def learned(cells, name="c", kind=None):
    """A column's kind, its first value and what was guessed."""
    frame = pd.DataFrame({name: cells})
    schema = Schema.learn(frame, Notes(), kinds=kind and {name: kind})
    [column] = schema.columns
    return column.kind, column.parse(frame[name], Notes())[0], " ".join(sentences(schema.guesses))


@pytest.mark.parametrize(
    ("cells", "decision", "kind", "value"),
    [
        (["01.02.2024"], "day first", "date:month-first", pd.Timestamp(2024, 1, 2)),
        (["1 Feb 24"], "two-digit years", "date:1999", pd.Timestamp(1924, 2, 1)),
        (["2024-02-01 22:00-08:00"], "local clock", "date:utc", pd.Timestamp(2024, 2, 2, 6)),
        (["3:45", "41:30"], "minutes and seconds", "duration:hours", pd.Timedelta("3h 45min")),
        (["9:45", "11:30"], "times of day", "category", "9:45"),
        (["12 B", "14 B"], "with a unit", "category", "12 B"),
        (["oak", "Oak", "Oak"], "Merged spellings", "category:exact", "oak"),
        ([*"012" * 9, *["3+"] * 5], "such as '3+'", "number", 0),
    ],
)
def test_a_guess_is_recorded_until_a_kind_overrules_it(cells, decision, kind, value):
    _, guessed, record = learned(cells)
    assert decision in record
    assert "--kind c=" in record
    _, declared, record = learned(cells, kind=kind)
    assert guessed != declared == value
    assert decision not in record


@pytest.mark.parametrize("ends", [(12_000, 60_000), (30_000, 45_000)])
def test_amounts_under_a_dates_name_stay_numbers(ends):
    kind, _, record = learned(RNG.integers(*ends, N), "balance_at_due_date")
    assert kind == "number"
    assert "--kind balance_at_due_date=date" in record


def test_a_lone_digit_in_a_text_is_a_word():
    rng, words = np.random.default_rng(0), ["box", "came", "late", "blue", "small", "lid", "fine"]
    stars = rng.choice([1, 5], 300)
    table = pd.DataFrame({"review": [f"{n} stars {' '.join(rng.choice(words, 4))}" for n in stars]})
    model = crsom.MapClassifier(grid=(4, 4), random_state=0).fit(table[:200], stars[:200])
    assert model.score(table[200:], stars[200:]) == 1


def test_short_reviews_in_title_case_are_text_and_names_are_not():
    words = ["Great", "Poor", "Fast", "Slow", "Delivery", "Quality", "Price", "Service", "Box"]
    assert learned([" ".join(RNG.choice(words, 4)) for _ in range(N)])[0] == "text"
    names = ["".join(RNG.choice([*"aeiklmnors"], 6)).title() for _ in range(3 * N)]
    assert learned(["{}, Mr. {} {}".format(*names[at::N]) for at in range(N)])[0] == "id"


@pytest.mark.usefixtures("no_notes")
def test_every_estimator_saves_its_guesses_and_takes_kinds(make, tmp_path):
    make(epochs=1).fit(TABLE, Y).save(tmp_path / "m")
    order, identifier = crsom.load(tmp_path / "m").guesses_
    assert "day first: 'seen'" in order
    assert "'name' (identifier)" in identifier
    kinds = {"zip": "category", "seen": "date:day-first", "name": "category", "x": "id"}
    clone(make(epochs=1, kinds=kinds)).fit(TABLE, Y).save(tmp_path / "m")
    model = crsom.load(tmp_path / "m")
    assert [*model.encoding_.kinds.values()] == ["category", "date", "category", "ignored"]
    assert (model.kinds, model.guesses_) == (kinds, [])


def test_an_arrays_kinds_go_by_position():
    X = TABLE[["x", "zip"]].to_numpy()
    model = crsom.MapClassifier((3, 3), kinds={1: "category"}, quick=True).fit(X, Y)
    assert model.encoding_.kinds == {"x0": "number", "x1": "category"}
    assert model.score(X, Y) == 1


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"zap": "id"}, "lacks: 'zap'"),
        ({"zip": "word"}, "not 'word'"),
        ({"seen": "date:soon"}, "may come: day-first"),
        ({"name": "date"}, "should hold dates"),
        (["zip"], "must be a dict"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(kinds, message):
    with pytest.raises(crsom.InputError, match=message):
        crsom.SOM(kinds=kinds).fit(TABLE)


def test_the_command_prints_its_guesses_and_every_report_repeats_them(tmp_path, capfd):
    TABLE.assign(n=range(N), y=TABLE.x.round().clip(-1, 1)).to_csv(tmp_path / "t", index=False)
    paths = tmp_path / "t", "--out", tmp_path / "o.html", "--save", tmp_path / "m"
    command = ["map", *map(str, paths), "--target", "y", "--epochs", "1", "--no-rows"]
    assert main(command) == 0
    model, printed = crsom.load(tmp_path / "m"), capfd.readouterr().err
    for remedy in "--task regression", "--keep n", "--kind seen=", "--kind name=", "--drop x":
        assert remedy in " ".join(model.guesses_)
        assert printed.count(remedy) == 1
        # A leak is also said beside the page's verdict, which it may flatter.
        assert (tmp_path / "o.html").read_text().count(remedy) == 1 + (remedy == "--drop x")
    assert crsom.explore(model, TABLE).notes == model.guesses_

    assert (
        main([*command, "--kind", "Zip=category", "--kind", "n=number", "--kind", "y=number"]) == 0
    )
    model = crsom.load(tmp_path / "m")
    assert isinstance(model, crsom.MapRegressor)
    assert {"zip": "category", "n": "number"}.items() <= model.encoding_.kinds.items()
    assert main([*command, "--kind", "zip"]) == 1
    assert "COLUMN=KIND" in capfd.readouterr().err
