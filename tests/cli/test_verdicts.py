import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crsom import load, map_table


def loans(count=3_000):
    """One row in 16 is bad, and the best possible AUC is 0.80. No label is wrong."""
    rng = np.random.default_rng(0)
    bad = rng.random(count) < 1 / 16
    table = pd.DataFrame(rng.normal(size=(count, 3)).round(4), columns=["debt", "age", "term"])
    return table.assign(debt=table.debt + 1.2 * bad, status=np.where(bad, "bad", "good"))


@pytest.mark.parametrize("options", [(), ("--class-weight", "balanced")])
def test_a_rare_class_is_judged_by_its_ranking(map_of, options):
    run = map_of(loans(), *options, target="status")
    held, clusters = run.json["held_out"], pd.DataFrame(run.json["clusters"])
    assert (held["measure"], held["positive"], held["beats_chance"]) == ("auc", "bad", True)
    assert held["auc_interval"][0] < 0.8 < held["auc_interval"][1]
    assert held["average_precision"] > 2 / 16
    assert re.search("predicts status (fairly )?well", run.err)
    # Counts and outcomes are of the same rows, and the terminal says which.
    assert clusters["rows"] @ clusters["outcome"] == pytest.approx(run.json["classes"]["bad"])
    assert "Figures are of all 3,000 rows. Each cluster is exactly the rows that its" in run.err
    riskiest = clusters.loc[clusters["outcome"].idxmax()]
    assert f"{riskiest['name']}\n" in run.err


def test_a_rare_class_with_no_wrong_label_is_hardly_suspect():
    rows = map_table(loans(), "status", class_weight="balanced", grid=(4, 4), epochs=30).rows
    assert rows.groupby("label")["suspect"].mean().max() < 0.05


def test_the_positive_class_and_the_threshold_are_saved_and_used(crsom, map_of):
    options = "--positive", "good", "--threshold", "0.9", "--save", "m.crsom"
    held = map_of(loans(2_000), *options, target="status").json["held_out"]
    assert (held["positive"], held["threshold"]) == ("good", 0.9)
    out = pd.read_csv(io.StringIO(crsom("predict", "m.crsom", "trees.csv", "--probabilities").out))
    assert out["p_good"].between(0.5, 0.89).any()
    clear = out[(out["p_good"] - 0.9).abs() > 1e-3]
    assert ((clear["predicted"] == "good") == (clear["p_good"] > 0.9)).all()
    assert load("m.crsom").predict(loans(2_000)).tolist() == out["predicted"].tolist()


def test_a_positive_class_that_cannot_be_is_refused(map_of, table):
    assert "not among the classes" in map_of(table[:80], "--positive", "oak").error
    assert "for two classes" in map_of(table, "--threshold", "0.2").error


@pytest.mark.parametrize("target", ["tree", "mass"])
def test_at_chance_nothing_is_claimed(map_of, table, target):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({name: rng.choice(table[name], 400) for name in table})
    run = map_of(noise, "--out", "map.svg", target=target)
    assert "no better than chance" in run.err
    assert "Clusters" not in run.err
    assert all(c["name"].startswith("no pattern") and not c["rule"] for c in run.json["clusters"])
    assert "no better than chance" in Path("map.svg").read_text()
    study = map_table(noise, target, grid=(4, 4), epochs=30)._study
    assert not any(study.traits)
    assert not study.territories.claimed


def test_a_small_table_is_cross_validated_and_drawn_out_of_fold(map_of, table):
    run = map_of(table[::3], "--out", "map.svg")
    assert run.json["held_out"]["rows"] == run.json["cross_validated"]["rows"] == 40
    assert "40 out-of-fold rows" in Path("map.svg").read_text()


def test_accession_numbers_that_were_issued_in_batches_are_named(map_of):
    rng, batch = np.random.default_rng(0), np.arange(400) // 40
    table = pd.DataFrame(
        {
            "accession": 100_000 + 50_000 * batch + rng.choice(40_000, 400, replace=False),
            "mass": rng.normal(size=400),
            "tree": np.where((batch % 2 == 0) ^ (rng.random(400) < 0.1), "ash", "elm"),
        }
    )
    assert "No value repeats in 'accession'" in map_of(table.sample(frac=1, random_state=0)).err


def test_a_modest_signal_is_cross_validated_before_it_is_called_chance(map_of):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 3)), columns=list("abc"))
    table["y"] = np.where(table["a"] + rng.normal(size=800) > 0, "yes", "no")
    # By bad luck, the few rows that are held out show none of it.
    test = table[:60].assign(y=["yes", "no"] * 30)
    test.to_csv("test.csv", index=False)
    run = map_of(table[60:], "--test", "test.csv", target="y")
    assert not run.json["held_out"]["beats_chance"]
    assert run.json["cross_validated"]["beats_chance"]
