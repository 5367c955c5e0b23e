"""The default classifier."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from crsom.errors import InputError, listing
from crsom.estimators.default import MapNetwork
from crsom.estimators.supervised import ClassPredictor
from crsom.runtime.settings import check_number
from crsom.tasks import UNLABELLED, Classes
from crsom.tasks.classes.log_loss import LogLoss


@dataclass(eq=False, repr=False, kw_only=True)
class MapClassifier(ClassPredictor, MapNetwork):
    """A classifier that is a map: rows that are near share their class and the reasons for it.

    Parameters
    ----------
    compactness : float from 0 to 1
        At 0 the territories fill the grid and show the structure inside each class. Towards 1 the
        rows of a class gather on a tight island, as in the papers' figures.
    class_weight : None, "balanced" or dict
        How much a row of each class counts. The probabilities are those of a table in which the
        classes have the weighted shares.
    unlabelled : label, optional
        A label that means "no label", such as -1. None, NaN and blank text always do.

    Attributes
    ----------
    class_weight_ : ndarray of shape (classes,)
        The factor by which `class_weight` multiplies each class's odds.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MapClassifier(random_state=0).fit(X, y)
    >>> model.transform(X).shape
    (178, 2)
    """

    compactness: float = 0.0
    class_weight: Any = None
    unlabelled: Any = None

    @property
    def class_weight_(self) -> np.ndarray:
        return np.exp(cast(LogLoss, self._objective).shift)[self._classes.sorter]

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the next chunk of a stream. The first chunk sets the layout and the encoding.

        Give every class in `classes` on the first call, unless the first chunk has them all.
        """
        return self._partial_fit(X, y, sample_weight, classes)

    def _learn_target(self, y: Any, resume: bool, classes: Any = None) -> Classes:
        check_number("compactness", self.compactness, 0, 1)
        target = Classes.to_train(y, classes, self.unlabelled, self._target if resume else None)
        return target.with_threshold(self.positive, self.threshold)

    def _learn_objective(
        self, target: Classes, truth: np.ndarray, weights: np.ndarray, resume: bool
    ) -> LogLoss:
        # Unlabelled rows fall in the first bin, which is dropped.
        counts = np.bincount(truth - UNLABELLED, weights, target.n_outputs + 1)[1:]
        if resume and isinstance(earlier := self._objective, LogLoss):
            counts += earlier.counts
        weighted = counts * self._class_weights(target.labels.tolist(), counts)
        if not weighted.any():
            raise InputError("No class has a labelled row with a weight above zero.")
        return LogLoss(counts, np.maximum(weighted / weighted.sum(), 1e-9))

    def _class_weights(self, classes: list[Any], counts: np.ndarray) -> np.ndarray:
        weights = self.class_weight or {}
        if weights == "balanced":
            return 1 / np.maximum(counts, 1e-300)
        if not isinstance(weights, dict):
            raise InputError(f'class_weight must be None, "balanced" or a dict, not {weights!r}.')
        for label, weight in weights.items():
            check_number(f"The weight of class {label!r}", weight)
        # A fold may lack a class, so a stray label is a mistake only if it leaves a class out.
        if set(weights) - set(classes) and set(classes) - set(weights):
            named = listing(weights)
            raise InputError(f"class_weight has {named}; the classes are {listing(classes)}.")
        return np.array([weights.get(label, 1.0) for label in classes])
