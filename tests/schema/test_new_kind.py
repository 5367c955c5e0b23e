"""A kind of column that is added as CONTRIBUTING.md says works everywhere."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import crsom
from crsom.schema.column import Column
from crsom.schema.kinds import KINDS


def share(cell):
    part, _, whole = cell.partition(" of ")
    return int(part) / int(whole) if part.isdigit() and whole.isdigit() else None


@dataclass(frozen=True)
class Mark(Column):
    kind = "mark"

    @classmethod
    def fits(cls, cells):
        return cells.are_written and all(share(cell) is not None for cell in cells.sampled)

    def parse(self, cells, notes):
        if cells.dtype == float:
            return cells
        return self._read_rest(cells, np.full(len(cells), np.nan), share, notes)


def test_one_class_and_one_line_make_a_kind(tmp_path, request):
    KINDS.insert(0, Mark)
    request.addfinalizer(lambda: KINDS.remove(Mark))
    rng = np.random.default_rng(0)
    whole = rng.integers(20, 90, 600)
    part = rng.integers(whole)
    marks = [f"{a} of {b}" for a, b in zip(part, whole, strict=True)]
    X = pd.DataFrame({"mark": marks, "age": rng.integers(18, 60, 600)})
    X.assign(passed=part / whole > 0.5).to_csv(tmp_path / "t.csv", index=False)

    report = crsom.map_table(tmp_path / "t.csv", "passed", save=tmp_path / "m.crsom")
    assert report.summary["accuracy"] > 0.95
    model = crsom.load(tmp_path / "m.crsom")
    assert model.encoding_.kinds == {"mark": "mark", "age": "number"}
    assert model.contributions(X).abs().mean().idxmax() == "mark"
    drifted = crsom.metrics.column_drift(model, X.assign(mark="500 of 2"))["drifted"]
    assert drifted.to_dict() == {"mark": True, "age": False}
