"""The translation into ONNX of the papers' networks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crsom.networks.radial import RadialNetwork


def traced_radial(network: RadialNetwork, features: Any, match_of: Callable) -> tuple[Any, Any]:
    """Return the search for winners on the network's shown map, and its class probabilities.

    `match_of` makes that search from a map's prototypes and its inputs.
    """
    points, matches = features if network.relevance is None else features * network.relevance, []
    for layer in network.layers:
        matches.append(match := match_of(layer.prototypes, points))
        # The nearness lacks each row's own term of −‖x − w‖², which the winner's distance supplies.
        powers = (
            match.nearness - match.nearness.max(1, keepdims=True) - match.distance[:, None] ** 2
        )
        sigma = match.winner.rows_of(layer.neighbourhoods(np.arange(layer.grid.n_units)))
        points = np.exp(powers) * sigma
    sums = points @ network.weights["output"] - network.weights["thresholds"]
    if network.link != "softmax":  # Normalised sigmoids are the softmax of their logarithms.
        sums = np.minimum(sums, 0) - np.log(1 + np.exp(-abs(sums)))
    return matches[network.shown], sums.apply("Softmax", like=sums.like, axis=1)
