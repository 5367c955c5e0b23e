"""The papers' classifiers on the benchmark's tables of classes, beside their rivals.

Run: python -m benchmarks.papers.everyday --data DIR. The "xyf" peer needs R's kohonen package.
"""

import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold

import crsom
from benchmarks import results
from benchmarks.accuracy.baselines import prepared
from benchmarks.accuracy.peers import Peer
from benchmarks.datasets import CATALOGUE, EVERYDAY, SET_ASIDE, TUNING, holdout, load
from benchmarks.markdown import print_table
from benchmarks.scoring import evaluate

#: The papers' networks read no free text. Fashion-MNIST is in the 2019 comparison.
TABLES = [
    name
    for name, entry in CATALOGUE.items()
    if entry.task == "classification" and not entry.text and name != "fashion_mnist"
]
SETS = {"all": TABLES, "tuning": TUNING, "set-aside": SET_ASIDE, "everyday": EVERYDAY}
NETWORKS = {
    "crsom": crsom.MapClassifier,
    "crsom_rrbf": crsom.RRBFClassifier,
    "crsom_srrbf": crsom.SRRBFClassifier,
    "crsom_rrbf_untuned": partial(crsom.RRBFClassifier, tune=False),
    "crsom_srrbf_untuned": partial(crsom.SRRBFClassifier, tune=False),
}
MODELS = (*NETWORKS, "logistic", "xyf")
SEEDS = (0, 1, 2)


class XyfShares(Peer):
    """`xyf` with probabilities: the class shares of the training rows that each unit wins.

    They are shrunk towards the whole table's by the number of pseudo-rows that has the best
    leave-one-out log loss. The label codebook itself has zeros, whose log loss is infinite.
    """

    def fit(self, X, y):
        super().fit(X, y)
        one_hot, winners = y[:, None] == self.classes_, self._winners(X)
        counts = np.zeros((self.predictor_.n_samples_fit_, len(self.classes_)))
        np.add.at(counts, winners, one_hot)

        def shrunk(counts, rows):
            counts = counts + rows * one_hot.mean(axis=0)
            return counts / counts.sum(axis=1, keepdims=True)

        def left_out_loss(rows):
            return -np.log(shrunk(counts[winners] - one_hot, rows)[one_hot]).mean()

        self.shares_ = shrunk(counts, min(np.logspace(-2, 3, 21), key=left_out_loss))
        return self

    def predict_proba(self, X):
        return self.shares_[self._winners(X)]

    def _winners(self, X):
        return self.predictor_.kneighbors(X, return_distance=False)[:, 0]


def make_model(name: str, seed: int, grouped: bool):
    """Make one of `MODELS`, ready to fit on a table's raw columns."""
    if name in NETWORKS:
        return NETWORKS[name](random_state=seed)
    if name == "xyf":
        return prepared(XyfShares(name, "classification", seed), "classification")
    return GridSearchCV(
        prepared(LogisticRegression(max_iter=500), "classification"),
        {"logisticregression__C": np.logspace(-3, 3, 13)},
        scoring=_log_likelihood,
        cv=(StratifiedGroupKFold if grouped else StratifiedKFold)(5),
    )


def _log_likelihood(model, X, y) -> float:
    """scikit-learn's own scorer fails on a fold that lacks a rare class."""
    likelihood = (model.predict_proba(X) * (y[:, None] == model.classes_)).sum(axis=1)
    return np.log(likelihood.clip(1e-15)).mean()


def measure(name: str, model: str, seed: int, data: Path) -> results.Record:
    split = holdout(load(name, data), seed)
    estimator = make_model(model, seed, split.groups is not None)
    if model not in NETWORKS:
        return evaluate(estimator, split)
    _compile(model)
    record = evaluate(estimator, split)
    return record | {"fidelity": crsom.metrics.map_fidelity(estimator, split.X_test)}


@cache
def _compile(model: str) -> None:
    """Keep Numba's compilation out of the timings."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 4))).add_prefix("x")
    NETWORKS[model]().fit(X, X["x0"] > 0)


def print_report(records: pd.DataFrame) -> None:
    means = records.groupby(["table", "model"]).mean()
    loss, seconds = (means[figure].unstack().filter(MODELS) for figure in ("loss", "seconds"))
    print_table("Log loss over that of the class shares, mean of the seeds", loss)
    for title, tables in SETS.items():
        lines, chosen = {}, loss.loc[loss.index.intersection(tables)]
        for model in chosen.dropna(axis=1, how="all").columns.intersection(list(NETWORKS)[1:]):
            some = chosen[model].dropna().index
            ratios = loss.loc[some].rdiv(loss[model][some], axis=0).reindex(columns=MODELS)
            times = seconds.loc[some].reindex(columns=[model, "crsom"])
            lines[model] = {
                "over logistic": gmean(ratios["logistic"]),
                "over xyf": gmean(ratios["xyf"]),
                "over crsom, median": ratios["crsom"].median(),
                "worst loss": loss[model][some].max(),
                "worst split": records["loss"].xs(model, level="model")[some].max(),
                "fidelity": means["fidelity"].xs(model, level="model")[some].mean(),
                "seconds over crsom": gmean(times[model] / times["crsom"]),
                "in total": times[model].sum() / times["crsom"].sum(),
            }
        if lines:
            print_table(f"{title}: {len(chosen)} tables", pd.DataFrame(lines).T)


def main() -> int:
    parser = results.make_parser("papers.everyday", MODELS, MODELS, SEEDS)
    parser.add_argument("--data", type=Path, default=".", help="see benchmarks/README.md")
    parser.add_argument("--tables", choices=SETS, default="all")
    options = parser.parse_args()
    options.tables = [name for name in TABLES if name in SETS[options.tables]]
    return results.run("papers", options, partial(measure, data=options.data), print_report)


if __name__ == "__main__":
    sys.exit(main())
