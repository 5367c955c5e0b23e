import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def customers():
    """Customers who leave for one of three causes, and whether they did."""
    rng, count = np.random.default_rng(0), 3_000
    X = pd.DataFrame(
        {
            "calls": rng.poisson(1.8, count),
            "bill": rng.uniform(20, 120, count).round(2),
            "contract": rng.choice(["monthly, rolling", "one year", "two years"], count),
            "idle": rng.exponential(20, count).round(),
            "age": rng.integers(18, 80, count),
        }
    )
    causes = X.eval("calls >= 4 or idle >= 45 or (bill >= 90 and contract == 'monthly, rolling')")
    return X, pd.Series(np.where(rng.random(count) < 0.04 + 0.8 * causes, "yes", "no"), name="left")
