import os
import warnings

# Each test process keeps to one core, unless a test asks for more threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine

import crsom

KINDS = {
    "MapClassifier": lambda **settings: crsom.MapClassifier(**settings),
    "MapRegressor": lambda **settings: crsom.MapRegressor(**settings),
    "RRBFClassifier": lambda **settings: crsom.RRBFClassifier(**settings),
    "RRBFAutoencoder": lambda **settings: crsom.RRBFAutoencoder(**settings),
    "SRRBFClassifier": lambda **settings: crsom.SRRBFClassifier(**settings),
    "batch SOM": lambda **settings: crsom.SOM(mode="batch", **settings),
    "online SOM": lambda **settings: crsom.SOM(mode="online", **settings),
}


@pytest.fixture(params=KINDS)
def make(request):
    """Each kind of estimator in turn, seeded and briefly trained unless a test says otherwise."""
    return lambda **settings: KINDS[request.param](**{"random_state": 0, "epochs": 10} | settings)


@pytest.fixture
def no_notes():
    """Silences what the library says about a table, for tests that are about something else."""
    with warnings.catch_warnings(action="ignore", category=crsom.DataWarning):
        yield


@pytest.fixture(scope="session")
def wine_table():
    return load_wine(return_X_y=True, as_frame=True)


@pytest.fixture(scope="session")
def digits_table():
    return load_digits(return_X_y=True)


@pytest.fixture
def raw_table():
    """A table with every kind of column, and a 0/1 target that follows from two of them."""
    rng, count = np.random.default_rng(0), 120
    X = pd.DataFrame(
        {
            "size": rng.normal(50, 10, count),
            "colour": rng.choice(["red", "green", "blue"], count),
            "open": rng.random(count) < 0.5,
            "gappy": np.where(rng.random(count) < 0.2, np.nan, rng.random(count)),
            "when": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=count), "D"),
        }
    )
    return X, ((X["size"] > 52) | (X["colour"] == "red")).to_numpy(int)


@pytest.fixture(scope="session")
def blobs():
    """Draws rows from three classes that differ in the first two of five columns."""

    def draw(count, seed):
        rng = np.random.default_rng(seed)
        y = np.arange(count) % 3
        return rng.normal(size=(count, 5)) + 5 * np.eye(5)[y] * (y < 2)[:, None], y

    return draw


@pytest.fixture(scope="session")
def som(blobs):
    return crsom.SOM(grid=(8, 10), random_state=0).fit(blobs(900, 0)[0])


@pytest.fixture(scope="session")
def classifier(blobs):
    return crsom.RRBFClassifier(grid=(6, 6), epochs=20, random_state=0).fit(*blobs(300, 0))
