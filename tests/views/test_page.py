"""The page as a whole, in a real browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import crsom
from crsom.views import extract


def test_it_opens_on_the_verdict_and_held_out_rows_with_training_rows_a_toggle(page, report):
    assert " ".join(page.texts("h1, #lede, #detail")) == report.verdict
    expect(page.locator("#scores")).to_contain_text("Linear model")
    expect(page.locator("#holds")).to_contain_text("holds the table's rows")
    expect(page.locator("#caption")).to_contain_text("150 held-out rows")
    before = page.drawing()
    page.click("#split >> text=Training")
    expect(page.locator("#caption")).to_contain_text("250 training rows")
    assert page.drawing() != before


def test_users_text_stays_text(page, table):
    markup = table[1].iloc[0]
    page.click("#legend button >> nth=1")
    assert page.title() == markup
    for panel in ["title", "territories", "selection", "about"]:
        assert markup in page.locator(f"#{panel}").text_content()
    for shortened in ["legend", "relevance", "confusion"]:
        expect(
            page.locator(f"#{shortened}").get_by_title(markup, exact=True).first
        ).to_contain_text(markup[:12])
    assert page.locator("img").count() == 0


def test_its_policy_runs_its_own_script_and_no_other(browser, html):
    policy = re.search(r'Content-Security-Policy" content="([^"]*)', html)[1]
    assert "default-src 'none'" in policy
    assert re.search(r"script-src 'sha256-[^' ]+';", policy)
    with browser.new_page() as tab:
        tab.set_content(html.replace("</body>", "<script>window.stray = true</script></body>"))
        expect(tab.locator("#legend button")).to_have_count(3)
        assert tab.evaluate("window.stray") is None


def test_it_fits_a_phone_and_follows_or_overrides_the_dark_scheme(show, html):
    page = show(html, phone=True, scheme="dark")
    page.click("#territories .entry")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("store.state.colours.dark")
    dark = page.drawing()
    page.click("#theme")
    assert page.evaluate("store.state.colours.paper") == [255, 255, 255]
    assert page.drawing() != dark


def test_a_page_of_aggregates_still_describes_its_units(show, report):
    page = show(report.to_html(rows=False))
    unit = report.units["hits"].idxmax()
    page.mouse.click(*page.spot(*report.units.loc[unit, ["map_x", "map_y"]]))
    expect(page.locator("#selection h2")).to_have_text(
        f"Unit {unit} · {report.units['hits'].max()} rows"
    )
    page.select_option("#layer", label="=1+1")
    page.click("#play")
    for absent in ["#search", "#download", "#suspects"]:
        expect(page.locator(absent)).to_be_hidden()


def test_a_page_of_aggregates_has_no_empty_panel_and_no_dead_button(show, values):
    page, lengths = show(values.to_html(rows=False)), []
    for number in values.clusters["outcome"].agg(["idxmin", "idxmax"]):
        page.click(f"#clusters .badge:text-is('{number}')")
        lengths.append(float(page.pairs("#selection")["length"]))
        assert lengths[-1] == pytest.approx(values.clusters["outcome"][number] / 10, abs=0.01)
        (predicted,) = page.texts("#selection :is(.step, dt):has-text('predicted')")
        assert float(predicted.removeprefix("predicted length")) == pytest.approx(
            10 * lengths[-1], abs=3
        )
    assert abs(lengths[0] - lengths[1]) > 2
    expect(page.locator("#confusion button")).to_have_count(0)


def test_rows_and_units_show_as_pictures(show, pictures):
    page = show(pictures.to_html())
    before = page.drawing()
    page.select_option("#layer", label="Pictures")
    assert page.drawing() != before
    page.fill("#search", "0")
    ink = page.locator("#selection > .picture").evaluate(
        "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, 6, 4).data]"
    )[3::4]
    assert min(ink[:12]) > max(ink[12:])


def test_values_clusters_and_new_rows_get_fitting_views(show, table, values):
    X, y = table
    som = crsom.SOM(grid=(5, 5), clusters=3, random_state=0).fit(X)
    for report, words in [
        (values, ["How close are the predictions?"]),
        (crsom.explore(som, X, y), ["How do the clusters match the labels?"]),
        (crsom.explore(values.model, X[:150]), ["Drift", "makes length high", "150 new rows"]),
        (crsom.explore(som, X[:150]), ["Drift", "150 new rows"]),
    ]:
        page = show(report.to_html())
        page.click("#clusters .entry")
        expect(page.locator(".difference").first).to_be_visible()
        text = page.inner_text("body")
        assert all(phrase in text for phrase in words)
        if "Drift" in words:
            assert not re.search("held-out|target|without labels", text, re.IGNORECASE)


def test_an_ignored_column_is_listed_once(table):
    X, y = table[0].assign(same=1), table[1]
    with pytest.warns(crsom.DataWarning, match="Left out"):
        model = crsom.SOM(grid=(3, 3), epochs=1).fit(X)
    for notes in [[], ["Left out of the model: 'same' (constant)."]]:
        listed = re.findall("<li>(.*?)</li>", crsom.explore(model, X, y, notes=notes).to_html())
        assert sum("(constant)" in note for note in listed) == 1


def test_a_notebook_shows_it_inline(show, report):
    frame = show(report._repr_html_()).frame_locator("iframe")
    frame.locator("#territories .entry").first.click()
    expect(frame.locator("#selection")).to_be_visible()


def test_a_long_table_keeps_its_cells_whole_and_owns_up_to_its_sample(show, monkeypatch):
    monkeypatch.setattr(extract, "_BYTE_BUDGET", 950_000)  # a tenth, for a tenth of the rows
    X = np.random.default_rng(0).normal(size=(10_000, 20))
    som = crsom.SOM(grid=(6, 6), epochs=1, random_state=0).fit(X[:2000])
    short = show(crsom.explore(som, X.round(3)).to_html())
    expect(short.locator("#caption")).to_contain_text("The dots are the 10,000 new rows")

    # Sixteen digits a cell cannot fit, however they are packed.
    html = crsom.explore(som, X).to_html()
    assert 0.8e6 < len(re.search(r'octet-stream">([^<]*)', html)[1]) < 1e6
    page = show(html)
    ids, cells = page.evaluate(
        "[store.data.rows.id, store.data.columns[3]].map(({ values }) => [...values])"
    )
    assert cells == X[ids, 3].tolist()
    expect(page.locator("#caption")).to_contain_text(f"a sample of {len(ids):,} of the 10,000")
    expect(page.locator("#about")).to_contain_text("downloads hold only the sample")

    page.fill("#search", str(min(set(range(100)) - set(ids))))
    assert page.selected() == []
    expect(page.locator("#selection")).to_contain_text(f"a sample, {len(ids):,} of 10,000 rows")
    page.fill("#search", str(ids[20]))
    assert page.selected() == [ids[20]]
    expect(page.locator("#selection")).not_to_contain_text("sample")
