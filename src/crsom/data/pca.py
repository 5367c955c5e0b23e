"""Principal component analysis."""

import numpy as np
from sklearn.utils.extmath import randomized_svd


def principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading axes, (dimensions, count), and the standard deviation along each.

    This is a randomised SVD with a fixed seed, so that a map's initialisation depends on the data
    alone. Axes beyond the rank are zero.
    """
    centred = points - points.mean(axis=0)
    scale = max(centred.max(), -centred.min(), 1e-30)  # This keeps the products within float32.
    rank = min(count, *centred.shape)
    _, singular, vectors = randomized_svd(centred / scale, rank, n_iter=3, random_state=0)
    axes, spreads = np.zeros((centred.shape[1], count), np.float32), np.zeros(count, np.float32)
    axes[:, :rank], spreads[:rank] = vectors.T, singular * scale / np.sqrt(len(points))
    # An axis has no natural sign. Fixing one keeps maps of similar data the same way round.
    axes *= np.where(np.sum(axes * np.abs(axes), axis=0) < 0, -1, 1)
    return axes, spreads
