import gzip
import io
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from crsom.core.errors import DataWarning, InputError
from crsom.tables import read_table

TEXT = "name,x\nZoë,1\nBob,2\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Zoë", "Variété", "in €", "µ", "°C ± ½", "“Größe”", "ñ"])
def test_encodings_need_no_option(save, encoding, word):
    assert read_table(save(f"name,x\n{word},1\n", encoding=encoding)).name[0] == word


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_can_come_late(save, small_blocks, encoding):
    text = "name,x\n" + "Bob,1\n" * 500 + "Zoë,2\n"
    assert read_table(save(text, encoding=encoding)).name.iloc[-1] == "Zoë"


def test_other_encodings_are_refused_until_named(save):
    path = save("город,x\nМосква,1\n", encoding="cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert read_table(path, encoding="cp1251")["город"][0] == "Москва"
    with pytest.raises(InputError, match="--encoding"):
        read_table(save(TEXT.encode() + "Chloé,3\n".encode("cp1252")))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_and_gzip(monkeypatch, pack):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pack(TEXT.encode()))))
    assert read_table("-").to_dict("list") == {"name": ["Zoë", "Bob"], "x": [1, 2]}


@pytest.fixture
def workbook(tmp_path):
    book = Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("Data")
    sheet.append([None, "Survey"])
    sheet.append([None, "id", "when", "x", "typed", 400])
    sheet.append([None, "007", datetime(2024, 2, 3), 1.234, "1.234,5", 1])
    sheet.append([None, "008", datetime(2024, 2, 4, 10, 30), 2.0, "1.000", 2])
    book.save(path := tmp_path / "book.xlsx")
    return path


def test_a_workbook_gives_its_largest_sheet(workbook):
    assert read_table(workbook).to_dict("list") == {
        "id": ["007", "008"],
        "when": [pd.Timestamp(2024, 2, 3), pd.Timestamp(2024, 2, 4, 10, 30)],
        "x": [1.234, 2],
        "typed": [1234.5, 1000],
        "400": [1, 2],
    }


def test_a_workbooks_error_cell_is_blanked_and_named(tmp_path):
    book = Workbook()
    for row in [("k", "x"), ("a", 1.5), ("b", "#DIV/0!"), ("a", 2), ("b", 3)]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    with pytest.warns(DataWarning, match="'#DIV/0!': line 3"):
        assert read_table(tmp_path / "book.xlsx").x.fillna(-1).tolist() == [1.5, -1, 2, 3]


def test_a_sheet_is_chosen_by_name_or_position(workbook):
    assert read_table(workbook, sheet="data ").equals(read_table(workbook, sheet=2))
    assert read_table(workbook, sheet=1, header_row=0).shape == (1, 1)
    with pytest.raises(InputError, match=r"--sheet.*'Data'"):
        read_table(workbook, sheet="Other")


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
    assert read.loc["r1"].tolist() == [1.5, str(2**60 + 1), "a", pd.Timestamp(2024, 2, 3)]
    assert read.loc["r2"].isna().all()


def test_parquet_without_pyarrow_says_what_to_install(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match="parquet extra"):
        read_table(save(b"PAR1...."))


def test_damaged_parquet_is_refused(save):
    pytest.importorskip("pyarrow")
    with pytest.raises(InputError, match="damaged"):
        read_table(save(b"PAR1" + bytes(100)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n,,\n", "empty"),
        (b"a,b,c\n", "no rows"),
        (np.random.default_rng(0).bytes(5000), "not a table"),
        (bytes(5000), "not a table"),
        (b'[{"a": 1, "b": 2}]', "JSON"),
        (gzip.compress(TEXT.encode() * 50)[:-12], "damaged"),
        (b"\x1f\x8b" + bytes(50), "damaged"),
        (b"PK\x03\x04" + bytes(50), "damaged workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_gets_one_clear_error(save, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(save(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv.*No such file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "option", [{"sep": "ab"}, {"decimal": ";"}, {"header_row": 99}, {"encoding": "klingon"}]
)
def test_a_bad_option_is_named(save, option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        read_table(save(TEXT), **option)


def test_reading_imports_nothing_heavy():
    heavy = "{'sklearn', 'numba', 'matplotlib', 'scipy'}"
    code = f"import sys, crsom.tables; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
