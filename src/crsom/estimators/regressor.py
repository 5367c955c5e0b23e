"""The default regressor."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from crsom.errors import InputError
from crsom.estimators.default import MapNetwork
from crsom.runtime.settings import check_number
from crsom.streams.target_shift import next_deviance
from crsom.tasks import Values
from crsom.tasks.values.deviance import Deviance


@dataclass(eq=False, repr=False, kw_only=True)
class MapRegressor(RegressorMixin, MapNetwork):
    """A regressor that is a map: each unit has a value, and rows that are near share their reasons.

    It takes one output or many.

    Parameters
    ----------
    unlabelled : "auto", None, a number or a list of numbers
        The values of y that mean "not known", besides NaN. "auto" takes a lone wild value for one,
        and a far run of nines such as -999, with a warning. None keeps every value. `score` leaves
        out only NaN.

    Attributes
    ----------
    unit_values_ : ndarray of shape (units,) or (units, outputs), like y
        What each unit predicts, in the target's own units: the colours of the map.
    """

    unlabelled: Any = "auto"

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the next chunk of a stream. The first chunk sets the layout and the scales."""
        return self._partial_fit(X, y, sample_weight)

    # scikit-learn's mixin comes first among the bases, and its score cannot skip missing targets.
    score = MapNetwork.score

    @property
    def unit_values_(self) -> np.ndarray:
        return self._target.predictions(self.model_.network.colours)

    def _learn_target(self, y: Any, resume: bool, classes: Any = None) -> Any:
        if self.unlabelled not in (None, "auto"):
            for code in np.ravel(self.unlabelled).tolist():
                check_number("unlabelled", code, -np.inf)
        return self._target if resume else Values.learn(y, self.unlabelled)

    def _learn_objective(
        self, target: Values, truth: np.ndarray, weights: np.ndarray, resume: bool
    ) -> Deviance:
        if resume and isinstance(earlier := self._objective, Deviance):
            return next_deviance(earlier, truth, weights)
        if np.isnan(truth).all(axis=0).any():
            raise InputError("The target has no values: input y contains NaN alone.")
        return Deviance.learn(truth, weights, allow_log_link=self.encoder is not None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
