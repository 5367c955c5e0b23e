"""Working the page's map by mouse, touch and keyboard."""

import time

import pytest
from playwright.sync_api import expect


def zoom(page):
    return page.evaluate("map.view.zoom")


def swipe(page, *fingers, steps=8):
    """Moves each finger from its first place on the screen through the others, all at once."""
    screen = page.context.new_cdp_session(page.main_frame.page)

    def touch(kind, places):
        points = [{"id": at, "x": x, "y": y} for at, (x, y) in enumerate(places)]
        # The fingers rest for a second before they lift, or the page would coast on.
        when = time.time() - (kind != "touchEnd")
        event = {"type": kind, "touchPoints": points, "timestamp": when}
        screen.send("Input.dispatchTouchEvent", event)

    touch("touchStart", [path[0] for path in fingers])
    for leg in range(1, len(fingers[0])):
        for share in [step / steps for step in range(1, steps + 1)]:
            ways = [zip(path[leg - 1], path[leg], strict=True) for path in fingers]
            touch("touchMove", [[a + (b - a) * share for a, b in way] for way in ways])
    touch("touchEnd", [])
    screen.detach()
    page.settle()


def test_a_click_selects_a_dots_row_and_with_shift_its_unit(page, held_out):
    page.mouse.click(*page.dot(4))
    assert page.selected() == ["case-4"]
    neighbours = held_out.index[held_out["unit"] == held_out["unit"].iloc[4]].tolist()
    page.click("#its-unit")
    assert page.selected() == neighbours
    page.click("#clear")
    expect(page.locator("#selection")).to_be_hidden()
    page.keyboard.down("Shift")
    page.mouse.click(*page.dot(4))
    page.keyboard.up("Shift")
    assert page.selected() == neighbours


def test_a_click_between_dots_lists_the_units_rows(page, report, held_out):
    unit = held_out["unit"].mode()[0]
    page.select_option("#layer", label="Hits")
    page.mouse.click(*page.spot(*report.units.loc[unit, ["map_x", "map_y"]]))
    assert page.selected() == held_out.index[held_out["unit"] == unit].tolist()
    expect(page.locator("#selection tbody tr").first).to_contain_text(page.selected()[0])


def test_zoom_keeps_the_pointers_place_and_then_a_drag_pans(page):
    spot = [round(at) for at in page.spot(2, 2)]
    page.mouse.move(*spot)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    page.wait_for_function("() => map.view.zoom > 1")
    assert page.spot(2, 2) == pytest.approx(spot, abs=2)
    page.click("#zoom-in")
    there = page.spot(2.5, 2.5)
    page.drag((3, 3), (2.5, 2.5))
    assert page.spot(3, 3) == pytest.approx(there, abs=2)
    page.click("#lasso")
    page.drag((2, 2), (4, 2), (4, 4))
    expect(page.locator("#selection h2")).to_contain_text("Lasso")
    page.click("#zoom-reset")
    assert zoom(page) == 1


def test_the_wheel_over_the_map_scrolls_the_page_both_ways(page):
    page.evaluate("scrollTo(0, 600)")
    page.mouse.move(*page.spot(3, 3))
    page.mouse.wheel(0, -200)
    page.wait_for_function("() => scrollY === 400")
    page.mouse.wheel(0, 100)
    page.wait_for_function("() => scrollY === 500")
    assert zoom(page) == 1


def test_a_tap_near_a_dot_selects_its_row_in_view_with_the_map(phone):
    # The lowest dot lies where the panel will open, and the tap must not fall through to that.
    heights = phone.evaluate("[...store.data.rows.y.subarray(0, 150)]")
    row = heights.index(max(heights))
    phone.dispatch_event("#unnamed", "click")  # A name over the dot would take the tap.
    x, y = phone.dot(row)
    phone.evaluate("addEventListener('click', () => (window.clicked = true))")
    phone.touchscreen.tap(x, y + 2)
    assert phone.selected() == [f"case-{row}"]
    expect(phone.locator("#selection h2")).to_be_in_viewport()
    frame, panel = (phone.locator(part).bounding_box() for part in ("#frame", "#selection"))
    assert 0 <= frame["y"] <= panel["y"] - frame["height"]
    assert phone.evaluate("window.clicked") is None


def test_a_pinch_zooms_about_the_fingers_and_then_one_finger_pans(phone):
    x, y = phone.spot(3, 3)
    swipe(phone, [(x - 30, y), (x - 90, y)], [(x + 30, y), (x + 90, y)])
    assert zoom(phone) == pytest.approx(3, rel=0.02)
    assert phone.spot(3, 3) == pytest.approx((x, y), abs=3)
    swipe(phone, [(x, y), (x + 40, y - 60)])
    assert phone.spot(3, 3) == pytest.approx((x + 40, y - 60), abs=3)
    swipe(phone, [(x, y - 90), (x, y - 15)], [(x, y + 90), (x, y + 15)])
    assert zoom(phone) == 1
    expect(phone.locator("#selection")).to_be_hidden()


def test_one_finger_scrolls_the_page_and_lassoes_only_when_asked(phone, held_out):
    swipe(phone, [phone.spot(1, 3), phone.spot(6, 3), phone.spot(6, 5)])
    expect(phone.locator("#selection")).to_be_hidden()
    phone.tap("#lasso")
    corners = [(-0.49, -0.49), (3.5, -0.49), (3.5, 7.49), (-0.49, 7.49)]
    swipe(phone, [phone.spot(*corner) for corner in corners])
    assert phone.selected() == held_out.index[held_out["unit"] % 8 < 4].tolist()
    phone.tap("#clear")
    phone.tap("#lasso")
    before = phone.evaluate("scrollY")
    swipe(phone, [phone.spot(3, 6), phone.spot(3, 1)])
    phone.wait_for_function("(before) => scrollY > before + 100", arg=before)


def test_the_keyboard_alone_can_select_and_zoom(page):
    page.focus("#search")
    for key in ["Tab", "ArrowUp", "Enter", "ArrowDown", "Shift+Enter", "+"]:
        page.keyboard.press(key)
    expect(page.locator("#announcer")).to_contain_text("2 units")
    assert zoom(page) > 1
    page.keyboard.press("Escape")
    expect(page.locator("#selection")).to_be_hidden()


def test_the_cursor_shows_as_soon_as_the_map_has_the_focus(page):
    def overlay():
        page.settle()
        return page.locator("#map").evaluate("(canvas) => canvas.toDataURL()")

    blank = overlay()
    page.press("#search", "Tab")
    assert overlay() != blank
    expect(page.get_by_text("row by row")).to_be_visible()


def test_shift_and_the_arrows_reach_every_row(show, pictures):
    page, seen = show(pictures.to_html()), []
    page.press("#search", "Tab")
    for key in ["ArrowUp"] * 3 + ["ArrowLeft"] * 4:
        page.keyboard.press(key)
    for _ in range(40):
        page.keyboard.press("Shift+ArrowRight")
        seen.append(page.evaluate("store.state.pointed.row"))
    assert seen == pictures.rows.sort_values("unit", kind="stable").index.tolist()
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("#tooltip")).to_contain_text(f"row {seen[-2]} ·")
    page.keyboard.press("Enter")
    assert page.selected() == [seen[-2]]
