"""Each everyday kind of column is learnt from, and spoken of in the user's words."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import crsom

COUNT = 1_500
FILLER = re.findall(
    r"\w+", "the order came on time and box was fine but colour size price item shop"
)


def stamps(rng):
    cells = pd.Series(pd.Timestamp("2023") + pd.to_timedelta(rng.integers(10**6, size=COUNT), "m"))
    return cells, cells.dt.day_of_week == 6, "= Sunday"


def day_first(rng):
    cells, wanted, words = stamps(rng)
    return cells.dt.strftime("%d/%m/%Y"), wanted, words


def working_days(rng):
    cells = stamps(rng)[0]
    return cells, cells.dt.day_of_week < 5, "= Monday to Friday"


def winters(rng):
    cells = stamps(rng)[0]
    return cells, cells.dt.month.isin([12, 1, 2]), "= December to February"


def lengths(rng):
    minutes = rng.integers(30, 300, COUNT)
    return pd.Series(pd.to_timedelta(minutes, "m")), minutes >= 200, "the column ≥ 3:"


def ticks(rng):
    options = np.array(["bus", "car", "train", "bicycle", "tram", "ferry", "walk"])
    cells = pd.Series([";".join(options[rng.random(7) < 0.4]) or "walk" for _ in range(COUNT)])
    return cells, cells.str.contains("ferry"), "ticks ferry"


def reviews(rng):
    wanted, words = rng.random(COUNT) < 0.3, rng.choice(FILLER, (COUNT, 9)).astype(object)
    words[wanted, 4] = "refund"
    return pd.Series(map(" ".join, words)), wanted, "mentions refund"


def odd_levels(rng):
    cells = pd.Series(rng.choice(["it's", 'a "b"', "x or y", "@z", "`"], COUNT))
    return cells, cells.isin(["it's", "@z"]), "it's"


def gaps(rng):
    cells = pd.Series(rng.normal(size=COUNT)).mask(rng.random(COUNT) < 0.3)
    return cells, cells.isna(), "the column is missing"


@pytest.mark.parametrize(
    "make", [stamps, day_first, working_days, winters, lengths, ticks, reviews, odd_levels, gaps]
)
def test_a_kind_of_column_is_learnt_named_and_picked_out_by_its_rule(make):
    cells, wanted, words = make(rng := np.random.default_rng(0))
    X = pd.DataFrame({"the column": cells, "other": rng.normal(size=COUNT)})
    y = np.where(wanted, "yes", "no")
    model = crsom.MapClassifier(random_state=0).fit(X[:1_000], y[:1_000])
    assert model.score(X[1_000:], y[1_000:]) >= 0.99
    assert list(model.contributions(X[:2])) == list(X)
    table = crsom.explore(model, X[1_000:], y[1_000:]).clusters
    own = table.loc[np.bincount(model.cluster(X)[wanted]).argmax()]
    assert words in own["name"]
    assert f1_score(wanted, X.index.isin(X.query(own["rule"]).index)) > 0.97


def test_a_name_says_which_of_two_dates_it_means():
    rng = np.random.default_rng(0)
    (sent, wanted, _), (paid, *_) = stamps(rng), stamps(rng)
    report = crsom.map_table(pd.DataFrame({"paid": paid, "sent": sent, "y": wanted}), "y")
    assert "weekday of sent = Sunday" in report.clusters["name"].tolist()


def test_whole_numbers_are_used_as_codes_where_that_predicts_better():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"store": rng.integers(1_000, 1_200, 4_000), "age": rng.integers(90, size=4_000)}
    )
    y = (rng.random(1_200) < 0.5)[X["store"]]
    model = crsom.MapClassifier(random_state=0).fit(X[:3_000], y[:3_000])
    assert model.score(X[3_000:], y[3_000:]) > 0.99
    assert [derived.column for derived in model.encoding_.derived] == ["store"]


@pytest.mark.parametrize("effect", [0, 1])
def test_many_levels_help_if_they_matter_and_do_no_harm_if_they_do_not(effect):
    rng = np.random.default_rng(0)
    level, x = rng.integers(800, size=6_000), rng.normal(size=6_000)
    X = pd.DataFrame({"x": x, "town": [f"town {number}" for number in level]})
    y = x + effect * rng.normal(size=800)[level] + rng.normal(size=6_000)
    both, alone = (
        crsom.MapRegressor(random_state=0).fit(own[:4_000], y[:4_000]).score(own[4_000:], y[4_000:])
        for own in (X, X[["x"]])
    )
    assert both > alone + (0.2 if effect else -0.01)


def test_a_model_keeps_no_word_from_under_five_rows(tmp_path):
    cells, wanted, _ = reviews(np.random.default_rng(0))
    cells[cells.index[wanted][:4]] += " quartzite"
    cells[cells.index[wanted][:5]] += " feldspar"
    crsom.MapClassifier(random_state=0).fit(cells.to_frame("note"), wanted).save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as file:
        saved = b"".join(map(file.read, file.namelist()))
    assert (b"feldspar" in saved, b"quartzite" in saved) == (True, False)


def test_clusters_of_embeddings_are_named_by_the_text_beside_them():
    cells, wanted, _ = reviews(rng := np.random.default_rng(0))
    X = pd.DataFrame(rng.normal(size=(COUNT, 24)) + 3 * wanted[:, None]).add_prefix("e")
    model = crsom.SOM(clusters=2, random_state=0).fit(X)
    names = crsom.explore(model, X.assign(note=cells)).clusters["name"]
    assert names[1] == "note often mentions “refund”"


def test_a_reason_names_the_word_that_matters_whether_it_is_there_or_not():
    cells, wanted, _ = reviews(rng := np.random.default_rng(0))
    table = pd.DataFrame({"note": cells, "sent": stamps(rng)[0], "y": wanted})
    report = crsom.map_table(table, "y")
    for among, words in (wanted, "note mentions refund"), (~wanted, "note does not mention refund"):
        rows = table.index[among][:10]
        assert {report.explain(row).loc["note", "reason"] for row in rows} == {words}
    assert report.explain(0).loc["sent", "selected"] == table["sent"][0]


def test_a_count_is_no_code_for_having_an_uneven_effect():
    rng = np.random.default_rng(0)
    calls = rng.poisson(12, 4_000)
    y = 0.3 * (calls % 2) + rng.normal(size=4_000)
    model = crsom.MapRegressor(epochs=1, random_state=0).fit(pd.DataFrame({"calls": calls}), y)
    assert not model.encoding_.derived
