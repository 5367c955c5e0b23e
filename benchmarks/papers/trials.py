"""Fitting a map many times over, and what is measured each time."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import StratifiedKFold

import crsom
from benchmarks.datasets import Table
from crsom.evaluate.separation import semantic_relevance_index

_FOLDS = 10
_TIMED_ROWS = 300_000


@dataclass(frozen=True)
class Trials:
    #: One row for each seed: "sri", "squared", "units" and, for a classifier, "accuracy".
    scores: pd.DataFrame
    #: For a classifier, the accuracy on up to ten different tenths, each held out in turn.
    held_out: list[float]
    #: Each seed's `history_["loss"]`.
    curves: list[list[float]]
    #: The model for seed 0, which is the one drawn.
    model: Any


def try_seeds(model: Any, table: Table, runs: int, hold_out: bool = True) -> Trials:
    """Fit to the whole table once for each seed, as the paper does, and cross-validate besides."""
    X, y = table.X.to_numpy(float), table.y
    fitted = [clone(model).set_params(random_state=seed).fit(X, y) for seed in range(runs)]
    held_out = []
    if hold_out and is_classifier(model):
        folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(X, y)
        for seeded, (train, test) in zip(fitted, folds, strict=False):
            held_out.append(clone(seeded).fit(X[train], y[train]).score(X[test], y[test]))
    scores = pd.DataFrame([_score(each, X, y) for each in fitted])
    return Trials(scores, held_out, [each.history_["loss"] for each in fitted], fitted[0])


def _score(model: Any, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    winners = model.winner(X)
    places = model.geometry_.coordinates[winners]
    return {
        "sri": semantic_relevance_index(X, y, places, scale=(0, 1)),
        "squared": semantic_relevance_index(X, y, places, scale=(0, 1), squared=True),
        "units": len(np.unique(winners)),
        "accuracy": model.score(X, y) if is_classifier(model) else np.nan,
    }


def cost_ratio(table: Table) -> float:
    """The rRBF's training time over the online SOM's, on the same grid, rows and schedule."""
    X, y = table.X.to_numpy(float), table.y
    rrbf = crsom.RRBFClassifier.as_published(epochs=_TIMED_ROWS / len(X), random_state=0)
    shared = {name: getattr(rrbf, name) for name in ("neighbourhood", "epochs", "scale")}
    som = crsom.SOM(rrbf.fit(X, y).grid_, mode="online", random_state=0, **shared)

    def seconds(model: Any) -> float:
        start = time.process_time()
        model.fit(X, y)
        return time.process_time() - start

    fastest = np.min([[seconds(rrbf), seconds(som)] for _ in range(3)], axis=0)
    return float(fastest[0] / fastest[1])
