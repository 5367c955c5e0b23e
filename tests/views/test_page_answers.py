"""What the page says of interactions, changes, misses, other models, and models at chance."""

import re

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression

import crsom
from crsom.views import explanations, extract
from tests.views.test_content import unpack

SMALL = {"grid": (5, 5), "epochs": 15, "random_state": 0}


def test_an_effect_is_split_by_the_column_that_it_interacts_with(show):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(-1, 1, 900), "age": rng.integers(20, 80, 900)})
    X["noise"], y = rng.normal(size=900), X["dose"] * np.where(X["age"] < 40, 10, -10)
    page = show(
        crsom.explore(crsom.MapRegressor(**SMALL).fit(X[300:], y[300:]), X[:300], y[:300]).to_html()
    )
    page.click("#relevance .chips button")
    page.select_option("#effect select", "dose")
    expect(page.locator("#effect h3")).to_have_text("Its effect depends on age")
    assert page.texts("#effect .keys span") == ["age < 40", "age ≥ 40"]
    young, old = (
        [float(y) for y in re.findall(r" ([\d.]+)", line.get_attribute("d"))]
        for line in page.locator("#effect .line").all()
    )
    assert young[0] - young[-1] > 50 < old[-1] - old[0]


def test_a_flagged_row_shows_what_would_turn_it_and_audited_columns_lead(
    show, subscribers, monkeypatch
):
    monkeypatch.setattr(explanations, "_TURNED_ROWS", 3)
    X, y, model = subscribers
    X = X[:300].assign(region=np.resize(["north", "south"], 300))
    report = crsom.explore(model, X, y[:300], vary=["days_since_login"], audit=["region"])
    page, flagged = show(report.to_html()), report.rows.index[report.rows["predicted"] == "yes"]
    assert page.texts("#groups option")[:2] == ["region", "cluster"]
    assert page.texts("#groups td.name") == ["north", "south"]
    days = X["days_since_login"]
    turned = model.counterfactuals(X.loc[flagged[:3]], vary=[days.name])[days.name]
    assert len(turned)
    for row in flagged[:3]:
        page.fill("#search", row)
        change = row in turned and f"{days.name} {days[row]} → {turned[row]}"
        expect(page.locator(".turn")).to_have_text(change or "no such change turns it")
    page.fill("#search", flagged[3])
    expect(page.locator("#selection")).to_contain_text("for only 3 rows")
    page.fill("#search", report.probabilities["yes"].idxmin())
    expect(page.locator("#selection")).not_to_contain_text("What would change")


def test_a_regressions_worst_misses_can_be_sorted(show, values):
    page, rows = show(values.to_html()), values.rows
    misses = (rows["predicted"] - rows["label"]).abs().nlargest(100)
    worst, listed = misses.index, page.texts("#suspects tbody button")
    np.testing.assert_allclose(misses[listed], misses[: len(listed)], rtol=1e-3)
    for end in ("idxmax", "idxmin"):
        page.click("#suspects th >> text=length")
        assert page.inner_text("#suspects tbody button") == rows["label"][worst].agg(end)


def test_a_foreign_model_is_named_and_its_training_rows_are_not_scored(show):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)).round(2), columns=["debt", "age", "term"])
    y = pd.Series(np.where(X["debt"] + rng.normal(0, 0.5, 600) > 0.8, "bad", "good"), name="status")
    model = LogisticRegression().fit(X[200:], y[200:])
    report = crsom.explore(model, X[:200], y[:200], train=(X[200:], y[200:]), budget=50_000)
    page = show(report.to_html())
    assert re.match("LogisticRegression predicts status .* on 200 rows", page.inner_text("h1"))
    assert not re.search(
        r"\b(?:the|this) map\b", page.inner_text("header") + page.inner_text("#accuracy"), re.I
    )
    assert sum(int(line[1]) for line in page.table("#groups tbody tr", "td")) <= 200
    page.click("#split >> text=Training")
    expect(page.locator("#caption")).to_contain_text("training rows flatter LogisticRegression")
    assert "budget of about 50,000" in report.to_html(rows=False)


def test_new_rows_through_a_model_that_was_at_chance_get_a_flat_map(show):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 4)), pd.Series(rng.choice(["no", "yes"], 900), name="lucky")
    report = crsom.explore(crsom.MapClassifier(**SMALL).fit(X[200:], y[200:]), X[:200])
    page = show(report.to_html())
    expect(page.locator("h1")).to_contain_text("no better than chance at predicting lucky")
    page.settle()
    tints = "store.state.colours.tints(store.state.scene.ground, true).map(String)"
    assert (len(set(page.evaluate(tints))), page.evaluate("map.labels")) == (1, [])
    assert page.cards() == [
        "stage",
        "clusters",
        "accuracy",
        *["suspects"] * page.is_visible("#suspects"),
        "about",
    ]


def test_too_few_rows_to_tell_are_not_called_chance(show, subscribers):
    X, y, model = subscribers
    rows = [*y.index[y == "yes"][:1], *y.index[y == "no"][:4]]
    report = crsom.explore(model, X.loc[rows], y[rows])
    page = show(report.to_html())
    expect(page.locator("h1")).to_contain_text("Too few rows")
    titles = [
        report.plot(kind, ax=Figure().subplots()).get_title("left")
        for kind in ("territories", "relevance", "roc")
    ]
    assert all("too few" in text for text in [page.inner_text("#clusters"), *titles])
    assert not re.search("at chance|than chance|beat chance", page.inner_text("body"))


def test_one_row_is_spoken_of_in_the_singular(show, subscribers):
    page = show(crsom.explore(subscribers[2], subscribers[0][:1]).to_html())
    expect(page.locator("#clusters")).to_contain_text("The one row falls into one cluster.")
    assert not re.search(r"\b1 (\w+ )?(rows|clusters)|dots are", page.inner_text("body"))


def test_a_page_without_rows_warns_of_a_leak_and_names_no_row(show):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"µg": rng.uniform(1, 9, 400), "noise": rng.normal(size=400)})
    table["cost"] = table["µg"] ** 2 + rng.normal(0, 0.1, 400)
    table.index = [f"secret {row}" for row in range(400)]
    report = crsom.map_table(table, "cost", grid=(5, 5), epochs=15)
    assert "secret" in report.clusters["rule"][0]  # pandas cannot name this column in a query
    html = report.to_html(rows=False)
    header, tables = unpack(re.search(r'octet-stream">([^<]*)', html)[1])
    assert "secret" not in html + header
    assert not np.isin(table["µg"], np.concatenate(list(map(np.ravel, tables.values())))).any()
    page = show(html)
    expect(page.locator("#doubts")).to_contain_text("may be a leak: 'µg'")
    expect(page.locator("#doubts")).to_be_in_viewport()


def test_a_sampled_page_says_beside_its_download_how_many_rows_that_has(
    show, table, model, monkeypatch
):
    monkeypatch.setattr(extract, "_PROBE_CELLS", 1)
    monkeypatch.setattr(extract, "_BYTE_BUDGET", 1)
    X, y = (pd.concat([part[:150]] * 3, ignore_index=True) for part in table)
    page = show(crsom.explore(model, X, y).to_html())
    count = page.inner_text("#confusion [data-cell='0']")
    page.click("#confusion [data-cell='0']")
    assert len(page.selected()) < int(count)
    note = page.locator(".heading:has(#download) + p")
    expect(note).to_contain_text(f"the download has {len(page.selected())} of these {count} rows")
