"""Maps of other libraries' models: are the reasons right, the clusters steady, and the job quick?

The peer is `shap.Explainer` on the held-out rows, followed by UMAP of its values. Both sides are
timed on a second run, so that neither pays for compiling.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

import crsom
from benchmarks.datasets import holdout, load
from benchmarks.markdown import print_table
from benchmarks.reasons.shapley import shapley_values
from benchmarks.results import Record

TABLES = ("credit_data", "sacramento", "stackoverflow", "wa_churn", "hmda", "saratoga_houses")
MODELS = ("crsom_booster", "crsom_forest", "crsom_svm", "crsom_network")
SEEDS = (0,)
#: Rows are cut to this many, of which this many are compared with converged Shapley values.
MOST_ROWS, COMPARED = 3_000, 40


def unfitted(model: str, task: str, seed: int):
    """A model that takes the raw columns, with text as categories."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    classifier, regressor, settings = {
        "crsom_booster": (LGBMClassifier, LGBMRegressor, {"verbose": -1}),
        "crsom_forest": (RandomForestClassifier, RandomForestRegressor, {"min_samples_leaf": 3}),
        "crsom_svm": (SVC, SVR, {}),
        "crsom_network": (MLPClassifier, MLPRegressor, {"early_stopping": True}),
    }[model]
    last = (classifier if task == "classification" else regressor)(**settings)
    last.set_params(
        **{
            k: v
            for k, v in {"random_state": seed, "probability": True}.items()
            if k in last.get_params()
        }
    )
    if model == "crsom_booster":
        return last
    if task != "classification":
        last = TransformedTargetRegressor(last, transformer=StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (levels, make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return make_pipeline(columns, last)


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    split = holdout(load(name, data), seed)
    X = pd.concat(
        [split.X_train[: MOST_ROWS * 7 // 10], test := split.X_test[: MOST_ROWS * 3 // 10]]
    )
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    train, test, y = X[: -len(test)], X[-len(test) :], split.y_train[: len(X) - len(test)]
    fitted = unfitted(model, split.task, seed).fit(train, y)
    towards = fitted.classes_[1] if split.task == "classification" else None

    def output(rows: pd.DataFrame) -> np.ndarray:
        return fitted.predict(rows) if towards is None else fitted.predict_proba(rows)[:, 1]

    for budget in 10_000, None:
        start = time.perf_counter()
        report = crsom.explore(
            fitted, test, split.y_test[: len(test)], train=(train, y), budget=budget
        )
        report.to_html()
        seconds = time.perf_counter() - start
    true = shapley_values(lambda rows, _: output(rows), test[:COMPARED], train, seed)[0]
    ours = report.model.contributions(test[:COMPARED], towards).to_numpy()
    clusters = []
    for rows in np.random.default_rng(seed).random((2, len(train))) < 0.8:
        other = unfitted(model, split.task, seed + len(clusters)).fit(train[rows], y[rows])
        clusters.append(crsom.explore(other, train[rows]).model.cluster(test))
    theirs, peer_seconds = by_shap_and_umap(
        fitted, output, train, test, is_booster=model == MODELS[0]
    )
    return {
        "correlation": np.corrcoef(ours.ravel(), true.ravel())[0, 1],
        "shap_correlation": np.corrcoef(theirs[:COMPARED].ravel(), true.ravel())[0, 1],
        "fidelity": crsom.metrics.map_fidelity(report.model, test),
        "ari": adjusted_rand_score(*clusters),
        "seconds": seconds,
        "shap_umap_seconds": peer_seconds,
    }


def by_shap_and_umap(fitted, output, train: pd.DataFrame, test: pd.DataFrame, *, is_booster: bool):
    """SHAP's values for the `COMPARED` rows at least, and the seconds for all of `test`.

    A booster gets TreeSHAP. Any other model gets the permutation explainer, at the fewest calls
    that it allows, and its time is scaled up from the compared rows.
    """
    import shap
    from umap import UMAP

    categories = train.select_dtypes("category").dtypes

    def as_codes(rows: pd.DataFrame) -> np.ndarray:
        return rows.assign(**{name: rows[name].cat.codes for name in categories.index}).to_numpy(
            float
        )

    def of_codes(codes: np.ndarray) -> np.ndarray:
        rows = pd.DataFrame(codes, columns=train.columns)
        for name, dtype in categories.items():
            rows[name] = pd.Categorical.from_codes(rows[name].astype(int), dtype=dtype)
        return output(rows)

    for count in 2, len(test) if is_booster else COMPARED:
        start = time.perf_counter()
        if is_booster:
            values = shap.Explainer(fitted)(test[:count]).values
        else:
            explainer = shap.Explainer(of_codes, as_codes(train), algorithm="permutation")
            values = explainer(
                as_codes(test[:count]), max_evals=2 * test.shape[1] + 1, silent=True
            ).values
        seconds = (time.perf_counter() - start) * len(test) / count
    points = np.resize(values, test.shape) + np.random.default_rng(0).normal(
        0, 0.1 * values.std(), test.shape
    )
    for _ in range(2):
        start = time.perf_counter()
        UMAP().fit_transform(points)
    return values, seconds + time.perf_counter() - start


def print_report(results: pd.DataFrame) -> None:
    results = results.assign(speedup=results["shap_umap_seconds"] / results["seconds"])
    print_table("Each table", results.groupby(["model", "table"]).mean(), ".3f")
    print_table("Means", results.groupby("model").mean(), ".3f")
