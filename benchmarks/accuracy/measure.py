"""Fit one model on one table's folds, and score it on the held-out rows."""

import os
import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.manifold import trustworthiness
from sklearn.metrics import accuracy_score, r2_score
from threadpoolctl import threadpool_limits

import crsom
from benchmarks.accuracy.baselines import BASELINES, baseline, prepared, preprocessor
from benchmarks.accuracy.peers import PEERS, Peer
from benchmarks.datasets import Table, splits

PAPERS = ("rrbf", "srrbf")
MODELS = ("crsom", *BASELINES, *PAPERS, *PEERS)

SVM_ROWS = 16_000
TRUSTWORTHINESS_ROWS = 1_000
SMALLEST_PROBABILITY = 1e-15


def make_model(name: str, task: str):
    """Make one of `MODELS`, ready to fit on a raw DataFrame."""
    if name in BASELINES:
        return baseline(name, task)
    if name in PEERS:
        return prepared(Peer(name, task), task)
    default = "MapClassifier" if task == "classification" else "MapRegressor"
    estimator = {"crsom": default, "rrbf": "RRBFClassifier", "srrbf": "SRRBFClassifier"}[name]
    return getattr(crsom, estimator)(random_state=0)


def measure(name: str, table: Table) -> list[dict[str, float]]:
    """Return the model's figures on each of the table's folds, on one thread."""
    with warnings.catch_warnings(action="ignore"):
        _warm_up(name, table.task)  # before the limit, which reaches only libraries already loaded
        with threadpool_limits(1):
            return [_measure_fold(name, table.task, *fold) for fold in splits(table)]


def map_quality(model, task, X_train, X_test, y_test) -> dict[str, float]:
    """Measure, on held-out rows, how far a fitted default network's map is the model."""
    sample = X_test.sample(min(len(X_test), TRUSTWORTHINESS_ROWS), random_state=0)
    record = {
        "topographic_error": crsom.metrics.topographic_error(model, X_test),
        "trustworthiness": trustworthiness(
            preprocessor().fit(X_train).transform(sample),
            np.asarray(model.transform(sample)),
            n_neighbors=min(5, (len(sample) - 1) // 2),
        ),
    }
    if task == "regression":
        return record | {"winner_r2": r2_score(y_test, model.unit_values_[model.winner(X_test)])}
    counts = np.asarray(crsom.metrics.territory_counts(model))
    return record | {
        "fidelity": crsom.metrics.map_fidelity(model, X_test),
        "territories": counts[counts > 0].mean(),
        "classes_without_territory": (counts == 0).sum(),
    }


@cache
def _warm_up(name: str, task: str) -> None:
    """Keep imports and Numba's compilation out of the timings."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4))).add_prefix("x")
    make_model(name, task).fit(X, (X["x0"] > 0).to_numpy(int))


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system  # R is a child


def _measure_fold(name, task, X_train, y_train, X_test, y_test) -> dict[str, float]:
    if name == "svm" and len(y_train) > SVM_ROWS:
        rows = np.random.default_rng(0).choice(len(y_train), SVM_ROWS, replace=False)
        X_train, y_train = X_train.iloc[rows], y_train[rows]
    model = make_model(name, task)
    if name not in BASELINES + PEERS and "n_jobs" in model.get_params():
        model.set_params(n_jobs=1)
    cpu, wall = _cpu_seconds(), time.perf_counter()
    model.fit(X_train, y_train)
    record = {"cpu": _cpu_seconds() - cpu, "wall": time.perf_counter() - wall}
    score = accuracy_score if task == "classification" else r2_score
    record["score"] = score(y_test, model.predict(X_test))
    if hasattr(model, "predict_proba"):
        # Written out because a held-out row's class may be missing from the training rows.
        truth = y_test[:, None] == model.classes_
        likelihood = (model.predict_proba(X_test) * truth).sum(axis=1, dtype=float)
        record["log_loss"] = -np.log(likelihood.clip(SMALLEST_PROBABILITY)).mean()
    if name == "crsom":
        record |= map_quality(model, task, X_train, X_test, y_test)
    return {key: float(value) for key, value in record.items()}
