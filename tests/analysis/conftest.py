import numpy as np
import pytest

from crsom import SOM, RRBFClassifier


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
    return SOM(grid=(8, 10), random_state=0).fit(blobs(900, 0)[0])


@pytest.fixture(scope="session")
def classifier(blobs):
    return RRBFClassifier(grid=(6, 6), epochs=20, random_state=0).fit(*blobs(300, 0))
