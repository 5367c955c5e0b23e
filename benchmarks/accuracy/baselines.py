"""scikit-learn's five baselines, and the preprocessing that they share with the peers."""

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neural_network, svm
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

BASELINES = ("mlp", "boosting", "forest", "svm", "linear")


def category_columns(X: pd.DataFrame) -> list[str]:
    """Name the text columns, less those whose values mostly differ: names and identifiers."""
    text = X.select_dtypes(exclude="number")
    return [name for name, column in text.items() if column.nunique() <= column.count() / 2]


def preprocessor() -> ColumnTransformer:
    """Standardise numbers, fill and flag their gaps, and one-hot encode categories."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [
            ("numbers", numbers, make_column_selector(dtype_include="number")),
            ("categories", categories, category_columns),
        ]
    )


def prepared(model, task: str) -> Pipeline:
    """Give `model` preprocessed columns and, for regression, a standardised target."""
    if task == "regression":
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    return make_pipeline(preprocessor(), model)


def baseline(name: str, task: str) -> Pipeline:
    """Make one of `BASELINES`, with scikit-learn's default settings."""
    if task == "classification":
        models = {
            "mlp": neural_network.MLPClassifier(random_state=0),
            "boosting": ensemble.HistGradientBoostingClassifier(random_state=0),
            "forest": ensemble.RandomForestClassifier(random_state=0),
            "svm": svm.SVC(probability=True, cache_size=2000, random_state=0),
            "linear": linear_model.LogisticRegression(max_iter=1000),
        }
    else:
        models = {
            "mlp": neural_network.MLPRegressor(random_state=0),
            "boosting": ensemble.HistGradientBoostingRegressor(random_state=0),
            "forest": ensemble.RandomForestRegressor(random_state=0),
            "svm": svm.SVR(cache_size=2000),
            "linear": linear_model.RidgeCV(np.logspace(-3, 3, 13)),
        }
    return prepared(models[name], task)
