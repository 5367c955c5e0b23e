"""Conditions and names say true things, in words that a reader can follow."""

import numpy as np
import pandas as pd
import pytest

from crsom.clusters.aspects import VALUE, roundest
from crsom.clusters.conditions import Contains, OneOf, Range
from crsom.clusters.rules import Rule
from crsom.clusters.table import RuleTable
from crsom.data.rows import Rows
from crsom.schema import Notes, Schema
from crsom.schema.kinds.clock import spelled

COUNT = 2_000
_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "smokes": _rng.integers(2, size=COUNT),
        "nodes": _rng.integers(10, size=COUNT),
        "income": np.where(_rng.random(COUNT) < 0.2, np.nan, _rng.normal(size=COUNT)),
        "job": _rng.choice(["fixed", "others", "freelance", "partime"], COUNT),
        "plan": _rng.choice(["monthly, rolling", "yearly", "trial"], COUNT),
        "size": pd.Categorical(
            _rng.choice(["XS", "S", "M", "L", "XL"], COUNT), ["XS", "S", "M", "L", "XL"], True
        ),
        "sent": pd.Timestamp("2022") + pd.to_timedelta(_rng.integers(730, size=COUNT), "D"),
        "note": [
            " ".join(_rng.choice(["late", "Refund", "refunded", "box", "the", "was", "a", "so"], 6))
            for _ in range(COUNT)
        ],
    }
)


@pytest.fixture(scope="module")
def table():
    return RuleTable(Schema.learn(FRAME, Notes(), kinds=None), [Rows.of(FRAME).parsed()])


def at_least(column, low):
    return Range(column, VALUE, low)


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ([~at_least("smokes", 1.0)], "smokes = 0"),
        ([~at_least("nodes", 4.0), at_least("nodes", 2.0)], "2 ≤ nodes < 4"),
        ([at_least("nodes", 2.0), at_least("nodes", 6.0)], "nodes ≥ 6"),
        ([Range("income", VALUE)], "income is not missing"),
        ([~Range("income", VALUE)], "income is missing"),
        ([~at_least("income", 0.5)], "income < 0.5 (or missing)"),
        ([~OneOf("job", None, (x,)) for x in ("fixed", "others", "freelance")], "job = partime"),
        ([OneOf("plan", None, ("monthly, rolling",))], "plan = “monthly, rolling”"),
        ([~OneOf("size", None, ("S", "XS"))], "size = M to XL"),
        ([~OneOf("sent", "weekday", (5.0, 6.0))], "weekday of sent = Monday to Friday"),
        ([OneOf("sent", "season", (1.0, 2.0, 12.0))], "month of sent = December to February"),
        ([Contains("note", ("refund", "late"))], "note mentions refund or late"),
        ([~Contains("note", (x,)) for x in ("box", "late")], "note does not mention box or late"),
    ],
)
def test_a_rule_is_tidy_and_its_query_selects_its_rows(table, conditions, words):
    rule = Rule.of((condition,) for condition in conditions)
    assert rule.name(table) == words
    holds = np.all([condition.holds(table) for condition in conditions], axis=0)
    assert 0 < holds.sum() < COUNT
    assert FRAME.query(rule.query(table)).index.tolist() == np.flatnonzero(holds).tolist()


def test_a_long_rule_is_named_by_the_conditions_that_rule_out_most_rows(table):
    asides = at_least("nodes", 1.0), ~at_least("income", 2.0), ~OneOf("sent", "season", (3.0,))
    rule = Rule.of((condition,) for condition in (*asides, OneOf("job", None, ("fixed",))))
    assert rule.name(table).endswith("job = fixed, with exceptions")
    assert rule.name(table).count(" and ") == 2
    assert len(rule.phrases(table)) == 4


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [(0.9391525292, 0.9591, 0.95), (3, 4, 4), (-0.2, 0.3, 0), (48_700, 51_200, 50_000)],
)
def test_a_threshold_has_no_more_digits_than_it_needs(low, high, threshold):
    assert roundest(low, high) == threshold


def test_a_time_never_has_sixty_seconds():
    assert spelled(4.1 * 3600) == "4:06"
