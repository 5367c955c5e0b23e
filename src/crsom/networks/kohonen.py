"""A trained map, as a function of features."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from crsom.data.rows import Rows
from crsom.lattice.grid import Grid
from crsom.lattice.regions import mean_side_gaps
from crsom.lattice.search import Placement, Search
from crsom.predictors.predictor import Weights
from crsom.runtime.records import record


@record("grid weights")
class Network:
    """Prototypes on a grid: Kohonen's map. Subclasses add layers before it and outputs after it.

    A network's fields hold everything that its results depend on, and are saved with a model.
    """

    grid: Grid
    weights: Weights
    #: The network's name in model files.
    kind: ClassVar[str] = "kohonen"

    @property
    def prototypes(self) -> np.ndarray:
        return self.weights["prototypes"]

    @property
    def depth(self) -> int:
        """Which map this one is, in a network that has several."""
        return 0

    @property
    def has_codebook(self) -> bool:
        """Whether the prototypes lie among the features, and not in a learned space."""
        return True

    @property
    def unit_outputs(self) -> np.ndarray | None:
        """(units, outputs): what each unit predicts; None if the network predicts no target."""
        return None

    @property
    def colours(self) -> np.ndarray:
        """The `unit_outputs` of a network that is known to predict a target."""
        assert self.unit_outputs is not None
        return self.unit_outputs

    @cached_property
    def u_matrix(self) -> np.ndarray:
        """(units,): each prototype's mean distance to those that share a side with it."""
        return mean_side_gaps(self.grid, self.prototypes)

    def inputs(self, features: np.ndarray, rows: Rows | None) -> np.ndarray:
        """What the other methods take as `features`, for `rows` that were encoded as these."""
        return features

    def embed(self, features: np.ndarray) -> np.ndarray:
        """Features as points in the prototypes' space, in the same precision."""
        return features

    def position(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        """(n, 2): where on the map points lie."""
        return self.grid.coordinates[winner].astype(points.dtype)

    def output(self, points: np.ndarray) -> np.ndarray:
        """(n, outputs): class probabilities or values, for points in the prototypes' space."""
        raise NotImplementedError

    def run(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points and the outputs, in one pass."""
        points = self.embed(features)
        return points, self.output(points)

    def outputs(self, features: np.ndarray) -> np.ndarray:
        return self.run(features)[1]

    def winners(self, points: np.ndarray, barred: np.ndarray | None = None) -> np.ndarray:
        """(n,): each point's nearest unit, apart from any that are `barred` (n, units) to it."""
        return self._search(points).nearest(points, 1, barred)[0]

    def distances(self, points: np.ndarray, winner: np.ndarray) -> np.ndarray:
        """(n,): the distance from each point to its winner's prototype."""
        return self._search(points).distance(points, winner)

    def place(self, points: np.ndarray, barred: np.ndarray | None = None) -> Placement:
        """Each point's winner, runner-up, distance and position."""
        winner, runner_up = self._search(points).nearest(points, 2, barred)
        return Placement(
            winner, runner_up, self.distances(points, winner), self.position(points, winner)
        )

    @cached_property
    def _searches(self) -> dict[np.dtype, Search]:
        return {}

    def _search(self, points: np.ndarray) -> Search:
        if points.dtype not in self._searches:
            self._searches[points.dtype] = Search(self.prototypes, points.dtype)
        return self._searches[points.dtype]

    def shapes(self, n_features: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        """The shapes that `weights` must have. Kernels do not check bounds, so loading does."""
        return {"prototypes": (self.grid.n_units, n_features)}
