"""Formats that store their columns' types keep them."""

import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import crsom
from crsom.errors import InputError
from crsom.schema import Schema
from crsom.schema.kinds.category import Category
from crsom.tables import TableFile, read_table, spill_table, write_table

pytestmark = pytest.mark.filterwarnings("error::crsom.DataWarning")


def kinds(path):
    with TableFile(path) as table:
        table.read()
    return {column.name: column.kind for column in table.schema.columns}


def test_parquet_keeps_its_types_and_row_names(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame(
        {
            "x": [1.5, np.nan],
            "id": pd.array([2**60 + 1, None], "Int64"),
            "kind": pd.Categorical(["a", None]),
            "when": pd.to_datetime(["2024-02-03 01:00+01:00", None]),
        },
        index=["r1", "r2"],
    )
    frame.to_parquet(path := tmp_path / "table.parquet")
    read = read_table(path, kinds={"id": "id"})
    assert read.loc["r1"].tolist() == [1.5, str(2**60 + 1), "a", pd.Timestamp(2024, 2, 3, 1)]
    assert read.loc["r2"].isna().all()


def test_parquet_without_pyarrow_says_what_to_install(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.dataset", None)
    with pytest.raises(ImportError, match="parquet extra"):
        read_table(save(b"PAR1...."))


def test_damaged_parquet_is_refused(save):
    pytest.importorskip("pyarrow")
    with pytest.raises(InputError, match="damaged"):
        read_table(save(b"PAR1" + bytes(100)))


@pytest.fixture
def stores():
    pytest.importorskip("pyarrow")
    at = np.arange(100)
    return pd.DataFrame(
        {
            "version": pd.Categorical(np.array(["1.1", "1.10", "2"])[at // 40]),
            "store": pd.Categorical(at // 20 + 100),
            "size": pd.Categorical.from_codes(at % 3, ["small", "medium", "large"], ordered=True),
            "wait": pd.to_timedelta(at, "min"),
        },
        index=pd.Index(at * 7 % 100, name="order"),
    )


def test_parquets_categories_durations_and_index_are_its_own(stores, tmp_path, small_blocks):
    stores.to_parquet(path := tmp_path / "t.parquet", row_group_size=30)
    frame = read_table(path)
    assert frame.index.equals(stores.index)
    assert frame.version.tolist() == stores.version.tolist()
    assert frame.wait.tolist() == stores.wait.tolist()
    assert list(frame["size"].cat.categories) == ["small", "medium", "large"]
    wanted = dict.fromkeys(["version", "store", "size"], "category") | {"wait": "duration"}
    assert crsom.map_table(path, grid=(2, 2)).model.encoding_.kinds == wanted
    assert crsom.SOM((2, 2)).fit(frame).encoding_.kinds == wanted
    spilled = spill_table(TableFile(path))
    assert all(spilled[name].tolist() == frame[name].tolist() for name in frame)


def test_a_folder_of_parts_is_one_table(stores, tmp_path):
    stores = stores.reset_index()
    stores.to_parquet(tmp_path / "parts", partition_cols=["version"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    frame = read_table(tmp_path / "parts").sort_values("order")
    assert frame.version.tolist() == stores.sort_values("order").version.tolist()


def test_arrows_newer_and_nested_types_are_read(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow", "21"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "word": arrow.array(["a", "b", None] * 4, arrow.string_view()),
        "price": arrow.array([Decimal("1.25"), None, Decimal("3.00")] * 4),
        "tags": arrow.array([["x", "y"], ["y"], None] * 4),
        "point": arrow.array([{"x": 1}, None, {"x": 2}] * 4),
    }
    parquet.write_table(arrow.table(columns), path := tmp_path / "t.parquet")
    assert kinds(path) == {"word": "category", "price": "number", "tags": "id", "point": "id"}
    assert read_table(path).price[:3].fillna(-1).tolist() == [1.25, -1, 3]
    write_table((cells for _, cells in TableFile(path).chunks(written=True)), tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").word[1] == "b"


SURVEY = pd.DataFrame({"mood": [1.0, 2, 3, np.nan] * 6, "age": [99.0, *range(20, 43)], "n": 0.0})
LABELS = {"mood": {1: "low", 3: "high"}, "age": {99: "refused"}}


def stata(version):
    options = {"write_index": False, "value_labels": LABELS, "version": version}
    return lambda path: SURVEY.to_stata(path, **options)


def spss(path):
    pytest.importorskip("pyreadstat").write_sav(SURVEY, path, variable_value_labels=LABELS)


@pytest.mark.parametrize("write", [stata(114), stata(118), spss])
def test_a_statistics_packages_labels_replace_its_codes(tmp_path, write):
    write(path := str(tmp_path / "survey"))
    frame = read_table(path)
    assert frame.mood[:3].tolist() == ["low", "2", "high"]
    assert frame.mood.isna().sum() == 6
    assert frame.age.tolist() == SURVEY.age.tolist()


@pytest.mark.parametrize("write", [stata(114), stata(118), spss])
def test_a_statistics_file_that_is_cut_short_is_refused(tmp_path, write):
    write(str(path := tmp_path / "survey"))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"survey.*damaged"):
        read_table(path)


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file_keeps_its_zeros(tmp_path, version):
    write = pytest.importorskip("pyreadstat").write_xport
    write(SURVEY, str(tmp_path / "survey.xpt"), file_format_version=version)
    pd.testing.assert_frame_equal(read_table(tmp_path / "survey.xpt"), SURVEY)


def test_spss_without_its_library_says_what_to_install(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match="spss extra"):
        read_table(save(b"$FL2@(#) SPSS DATA FILE"))


def test_arff_keeps_its_names_and_levels(save):
    text = (
        "% Trees\n@RELATION trees\n@attribute 'girth (µm)' real\n@attribute grade {1.1,1.10}\n"
        "@attribute kind {'red oak',érable}\n@attribute seen date yyyy-MM-dd\n@data\n"
        "1.5,1.1,'red oak',2024-02-03\n?,1.10,érable,?\n2,?,érable,2024-02-04\n"
    )
    frame = read_table(save(text))
    assert list(frame) == ["girth (µm)", "grade", "kind", "seen"]
    assert frame.iloc[0].tolist() == [1.5, "1.1", "red oak", pd.Timestamp(2024, 2, 3)]
    assert frame.iloc[1].dropna().tolist() == ["1.10", "érable"]
    assert frame.isna().sum().tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("rest", ["a real\n@data\n1,2\n", "a real\n@data\n{0 1}\n"])
def test_arff_that_cannot_be_read_is_refused_as_such(save, rest):
    with pytest.raises(InputError, match="ARFF"):
        read_table(save(f"@relation r\n@attribute {rest}"))


@pytest.mark.parametrize("write", [stata(118), spss])
def test_a_column_that_a_model_knows_as_numbers_keeps_its_codes(tmp_path, write):
    write(path := str(tmp_path / "survey"))
    schema = crsom.SOM((2, 2)).fit(SURVEY[["mood", "age"]]).encoding_.schema
    with TableFile(path, expected=schema) as file:
        assert file.read().mood[:3].tolist() == [1, 2, 3]


def test_stata_codes_that_share_a_label_stay_codes(tmp_path):
    labels = LABELS | {"age": {20: "young", 21: "young"}}
    SURVEY.to_stata(tmp_path / "survey", write_index=False, value_labels=labels)
    frame = read_table(tmp_path / "survey")
    assert (frame.mood.iloc[0], frame.age.tolist()) == ("low", SURVEY.age.tolist())


def test_arff_is_read_in_every_form_that_weka_accepts(save):
    text = (
        "@relation r\r\n@attribute at date\r\n@attribute day DATE 'dd/MM/yyyy'\r\n"
        "@attribute kind{ oak , 'red, tall' , \"it's\" }\r\n@attribute\tnote\tstring\r\n@DATA\r\n"
        "2024-02-03T10:30:00 , 01/02/2024 , oak , 5% off\r\n% a comment\r\n\r\n"
        "'2024-02-04T00:00:00',?,'red, tall','Ann\\'s'\r\n?,02/02/2024,\"it's\",?\r\n"
    )
    frame = read_table(save(text))
    assert frame["at"][0] == pd.Timestamp(2024, 2, 3, 10, 30)
    assert frame.day[0] == pd.Timestamp(2024, 2, 1)
    assert frame.kind.tolist() == ["oak", "red, tall", "it's"]
    assert frame.note.dropna().tolist() == ["5% off", "Ann's"]


@pytest.fixture
def poll(tmp_path):
    at = np.arange(66.0)
    frame = pd.DataFrame({"trust": at % 11, "often": 3 - at % 3, "town": at % 2})
    labels = {
        "trust": {0: "not at all", 10: "fully"},
        "often": {1: "never", 2: "at times", 3: "daily"},
        "town": {0: "York", 1: "Bath"},
    }
    how = {"variable_value_labels": labels, "variable_measure": {"often": "ordinal"}}
    pytest.importorskip("pyreadstat").write_sav(frame, path := str(tmp_path / "poll.sav"), **how)
    return path


def test_a_scale_with_labelled_ends_is_numbers_and_an_ordinal_variable_is_in_order(poll):
    frame = read_table(poll)
    assert frame.trust.tolist() == [*range(11)] * 6
    assert frame.often.dtype == pd.CategoricalDtype(["never", "at times", "daily"], ordered=True)
    assert frame.often[0] == "daily"
    assert not frame.town.cat.ordered


def test_a_column_that_a_model_knows_by_its_labels_keeps_them(poll):
    known = Schema((Category("trust", ("1", "2", "fully", "not at all")), Category("town", ("0",))))
    with TableFile(poll, expected=known) as file:
        assert file.read().iloc[0].tolist() == ["not at all", "0"]


def test_a_sas_transport_file_is_read_in_the_encoding_that_is_given(tmp_path):
    frame, path = pd.DataFrame({"word": ["QQQ", "no"]}), tmp_path / "words.xpt"
    pytest.importorskip("pyreadstat").write_xport(frame, str(path))
    path.write_bytes(path.read_bytes().replace(b"QQQ", "нет".encode("cp1251")))
    assert read_table(path, encoding="cp1251").word.tolist() == ["нет", "no"]


def test_a_folder_keeps_later_parts_columns_and_its_partitions_zeros(tmp_path):
    pytest.importorskip("pyarrow")
    later = {"x": [3, 4], "tag": ["u", "v"], "seen": pd.to_datetime(["2024-02-03"] * 2)}
    for folder, columns in ("zip=007/year=2023", {"x": [1, 2]}), ("zip=120/year=2024", later):
        (part := tmp_path / "a=b" / folder).mkdir(parents=True)
        pd.DataFrame(columns).to_parquet(part / "part.parquet")
    frame = read_table(tmp_path / "a=b")
    assert frame.iloc[0].dropna().to_dict() == {"x": 1, "zip": "007", "year": 2023}
    assert frame.iloc[3].tolist() == [4, "v", pd.Timestamp(2024, 2, 3), "120", 2024]
    chunks = TableFile(tmp_path / "a=b").chunks(written=True)
    write_table((cells for _, cells in chunks), tmp_path / "copy.parquet")
    assert pd.read_parquet(tmp_path / "copy.parquet").tag.dropna().tolist() == ["u", "v"]
