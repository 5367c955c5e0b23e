"""Every size, outcome and share that is printed can be checked by filtering the raw table."""

import re

import numpy as np
import pandas as pd
import pytest

import crsom

pytestmark = pytest.mark.usefixtures("no_notes")


def raw_columns(rng, count):
    """Columns as users have them, each with the rows on which it can have an effect."""
    x, gap = rng.normal(size=(5, count)), rng.random(count) < 0.15
    level = rng.integers(4, size=count)
    days = pd.Series(pd.Timestamp("2021") + pd.to_timedelta(rng.integers(900, size=count), "D"))
    return {
        "income ($)": (pd.Series(np.exp(10 + x[0])).mask(gap), gap | (x[0] > 1)),
        "class": (np.array([" Private", " State-gov", " ?", 'it\'s, "so"'])[level], level >= 2),
        "answer": (
            np.where(x[1] > 0, rng.choice(["Yes", "yes", "YES "], count), "no"),
            x[1] > 0,
        ),
        "band": (pd.cut(x[2], [-9, -1, 0, 1, 9]), x[2] > 0),
        "µg": (x[3], x[3] > 0.5),
        "opened on": (days, days.dt.day_of_week >= 5),
        "is new": (x[4] > 0.3, x[4] > 0.3),
        "visits": (visits := rng.poisson(2, count), visits >= 3),
    }


@pytest.mark.parametrize("seed", range(12))
def test_filtering_by_each_rule_gives_its_printed_figures(seed):
    rng = np.random.default_rng(seed)
    columns = raw_columns(rng, count := int(rng.integers(500, 1_200)))
    causes = [list(columns)[(seed + step) % len(columns)] for step in (0, 3)]
    table = pd.DataFrame({name: cells for name, (cells, _) in columns.items()})
    score = 3 * np.asarray(columns[causes[0]][1]) + 2 * np.asarray(columns[causes[1]][1])
    noisy = score + rng.normal(0, 0.7, count)
    table["y"] = [
        noisy,
        np.where(noisy > 2.5, "yes", "no"),
        np.array(list("abcd"))[np.digitize(noisy, [1, 2.5, 4])],
    ][seed % 3]
    table.index = rng.permutation(count) + 100

    report = crsom.map_table(table, "y")
    lines = {line.name: line.size for line in report.main_clusters}
    picked = {at: table.query(rule) for at, rule in report.clusters["rule"].items()}
    assert len(picked) > 1
    assert sorted(np.concatenate([rows.index for rows in picked.values()])) == sorted(table.index)
    for number, rows in picked.items():
        stated = report.clusters.loc[number]
        assert (report.model.cluster(rows.drop(columns="y")) == number).all()
        assert (report.rows.loc[rows.index, "cluster"] == number).all()
        if seed % 3 == 0:
            outcome = figure = rows["y"].mean()
        elif seed % 3 == 1:
            outcome, figure = (share := (rows["y"] == "yes").mean()), 100 * share
        else:
            shares = rows["y"].value_counts(normalize=True)
            assert stated["share"] == pytest.approx(shares[stated["outcome"]]) == shares.max()
            outcome, figure = stated["outcome"], 100 * shares.max()
        assert (stated["rows"], stated["outcome"]) == pytest.approx((len(rows), outcome))
        size, printed = re.findall(
            r"-?[\d.]+", lines[stated["name"]].replace(",", "").replace("−", "-")
        )[:2]
        assert int(size) == len(rows)
        assert float(printed) == pytest.approx(figure, abs=0.51 if seed % 3 else 0.051)
