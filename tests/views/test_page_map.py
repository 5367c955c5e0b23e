"""The map of two classes: its colours against its legend, its names, and what fits on a screen."""

import io
import re

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

LAPTOP = {"width": 1366, "height": 657}


def names(page):
    page.settle()
    return page.evaluate("map.labels.map(({ holds, ...label }) => label)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_tile_has_the_colour_that_the_legend_gives_its_value(show, churn_html, scheme):
    page = show(churn_html, scheme=scheme)
    page.click("#unnamed")
    for layer in ["Probability", "age"]:
        page.select_option("#layer", label=layer)
        page.evaluate("store.set({ layer: { ...store.state.layer, dots: null } })")
        assert names(page) == []
        screen = 255 * imread(io.BytesIO(page.screenshot()))[..., :3]
        bar, frame = (page.locator(part).bounding_box() for part in (".ramp i", "#map"))
        values, (low, high), centres, side = page.evaluate(
            """() => {
              const { range, values } = store.state.scene.ground;
              const centres = Array.from(values, (_, unit) => map.pixelOf({ unit }));
              return [[...values], range, centres, map.view.scale];
            }"""
        )
        ends = [float(re.match(r"[\d.]+", end)[0]) for end in page.texts(".ramp span")]
        assert ends == pytest.approx(np.multiply([low, high], 100 if high <= 1 else 1), abs=0.5)
        for value, (x, y) in zip(values, centres, strict=True):
            x, y, reach = int(frame["x"] + x), int(frame["y"] + y), int(0.4 * side)
            pixels = screen[y - reach : y + reach, x - reach : x + reach].reshape(-1, 3)
            colours, counts = np.unique(pixels, axis=0, return_counts=True)
            along = np.clip(bar["width"] * (value - low) / (high - low), 1.5, bar["width"] - 2)
            keyed = screen[int(bar["y"] + bar["height"] / 2), int(bar["x"] + along)]
            assert colours[counts.argmax()] == pytest.approx(keyed, abs=8)


@pytest.mark.parametrize("phone", [False, True])
def test_a_name_is_whole_and_chooses_its_cluster(show, churn_html, churn, phone):
    page = show(churn_html, phone=phone)
    page.locator("#frame").scroll_into_view_if_needed()
    labels = names(page)
    assert sorted(label["cluster"] for label in labels) == churn.clusters.index.tolist()
    written = {label["cluster"]: " ".join(label["lines"]) for label in labels if label["lines"]}
    assert written
    assert written.items() <= churn.clusters["name"].to_dict().items()
    frame, label = page.locator("#map").bounding_box(), labels[0]
    press = page.touchscreen.tap if phone else page.mouse.click
    press(frame["x"] + label["x"], frame["y"] + label["y"])
    assert page.selected() == churn.rows.index[churn.rows["cluster"] == label["cluster"]].tolist()


def test_names_keep_off_rare_dots_and_follow_the_zoom(show, churn_html):
    page = show(churn_html)
    rare = page.evaluate(
        """() => {
          const { layer } = store.state;
          const values = layer.dots.values.map((_, row) => +(row % 45 === 0));
          store.set({ layer: { ...layer, dots: { ...layer.dots, values } } });
          return [...values.keys()].filter((row) => values[row]).map((row) => map.pixelOf({ row }));
        }"""
    )
    assert len(rare) == 18
    for label in names(page):
        gaps = 2 * np.abs(np.subtract(rare, [label["x"], label["y"]]))
        assert not (gaps < [label["width"], label["height"]]).all(axis=1).any()
    page.evaluate("map.move(8, [5, 5])")
    corner = page.evaluate("store.data.clusters.owner[0]")
    assert corner in [label["cluster"] for label in names(page)]
    far = page.evaluate("store.data.clusters.owner.at(-1)")
    page.click(f"#clusters .badge:text-is('{far:.0f}')")
    pixels = page.evaluate("[...store.state.choice.units].map((unit) => map.pixelOf({ unit }))")
    assert np.min(pixels) > 0
    assert (np.max(pixels, axis=0) < page.evaluate("[map.view.width, map.view.height]")).all()


def test_a_laptops_first_screen_has_the_verdict_the_clusters_and_the_whole_map(show, churn_html):
    page = show(churn_html, size=LAPTOP)
    for part in ["h1", "#lede", "#clusters", "#frame", "#legend", "#caption", "#tools"]:
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert not re.search(
        r"AUC|interval|\brisk", page.inner_text("header") + page.inner_text("#overview")
    )
    # The default network has no learning curve that says how its map formed.
    assert page.cards() == [
        "stage",
        "clusters",
        "threshold",
        "relevance",
        "effect",
        "profile",
        "accuracy",
        "groups",
        "suspects",
        "about",
    ]


def test_pause_stays_in_view_with_the_map_on_a_phone(show, html):
    page = show(html, phone=True)
    page.tap("#play")
    for part in ["#frame", "text=Pause"]:
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_a_probability_is_never_rounded_across_the_threshold(show, churn_html, churn):
    page, risk = show(churn_html), churn.probabilities["yes"]
    row = risk.index[(risk > 0.1) & (risk * 100 % 1).between(0.6, 0.9)][0]
    page.locator("#threshold input").fill(f"{risk[row]:.2f}")
    page.fill("#search", row)
    shown = page.pairs("#selection")
    assert (shown["predicted"], shown["probability of “yes”"]) == ("no", f"{risk[row]:.1%}")
    assert page.texts("#selection .total .amount")[-1] == f"{risk[row]:.1%}"


def test_a_unit_counts_the_rows_that_are_shown(page, report):
    counts = report.rows.groupby(["unit", "split"]).size().unstack(fill_value=0)
    unit = int((counts["training"] - counts["held-out"]).idxmax())
    page.click("#split >> text=Training")
    page.evaluate("(unit) => store.set({ pointed: { unit } })", unit)
    assert page.pairs("#tooltip")["training rows"] == str(counts["training"][unit])


def test_search_finds_a_level_or_a_word_that_the_model_reads(show, churn_html, subscribers):
    page, contract = show(churn_html), subscribers[0]["contract"]
    level = contract.iloc[0]
    page.fill("#search", level.upper())
    assert page.selected() == contract.index[contract == level].tolist()
    page.fill("#search", "year")
    assert page.selected() == contract.index[contract.str.contains("year")].tolist() != []
    expect(page.locator("#selection")).to_contain_text("Found in contract.")


def test_no_two_ticks_of_an_axis_read_the_same(show, churn_html):
    page = show(churn_html)
    for column in page.texts("#effect option"):
        page.select_option("#effect select", column)
        for anchor in ["[x='50']", ":not([x='50'])"]:
            ticks = page.texts(f"#effect text{anchor}")
            assert len(set(ticks)) == len(ticks)
