"""Causes, reasons and the threshold on the page, each against what Python says."""

import copy
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from playwright.sync_api import expect

import crsom

CAUSES = ["support_calls", "days_since_login", "bill"]


@pytest.fixture(scope="module")
def html(churn_html):
    return churn_html


def number(text):
    return float(re.sub("[,%<>]", "", text).replace("−", "-"))


def bars(page, panel="#selection"):
    """Each line of a waterfall: its name, its amount, and its left and right ends."""
    lines = page.locator(f"{panel} .step").evaluate_all(
        """(steps) => steps.map(({ children: [name, lane, amount] }) => {
          const { left, width } = lane.firstChild.style;
          const ends = [parseFloat(left), parseFloat(left) + parseFloat(width || 0)];
          return [name.firstChild.textContent, amount.textContent, ...ends];
        })"""
    )
    shown = pd.DataFrame(lines, columns=["name", "amount", "left", "right"]).set_index("name")
    return shown.assign(amount=shown["amount"].map(number))


def test_the_first_screen_gives_the_verdict_and_each_cause_with_its_size_and_outcome(page, churn):
    entries = page.locator("#clusters .entry")
    listed = churn.clusters.loc[map(int, page.texts("#clusters .badge"))]
    assert sorted(listed.index) == churn.clusters.index.tolist()
    assert listed["outcome"].iloc[0] > 0.5 > listed["outcome"].iloc[-1]
    for entry, (_, cluster) in zip(entries.all(), listed.iterrows(), strict=True):
        expect(entry).to_contain_text(cluster["name"])
        expect(entry).to_contain_text(f"{cluster['rows']} rows")
        share = number(entry.locator(".result").inner_text().removesuffix(" yes"))
        assert share == pytest.approx(100 * cluster["outcome"], abs=0.5)
    for part in ["#verdict", "#clusters", "#frame"]:
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.settle()
    on_map = " ".join(page.evaluate("map.labels.flatMap(({ lines }) => lines)"))
    assert all(cause in on_map for cause in CAUSES)
    ground = page.evaluate("[...store.state.scene.ground.values]")
    np.testing.assert_allclose(ground, churn.model.unit_proba_[:, 1], atol=1e-3)


def test_a_cluster_shows_its_rows_rule_and_mean_contributions(page, churn, subscribers):
    X, _, model = subscribers
    chosen = int(page.inner_text("#clusters .badge"))
    page.press("#clusters .entry", "Enter")
    rows = churn.rows.index[churn.rows["cluster"] == chosen]
    assert page.selected() == rows.tolist()
    assert page.inner_text("#selection .query") == churn.clusters["rule"][chosen]
    expected = 100 * model.contributions(X.loc[rows], towards="yes").mean()
    shown = bars(page)["amount"].loc[lambda amounts: amounts.index.isin(X.columns)]
    assert shown.index[0] == expected.idxmax()
    np.testing.assert_allclose(shown, expected[shown.index], atol=0.3)
    expect(page.locator(".difference").first).to_contain_text(expected.idxmax())
    expect(page.locator(".difference").first).not_to_contain_class("faint")


@pytest.mark.parametrize("end", ["idxmin", "idxmax"])
def test_a_rows_bars_run_from_the_base_value_to_its_risk(page, churn, subscribers, end):
    X, _, model = subscribers
    row = churn.probabilities["yes"].agg(end)
    page.fill("#search", row)
    expected = 100 * model.contributions(X.loc[[row]], towards="yes").iloc[0]
    shown = bars(page)
    (_, base), *steps, (_, risk) = shown.iterrows()
    assert base["amount"] == pytest.approx(100 * model.base_value_[1], abs=0.5)
    assert risk["amount"] == pytest.approx(100 * churn.probabilities["yes"][row], abs=1)
    named = shown["amount"][shown.index.isin(X.columns)]
    np.testing.assert_allclose(named, expected[named.index], atol=0.15)
    assert abs(named.iloc[0]) == pytest.approx(expected.abs().max(), abs=0.15)
    level = base["left"]
    for _, step in steps:
        start, stop = (step["left"], step["right"])[:: 1 if step["amount"] > 0 else -1]
        assert start == pytest.approx(level, abs=1)
        level = stop
    assert level == pytest.approx(risk["left"], abs=1)


def test_the_slider_moves_the_border_and_counts_as_python_does(page, churn, subscribers):
    risk, left = churn.probabilities["yes"], subscribers[1] == "yes"
    drawings = set()
    for threshold in (0.5, 0.05, 0.7):
        page.locator("#threshold input").fill(str(threshold))
        flagged = risk >= threshold
        groups = [flagged, flagged & left, ~flagged & left, flagged & ~left]
        assert list(map(number, page.texts(".tallies b"))) == [mask.sum() for mask in groups]
        border = page.evaluate("[...store.state.scene.borders.at(-1).owner]")
        assert border == (churn.model.unit_proba_[:, 1] >= threshold).tolist()
        expect(page.locator("#legend")).to_contain_text(f"threshold {threshold:.0%}")
        drawings.add(page.drawing())
    assert len(drawings) == 3
    page.click(".tallies >> text=missed")
    assert page.selected() == risk.index[left & (risk < 0.7)].tolist()
    page.click("#selection >> text=Against nearest")
    beyond = churn.model.unit_proba_[churn.rows["unit"], 1] >= 0.7
    others = beyond & ~(left & (risk < 0.7))
    expect(page.locator("#selection")).to_contain_text(f"{others.sum()} rows in that territory")
    page.press("#threshold input", "ArrowLeft")
    assert page.selected() == risk.index[left & (risk < 0.69)].tolist()
    page.click("text=Back to 50%")
    assert page.selected() == risk.index[left & (risk < 0.5)].tolist()


def test_a_finger_moves_the_slider_and_chooses_a_cluster(show, html, churn):
    phone = show(html, phone=True)
    expect(phone.locator("#clusters")).to_be_in_viewport(ratio=1)
    phone.tap("#threshold input", position={"x": 60, "y": 12})
    threshold = phone.evaluate("store.state.threshold")
    assert 0.1 < threshold < 0.3
    assert number(phone.inner_text(".tallies b")) == (churn.probabilities["yes"] >= threshold).sum()
    phone.tap("#clusters .entry")
    expect(phone.locator("#selection .rule")).to_be_in_viewport()
    expect(phone.locator("#frame")).to_be_in_viewport(ratio=0.99)


def test_a_threshold_that_flags_nobody_offers_a_lower_one(show, subscribers):
    X, y, model = subscribers
    report = crsom.explore(copy.deepcopy(model).set_params(threshold=0.999), X, y)
    page = show(report.to_html())
    assert page.inner_text(".tallies b") == "0"
    page.click("text=Flag the likeliest tenth")
    assert 80 <= number(page.inner_text(".tallies b")) < 100
    expect(page.get_by_text("Flag the likeliest tenth")).to_be_hidden()


def test_a_columns_effect_is_its_contribution_against_its_value(page, subscribers):
    X, _, model = subscribers
    parts = model.contributions(X, towards="yes")
    page.select_option("#effect select", "days_since_login")
    path = "".join(dots.get_attribute("d") for dots in page.locator("#effect .dots").all())
    x, y = np.array(sorted(map(tuple, np.array(re.findall(r"M(\S+) (\S+?)h0", path), float)))).T
    days = X["days_since_login"]
    drawn = days <= np.sort(days)[len(x) - 1]
    assert drawn.mean() > 0.99
    across, down = np.array(
        sorted(zip(days[drawn], -parts["days_since_login"][drawn], strict=True))
    ).T
    assert np.corrcoef(x, across)[0, 1] > 0.999
    assert np.corrcoef(y, down)[0, 1] > 0.999
    page.select_option("#layer", label="contract")  # the view follows the map
    # The bars are split by the column that the contract interacts with.
    groups, shown = page.texts("#effect .group"), bars(page, "#effect")["amount"]
    assert len(groups) == 2
    for at, group in enumerate(groups):
        rows = X.query(group.replace("≥", ">=")).index
        expected = 100 * parts["contract"][rows].groupby(X["contract"]).mean()
        np.testing.assert_allclose(shown[3 * at : 3 * at + 3][expected.index], expected, atol=0.15)


def test_weighted_outputs_are_never_called_risks(show, subscribers):
    X, y, _ = subscribers
    model = crsom.MapClassifier(grid=(5, 5), epochs=10, class_weight="balanced", random_state=0)
    report = crsom.explore(model.fit(X[200:], y[200:]), X[:200])
    page = show(report.to_html())
    page.click("#clusters .entry")
    for part in ["#legend", "#caption", "#clusters", "#threshold", "#selection"]:
        expect(page.locator(part)).to_contain_text("weighted score")
    assert not re.search(r"\brisk\b|probability of", page.inner_text("main"), re.IGNORECASE)
    for kind, row in [("territories", {}), ("reasons", {"row": X.index[0]})]:
        figure = report.plot(kind, ax=Figure().subplots(), **row).figure
        words = " ".join(text.get_text() for text in figure.findobj(Text))
        assert "weighted score of" in words
        assert "risk" not in words


def test_dates_words_and_levels_are_shown_by_what_acts(show):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, 600), "D")
    jobs = rng.choice(["leaking roof", "broken window", "blocked drain"], 600)
    X = pd.DataFrame({"opened": days, "site": rng.choice(list("abc"), 600, p=[0.5, 0.42, 0.08])})
    X["note"] = [f"call about {job} in flat {rng.integers(10, 90)}" for job in jobs]
    y = 300 * (days.day_of_week == 6) + 400 * (jobs == "leaking roof") + 400 * (X["site"] == "c")
    y = (y + rng.normal(0, 20, 600)).rename("cost")
    model = crsom.MapRegressor(grid=(6, 6), epochs=20, random_state=0).fit(X[200:], y[200:])
    report = crsom.explore(model, X[:200], y[:200], train=(X[200:], y[200:]))
    page = show(report.to_html())
    expect(page.locator("#relevance [title=site]")).to_contain_text("site = c")
    page.select_option("#effect select", "note")
    assert not any(re.search(r"\d", name) for name in bars(page, "#effect").index)
    page.select_option("#effect select", "opened")
    shown = bars(page, "#effect")["amount"]
    assert shown["Sunday"] - shown["Monday":"Saturday"].max() > 200
    sunday = int(np.flatnonzero(days.day_of_week == 6)[0])
    page.fill("#search", str(sunday))
    expect(page.locator("#selection .waterfall")).to_contain_text(f"Sunday, {days[sunday].date()}")
    page.choose(np.flatnonzero(days.day_of_week == 6))
    expect(page.locator(".difference").first).to_contain_text("opened: Sunday")
    expect(page.locator(".difference:has-text('site')")).to_contain_class("faint")
    fair = report.rows["predicted"][200:]
    apart = (fair - model.predict(X[200:])).nlargest(2).index
    page.choose(apart)
    ends_at = page.inner_text("#selection .waterfall").split()[-1]
    assert number(ends_at) == pytest.approx(fair[apart].mean(), abs=1)


def test_a_spectrums_relevance_peaks_at_the_telling_wavelength(show):
    rng, waves = np.random.default_rng(0), np.arange(900, 1300, 10)
    heights = rng.normal(size=(300, 4))
    peaks = np.exp(-(((waves - np.c_[[950, 1050, 1150, 1250]]) / 40) ** 2))
    X = pd.DataFrame(heights @ peaks + rng.normal(0, 0.02, (300, 40)), columns=waves.astype(str))
    y = pd.Series(heights[:, 2], name="fat")
    model = crsom.MapRegressor(grid=(5, 5), epochs=20, random_state=0).fit(X[100:], y[100:])
    page = show(crsom.explore(model, X[:100], y[:100]).to_html())
    area = page.locator("#relevance .area").first
    points = re.findall(r"(-?[\d.]+) (-?[\d.]+)", area.get_attribute("d"))
    x, y = np.array(points, float).T
    assert np.interp(x[y.argmin()], [x.min(), x.max()], [900, 1290]) == pytest.approx(1150, abs=40)
    box = area.bounding_box()
    area.click(position={"x": box["width"] * 25 / 39, "y": box["height"] - 2}, force=True)
    expect(page.locator("#layer")).to_have_value("1150")
    page.fill("#search", "3")
    expect(page.get_by_role("img", name="The contribution of each band")).to_be_visible()


def test_the_verdict_names_the_pair_that_is_confused_most(show):
    y = np.array(["ash", "beech", "cedar", "elm", "fir"])[np.arange(500) % 5]
    centres = {"ash": 0, "beech": 6, "cedar": 12, "elm": 6.5, "fir": 18}
    X = pd.DataFrame(
        {"girth": pd.Series(y).map(centres) + np.random.default_rng(0).normal(size=500)}
    )
    model = crsom.MapClassifier(grid=(5, 5), epochs=20, random_state=0).fit(X[200:], y[200:])
    page = show(crsom.explore(model, X[:200], y[:200]).to_html())
    expect(page.locator("#detail")).to_contain_text("confuses 'beech' and 'elm'")


def test_texts_are_described_by_the_words_that_they_have(show):
    topics = {"money": "refund invoice card fee price", "post": "parcel late courier lost van"}
    topics["access"] = "password locked login email code"
    rng = np.random.default_rng(0)
    y = rng.choice(list(topics), 600)
    filler = ["hello", "thanks", "today", "again", "please", "help", "team", "urgent", "really"]
    words = [[*rng.choice(filler, 6), rng.choice(topics[topic].split())] for topic in y]
    X = pd.DataFrame({"message": [" ".join(row) for row in words]})
    model = crsom.MapClassifier(grid=(6, 6), epochs=20, random_state=0).fit(X[200:], y[200:])
    page = show(crsom.explore(model, X[:200], y[:200]).to_html())
    assert not any("does not mention" in name for name in page.texts("#clusters .entry b"))
    page.click("#clusters .entry:has-text('post')")
    assert (
        set()
        < set(re.findall("“(.*?)”", page.inner_text("#selection .step b")))
        <= set(topics["post"].split())
    )


def test_a_page_of_new_rows_leads_with_the_changed_columns(show, subscribers):
    X, _, model = subscribers
    report = crsom.explore(model, X[:300].assign(support_calls=np.nan, age=X["age"] + 30))
    page = show(report.to_html())
    assert page.texts("#changes b") == report.changed_columns.index.tolist()
    assert page.texts("#changes b") == ["support_calls", "age"]
    expect(page.locator("#verdict")).to_contain_text("support_calls")
    expect(page.locator("#findings > :visible").first).to_have_id("changes")
    expect(page.locator("#changes .entry").first).to_contain_text("unfit to predict from")
    page.click("#changes >> text=age")
    expect(page.locator("#layer")).to_have_value("age")
