"""The softmax network of the 2019 paper, with one map layer or several."""

from dataclasses import replace
from typing import Self

from crsom.lattice.grid import Grid
from crsom.rrbf.classes import RestrictedClassifier
from crsom.runtime.settings import check_number


class SRRBFClassifier(RestrictedClassifier):
    """The softmax restricted radial basis function network, trained on cross-entropy.

    The "loss" in `history_` is the cross-entropy for each row.

    Attributes
    ----------
    geometries_ : list of Grid
        Each layer's grid, from the input upward.
    depth_ : int
        Which layer is this estimator's map. In `weights_` the others are "layer_0", and so on.

    Parameters
    ----------
    grid : "auto", "sqrt", (rows, columns) or a list of these
        A list stacks maps, each reading the activations of the one before. The network grows by a
        layer at a time, training all that it has for `epochs` each time. The estimator's own map is
        the last, and `layer` gives the others.
    """

    _link = "softmax"

    def layer(self, index: int) -> Self:
        """This network with the map of layer `index` as its own; 0 is next to the input.

        It predicts as the whole network does, and places rows, plots and explores on that map.
        """
        count = len(self.geometries_)
        check_number("The layer", index, -count, count - 1, whole=True)
        view = self._with_model(network=self._network.showing(index % count), clustering=None)
        view.snapshots_ = [replace(s, model=s.model.layer(index)) for s in self.snapshots_]
        return view

    @property
    def geometries_(self) -> list[Grid]:
        return self._network.grids

    @property
    def depth_(self) -> int:
        return self._network.depth

    def _grids(self, n_rows: int, tuned: bool = False) -> list[Grid]:
        listed = isinstance(self.grid, list | tuple) and len(self.grid) > 0
        stacked = listed and isinstance(self.grid[0], list | tuple | str)
        return [self._grid(grid, n_rows, tuned) for grid in (self.grid if stacked else [self.grid])]
