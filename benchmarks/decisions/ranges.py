"""90% prediction intervals, beside MAPIE's conformalised quantiles of LightGBM and CatBoost."""

from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.datasets import CATALOGUE, Split, holdout, load
from benchmarks.decisions.tables import with_categories
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network

TABLES = tuple(name for name, entry in CATALOGUE.items() if entry.task == "regression")
MODELS, SEEDS = ("crsom", "lightgbm", "catboost"), (0,)
COVERAGE, LARGE_CLUSTER = 0.9, 200


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """`score` is Winkler's interval score, in standard deviations of the target."""
    split = holdout(load(name, data), seed)
    with threadpool_limits(1):
        if model == "crsom":
            network = default_network("regression", seed)
            network.fit(split.X_train, split.y_train, groups=split.groups)
            middle, ends = network.predict(split.X_test), network.predict_interval(split.X_test)
        else:
            middle, ends = by_mapie(model, split, seed)
    y, (low, high) = split.y_test, ends.T
    outside = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    covered = pd.Series(outside == 0)
    record = {
        "score": np.mean(high - low + 2 / (1 - COVERAGE) * outside) / y.std(),
        "coverage": covered.mean(),
        "worst quarter": covered.groupby(middle.argsort().argsort() * 4 // len(y)).mean().min(),
    }
    if model == "crsom":
        clusters = covered.groupby(network.cluster(split.X_test))
        record["worst cluster"] = clusters.mean()[clusters.size() >= LARGE_CLUSTER].min()
    return record


def by_mapie(model: str, split: Split, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Fit three quantiles to three quarters of the training rows, and conformalise on the rest."""
    from catboost import CatBoostRegressor
    from lightgbm import LGBMRegressor
    from mapie.regression import ConformalizedQuantileRegressor

    (X, new), y, tail = (
        with_categories(split.X_train, split.X_test),
        split.y_train,
        0.5 - COVERAGE / 2,
    )
    groups = np.arange(len(y)) if split.groups is None else pd.factorize(split.groups)[0]
    fits, quantiles, levels = groups % 4 > 0, [], list(X.select_dtypes("category"))
    if model == "catboost":
        X, new = (
            side.assign(**{name: side[name].cat.codes for name in levels}) for side in (X, new)
        )

    class CatBoost(CatBoostRegressor):
        def predict(self, rows):
            """MAPIE tries a row of floats, which CatBoost does not take for levels."""
            rows = pd.DataFrame(rows, columns=X.columns)
            return super().predict(rows.astype(dict.fromkeys(levels, int)))

    for alpha in tail, 1 - tail, 0.5:
        peer = LGBMRegressor(objective="quantile", alpha=alpha, n_jobs=1, verbose=-1)
        if model == "catboost":
            settings = {"thread_count": 1, "allow_writing_files": False, "cat_features": levels}
            loss = f"Quantile:alpha={alpha}"
            peer = CatBoost(300, 0.08, loss_function=loss, verbose=0, **settings)
        peer.set_params(random_state=seed)
        quantiles.append(peer.fit(X[fits], y[fits]))
    mapie = ConformalizedQuantileRegressor(quantiles, COVERAGE, prefit=True)
    middle, ends = mapie.conformalize(X[~fits], y[~fits]).predict_interval(new)
    return middle, np.sort(ends[:, :, 0])


def print_report(results: pd.DataFrame) -> None:
    means = results.groupby(["table", "model"]).mean().unstack()
    if "crsom" not in means["score"]:
        return
    frame = means.xs("crsom", axis=1, level="model").drop(columns="score")
    frame.loc["mean"] = frame.mean()
    for peer in means["score"].columns.drop("crsom"):
        frame[f"score over {peer}"] = ratios = means["score", "crsom"] / means["score", peer]
        frame.loc["mean", f"score over {peer}"] = np.exp(np.log(ratios).mean())
    print_table("90% intervals", frame)
