"""Files are searched for cells that were planted in one row each."""

import base64
import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.lattice.prototypes import clear_of_rows

pytestmark = pytest.mark.usefixtures("no_notes")

AMOUNTS = ["salary", "bonus", "loan"]


@pytest.fixture
def staff():
    """18 rows. One name is blank, one salary is far out, and one row alone has a bonus."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "name": [None, *(f"Planted{letter} Surname" for letter in "abcdefghijklmnopq")],
            "salary": [412_345.0, *rng.uniform(30_000, 90_000, 17).round(2)],
            "team": ["Plantedteam", *["sales", "works", "stores"] * 5, "sales", "works"],
            "bonus": [77_123.5, *[np.nan] * 17],
            "loan": [*[0.0] * 17, 55_123.25],
        }
    )
    return X, (1.1 * X["salary"] + rng.normal(0, 9_000, 18)).round(2).rename("cost")


def holds(numbers, cells, within=1e-6):
    return np.isclose(np.ravel(numbers)[:, None], cells[cells > 0], rtol=within, atol=0).any()


def written_numbers(text):
    return np.array(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)), float)


@pytest.mark.parametrize("scale", ["auto", None])
def test_a_model_file_holds_no_name_and_no_rows_own_number(make, staff, scale, tmp_path):
    X, y = staff
    model = make(scale=scale, epochs="auto" if scale else 10)
    model.fit(X, y if isinstance(model, crsom.MapRegressor) else y > y.median())
    model.save(path := tmp_path / "staff.crsom")
    assert b"Planted" not in path.read_bytes()
    cells = np.append(X[AMOUNTS], y)
    with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
        assert not holds(written_numbers(archive.read("model.json").decode()), cells)
        for name in set(arrays) - {"model.json"}:
            assert not holds(arrays[name].astype(float), cells), name


def test_no_knot_cut_or_range_is_a_rows_own_feature(staff):
    X, y = staff[0][["salary"]], staff[1]
    model = crsom.MapRegressor(random_state=0).fit(X, y)
    ensemble = model.model_.network.encoder.predictor
    weights = ensemble.perceptron.weights
    learned = [weights["ramps"][0] + weights["centre"], *(f.thresholds for f in ensemble.forests)]
    autoencoder = crsom.RRBFAutoencoder(epochs=1, random_state=0).fit(X)
    for estimator, cuts in (model, learned), (autoencoder, [autoencoder.ranges_]):
        features = estimator.encoding_.encode(estimator.read(X), slice(None))
        assert np.abs(np.concatenate(cuts, axis=None) - features).min() > 1e-6


@pytest.mark.parametrize(
    "model",
    [
        crsom.MapClassifier(random_state=0),
        crsom.MapClassifier(encoder=None, random_state=0),
        crsom.SOM((8, 8), random_state=0),
        crsom.SOM((8, 8), mode="online", random_state=0),
    ],
)
def test_no_prototype_is_a_row(model, staff):
    X, y = staff[0][["salary"]].assign(cost=staff[1])[:8], np.arange(8) % 2
    points = model.fit(X, y).model_.over_points(X, lambda points, _: points, 1)
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(len(X))
    assert (model.locate(X).distance > 0.2 * gaps.min(axis=1)).all()


def test_a_point_that_rows_share_may_be_a_prototype():
    points = np.array([[0.0, 0], [0, 0], [8, 0]])
    assert clear_of_rows(points[1:], points).tolist() == [[0, 0], [6, 0]]


@pytest.mark.parametrize(("count", "step"), [(1, 1), (2, 1), (18, 1), (18, -1)])
def test_a_page_without_rows_gives_no_cell_away(staff, count, step):
    X, y = staff
    model = crsom.MapRegressor(random_state=0).fit(X, y)
    y = y[::step].set_axis(y.index)  # reversed, it leaves the map at chance
    page = crsom.explore(model, X[:count], y[:count]).to_html(rows=False)
    packed = re.search(r"H4sI[\w+/=]+", page)[0]
    content = gzip.decompress(base64.b64decode(packed)).split(b"\n")[0].decode()
    text = re.sub(r"(?s)<(script|style).*?</\1>", "", page) + content
    assert "Planted" not in text
    assert not holds(written_numbers(text), np.append(X[AMOUNTS][:count], y[:count]), within=1e-5)


@pytest.mark.usefixtures("no_notes")
def test_a_lone_cell_is_not_kept_as_a_unit(tmp_path):
    table = pd.DataFrame({"x": np.arange(50.0) ** 0.5, "address": ["12 Elmway", *[None] * 49]})
    crsom.SOM((2, 2)).fit(table).save(tmp_path / "m.crsom")
    assert b"Elmway" not in (tmp_path / "m.crsom").read_bytes()
