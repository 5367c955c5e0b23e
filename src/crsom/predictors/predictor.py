"""The interface between a map of reasons and the model that predicts beneath it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from crsom.data.rows import Rows
from crsom.runtime.records import record

#: From features to their logits (n, width) and their projected attributions (n, axes).
Projector = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

#: A network's arrays, by name.
Weights = dict[str, np.ndarray]


@record()
class Predictor(ABC):
    """A fitted model, as far as a map needs it: the outputs and the attributions of any rows.

    Logits have shape (n, width), and leave out the objective's prior.
    """

    #: The predictor's name in model files.
    kind: ClassVar[str]

    def inputs(self, features: np.ndarray, rows: Rows | None) -> np.ndarray:
        """What the other methods take as `features`. More may be appended from the `rows`."""
        return features

    def outputs(self, features: np.ndarray) -> np.ndarray | None:
        """(n, outputs): outputs that the map must pass on exactly, if the predictor has such."""
        return None

    @abstractmethod
    def logits(self, features: np.ndarray) -> np.ndarray:
        """(n, width): the raw scores, from which an `Objective` makes outputs."""

    @abstractmethod
    def attributions(self, features: np.ndarray) -> np.ndarray:
        """(n, columns, width): each column's additive part in the logits, up to a constant.

        They place every row on the map, so they must be about as cheap as the logits.
        """

    @property
    def attributed_share(self) -> float:
        """The share of the logits that the attributions account for, from 0 to 1."""
        return 1.0

    def projector(self, prior: np.ndarray, axes: np.ndarray) -> Projector:
        """A function for the logits plus the `prior`, and the attributions along some `axes`.

        The axes have shape (columns, width, axes). A subclass may have a quicker way.
        """
        return partial(self._projected, prior, axes)

    def _projected(
        self, prior: np.ndarray, axes: np.ndarray, features: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.logits(features) + prior, np.tensordot(self.attributions(features), axes, 2)

    def fits(self, n_features: int, width: int) -> bool:
        """Whether its arrays have the right shapes, which is checked when a file is loaded."""
        return True
