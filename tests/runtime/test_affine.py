"""The matrix product whose results do not depend on the batch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crsom.runtime.affine import Affine


@pytest.mark.parametrize("width", [1, 7, 32, 33, 100])
@pytest.mark.parametrize("count", [0, 1, 6, 41])
def test_each_row_gets_numpys_product_and_the_same_bits_alone(count, width):
    rng = np.random.default_rng(0)
    rows, matrix, bias = (rng.normal(size=shape) for shape in [(count, 19), (19, width), width])
    affine = Affine(matrix, bias)
    assert_allclose(affine(rows), rows @ matrix + bias, atol=1e-5)
    for row, in_batch in zip(rows, affine(rows), strict=True):
        assert_array_equal(affine(row[None])[0], in_batch)


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Affine(np.ones((3, 2)))(np.ones((1, 4)))
