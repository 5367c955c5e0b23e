"""A district gets a rule only if that tells it from the other rows."""

import numpy as np
import pandas as pd

from crsom.clusters.approximating import approximate
from crsom.clusters.table import RuleTable
from crsom.data.encoding import Encoding
from crsom.data.rows import Rows


def test_a_rule_that_merely_picks_most_rows_does_not_describe_a_large_district():
    rng = np.random.default_rng(0)
    rows = Rows.of(frame := pd.DataFrame({"x": rng.random(1000)})).parsed()
    table, validation = RuleTable(Encoding.learn(rows, "auto").schema, [rows]), frame.index % 2 == 0
    assert approximate(table, ["x"], rng.random(1000) < 0.9, validation) is None
    assert approximate(table, ["x"], frame.x.to_numpy() < 0.9, validation).precision > 0.98
