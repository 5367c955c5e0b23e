import numpy as np
import pytest

from crsom.runtime import simd
from crsom.runtime.compiled import kernel


@kernel
def by_lanes(values):
    for tile in range(len(values) // simd.WIDTH):
        simd.store(values, tile, simd.exp(simd.load(values, tile)))


@kernel
def one_by_one(values):
    for place in range(len(values)):
        values[place] = simd.exp(values[place])


@pytest.mark.parametrize("exponentiate", [by_lanes, one_by_one])
def test_exp_is_accurate_down_to_its_floor_and_zero_beyond(exponentiate):
    powers = np.append(np.linspace(-30, 30, 3197), [-30.1, -1e30, -np.inf]).astype(np.float32)
    values = powers.copy()
    exponentiate(values)
    np.testing.assert_allclose(values[:-3], np.exp(powers[:-3].astype(float)), rtol=2e-6)
    assert not values[-3:].any()
