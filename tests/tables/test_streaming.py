import numpy as np
import pandas as pd
import pytest

from crsom.errors import InputError
from crsom.schema import Schema
from crsom.schema.kinds.category import Category
from crsom.schema.kinds.number import Number
from crsom.tables import TableFile, spill_table, write_table

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("small_blocks")]


@pytest.fixture(params=["big.csv", "big.csv.gz", "big.parquet"])
def big(request, tmp_path):
    """200 rows, sorted by class, in which some columns show their nature late."""
    if request.param.endswith("parquet"):
        pytest.importorskip("pyarrow")
    at = np.arange(200)
    frame = pd.DataFrame(
        {
            "id": [f"{n:04}" for n in at],
            "x": at / 4,
            "late": [None] * 130 + ["u", "v"] * 35,
            "n": at,
            "day": (pd.Timestamp(2024, 1, 1) + pd.to_timedelta(at // 10, "D")).strftime("%d/%m/%Y"),
            "class": ["NA"] * 100 + ["oak"] * 98 + ["Oak ", None],
        }
    )
    write_table(frame, tmp_path / request.param)
    return TableFile(tmp_path / request.param)


def test_chunks_have_equal_types_and_add_up_to_the_table(big):
    chunks = [chunk for chunk, _ in big.chunks(drop=["CLASS"])]
    assert 35 <= max(map(len, chunks)) <= 45
    assert len({tuple(chunk.dtypes) for chunk in chunks}) == 1
    whole = big.read(drop=["class"]).astype({"n": float})
    pd.testing.assert_frame_equal(pd.concat(chunks, ignore_index=True), whole)
    assert whole.day[10] == pd.Timestamp(2024, 1, 2)


def test_a_late_dirty_cell_is_blanked_in_its_chunk(save):
    table = TableFile(save("a,b\n" + "1,2\n" * 100 + "3,oops\n4,5\n"))
    last = list(table.chunks())[-1][0]
    assert last.b.fillna(-1).tolist()[-3:] == [2, -1, 5]
    assert [note[-9:] for note in table.notes.sentences()] == ["line 102."]


def test_codes_that_start_as_digits_are_read_in_chunks_as_they_are_whole(save):
    codes = [str(at % 7) for at in range(100)] + [f"X{at % 7}" for at in range(100)]
    table = TableFile(save("n,code\n" + "".join(f"1,{code}\n" for code in codes)))
    assert pd.concat(chunk for chunk, _ in table.chunks()).code.tolist() == codes


def test_trained_kinds_rule_and_cells_come_as_written(save):
    path = save("Note;CODE ;Mass;when\n NA ;007;1.234,50;01/02/2024\n")
    table = TableFile(path, expected=Schema((Number("mass"), Category("code", ("007",)))))
    [(values, cells)] = table.chunks(written=True)
    assert values.to_dict("list") == {"mass": [1234.5], "code": ["007"]}
    assert list(cells) == ["Note", "CODE", "Mass", "when"]
    assert cells.to_numpy().tolist() == [[" NA ", "007", "1.234,50", "01/02/2024"]]


def test_cells_take_the_spelling_that_the_model_knows(save):
    path = save("x,area\n1,eu\n2,NA\n3,Asia\n4,\n")
    table = TableFile(path, expected=Schema((Category("area", ("EU", "NA")),)))
    assert next(table.chunks())[0].area.fillna("-").tolist() == ["EU", "NA", "Asia", "-"]


@pytest.mark.parametrize(
    ("names", "row"), [("123", "1,2,x"), ("124", "1,2,x"), ("abc", "1,2,x"), ("123", "u,v,w")]
)
def test_one_row_with_no_header_takes_the_models_columns(save, names, row):
    table = TableFile(save(row), expected=Schema(tuple(Category(n, ("z",)) for n in names)))
    assert next(table.chunks())[0].to_dict("records") == [
        dict(zip(names, row.split(","), strict=True))
    ]


def test_a_missing_or_wrong_column_is_refused_by_name(save):
    path = save("mas,sex\n1,a\n2,b\n3,c\n")
    with pytest.raises(InputError, match=r"no column 'mass'.*'mas'"):
        next(TableFile(path, expected=Schema((Number("mass"),))).chunks())
    with pytest.raises(InputError, match="'sex' should hold numbers"):
        next(TableFile(path, expected=Schema((Number("sex"),))).chunks())


def is_mapped(array):
    return isinstance(array, np.memmap) or (
        isinstance(array, np.ndarray) and array.base is not None and is_mapped(array.base)
    )


def test_a_spilled_table_is_the_table_and_is_not_in_memory(big, tmp_path):
    spilled = spill_table(big, tmp_path, {"class": "label"})
    whole = big.read({"class": "label"})
    assert list(spilled["class"].cat.categories) == ["NA", "oak"]
    rows = np.random.default_rng(0).permutation(200)
    pd.testing.assert_frame_equal(spilled.take(rows).astype(whole.dtypes), whole.take(rows))
    for name in ("x", "n", "day"):
        assert is_mapped(spilled[name].to_numpy())


def test_spilling_keeps_no_unbounded_dictionary(big, tmp_path, monkeypatch):
    monkeypatch.setattr("crsom.tables.spilling.MOST_CATEGORIES", 50)
    assert "id" not in spill_table(big, tmp_path)
    assert any("'id' has over 50" in note for note in big.notes.sentences())
    assert spill_table(big, tmp_path, group="id").id.nunique() == 200
    with pytest.raises(InputError, match="labels"):
        spill_table(big, tmp_path, {"id": "label"})


@pytest.mark.parametrize(
    ("known", "cells", "wanted"),
    [
        (["01067", "80331"], ["1067", "80331"], ["01067", "80331"]),
        (["01", "001", "7"], ["1", "7"], ["1", "7"]),
        (["FALSE", "TRUE"], ["1", "0"], ["TRUE", "FALSE"]),
    ],
)
def test_known_codes_survive_a_spreadsheet(tmp_path, known, cells, wanted):
    path = tmp_path / "new.csv"
    path.write_text("code,size\n" + "".join(f"{cell},1.5\n" for cell in cells))
    with TableFile(path, expected=Schema((Category("code", tuple(known)),))) as table:
        assert table.read()["code"].tolist() == wanted


def test_a_spilled_table_leaves_no_file_to_remove_while_it_is_mapped(save, tmp_path):
    rows = "".join(
        f"{at}h 5m,{at % 24}:30,{['a;b', 'b', 'a', 'b;a'][at % 4]}\n" for at in range(99)
    )
    table, folder = TableFile(save("took,at,ticks\n" + rows)), tmp_path / "spill"
    folder.mkdir()
    spilled = spill_table(table, folder)
    folder.rmdir()
    assert is_mapped(spilled.took.to_numpy())
    assert spilled.iloc[-1].tolist() == [pd.Timedelta("98h 5min"), pd.Timedelta("2.5h"), "a"]
