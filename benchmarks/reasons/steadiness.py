"""Do the clusters of real tables survive another sample of the rows? A small tree is the peer."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.datasets import CATALOGUE, EVERYDAY, SET_ASIDE, holdout, load
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network
from crsom.clusters.clustering import best_jaccard

TABLES = tuple(name for name in EVERYDAY if not (CATALOGUE[name].text or CATALOGUE[name].spectra))
MODELS = ("crsom",)
SEEDS = (0,)
FITS, SHARE = 3, 0.8
FIGURES = ("clusters", "ari", "reasons", "outcome")


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """Fit to several samples of the training rows, and compare the held-out rows' clusters."""
    split, random = holdout(load(name, data), seed), np.random.default_rng(seed)
    X, y, test = split.X_train, np.asarray(split.y_train), split.X_test
    is_classes, numeric = split.task == "classification", as_numbers(pd.concat([X, test]))
    outcome = pd.get_dummies(split.y_test) if is_classes else pd.DataFrame({"y": split.y_test})
    ours, theirs, reasons, networks = [], [], [], []
    for fit in range(FITS):
        rows = np.sort(random.permutation(len(X))[: round(SHARE * len(X))])
        networks.append(network := default_network(split.task, fit).fit(X.iloc[rows], y[rows]))
        tree = DecisionTreeClassifier if is_classes else DecisionTreeRegressor
        tree = tree(max_depth=3, min_samples_leaf=0.03, random_state=fit)
        theirs.append(tree.fit(numeric[rows], y[rows]).apply(numeric[len(X) :]))
        ours.append(network.cluster(test))
        towards = network.classes_[1] if is_classes and len(network.classes_) == 2 else None
        reasons.append(network.contributions(test, towards))
    clustering = networks[0].model_.completed.clustering
    recurrence = [best_jaccard(pd.crosstab(ours[0], other).to_numpy()) for other in ours[1:]]
    record = {"by_rules": float(clustering.kind == "rules"), "jaccard": np.mean(recurrence)}
    record["stability"] = clustering.stability.mean()
    for prefix, fits in ("", ours), ("tree_", theirs):
        figures = (
            [len(set(clusters)) for clusters in fits],
            [adjusted_rand_score(*pair) for pair in combinations(fits, 2)],
            list(map(explained, fits, reasons)),
            [explained(clusters, outcome) for clusters in fits],
        )
        record |= {prefix + key: np.mean(each) for key, each in zip(FIGURES, figures, strict=True)}
    return record


def as_numbers(X: pd.DataFrame) -> np.ndarray:
    """For the tree: dates as numbers, and an indicator for each level of a category."""
    dates = {name: X[name].astype("int64") for name in X.select_dtypes(["datetime", "datetimetz"])}
    many = [name for name in X.select_dtypes(exclude="number") if X[name].nunique() > 300]
    return pd.get_dummies(X.drop(columns=many).assign(**dates)).to_numpy(float)


def explained(clusters: np.ndarray, values: pd.DataFrame) -> float:
    """The share of the values' variance that lies between the clusters."""
    values = values.astype(float)
    return (
        1 - (values - values.groupby(clusters).transform("mean")).var().sum() / values.var().sum()
    )


def print_report(results: pd.DataFrame) -> None:
    frame = results.drop(columns=["model", "seed"], errors="ignore").groupby("table").mean()
    print_table("Clusters of held-out rows", frame, ".2f")
    aside = frame.index.isin(SET_ASIDE)
    means = {"tuning": frame[~aside].mean(), "set aside": frame[aside].mean(), "all": frame.mean()}
    print_table("Means", pd.DataFrame(means), ".3f")
    print(
        f"\nStability correlates {frame['stability'].corr(frame['jaccard']):.2f} with the Jaccard."
    )
