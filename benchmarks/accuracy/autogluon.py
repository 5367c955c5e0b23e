"""AutoGluon's bagged ensemble on one core. It is imported only when it is used."""

import tempfile

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from benchmarks.accuracy.trees import native_columns

FOLDS, SECONDS = 5, 90
_EXTRA_TREES = {"extra_trees": True, "ag_args": {"name_suffix": "XT"}}
_MEMBERS = {"GBM": [_EXTRA_TREES, {}]} | {
    name: {} for name in ("CAT", "XGB", "RF", "XT", "LR", "NN_TORCH")
}


class AutoGluon(BaseEstimator):
    """Eight kinds of model, each bagged over `FOLDS` folds, and their weighted ensemble."""

    def __init__(self, task: str, codes=()):
        self.task = task
        self.codes = codes

    def fit(self, X, y):
        from autogluon.tabular import TabularPredictor

        kind, metric = "regression", "root_mean_squared_error"
        if self.task == "classification":
            self.classes_, y = np.unique(y, return_inverse=True)
            kind, metric = "binary" if len(self.classes_) == 2 else "multiclass", "log_loss"
        self.folder_ = tempfile.TemporaryDirectory()
        self.predictor_ = TabularPredictor("_y", kind, metric, self.folder_.name, verbosity=0).fit(
            native_columns(X, self.codes).assign(_y=y),
            hyperparameters=_MEMBERS,
            num_bag_folds=FOLDS,
            time_limit=SECONDS,
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return self

    def predict_proba(self, X):
        shares = self.predictor_.predict_proba(native_columns(X, self.codes))
        return pd.DataFrame(shares, columns=range(len(self.classes_))).fillna(0).to_numpy()

    def predict(self, X):
        predicted = self.predictor_.predict(native_columns(X, self.codes)).to_numpy()
        return self.classes_[predicted] if self.task == "classification" else predicted
