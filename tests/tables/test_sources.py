import gzip
import io
import subprocess
import sys
import warnings

import numpy as np
import pytest

from crsom.errors import DataWarning, InputError
from crsom.tables import TableFile, read_table

TEXT = "name,x\nZoë,1\nBob,2\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Zoë", "Variété", "in €", "µ", "°C ± ½", "“Größe”", "ñ"])
def test_encodings_need_no_option(save, no_notes, encoding, word):
    assert read_table(save(f"name,x\n{word},1\n", encoding=encoding)).name[0] == word


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_can_come_late(save, no_notes, encoding):
    text = "name,x\n" + "Bob,1\n" * 20_000 + "Zoë,2\n"
    assert read_table(save(text, encoding=encoding)).name.iloc[-1] == "Zoë"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_the_judged_start_may_end_within_a_character(save, small_blocks, encoding, shift):
    text = "n" * shift + "ame,x\n" + "漢字漢字漢字漢字,1\n" * 50
    assert read_table(save(text, encoding=encoding)).iloc[-1, 0] == "漢字漢字漢字漢字"


def test_a_byte_that_breaks_the_encoding_later_on_is_refused(save, small_blocks):
    with pytest.raises(InputError, match=r"not all in one encoding.*--encoding"):
        read_table(save("name,x\n" + "Bob,1\n" * 500 + "Zoë,2\n", encoding="cp1252"))


@pytest.mark.parametrize(("word", "encoding"), [("是", "gbk"), ("нет", "cp1251"), ("né", "cp1252")])
def test_windows_1252_is_announced_with_a_word_as_it_was_read(save, word, encoding):
    path = save(f"answer,x\n{word},1\n", encoding=encoding)
    read = word.encode(encoding).decode("cp1252")
    with pytest.warns(DataWarning, match=f"Windows-1252.*'{read}'.*--encoding"):
        read_table(path)
    with warnings.catch_warnings(action="error"):
        assert read_table(path, encoding=encoding).answer[0] == word


def test_a_sparse_gzipped_table_is_known_to_be_large(save):
    text = ("0," * 999 + "1\n").encode() * 10_000
    assert TableFile(save(gzip.compress(text))).size == pytest.approx(len(text), rel=0.1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_and_gzip(monkeypatch, pack):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pack(TEXT.encode()))))
    assert read_table("-").to_dict("list") == {"name": ["Zoë", "Bob"], "x": [1, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n,,\n", "empty"),
        (b"a,b,c\n", "no rows"),
        (np.random.default_rng(0).bytes(5000), "not a table"),
        (bytes(5000), "not a table"),
        (b"[[1, 2], [3, 4]]", "JSON that is not just records"),
        (b'// note\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "JSON that is not just records"),
        (b'[{"a": 1}, {"a": 2', "damaged"),
        (b"SQLite format 3\0" + bytes(200), "damaged"),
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
    pytest.importorskip("pyarrow")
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
