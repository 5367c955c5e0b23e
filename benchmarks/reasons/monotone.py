"""What do monotone constraints cost? The free model and constrained LightGBM are the peers.

Each table has the directions that its field would take for granted. They may not be quite true of
its real target, so it also gets a planted target of which they are.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.trees import native_columns, trees
from benchmarks.datasets import Split, load, splitting
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network, evaluate

# The columns with which the value, or the second class in sorted order, rises, and those with which
# it falls.
TABLES = {
    "credit_data": ("Seniority Income Assets", "Expenses Debt Amount"),
    "credit_card": ("income", "reports"),
    "lending_club": ("annual_inc", "int_rate inq_last_6mths delinq_2yrs"),
    "titanic": ("", "age"),
    "heart": ("oldpeak major_vessels", "max_heart_rate"),
    "concrete": ("cement age", "water"),
    "abalone": ("shell_weight", "shucked_weight"),
    "ames": ("Gr_Liv_Area Lot_Area Year_Built Total_Bsmt_SF Garage_Area", ""),
    "carseats": ("CompPrice Income Advertising", "Price"),
    "diamonds": ("carat", ""),
    "deliveries": ("distance", ""),
    "nycflights": ("dep_delay air_time", ""),
    "sacramento": ("sqft", ""),
    "nmes1988": ("chronic", ""),
}
MODELS = ("crsom", "crsom-free", "lightgbm")
SEEDS = (0, 1, 2)


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """Score a model on the real target and on a planted one, and see if either gets a warning."""
    split, (rising, falling) = splitting.holdout(load(name, data), seed), TABLES[name]
    directions, record = dict.fromkeys(rising.split(), 1) | dict.fromkeys(falling.split(), -1), {}
    for target, table in ("real", split), ("planted", planted(split, directions, seed)):
        fitted = _model(model, table, directions, seed)
        record[target] = evaluate(fitted, table)["loss"]
        record[f"{target}, warned"] = "contradict" in str(getattr(fitted, "guesses_", ""))
    return record


def planted(split: Split, directions: dict[str, int], seed: int) -> Split:
    """Draw new targets from a small constrained LightGBM, so that the constraints are true."""
    law, random = _model("lightgbm", split, directions, seed), np.random.default_rng(seed)
    law[1].set_params(num_leaves=8)
    law.fit(split.X_train, split.y_train)

    def draw(X: pd.DataFrame) -> np.ndarray:
        if split.task == "classification":
            return (random.random(len(X)) < law.predict_proba(X)[:, 1]).astype(int)
        return law.predict(X) + random.choice(split.y_test - law.predict(split.X_test), len(X))

    return Split(split.task, split.X_train, draw(split.X_train), split.X_test, draw(split.X_test))


def _model(model: str, split: Split, directions: dict[str, int], seed: int):
    if model == "lightgbm":
        signs = [directions.get(column, 0) for column in native_columns(split.X_train)]
        pipeline = trees(model, split.task, split.X_train, seed)
        pipeline[1].set_params(monotone_constraints=signs)
        return pipeline
    settings = {"positive": np.unique(split.y_train)[1]} if split.task == "classification" else {}
    constraints = directions if model == "crsom" else None
    return default_network(split.task, seed, monotonic_cst=constraints, **settings)


def print_report(results: pd.DataFrame) -> None:
    tables = results.groupby(["table", "model"]).mean()
    for target in "real", "planted":
        losses = tables[target].unstack()
        ratios = losses.drop(columns="crsom").rdiv(losses["crsom"], axis=0).add_prefix("over ")
        ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
        ratios["warned"] = tables[f"{target}, warned"].xs("crsom", level="model")
        print_table(
            f"The constrained model's loss over its peers', on {target} targets", ratios, ".3f"
        )
