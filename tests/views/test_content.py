import base64
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.lattice.grid import Grid
from crsom.views import geometry, palette
from crsom.views.packing import pack


def unpack(text):
    """The packed JSON, and every packed array by its length."""
    header, body = gzip.decompress(base64.b64decode(text)).split(b"\n", 1)
    tables = {}
    for length, formats in json.loads(header)["tables"]:
        scales, starts, widths = np.array(formats).T[..., None]
        cells = np.zeros((len(formats), length, 8), np.uint8)
        for byte in range(8):
            size = (wide := widths[:, 0] > byte).sum() * length
            cells[wide, :, byte] = np.frombuffer(body[:size], np.uint8).reshape(wide.sum(), length)
            body = body[size:]
        counts, floats = cells.view("<u8")[..., 0], cells.view("<f8")[..., 0]
        whole = np.where(counts, counts + starts, np.nan)
        tables[length] = np.where(widths < 8, whole, floats) / scales
    return header.decode(), tables


def test_packing_loses_nothing():
    arrays = np.array([[0.1, -2.25, np.nan], [np.pi, 1e-300, 1e300], [2**53, 0, 1e-7]])
    arrays = np.vstack([arrays, [[np.nan] * 3, [-1, 254, 0], [2**60] * 3, [np.inf, 1, 2]]])
    np.testing.assert_array_equal(unpack(pack(list(arrays)))[1][3], arrays)


@pytest.mark.parametrize("rows", [True, False])
def test_only_a_page_with_rows_holds_their_values_or_names(table, model, rows):
    X, y = table
    X = X.assign(owner=[f"secret {i}" for i in range(400)])
    report = crsom.explore(model, X[:150], y[:150], train=(X[150:], y[150:]), notes=["secret 3"])
    html = report.to_html(rows=rows)
    header, tables = unpack(re.search(r'octet-stream">([^<]*)', html)[1])
    assert ["secret" in html, "secret" in header, "case-" in header, 400 in tables] == [rows] * 4
    numbers = np.concatenate(
        [
            json.loads(f"[{','.join(re.findall(r'-?[0-9][.][0-9]+', header))}]"),
            *map(np.ravel, tables.values()),
        ]
    )
    assert np.isin(X["length"], numbers).any() == rows


def test_a_page_without_rows_holds_no_rare_level_word_or_target_however_few_its_rows():
    rng, at = np.random.default_rng(0), np.arange(500)
    X = pd.DataFrame({"size": rng.uniform(1000, 9000, 500).round(3)})
    X["level"] = [f"secret {row}" if row % 40 == 0 else "xyz"[row % 3] for row in at]
    X["note"] = [f"a {['good', 'bad'][row % 2]} thing by secret{row // 2}" for row in at]
    y = (3 * X["size"] + 9000 * (at % 2) + 20_000 * (at % 40 == 0)).round(2)
    kinds = {"note": "text", "level": "category"}
    model = crsom.MapRegressor(grid=(5, 5), epochs=10, random_state=0, kinds=kinds)
    model.fit(X[100:], y[100:])
    X["owner"] = [f"secret {row // 3}" for row in at]
    for count in 1, 12, 100:
        html = crsom.explore(model, X[:count], y[:count], audit=["owner"]).to_html(rows=False)
        header, tables = unpack(re.search(r'octet-stream">([^<]*)', html)[1])
        assert "secret" not in html + header
        written = np.array(re.findall(r"\d+\.\d+", header), float)
        numbers = np.concatenate([written, *map(np.ravel, tables.values())])
        assert not np.isin(np.r_[X["size"], y], numbers).any()


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_outlines_enclose_exactly_their_owners_units(topology):
    from matplotlib.path import Path

    grid, owner = Grid(9, 7, topology), np.random.default_rng(0).integers(3, size=63)
    for code, loops in enumerate(geometry.outlines(grid, owner, 3)):
        crossings = sum(Path(loop[:, 1]).contains_points(grid.coordinates) for loop in loops)
        np.testing.assert_array_equal(crossings % 2, owner == code)


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_crowded_rows_are_drawn_apart_but_on_their_winner(topology):
    grid, winner = Grid(3, 3, topology), np.repeat([0, 4, 5], [1, 7, 200])
    dots = geometry.scattered(grid, winner, grid.coordinates[winner])
    nearest = np.linalg.norm(dots[:, None] - grid.coordinates, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(nearest, winner)
    assert len(np.unique(dots.round(2), axis=0)) == len(winner)


def test_26_classes_look_different_and_neighbours_differ_in_colour():
    touching = np.array([(a, b) for a in range(26) for b in (a + 1, a + 10) if b < 26])
    styles = palette.styles(26, touching)
    assert len(set(styles)) == 26
    assert all(styles[a][0] != styles[b][0] for a, b in touching)


def test_a_page_has_scores_by_a_column_that_is_mostly_zero():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"nodes": rng.integers(1, 40, 400) * (rng.random(400) < 0.4)})
    y = X["nodes"] + rng.normal(size=400)
    model = crsom.MapRegressor(grid=(4, 4), epochs=5, random_state=0).fit(X[200:], y[200:])
    report = crsom.explore(model, X[:200], y[:200])
    header, _ = unpack(re.search(r'octet-stream">([^<]*)', report.to_html())[1])
    assert report.scores_by("nodes")["rows"].sum() == 200
    assert report.scores_by("nodes").index[0] in header
