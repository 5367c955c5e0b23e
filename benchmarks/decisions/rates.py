"""The Poisson deviance of counts over an exposure, beside a GLM's and LightGBM's."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from benchmarks.decisions import survival
from benchmarks.decisions.tables import Entry, Side, as_numbers, sides, with_categories
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network

ENTRIES = {
    "fatalities": Entry(
        "AER/Fatalities",
        "fatal",
        "pop",
        "year spirits unemp income beertax baptist mormon drinkage dry youngdrivers miles jail",
    ),
    "home_runs": Entry(
        "openintro/mlbbat10", "home_run", "at_bat", "team position game walk strike_out stolen_base"
    ),
    "insurance": Entry("MASS/Insurance", "Claims", "Holders", "District Group Age"),
    "murders": Entry(
        "wooldridge/countymurders",
        "murders",
        "popul",
        "density perc1019 perc2029 percblack percmale rpcincmaint rpcpersinc rpcunemins",
        "year == 1990",
    ),
    "visits": Entry(
        "sampleSelection/RandHIE",
        "mdvis",
        "time",
        "site coins black income xage female educdec num mhi disea physlm ghindx hlthg hlthf hlthp",
        "year == 1",
    ),
} | {name: survival.ENTRIES[name] for name in ("flchain", "nafld1", "recid", "rotterdam")}
TABLES, MODELS, SEEDS = tuple(ENTRIES), ("crsom", "glm", "lightgbm"), (0, 1, 2)


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """`deviance` is a share of that of the training rows' rate. `total` is predicted / actual."""
    train, test = sides(ENTRIES[name], seed)
    with threadpool_limits(1):
        rates = {"crsom": ours, "glm": by_glm, "lightgbm": by_lightgbm}[model](train, test, seed)
    expected, flat = rates * test.time, train.y.sum() / train.time.sum() * test.time
    return {
        "deviance": mean_poisson_deviance(test.y, expected) / mean_poisson_deviance(test.y, flat),
        "total": expected.sum() / test.y.sum(),
        # This is the standard error that the held-out total has by itself.
        "total_error": np.std(test.y - expected) * np.sqrt(len(test.y)) / test.y.sum(),
    }


def ours(train: Side, test: Side, seed: int) -> np.ndarray:
    network = default_network("regression", seed)
    return network.fit(train.X, train.y, exposure=train.time).predict(test.X)


def by_glm(train: Side, test: Side, seed: int) -> np.ndarray:
    """A Poisson regression whose penalty is cross-validated."""
    numbers, mean = as_numbers(), train.y.sum() / train.time.sum()
    penalties = {"alpha": [1e-4, 1e-3, 1e-2, 0.1, 1]}
    search = GridSearchCV(PoissonRegressor(max_iter=300), penalties, cv=3)
    X, rates = numbers.fit_transform(train.X), train.y / train.time / mean
    search.fit(X, rates, sample_weight=train.time)
    return mean * search.predict(numbers.transform(test.X))


def by_lightgbm(train: Side, test: Side, seed: int) -> np.ndarray:
    """Small trees on the Poisson loss, whose number is cross-validated."""
    import lightgbm

    (X, new), unit = with_categories(train.X, test.X), train.time.mean()
    settings = {"objective": "poisson", "num_leaves": 8, "learning_rate": 0.05, "seed": seed}
    settings |= {"verbose": -1, "num_threads": 1, "min_data_in_leaf": min(20, len(X) // 10)}
    rows = lightgbm.Dataset(X, train.y / train.time * unit, weight=train.time / unit)
    stop = [lightgbm.early_stopping(50, verbose=False)]
    curve = lightgbm.cv(settings, rows, 1_000, nfold=4, stratified=False, callbacks=stop)
    return lightgbm.train(settings, rows, len(curve["valid poisson-mean"])).predict(new) / unit


def print_report(results: pd.DataFrame) -> None:
    means = results.groupby(["table", "model"]).mean().unstack()
    frame = means["deviance"].copy()
    frame.loc["geometric mean"] = np.exp(np.log(frame).mean())
    if "crsom" in frame:
        frame[["total", "its error"]] = means[[("total", "crsom"), ("total_error", "crsom")]]
    print_table("The deviance over a constant rate's, and the predicted total", frame)
