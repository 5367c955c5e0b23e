"""What the two classifiers share: labels as targets, probabilities, and the map's colours."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax

from crsom.core.base import ClassPredictor
from crsom.core.errors import DataWarning, InputError
from crsom.core.rows import Rows, sample_size, spread_over
from crsom.core.settings import generator
from crsom.core.targets import UNLABELLED, read_labels
from crsom.rrbf import defaults
from crsom.rrbf.base import RestrictedNetwork
from crsom.rrbf.network import MapLayer
from crsom.rrbf.online import Lesson

_COLOURING_ROWS = 5000
# In a stream, a unit's earlier colour counts for at most this many new rows.
_COLOUR_MEMORY = 5.0


class RestrictedClassifier(ClassPredictor, RestrictedNetwork):
    """A restricted network with one output for each class.

    Attributes
    ----------
    unit_proba_ : ndarray of shape (units, classes)
        The mean prediction for the training rows that each unit wins. A unit that wins none has
        the prediction for its own prototype.
    """

    colours_: np.ndarray

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of X, an array or a DataFrame, and their labels y."""
        return self._fit(X, y, None, stream=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more rows, keeping the layout.

        The first call lays the map out; give it all the `classes` if its rows may lack some. Later
        calls make one pass (or `epochs`) at the last neighbourhood size.
        """
        if self.__sklearn_is_fitted__():
            classes = self._kept_classes(classes)
        return self._fit(X, y, classes, stream=True)

    @property
    def unit_proba_(self) -> np.ndarray:
        return self.colours_

    @property
    def _n_outputs(self) -> int:
        return len(self.classes_)

    def _output(self, points: np.ndarray) -> np.ndarray:
        return self._probabilities(points, self.layers_)

    def _probabilities(self, points: np.ndarray, layers: list[MapLayer]) -> np.ndarray:
        sums = self._sums(points, layers)
        # Sigmoids are normalised through their logarithms, since all of them may round to zero.
        return softmax(sums if self._softmax else log_expit(sums), axis=1)

    def _fit(self, X: Any, y: Any, classes: Any, *, stream: bool) -> Self:
        resume = stream and self.__sklearn_is_fitted__()
        rng = generator(self.random_state)
        rows = self._rows(X) if resume else Rows.of(X)
        classes, codes = read_labels(y, len(rows), classes)
        rows, codes = _labelled(rows, codes)
        one_hot = np.eye(len(classes), dtype=np.float32)

        def teacher(index: np.ndarray, points: np.ndarray) -> np.ndarray:
            return one_hot.take(codes[index], axis=0)

        with self._training(resume=resume) as monitor:
            self.classes_ = classes
            if resume:
                self._learn(Lesson(self._features(rows, None), teacher, rng, monitor))
            else:
                expected = max(len(rows), defaults.STREAM_ROWS * stream)
                grids = self._grids(expected)
                alone = defaults.classifier(expected, len(classes), self._softmax)
                recipe = alone if len(grids) == 1 else defaults.STACK
                lesson = Lesson(self._features(rows, recipe), teacher, rng, monitor)
                self._grow(grids, recipe, lesson)
            for model in (self, *(snapshot.model for snapshot in monitor.snapshots)):
                model._settle(rows, resume=resume)
        return self

    def _settle(self, rows: Rows, *, resume: bool) -> None:
        memory = np.minimum(self.unit_hits_, _COLOUR_MEMORY)[:, None] if resume else None
        super()._settle(rows, resume=resume)
        sums = 1e-6 * self._output(self.prototypes_).astype(np.float64)
        if memory is not None:
            sums += memory * self.colours_
        sample = rows.subset(spread_over(len(rows), min(sample_size(rows.width), _COLOURING_ROWS)))
        np.add.at(sums, self.winner(sample), self.predict_proba(sample))
        self.colours_ = sums / sums.sum(axis=1, keepdims=True)


def _labelled(rows: Rows, codes: np.ndarray) -> tuple[Rows, np.ndarray]:
    missing = np.count_nonzero(codes == UNLABELLED)
    if not missing:
        return rows, codes
    if missing == len(rows):
        raise InputError("None of these rows has a label.")
    message = f"Left out of training: {missing:,} of {len(rows):,} rows, which have no label."
    warnings.warn(message, DataWarning, stacklevel=4)
    kept = np.flatnonzero(codes != UNLABELLED)
    return rows.subset(kept), codes[kept]
