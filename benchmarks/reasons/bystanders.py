"""Is a column with no effect given as a reason? LightGBM with SHAP is the peer.

A real table keeps its columns, with all their correlations, and gets a target that is planted on
three of them. The figure is the share of absolute contributions that goes to the other columns.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.accuracy.trees import trees
from benchmarks.datasets import SET_ASIDE, load
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network

# The catalogue's tables that have 900 rows or more, from 7 to 100 columns, no free text, and enough
# columns that can be causes.
TABLES = [
    "attrition",
    "benefits",
    "caravan",
    "cells",
    "credit_card",
    "credit_data",
    "email",
    "hmda",
    "lending_club",
    "mlc_churn",
    "mpls_stops",
    "nass_cds",
    "oj",
    "resume",
    "stackoverflow",
    "wa_churn",
    "acs12",
    "beps",
    "chile",
    "covid_testing",
    "cracker",
    "hpc_data",
    "ames",
    "check_times",
    "chicago",
    "deliveries",
    "diamonds",
    "hotel_rates",
    "loans",
    "med_exp",
    "nmes1988",
    "nycflights",
    "sacramento",
    "saratoga_houses",
    "txhousing",
    "vowel",
    "german",
    "concrete",
    "segment",
    "abalone",
    "bank",
    "spambase",
    "wall_following",
    "california_housing",
    "shuttle",
    "bank_full",
    "elec2",
    "optdigits",
    "satimage",
    "letter",
    "splice",
]
MODELS = ("crsom", "lightgbm")
SEEDS = (0,)
TASKS, EFFECTS = ("classification", "regression"), ("linear", "threshold", "interaction")
MOST_ROWS, TRAINING_SHARE, CAUSES = 4_000, 0.75, 3
LOGIT_SPREAD = 1.5  # The best possible AUC is then about 0.82.
NOISE = 1.0  # The best possible R² is then 0.5.
TWIN_CORRELATION = 0.9


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    """Plant each kind of effect for each task, and find the bystanders' share on held-out rows."""
    X, record = load(name, data).X, {}
    X = X.sample(min(len(X), MOST_ROWS), random_state=seed)
    cut = round(TRAINING_SHARE * len(X))
    for number, (task, effect) in enumerate(product(TASKS, EFFECTS)):
        y, causes = plant(X, task, effect, np.random.default_rng([seed, number, *name.encode()]))
        if model == "crsom":
            fitted = default_network(task, seed).fit(X[:cut], y[:cut])
            sizes = fitted.contributions(X[cut:]).abs().sum()
        else:
            sizes = _shap_sizes(trees(model, task, X, seed).fit(X[:cut], y[:cut]), X[cut:])
        record[f"{task[:5]}. {effect}"] = sizes.drop(causes).sum() / sizes.sum()
    return record


def plant(
    X: pd.DataFrame, task: str, effect: str, random: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Return a target, and its causes with their twins. No cause has gaps or is nearly constant."""
    usable = [
        name
        for name, cells in X.items()
        if cells.notna().all() and cells.value_counts(normalize=True).max() < 0.9
        if cells.dtype.kind in "biuf" or cells.nunique() <= 12
    ]
    causes = [_as_numbers(X[name], random) for name in random.permutation(usable)[:CAUSES]]
    terms = [_standard(_is_high(x) if effect == "threshold" else x).clip(-3, 3) for x in causes]
    if effect == "interaction":
        terms[:2] = _standard(_is_high(causes[0]) & _is_high(causes[1])), 0 * terms[1]
    # The signs agree with the terms' correlations, so that two causes do not cancel.
    score = _standard(sum(term * (-1 if term @ terms[0] < 0 else 1) for term in terms))
    if task == "classification":
        y = (random.random(len(X)) < expit(LOGIT_SPREAD * score - 0.5)).astype(int)
    else:
        y = score + NOISE * random.normal(size=len(X))
    return y, [name for name in X if any(_is_twin(X[name], cause) for cause in causes)]


def _as_numbers(cells: pd.Series, random: np.random.Generator) -> np.ndarray:
    """Numbers stay as they are, and a category's levels get random effects."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float)
    codes, levels = pd.factorize(cells)
    return random.normal(size=len(levels))[codes]


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _is_high(values: np.ndarray) -> np.ndarray:
    """Cut at the median, which itself goes to the side that is then the more even."""
    median = np.median(values)
    return min(values > median, values >= median, key=lambda high: abs(high.mean() - 0.5))


def _is_twin(cells: pd.Series, cause: np.ndarray) -> bool:
    """By the rank correlation or, for a category, the adjusted correlation ratio of the ranks."""
    ranks = pd.Series(cause, cells.index).rank()
    if cells.dtype.kind in "biufM":
        return abs(ranks.corr(cells.rank())) >= TWIN_CORRELATION
    within = ranks - ranks.groupby(pd.factorize(cells)[0]).transform("mean")
    unexplained = (within**2).sum() / max(len(cells) - cells.nunique(), 1) / ranks.var()
    return 1 - unexplained >= TWIN_CORRELATION**2 and cells.nunique() < len(cells) / 2


def _shap_sizes(pipeline, X: pd.DataFrame) -> pd.Series:
    """Sum LightGBM's absolute SHAP values by column. A date's calendar counts as that date."""
    features = pipeline[0].transform(X)
    values = pipeline[1].predict(features, pred_contrib=True)[:, :-1]
    owners = [max((c for c in X if name.startswith(c)), key=len) for name in features]
    return pd.DataFrame(values.T).groupby(np.array(owners)).sum().abs().sum(axis=1)


def print_report(results: pd.DataFrame) -> None:
    tables = results.groupby(["table", "model"]).mean()
    shares = tables.mean(axis=1).unstack()
    print_table("Share of contributions that goes to columns with no effect", shares, ".2f")
    aside = shares.index.isin(SET_ASIDE)
    parts = {"tuning": shares[~aside], "set aside": shares[aside]}
    summary = pd.concat({name: part.agg(["mean", "max"]) for name, part in parts.items()})
    print_table("Over the tables", summary.set_axis(summary.index.map(", ".join)), ".3f")
    print_table("By task and effect", tables.groupby("model").mean().T, ".3f")
