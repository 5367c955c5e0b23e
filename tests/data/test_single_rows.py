"""A single row takes a shorter way through the parser, which must give the same answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import crsom


@pytest.mark.filterwarnings("ignore::crsom.DataWarning")
def test_each_row_alone_gets_what_it_gets_in_a_batch():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "plan": rng.choice(np.array(["gold", "Silver", "tin", None], object), 600),
            "store": pd.Categorical([f"s{at}" for at in rng.integers(50, size=600)]),
            "member": rng.random(600) < 0.5,
            "visits": pd.array(rng.choice([1, 2, 5, None], 600), "Int64"),
            "spend": rng.normal(size=600).astype(np.float32),
            "joined": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(700, size=600), "D"),
        }
    )
    y = (X.plan == "gold") + X.store.cat.codes % 3 + X.spend + X.member + X.joined.dt.day_of_week
    model = crsom.MapRegressor(random_state=0, quick=True).fit(X, y)
    new = X[:40].copy()
    new.loc[:3, "plan"], new.loc[4, "joined"] = ["silver ", "N/A", "lead", ""], pd.NaT
    for method in model.predict, model.novelty, model.cluster, model.predict_interval:
        alone = np.concatenate([method(new[at : at + 1]) for at in range(len(new))])
        assert_allclose(alone, method(new), atol=1e-4)
    assert crsom.explore(model, new[9:10]).rows["cluster"].item() == model.cluster(new)[9]
