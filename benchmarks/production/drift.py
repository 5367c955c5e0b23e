"""How often the column checks cry wolf, and how often they name a column that was spoiled."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import crsom
from benchmarks.datasets import Table, load_each
from benchmarks.markdown import print_table

TABLES = [
    *("golub_leukemia", "iris", "mayonnaise_nir", "wine", "sonar", "heart", "penguins", "crx"),
    *("pima", "titanic", "german", "concrete", "abalone", "bank", "spambase", "optdigits"),
    *("california_housing", "shuttle", "ames", "credit_data", "mlc_churn", "email", "taxi"),
]
SPOILED = ["wine", "heart", "pima", "german", "concrete", "abalone", "spambase", "mlc_churn"]
SIZES = 1, 10, 100, 1_000
SPLITS = 20
FAULTS = {
    "empty": lambda values, rng: values * np.nan,
    "a fifth empty": lambda values, rng: values.mask(rng.random(len(values)) < 0.2),
    "× 1,000": lambda values, rng: values * 1_000,
    "stuck at its median": lambda values, rng: values * 0 + values.median(),
    "up by half a deviation": lambda values, rng: values + values.std() / 2,
}


def halves(count: int, seed: int) -> list[np.ndarray]:
    """Training rows and fresh ones, each in a random order."""
    return np.array_split(np.random.default_rng(seed).permutation(count), 2)


def default_model(table: Table, seed: int):
    kind = crsom.MapRegressor if table.task == "regression" else crsom.MapClassifier
    return kind(random_state=seed)


def false_alarms(data: Path) -> None:
    tables = {table.name: table.X for table in load_each(TABLES, data)} | dict(_made_up())
    found = []
    for name, X in tables.items():
        for seed in range(SPLITS):
            train, test = halves(len(X), seed)
            # The checks do not depend on the map, so the smallest will do.
            model = crsom.SOM((2, 2), epochs=1, random_state=seed).fit(X.iloc[train])
            batches = {f"{size:,}": test[:size] for size in SIZES if size < len(test)}
            batches["all"] = test
            alarms = {size: _alarms(model, X.iloc[rows]) for size, rows in batches.items()}
            found.append({"table": f"{name}, {len(train):,} × {X.shape[1]:,}"} | alarms)
    every = pd.DataFrame(found).set_index("table").astype(float)
    every = every[[*(f"{size:,}" for size in SIZES), "all"]]
    by_table = every.groupby("table", sort=False).mean()
    by_table.loc["mean"] = by_table.mean()
    print_table("Untouched batches with an alarm, by their number of rows", by_table, ".1%")
    print(f"\n{every.sum().sum():,.0f} of {every.count().sum():,} batches")


def faults(data: Path) -> None:
    found, rng = [], np.random.default_rng(0)
    for table in load_each(SPOILED, data):
        train, test = halves(len(table.X), 0)
        model = default_model(table, 0).fit(table.X.iloc[train], table.y[train])
        importances = pd.Series(model.feature_importances_, table.X.columns)
        for column in importances[table.X.select_dtypes("number").columns].nlargest(3).index:
            for fault, spoil in FAULTS.items():
                fresh = table.X.iloc[test]
                fresh = fresh.assign(**{column: spoil(fresh[column], rng)})
                named = {
                    f"{size:,}": crsom.metrics.column_drift(model, fresh[:size]).drifted[column]
                    for size in SIZES
                    if size <= len(fresh)
                }
                found.append({"fault": fault} | named)
    by_fault = pd.DataFrame(found).set_index("fault").astype(float).groupby("fault", sort=False)
    print_table("Spoiled columns that were named, by the batch's rows", by_fault.mean(), ".0%")


def broken(data: Path) -> None:
    """Which batches get a column called broken, which is what `predict` warns of."""
    found = []
    for table in load_each(SPOILED, data):
        train, test = (table.X.iloc[rows] for rows in halves(len(table.X), 0))
        model = crsom.SOM((2, 2), epochs=1, random_state=0).fit(train)
        for column in [
            name for name in train.select_dtypes("number") if train[name].nunique() > 20
        ]:
            known, fresh = train.dropna(subset=column).sort_values(column), test[:200]
            sweep = np.linspace(*known[column].iloc[[0, -1]], 7)
            batches = {
                "swept over its range": [fresh.assign(**{column: value}) for value in sweep],
                "its lowest, middle or highest rows": [
                    known[:15],
                    known[len(known) // 2 :][:15],
                    known[-15:],
                ],
            }
            for factor in 1_000, 10, 0.1, 0.001:
                batches[f"× {factor:,}"] = [fresh.assign(**{column: fresh[column] * factor})]
            found.append(
                {
                    name: any(_is_broken(model, rows, column) for rows in each)
                    for name, each in batches.items()
                }
            )
    shares = pd.DataFrame(found).mean().to_frame("broken")
    print_table(f"Of {len(found)} number columns, those that were called broken", shares, ".0%")


def _is_broken(model: crsom.SOM, batch: pd.DataFrame, column: str) -> bool:
    try:
        return crsom.metrics.column_drift(model, batch).broken[column]
    except crsom.InputError:  # A factor of 1,000 may be refused, as a swapped decimal mark.
        return True


def _alarms(model: crsom.SOM, batch: pd.DataFrame) -> bool:
    with warnings.catch_warnings(record=True, action="always", category=crsom.DataWarning) as told:
        model.predict(batch)
        return crsom.metrics.column_drift(model, batch).drifted.any() or bool(told)


def _made_up() -> Iterator[tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    yield "long tails", pd.DataFrame(rng.standard_t(2, (400, 1_000)))
    yield (
        "scattered gaps",
        pd.DataFrame(rng.normal(size=(400, 300))).mask(rng.random((400, 300)) < 0.01),
    )
    yield "rare counts", pd.DataFrame(rng.poisson(0.02, (400, 1_000)))
    yield "rare levels", pd.DataFrame(rng.zipf(2.5, (600, 20))).map("level {}".format)
