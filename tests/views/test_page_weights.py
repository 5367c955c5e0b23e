"""Ranges, weights, rates and survival on the screen, worked out again from the table."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect
from scipy.stats import CensoredData, ecdf

import crsom
from tests.views.test_page_truth import agrees

HELD_OUT, SOME = 500, np.arange(60)


@pytest.fixture(scope="module")
def patients():
    rng, count = np.random.default_rng(0), 1_300
    table = pd.DataFrame({"age": rng.integers(20, 80, count), "sex": rng.choice(["f", "m"], count)})
    hazard = 0.1 * np.where(table["age"] > 60, 4, 1) * np.where(table["sex"] == "m", 2, 1)
    lifetime, followed = rng.exponential(1 / hazard), rng.uniform(1, 8, count)
    table["years"] = np.minimum(lifetime, followed).round(3) + 0.001
    table["death"], table["visits"] = (
        (lifetime < followed) * 1,
        rng.poisson(hazard * table["years"]),
    )
    table["cost"] = (10 * hazard + rng.normal(size=count)).round(2)
    return table.assign(w=(rng.exponential(size=count) * (1 - 0.7 * table["death"])).round(3))


def explored(patients, kind, target, **columns):
    """Fit on the later rows, and return the first ones with their report."""
    test, train = patients[:HELD_OUT], patients[HELD_OUT:]
    model = kind(grid=(6, 6), epochs=10, random_state=0)
    model.fit(train[["age", "sex"]], train[target], **{k: train[v] for k, v in columns.items()})
    arrays = {keyword: test[name] for keyword, name in columns.items()}
    return test, crsom.explore(model, test[["age", "sex"]], test[target], **arrays)


def clusters_on(page, table):
    """Choose each cluster in turn. Yields its outcome, and the rows that its rule picks."""
    outcomes = page.texts("#clusters .result")
    assert len(outcomes) > 1
    for at, outcome in enumerate(outcomes):
        page.locator("#clusters .entry").nth(at).dispatch_event("click")
        yield outcome, table.query(page.inner_text(".query"))


def test_a_row_has_its_range_and_means_are_weighted(show, patients):
    table, report = explored(patients, crsom.MapRegressor, "cost", sample_weight="w")
    page, ends = show(report.to_html()), report.model.predict_interval(table[["age", "sex"]])
    page.fill("#search", "row 7")
    shown = page.pairs("#selection")
    assert all(map(agrees, shown["90% range"].split(" to "), ends[7]))
    assert float(shown["weight"]) == table["w"][7]
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path())
    np.testing.assert_allclose(saved[["low", "high"]], ends[[7]], atol=1e-3)
    page.choose(SOME)
    some = table.iloc[SOME]
    assert agrees(page.inner_text(".outcome b"), np.average(some["cost"], weights=some["w"]))
    page.select_option("#groups select", "sex")
    head, women, _ = page.table("#groups tr", "th, td")
    is_inside, weights = table["cost"].between(*ends.T), table["w"] * (table["sex"] == "f")
    assert agrees(women[head.index("in range")], np.average(is_inside, weights=weights))


def test_shares_of_two_classes_are_by_weight_and_counts_are_of_rows(show, patients):
    patients = patients.assign(alive=1 - patients["death"])
    table, report = explored(patients, crsom.MapClassifier, "alive", sample_weight="w")
    page, weights, alive = show(report.to_html()), table["w"], table["alive"] == 1
    page.locator("#threshold input").fill("0.6")
    flagged = report.probabilities.iloc[:, 1] >= 0.6
    parts = [flagged, flagged & alive, ~flagged & alive, flagged & ~alive]
    tallies, wholes = page.table(".tallies > *", "b, .soft"), [1, alive, alive, flagged]
    for (count, share), part, among in zip(tallies, parts, wholes, strict=True):
        assert int(count) == part.sum() > 0
        assert agrees(share, (weights * part).sum() / (weights * among).sum())
    page.choose(SOME)
    count, share = re.match(r"1 (\d+) \((.*) by", page.texts("#selection [title='1']")[0]).groups()
    assert int(count) == alive[SOME].sum()
    assert agrees(share, np.average(alive[SOME], weights=weights[SOME]))


@pytest.mark.parametrize("with_rows", [True, False])
def test_a_rate_is_a_total_over_its_exposure(show, patients, with_rows):
    table, report = explored(patients, crsom.MapRegressor, "visits", exposure="years")
    page, predicted = show(report.to_html(rows=with_rows)), report.rows["predicted"]
    expect(page.locator("#clusters")).to_contain_text("A rate is for one unit of exposure.")
    for outcome, rows in clusters_on(page, table):
        assert agrees(outcome, rows["visits"].sum() / rows["years"].sum())
        name, amount = page.table("#selection .total", ".name, .amount")[-1]
        assert name == "predicted rate of visits"
        expected = np.average(predicted[rows.index], weights=rows["years"])
        assert float(amount) in (round(expected, 2), round(expected, 3))
    assert not {"survival", "confusion"} & set(page.cards())
    assert not re.search("Worst misses|Error", page.inner_text("body"))
    if with_rows:
        page.click("#legend >> text=no visits")
        assert page.selected() == table.index[table["visits"] == 0].tolist()
        page.choose(SOME)
        rate = table["visits"][SOME].sum() / table["years"][SOME].sum()
        assert agrees(page.inner_text(".outcome b"), rate)
        page.fill("#search", f"row {(row := table['visits'].idxmax())}")
        shown = page.pairs("#selection")
        assert agrees(shown["actual visits"], table["visits"][row])
        assert agrees(shown["exposure"], table["years"][row])
        assert agrees(shown["predicted rate"], predicted[row])
        key = report.plot(ax=Figure().subplots()).get_legend().get_texts()
        assert [text.get_text() for text in key] == ["no visits", "visits"]


@pytest.mark.parametrize("with_rows", [True, False])
def test_each_cluster_has_its_kaplan_meier_curve(show, patients, with_rows):
    table, report = explored(patients, crsom.MapRegressor, "death", duration="years")
    page = show(report.to_html(rows=with_rows), phone=not with_rows)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    times, *lines, overall = page.table("#survival tr", ".number")
    groups = [rows for _, rows in clusters_on(page, table)]
    for line, rows in zip([*lines, overall], [*groups, table], strict=True):
        curve = ecdf(CensoredData.right_censored(rows["years"], rows["death"] == 0)).sf
        for time, share in zip(map(float, times), line, strict=True):
            is_followed = (rows["years"] >= time).sum() >= 5
            assert agrees(share, curve.evaluate(time)) if is_followed else share == "–"
    assert len(times) > 1
    # The last cluster is still chosen. Its curve is picked out, and is drawn as Python has it.
    expect(page.locator("#survival .line.faded")).to_have_count(len(groups) - 1)
    path = page.get_attribute("#selection .chart .line:not(.faded)", "d")
    heights = np.array(re.findall(r"[ V]([\d.]+)", path), float)
    curve = report.survival[report.rows["cluster"][groups[-1].index[0]]].dropna()
    assert np.corrcoef(heights, curve)[0, 1] < -0.999


def test_small_rates_are_shown_for_a_round_amount_of_time(show, patients):
    patients = patients.assign(days=365 * patients["years"])
    table, report = explored(patients, crsom.MapRegressor, "death", duration="days")
    page, predicted = show(report.to_html()), 10_000 * report.rows["predicted"]
    expect(page.locator("#clusters")).to_contain_text("A rate is for 10,000 units of duration.")
    for outcome, rows in clusters_on(page, table):
        assert outcome.endswith(" per 10,000")
        assert agrees(outcome, 10_000 * rows["death"].sum() / rows["days"].sum())
    page.fill("#search", "row 7")
    assert agrees(page.pairs("#selection")["predicted rate"], predicted[7])
    base, *bars, end = page.texts("#selection .step .amount")
    steps = [float(text.split()[0].replace("−", "-")) for text in (base, *bars)]
    assert agrees(end, predicted[7])
    assert sum(steps) == pytest.approx(predicted[7], abs=0.2)
    last = report.plot("reasons", row=7, ax=Figure().subplots()).patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(predicted[7], rel=1e-3)
    # Tables stay in the unit that `predict` gives.
    totals = table.groupby(report.rows["cluster"])[["death", "days"]].sum()
    np.testing.assert_allclose(report.clusters["outcome"], totals["death"] / totals["days"], 1e-3)
