"""What the page's map draws, and that its key, caption, names and tooltips say the same."""

import re
import warnings
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

import crsom


@pytest.fixture
def shop_page(show, shop):
    return show(shop[1].to_html())


def test_every_colouring_draws_something_different(page):
    names = page.locator("#layer option").all_text_contents()
    assert {"Class", "Prediction", "Error", "Confidence", "Novelty", "U-matrix", "length"} < set(
        names
    )
    drawings = set()
    for index in range(len(names)):
        page.select_option("#layer", index=index)
        drawings.add(page.drawing())
    assert len(drawings) == len(names)


def test_the_formation_plays_pauses_and_ends_on_the_finished_map(page):
    finished = page.drawing()
    page.click("#play")
    page.wait_for_function("() => store.state.frame > 0")
    page.click("text=Pause")
    assert page.drawing() != finished
    page.locator("#formation input").press("End")
    assert page.evaluate("store.state.frame") is None


def test_a_snapshot_has_its_own_key_caption_controls_and_tooltips(page):
    def captions():
        return page.texts("#legend, #caption, #layer :checked, #split [aria-pressed=true]")

    classes = page.texts("#legend")
    page.click("#split >> text=Training")
    page.select_option("#layer", label="length")
    before = captions()
    page.click("#play")
    page.click("text=Pause")
    page.locator("#formation input").fill("1")
    layer, split, key, caption = captions()
    assert [layer, split, key] == ["Class", "Held-out", *classes]
    assert re.match(r"The map \d+% of the way through training. .* the 150 held-out rows", caption)

    page.mouse.move(*page.dot(4))
    expect(page.locator("#tooltip")).to_contain_text("case-4 · held-out")
    assert "predicted" not in page.pairs("#tooltip")
    page.locator("#formation input").press("End")
    assert captions() == before


def test_a_ramps_end_says_so_only_if_values_lie_beyond_it(shop_page):
    shop_page.select_option("#layer", label="price")
    expect(shop_page.locator(".ramp span").last).to_have_text(re.compile(r"^\d+ or more$"))
    shop_page.select_option("#layer", label="year")
    assert shop_page.texts(".ramp span") == ["1985", "1989"]


def test_empty_cells_are_keyed_only_where_some_are_drawn(shop_page):
    shop_page.select_option("#layer", label="rating")
    expect(shop_page.locator("#legend")).to_contain_text("missing")
    shop_page.select_option("#layer", label="seats")
    expect(shop_page.locator("#legend")).not_to_contain_text("missing")


def test_levels_beyond_the_palette_share_one_look_of_their_own(shop_page):
    shop_page.select_option("#layer", label="store")
    expect(shop_page.get_by_text("and 20 more")).to_be_in_viewport()
    marks = shop_page.locator("#legend path").evaluate_all("(all) => all.map((p) => p.outerHTML)")
    assert len(set(marks)) == len(marks) == 71
    styles = shop_page.evaluate("store.state.scene.dots.series.styles.map(String)")
    assert (len(styles), len(set(styles))) == (90, 71)


def test_a_layer_without_dots_captions_the_selected_ones(page):
    page.select_option("#layer", label="Hits")
    expect(page.locator("#caption")).not_to_contain_text("dots")
    page.fill("#search", "owner 39")
    expect(page.locator("#caption")).to_contain_text("The dots are the 11 selected rows.")


def test_hovering_shows_a_rows_values(page, table):
    page.mouse.move(*page.dot(4))
    for text in ["case-4 ·", "@owner 4", f"{table[0]['length'].iloc[4]:.6g}"]:
        expect(page.locator("#tooltip")).to_contain_text(text)


def test_a_tooltip_gives_the_most_relevant_cells_and_counts_the_rest(shop_page, shop):
    X, report = shop
    shop_page.mouse.move(*shop_page.dot(0))
    assert shop_page.texts("#tooltip dl:last-of-type dt") == report.relevance.index[:10].tolist()
    expect(shop_page.locator("#tooltip")).to_contain_text(f"and {X.shape[1] - 10} more columns")
    for column in ["price", "year", "postcode"]:
        shop_page.select_option("#layer", label=column)
        assert shop_page.pairs("#tooltip")[column] == str(X[column][0])


def test_a_categorys_small_map_is_the_share_of_its_most_telling_level(shop_page):
    expect(shop_page.locator("#relevance [title=plan]")).to_contain_text("plan = a")
    shares = shop_page.evaluate(
        "[...store.data.columns.find(({ name }) => name === 'plan').summary.values]"
    )
    assert np.nanmax(shares) - np.nanmin(shares) > 0.5


def test_one_wild_target_leaves_the_other_dots_their_colours(show, table):
    X, y = table[0], table[0]["length"] * 10
    wild = y.mask(y.index.isin(["case-7", "case-300"]), 1e7)
    model = crsom.MapRegressor(grid=(5, 5), epochs=20, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        page = show(crsom.explore(model.fit(X[150:], wild[150:]), X[:150], wild[:150]).to_html())
    low, high = page.evaluate("store.state.scene.dots.series.range")
    assert high - low < 2 * np.ptp(y)
    expect(page.locator(".ramp span").last).to_contain_text("or more")


def test_two_classes_that_begin_alike_are_told_apart_on_a_phone(show, shop):
    page = show(shop[1].to_html(), phone=True)
    page.settle()
    names = page.texts("#legend button")
    assert [re.findall("left|stayed", name) for name in names] == [["left"], ["stayed"]]
    labels = page.evaluate("map.labels.map((label) => label.text)")
    assert len(labels) > 1
    assert all(names[1] in label for label in labels)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_names_at_the_edge_of_a_small_screen_are_whole_and_apart(show):
    code = np.arange(360) % 12
    X = np.eye(12)[code] + np.random.default_rng(0).normal(0, 0.1, (360, 12))
    y = np.array([f"Department of {'ab'[k % 2]} long and winding name {k // 2}" for k in code])
    model = crsom.SRRBFClassifier(grid=(24, 24), epochs=3, random_state=0).fit(X[60:], y[60:])
    page = show(crsom.explore(model, X[:60], y[:60]).to_html(), phone=True)
    page.click("#territories >> text=Show more")
    for place in [
        "#legend button",
        "#territories b",
        ".matrix .across",
        ".matrix .down:not(.axis)",
    ]:
        assert len(set(page.locator(place).all_inner_texts())) == 12
    assert max(map(len, page.texts("#legend button"))) <= 24
    page.settle()
    labels, width, height = page.evaluate("[map.labels, map.view.width, map.view.height]")
    assert len({label["text"] for label in labels}) == 12
    for label in labels:
        assert label["width"] / 2 <= label["x"] <= width - label["width"] / 2
        assert label["height"] / 2 <= label["y"] <= height - label["height"] / 2
    for one, other in combinations(labels, 2):
        assert any(
            2 * abs(one[axis] - other[axis]) >= one[side] + other[side]
            for axis, side in [("x", "width"), ("y", "height")]
        )
