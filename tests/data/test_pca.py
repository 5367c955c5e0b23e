import numpy as np

from crsom.data.pca import principal_axes


def test_constant_points_have_no_spread_whichever_way_their_mean_is_rounded():
    for value in np.linspace(-1, 1, 30):
        axes, spreads = principal_axes(np.full((480, 2), value, np.float32), 2)
        assert np.isfinite(axes).all()
        assert spreads.max() < 1e-4
