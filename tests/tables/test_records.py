"""JSON, JSON Lines and SQLite."""

import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from crsom.cli import main
from crsom.errors import InputError
from crsom.tables import TableFile, read_table, write_table

pytestmark = pytest.mark.filterwarnings("error")

TABLE = pd.DataFrame(
    {"zip": ["007", "120", "007"], "name": ["Zoë", "Bo", "Zoë"], "mass": [0.1 + 0.2, 2.5, 1e-20]}
)
RECORDS = TABLE.to_dict("records")
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FORMS = {
    "array": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "lines": LINES,
    "lines with gaps between": LINES.replace("\n", "\r\n\r\n"),
    "old Mac line ends": LINES.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + LINES,
    "UTF-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
    "in a reply": json.dumps({"about": {"page": 1}, "count": 3, "results": RECORDS}),
    "columns as arrays": json.dumps(TABLE.to_dict("list")),
    "columns as objects": json.dumps(TABLE.to_dict()),
}


@pytest.mark.parametrize("form", FORMS)
def test_json_reads_as_the_table(save, form):
    pd.testing.assert_frame_equal(read_table(save(FORMS[form])), TABLE, check_exact=True)


def test_one_record_is_one_row(save):
    assert read_table(save('{"a": 1, "b": {"c": "x"}}\n')).to_dict("list") == {
        "a": [1],
        "b.c": ["x"],
    }


def test_nested_objects_are_flattened(save):
    records = [{"n": 1, "home": {"size": 5, "at": {"town": "Ely"}}}, {"n": 2, "home": None}]
    frame = read_table(save(json.dumps(records)))
    assert frame.iloc[0].to_dict() == {"n": 1, "home.size": 5, "home.at.town": "Ely"}
    assert frame.iloc[1].count() == 1


def test_dates_in_json_are_read_as_in_any_file(save):
    with pytest.raises(InputError, match="--day-first"):
        read_table(save('[{"date": "01/02/2024"}, {"date": "03/04/2024"}]'))


def test_one_of_several_arrays_is_chosen_as_a_sheet_is(save):
    path = save(json.dumps({"train": RECORDS, "test": RECORDS[:1]}))
    with pytest.raises(InputError, match=r"2 tables.*--sheet.*'train', 'test'"):
        read_table(path)
    assert len(read_table(path, sheet="test")) == 1


def test_a_column_of_mixed_types_can_be_written_to_parquet(save, tmp_path):
    pytest.importorskip("pyarrow")
    chunks = TableFile(save('[{"a": 1}, {"a": "x"}, {"a": [2]}]')).chunks(written=True)
    write_table((cells for _, cells in chunks), tmp_path / "t.parquet")
    assert pd.read_parquet(tmp_path / "t.parquet").a.tolist() == ["1", "x", "[2]"]


def database(path, **tables):
    with closing(sqlite3.connect(path)) as connection:
        for name, table in tables.items():
            table.to_sql(name, connection, index=False)
        connection.execute("CREATE VIEW one AS SELECT 1 AS x")
        connection.execute("ANALYZE")
    return path


def test_long_identifiers_keep_their_digits_among_gaps(save, tmp_path):
    table = pd.DataFrame({"id": pd.array([2**60 + 1, None, 7], "Int64"), "x": 1})
    for path in save(table.to_json(orient="records")), database(tmp_path / "t.db", t=table):
        assert read_table(path).id.dropna().tolist() == [str(2**60 + 1), "7"]


def test_objects_that_could_be_rows_or_columns_are_refused(save):
    with pytest.raises(InputError, match="rows or columns"):
        read_table(save(TABLE.to_json(orient="index")))


def test_a_databases_only_table_is_read_and_the_file_is_left_alone(tmp_path):
    path = database(tmp_path / "my #1 100%.db", people=TABLE)
    before = path.read_bytes()
    pd.testing.assert_frame_equal(read_table(path), TABLE)
    assert ([*tmp_path.iterdir()], path.read_bytes()) == ([path], before)


def test_a_database_is_opened_read_only(tmp_path, monkeypatch):
    path = database(tmp_path / "t.db", people=TABLE)
    monkeypatch.setattr(pd, "read_sql_query", lambda _, db: db.execute("DROP TABLE people"))
    with pytest.raises(InputError, match="readonly"):
        read_table(path)


def test_one_of_several_tables_is_chosen_and_its_name_stays_text(tmp_path):
    odd = 'people" WHERE 0; --'
    path = database(tmp_path / "t.db", people=TABLE, **{odd: TABLE[:2]})
    with pytest.raises(InputError, match=r"2 tables.*--sheet.*'people'"):
        read_table(path)
    with pytest.raises(InputError, match="no table 'people; DROP"):
        read_table(path, sheet="people; DROP TABLE people")
    assert [len(read_table(path, sheet=name)) for name in ("People", odd, 2, "one")] == [3, 2, 2, 1]


@pytest.mark.filterwarnings("default")
def test_the_commands_read_json_and_databases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [{"n": at, "plan": {"kind": "ab"[at % 2], "fee": at % 7}} for at in range(40)]
    (tmp_path / "t.json").write_text(json.dumps(records))
    database("t.db", other=TABLE, plans=pd.json_normalize(records))
    assert main(["map", "t.json", "--grid", "2x2", "--save", "m.crsom"]) == 0
    assert main(["predict", "m.crsom", "t.json", "--out", "json.csv"]) == 0
    assert main(["predict", "m.crsom", "t.db", "--sheet", "plans", "--out", "db.csv"]) == 0
    assert pd.read_csv("db.csv").equals(pd.read_csv("json.csv"))
    assert pd.read_csv("db.csv")["plan.fee"].tolist() == [at % 7 for at in range(40)]
