import csv
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from crsom.errors import InputError
from crsom.tables import read_table, write_table

FRAME = pd.DataFrame({"name": [None, "Zoë", "a,\tb"], "x": [1.5, -2.0, 3.0]})


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet"])
def test_chunks_read_back_as_one_table(tmp_path, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    write_table([FRAME[:1].astype({"name": object}), FRAME[1:]], tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), FRAME)


def test_a_dash_is_standard_output(capfd):
    write_table(FRAME[:2], "-")
    assert capfd.readouterr().out.splitlines() == ["name,x", ",1.5", "Zoë,-2.0"]


@pytest.mark.parametrize("dtype", [object, str, "category"])
def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path, dtype):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "-e1"]
    harmless = ["-1.5", "+3e-2", "-1.234,5", "-5%", "-", "a=b", "a\r=b"]
    write_table(pd.DataFrame({"=name": formulas + harmless}, dtype=dtype), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for [cell] in csv.reader(file)]
    assert cells == ["'" + cell for cell in ["=name", *formulas]] + harmless


def test_a_failure_leaves_the_old_file_whole(save):
    def chunks():
        yield FRAME
        raise KeyboardInterrupt

    path = save("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(chunks(), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_workbook_name_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.csv"):
        write_table(FRAME, tmp_path / "out.xlsx")


@pytest.mark.parametrize(("platform", "private"), [("linux", True), ("win32", False)])
def test_the_scratch_folder_is_private_unless_its_file_would_inherit_that(
    tmp_path, monkeypatch, platform, private
):
    modes, make = [], Path.mkdir
    monkeypatch.setattr(Path, "mkdir", lambda path, mode: modes.append(mode) or make(path, mode))
    monkeypatch.setattr("crsom.runtime.files.sys", SimpleNamespace(platform=platform))
    write_table(FRAME, tmp_path / "out.csv")
    assert [mode == 0o700 for mode in modes] == [private]
