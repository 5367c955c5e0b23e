import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from crsom.evaluate.curves import average_precision


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_scikit_learns_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    risk = rng.integers(0, 12, 80) / 12
    positive, weights = rng.random(80) < risk, rng.integers(0, 4, 80) * (risk < risk.max())
    kept = weights > 0
    expected = average_precision_score(positive[kept], risk[kept], sample_weight=weights[kept])
    assert average_precision(risk, positive, weights * 1.0) == pytest.approx(expected)
