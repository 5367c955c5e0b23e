import copy

import numpy as np
import pytest

from crsom import SOM, InputError, metrics
from crsom.clusters.districts import Districts
from crsom.lattice.grid import Grid
from crsom.networks.radial import RadialNetwork


def chain(prototypes):
    model = SOM(grid=(1, len(prototypes)), scale=None, epochs=1).fit([[0.0], [1.0], [2.0]])
    model.prototypes_ = prototypes
    return model


def test_errors_and_u_matrix_match_a_folded_chain_worked_by_hand():
    model, X = chain([0, 10, 20, 2]), [[0.5], [12.0], [19.0], [2.5]]
    assert metrics.quantization_error(model, X) == pytest.approx((0.5 + 2 + 1 + 0.5) / 4)
    assert metrics.topographic_error(model, X) == 0.5  # the two ends are close, but do not touch
    assert metrics.u_matrix(model).tolist() == [[10, 10, 14, 18]]


def test_a_wrapped_u_matrix_rolls_with_its_prototypes(blobs):
    model = SOM(grid=(4, 5), wrap=True, epochs=2, random_state=0).fit(blobs(60, 0)[0])
    rolled = copy.copy(model)
    rolled.prototypes_ = np.roll(model.prototypes_.reshape(4, 5, -1), (1, 2), (0, 1))
    expected = np.roll(metrics.u_matrix(model), (1, 2), (0, 1))
    np.testing.assert_allclose(metrics.u_matrix(rolled), expected, rtol=1e-6)


def test_territories_are_counted_by_sides_and_fidelity_by_colour(blobs, classifier, monkeypatch):
    leader = np.zeros((6, 6), int)
    leader[0, 0] = leader[1, 1] = leader[1, 2] = 1  # the first touches the others by a corner only
    monkeypatch.setattr(RadialNetwork, "unit_outputs", np.eye(3)[leader.ravel()])
    assert metrics.territory_counts(classifier).to_dict() == {0: 1, 1: 2, 2: 0}
    X = blobs(90, 1)[0]
    agree = leader.ravel()[classifier.winner(X)] == classifier.predict(X)
    assert metrics.map_fidelity(classifier, X) == agree.mean() < 1


def test_an_unlabelled_map_has_no_fidelity(blobs, som):
    with pytest.raises(InputError, match="predicts no target"):
        metrics.map_fidelity(som, blobs(9, 1)[0])


@pytest.mark.parametrize("count", [1, 10, 100, 5000])
def test_fresh_rows_have_not_drifted_however_many(blobs, som, count):
    assert np.mean([metrics.drift(som, blobs(count, seed)[0]) for seed in range(1, 9)]) < 0.05


def test_drift_is_about_the_share_of_rows_out_of_place(blobs, som):
    X, y = blobs(900, 1)
    assert metrics.drift(som, X + 20) > 0.95
    assert metrics.drift(som, np.vstack([X[:450], X[450:] + 20])) == pytest.approx(0.55, abs=0.2)
    assert metrics.drift(som, X[y == 0]) == pytest.approx(2 / 3, abs=0.2)


def test_clusters_are_contiguous_and_their_number_is_found():
    # The two ends are alike, but cannot be one cluster.
    points = np.repeat([0.0, 5.0, 0.0], [6, 4, 2]) + np.linspace(0, 0.1, 12)
    labels = Districts.of_prototypes(Grid(1, 12), points[:, None], np.ones(12)).unit_clusters
    assert labels.tolist() == [0] * 6 + [1] * 4 + [2] * 2
