"""The 2019 paper's protocol: 15 folds, with each model's structure chosen for each table.

The paper reports the best of the settings that it tried. Here the choice is made inside each fold's
training rows, so that the held-out rows flatter no model.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import crsom
from benchmarks.datasets import Table
from benchmarks.papers.deep import DeepNetwork

RIVALS = ("DBN", "SAE", "MLP")

# Every model gets six candidates: three structures, each trained in two ways. The S-rRBF's are the
# printed algorithm alone.
_GRIDS = [(5, 5), (10, 10), (20, 20)]
_TRAININGS = {
    "default": {},
    # Found on Fashion-MNIST's training rows, and on the rows of bank_full that are not in bank.
    "broad": {"neighbourhood": (8, 4), "output_rate": 0.1, "map_rate": 0.01},
}
_WIDTHS = [(32, 16), (128, 64), (256, 128, 64)]
# Sigmoid layers need the higher rates: at 0.001 a deep belief network often never starts to learn.
_RATES = {"DBN": (0.003, 0.015), "SAE": (0.003, 0.015), "MLP": (0.001, 0.005)}

# Every model is shown about this many rows, within these numbers of epochs.
_PRESENTED, _EPOCHS = 150_000, (10, 100)
_QUICK_ROWS, _QUICK_EPOCHS = 300, 10
# Below this many rows, one validation set is too few rows to choose by.
_SMALL = 1000


@dataclass(frozen=True)
class Problem:
    name: str
    X: np.ndarray
    y: np.ndarray
    #: The training and held-out positions of each fold.
    folds: list[tuple[np.ndarray, np.ndarray]]
    epochs: int

    @classmethod
    def of(cls, table: Table, full: bool) -> Self:
        """With a 0/1 column for each category, or one for a pair, which gives bank its 48."""
        X, texts = table.X, table.X.select_dtypes(exclude="number").columns
        pairs = [name for name in texts if X[name].nunique() == 2]
        X = pd.get_dummies(pd.get_dummies(X, columns=pairs, drop_first=True)) if len(texts) else X
        X, y = X.to_numpy(np.float32), table.y
        if not full:
            some = np.random.default_rng(0).permutation(len(y))[:_QUICK_ROWS]
            return cls(table.name, X[some], y[some], _folds(y[some], 2), _QUICK_EPOCHS)
        if table.name == "fashion_mnist":
            folds = [(np.flatnonzero(~table.held_out), np.flatnonzero(table.held_out))]
        else:
            folds = _folds(y, 15)
        return cls(table.name, X, y, folds, int(np.clip(_PRESENTED / len(folds[0][0]), *_EPOCHS)))


@dataclass(frozen=True)
class Outcome:
    #: For each fold, whether each held-out row was misclassified.
    wrong: list[np.ndarray]
    #: For each fold, the candidate that was chosen.
    chosen: list[dict[str, Any]]
    #: The first fold's model.
    model: Any

    @property
    def errors(self) -> np.ndarray:
        """Each fold's held-out error, in per cent."""
        return np.array([100 * fold.mean() for fold in self.wrong])


def candidates(name: str, epochs: int) -> tuple[Any, list[dict[str, Any]]]:
    """One of the paper's four models, and the settings that it chooses among."""
    if name in RIVALS:
        settings = [{"widths": widths, "rate": rate} for widths in _WIDTHS for rate in _RATES[name]]
        return DeepNetwork(name.lower(), epochs=epochs), settings
    settings = [{"grid": grid, **training} for grid in _GRIDS for training in _TRAININGS.values()]
    return crsom.SRRBFClassifier(epochs=epochs, tune=False, random_state=0), settings


def cross_validate(
    problem: Problem, model: Any, settings: list[dict[str, Any]] | None = None
) -> Outcome:
    """Test `model` on each fold, first choosing among `settings`, if any, on the training rows."""
    wrong, chosen, first = [], [], None
    for train, test in problem.folds:
        X, y = problem.X[train], problem.y[train]
        choice = _choose(model, settings, X, y) if settings else {}
        fitted = clone(model).set_params(**choice).fit(X, y)
        wrong.append(fitted.predict(problem.X[test]) != problem.y[test])
        chosen.append(choice)
        first = fitted if first is None else first
    return Outcome(wrong, chosen, first)


def _choose(
    model: Any, settings: list[dict[str, Any]], X: np.ndarray, y: np.ndarray
) -> dict[str, Any]:
    search = GridSearchCV(
        model,
        [{name: [value] for name, value in setting.items()} for setting in settings],
        # Error rates tie on small tables, and the log loss turns on a few confident mistakes.
        scoring="neg_brier_score",
        cv=_folds(y, 3) if len(y) < _SMALL else _folds(y, 5)[:1],
        refit=False,
        error_score="raise",
    )
    # Given codes, the scorer need not be told which of two labels is the positive one.
    return search.fit(X, np.unique(y, return_inverse=True)[1]).best_params_


def _folds(y: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(StratifiedKFold(count, shuffle=True, random_state=0).split(y, y))
