from datetime import date

import pandas as pd
import pytest

from crsom.errors import DataWarning, InputError
from crsom.tables import read_table
from crsom.tables.names import Names

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def column(save):
    """Read cells as column x of a table, with None for a missing value."""

    def read(cells, sep=",", **options):
        rows = [f'{at}{sep}"{cell}"\n' for at, cell in enumerate(cells)]
        frame = read_table(save(f"n{sep}x\n" + "".join(rows)), **options)
        return [None if pd.isna(value) else value for value in frame.x]

    return read


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "-12", "7"],
        ["1.234,5", "-12", "7"],
        ["1\u202f234,5", "−12", "７"],
        ["1'234.5", "12-", "+7"],
        ["$1,234.50", "($12.00)", "$7"],
        ["1.234,50 €", "-12 €", "7 €"],
        ["1234.5%", "-12 %", "7%"],
        ["1234.5 kg", "-12 kg", "7 kg"],
        ["USD 1,234.5", "-$ 12", "7 US$"],
        ["1234.5 m2", "-12 m2", "7 m2"],
        ["1.2345E+03", "-1.2e1", " 7 "],
    ],
)
@pytest.mark.parametrize("sep", ",;")
@pytest.mark.parametrize("times", [1, 50])
def test_numbers_in_their_usual_spellings(column, cells, sep, times):
    assert column(cells * times, sep) == [1234.5, -12, 7] * times


def test_a_doubtful_mark_needs_the_option(column):
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        column(["1.234", "5.678"], ";")
    assert column(["1.234", "5.678"], ";", decimal=",") == [1234, 5678]
    assert column(["1.234", "5.678"], ";", decimal=".") == [1.234, 5.678]


def test_another_column_settles_the_mark(save):
    assert list(read_table(save("a;b\n1.234;0,5\n5.678;1,5\n")).a) == [1234, 5678]


def test_missing_markers_among_numbers(column):
    assert column(["1", "?", "NA", "", "-", "2"]) == [1, None, None, None, None, 2]


def test_a_dirty_cell_is_blanked_and_named(column):
    with pytest.warns(DataWarning, match="'x'.*'#DIV/0!': line 3"):
        assert column(["1.5", "#DIV/0!", "2", "3"]) == [1.5, None, 2, 3]


def test_a_late_dirty_cell_leaves_the_other_numbers_right(save, small_blocks):
    rows = [f"{at};{at},5\n" for at in range(200)]
    rows[150] = "150;about 3\n"
    with pytest.warns(DataWarning, match="line 152"):
        frame = read_table(save("n;x\n" + "".join(rows)))
    assert list(frame.x.dropna()) == [at + 0.5 for at in range(200) if at != 150]


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"] * 5,
        ["007", "010", "123"],
        ["01", "02", "10"],
        ["12345678901234567890", "12345678901234567891"],
        ["1.2.10", "1.3.11", "2.0.12"],
        ["1st", "2nd", "3rd"],
        ["2000-1", "2000-2", "2001-1"],
        ["1/250", "1/500", "1/1000"],
        ["May 12", "May 13", "June 2"],
        ["1 apple", "2 pears", "3 plums"],
    ],
)
def test_levels_and_codes_stay_text(column, cells):
    assert column(cells) == cells


def test_leading_zeros_are_kept_however_late_they_come(column, small_blocks):
    cells = [*map(str, range(10_000, 15_000)), "02134", "14999"]
    assert column(cells) == cells
    assert column(cells[:-2]) == list(range(10_000, 15_000))


def test_a_spreadsheets_serial_numbers_are_dates_where_dates_are_expected(column):
    dates = [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1, 12), pd.Timestamp(2024, 2, 3)]
    assert column(["45322", "45323.5", "2024-02-03"], kinds={"x": "date"}) == dates
    assert column(["45322", "45323"]) == [45322, 45323]


def test_padded_months_are_numbers(column):
    assert column(["01", "02", "01", "12"]) == [1, 2, 1, 12]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%A, %B %d, %Y"],
)
@pytest.mark.parametrize("time", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S+00:00"])
def test_dates_in_their_usual_spellings(column, spelling, time):
    dates = pd.to_datetime(["2024-02-03 00:05", "1999-12-31 12:30", "2024-05-06 23:59"])
    assert column(dates.strftime(spelling + time)) == list(dates if time else dates.normalize())


def test_a_doubtful_date_order_needs_the_option_or_another_column(column, save):
    with pytest.raises(InputError, match=r"'x', line 2, '01/02/2024'.*--day-first"):
        column(["01/02/2024", "03/04/2024"])
    assert column(["01/02/2024"], day_first=True) == [pd.Timestamp(2024, 2, 1)]
    assert read_table(save("a,b\n01/02/2024,25/02/2024\n")).a[0] == pd.Timestamp(2024, 2, 1)


@pytest.mark.parametrize("options", [{}, {"target": " X"}])
def test_none_and_na_are_classes(column, options):
    assert column(["None", "NA", "EU", "", "?"], **options) == ["None", "NA", "EU", None, None]


def test_na_is_missing_in_text_if_the_numbers_use_it(save):
    path = save("mass,sex,region\n1,male,EU\nNA,NA,NA\n2,female,EU\n")
    assert read_table(path).sex.isna()[1]
    assert read_table(path, target="region").iloc[1].isna().tolist() == [True, True, False]


def test_na_is_missing_in_a_numeric_target(column):
    assert column(["1", "NA", "2"], target="x") == [1, None, 2]
    assert column(["1", "None", "2"], target="x") == ["1", "None", "2"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["Fire ", "fire", "fire", "not  fire.", "not fire", "not fire"], {"fire", "not fire"}),
        (["Y", "Y", "y", "N", "N", "n"], {"Y", "N"}),
        (["A"] * 9 + ["a", "B"], {"A", "B"}),
    ],
)
def test_spellings_merge_into_the_commonest(column, cells, labels):
    with pytest.warns(DataWarning, match="Column 'x': read"):
        assert set(column(cells, target="x")) == labels


@pytest.mark.parametrize(
    "cells", [["AA", "AA", "Aa", "aa", "unknown"], ["AaBb", "aabb", "AAbb"], list("aAbBaAbB")]
)
def test_case_is_kept_where_it_carries_the_meaning(column, cells):
    assert column(cells, target="x") == cells


@pytest.mark.parametrize("cells", [list("123123XX"), ["inf", "sup", "inf", "inf"]])
def test_a_class_among_number_like_classes_is_not_dirt(column, cells):
    assert column(cells, target="x") == cells


def test_a_known_kind_overrules_the_cells(column):
    assert column(["1", "2.50"], kinds={"x": "id"}) == ["1", "2.50"]


def test_names_match_despite_case_and_spaces():
    assert Names(["sex", "Body_mass"]).find(" body MASS ") == "Body_mass"
    assert Names(["A", "a"]).find("a") == "a"
    assert Names(["sex"]).match("mass") is None
    with pytest.raises(InputError, match="Did you mean 'Species'"):
        Names(["sex", "Species"]).find("specis")
    with pytest.raises(InputError, match="'AB' or 'ab'"):
        Names(["AB", "ab"]).find("Ab")


def test_a_long_column_reads_its_odd_cells_as_a_short_one_does(column):
    odd = ["12,5", "0,125", "1,2345", "$.5", "1e3", "5$", "(3)", "1,23,456"]
    wanted = [12.5, 0.125, 1.2345, 0.5, 1000, 5, -3, 123456]
    assert column(["$1,000.50"] * 200 + odd)[200:] == wanted


def test_two_currencies_in_a_column_are_refused_or_if_one_is_rare_blanked(column):
    with pytest.raises(InputError, match=r"'x' is in '\$', but has cells in '€'"):
        column(["$100", "€100", "$5"])
    with pytest.warns(DataWarning, match="'x': blanked.*'€100'"):
        assert column(["$100"] * 9 + ["€100"]) == [100] * 9 + [None]


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("Sep-2021", "2021-09-01"),
        ("Sept-21", "2021-09-01"),
        ("2021 Sep", "2021-09-01"),
        ("2021-09", "2021-09-01"),
        ("09/2021", "2021-09-01"),
        ("2021年9月4日", "2021-09-04"),
        ("04sep2021", "2021-09-04"),
        ("04SEP2021:18:30:00", "2021-09-04 18:30"),
        ("Sat, 4th September 2021", "2021-09-04"),
        ("2021/09/04 6:30:00 PM GMT+8", "2021-09-04 18:30"),
        ("2021-09-04T18:30:00.25-03:30", "2021-09-04 18:30:00.25"),
        ("2021-09-04 18:30:00 UTC", "2021-09-04 18:30"),
        ("9999-12-31", "9999-12-31"),
        ("31/12/9999", "9999-12-31"),
        ("1 March 1605", "1605-03-01"),
    ],
)
def test_rarer_spellings_of_dates(column, cell, wanted):
    assert column([cell, "2020-01-02"]) == [pd.Timestamp(wanted), pd.Timestamp(2020, 1, 2)]


@pytest.mark.parametrize(("kind", "hours"), [("date", [10, 10, 22]), ("date:utc", [8, 10, 14])])
def test_a_time_is_as_written_unless_utc_is_asked_for(column, kind, hours):
    cells = ["2024-02-03 10:00+02:00", "2024-02-03 10:00", "2024/02/03 10:00 PM GMT+8"]
    assert [moment.hour for moment in column(cells, kinds={"x": kind})] == hours


def test_a_year_in_two_digits_lies_where_the_columns_name_suggests(save):
    def year(name, ahead):
        text = f"n,{name}\n1,25/03/{(date.today().year + ahead) % 100:02}\n"
        return read_table(save(text))[name][0].year - date.today().year

    assert [year("BirthDate", ahead) for ahead in (-1, 3, 18)] == [-1, -97, -82]
    assert [year("seen", ahead) for ahead in (0, 3, 18)] == [0, 3, -82]
    assert [year("due_date", ahead) for ahead in (-20, 18)] == [-20, 18]


def test_serial_numbers_are_dates_only_if_recent_and_under_a_dates_name(save):
    path = save("OrderDate,sales to date,date,updates\n45322,45322,16695,45322\n")
    with pytest.warns(DataWarning, match="'OrderDate'.*--kind OrderDate=number"):
        frame = read_table(path)
    assert frame.iloc[0].tolist() == [pd.Timestamp(2024, 1, 31), 45322, 16695, 45322]
    assert read_table(path, kinds={"OrderDate": "number"}).OrderDate[0] == 45322


def test_na_is_a_country_among_country_codes(save):
    frame = read_table(save("y,land,name\n1,DE,Ann\n2,NA,NA\n3,FR,Bo\n"), target="y")
    assert frame.iloc[1].fillna("gap").tolist() == [2, "NA", "gap"]


def test_a_birth_is_never_later_than_today(save):
    days = pd.Timestamp.today().normalize() + pd.to_timedelta([-2, 2], "D")
    text = "born,x\n" + "".join(f"{day:%d %b %y},1\n" for day in days)
    born = read_table(save(text)).born
    assert born.tolist() == [days[0], days[1] - pd.DateOffset(years=100)]
