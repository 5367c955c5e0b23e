import os
import shutil

import numpy as np
import pandas as pd
import pytest

import crsom

MARKUP = "</script><img src=x onerror=alert(1)>"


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
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page's HTML. The test fails if the page logs an error or asks for anything."""
    path, faults = tmp_path / "page.html", []
    watchers = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url == path.as_uri() or faults.append(request.url),
    }

    def open_page(html, width=1280, scheme="light"):
        path.write_text(html, "utf-8")
        tab.set_viewport_size({"width": width, "height": 860})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(path.as_uri())
        tab.evaluate(
            "async () => typeof ready === 'undefined' || Object.assign(window, await ready) && 0"
        )
        return tab

    for event, watcher in watchers.items():
        tab.on(event, watcher)
    yield open_page
    tab.evaluate("new Promise(requestAnimationFrame)")
    for event, watcher in watchers.items():
        tab.remove_listener(event, watcher)
    assert not faults
