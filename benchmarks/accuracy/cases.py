"""Targets that need a fit of their own: noise, rare classes, wide rows and a repeated seed."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import crsom
from benchmarks.accuracy.targets import Target
from benchmarks.datasets import Table, load_each, splits


def special_cases(data: Path) -> list[Target]:
    """Measure every case whose table is in the folder `data`."""
    cases = {
        "wine": noise_columns,
        "vehicle": same_seed,
        "golub_leukemia": wide_rows,
        "letter": lambda table: every_class(table, class_weight=None),
        "shuttle": lambda table: every_class(table, class_weight="balanced"),
    }
    targets = list(random_labels())
    for table in load_each(cases, data):
        targets += cases[table.name](table)
    return targets


def random_labels() -> Iterator[Target]:
    confidences = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        model = _fit(random.normal(size=(400, 50)), random.integers(2, size=400))
        confidences.append(model.predict_proba(random.normal(size=(400, 50))).max(axis=1))
    yield "random labels, 400 × 50: confidence on new rows", float(np.mean(confidences)), "<", 0.6


def noise_columns(table: Table) -> Iterator[Target]:
    rows, real = table.X.shape
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 100))).add_prefix("noise")
    scores, ranked_first = [], []
    for X_train, y_train, X_test, y_test in splits(replace(table, X=table.X.join(noise))):
        model = _fit(X_train, y_train)
        scores.append(model.score(X_test, y_test))
        ranked_first.append(np.argsort(-np.asarray(model.feature_importances_))[:real] < real)
    case = f"{table.name} with 100 noise columns"
    yield f"{case}: accuracy", float(np.mean(scores)), "≥", 0.95
    for top in (5, real):
        share = float(np.mean(np.array(ranked_first)[:, :top]))
        yield f"{case}: share of the top {top} columns that are real", share, "≥", 1.0


def same_seed(table: Table) -> Iterator[Target]:
    first, second = (_fit(table.X, table.y).predict_proba(table.X) for _ in range(2))
    yield "same seed: largest change in a probability", float(abs(first - second).max()), "≤", 0.0


def wide_rows(table: Table) -> Iterator[Target]:
    start = time.process_time()
    _fit(table.X, table.y)
    yield f"{table.name}: CPU seconds to fit", time.process_time() - start, "<", 10.0


def every_class(table: Table, class_weight: str | None) -> Iterator[Target]:
    X_train, y_train, _, _ = next(splits(table))
    counts = crsom.metrics.territory_counts(_fit(X_train, y_train, class_weight=class_weight))
    missing = float(np.sum(np.asarray(counts) == 0))
    yield f"{table.name}, class_weight={class_weight}: classes with no territory", missing, "≤", 0.0


def _fit(X, y, **settings):
    return crsom.MapClassifier(random_state=0, **settings).fit(X, y)
