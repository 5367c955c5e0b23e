import numpy as np
import pandas as pd
import pytest

from crsom.errors import DataWarning
from crsom.tables import TableFile, read_table

pytestmark = pytest.mark.filterwarnings("error")

ROWS = "shop,sold,paid,rate\n" + "".join(f"{'ab'[n % 2]},{n % 5},{n}.5,2\n" for n in range(100))


@pytest.mark.parametrize(
    "total", [",200,5000,200", "Yhteensä,200,5000,2", ',,"5,000.00",', "\n,200,5001,\nBy Ann Lee"]
)
def test_a_row_of_sums_is_skipped_whatever_its_label(save, total):
    with pytest.warns(DataWarning, match="totals: line 10[23]"):
        frame = read_table(save(ROWS + total))
    assert frame.paid.tolist() == [n + 0.5 for n in range(100)]


@pytest.mark.parametrize("block_rows", [1, 40])
def test_the_sums_run_over_all_chunks(save, monkeypatch, block_rows):
    monkeypatch.setattr("crsom.tables.sources.BLOCK_ROWS", block_rows)
    with TableFile(save(ROWS + ",200,5000,\n")) as table:
        values, cells = map(pd.concat, zip(*table.chunks(written=True), strict=True))
    assert (len(values), len(cells)) == (100, 100)
    assert table.notes.sentences() == ["Skipped totals: line 102."]


@pytest.mark.parametrize("last", [",200,17,3", ",900,90000,900", "a,0,0,0", ",inf,1,"])
def test_a_last_row_that_is_only_odd_is_data(save, last):
    assert len(read_table(save(ROWS + last))) == 101


def test_small_numbers_that_add_up_by_chance_are_data(save):
    rng = np.random.default_rng(0)
    for _ in range(60):
        above = rng.integers(-1, 2, (rng.integers(2, 7), 2))
        table = pd.DataFrame([*above, above.sum(axis=0).clip(-3, 3)], columns=["a", "b"])
        assert read_table(save(table.to_csv(index=False))).equals(table)
