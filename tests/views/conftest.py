import os
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest

import crsom

MARKUP = "</script><img src=x onerror=alert(1)>"
DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 360, "height": 740}
# Chromium's own toolbar is a web page too, and would be drawn again at each visit. This list
# replaces Playwright's, so it also keeps a new page from being held back behind the last one.
UNWANTED = (
    "InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "RenderDocument,PaintHolding"
)


@pytest.fixture(scope="session")
def table():
    """Three overlapping classes, with awkward text in labels, names and cells."""
    rng = np.random.default_rng(0)
    code = np.arange(400) % 3
    X = pd.DataFrame(
        {
            "length": rng.normal(size=400) + 3 * (code == 0),
            "$x^$": np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400) + 3 * (code == 1)),
            "=1+1": np.where(
                rng.random(400) < 0.3 + 0.2 * code, "=2+2", rng.choice(["[red]", 'a,"b"'], 400)
            ),
            MARKUP: rng.poisson(1, 400),
        },
        pd.Index([f"case-{i}" for i in range(400)], name="case"),
    )
    y = pd.Series(np.array([MARKUP, "$x^$", "_plain"])[code], X.index, name="kind")
    return X, y


@pytest.fixture(scope="session")
def model(table):
    X, y = table
    return crsom.MapClassifier(grid=(8, 8), epochs=80, snapshots=5, random_state=0).fit(
        X[150:], y[150:]
    )


@pytest.fixture(scope="session")
def report(table, model):
    X, y = table
    X, y = X.assign(owner=[f"@owner {i}" for i in range(400)]), y.copy()
    y.iloc[X["length"][:150].argmax()] = "$x^$"  # a label that is plainly wrong
    return crsom.explore(
        model, X[:150], y[:150], train=(X[150:], y[150:]), title=MARKUP, notes=[MARKUP]
    )


@pytest.fixture(scope="session")
def held_out(report):
    return report.rows[report.rows["split"] == "held-out"]


@pytest.fixture(scope="session")
def shop():
    """A table of cells that are easily misprinted, whose two classes' names begin alike.

    One class is marked by an empty `rating`, and never has the commonest `plan`.
    """
    rng, left = np.random.default_rng(0), np.arange(720) % 2 == 1
    X = pd.DataFrame(rng.normal(size=(720, 8)).round(1)).add_prefix("noise ")
    X["rating"] = np.where(left, np.nan, rng.integers(1, 6, 720))
    X["plan"] = np.where(left | (rng.random(720) < 0.3), rng.choice(list("bcde"), 720), "a")
    X["store"] = [f"store {row // 2 % 90:02}" for row in range(720)]
    X["price"] = np.r_[207931.51, rng.exponential(1000, 719).round(2)]
    X["year"], X["postcode"] = rng.integers(1985, 1990, 720), rng.integers(90210, 90215, 720)
    X["seats"] = rng.integers(1, 4, 720)
    names = [f"Customer with a yearly contract who {did}" for did in ("stayed", "left")]
    y = pd.Series(np.array(names)[left * 1], name="fate")
    model = crsom.MapClassifier(grid=(6, 6), epochs=30, random_state=0).fit(X[180:], y[180:])
    return X, crsom.explore(model, X[:180], y[:180], train=(X[180:], y[180:]))


@pytest.fixture(scope="session")
def subscribers():
    """Held-out subscribers, and a map of who leaves."""
    X = crsom.datasets.make_churn(2_000).set_index("customer")
    y = X.pop("churn")
    model = crsom.MapClassifier(grid=(10, 10), epochs=30, random_state=0)
    return X[:800], y[:800], model.fit(X[800:], y[800:])


@pytest.fixture(scope="session")
def churn(subscribers):
    X, y, model = subscribers
    return crsom.explore(model, X, y)


@pytest.fixture(scope="session")
def churn_html(churn):
    return churn.to_html()


@pytest.fixture(scope="session")
def values(table):
    """A regressor's report."""
    X, y = table[0], table[0]["length"] * 10
    model = crsom.MapRegressor(grid=(5, 5), epochs=20, random_state=0).fit(X[150:], y[150:])
    return crsom.explore(model, X[:150], y[:150])


@pytest.fixture(scope="session")
def pictures():
    """A map of 4 × 6 pictures, whose class is the half that is lit."""
    y = np.arange(120) % 2
    X = np.random.default_rng(0).random((120, 24)) + 3 * (np.arange(24) // 12 == y[:, None])
    model = crsom.RRBFClassifier(grid=(4, 5), topology="hexagonal", epochs=10, random_state=0)
    return crsom.explore(model.fit(X[40:], y[40:]), X[:40], y[:40], image_shape=(4, 6))


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("There is no chromium on PATH to test the page in.")
    assert chromium, "CI must have chromium on PATH."
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", f"--disable-features={UNWANTED}"]
        )


@pytest.fixture(scope="session")
def tabs(browser):
    """A tab with a mouse, and one with a touch screen."""
    tabs = {touch: browser.new_page(has_touch=touch, is_mobile=touch) for touch in (False, True)}
    for tab in tabs.values():
        tab.set_default_timeout(15_000)
    return tabs


class Page:
    """A Playwright page that also knows the map. Its scripts can name `store` and `map`."""

    def __init__(self, tab):
        self._tab = tab

    def __getattr__(self, name):
        return getattr(self._tab, name)

    def settle(self):
        """Waits for the map to take its size and be drawn."""
        self.evaluate(
            "async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame); }"
        )

    def spot(self, x, y):
        """A place on the map, on the screen."""
        return self._on_screen("([x, y]) => [map.view.x(x), map.view.y(y)]", [float(x), float(y)])

    def dot(self, row):
        return self._on_screen("(row) => map.pixelOf({ row })", int(row))

    def _on_screen(self, script, argument):
        self.settle()
        box, (x, y) = self.locator("#map").bounding_box(), self.evaluate(script, argument)
        return box["x"] + x, box["y"] + y

    def drag(self, *corners):
        start, *rest = [self.spot(*corner) for corner in corners]
        self.mouse.move(*start)
        self.mouse.down()
        for corner in rest:
            self.mouse.move(*corner)
        self.mouse.up()

    def selected(self):
        return self.evaluate(
            """() => (store.state.selection?.rows ?? []).map((row) => {
              const { levels, values } = store.data.rows.id;
              return levels?.[values[row]] ?? values[row];
            })"""
        )

    def drawing(self):
        self.settle()
        return self.locator("#ground").evaluate("(canvas) => canvas.toDataURL()")

    def texts(self, selector):
        return self.locator(selector).all_text_contents()

    def table(self, lines, cells):
        """For each element that matches `lines`, the texts of those in it that match `cells`."""
        return self.locator(lines).evaluate_all(
            """(lines, cells) => lines.map((line) =>
              [...line.querySelectorAll(`:scope ${cells}`)].map((cell) => cell.textContent))""",
            cells,
        )

    def cards(self):
        return self.locator(".card:visible").evaluate_all("(cards) => cards.map(({ id }) => id)")

    def choose(self, rows):
        """Selects the rows at these positions."""
        choose = "(rows) => store.set({ choice: { title: 'Some', rows, split: 'both' } })"
        self.evaluate(choose, list(map(int, rows)))

    def pairs(self, selector):
        """The names and values that an element lists."""
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))


@pytest.fixture
def show(tabs, tmp_path):
    """Opens a page's HTML. The test fails if the page logs an error or asks for anything."""
    path, faults = tmp_path / "page.html", []
    watchers = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url == path.as_uri() or faults.append(request.url),
    }

    def open_page(html, *, phone=False, scheme="light", size=DESKTOP):
        tab = tabs[phone]
        path.write_text(html, "utf-8")
        tab.set_viewport_size(PHONE if phone else size)
        tab.emulate_media(color_scheme=scheme)
        tab.mouse.move(0, 0)
        tab.goto(path.as_uri())
        tab.evaluate("async () => { Object.assign(window, await window.crsom); scrollTo(0, 0); }")
        return Page(tab)

    for tab, (event, watcher) in product(tabs.values(), watchers.items()):
        tab.on(event, watcher)
    yield open_page
    for tab in tabs.values():
        Page(tab).settle()
        for event, watcher in watchers.items():
            tab.remove_listener(event, watcher)
    assert not faults


@pytest.fixture(scope="session")
def html(report):
    return report.to_html()


@pytest.fixture
def page(show, html):
    return show(html)


@pytest.fixture
def phone(show, html):
    """With the map and its buttons at the foot of the screen."""
    page = show(html, phone=True)
    page.locator("#tools").evaluate("(tools) => tools.scrollIntoView({ block: 'end' })")
    return page
