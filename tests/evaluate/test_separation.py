import numpy as np
import pytest

from crsom import InputError
from crsom.evaluate.separation import semantic_relevance_index


def obvious(X, y, positions):
    between, within = [], []
    for row in range(len(X)):
        apart = np.linalg.norm(X - X[row], axis=1)
        for label in np.unique(y):
            members = np.flatnonzero(y == label)
            same = label == y[row]
            partner = members[(np.argmax if same else np.argmin)(apart[members])]
            (within if same else between).append(
                np.linalg.norm(positions[row] - positions[partner])
            )
    return np.mean(between) / np.mean(within)


def test_matches_a_case_worked_by_hand():
    X, y = [[0.0], [1.0], [3.0], [7.0]], list("aabb")
    positions = [[0, 0], [1, 0], [4, 0], [4, 4]]
    # Nearest of the other class: rows 2, 2, 1, 1, at 4, 3, 3, 5. Farthest of its own: 1, 1, 4, 4.
    assert semantic_relevance_index(X, y, positions) == pytest.approx(15 / 10)
    assert semantic_relevance_index(X, y, positions, squared=True) == pytest.approx(59 / 34)


def test_blocks_give_the_obvious_answer_and_a_sample_comes_close():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 2500, p=[0.6, 0.3, 0.1])
    X = rng.normal(size=(2500, 4)) + y[:, None] + 1e6
    positions = rng.normal(size=(2500, 2)) + 3 * y[:, None]
    exact = semantic_relevance_index(X, y, positions)
    assert exact == pytest.approx(obvious(X, y, positions))
    assert semantic_relevance_index(X, y, positions, sample=500) == pytest.approx(exact, rel=0.1)


def test_collapsed_classes_score_infinity_and_unlabelled_rows_are_left_out():
    X, positions = np.arange(5.0)[:, None], [[0, 0], [0, 0], [2, 0], [2, 0], [9, 9]]
    assert semantic_relevance_index(X, ["a", "a", "b", "b", None], positions) == np.inf


def test_positions_must_match_the_rows():
    with pytest.raises(InputError, match="positions must have shape"):
        semantic_relevance_index(np.eye(4), [0, 0, 1, 1], np.zeros((3, 2)))
