"""The SOM's metric, column weights, imputation, history and topics."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize, scale

import crsom
from crsom.cli import main
from crsom.metrics import topographic_error

both_modes = pytest.mark.parametrize("mode", ["batch", "online"])
TOPICS = [
    "oven flour butter dough yeast sugar bake crust loaf knead",
    "engine brake clutch tyre gearbox diesel exhaust piston axle wiper",
    "violin chord tempo melody sonata cello octave rhythm choir flute",
]


def som(**settings):
    return crsom.SOM((6, 6), random_state=0, **settings)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def people(rng):
    age = rng.uniform(20, 60, 300)
    return pd.DataFrame(
        {
            "age": age,
            "income": 1_000 * age + rng.normal(0, 2_000, 300),
            "stage": pd.cut(age, [0, 33, 47, 99], labels=["early", "middle", "late"]).astype(str),
            "luck": rng.normal(size=300),
        }
    )


@pytest.fixture
def notes(rng):
    topic, filler = rng.integers(3, size=300), [f"word{letter}" for letter in "abcdefghijklmnop"]
    words = ([*rng.choice(TOPICS[at].split(), 5), *rng.choice(filler, 4), "the"] for at in topic)
    return pd.DataFrame({"note": [" ".join(each) for each in words]}), topic


def test_a_weight_counts_as_that_many_copies_of_the_column(rng):
    X = rng.normal(size=(200, 3))
    weighted = som(column_weights={0: 3}, scale=None).fit(X)
    copied = som(scale=None).fit(copies := X[:, [0, 0, 0, 1, 2]])
    np.testing.assert_allclose(weighted.locate(X).distance, copied.locate(copies).distance, 1e-2)


@both_modes
def test_a_column_of_no_weight_moves_no_row_but_stays_in_the_codebook(people, mode):
    model = som(column_weights={"income": 0, "luck": 0}, mode=mode).fit(people)
    assert (model.winner(people.assign(income=0.0, luck=9.0)) == model.winner(people)).all()
    model.partial_fit(people.assign(stage=people["stage"].mask(people["age"] > 55, "retired")))
    incomes = model.codebook()["income"].to_numpy()[model.winner(people)]
    assert np.abs(incomes - people["income"]).mean() < 3_000


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"column_weights": {"wage": 2}}, "lacks: 'wage'"),
        ({"column_weights": {"age": -1}}, "weight of 'age'"),
        ({"column_weights": [1, 2]}, "must be a dict"),
        ({"column_weights": {"age": 0, "luck": 0}}, "no column"),
        ({"metric": "manhattan"}, "metric must be"),
    ],
)
def test_bad_settings_are_refused_by_name(people, settings, words):
    with pytest.raises(crsom.InputError, match=words):
        som(**settings).fit(people[["age", "luck"]])


@both_modes
def test_under_cosine_the_winner_has_the_least_angle_whatever_the_rows_length(rng, mode):
    X = rng.random((300, 4))
    model = som(metric="cosine", mode=mode).fit(X).partial_fit(X[:50])
    angles = normalize(X) @ normalize(model.codebook().to_numpy()).T
    assert (model.winner(X * rng.uniform(0.01, 100, (300, 1))) == angles.argmax(axis=1)).all()
    assert np.isfinite(model.locate(np.zeros((1, 4))).distance).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_metric_and_weights_hold_in_a_file_a_graph_and_a_page(people, metric, tmp_path):
    runtime, X = pytest.importorskip("onnxruntime"), people.drop(columns="stage").to_numpy()
    model = som(metric=metric, column_weights={0: 4, 1: 1e-6, 2: np.float32(9)}, clusters=3).fit(X)
    model.save(tmp_path / "m")
    (loaded := crsom.load(tmp_path / "m")).to_onnx(tmp_path / "m.onnx")
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    position, cluster = session.run(["position", "cluster"], {"X": X})
    assert (position == model.transform(X)).all() and (cluster == model.cluster(X)).all()
    assert (loaded.fit(X).winner(X) == model.winner(X)).all()
    report = crsom.explore(model, X)
    assert (report.rows["cluster"] == cluster).all() and "3 clusters" in report.to_html()


def test_gaps_are_filled_about_as_well_as_by_nearest_neighbours(rng):
    X = scale(load_wine().data)
    gapped = np.where(hidden := rng.random(X.shape) < 0.1, np.nan, X)
    filled = crsom.SOM(random_state=0).fit(gapped).impute(gapped)
    assert (filled[~hidden] == X[~hidden]).all() and np.isnan(gapped[hidden]).all()
    rival = KNNImputer().fit_transform(gapped)
    assert np.linalg.norm(filled - X) < 1.05 * np.linalg.norm(rival - X)


def test_each_kind_of_column_is_filled_in_its_own_type(people, rng):
    days = pd.to_timedelta(people["age"].round(), "D")
    table = people.assign(
        years=people["age"].round().astype("Int64"),
        senior=(people["age"] > 40).astype("boolean"),
        joined=pd.Timestamp("2020-01-01", tz="Europe/Oslo") + days,
    ).set_axis(np.arange(300) // 2)
    gapped = table.mask(hidden := rng.random(table.shape) < 0.1)
    gapped.iloc[0] = gapped.iloc[0].mask(np.ones(7, bool))
    filled = som(column_weights={"age": 2}).fit(gapped).impute(gapped.assign(other=np.nan))
    assert filled.pop("other").isna().all() and filled.notna().all(axis=None)
    assert filled.index.equals(table.index)
    assert filled.dtypes.equals(table.dtypes)
    for name in "stage", "senior":
        assert (filled[name] == table[name])[hidden[:, table.columns.get_loc(name)]].mean() > 0.8
    assert (filled["joined"] - table["joined"])[hidden[:, -1]].abs().mean() < pd.Timedelta(days=4)


def test_under_cosine_a_gap_is_filled_in_proportion_to_its_row(rng):
    X = rng.uniform(1, 50, (400, 1)) * np.array([[1, 2, 3, 4], [4, 1, 1, 2]])[np.arange(400) % 2]
    model = som(metric="cosine").fit(X * rng.normal(1, 0.02, X.shape))
    filled = model.impute([[100, 200, np.nan, 400], [4, 1, 1, np.nan]])
    np.testing.assert_allclose(filled, [[100, 200, 300, 400], [4, 1, 1, 2]], rtol=0.05)


@both_modes
def test_the_history_has_the_topographic_error(mode, rng):
    X = rng.normal(size=(500, 30))
    history = (model := som(mode=mode).fit(X)).history_
    assert history["topographic_error"][-1] == pytest.approx(topographic_error(model, X), abs=0.08)
    assert history["topographic_error"][-1] > 0.1
    history = model.partial_fit(X[:9]).history_
    assert len(history["topographic_error"]) == len(history["epoch"])


def test_a_table_of_texts_is_mapped_by_its_topics(notes, tmp_path):
    table, topic = notes
    som().fit(table[:200]).partial_fit(table[200:]).save(tmp_path / "m")
    model = crsom.load(tmp_path / "m")
    assert adjusted_rand_score(model.cluster(table), topic) > 0.95
    names = (report := crsom.explore(model, table, held_out=False)).clusters["name"]
    assert "judge each by its words" in report.verdict
    assert any(word in names[model.cluster(table)[0]] for word in TOPICS[topic[0]].split())
    with pytest.raises(crsom.InputError, match="without 'note'"):
        model.to_onnx(tmp_path / "m.onnx")


def test_the_command_maps_a_file_of_texts(notes, tmp_path, capsys):
    notes[0].to_csv(tmp_path / "notes.csv", index_label="id")
    assert main(["map", str(tmp_path / "notes.csv"), "--out", str(tmp_path / "map.html")]) == 0
    assert "note often mentions" in capsys.readouterr().err


def test_a_text_beside_several_columns_is_read_only_if_it_is_named(notes, people):
    table = people.join(notes[0])
    with pytest.warns(crsom.DataWarning, match="free text"):
        assert som().fit(table).encoding_.kinds["note"] == "ignored"
    for settings in {"kinds": {"note": "text"}}, {"column_weights": {"note": 1}}:
        assert som(**settings).fit(table).encoding_.kinds["note"] == "text"
