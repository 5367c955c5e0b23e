"""`SOM.impute` beside scikit-learn's KNNImputer, on real tables with some cells hidden."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

import crsom
from benchmarks.markdown import print_table
from benchmarks.unlabelled.clusters import read

# None of these was used to choose the imputer's constants.
TABLES = (
    "datasets/swiss",
    "ISLR/Hitters",
    "modeldata/meats",
    "modeldata/cells",
    "modeldata/credit_data",
    "modeldata/ames",
    "openintro/ncbirths",
    "ggplot2/diamonds",
    "nycflights13/weather",
)
HIDDEN, MOST_ROWS = 0.1, 10_000


def gaps(data: Path) -> None:
    """Columns are standardised for both. Times are of the CPU, and include the fit."""
    rivals = {
        "SOM": lambda X: crsom.SOM(random_state=0).fit(X).impute(X),
        "KNN": KNNImputer().fit_transform,
    }
    lines = {}
    for source in TABLES:
        table = read(source).select_dtypes("number").dropna().astype(float)
        X = table.loc[:, table.std() > 0].sample(frac=1, random_state=0).to_numpy()[:MOST_ROWS]
        X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12)
        hidden = np.random.default_rng(0).random(X.shape) < HIDDEN
        gapped, errors, seconds = np.where(hidden, np.nan, X), {}, {}
        for name, impute in rivals.items():
            impute(gapped[:40])
            start = time.process_time()
            errors[name] = np.sqrt(np.mean((impute(gapped) - X)[hidden] ** 2))
            seconds[name] = time.process_time() - start
        lines[f"{source}, {len(X):,} × {X.shape[1]}"] = {
            "KNN's RMSE": errors["KNN"],
            "KNN, s": seconds["KNN"],
            "RMSE ÷ KNN's": errors["SOM"] / errors["KNN"],
            "speed, ×": seconds["KNN"] / seconds["SOM"],
        }
    table = pd.DataFrame(lines).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print_table("Filling gaps", table, ".3g")
