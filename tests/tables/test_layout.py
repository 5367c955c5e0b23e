import re

import pandas as pd
import pytest

from crsom.errors import DataWarning, InputError
from crsom.tables import TableFile, read_table

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "site,depth,count\n"
BODY = "north,1.5,3\nsouth,-2.25,40\nnorth,8.0,5\nsouth,0.5,6\n"
CLEAN = pd.DataFrame(
    {"site": ["north", "south"] * 2, "depth": [1.5, -2.25, 8.0, 0.5], "count": [3, 40, 5, 6]}
)
DRESSED = {
    "semicolons and decimal commas": (HEADER + BODY).replace(",", ";").replace(".", ","),
    "tabs": (HEADER + BODY).replace(",", "\t"),
    "bars": (HEADER + BODY).replace(",", "|"),
    "aligned with spaces": (HEADER + BODY).replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": (HEADER + BODY).replace(",", " ").replace(".", ","),
    "spaces before quotes": HEADER + re.sub(r"[^,\n]+", r' "\g<0>"', BODY),
    "old Mac line ends": (HEADER + BODY).replace("\n", "\r"),
    "title": "Survey of the lake\n\n" + HEADER + BODY,
    "padded title": "Survey,,\n,,\n" + HEADER + BODY,
    "export details": "Exported,2024-01-15\nBy,Ann\n\n" + HEADER + BODY,
    "many comments": "# a note on the lake\n" * 60 + HEADER + BODY,
    "names in a comment": "# by Ann\n# " + (HEADER + BODY).replace(",", " "),
    "long title over spaces": "Survey of the lake\n" + (HEADER + BODY).replace(",", " "),
    "short title over spaces": "The lake survey\n\n" + (HEADER + BODY).replace(",", " "),
    "declared separator": "sep=;\n" + (HEADER + BODY).replace(",", ";"),
    "group names": "Place,Values,Values\n" + HEADER + BODY,
    "units": HEADER + ",m,-\n" + BODY,
    "dashes for units": HEADER + ",-,-\n" + BODY,
    "types and roles": HEADER + "discrete,continuous,continuous\nclass,,\n" + BODY,
    "empty rows": HEADER + "\n" + BODY.replace("40\n", "40\n,,\n  \n") + "\n,,\n",
    "second title and header": HEADER + BODY.replace("40\n", "40\nPart two,,\n" + HEADER),
    "footnote": HEADER + BODY + "Source: the lake survey\n",
    "trailing separator": (HEADER + BODY).replace("\n", ",\n"),
    "trailing separator on rows only": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator on the header only": HEADER.replace("\n", ",\n") + BODY,
    "empty margin": "," + (HEADER + BODY).replace("\n", "\n,"),
    "stray spaces": " site , depth,count \n" + BODY.replace("north,", " north , "),
}


@pytest.mark.parametrize("form", DRESSED)
def test_a_dressed_table_reads_as_the_clean_one(save, form):
    pd.testing.assert_frame_equal(read_table(save(DRESSED[form])), CLEAN)


def test_the_reading_is_described_with_line_numbers(save):
    text = 'Survey\nsite;depth\n"two\nlines";1,5\n\nsouth;oops\n' + "north;2,5\n" * 4
    with TableFile(save(text, encoding="utf-16")) as table:
        table.read()
    assert table.description == "UTF-16, semicolons, decimal commas, header on line 2"
    assert [note.split(": ")[-1] for note in table.notes.sentences()] == [
        f"line {line}." for line in (1, 5, 6)
    ]
    assert len(table.notes.sentences(only_warnings=True)) == 1


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        BODY.replace(",", ";").replace(".", ","),
        "5.1,3.5,1.4\n4.9,3.0,1.3\n4.7,3.2,1.3\n4.6,3.1,1.5\n",
        "?,2,a\n4,?,b\n5,1,a\n7,3,b\n",
        "a,c,g\nc,c,t\na,g,g\nt,c,t\n",
    ],
)
def test_columns_without_a_header_are_numbered(save, text):
    frame = read_table(save(text))
    assert (list(frame), len(frame)) == (["1", "2", "3"], 4)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("400,402,404,406", "0.{0},0.9,0.{0}5,0.2"),
        ("0,1,2", "0.{0},1.9,0.{0}5"),
        ("1100,1102,oil", "0.{0},0.{0}5,soy"),
        ("site,2020-01-01,2020-02-01", "s{0},{0},1{0}"),
        ("sample,900.5,901.5,fat", "s{0},0.{0},0.{0}5,1{0}"),
    ],
)
def test_numbers_can_be_column_names(save, header, row):
    frame = read_table(save("\n".join([header, *map(row.format, range(1, 9))])))
    assert (list(frame), len(frame)) == (header.split(","), 8)


@pytest.mark.parametrize("header", ['"","a","b"', '"a","b"'])
def test_an_unnamed_first_column_is_row_names(save, header):
    path = save(header + '\n"1",5,6\n"2",7,8\n"3",9,1\n')
    frame = read_table(path)
    assert (list(frame), list(frame.index), list(frame.a)) == (["a", "b"], list("123"), [5, 7, 9])
    assert TableFile(path).row_names == "row_name"


def test_the_default_names_and_index_of_pandas_are_not_data(save):
    assert read_table(save(",0,1\n0,0.5,2\n1,0.1,1\n")).shape == (2, 2)


def test_names_are_made_unique(save):
    assert list(read_table(save("a,a,,a.1\n1,2,3,4\n"))) == ["a", "a.2", "3", "a.1"]


@pytest.mark.parametrize(
    "cells", [["1,5", "2,25", "3"], ["Ann Lee", "Bob", "Cy"], ["box 1 fell over"] * 3]
)
def test_one_column_stays_one_column(save, cells):
    assert read_table(save("\n".join(["only", *cells]))).shape == (3, 1)


def test_options_override_what_is_found(save):
    path = save("x:y\n1:2\n3:4\n")
    assert read_table(path, sep=":", header_row=2).to_dict("list") == {"1": [3], "2": [4]}
    assert len(read_table(save("a\tb\nc\td\n"), sep="tab", header_row=0)) == 2


@pytest.mark.parametrize("sep", ",\t")
def test_other_separators_inside_cells_do_not_win(save, sep):
    for cell in ("Class 1", "1;2;3"):
        assert read_table(save(f"k{sep}x\n" + f"{cell}{sep}2\n" * 30)).k[0] == cell


@pytest.mark.parametrize("cells", [",", "-,-", "<LOD,<LOD", "<1,<2"])
def test_a_first_row_with_no_numbers_is_data(save, cells):
    frame = TableFile(save(f"id,x,y\nA1,{cells}\nA2,1,2\nA3,3,4\nA4,5,6\n")).read()
    assert list(frame.id) == ["A1", "A2", "A3", "A4"]


def test_a_totals_row_is_dropped_unless_total_is_a_category(save):
    with pytest.warns(DataWarning, match="totals: line 6"):
        pd.testing.assert_frame_equal(read_table(save(HEADER + BODY + "Total,7.75,54\n")), CLEAN)
    assert len(read_table(save(HEADER + BODY.replace("south", "Total")))) == 4


def test_two_numbers_in_one_cell_are_blanked_and_named(save):
    with pytest.warns(DataWarning, match=r"'a': blanked.*'4\.5 6': line 3"):
        frame = read_table(save("a,b,c,k\n1,2,3,x\n4.5 6,7,,y\n8,9,1,x\n2,3,4,y\n"))
    assert frame.iloc[1].fillna(-1).tolist() == [-1, 7, -1, "y"]


def test_a_short_line_is_named(save):
    with pytest.warns(DataWarning, match="Too few cells.*line 6"):
        assert read_table(save(HEADER + BODY + "north,1"))["count"].isna().sum() == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [("north,1,5,3\n", "Line 6 has 4 cells.*--sep"), ('north,1,"5\n', "Line 6 opens a quote")],
)
def test_a_broken_line_is_refused_by_number(save, line, message):
    with pytest.raises(InputError, match=message):
        read_table(save(HEADER + BODY + line + BODY))


def test_a_stray_quote_is_a_character(save, small_blocks):
    rows = [f'{at},{at % 9}" nail\n' if at % 25 == 0 else f"{at},screw\n" for at in range(200)]
    frame = read_table(save("n,part\n" + "".join(rows)))
    assert (frame.n.tolist(), frame.part[25]) == (list(range(200)), '7" nail')


def test_descriptions_under_a_surveys_names_are_skipped(save):
    top = "Began,Q1,Q1,Q2,arm\nStart time,Your age?,Your age?,Cups a day?,arm\n"
    top += ",".join(f'"{{""Key"":""{at}""}}"' for at in range(5)) + "\n"
    rows = "".join(f"2024-05-{at + 10},{at},2,{at % 3},{'ab'[at % 2]}\n" for at in range(9))
    frame = read_table(save(top + rows))
    assert (list(frame), len(frame)) == (["Began", "Q1", "Q1.1", "Q2", "arm"], 9)


@pytest.mark.parametrize(
    ("top", "cells", "names"),
    [
        (
            "Id,Own a dog?,Rate,,Town\n,Response,Tea,Milk,Response\n",
            "{0},yes,{0},2,north",
            ["Id", "Own a dog?", "Rate: Tea", "Rate: Milk", "Town"],
        ),
        (
            "Id,Like,,,Town\n,Tea,Milk,Soup,Response\n",
            "{0},yes,no,yes,north",
            ["Id", "Like: Tea", "Like: Milk", "Like: Soup", "Town"],
        ),
        (
            "mass,mass,size,size\nmean,sd,mean,sd\n",
            "{0},2,3,4",
            ["mass: mean", "mass: sd", "size: mean", "size: sd"],
        ),
    ],
)
def test_two_header_lines_are_joined_if_neither_will_do_alone(save, top, cells, names):
    frame = read_table(save(top + "\n".join(map(cells.format, range(9)))))
    assert (list(frame), len(frame)) == (names, 9)


def test_numbered_samples_out_of_order_are_a_header(save):
    rows = [f"g{at},{at * 7},{'PA'[at % 2]},{50 - at},{'AP'[at % 2]},{at},P\n" for at in range(12)]
    frame = read_table(save("gene,3,call,1,call,2,call\n" + "".join(rows)))
    assert (list(frame)[:3], len(frame)) == (["gene", "3", "call"], 12)


def test_whole_lines_in_quotes_are_named_as_the_cause(save):
    with pytest.raises(InputError, match="whole line is in quotes"):
        read_table(save('"a,""b"""\n"1,""x"""\n"2,""y"""\n'))


def test_tiny_numbers_keep_their_digits(save):
    assert read_table(save("a,b\n0.000000000000000456789,1\n2.5,1\n")).a[0] == 4.56789e-16


@pytest.mark.parametrize("n_boxes", [2, 12])
@pytest.mark.parametrize("end", ["", ","])
def test_a_surveys_tick_boxes_may_repeat_the_second_header_line(save, n_boxes, end):
    boxes = [f"Pet {chr(65 + at)}" for at in range(n_boxes)]
    rows = [["Id", "Which?", *[""] * (n_boxes - 1), "Town"], ["", *boxes, "Response"]]
    for n in range(12):
        ticks = (box if (n + at) % 3 else "" for at, box in enumerate(boxes))
        rows.append([str(900 + n), *ticks, ["Ely", "Bath"][n % 2]])
    frame = read_table(save("".join(",".join(row) + end + "\n" for row in rows)))
    assert list(frame) == ["Id", *(f"Which?: {box}" for box in boxes), "Town"]
    assert frame.Id.tolist() == list(range(900, 912))


@pytest.mark.parametrize("padding", ["", ",,"])
@pytest.mark.parametrize("names", [["site", "depth", "count"], ["depth", "count"]])
def test_keys_and_values_above_the_header_are_skipped(save, names, padding):
    block = "".join(f"{x}{padding}\n" for x in ["Lake:,Long", "Height:,310", "Begun:,2020-01-03"])
    text = block + CLEAN[names].to_csv(index=False, lineterminator=",\n")
    pd.testing.assert_frame_equal(read_table(save(text)), CLEAN[names])


def test_a_first_row_that_recurs_whole_is_data(save):
    assert read_table(save("drug,well\n" * 4 + "placebo,ill\n" * 4)).shape == (8, 2)


def test_counted_names_are_a_header_although_some_rows_rise_too(save):
    frame = read_table(save("0,1,2\n" + "0.5,1.5,1.75\n2.5,0.5,0.25\n" * 4))
    assert (list(frame), len(frame)) == (["0", "1", "2"], 8)


def test_an_odd_first_row_does_not_displace_a_header_with_a_blank_corner(save):
    frame = read_table(
        save(",a,b\n1,view,degree\n" + "".join(f"{n},pro,no\n" for n in range(2, 40)))
    )
    assert (list(frame), len(frame)) == (["a", "b"], 39)
