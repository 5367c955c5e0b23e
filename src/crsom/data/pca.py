"""Principal component analysis."""

import numpy as np

_SPARE_AXES = 8


def principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes of `points` as (dimensions, count), and the spread along each.

    A randomised range finder keeps the cost linear in rows and dimensions. Its own seed is fixed,
    so that the start of a map depends on the data alone. Axes beyond the rank are zero.
    """
    centred = points - points.mean(axis=0)
    size = max(centred.max(), -centred.min(), 1e-30)  # keeps the products below within float32
    centred /= size
    width = min(count + _SPARE_AXES, *centred.shape)
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], width), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    projected = (centred @ basis).astype(np.float64)
    variances, turn = np.linalg.eigh(projected.T @ projected / len(points))
    found = min(count, width)
    axes, spreads = np.zeros((centred.shape[1], count), np.float32), np.zeros(count, np.float32)
    axes[:, :found] = basis @ turn[:, ::-1][:, :found]
    spreads[:found] = size * np.sqrt(np.maximum(variances[::-1][:found], 0))
    # An axis has no natural sign; fixing one keeps maps of similar data the same way round.
    axes *= np.where(np.sum(axes * np.abs(axes), axis=0) < 0, -1, 1)
    return axes, spreads
