"""The default regressor."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from crsom.errors import InputError
from crsom.estimators.default import MapNetwork
from crsom.model.queries import row_intervals
from crsom.predictors.spread import COVERAGE
from crsom.runtime.settings import check_number
from crsom.streams.target_shift import next_deviance
from crsom.tasks import Rates, Values
from crsom.tasks.rates.poisson import Poisson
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

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        counts: Any = None,
        exposure: Any = None,
        duration: Any = None,
    ) -> Self:
        """Train the map. X, y, `sample_weight`, `groups` and `counts` are as for `MapClassifier`.

        Parameters
        ----------
        exposure : array of shape (n,), optional
            The time at risk over which each count or amount in y arose. `predict` then gives the
            rate for one unit of it.
        duration : array of shape (n,), optional
            How long each row was followed, where y is 1 if an event ended that and 0 if the row
            was censored. `predict` then gives the hazard, in events for each unit of time.
        """
        arrays = {"counts": counts, "exposure": exposure, "duration": duration}
        return self._fit(X, y, groups, sample_weight=sample_weight, **arrays)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the next chunk of a stream. The first chunk sets the layout and the scales."""
        return self._partial_fit(X, y, sample_weight)

    def predict_interval(self, X: Any, coverage: float = COVERAGE) -> np.ndarray:
        """The low and the high end of a range for each row, of shape (n, 2) or (n, 2, outputs).

        The range holds the true value for about this share of the rows that are like the training
        rows. It is wide where the model's validation rows had large errors.
        """
        return row_intervals(self.model_, self._screened(X), coverage, self.n_jobs)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        duration: Any = None,
    ) -> float:
        """R², on the rows whose target is not empty.

        With an `exposure` it is the share of the Poisson deviance that is explained, and with a
        `duration` it is the concordance.
        """
        return self._score(X, y, sample_weight=sample_weight, exposure=exposure, duration=duration)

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
        if isinstance(target, Rates) and not (truth > 0).any():
            raise InputError("The target is zero in every row, so there is no rate to learn.")
        if isinstance(target, Rates) and self.encoder is not None:
            return Poisson.of(truth, weights)
        # A mixture of units, and a foreign model, give values and not logits.
        has_logits = self.encoder is not None and not self._is_foreign
        return Deviance.learn(truth, weights, allow_log_link=has_logits)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
