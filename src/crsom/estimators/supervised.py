"""What the estimators that predict a target share, and what the classifiers add to that."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from crsom.data.weighting import Weighting
from crsom.errors import InputError
from crsom.estimators.base import MapEstimator
from crsom.explain import related
from crsom.model import turning
from crsom.model.queries import require_explainer, row_contributions
from crsom.tasks import Classes, Target
from crsom.tasks.rates.targets import check_time


class MapPredictor(MapEstimator):
    """A map whose model also predicts a target.

    Attributes
    ----------
    base_value_ : ndarray of shape (classes,), or like one row of y
        The mean output over the training rows, from which `contributions` start.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the mean absolute contributions. They sum to 1.
    related_columns_ : list of lists of str
        Each list has two or more columns that say nearly the same.
    """

    @property
    def base_value_(self) -> Any:
        return self._target.like_a_row(require_explainer(self.model_).base)

    @property
    def feature_importances_(self) -> np.ndarray:
        if (importances := self.model_.completed.importances) is None:
            raise AttributeError("This model holds no importances. Fit it again to get them.")
        return importances

    def contributions(
        self, X: Any, towards: Any = None, merge_related: bool = False
    ) -> pd.DataFrame:
        """How much each column moves each row's output away from `base_value_`.

        They are Shapley values against the training rows, and add up to the output exactly.

        Parameters
        ----------
        towards : optional
            The class whose probability is explained: by default, each row's predicted one. For
            several outputs, the name or number of one: by default the first.
        merge_related : bool
            Whether to give one column, named like "carat + x + y", for each of `related_columns_`.

        Returns
        -------
        DataFrame with X's index, and one column for each of the model's columns
        """
        rows, schema = self.read(X), self.encoding_.schema
        output = None if towards is None else self._target.place(towards)
        contributions = row_contributions(self.model_, rows, output, self.n_jobs)
        # The user's own labels for the columns need not be text.
        labels = {str(name): name for name in rows.names} if rows.names is not None else {}
        keys = schema.names if schema.named or not labels else labels
        names = [labels.get(key, key) for key in keys]
        if merge_related:
            contributions, sets = related.merge_related(contributions, self.model_.related)
            names = [" + ".join(str(names[at]) for at in s) if s[1:] else names[s[0]] for s in sets]
        return pd.DataFrame(contributions, rows.labels, names)

    def counterfactuals(self, X: Any, vary: Any, towards: Any = None) -> pd.DataFrame:
        """The smallest change to each row that turns its prediction.

        As few columns as possible change, to round values that lie within what training saw. Each
        answer has been checked against the model. It shows what the model needs, which is not to
        say that the change would cause another outcome.

        Parameters
        ----------
        vary : list of column names
            The numbers and categories that may change. Their `related_columns_` move with them,
            and a ratio, total or power that is computed from them is computed again.
        towards : optional
            The class to reach: by default, any but the row's predicted one. For a regressor it is
            the range (low, high) to reach, of which one end may be None.

        Returns
        -------
        DataFrame of X's rows, changed, under X's index
            A row that has no answer is left out, and one that needs no change is as it was.
        """
        return turning.counterfactuals(self.model_, self.read(X), vary, towards)[1]

    @property
    def related_columns_(self) -> list[list[str]]:
        return [
            [self.encoding_.schema.names[at] for at in columns] for columns in self.model_.related
        ]

    @property
    def _target(self) -> Target:
        assert self.model_.target
        return self.model_.target

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, or its predicted values shaped like the y that was fitted."""
        return self._predictions(self._screened(X))

    def _predictions(self, rows: Any) -> np.ndarray:
        outputs, decode = self.model_.network.outputs, self._target.predictions
        return self.model_.over_blocks(rows, lambda block: decode(outputs(block)), self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or R², on the rows whose target is not empty."""
        return self._score(X, y, sample_weight=sample_weight)

    def _score(self, X: Any, y: Any, **arrays: Any) -> float:
        weighting = Weighting.read(len(rows := self.read(X)), **arrays)
        check_time(target := self._target.as_written.extended(y), weighting)
        truth = target.encode(y, len(rows))
        if not len(known := np.flatnonzero(target.known(truth))):
            raise InputError("No row has a target, so there is nothing to score.")
        outputs = self.model_.outputs(rows.subset(known), self.n_jobs)
        return target.main_score(truth[known], outputs, weighting.take(known))


@dataclass(eq=False, repr=False, kw_only=True)
class ClassPredictor(ClassifierMixin, MapPredictor):
    """A map that predicts classes.

    Parameters
    ----------
    positive : label, optional
        Of two classes, the one whose risk is of interest. By default it is the rarer.
    threshold : float from 0 to 1
        The probability from which that class is predicted. A fitted model follows a change of
        either setting at once.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        Sorted, even for ordered categories. Reports show those in their own order.
    unit_proba_ : ndarray of shape (units, classes)
        Each unit's class probabilities: the colours of the map.
    """

    positive: Any = None
    threshold: float = 0.5

    # scikit-learn's mixin comes first among the bases, and its score cannot skip unlabelled rows.
    score = MapPredictor.score

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("positive", "threshold") and self.__sklearn_is_fitted__():
            # A setting may be meant for the next fit's classes, so only `predict` refuses it.
            with suppress(InputError):
                target = self._classes.with_threshold(self.positive, self.threshold)
                self.model_ = replace(self.model_, target=target)

    def _predictions(self, rows: Any) -> np.ndarray:
        self._classes.with_threshold(self.positive, self.threshold)  # This raises if they misfit.
        return super()._predictions(rows)

    @property
    def _classes(self) -> Classes:
        return cast(Classes, self._target)

    @property
    def classes_(self) -> np.ndarray:
        return self._classes.labels[self._classes.sorter]

    @property
    def unit_proba_(self) -> np.ndarray:
        return self.model_.network.colours[:, self._classes.sorter]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each of `classes_`, of shape (n, classes)."""
        return self.model_.outputs(self._screened(X), self.n_jobs)[:, self._classes.sorter]
