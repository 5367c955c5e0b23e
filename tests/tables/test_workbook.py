from datetime import datetime, time, timedelta

import pandas as pd
import pytest
from openpyxl import Workbook

from crsom.errors import DataWarning, InputError
from crsom.tables import TableFile, read_table

pytestmark = pytest.mark.filterwarnings("error::crsom.DataWarning")


@pytest.fixture
def sheet_of(tmp_path):
    def write(rows, merged=()):
        book = Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "sheet.xlsx")
        return tmp_path / "sheet.xlsx"

    return write


@pytest.fixture
def workbook(tmp_path):
    book = Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("Data")
    sheet.append([None, "LayoutSample"])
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


def test_cells_keep_their_types(sheet_of):
    rows = [[time(at, 5), timedelta(hours=at + 22), at > 1, "two\nlines"] for at in (1, 2, 3)]
    with TableFile(sheet_of([["at", "took", "paid", "note"], *rows])) as table:
        frame = table.read()
    assert [c.kind for c in table.schema.columns] == ["time", "duration", "category", "category"]
    wanted = [pd.Timedelta("3h 5min"), pd.Timedelta("25h"), "True", "two\nlines"]
    assert frame.iloc[2].tolist() == wanted


def test_numbers_and_dates_may_be_typed_in_among_stored_ones(sheet_of):
    rows = [[1.234, datetime(2024, 2, 3)], ["2,5", "25.03.2024"], ["1.000", "NA"], [7.5, None]]
    frame = read_table(sheet_of([["x", "when"], *rows]))
    assert frame.x.tolist() == [1.234, 2.5, 1000, 7.5]
    assert frame.when.dropna().tolist() == [pd.Timestamp(2024, 2, 3), pd.Timestamp(2024, 3, 25)]


def test_cells_that_are_merged_downwards_fill_their_rows(sheet_of):
    rows = [["plot", "x"], ["north", 1], [None, 2], [None, 3], ["south", 4], [None, 5]]
    frame = read_table(sheet_of(rows, ["A2:A4", "A5:A6"]))
    assert frame["plot"].tolist() == ["north"] * 3 + ["south"] * 2


def test_formulas_that_were_never_calculated_are_named(sheet_of):
    with pytest.warns(DataWarning, match="'twice'.*formulas"):
        read_table(sheet_of([["x", "y", "twice"], *([at, 1, f"=2*A{at}"] for at in (2, 3, 4))]))


@pytest.mark.parametrize("typed", [1, 3])
def test_a_typed_percentage_among_percent_cells_is_a_fraction(sheet_of, typed):
    cells = ["15%"] * typed + [0.2] * (4 - typed)
    frame = read_table(sheet_of([["n", "share"], *enumerate(cells)]))
    assert frame.share.tolist() == [0.15] * typed + [0.2] * (4 - typed)


def test_a_header_of_two_lines_may_have_merged_cells(sheet_of):
    rows = [["id", "Pressure", None, "arm"], [None, "upper", "lower", None]]
    rows += [[f"P{n}", 120.5 + n, 80.5 + n, "ab"[n % 2]] for n in range(30)]
    table = read_table(sheet_of(rows, ["A1:A2", "B1:C1", "D1:D2"]))
    assert list(table) == ["id", "Pressure: upper", "Pressure: lower", "arm"]


@pytest.mark.parametrize("n_errors", [10, 17])
def test_a_column_that_is_mostly_errors_is_still_numbers(sheet_of, n_errors):
    cells = (["#DIV/0!", "#VALUE!"] * 10)[:n_errors] + [1.5] * (20 - n_errors)
    with pytest.warns(DataWarning, match="'ratio': blanked.*'#DIV/0!'"):
        frame = read_table(sheet_of([["n", "ratio"], *enumerate(cells)]))
    assert (len(frame), frame.ratio.dropna().tolist()) == (20, [1.5] * (20 - n_errors))
