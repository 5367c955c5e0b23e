import numpy as np
import pandas as pd
import pytest

from crsom.explain.effects import by_term, strongest_level, telling_cycles, term_table


@pytest.mark.parametrize(
    ("days", "effect", "expected"),
    [
        (1_000, lambda dates: dates.day_of_week > 4, ["day of the week"]),
        (1_000, lambda dates: dates.year + (dates.day_of_week > 4), ["day of the week"]),
        (2_000, lambda dates: dates.month == 12, ["month"]),
        (1_000, lambda dates: dates.hour < 6, ["hour"]),
        (1_000, lambda dates: dates.year, []),
        (360, lambda dates: dates.day_of_year / 100, []),
        (1_000, lambda dates: np.zeros(len(dates)), []),
    ],
)
def test_a_cycle_is_named_if_it_tells_more_than_the_trend_does(days, effect, expected):
    rng = np.random.default_rng(0)
    seconds = pd.Timestamp("2021-01-01").timestamp() + rng.uniform(0, days * 86_400, 2_000)
    parts = np.asarray(effect(pd.to_datetime(seconds, unit="s")), float)
    seconds[:20] = np.nan
    cycles = telling_cycles(seconds, parts)
    assert [cycle.name for cycle in cycles] == expected
    for cycle in cycles:
        np.testing.assert_array_equal(np.isnan(cycle.codes), np.isnan(seconds))


def test_the_strongest_level_is_the_one_that_acts_however_rare():
    codes = np.repeat([0, 1, 2, np.nan], [500, 400, 30, 70])
    assert strongest_level(codes, 1.0 * (codes == 2)) == 2
    assert strongest_level(codes, np.zeros(1_000)) is None


def test_every_telling_word_is_found_and_no_other():
    rng, filler = np.random.default_rng(0), [f"word{at}" for at in range(30)]
    weights = {"refund": 4.0, "urgent": 2.0, "thanks": -1.0, "late": 0.7}
    has = pd.DataFrame(rng.random((2_000, 4)) < 0.2, columns=list(weights))
    texts = [
        " ".join(rng.permutation([*rng.choice(filler, 5), *has.columns[row]])) for row in has.values
    ]
    parts = has.to_numpy() @ list(weights.values()) + rng.normal(0, 0.1, 2_000)
    terms, present = term_table(texts)
    effect = by_term(terms, present, parts)
    assert [terms[code] for code in effect.value] == ["refund", "urgent", "late", "thanks"]
    for code, mean, rows in zip(*effect, strict=True):
        assert (rows, mean) == (
            has[terms[code]].sum(),
            pytest.approx(parts[has[terms[code]]].mean()),
        )
    assert not len(by_term(terms, present, rng.normal(size=2_000)).value)
    assert not len(by_term(*term_table(["one", "two"]), np.ones(2)).value)
