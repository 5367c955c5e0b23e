"""Points matched against a map's prototypes, in a graph."""

from typing import Any, NamedTuple

import numpy as np

from crsom.onnx.tensor import Tensor


class Match:
    def __init__(self, prototypes: np.ndarray, points: Tensor) -> None:
        # About the prototypes' mean, so that columns far from zero keep their digits.
        mean = prototypes.mean(axis=0, dtype=np.float64)
        self._centred = points.constant(prototypes, np.float64) - mean
        self._points = points - mean
        bias = np.square(prototypes - mean).sum(axis=1)
        #: (n, units): −‖z − w_j‖², but for a term that ignores the unit.
        self.nearness: Any = self._points @ (2 * self._centred).T - bias
        self.winner: Tensor = self.nearness.argmax(1)

    @property
    def distance(self) -> Any:
        """(n,): to the winner's prototype."""
        gap = self.winner.rows_of(self._centred) - self._points
        return np.sqrt((gap * gap).sum(1))


class Traced(NamedTuple):
    """What a network makes of features."""

    match: Match
    position: Tensor
    #: (n, outputs); None for a map without labels.
    outputs: Tensor | None = None
