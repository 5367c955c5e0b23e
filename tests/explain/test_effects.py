import numpy as np
import pandas as pd
import pytest

from crsom.explain.effects import strongest_cycle, strongest_level


@pytest.mark.parametrize(
    ("days", "effect", "expected"),
    [
        (1_000, lambda dates: dates.day_of_week > 4, "day of the week"),
        (2_000, lambda dates: dates.month == 12, "month"),
        (1_000, lambda dates: dates.hour < 6, "hour"),
        (1_000, lambda dates: dates.year, None),
        (360, lambda dates: dates.day_of_year / 100, None),
        (1_000, lambda dates: np.zeros(len(dates)), None),
    ],
)
def test_a_cycle_is_named_only_if_it_tells_more_than_time(days, effect, expected):
    rng = np.random.default_rng(0)
    seconds = pd.Timestamp("2021-01-01").timestamp() + rng.uniform(0, days * 86_400, 2_000)
    parts = np.asarray(effect(pd.to_datetime(seconds, unit="s")), float)
    seconds[:20] = np.nan
    cycle = strongest_cycle(seconds, parts)
    assert (cycle and cycle.name) == expected
    if cycle:
        np.testing.assert_array_equal(np.isnan(cycle.codes), np.isnan(seconds))


def test_the_strongest_level_is_the_one_that_acts_however_rare():
    codes = np.repeat([0, 1, 2, np.nan], [500, 400, 30, 70])
    assert strongest_level(codes, 1.0 * (codes == 2)) == 2
    assert strongest_level(codes, np.zeros(1_000)) is None
