"""Tables to try crsom on, which need no download."""

from functools import partial
from typing import Any

import pandas as pd
from sklearn import datasets

from crsom.datasets import make_churn

# The tables that come with scikit-learn, each with its loader, target's name and title.
_BUNDLED = {
    "digits": (datasets.load_digits, "digit", "Handwritten digits"),
    "wine": (datasets.load_wine, "cultivar", "Italian wines"),
    "cancer": (datasets.load_breast_cancer, "diagnosis", "Breast tumours"),
    "diabetes": (partial(datasets.load_diabetes, scaled=False), "progress", "Diabetes"),
}


def demo_table(name: str) -> tuple[pd.DataFrame, dict[str, Any], str]:
    """Return a table, the options that `map_table` needs for it, and words on where it is from."""
    if name == "churn":
        roles = {"target": "churn", "id": "customer", "title": "Simulated subscribers"}
        return make_churn(), roles, "with three planted causes of churn"
    load, target, title = _BUNDLED[name]
    data = load(as_frame=True)
    task = "classification" if "target_names" in data else "regression"
    y = data.target_names[data.target] if task == "classification" else data.target
    shape = data.images.shape[1:] if "images" in data else None
    options = {"target": target, "title": title, "task": task, "image_shape": shape}
    return data.data.assign(**{target: y}), options, "from scikit-learn"
