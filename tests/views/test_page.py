"""The page, driven in a real browser."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import crsom


@pytest.fixture(scope="module")
def html(report):
    return report.to_html()


@pytest.fixture
def page(show, html):
    return show(html)


def on_screen(page, x, y):
    box = page.locator("#map").bounding_box()
    x, y = page.evaluate("([x, y]) => [map.view.x(x), map.view.y(y)]", [float(x), float(y)])
    return box["x"] + x, box["y"] + y


def drag(page, *corners):
    page.mouse.move(*on_screen(page, *corners[0]))
    page.mouse.down()
    for corner in [on_screen(page, *corner) for corner in corners[1:]]:
        page.mouse.move(*corner)
    page.mouse.up()


def selected(page):
    return page.evaluate("store.selected.map((row) => exactly(store.rows.id, row))")


def drawing(page):
    return page.evaluate(
        "new Promise(requestAnimationFrame).then(() => byId('ground').toDataURL())"
    )


def held_out(report):
    return report.rows[report.rows["split"] == "held-out"]


def test_it_opens_on_the_verdict_and_held_out_rows_with_training_rows_a_toggle(page, report):
    assert " ".join(page.inner_text("#verdict").split()).endswith(report.verdict)
    expect(page.locator("#scores")).to_contain_text("Linear model")
    expect(page.locator("#holds")).to_contain_text("holds the table's rows")
    expect(page.locator("#caption")).to_contain_text("150 held-out rows")
    before = drawing(page)
    page.click("#split >> text=Training")
    expect(page.locator("#caption")).to_contain_text("250 training rows")
    assert drawing(page) != before


def test_users_text_stays_text(page, table):
    markup = table[1].iloc[0]
    page.click("#legend button >> nth=1")
    assert page.title() == markup
    for panel in ["title", "legend", "territories", "relevance", "confusion", "selection", "about"]:
        assert markup in page.locator(f"#{panel}").text_content()
    assert page.locator("img").count() == 0


def test_hovering_shows_a_rows_values(page, table):
    page.mouse.move(*on_screen(page, *page.evaluate("[store.rows.x[4], store.rows.y[4]]")))
    for text in ["case-4 ·", "@owner 4", f"{table[0]['length'].iloc[4]:.6g}"]:
        expect(page.locator("#tooltip")).to_contain_text(text)


def test_clicking_a_unit_lists_its_rows(page, report):
    rows = held_out(report)
    unit = rows["unit"].mode()[0]
    page.mouse.click(*on_screen(page, *report.units.loc[unit, ["map_x", "map_y"]]))
    assert selected(page) == rows.index[rows["unit"] == unit].tolist()
    expect(page.locator("#selection tbody tr").first).to_contain_text(selected(page)[0])
    page.click("#clear")
    expect(page.locator("#selection")).to_be_hidden()


def test_a_lasso_selects_and_explains_as_python_does(page, report):
    rows = held_out(report)
    drag(page, (-0.5, -0.5), (3.5, -0.5), (3.5, 7.5), (-0.5, 7.5))
    assert selected(page) == rows.index[rows["unit"] % 8 < 4].tolist()
    expected = report.explain(selected(page))
    found = page.evaluate(
        """() => {
          const rival = rivalOf(store, store.selected);
          const across = store.others.filter(
            (row) => store.territories.owner[store.rows.unit[row]] === rival);
          const effects = (others) => Object.fromEntries(
            contrast(store.ranked, store.selected, others).map((c) => [c.column.name, c.effect]));
          return [store.territories.names[rival], effects(store.others), effects(across)];
        }"""
    )
    assert found[0] == expected["rival"].iloc[0]
    assert found[1] == pytest.approx(expected["effect"].to_dict(), abs=0.01)
    assert found[2] == pytest.approx(expected["rival_effect"].to_dict(), abs=0.01)
    expect(page.locator(".difference").first).to_contain_text(expected.index[0])
    page.click("text=Against nearest")
    expect(page.locator(".difference").first).to_contain_text(
        expected["rival_effect"].abs().idxmax()
    )


def test_the_download_holds_exact_values_and_no_formula(page, table):
    page.click("#territories .entry")
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path(), index_col="case")
    assert saved.index.tolist() == selected(page)
    original = table[0].loc[saved.index]
    np.testing.assert_allclose(saved[["length", "$x^$"]], original[["length", "$x^$"]], 1e-12)
    assert saved["'=1+1"].tolist() == original["=1+1"].replace("=2+2", "'=2+2").tolist()
    assert saved["owner"].str.startswith("'@").all()


def test_zoom_keeps_the_pointers_place_and_then_a_drag_pans(page):
    spot = [round(at) for at in on_screen(page, 2, 2)]
    page.mouse.move(*spot)
    page.mouse.wheel(0, -200)
    page.wait_for_function("map.view.zoom > 1")
    assert on_screen(page, 2, 2) == pytest.approx(spot, abs=2)
    page.click("#zoom-in")
    there = on_screen(page, 2.5, 2.5)
    drag(page, (3, 3), (2.5, 2.5))
    assert on_screen(page, 3, 3) == pytest.approx(there, abs=2)
    page.click("#lasso")
    drag(page, (2, 2), (4, 2), (4, 4))
    expect(page.locator("#selection h2")).to_contain_text("Lasso")
    page.click("#zoom-reset")
    assert page.evaluate("map.view.zoom") == 1


def test_search_finds_an_id_exactly_and_other_text_in_part(page):
    page.fill("#search", "CASE-21")
    assert selected(page) == ["case-21"]
    page.fill("#search", "owner 39")
    assert selected(page) == ["case-39", *(f"case-39{i}" for i in range(10))]


def test_every_colouring_draws_something_different(page):
    names = page.locator("#layer option").all_text_contents()
    assert {"Class", "Prediction", "Error", "Confidence", "Novelty", "U-matrix", "length"} < set(
        names
    )
    drawings = set()
    for index in range(len(names)):
        page.select_option("#layer", index=index)
        drawings.add(drawing(page))
    assert len(drawings) == len(names)


def test_small_maps_the_confusion_table_and_suspects_lead_to_the_map(page, report, model):
    page.click("#relevance button")
    expect(page.locator("#layer")).to_have_value(report.relevance.index[0])
    rows, (first, second, _) = held_out(report), model.classes_
    page.click("#confusion [data-cell='1']")
    assert (
        selected(page)
        == rows.index[(rows["label"] == first) & (rows["predicted"] == second)].tolist()
    )
    page.click("#suspects tbody button")
    assert selected(page) == [report.rows["suspicion"].idxmax()]


def test_the_formation_plays_pauses_and_ends_on_the_finished_map(page):
    finished = drawing(page)
    page.click("#play")
    page.wait_for_function("store.state.frame > 0")
    page.click("text=Pause")
    assert drawing(page) != finished
    page.locator("#formation input").press("End")
    assert page.evaluate("store.state.frame") is None


def test_the_keyboard_alone_can_select_and_zoom(page):
    page.focus("#search")
    for key in ["Tab", "ArrowUp", "Enter", "ArrowDown", "Shift+Enter", "+"]:
        page.keyboard.press(key)
    expect(page.locator("#announcer")).to_contain_text("2 units")
    assert page.evaluate("map.view.zoom") > 1
    page.keyboard.press("Escape")
    expect(page.locator("#selection")).to_be_hidden()


def test_it_fits_a_phone_and_follows_or_overrides_the_dark_scheme(show, html):
    page = show(html, width=360, scheme="dark")
    page.click("#territories .entry")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("store.colours.dark")
    dark = drawing(page)
    page.click("#theme")
    assert page.evaluate("store.colours.paper") == [255, 255, 255]
    assert drawing(page) != dark


def test_a_page_of_aggregates_still_describes_its_units(show, report):
    page = show(report.to_html(rows=False))
    unit = report.units["hits"].idxmax()
    page.mouse.click(*on_screen(page, *report.units.loc[unit, ["map_x", "map_y"]]))
    expect(page.locator("#selection h2")).to_have_text(
        f"Unit {unit} · {report.units['hits'].max()} rows"
    )
    page.select_option("#layer", label="=1+1")
    page.click("#play")
    for absent in ["#search", "#download", "#suspects"]:
        expect(page.locator(absent)).to_be_hidden()


def test_rows_and_units_show_as_pictures(show, pictures):
    page = show(pictures.to_html())
    before = drawing(page)
    page.select_option("#layer", label="Pictures")
    assert drawing(page) != before
    page.fill("#search", "0")
    ink = page.locator("#selection > .picture").evaluate(
        "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, 6, 4).data]"
    )[3::4]
    assert min(ink[:12]) > max(ink[12:])


def test_values_clusters_and_new_rows_get_fitting_views(show, table, model):
    X, y = table
    regressor = crsom.MapRegressor(grid=(5, 5), epochs=20).fit(X[150:], X["length"][150:])
    for report, words in [
        (crsom.explore(regressor, X[:150], X["length"][:150]), "How close are the predictions?"),
        (
            crsom.explore(crsom.SOM(grid=(5, 5)).fit(X), X, y),
            "How do the clusters match the labels?",
        ),
        (crsom.explore(model, X[:150]), "Drift"),
    ]:
        page = show(report.to_html())
        page.click("#territories .entry")
        expect(page.locator("body")).to_contain_text(words)
        expect(page.locator(".difference").first).to_be_visible()


def test_a_notebook_shows_it_inline(show, report):
    frame = show(report._repr_html_()).frame_locator("iframe")
    frame.locator("#territories .entry").first.click()
    expect(frame.locator("#selection")).to_be_visible()


def test_a_long_table_makes_a_small_page_that_owns_up_to_its_sample(show):
    X = np.random.default_rng(0).normal(size=(120_000, 20))
    html = crsom.explore(crsom.SOM(grid=(6, 6), epochs=1).fit(X[:2000]), X).to_html()
    assert len(html) < 10e6
    page = show(html)
    expect(page.locator("#caption")).to_contain_text("a sample of 100,000 of the 120,000")
    expect(page.locator("#about")).to_contain_text("rounded")
    row, value = page.evaluate("[store.rows.id.values[99999], store.columns[3].values[99999]]")
    assert value == pytest.approx(X[row, 3], abs=1e-3)
